//! Seeded values, types, and statements that give the one to the other.

use fastrand::Rng;

/// Statements in which Puppet may or may not find a fault, each on its own line of one manifest.
/// The first of each pair has the definitions. `§` is the number of the line, and the other marks
/// are for [`Generator::choose`].
#[rustfmt::skip]
pub const STATEMENTS: &[(&str, &str)] = &[
    ("", "¤notify { 'a§': ‹message¦mesage¦title¦name› => ‹'x§'¦undef› }"),
    ("", "¤service { ‹default¦'b§'›: ‹enable¦enabled› => true; 'a§': ‹enable¦tag¦path› => 'x' }"),
    ("", "¤made { 'a§': ‹depth¦dpeth¦ensure¦tag¦provider› => 'x' }"),
    ("", "¤file { '/a§': owner => 'a', group => 'b', ‹owner¦mode› => '1' }"),
    ("define d§($a = 1, $b = 1) {}", "D§ { a => 1, ‹a¦b› => 2 }"),
    ("define d§($a = 1, $b = 1) {}", "d§ { 'x': } D§['x'] { a => 1, ‹a¦b› => 2 }"),
    ("", "¤package { 'a§': } ¤package { ‹'a§'¦'A§'¦['b§', 'a§']¦a§›: }"),
    ("", "$t = '‹a¦b›§' notify { 'a§': } -> notify { $t: }"),
    ("", "notify { 'a§': ; '‹a¦b›§': }"),
    ("class c§ {}", "‹include c§¦class { 'c§': }› ‹include c§¦class { '::c§': }›"),
    ("class a§ { ¤notify { 'a§': } } class b§ ‹inherits a§¦› { ¤notify { '‹a¦b›§': } } class c§ { ‹contain¦require› a§ include b§ }", "include c§"),
    ("class a§ { notify { 'a§': } } class b§ { include a§ } class c§ { include a§, b§ ‹notify { 'a§': }¦› }", "include c§"),
    ("define d§ { notify { ‹'a§'¦\"a§${title}\"›: } } class c§ { ¤d§ { ‹'x'¦['x', 'y']›: } }", "include c§"),
    ("define d§($p = ‹'a§'¦$title›) { notify { ‹$p¦\"n${p}\"›: } } class c§ { ¤d§ { 'x§': ‹p => 'a§'¦p => 'b§'¦› } d§ { 'y§': ‹p => 'a§'¦p => 'x§'¦› } }", "include c§"),
    ("class a§ { notify { 'a§': } } class c§ { include a§ create_resources('‹¦@›notify', { ‹'a§'¦'b§'› => {} }) }", "include c§"),
    ("class c§ { ['b§', ‹'a§'¦'c§'¦'b§'›].each |$it| { notify { $it: } } notify { 'a§': } }", "include c§"),
    ("class a§ { notify { 'a§': } } class b§ { notify { '‹a¦b›§': } } class c§ { ['a§', 'b§'].each |$it| { include $it } }", "include c§"),
    ("define d§($a = ‹no_such()¦split('a')¦template('t/none.erb')¦'a' * 2¦[1]›) {}", "d§ { 'x': ‹a => 1¦› }"),
    ("function f§($a = ‹no_such()¦split('a')¦[1]›) { 1 }", "f§(‹1¦›)"),
    ("define d§(String $a‹ = 'a'¦›) {}", "¤d§ { 'x': a => ‹1¦'b'› }"),
    ("define d§(String $a = ‹'a'¦undef¦1›) {}", "d§ { 'x': ‹a => undef¦a => 'a'¦› }"),
    ("define d§(String $a) {}", "d§ { default: a => ‹1¦'b'›; 'x': ‹a => 'a'¦a => undef¦› }"),
    ("function f§($a, String $b‹ = 'b'¦ = 1¦›‹, *$c¦, Integer *$c¦, Array[String] *$c¦›) { 1 }", "‹f§(1)¦1.f§('a')¦f§(1, undef)¦f§(1, 'a', 2)¦f§(1, 'a', 'b', 'c')¦f§()›"),
    ("", "epp('t/header‹.epp¦›'‹¦, {}¦, { a => 1 }¦, { a => undef, b => undef }¦, { a => 1, b => 2 }¦, { a => 1, c => 2 }¦, { a => 1, c => undef }›)"),
];

