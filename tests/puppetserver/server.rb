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
  # The default starts quickly. A long run is faster with the JVM's second compiler.
  JAVA_ARGS = ENV.fetch('JAVA_ARGS', <<~ARGS).split.freeze
    -Xms1g -Xmx1g -XX:MetaspaceSize=512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m
    -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote
  ARGS
  # Seconds after which a start or a request counts as hung.
  PATIENCE = 300

  # Yields a server that is ready, and stops it afterwards. `environments` is its environmentpath, and
  # `settings` are further lines of its puppet.conf, and `conf` those of its own configuration.
  def self.run(environments, cured:, settings: {}, conf: [])
    Dir.mktmpdir do |dir|
      server = new(dir, File.realpath(environments), settings, conf)
      server.install if cured
      server.start
      yield server
    ensure
      server&.stop
    end
  end

  attr_reader :port, :pid, :environments

  def initialize(dir, environments, settings, conf)
    @conf = conf
    @dir = File.realpath(dir)
    @environments = environments
    @port = TCPServer.open('127.0.0.1', 0) { _1.addr[1] }
    FileUtils.mkdir_p(%w[conf code var run log gems ruby releases].map { "#{dir}/#{_1}" })
    FileUtils.ln_s(Dir["#{PACKAGED_RUBY}/{hiera,puppet}*"] << FACTER, "#{dir}/ruby")
    @settings = { certname: 'localhost', server: 'localhost', report: false, environment_timeout: 'unlimited' }
    configure(environmentpath: environments, **settings)
    write_server_conf
  end

  # Follows docs/puppet-server.md. Like `uninstall`, it takes effect at the next start or reload.
  def install
    system('install', '-Dm644', '-t', "#{@dir}/onceload", *Dir["#{CONTRIB}/*.rb"], exception: true)
    write_server_conf("#{@dir}/onceload")
  end

  def uninstall = write_server_conf

  # Like `configure`, these take effect in the next JRuby.
  def uninstall_provider = File.delete("#{@dir}/var/#{PROVIDER}")
  def install_as_provider = system('install', '-Dm644', "#{CONTRIB}/onceload.rb", "#{@dir}/var/#{PROVIDER}", exception: true)

  # Adds these settings to puppet.conf.
  def configure(**settings)
    File.write("#{@dir}/conf/puppet.conf", "[main]\n#{@settings.update(settings).map { |key, value| "#{key} = #{value}\n" }.join}")
  end

  # Where the scripts for static catalogs look for releases.
  def releases = "#{@dir}/releases"

  def log = File.read("#{@dir}/log/server")
  def version = File.readlink(JAR)[/\d[\d.]*\d/]

  # How many JRubies the server has started.
  def jrubies = log.scan('Puppet settings initialized').size

  # The helper through which Server 8's Java would start a program needs a newer C library than the machine's.
  def start
    @pid = spawn({ 'ONCELOAD_RELEASES' => releases, 'ONCELOAD_ENVIRONMENTS' => environments },
                 "#{ROOT}/usr/bin/java", *JAVA_ARGS, '-Djdk.lang.Process.launchMechanism=VFORK', "-Djruby.lib=#{ROOT}/usr/share/jruby/lib",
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
  def catalog(environment, node, facts, **parameters)
    facts = URI.encode_www_form_component(JSON.dump(name: node, values: facts))
    form = URI.encode_www_form(environment:, facts_format: 'application/json', facts:, **parameters)
    reply = http { _1.post("/puppet/v3/catalog/#{node}", form, 'Accept' => 'application/json') }
    reply.code == '200' ? JSON.parse(reply.body) : reply.body[/"message":"((?:\\.|[^"])*)"/, 1] || reply.body
  end

  # The same from the v4 endpoint, which tools other than agents use.
  def catalog_v4(environment, node, facts)
    body = JSON.dump(certname: node, environment:, facts: { values: facts }, persistence: { facts: false, catalog: false })
    reply = http { _1.post('/puppet/v4/catalog', body, 'Accept' => 'application/json', 'Content-Type' => 'application/json') }
    reply.code == '200' ? JSON.parse(reply.body)['catalog'] : reply.body
  end

  def static_file(environment, code_id, path)
    http { _1.get("/puppet/v3/static_file_content/#{path}?#{URI.encode_www_form(environment:, code_id:)}").body }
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

  def write_server_conf(*first_in_load_path) = ServerConf.write(@dir, @port, [*first_in_load_path, "#{@dir}/ruby"], @conf)
end

# The two files that configure a server in its scratch folder.
module ServerConf
  PACKAGED = "#{Server::ROOT}/etc/puppet/puppetserver".freeze
  STATIC_CATALOGS = %w[code-id code-content].map { %(versioned-code.#{_1}-command: "#{Server::CONTRIB}/#{_1}") }.join("\n").freeze
  # A JRuby that lives for seconds spends more on compiling Ruby than that saves.
  INTERPRETED = 'jruby-puppet.compile-mode: off'

  def self.write(dir, port, load_path, more)
    services = File.readlines("#{PACKAGED}/services.d/bootstrap.cfg", chomp: true).grep_v(/analytics/)
    services << 'puppetlabs.services.ca.certificate-authority-disabled-service/certificate-authority-disabled-service'
    File.write("#{dir}/bootstrap.cfg", services.join("\n"))
    File.write("#{dir}/server.conf", File.read("#{PACKAGED}/conf.d/web-routes.conf") + <<~CONF)
      global.logging-config: "#{__dir__}/logback.xml"
      product.check-for-updates: false
      dropsonde.enabled: false
      webserver: { host: 127.0.0.1, port: #{port} }
      metrics: { server-id: localhost, metrics-webservice.jolokia.enabled: false }
      #{more.join("\n")}
      authorization.version: 1
      authorization.rules: [{ match-request: { path: "/", type: path }, allow-unauthenticated: true, sort-order: 1, name: loopback }]
      jruby-puppet: {
        multithreaded: true, max-active-instances: #{Server::THREADS}
        ruby-load-path: [#{load_path.join(', ')}]
        gem-home: #{dir}/gems, gem-path: [#{dir}/gems, #{Server::ROOT}/usr/lib/puppetserver/vendored-jruby-gems]
        #{%w[conf code var run log].map { "server-#{_1}-dir: #{dir}/#{_1}" }.join(', ')}
      }
    CONF
  end
end
