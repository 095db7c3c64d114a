# frozen_string_literal: true

require 'tmpdir'
require_relative 'sites'

Encoding.default_external = Encoding::UTF_8
$LOAD_PATH.unshift(File.expand_path('../scripts', __dir__))
require 'facter'
$LOADED_FEATURES << 'facter.rb'
require 'puppet'

# Compiles with Puppet's library, in this process. RUBYLIB chooses the Puppet.
module Library
  CURE = File.expand_path('../../contrib/puppetserver/onceload.rb', __dir__)
  # Puppet 7's defaults, without which Puppet 8 refuses Debian 12's modules.
  LENIENT = %w[--strict=warning --no-strict_variables].freeze

  class << self
    # Yields an empty environmentpath. A process can do this once.
    def open
      Dir.mktmpdir do |dir|
        FileUtils.mkdir_p("#{dir}/environments/production")
        Puppet.initialize_settings(
          %w[confdir codedir vardir logdir rundir publicdir vendormoduledir basemodulepath].map { "--#{_1}=#{dir}/#{_1}" } +
          ["--environmentpath=#{dir}/environments", '--environment_timeout=unlimited', *LENIENT]
        )
        yield "#{dir}/environments"
      end
    end

    def environment(name) = Puppet.lookup(:environments).get!(name)

    # The catalog as a hash, or Puppet's error as a string.
    def catalog(environment, number, facts = Sites.facts(number))
      name = "n#{number}"
      node = Puppet::Node.new(name, environment:)
      node.fact_merge(Puppet::Node::Facts.new(name, facts))
      trusted_information = Puppet::Context::TrustedInformation.new('local', name, {})
      Puppet.override(current_environment: environment, trusted_information:) do
        Sites.comparable(Puppet::Parser::Compiler.compile(node).to_data_hash)
      end
    rescue StandardError, SystemStackError => e
      e.message
    end

    # Runs the block in a copy of this process, and returns its value.
    def apart
      IO.popen('-', 'rb') do |child|
        return Marshal.load(child) if child # rubocop:disable Security/MarshalLoad

        $stdout.write(Marshal.dump(yield))
        $stdout.flush
      rescue StandardError => e
        child ? raise : warn(e.full_message)
      ensure
        exit! unless child
      end
    end
  end
end
