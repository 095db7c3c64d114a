# frozen_string_literal: true

require_relative 'library'

# Runs a block on stock Puppet or on cured Puppet.
module Sides
  def stock(&) = Library.apart(&)

  def cured
    Library.apart do
      require Library::CURE
      yield
    end
  end

  # What Puppet logs while the block runs.
  def logged
    logs = []
    Puppet::Util::Log.newdestination(Puppet::Test::LogCollector.new(logs))
    yield
    logs.map { "#{_1.level}: #{_1.message}" }.grep(/onceload/)
  end

  def catalog(site, node = 0) = Library.catalog(Library.environment(site), node)
end
