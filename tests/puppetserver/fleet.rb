# frozen_string_literal: true

require 'open3'
require_relative 'releases'
require_relative 'server'

# Real Consul, and `fleet follow --puppetserver` beside a real server. `consul` must be on the PATH.
class Fleet
  # Yields a fleet of one machine. `program` is onceload.
  def self.run(server, program)
    fleet = new(server, program)
    fleet.start
    yield fleet
  ensure
    fleet&.stop
  end

  def initialize(server, program)
    @server = server
    @program = program
    @pids = []
  end

  def start
    sockets = Array.new(3) { TCPServer.new('127.0.0.1', 0) }
    http, serf, rpc = sockets.map { _1.addr[1] }
    sockets.each(&:close)
    ENV.delete_if { |name, _| name.start_with?('CONSUL_') }['CONSUL_HTTP_ADDR'] = "127.0.0.1:#{http}"
    ports = "ports { http = #{http} serf_lan = #{serf} server = #{rpc} dns = -1 grpc = -1 serf_wan = -1 }"
    @pids << spawn(*%w[consul agent -dev -bind 127.0.0.1 -client 127.0.0.1 -hcl], "disable_update_check = true #{ports}",
                   %i[out err] => File::NULL)
    eventually('Consul answers') { call('list').last.success? }
    @pids << spawn(@program, 'fleet', 'follow', '--releases', @server.releases, '--environments', @server.environments,
                   '--node', 'server', '--puppetserver', "http://127.0.0.1:#{@server.port}")
  end

  def stop = @pids.reverse_each { Process.kill('KILL', _1) && Process.wait(_1) }

  # Writes and seals the release, as the folder `as`, with these files added or replaced. Returns the folder's name.
  def add(release, files = {}, as: release)
    Releases.write(@server.releases, release, as:, files:)
    succeed('seal', "#{@server.releases}/#{as}")
    as
  end

  def publish(environment, release) = succeed('deploy', environment, release)
  def deploy(environment, release) = succeed('deploy', environment, release, '--wait', Server::PATIENCE.to_s)
  def retire(environment) = succeed('retire', environment, '--wait', Server::PATIENCE.to_s)
  def await_current = succeed('status', '--wait', Server::PATIENCE.to_s)

  # What `fleet status` prints if it fails, or else nil.
  def complaint = call('status').then { |output, status| output unless status.success? }

  def await_complaint(pattern) = eventually(pattern.inspect) { pattern.match?(complaint) }

  private

  def call(*arguments) = Open3.capture2e(@program, 'fleet', *arguments)

  def succeed(*arguments)
    output, status = call(*arguments)
    status.success? or raise "fleet #{arguments.join(' ')} failed:\n#{output}"
  end

  def eventually(what)
    deadline = Time.now + Server::PATIENCE
    sleep 0.1 until yield || (Time.now > deadline && raise("it never happened: #{what}"))
  end
end
