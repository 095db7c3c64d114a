# frozen_string_literal: true

# Follows docs/puppet-server.md on one real server, which is started once and then reloaded.
#
#   [ONCELOAD_SERVER=ROOT] ONCELOAD=PROGRAM ruby server_test.rb

require 'minitest/autorun'
require_relative 'deploys'
require_relative 'trial'

# The stock server gives bad catalogs and puts off a flush, and the cured one does neither.
class ServerTest < Minitest::Test
  ACTIVE = /^INFO Puppet onceload: active/

  def test_the_cure_from_its_install_to_its_removal
    Trial.environments(nil) do |environments, sites|
      @environments = environments
      Server.run(environments, cured: false, settings: { versioned_environment_dirs: true }) do |server|
        @server = server
        puts "Puppet Server #{server.version}"
        assert_stock_faults
        assert_installs(sites)
        assert_deploys
        assert_provider_works
      end
    end
  end

  private

  # Most rounds show a race. The many chances are for a machine so busy that the threads seldom meet.
  def assert_stock_faults
    refute_match ACTIVE, @server.log
    %w[loaders aliases].each do |site|
      assert 20.times.any? { Trial.new(@server, site).run(8).positive? }, "the stock server compiled #{site} without a fault"
    end
    refute_equal 'new_0', deploy_during(:catalog).last
  end

  def assert_installs(sites)
    @server.install
    assert_equal 1, loads(settings_catalog: true)
    assert_cured(%w[aliases])
    assert_equal 1, loads(settings_catalog: false)
    assert_cured(sites)
  end

  def assert_deploys
    assert_empty Deploys.new(@server, @environments, ENV.fetch('ONCELOAD')).run(Deploys::STEPS.size)
  end

  # The cure among the providers of `file` is harmless beside the other copy, and works alone while the server loads it.
  def assert_provider_works
    @server.install_as_provider
    assert_equal 1, loads(settings_catalog: true)
    @server.uninstall
    assert_equal 1, loads(settings_catalog: true)
    assert_cured(%w[aliases])
    # Stock Puppet Server 7 does not start with this setting.
    assert_equal 0, loads(settings_catalog: false) unless @server.version.start_with?('7.')
  end

  def assert_cured(sites)
    refute_match(/onceload: not curing/, @server.log)
    sites.each { assert_equal 0, Trial.new(@server, _1).run(8), "bad catalogs of #{_1} with the cure" }
    %i[catalog catalog_v4].each { assert_equal %w[old_0 new_0], deploy_during(_1) }
  end

  # Reloads the server with these settings, and counts how often it then says that the cure is active.
  def loads(settings)
    before = @server.log.scan(ACTIVE).size
    @server.configure(**settings)
    @server.reload
    @server.log.scan(ACTIVE).size - before
  end

  # Deploys while the endpoint is compiling. Returns the verdicts on that catalog, and on one that is asked for meanwhile.
  def deploy_during(endpoint)
    @releases ||= "#{@environments}/.releases".tap { |dir| %w[old_0 new_0].each { Releases.write(dir, _1) } }
    deploy('old_0')
    meanwhile = -> { deploy('new_0').then { @server.catalog('site', 'second', Releases.facts) } }
    Releases.during(meanwhile) { @server.public_send(endpoint, 'site', 'first', _1) }.map { Releases.judge(_1) }
  ensure
    File.delete("#{@environments}/site")
  end

  def deploy(release)
    Releases.switch("#{@environments}/site", "#{@releases}/#{release}")
    @server.flush
  end
end
