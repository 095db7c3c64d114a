# frozen_string_literal: true

# Loads the real Puppet, and then the cure. With this folder first in `ruby-load-path`, Puppet Server's own
# `require 'puppet'` finds this file, so every JRuby is cured before it reads a setting or takes a request.

real = $LOAD_PATH.map { |dir| File.join(dir, 'puppet.rb') }.find { |path| File.file?(path) && !File.identical?(path, __FILE__) }
raise LoadError, "onceload: ruby-load-path must name Puppet's own folder after #{__dir__}" unless real

require real
# Puppet Server 7 leaves these to be loaded by the settings catalog, and cannot start with `settings_catalog = false`.
require 'puppet/file_serving/content'
require 'puppet/file_serving/metadata'
require_relative 'onceload'
