# frozen_string_literal: true

# Tests the cure on Puppet's library. Each test works in copies of this process, which itself stays stock.
#
#   [RUBYLIB=puppet8] [ONCELOAD_CORPUS=corpus] ruby cure_test.rb

require 'minitest'
require_relative 'flush_test'
require_relative 'schedule'
require_relative 'sides'

# Each race, forced, spoils a catalog on stock Puppet and none with the cure.
class RaceTest < Minitest::Test
  include Sides

  # For each site, the methods whose writes are raced.
  RACES = {
    'loaders' => /DependencyLoader#initialize/, 'aliases' => /PTypeAliasType#resolve/,
    'recursion' => /PTypeAliasType#resolve/, 'broken_alias' => /PTypeAliasType#resolve/,
    'lock_order' => /PTypeAliasType#resolve/,
    'objects' => /PMetaType#resolve|#implementation_class/, 'type_sets' => /PMetaType#resolve|PTypeSetType#_pcore_init/,
    'init_types' => /#assert_initialized/, 'node_patterns' => /Resource#environment=|Compiler#add_resource/,
    'broken_manifest' => /Compiler#initialize/
  }.freeze

  RACES.each do |site, methods|
    define_method("test_#{site}") { assert_cured { Schedule.search(Library.environment(site), methods) } }
  end

  def test_two_environments_share_deferred
    methods = /PMetaType#resolve|#implementation_class|Compiler#initialize/
    assert_cured { Schedule.search(Library.environment('deferred'), methods, second: Library.environment('twin')) }
  end

  # The second request comes after the first has found that there is no table, and before it makes one.
  def test_two_first_requests_find_a_terminus
    assert_cured do
      find = -> { Puppet::Indirector::Terminus.terminus_class(:node, :plain) }
      second = [find]
      Puppet::Indirector::Terminus.singleton_class.prepend(Module.new do
        define_method(:instance_load) { |*args| second.pop&.call.then { super(*args) } }
      end)
      { 'node' => ('no terminus' unless find.call) }
    end
  end

  # The second request caches the setting after the first has missed it, and before the first asks for its key.
  def test_two_first_requests_read_a_setting
    assert_cured do
      second = [-> { Puppet[:runinterval] }]
      Puppet.settings.instance_variable_get(:@cache).each_value do |cache|
        cache.delete(:runinterval)
        cache.define_singleton_method(:include?) { |key| second.pop&.call.then { super(key) } }
      end
      { 'runinterval' => ('no value' unless Puppet[:runinterval]) }
    end
  end

  # The second request has found no table either, and puts an empty one in place of that which the first has just filled.
  def test_two_first_requests_ask_a_type_for_an_attribute
    { validattr?: :@validattrs, attrclass: :@attrclasses, attrtype: :@attrtypes }.each do |question, table|
      assert_cured do
        type = Puppet::Type.type(:notify)
        first = type.instance_variable_set(table, {})
        first.define_singleton_method(:[]=) { |*entry| super(*entry).tap { type.instance_variable_set(table, {}) } }
        { question => ('no attribute' unless type.public_send(question, :message)) }
      end
    end
  end

  def test_line_numbers
    assert_cured do
      environment = Library.environment('production')
      locator = -> { Puppet::Pops::Parser::Locator.locator("a\nb\nc\n", 'site.pp') }
      Schedule.places(environment, /#line_for_offset/) { locator.call.line_for_offset(2) }.to_h do |place|
        shared = locator.call.tap { _1.line_for_offset(0) }
        lines = Schedule.run(environment, place, *[-> { shared.line_for_offset(2) }] * 2)
        [place, (lines unless lines == [2, 2])]
      end
    end
  end

  private

  def assert_cured(&)
    refute_empty stock(&).compact, 'stock Puppet no longer shows this race'
    assert_empty cured(&).compact
  end
end

# The cure changes nothing that one thread can see.
class HarmlessTest < Minitest::Test
  include Sides

  def test_every_site_compiles_as_on_stock_puppet
    sites = Sites::NAMES + (ENV.key?('ONCELOAD_CORPUS') ? ['debian'] : [])
    compile_all = -> { sites.product([0, 1]).to_h { [_1, catalog(*_1)] } }
    want = stock(&compile_all)
    want.each { |(site, _), result| assert Sites.as_meant?(site, result), "#{site}: #{result}" }
    assert_equal want, cured(&compile_all)
  end

  def test_a_pattern_that_matches_only_default_still_sets_its_variables
    Sites.write_file("#{Puppet[:environmentpath]}/fallback/manifests/site.pp", 'node /^def(.*)/ { notify { $1: } }')
    assert_equal('ault', cured { catalog('fallback')['resources'].last['title'] })
  end

  def test_every_offset_has_the_same_line
    lines = lambda do
      ['', 'a', "\n", "é\n\nb", "a\r\nb\n"].map do |text|
        (0..text.bytesize + 1).map { Puppet::Pops::Parser::Locator.locator(text, 'site.pp').line_for_offset(_1) }
      end
    end
    assert_equal stock(&lines), cured(&lines)
  end

  def test_every_type_has_the_same_attributes
    answers = lambda do
      %i[file notify component].product([:name, :ensure, :source, 'source', :tag, 'tag', :absent]).map do |type, name|
        Puppet::Type.type(type).then { [_1.valid_parameter?(name), _1.validattr?(name), _1.attrtype(name), _1.attrclass(name).to_s] }
      end
    end
    assert_equal stock(&answers), cured(&answers)
  end

  def test_loading_twice_patches_and_logs_once
    logs, added = stock do
      before = Puppet::Pops::Types::PTypeAliasType.ancestors.size
      [logged { 2.times { load Library::CURE } }, Puppet::Pops::Types::PTypeAliasType.ancestors.size - before]
    end
    assert_match(/\Anotice: onceload: active[^\n]*\z/, logs.join("\n"))
    assert_equal 1, added
  end

  def test_a_puppet_that_takes_the_lock_itself
    result = stock do
      Puppet::Pops::Loaders.prepend(Module.new { def private_loader_for_module(name) = environment.lock.synchronize { super } })
      require Library::CURE
      [Onceload::CURES.first, catalog('loaders')]
    end
    assert_equal ['loaders', stock { catalog('loaders') }], result
  end

  def test_an_unknown_method_is_named_and_left_alone
    warning, notice, *rest = loading_after { Puppet::Pops::Loaders.define_method(:private_loader_for_module) { |_name, _other| nil } }
    assert_match(/\Awarning: onceload: not curing loaders: .*Loaders#private_loader_for_module/, warning)
    assert_match(/\Anotice: onceload: active, curing races in loader tables, class tables, aliases/, notice)
    assert_empty rest
  end

  def test_an_unknown_class_is_named_and_left_alone
    warning, notice = loading_after { Puppet::Pops::Types.send(:remove_const, :PInitType) }
    assert_match(/not curing Init types: .*PInitType/, warning)
    refute_match(/Init types/, notice)
  end

  def test_flushes_are_cured_whole_or_not_at_all
    logs, patched = stock do
      Puppet::Environments::Directories.singleton_class.remove_method(:real_path)
      [logged { require Library::CURE }, Puppet::Environments::Cached.ancestors.first != Puppet::Environments::Cached]
    end
    assert_match(/not curing flushes: .*Directories.*real_path/, logs.first)
    refute patched
  end

  def test_without_the_lock_only_what_needs_none_is_cured
    assert_equal('notice: onceload: active, curing races in line numbers, node patterns, broken manifests, settings, attributes, ' \
                 'flushes, Deferred, termini',
                 loading_after { Puppet::Node::Environment.remove_method(:lock) }.last)
  end

  private

  def loading_after
    stock do
      yield
      logged { require Library::CURE }
    end
  end
end

Schedule.add_locks
Library.open do |environments|
  Sites::NAMES.each { Sites.write(_1, "#{environments}/#{_1}", limit: 1) }
  Sites.write('deferred', "#{environments}/twin")
  Sites.write_debian(ENV.fetch('ONCELOAD_CORPUS'), "#{environments}/debian") if ENV.key?('ONCELOAD_CORPUS')
  # Puppet loads much of itself in its first compile, which each copy of the process would otherwise repeat.
  Sites.write('node_patterns', "#{environments}/first")
  Library.catalog(Library.environment('first'), 0)
  puts "Puppet #{Puppet.version}"
  exit Minitest.run(ARGV)
end
