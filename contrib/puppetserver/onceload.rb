# frozen_string_literal: true

# Cures the races between compiles in Puppet Server with `multithreaded: true`, and between compiles and deploys.
# Load it after Puppet. docs/puppet-server.md in onceload says how to install it, and describes each race.
#
# 1. The only lock taken is the one that Puppet gives each environment. Puppet holds it while it loads
#    a class, and resolves types meanwhile, so any second lock would deadlock against it.
# 2. That lock is reentrant, so a recursive type, or a Puppet that takes the lock itself, does not wait.
# 3. A type that looks resolved still takes the lock. It may refer to one that another thread is half through.
# 4. A request's pins belong to its thread, and an environment's links never change, so neither needs a lock.
# 5. The syntax is that of Ruby 2.6, which Debian 12's JRuby implements.

return if defined?(Onceload::CURES)

require 'puppet/network/http'
require 'puppet/network/http/api/server/v3'

# Patches to Puppet's classes. They are one file, so that it can be copied and required alone.
module Onceload # rubocop:disable Metrics/ModuleLength
  # What is cured, as the log names it.
  CURES = [] # rubocop:disable Style/MutableConstant

  class << self
    # Runs the block under the environment's lock. Puppet's built-in types have no environment, and need no lock.
    def exclusively(environment, &block)
      environment ? environment.lock.synchronize(&block) : yield
    end

    # The environment that this thread is compiling, if any.
    def compiling
      Puppet.lookup(:loaders) { nil }&.environment
    end

    # What this thread's request goes on using, whatever is deployed meanwhile, or nil outside a request.
    # It maps the name of an environment to the environment, and the path of its link to the release.
    def pins
      Puppet.lookup(:onceload_pins) { nil }
    end

    # Runs the block with these pins in place of the request's.
    def pinning(pins, &block)
      Puppet.override({ onceload_pins: pins }, &block)
    end

    # Maps the environment's link to the release that it led to when the environment was loaded.
    def links(environment)
      environment.instance_variable_get(:@onceload_links) || {}
    end

    # The pins that keep a request on this environment and its release.
    def pins_of(environment)
      links(environment).merge(environment.name => environment)
    end

    private

    # Prepends the block's methods to the class, if Puppet has each of them and each method that they need.
    # `needs` maps a class to its methods, and each of those to its arity.
    def cure(what, class_name, needs, &methods)
      cure_together(what, { class_name => Module.new(&methods) }, needs)
    end

    # Prepends each module to its class, or none of them.
    def cure_together(what, patches, needs)
      replaced = patches.transform_values { |patch| patch.instance_methods.to_h { |name| [name, patch.instance_method(name).arity] } }
      unknown = unknown_methods(replaced) + unknown_methods(needs)
      return Puppet.warning("onceload: not curing #{what}: this Puppet's #{unknown.first} is missing or different") if unknown.any?

      patches.each { |class_name, patch| apply(patch, class_named(class_name)) }
      CURES << what
    end

    def apply(patch, target)
      patch.instance_methods.each { |name| patch.send(:private, name) if target.private_method_defined?(name) }
      target.prepend(patch)
    end

    def class_named(name)
      name.end_with?('.singleton_class') ? Object.const_get(name.split('.').first).singleton_class : Object.const_get(name)
    end

    def unknown_methods(classes)
      classes.flat_map do |class_name, arities|
        arities.reject { |name, arity| arity_of(class_name, name) == arity }.keys.map { |name| "#{class_name}##{name}" }
      end
    end

    def arity_of(class_name, name)
      class_named(class_name).instance_method(name).arity
    rescue NameError
      nil
    end
  end

  lock = { 'Puppet::Node::Environment' => { lock: 0 },
           'Puppet::Pops::Loaders' => { environment: 0 }, 'Puppet::Pops::Loader::Loader' => { environment: 0 } }

  # Puppet checks that a module has no private loader, and then adds one.
  cure 'loaders', 'Puppet::Pops::Loaders', lock do
    def private_loader_for_module(module_name)
      Onceload.exclusively(environment) { super }
    end
  end

  # On JRuby, a hash can miss a key that it holds while another thread makes it grow.
  cure 'loader tables', 'Puppet::Pops::Loaders', lock do
    def [](loader_name)
      Onceload.exclusively(environment) { super }
    end
  end

  # So can the tables of classes and defined types. What they do find is right, so only a miss needs the lock.
  cure 'class tables', 'Puppet::Resource::TypeCollection', lock.merge('Puppet::Resource::TypeCollection' => { environment: 0 }) do
    def hostclass(name)
      super || Onceload.exclusively(environment) { super }
    end

    def definition(name)
      super || Onceload.exclusively(environment) { super }
    end
  end

  # Each of these marks itself as resolved before it is, to stop its own recursion.
  { 'aliases' => 'PTypeAliasType', 'object types' => 'PObjectType', 'type sets' => 'PTypeSetType' }.each do |what, type|
    cure what, "Puppet::Pops::Types::#{type}", lock do
      def resolve(loader)
        Onceload.exclusively(loader&.environment) { super }
      end
    end
  end

  # Puppet checks that an object type has no Ruby class, and then gives it one.
  cure 'object classes', 'Puppet::Pops::Types::PObjectType', lock do
    def implementation_class(create = true) # rubocop:disable Style/OptionalBooleanParameter
      Onceload.exclusively(Onceload.compiling) { super }
    end
  end

  # An Init type marks itself as initialized before it knows what it accepts.
  cure 'Init types', 'Puppet::Pops::Types::PInitType', lock do
    def assert_initialized
      Onceload.exclusively(Onceload.compiling) { super }
    end
  end

  # Puppet remembers the last offset and its line in two fields, which threads mix up.
  cure 'line numbers', 'Puppet::Pops::Parser::Locator::AbstractLocator',
       { 'Puppet::Pops::Parser::Locator::AbstractLocator' => { line_index: 0 } } do
    def line_for_offset(offset)
      line_index.bsearch_index { |start| start > offset } || line_index.size
    end
  end

  # A node definition keeps the last match of its pattern, whichever node made it, and takes $1 from that.
  # So each compile evaluates a copy, matched against the names that Puppet tries, in Puppet's order.
  cure 'node patterns', 'Puppet::Resource::Type',
       { 'Puppet::Resource::Type' => { name_is_regex?: 0, match: 1 }, 'Puppet::Node' => { names: 0 } } do
    def evaluate_code(resource)
      return super if !name_is_regex? || defined?(@onceload_copy)

      copy = dup
      copy.instance_variable_set(:@onceload_copy, true)
      [*resource.scope.compiler.node.names, 'default'].find { |name| copy.match(name.to_s.downcase) }
      copy.evaluate_code(resource)
    end
  end

  # A main manifest that does not parse leaves an empty table of classes, until the next compile starts.
  # A compile that has already started would take it for an empty site, so it is dropped at once.
  cure 'broken manifests', 'Puppet::Node::Environment', { 'Puppet::Node::Environment' => { check_for_reparse: 0 } } do
    def perform_initial_import
      super
    rescue StandardError
      check_for_reparse
      raise
    end
  end

  # Puppet misses a setting in its cache, then finds the key that another thread has just put there, and answers nil.
  # By then the value is in the cache too.
  cure 'settings', 'Puppet::Settings', {} do
    def value_sym(param, environment = nil, bypass_interpolation = false) # rubocop:disable Style/OptionalBooleanParameter
      value = super
      value.nil? ? super : value
    end
  end

  # A resource type notes each answer about an attribute in a table, and then reads it back. By then another thread may
  # have replaced the table, or be half through adding to it. What the answers come from never changes, so they need no table.
  cure 'attributes', 'Puppet::Type.singleton_class',
       { 'Puppet::Type.singleton_class' => { propertybyname: 1, paramclass: 1, metaparamclass: 1,
                                             validproperty?: 1, validparameter?: 1, metaparam?: 1 } } do
    def attrtype(name)
      return unless name.is_a?(Symbol)
      return :property if propertybyname(name)
      return :param if paramclass(name)

      :meta if metaparamclass(name)
    end

    def attrclass(name)
      propertybyname(name) || paramclass(name) || metaparamclass(name) if name.is_a?(Symbol)
    end

    def validattr?(name)
      name = name.intern
      name == :name || !!(validproperty?(name) || validparameter?(name) || metaparam?(name))
    end
  end

  # Puppet keeps a flushed environment for as long as any compile of it runs, which on a busy server is for ever.
  # It must, since a compile asks for its environment again by name. Here each request keeps the one that it began with.
  flushes = {}

  flushes['Puppet::Network::HTTP::API::IndirectedRoutes'] = Module.new do
    def call(request, response)
      Onceload.pinning({}) { super }
    end
  end

  # The v4 catalog endpoint does not pass through those routes.
  flushes['Puppet::Parser::Compiler.singleton_class'] = Module.new do
    def compile(node, code_id = nil)
      Onceload.pinning((Onceload.pins || {}).merge(Onceload.pins_of(node.environment))) { super }
    end
  end

  flushes['Puppet::Environments::Cached'] = Module.new do
    def get(name)
      pins = Onceload.pins
      return super unless pins

      pins.fetch(name.to_sym) { super(name)&.tap { |environment| pins.update(Onceload.pins_of(environment)) } }
    end

    # Evicting an environment deletes its translations. A server has those only if it compiles one catalog at a time
    # in each JRuby, where the guard delays no other request.
    def guard(name)
      super unless Puppet[:disable_i18n]
    end

    def unguard(name)
      super unless Puppet[:disable_i18n]
    end

    # Adding an entry cancels a flush that came while the environment was loading, so its link is read again.
    def add_entry(name, entry)
      super
      Onceload.pinning(nil) do
        clear(name) if Onceload.links(entry.value).any? { |link, release| Puppet::Environments::Directories.real_path(link) != release }
      end
    end
  end

  # With `versioned_environment_dirs`, Puppet follows the link once for the modules and the main manifest. It follows it
  # anew for the environment's own data, functions and generated types, and for the files of a static catalog.
  flushes['Puppet::Environments::Directories'] = Module.new do
    def create_environment(name)
      links = {}
      Onceload.pinning(links) { super }.tap { |environment| environment.instance_variable_set(:@onceload_links, links) }
    end
  end

  flushes['Puppet::Environments::Directories.singleton_class'] = Module.new do
    def real_path(dir)
      (Onceload.pins || {})[dir.to_s] ||= Pathname.new(super)
    end
  end

  # Puppet caches what environment.conf sets, such as $settings::modulepath, under the name that two releases now share.
  flushes['Puppet::Settings'] = Module.new do
    def value_sym(param, environment = nil, bypass_interpolation = false) # rubocop:disable Style/OptionalBooleanParameter
      return super if !environment || bypass_interpolation || !Puppet::Settings::EnvironmentConf::VALID_SETTINGS.include?(param)

      values(environment, preferred_run_mode).interpolate(param)
    end

    def values(environment, section)
      return super unless environment

      Puppet::Settings::ChainedValues.new(section, environment, value_sets_for(environment, section), @config)
    end
  end

  # The list of environments gives only paths, which do not show that a flush has taken effect if they are as before.
  # So it also tells a follower that these patches are in place.
  CuredList = Struct.new(:response) do
    def respond_with(code, type, body)
      response.respond_with(code, type, body.sub(/\A\{/, '{"onceload":true,'))
    end
  end

  flushes['Puppet::Network::HTTP::API::Server::V3::Environments'] = Module.new do
    def call(request, response)
      super(request, CuredList.new(response))
    end
  end

  cure_together 'flushes', flushes,
                { 'Puppet::Environments::Cached' => { clear: 1 }, 'Puppet::Environments::Cached::Entry' => { value: 0 },
                  'Puppet::Settings' => { value_sets_for: 2, preferred_run_mode: 0 },
                  'Puppet::Settings::ChainedValues' => { initialize: 4, interpolate: 1 } }
  # An environment that was loaded before this file has not recorded its release.
  Puppet.lookup(:environments) { nil }&.clear_all

  # All environments share the type Deferred, so no environment's lock covers it. It is finished before any compile.
  begin
    built_in = Puppet::Pops::Loaders.static_loader
    built_in.load(:type, 'deferred').resolve(built_in).implementation_class
    CURES << 'Deferred'
  rescue StandardError => e
    Puppet.warning("onceload: not curing Deferred: #{e.message}")
  end

  # Puppet checks that an indirection has no table of termini, and then gives it an empty one, along with a new lock
  # for all of them. A new JRuby's first requests would each do that, so every table is made now.
  begin
    %i[catalog data_binding facts file_bucket_file file_content file_metadata node report resource].each do |indirection|
      Puppet::Indirector::Terminus.send(:setup_instance_loading, indirection)
    end
    CURES << 'termini'
  rescue StandardError => e
    Puppet.warning("onceload: not curing termini: #{e.message}")
  end

  CURES.freeze
  Puppet.notice("onceload: active, curing races in #{CURES.join(', ')}") if CURES.any?
end
