# frozen_string_literal: true

require_relative 'deploys'

# The steps of server_test.rb that follow docs/fleet.md. They use its @server and @fleet.
module FleetSteps
  HELPER = 'modules/app/lib/puppet_x/app.rb'
  # With no restart, loading this from a second release fails, and after a rollback it reads the later release's file.
  ROOTED_HELPER = <<~RUBY
    module PuppetX
      module App
        class Pair < Struct.new(:a); end

        def self.version
          File.read(File.expand_path('../../files/text', __dir__)).chomp.split('_').last
        end
      end
    end
  RUBY

  private

  def served(environment = 'production') = Releases.judge(@server.catalog(environment, 'n0', Releases.facts))

  # Runs the block while a compile of production is running.
  def while_busy(&block) = Releases.during(block) { @server.catalog('production', 'busy', _1) }

  # It also replaces the empty directory that the server has made.
  def assert_the_first_deploy_restarts_jruby
    assert_empty Dir.children("#{@server.environments}/production")
    assert_equal(1, restarts { @fleet.deploy('production', @fleet.add('a_0', as: 'again')) })
    assert_equal 'a_0', served
  end

  def assert_a_busy_stock_server_is_not_current
    while_busy do
      @fleet.publish('production', @fleet.add('b_0'))
      @fleet.await_complaint(/still reads another release.*ruby-load-path/)
      @fleet.publish('production', @fleet.add('c_0', as: 'again'))
      @fleet.await_complaint(/read this path again.*ruby-load-path/)
    end
    @fleet.await_current
    assert_equal 'c_0', served
  end

  def assert_a_busy_cured_server_reads_a_path_again
    assert_equal(0, restarts { while_busy { @fleet.deploy('production', @fleet.add('d_0', as: 'again')) } })
    assert_equal 'd_0', served
  end

  def assert_static_catalogs
    ids = { 'e_0' => 'v1.2.0', 'f_0' => 'production/abc' }.to_h do |release, name|
      @fleet.deploy('production', @fleet.add(release, as: name))
      catalog = @server.catalog('production', 'n0', Releases.facts, static_catalog: true, checksum_type: 'sha256')
      assert_equal 'puppet:///modules/app/files/text', catalog.dig('metadata', '/text', 'content_uri')
      [release, catalog['code_id']]
    end
    ids.each { |release, id| assert_equal "#{release}\n", @server.static_file('production', id, 'modules/app/files/text') }
  end

  def assert_a_missing_script_is_not_current
    @fleet.publish('production', @fleet.add('e_0', { 'environment.conf' => 'config_version = $codedir/absent $environment' }))
    @fleet.await_complaint(%r{`config_version` /.*/code/absent is no executable file})
    assert_match(%r{\Afailed: .*Cannot run program .*/code/absent}, served)
  end

  def assert_a_branch_leaves_production_alone
    @fleet.deploy('production', @fleet.add('f_0'))
    @fleet.deploy('branch', @fleet.add('g_0'))
    @fleet.publish('branch', @fleet.add('h_1'))
    @fleet.await_complaint(/branch\tg_0\tfailed: .*#{HELPER} is not the same in production/)
    assert_equal %w[g_0 f_0], [served('branch'), served]
    @fleet.deploy('branch', 'g_0')
  end

  def assert_production_overrules_the_branch
    @fleet.deploy('production', @fleet.add('i_0', { HELPER => ROOTED_HELPER }))
    assert_match(/\Afailed: .*suspended/, served('branch'))
    assert_equal 'i_0', served
    @fleet.await_complaint(/branch\t-\tfailed: .*#{HELPER}/)
    @fleet.retire('branch')
  end

  def assert_a_helper_reads_its_own_release
    @fleet.deploy('production', @fleet.add('j_0', { HELPER => ROOTED_HELPER, 'modules/app/files/text' => 'j_other' }))
    thing = @server.catalog('production', 'n0', Releases.facts).then { _1.is_a?(Hash) ? _1['resources'] : flunk(_1) }
    assert_equal({ 'since_0' => %w[0 other 0] }, thing.find { _1['type'] == 'App_thing' }['parameters'])
  end

  def assert_a_rollback_needs_no_later_release
    @fleet.deploy('production', 'i_0')
    FileUtils.rm_r("#{@server.releases}/j_0")
    assert_equal 'i_0', served
  end

  def assert_a_server_that_is_down_is_not_current
    @fleet.await_current
    Process.kill('STOP', @server.pid)
    refute_nil @fleet.complaint
  ensure
    Process.kill('CONT', @server.pid)
  end

  def restarts
    before = @server.jrubies
    yield
    @server.jrubies - before
  end
end
