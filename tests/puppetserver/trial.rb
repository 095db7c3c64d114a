# frozen_string_literal: true

require_relative 'server'
require_relative 'sites'

$stdout.sync = true

# Cold compiles of one site at once, on a real server, each compared with the same compile alone.
class Trial
  # What each server has given each node alone. A later trial of the site is held to the same.
  ALONE = {} # rubocop:disable Style/MutableConstant

  # Yields an environmentpath that holds every site, and their names. The last name is of two sites at once.
  def self.environments(corpus)
    Dir.mktmpdir do |dir|
      Dir.mkdir("#{dir}/production")
      Sites::NAMES.each { Sites.write(_1, "#{dir}/#{_1}") }
      Sites.write_debian(corpus, "#{dir}/debian") if corpus
      yield dir, [*Sites::NAMES, *('debian' if corpus), 'aliases+recursion']
    end
  end

  def initialize(server, name)
    @server = server
    @name = name
    sites = name.split('+')
    @requests = Array.new(Server::THREADS) { |node| [sites[node * sites.size / Server::THREADS], node] }
  end

  # Prints and returns how many catalogs were bad.
  def run(compiles)
    # The race comes first, so that a new server meets it too.
    first = race
    alone = @requests.map { ALONE[[@server, _1]] ||= alone(*_1) }
    rounds = compiles.fdiv(@requests.size).ceil
    bad = (0...rounds).flat_map { |round| (round.zero? ? first : race).zip(alone).reject { |got, want| got == want } }
    report(bad, rounds * @requests.size)
    bad.size
  end

  private

  def compile(site, node)
    result = @server.catalog(site, "n#{node}", Sites.facts(node))
    result.is_a?(Hash) ? Sites.comparable(result) : result
  end

  def race
    @server.flush
    @requests.map { |request| Thread.new { compile(*request) } }.map(&:value)
  end

  def alone(site, node)
    @server.flush
    compile(site, node).tap { raise "#{site}, compiled alone, gave #{_1}" unless Sites.as_meant?(site, _1) }
  end

  def report(bad, compiles)
    failed = bad.count { |got, _| got.is_a?(String) }
    puts "#{@name}: #{failed} failed and #{bad.size - failed} wrong of #{compiles}"
    bad.first(1).each { |got, want| puts "  such as: #{difference(got, want)[0, 600]}" }
  end

  def difference(got, want)
    return got if got.is_a?(String)
    return "a catalog in place of: #{want}" if want.is_a?(String)

    part = want.keys.find { got[_1] != want[_1] }
    "#{part} with #{(got[part] - want[part]).first(1)} and without #{(want[part] - got[part]).first(1)}"
  end
end
