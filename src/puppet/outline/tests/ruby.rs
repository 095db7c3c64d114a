use super::*;
fn names(source: &str) -> String {
    let outline = Outline::read(source.as_bytes(), Language::Ruby, Detail::Whole).unwrap();
    let all = outline
        .indirect_references(None)
        .map(|it| format!("{} {}", references::kind_of(&it), it.name));
    all.collect::<Vec<_>>().join(", ")
}

#[test]
fn the_usual_forms_of_ruby_give_their_names() {
    for (source, expected) in [
        ("call_function(\n'a::b', x)", "Function a::b"),
        ("call_function :include, \"role::#{x}\"", "Function include, Class role::*"),
        ("call_function(name, x)", "Function *, Key *, Template *"),
        ("Puppet::Pops::Lookup.lookup(key)", "Key *"),
        ("Puppet::Pops::Lookup::Invocation.new(scope)", "Key *"),
        ("Puppet::Pops::Lookup::HieraConfig.symkeys_to_string(data)", ""),
        ("Puppet::Parser::Resource.new('a', 'b')", "Resource a"),
        ("YAML.load_file(a) || File.join(b)", "UnknownFile *"),
        ("Pathname.new(a).read", "UnknownFile *"),
        ("YAML.load_file(\"#{a}/b/c.yaml\")['d']", "UnknownFile *, File /c.yaml"),
        ("send(:call_function, 'lookup', 'a')", "Function lookup, Key a"),
        ("method(:call_function).call(a)", "Function *, Key *, Template *"),
        ("call_function name, 'a'", "Function *, Key *, Template *"),
        ("call_function('call', 'lookup', 'a' 'b')", "Function call, Function lookup, Key a*"),
        ("loader.load(:function, 'lookup').call(scope, 'a')", "Function lookup, Key *"),
        ("EvaluatingParser.new.evaluate_string(scope, a)", "UnknownCode *"),
        ("begin; require 'a'; end", "Ruby /a"),
        ("autoload :A, 'b/a'", "Ruby */b/a"),
        ("require path", "Ruby *"),
        ("raise 'these require a name'; a(require: b, :require => c); d.require e", ""),
        ("scope.function_template(['a/b.erb'])", "Function template, Template a/b.erb"),
        ("send(\"function_#{name}\", [])", "Function *, Key *, Template *"),
        ("Puppet::Parser::Functions.function(:é) || function(:b)", "Function b"),
        ("Puppet::Type.type(:a).provide(:b)", "Resource a"),
        ("optional_param 'Array[A::B]', :c", "Type array, Type a::b"),
        ("type: 'A::B',", "Type a::b"),
        ("lookupvar('a::b::c')", "Variable a::b"),
        ("require 'puppet_x/a/b'", "Ruby /puppet_x/a/b"),
        ("require_relative '../../puppet_x/a.rb'", "Ruby */puppet_x/a"),
        ("require File.join(File.dirname(__FILE__), '..', 'a')", "Ruby */a"),
        ("require \"puppet_x/a/#{b}\"", "Ruby *puppet_x/a/*"),
        ("  # call_function('a')\nwarn 'use call_function instead', function_name", ""),
    ] {
        assert_eq!(names(source), expected, "{source}");
    }
}

#[test]
fn a_template_reaches_puppet_by_any_receiver() {
    for receiver in
        ["scope.", "scope .", "scope.\n", "scope&.", "scope::", "@__scope__.", "(a ? b : c)."]
    {
        let source = format!("call_function(a) <%= {receiver}call_function('lookup', ['b']) %>");
        let outline = Outline::read(source.as_bytes(), Language::Erb, Detail::Whole).unwrap();
        assert_eq!(references::listed(&outline), "Function lookup Optional; Key b Optional");
    }
}

#[test]
fn fuzzed_ruby_causes_no_panic() {
    let bits = "call_function|File|.read|load|function_|function|type|param|require|lookupvar|(|:|'|\"|#{|}|../|é| |\n|[";
    let (bits, mut rng) = (Vec::from_iter(bits.split('|')), fastrand::Rng::with_seed(1));
    for _ in 0..20_000 {
        let source: String = (0..rng.usize(..12)).map(|_| bits[rng.usize(..bits.len())]).collect();
        assert!(
            Outline::read(source.as_bytes(), Language::Ruby, Detail::Whole).is_ok(),
            "{source}"
        );
    }
}