const FORMS: &[&str] = &["", "", "", "@", "@@"];
const SCALARS: &[&str] = &[
    "undef", "true", "false", "0", "1", "3", "-2", "0x10", "1.0", "2.5", "''", "'a'", "'A'", "'b'",
    "'ab'", "'1'", "'a.b'", "'/a/b'", "'a b'", "'12ab'", "/a/", "default",
];
#[rustfmt::skip]
const PLAIN_TYPES: &[&str] = &[
    "Any", "Undef", "Default", "Boolean", "Boolean[true]", "Integer", "Integer[1]", "Integer[default, 1]",
    "Integer[-2, 3]", "Float", "Float[1, 2]", "Numeric", "String", "String[1]", "String[2, 3]",
    "Enum['a', 'b']", "Enum[a, true]", "Optional['a']", "NotUndef['a']", "NotUndef", "Pattern", "Regexp",
    "Scalar", "ScalarData", "Data", "Collection", "Array", "Hash", "Hash[0, 0]",
    "Tuple", "Sensitive", "Sensitive[String]", "Binary", "Timestamp", "Timespan", "SemVer", "SemVerRange", "URI",
    "Type", "Deferred", "Callable", r"Pattern[/^a/, '\d$']", r"Pattern[/\A[a-z]+\z/]", r"Pattern[/(?i:^a)\Z/]",
    r"Pattern[/^\/([^\/]+\/?)*$/]", r"Pattern[/\A\h{2,4}\z/]", r"Pattern[/[[:upper:]]|\s/]", r"Pattern[/a\b/]",
];
/// `…` is another type.
#[rustfmt::skip]
const COMPOUND_TYPES: &[&str] = &[
    "Optional[…]", "NotUndef[…]", "Variant[…, …]", "Variant[…, …, …]", "Array[…]", "Array[Data, 1]", "Array[Scalar, default, 1]",
    "Hash[String, …]", "Hash[…, …, 1, 1]", "Tuple[…]", "Tuple[…, …]", "Tuple[…, …, 1]", "Tuple[…, 0, 2]",
    "Struct[{a => …}]", "Struct[{a => …, Optional[b] => …}]", "Struct[{NotUndef['a'] => …, b => …}]",
];
const COMPOUND_VALUES: &[&str] =
    &["[]", "[…]", "[…, …]", "[…, …, …]", "{}", "{'a' => …}", "{'b' => …}", "{'a' => …, 'b' => …}"];
/// Values that are not wholly known, and types that are not wholly judged.
const OPEN_VALUES: &[&str] = &[
    "'é'",
    "\"a\\nb\"",
    "\"a${facts['kernel']}\"",
    "{1 => 'a'}",
    "Notify['a']",
    "Notify['a', 'b']",
    "String",
    "Sensitive('a')",
    "if $facts['kernel'] { 1 } else { 'a' }",
];
#[rustfmt::skip]
const OPEN_TYPES: &[&str] = &[
    "Iterable", "Iterable[Integer]", "RichData", "Optional", "Variant", "Struct", "String[Integer[1, 2]]", "Regexp[/b/]",
    "Array[Any, Integer[0, 1]]", "Pattern[/^a{1}?b/]", "Pattern[/^(?!a)/]", "Pattern[/^b$/]",
    "Pattern[/(?x) a [ ] b/]", r"Pattern[/^\w$/]", "Pattern[Pattern[/a/]]", "Init[Integer]",
    "Array[1, 2]", "Struct[{}]", "Enum", "Collection[1, 2]",
];
const OPEN_COMPOUND_TYPES: &[&str] = &["Array[…, 1]", "Array[…, default, 1]"];

pub struct Generator(pub Rng);

impl Generator {
    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.usize(..choices.len())]
    }

    fn nested(&mut self, plain: &[&str], compound: &[&str], depth: u32) -> String {
        if depth == 0 || self.0.bool() {
            return self.pick(plain).to_owned();
        }
        let mut pieces = self.pick(compound).split('…');
        let first = pieces.next().unwrap().to_owned();
        pieces.fold(first, |text, piece| text + &self.nested(plain, compound, depth - 1) + piece)
    }

    pub fn value(&mut self) -> String {
        self.nested(SCALARS, COMPOUND_VALUES, 2)
    }

    /// A value and a type. Unless it `is_open`, their match can be decided.
    pub fn pair(&mut self, is_open: bool) -> (String, String) {
        let with = |plain: &[&'static str], open: &[&'static str]| {
            [plain, &open.repeat(if is_open { 3 } else { 0 })].concat()
        };
        // Few pairs would match if their shapes were left to chance.
        let types = [with(PLAIN_TYPES, OPEN_TYPES), ["Any", "Data", "Scalar"].repeat(12)].concat();
        loop {
            let value = self.nested(&with(SCALARS, OPEN_VALUES), COMPOUND_VALUES, 2);
            let of = self.nested(&types, &with(COMPOUND_TYPES, OPEN_COMPOUND_TYPES), 2);
            let kinds: &[&str] = match value.as_bytes()[0] {
                b'[' => &["Array", "Tuple", "Collection", "Data"],
                b'{' => &["Hash", "Struct", "Collection", "Data"],
                b'\'' | b'"' => &["String", "Enum", "Pattern"],
                b'-' | b'0'..=b'9' => &["Integer", "Float", "Numeric"],
                _ => &[],
            };
            if kinds.iter().any(|it| of.starts_with(it)) || self.0.u8(..8) == 0 {
                return (value, of);
            }
        }
    }

    /// `text` with one of each `‹a¦b›`, and a form for each `¤`.
    pub fn choose(&mut self, text: &str) -> String {
        let text = text.replace('¤', &format!("‹{}›", FORMS.join("¦")));
        let choose = |(at, piece): (usize, &str)| match at % 2 {
            0 => piece.to_owned(),
            _ => self.pick(&Vec::from_iter(piece.split('¦'))).to_owned(),
        };
        text.split(['‹', '›']).enumerate().map(choose).collect()
    }
}
