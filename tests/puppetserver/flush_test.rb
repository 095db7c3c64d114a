# frozen_string_literal: true

require 'digest'
require_relative 'releases'
require_relative 'sides'
require 'puppet/network/http'

# A deploy at each awkward moment of a request. cure_test.rb runs these.
class FlushTest < Minitest::Test
  include Sides

  OLD = 'old_1'
  NEW = 'new_1'

  # Does what Puppet Server's record of flushed environments does.
  class Flushes
    def initialize = @fresh = {}
    def created(environment) = @fresh[environment.name] = true
    def expired?(name) = !@fresh[name]
    def evicted(name) = @fresh.delete(name)
    alias flush evicted
  end

  def test_a_flush_takes_effect_while_a_compile_finishes_on_its_own_release
    assert_cured([OLD, NEW]) { Releases.during(-> { deploy && served }) { served(_1) } }
  end

  def test_so_does_a_switch_with_no_cache
    assert_cured([OLD, NEW], environment_timeout: 0) { Releases.during(-> { switch && served }) { served(_1) } }
  end

  def test_a_compile_outside_the_routes_keeps_its_release
    assert_cured([OLD, NEW]) do
      Releases.during(-> { deploy && served }) do |facts|
        Releases.judge(Library.catalog(Library.environment('site'), 0, facts))
      end
    end
  end

  def test_the_old_release_is_whole_until_the_flush
    assert_cured([OLD, OLD, NEW]) { [served, switch && served, deploy && served] }
  end

  def test_an_environment_that_was_loaded_before_the_cure
    assert_equal([OLD, OLD], stock { serving({}) { served && require(Library::CURE) && [served, switch && served] } })
  end

  def test_a_flush_while_the_environment_loads_is_not_lost
    assert_cured([OLD, NEW]) do
      once_after(Puppet::Environments::Directories, :create_environment) { deploy }
      [served, served]
    end
  end

  # Puppet 7 answers with an empty catalog if the classifier's environment differs from the request's.
  def test_a_flush_while_the_node_is_classified
    assert_cured([OLD, NEW]) do
      once_after(Puppet::Node.indirection.singleton_class, :find) do |node|
        deploy
        Thread.new { Library.environment('site') }.join
        node.environment = 'site'
      end
      [served(check_environment: true), served]
    end
  end

  def test_a_static_catalog_has_the_files_of_its_own_release
    assert_cured("{sha256}#{Digest::SHA256.hexdigest("#{OLD}\n")}") do
      Puppet::FileServing::Metadata.indirection.set_global_setting(:terminus_class, :file_server)
      catalog, = Releases.during(-> { deploy }) { request(_1, static_catalog: true, code_id: OLD, checksum_type: 'sha256') }
      catalog.dig('metadata', '/text', 'checksum', 'value')
    end
  end

  def test_an_environment_with_translations_is_not_evicted_under_its_compile
    evicted = cured do
      serving(environment_timeout: 0, disable_i18n: false) do
        Releases.during(-> { Library.environment('production') && @flushes.expired?(:site) }) { served(_1) }.last
      end
    end
    refute evicted
  end

  private

  def assert_cured(want, settings = {}, &scenario)
    before, after = %i[stock cured].map { |side| send(side) { serving(settings) { scenario.call } } }
    refute_equal want, before, 'stock Puppet no longer shows this fault'
    assert_equal want, after
  end

  # Runs the block with the environment `site` at the old release.
  def serving(settings)
    Dir.mktmpdir do |dir|
      @dir = dir
      FileUtils.mkdir_p("#{dir}/environments/production")
      [NEW, OLD].each { Releases.switch("#{dir}/environments/site", Releases.write(dir, _1)) }
      configure(environmentpath: "#{dir}/environments", versioned_environment_dirs: true, disable_i18n: true, **settings)
      yield
    end
  end

  def configure(settings)
    settings.each { |name, value| Puppet.settings.patch_value(name, value, :cli) }
    Puppet::Node::Facts.indirection.set_global_setting(:terminus_class, :memory)
    Puppet::Environments::Cached.cache_expiration_service = @flushes = Flushes.new
    Puppet.push_context_global(Puppet.base_context(Puppet.settings))
  end

  def switch = Releases.switch("#{@dir}/environments/site", "#{@dir}/#{NEW}")
  def deploy = switch.tap { @flushes.flush(:site) }
  def served(facts = Releases.facts, **options) = Releases.judge(request(facts, **options))

  # Asks for a catalog as an agent does.
  def request(facts, **options)
    facts = URI.encode_www_form_component(JSON.dump(name: 'n0', values: facts))
    params = { environment: 'site', facts_format: 'application/json', facts:, node: 'n0', ip: '127.0.0.1', **options }
    request = Puppet::Network::HTTP::Request.from_hash(method: 'POST', path: '/puppet/v3/catalog/n0', params:,
                                                       headers: { 'accept' => 'application/json' })
    response = Puppet::Network::HTTP::MemoryResponse.new
    Puppet::Network::HTTP::API::IndirectedRoutes.new.call(request, response)
    JSON.parse(response.body)
  rescue Puppet::Error => e
    e.message
  end

  # Gives the block the result of the method's next call, before its caller gets it.
  def once_after(owner, method, &block)
    waiting = [block]
    owner.prepend(Module.new { define_method(method) { |*args| super(*args).tap { waiting.pop&.call(_1) } } })
  end
end
