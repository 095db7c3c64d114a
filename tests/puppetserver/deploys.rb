# frozen_string_literal: true

require_relative 'releases'
require_relative 'server'

# Deploys to a real server through real Consul and `fleet follow --puppetserver`, under clients that never let it idle.
class Deploys
  CLIENTS = Server::THREADS - 1
  # What each deploy does, in turn. A number rolls back by that many deploys.
  STEPS = [:manifests, :ruby, :manifests, 1, 3, :manifests].freeze

  # `environments` is the server's environmentpath, and `program` is onceload. `consul` must be on the PATH.
  def initialize(server, environments, program)
    @server = server
    @environments = environments
    @program = program
  end

  # Prints what happened, and returns each fault.
  def run(deploys)
    @plan = plan(deploys)
    # The server makes this directory as it starts, and a follower replaces no directory.
    FileUtils.rm_rf("#{@environments}/production")
    Dir.mktmpdir do |dir|
      @dir = dir
      @plan.uniq.each { fleet('seal', Releases.write(dir, _1)) }
      with_follower { report(*trial) }
    end
  ensure
    FileUtils.rm_f("#{@environments}/production")
  end

  private

  def plan(deploys)
    (1..deploys).zip(STEPS.cycle).each_with_object(['r0_0']) do |(number, step), plan|
      plan << case step
              when :manifests then "r#{number}_#{Releases.ruby_of(plan.last)}"
              when :ruby then "r#{number}_#{number}"
              else plan[-1 - step]
              end
    end
  end

  # The verdict on each catalog, and how often JRuby was restarted.
  def trial
    deploy(0)
    before = @server.jrubies
    pipeline = Thread.new { (1...@plan.size).map { deploy(_1) && compile('pipeline') } }
    clients = Array.new(CLIENTS) { |number| Thread.new { [].tap { _1 << compile("node#{number}") while pipeline.alive? } } }
    [[*clients, pipeline].flat_map(&:value), @server.jrubies - before]
  end

  def deploy(number)
    @begun = number
    fleet('deploy', 'production', @plan[number], '--wait', Server::PATIENCE.to_s)
    @finished = number
  end

  # Nil if the catalog is of the last deploy that had finished when it was asked for, or of one that has begun since.
  def compile(node)
    finished = @finished
    verdict = Releases.judge(@server.catalog('production', node, Releases.facts))
    return if @plan[finished..@begun].include?(verdict)

    @plan.include?(verdict) ? "late: #{verdict} in place of #{@plan[finished]}" : verdict
  end

  def report(verdicts, restarts)
    changes = @plan.each_cons(2).count { |old, new| Releases.ruby_of(old) != Releases.ruby_of(new) }
    faults = verdicts.compact
    kinds = %w[late failed mixed].map { |kind| "#{faults.count { _1.start_with?(kind) }} #{kind}" }
    puts "#{@plan.size - 1} deploys, #{@plan.size - @plan.uniq.size} of them rollbacks and #{changes} with other Ruby; " \
         "#{restarts} restarts of JRuby; #{verdicts.size} catalogs, #{kinds.join(', ')}"
    restarts == changes ? faults : [*faults, "JRuby was restarted #{restarts} times for #{changes} changes of Ruby"]
  end

  def fleet(*arguments) = system(@program, 'fleet', *arguments, out: File::NULL, exception: true)

  def with_follower(&)
    with_consul do
      running(@program, 'fleet', 'follow', '--releases', @dir, '--environments', @environments, '--node', 'server',
              '--puppetserver', "http://127.0.0.1:#{@server.port}", log: :err, &)
    end
  end

  def with_consul
    sockets = Array.new(3) { TCPServer.new('127.0.0.1', 0) }
    http, serf, rpc = sockets.map { _1.addr[1] }
    sockets.each(&:close)
    ENV.delete_if { |name, _| name.start_with?('CONSUL_') }['CONSUL_HTTP_ADDR'] = "127.0.0.1:#{http}"
    ports = "ports { http = #{http} serf_lan = #{serf} server = #{rpc} dns = -1 grpc = -1 serf_wan = -1 }"
    running(*%w[consul agent -dev -bind 127.0.0.1 -client 127.0.0.1 -hcl], "disable_update_check = true #{ports}", log: File::NULL) do
      Server::PATIENCE.times.find { sleep(1) && system(@program, 'fleet', 'list', %i[out err] => File::NULL) }
      yield
    end
  end

  def running(*command, log:)
    pid = spawn(*command, out: File::NULL, err: log)
    yield
  ensure
    Process.kill('KILL', pid) && Process.wait(pid) if pid
  end
end
