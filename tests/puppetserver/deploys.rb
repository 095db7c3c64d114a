# frozen_string_literal: true

require_relative 'fleet'

# Deploys to a real server through real Consul and `fleet follow --puppetserver`, under clients that never let it idle.
class Deploys
  CLIENTS = Server::THREADS - 1
  # What each deploy does, in turn. A number rolls back by that many deploys.
  STEPS = [:manifests, :ruby, :manifests, 1, 3, :manifests].freeze

  def initialize(server, fleet)
    @server = server
    @fleet = fleet
  end

  # Prints what happened, and returns each fault.
  def run(deploys)
    @plan = plan(deploys)
    @plan.uniq.each { @fleet.add(_1) }
    report(*trial)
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
    @fleet.deploy('production', @plan[number])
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
end
