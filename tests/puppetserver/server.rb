# frozen_string_literal: true

require 'fileutils'
require 'json'
require 'net/http'
require 'socket'
require 'tmpdir'

# Debian's Puppet Server with `multithreaded: true`, in a scratch folder.
# ONCELOAD_SERVER chooses the server: what get-puppetserver8 printed, or by default the installed one.
# It listens on loopback, and has no Facter, certificate authority, update check or telemetry.
#
#   Server.run(environments, cured: true) { |server| server.catalog('production', 'web1', facts) }
class Server
  ROOT = ENV.fetch('ONCELOAD_SERVER', '')
  CONTRIB = File.expand_path('../../contrib/puppetserver', __dir__)
  # Below `server-var-dir`, where the server loads the cure only as a side effect of its settings catalog.
  PROVIDER = 'lib/puppet/provider/file/onceload.rb'
  FACTER = File.expand_path('../scripts/facter.rb', __dir__)
  THREADS = 4
  JAR = "#{ROOT}/usr/share/puppetserver/puppetserver.jar".freeze
  PACKAGED_RUBY = "#{ROOT}/usr/lib/puppetserver/ruby/vendor_ruby".freeze
  PACKAGED_CONF = "#{ROOT}/etc/puppet/puppetserver".freeze
  # The default starts quickly. A long run is faster with the JVM's second compiler.
  JAVA_ARGS = ENV.fetch('JAVA_ARGS', '-Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m').split.freeze
  # Seconds after which a start or a request counts as hung.
  PATIENCE = 300

  # Yields a server that is ready, and stops it afterwards. `environments` is its environmentpath, and
  # `settings` are further lines of its puppet.conf.
  def self.run(environments, cured:, settings: {})
    Dir.mktmpdir do |dir|
      server = new(dir, File.realpath(environments), settings)
      server.install if cured
      server.start
      yield server
    ensure
      server&.stop
    end
  end

  attr_reader :port, :pid

  def initialize(dir, environments, settings)
    @dir = dir
    @port = TCPServer.open('127.0.0.1', 0) { _1.addr[1] }
    FileUtils.mkdir_p(%w[conf code var run log gems ruby].map { "#{dir}/#{_1}" })
    FileUtils.ln_s(Dir["#{PACKAGED_RUBY}/{hiera,puppet}*"] << FACTER, "#{dir}/ruby")
    @settings = { certname: 'localhost', server: 'localhost', report: false, environment_timeout: 'unlimited' }
    configure(environmentpath: environments, **settings)
    write_server_conf
  end

  # Follows docs/puppet-server.md. Like the three methods below, it takes effect at the next start or reload.
  def install
    system('install', '-Dm644', '-t', "#{@dir}/onceload", *Dir["#{CONTRIB}/*.rb"], exception: true)
    write_server_conf("#{@dir}/onceload")
  end

  def uninstall = write_server_conf
  def install_as_provider = system('install', '-Dm644', "#{CONTRIB}/onceload.rb", "#{@dir}/var/#{PROVIDER}", exception: true)

  # Adds these settings to puppet.conf.
  def configure(**settings)
    File.write("#{@dir}/conf/puppet.conf", "[main]\n#{@settings.update(settings).map { |key, value| "#{key} = #{value}\n" }.join}")
  end

  def log = File.read("#{@dir}/log/server")
  def version = File.readlink(JAR)[/\d[\d.]*\d/]

  # How many JRubies the server has started.
  def jrubies = log.scan('Puppet settings initialized').size

  def start
    @pid = spawn("#{ROOT}/usr/bin/java", *JAVA_ARGS, "-Djruby.lib=#{ROOT}/usr/share/jruby/lib",
                 '-jar', JAR, '--config', "#{@dir}/server.conf",
                 '--bootstrap-config', "#{@dir}/bootstrap.cfg", %i[out err] => "#{@dir}/log/server")
    await_start(1)
  end

  # Does what `systemctl reload puppetserver` does.
  def reload
    starts = log.scan('successfully started').size
    Process.kill('HUP', @pid)
    await_start(starts + 1)
  end

  def stop
    Process.kill('KILL', @pid) && Process.wait(@pid) if @pid
    @pid = nil
  end

  # Empties the environment cache, as a deploy does.
  def flush = http { _1.delete('/puppet-admin-api/v1/environment-cache').value }

  # The catalog as a hash, or the server's error as a string.
  def catalog(environment, node, facts)
    facts = URI.encode_www_form_component(JSON.dump(name: node, values: facts))
    form = URI.encode_www_form(environment:, facts_format: 'application/json', facts:)
    reply = http { _1.post("/puppet/v3/catalog/#{node}", form, 'Accept' => 'application/json') }
    reply.code == '200' ? JSON.parse(reply.body) : reply.body[/"message":"((?:\\.|[^"])*)"/, 1] || reply.body
  end

  # The same from the v4 endpoint, which tools other than agents use.
  def catalog_v4(environment, node, facts)
    body = JSON.dump(certname: node, environment:, facts: { values: facts }, persistence: { facts: false, catalog: false })
    reply = http { _1.post('/puppet/v4/catalog', body, 'Accept' => 'application/json', 'Content-Type' => 'application/json') }
    reply.code == '200' ? JSON.parse(reply.body)['catalog'] : reply.body
  end

  private

  def http(&) = Net::HTTP.start('127.0.0.1', @port, nil, read_timeout: PATIENCE, max_retries: 0, &)

  def await_start(count)
    (PATIENCE * 5).times do
      sleep 0.2
      return if log.scan('successfully started').size == count
      break @pid = nil if Process.wait(@pid, Process::WNOHANG)
    end
    raise "Puppet Server did not start:\n#{log.lines.grep_v(/^\s|:in `/).last(40).join}"
  end

  def write_server_conf(*first_in_load_path)
    services = File.readlines("#{PACKAGED_CONF}/services.d/bootstrap.cfg", chomp: true).grep_v(/analytics/)
    services << 'puppetlabs.services.ca.certificate-authority-disabled-service/certificate-authority-disabled-service'
    File.write("#{@dir}/bootstrap.cfg", services.join("\n"))
    File.write("#{@dir}/server.conf", File.read("#{PACKAGED_CONF}/conf.d/web-routes.conf") + <<~CONF)
      global.logging-config: "#{__dir__}/logback.xml"
      product.check-for-updates: false
      dropsonde.enabled: false
      webserver: { host: 127.0.0.1, port: #{@port} }
      metrics: { server-id: localhost, metrics-webservice.jolokia.enabled: false }
      authorization.version: 1
      authorization.rules: [{ match-request: { path: "/", type: path }, allow-unauthenticated: true, sort-order: 1, name: loopback }]
      jruby-puppet: {
        multithreaded: true, max-active-instances: #{THREADS}
        ruby-load-path: [#{[*first_in_load_path, "#{@dir}/ruby"].join(', ')}]
        gem-home: #{@dir}/gems, gem-path: [#{@dir}/gems, #{ROOT}/usr/lib/puppetserver/vendored-jruby-gems]
        #{%w[conf code var run log].map { "server-#{_1}-dir: #{@dir}/#{_1}" }.join(', ')}
      }
    CONF
  end
end
