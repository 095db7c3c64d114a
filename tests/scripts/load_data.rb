# frozen_string_literal: true

# Loads each file of a directory as Hiera's yaml_data or json_data does, and prints `NAME<tab>ERROR` for those
# that fail. Run it with server-jruby, so it is written for Ruby 2.6.

require 'json'
require 'yaml'

Dir.each_child(ARGV.fetch(0)) do |name|
  text = File.read(File.join(ARGV[0], name), encoding: 'UTF-8')
  name.end_with?('.json') ? JSON.parse(text) : YAML.safe_load(text, permitted_classes: [Symbol], aliases: true)
rescue StandardError, Java::JavaLang::Exception => e
  puts "#{name}\t#{e.message.to_s.dump}"
end
