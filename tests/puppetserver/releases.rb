# frozen_string_literal: true

require_relative 'sites'

# Releases of one site, in which everything that a compile reads gives the name of its release.
# The Ruby has a version of its own, so that two releases can share it. `r5_2` is a release with version 2 of the Ruby.
module Releases
  # The first class makes the compile wait, so that everything else is read after whatever happens meanwhile.
  FILES = {
    'manifests/site.pp' => <<~PUPPET,
      include pause
      include app
      $folder = $settings::manifest.split('/')[-2]
      notify { 'site': message => ['RELEASE', environment::own(), lookup('key'), if $folder == 'FOLDER' { 'RELEASE' } else { $folder }] }
    PUPPET
    'functions/environment/own.pp' => "function environment::own() { 'RELEASE' }",
    'hiera.yaml' => 'version: 5',
    'data/common.yaml' => 'key: RELEASE',
    'modules/pause/manifests/init.pp' => "class pause { pause::wait($facts['gate']) }",
    # A node with the fact `gate` writes that file, and waits until it is deleted.
    'modules/pause/lib/puppet/functions/pause/wait.rb' => <<~RUBY,
      Puppet::Functions.create_function(:'pause::wait') do
        def wait(gate)
          return sleep(rand * 0.3) if gate.empty?

          File.write(gate, '')
          sleep 0.01 while File.exist?(gate)
        end
      end
    RUBY
    'modules/app/manifests/init.pp' => <<~PUPPET,
      class app {
        notify { 'app': message => ['RELEASE', app::puppet(), epp('app/text.epp'), file('app/text'), lookup('app::key')] }
        app_thing { 'a': since_RUBY => [app::ruby(), app::helper(), app_legacy()] }
        file { '/text': source => 'puppet:///modules/app/text' }
      }
    PUPPET
    'modules/app/functions/puppet.pp' => "function app::puppet() { 'RELEASE' }",
    'modules/app/templates/text.epp' => 'RELEASE',
    'modules/app/files/text' => 'RELEASE',
    'modules/app/hiera.yaml' => 'version: 5',
    'modules/app/data/common.yaml' => 'app::key: RELEASE',
    'modules/app/lib/puppet/type/app_thing.rb' => 'Puppet::Type.newtype(:app_thing) { newparam(:name); newparam(:since_RUBY) }',
    'modules/app/lib/puppet/functions/app/ruby.rb' => "Puppet::Functions.create_function(:'app::ruby') { def ruby; 'RUBY'; end }",
    'modules/app/lib/puppet/parser/functions/app_legacy.rb' =>
      "Puppet::Parser::Functions.newfunction(:app_legacy, type: :rvalue) { |_args| 'RUBY' }",
    'modules/app/lib/puppet_x/app.rb' => "module PuppetX; module App; def self.version; 'RUBY'; end; end; end",
    'modules/app/lib/puppet/functions/app/helper.rb' =>
      "require_relative '../../../puppet_x/app'\n" \
      "Puppet::Functions.create_function(:'app::helper') { def helper; PuppetX::App.version; end }"
  }.freeze
  NAMES_IN_A_CATALOG = 9

  class << self
    def ruby_of(release) = release.split('_').last

    # Writes the release as the folder `as` in `releases`, with these files added or replaced, and returns its path.
    def write(releases, release, as: release, files: {})
      words = { 'RELEASE' => release, 'RUBY' => ruby_of(release), 'FOLDER' => File.basename(as) }
      FILES.merge(files).each { |path, text| Sites.write_file("#{releases}/#{as}/#{path}", text.gsub(Regexp.union(words.keys), words)) }
      "#{releases}/#{as}"
    end

    # Points the link at the release in one step, as a follower does.
    def switch(link, release)
      File.symlink(release, "#{link}.new")
      File.rename("#{link}.new", link)
    end

    def facts(gate = '') = Sites.facts(0).merge('gate' => gate)

    # Yields the facts of a compile that waits, runs `meanwhile` while it does, and returns both results.
    def during(meanwhile)
      Dir.mktmpdir do |dir|
        compile = Thread.new { yield facts("#{dir}/gate") }
        nil until File.exist?("#{dir}/gate") || compile.join(0.01)
        result = meanwhile.call
        FileUtils.rm_f("#{dir}/gate")
        [compile.value, result]
      end
    end

    # The release that the catalog is wholly of, or else what is wrong with it. A catalog that failed is a string.
    def judge(catalog)
      return "failed: #{catalog}" if catalog.is_a?(String)

      names, ruby = %w[Notify App_thing].map { values(catalog, _1) }
      whole = names == [names.first] * NAMES_IN_A_CATALOG && ruby == [ruby_of(names.first)] * 3
      whole ? names.first : "mixed: #{names.tally}, with Ruby #{ruby}"
    end

    private

    def values(catalog, type)
      catalog['resources'].select { _1['type'] == type }.flat_map { _1['parameters'].values }.flatten.map { _1.to_s.chomp }
    end
  end
end
