# frozen_string_literal: true

# Follows docs/puppet-server.md and docs/fleet.md on one real server, which is started once.
# A new JRuby takes seconds, so most that a deploy starts also try another way of installing the cure.
#
#   [ONCELOAD_SERVER=ROOT] ONCELOAD=PROGRAM ruby server_test.rb

require 'minitest/autorun'
require_relative 'fleet_steps'
require_relative 'trial'

# The stock server gives bad catalogs and puts off a flush, and the cured one does neither.
class ServerTest < Minitest::Test
  include FleetSteps

  ACTIVE = /^INFO Puppet onceload: active/
  CONF = [ServerConf::STATIC_CATALOGS, ServerConf::INTERPRETED].freeze

  def test_the_cure_from_its_install_to_its_removal
    Trial.environments(nil) do |environments, sites|
      Dir.rmdir("#{environments}/production")
      Server.run(environments, cured: false, settings: { versioned_environment_dirs: true }, conf: CONF) do |server|
        @server = server
        puts "Puppet Server #{server.version}"
        assert_stock_faults
        Fleet.run(server, ENV.fetch('ONCELOAD')) do |fleet|
          @fleet = fleet
          assert_stock_deploys
          assert_installs(sites)
          assert_each_release_has_its_own_ruby
          assert_a_server_that_is_down_is_not_current
          assert_removal
        end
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

  # The cure among the providers of `file` works alone while the server loads it, from the restart that ends the step.
  def assert_stock_deploys
    assert_the_first_deploy_restarts_jruby
    @server.install_as_provider
    assert_equal(1, loads { assert_a_busy_stock_server_is_not_current })
    assert_cured(%w[aliases])
    assert_a_busy_cured_server_reads_a_path_again
    assert_a_missing_script_is_not_current
    assert_static_catalogs
  end

  def assert_installs(sites)
    # That copy is harmless beside the other.
    @server.install
    assert_equal(1, loads { @server.reload })
    @server.uninstall_provider
    @server.configure(settings_catalog: false)
    assert_empty Deploys.new(@server, @fleet).run(Deploys::STEPS.size)
    assert_cured(sites)
  end

  def assert_each_release_has_its_own_ruby
    assert_a_branch_leaves_production_alone
    assert_equal(1, loads(settings_catalog: true) { assert_production_overrules_the_branch })
    assert_cured(%w[aliases])
    assert_equal(1, loads(settings_catalog: false) { assert_a_helper_reads_its_own_release })
    assert_a_rollback_needs_no_later_release
  end

  # Stock Puppet Server 7 does not start without its settings catalog, and 8 then passes over the provider.
  def assert_removal
    @server.uninstall
    is_seven = @server.version.start_with?('7.')
    @server.install_as_provider unless is_seven
    assert_equal(0, loads(settings_catalog: is_seven, versioned_environment_dirs: false) { @server.reload })
    @fleet.await_complaint(/versioned_environment_dirs = true/)
  end

  def assert_cured(sites)
    refute_match(/onceload: not curing/, @server.log)
    sites.each { assert_equal 0, Trial.new(@server, _1).run(8), "bad catalogs of #{_1} with the cure" }
    %i[catalog catalog_v4].each { assert_equal %w[old_0 new_0], deploy_during(_1) }
  end

  # Counts how often the server says that the cure is active, as the block starts a JRuby with these settings.
  def loads(settings = {}, &)
    before = @server.log.scan(ACTIVE).size
    @server.configure(**settings)
    assert_equal 1, restarts(&)
    @server.log.scan(ACTIVE).size - before
  end

  # Deploys while the endpoint is compiling. Returns the verdicts on that catalog, and on one that is asked for meanwhile.
  def deploy_during(endpoint)
    @releases ||= "#{@server.environments}/.releases".tap { |dir| %w[old_0 new_0].each { Releases.write(dir, _1) } }
    deploy('old_0')
    meanwhile = -> { deploy('new_0').then { @server.catalog('site', 'second', Releases.facts) } }
    Releases.during(meanwhile) { @server.public_send(endpoint, 'site', 'first', _1) }.map { Releases.judge(_1) }
  ensure
    File.delete("#{@server.environments}/site")
  end

  def deploy(release)
    Releases.switch("#{@server.environments}/site", "#{@releases}/#{release}")
    @server.flush
  end
end
