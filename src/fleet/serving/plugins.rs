//! The Ruby that a server could load from a release, and whether two releases can share a JRuby.
//!
//! Flushing an environment makes Puppet read its manifests and functions again. JRuby keeps
//! resource types and whatever is `require`d, and all environments *share* those.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::ruby_file::{Role, RubyFile};
use crate::fleet::seal::{self, Digest};

/// The Ruby of one directory. Its files are named from there.
#[derive(Default)]
pub(super) struct Plugins {
    root: PathBuf,
    /// A digest of all that a flush may not replace, or `None` if there is no Ruby.
    pub digest: Option<String>,
    /// For each shared file, constant and method: the digests of the files that give it, with a
    /// file that has each.
    shared: BTreeMap<String, BTreeMap<String, PathBuf>>,
    /// The files of the resource types that Puppet loads, since they have not been generated.
    types: Vec<PathBuf>,
    /// The files that no other copy can stand in for, or be loaded after.
    unique: Vec<Unique>,
    /// The files that change classes for environments which never load them.
    patches: Vec<PathBuf>,
    /// For each class and module, the files that give it more than constants.
    classes: BTreeMap<String, Vec<PathBuf>>,
}

struct Unique {
    file: PathBuf,
    /// It completes a sentence about the file.
    reason: &'static str,
    /// A function is evaluated again for each environment, even from the same path.
    is_function: bool,
}

/// One file that a server could load or read.
struct Loadable<'a> {
    path: &'a Path,
    digest: String,
    role: Role,
    ruby: RubyFile,
    is_shared: bool,
}

impl Plugins {
    /// Reads each `.rb` file but for tests, since `require_relative` can reach any, and whatever
    /// lies with one in a `lib`, since Ruby may read it as it loads.
    pub(super) fn of(directory: &Path) -> Self {
        let root = fs::canonicalize(directory).unwrap_or_else(|_| directory.to_owned());
        let files: Vec<_> = files_in(&root).filter(|file| !has_extension(file, "pp")).collect();
        let folders = files.iter().filter(|file| is_ruby(file)).flat_map(|file| file.ancestors());
        let libs: HashSet<_> = folders.filter(|folder| folder.ends_with("lib")).collect();
        let is_in_lib = |file: &Path| file.ancestors().any(|it| libs.contains(it));
        let (loadable, others): (Vec<_>, Vec<_>) =
            files.iter().partition(|file| is_ruby(file) || is_in_lib(file));
        let mut loadable: Vec<_> = loadable.iter().map(|it| Loadable::read(&root, it)).collect();
        let mut plugins = Self { root, ..Self::default() };
        for file in loadable.iter().filter(|it| it.is_shared && it.role == Role::Type) {
            plugins.types.push(file.path.to_owned());
        }
        share_what_is_required(&mut loadable);
        let folders = folders_read_by(&loadable, &others);
        mark_unstable_superclasses(&mut loadable);
        mark_kept_paths(&mut loadable, &folders);
        let caching = modules_that_may_cache(&loadable);
        let is_read = |path: &Path| {
            let may_be_cached = path.parent().is_some_and(|module| caching.contains(module));
            folders.contains(path) || may_be_cached && !path.ends_with("spec")
        };
        for path in others.iter().filter(|file| file.ancestors().any(is_read)) {
            loadable.push(Loadable { is_shared: true, ..Loadable::read(&plugins.root, path) });
        }
        loadable.iter().for_each(|file| plugins.add(file));
        plugins.digest = digest(&plugins.root, &loadable);
        plugins
    }

    fn add(&mut self, file: &Loadable<'_>) {
        if !file.is_shared {
            return;
        }
        for name in file.ruby.members.iter().cloned().chain([shared_name(file.path)]) {
            let copies = self.shared.entry(name).or_default();
            copies.insert(file.digest.clone(), file.path.to_owned());
        }
        for class in &file.ruby.classes {
            self.classes.entry(class.clone()).or_default().push(file.path.to_owned());
        }
        if file.ruby.patches {
            self.patches.push(file.path.to_owned());
        }
        let reason = if file.ruby.loads_only_once {
            "is not safe to load twice"
        } else if file.ruby.uses_its_path {
            "keeps using the path that it was loaded from"
        } else {
            return;
        };
        let is_function = file.role == Role::Function;
        self.unique.push(Unique { file: file.path.to_owned(), reason, is_function });
    }

    /// Whether only a new JRuby is sure to use this release's Ruby, even if the last had the same.
    pub(super) fn needs_new_jruby(&self) -> bool {
        !self.unique.is_empty()
    }

    /// Why this cannot be served beside `other`, the Ruby of the environment `name`, if it cannot.
    /// Each takes what it lacks from `global`, the modules outside the releases.
    pub(super) fn clash(&self, other: &Self, name: &str, global: &[Self]) -> Option<String> {
        let differing = self.differing(other, global).or_else(|| other.differing(self, global));
        if let Some(file) = differing {
            return Some(format!("{} is not the same in {name}", file.display()));
        }
        let is_loaded_twice = |it: &&Unique| {
            (self.root != other.root || it.is_function) && other.has_copy_of(self, &it.file)
        };
        if let Some(Unique { file, reason, .. }) = self.unique.iter().find(is_loaded_twice) {
            return Some(format!("{}, which {name} has too, {reason}", file.display()));
        }
        let file = self.type_named_by(other).or_else(|| other.type_named_by(self))?;
        Some(format!(
            "the type {} is in only one of it and {name}, while both use its name; \
             run `puppet generate types`",
            file.display()
        ))
    }

    /// Why this would change the catalogs of `other` through a file that `other` lacks, if it would.
    pub(super) fn intrusion(&self, other: &Self, name: &str, global: &[Self]) -> Option<String> {
        let theirs = || [other].into_iter().chain(global);
        let is_known = |file: &Path| theirs().any(|it| it.shared.contains_key(&shared_name(file)));
        let is_theirs = |class: &str| theirs().any(|it| it.classes.contains_key(class));
        let reopening = self.classes.iter().filter(|it| is_theirs(it.0)).flat_map(|it| it.1);
        let file = self.patches.iter().chain(reopening).find(|file| !is_known(file))?;
        Some(format!("{}, which {name} lacks, changes a class for {name} too", file.display()))
    }

    /// A file of its own that gives something which `other` has in another version.
    fn differing<'a>(&'a self, other: &Self, global: &[Self]) -> Option<&'a PathBuf> {
        self.shared.iter().find_map(|(name, own)| {
            let theirs = [other].into_iter().chain(global).find_map(|it| it.shared.get(name))?;
            own.iter().find(|(digest, _)| !theirs.contains_key(*digest)).map(|(_, file)| file)
        })
    }

    fn has_copy_of(&self, other: &Self, file: &Path) -> bool {
        let mut given = other.shared.iter().filter(|(_, it)| it.values().any(|it| it == file));
        given.any(|(name, _)| self.shared.contains_key(name))
    }

    /// A type of its own that `other` lacks and names. Whichever compiles first would settle for
    /// both whether the type exists.
    fn type_named_by(&self, other: &Self) -> Option<&PathBuf> {
        let is_in_other = |file: &Path| {
            other.types.iter().any(|it| it.file_name() == file.file_name())
                || is_generated(&other.root, file)
        };
        let lacking: Vec<_> = self.types.iter().filter(|file| !is_in_other(file)).collect();
        if lacking.is_empty() {
            return None;
        }
        let manifests = files_in(&other.root).filter(|it| has_extension(it, "pp") && !is_test(it));
        manifests.filter_map(|file| fs::read(other.root.join(file)).ok()).find_map(|bytes| {
            let text = String::from_utf8_lossy(&bytes).to_lowercase();
            let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
            let is_between_words = |c: char| !c.is_alphanumeric() && !"_:$".contains(c);
            let words: HashSet<_> =
                code.flat_map(|line| line.split(is_between_words)).map(OsStr::new).collect();
            lacking.iter().copied().find(|it| it.file_stem().is_some_and(|it| words.contains(it)))
        })
    }
}

impl<'a> Loadable<'a> {
    /// What the follower cannot read counts by its name alone.
    fn read(root: &Path, path: &'a Path) -> Self {
        let role = role(path);
        let (mut digest, mut ruby) = (Digest::new(), RubyFile::default());
        if has_extension(path, "rb") {
            let bytes = fs::read(root.join(path)).unwrap_or_default();
            digest.add(&bytes);
            ruby = RubyFile::read(&String::from_utf8_lossy(&bytes), role);
        } else {
            drop(fs::File::open(root.join(path)).and_then(|mut it| digest.add_content(&mut it)));
        }
        let is_shared = match role {
            Role::Function => {
                let defines = !ruby.members.is_empty() || !ruby.classes.is_empty();
                defines || ruby.loads_only_once || ruby.patches
            }
            Role::Type => !is_generated(root, path),
            // A server loads the providers of each type that it loads.
            Role::ForAgents => ruby.patches,
            Role::Helper => is_plugin(root, path),
        };
        Self { path, digest: digest.finish(), role, ruby, is_shared }
    }
}

/// A file is shared, wherever it lies, if Ruby that a compile runs requires one of its name.
fn share_what_is_required(files: &mut [Loadable<'_>]) {
    loop {
        let running = files.iter().filter(|it| it.is_shared || it.role == Role::Function);
        let statements = running.flat_map(|it| &it.ruby.requires);
        // Every other part between quotes is a string.
        let strings = statements.flat_map(|it| it.split(['\'', '"']).skip(1).step_by(2));
        let names: HashSet<_> =
            strings.filter_map(|it| Path::new(it).file_stem()).map(OsStr::to_owned).collect();
        let mut has_grown = false;
        for file in files.iter_mut().filter(|it| !it.is_shared && it.role != Role::Function) {
            file.is_shared = file.path.file_stem().is_some_and(|name| names.contains(name));
            has_grown |= file.is_shared;
        }
        if !has_grown {
            return;
        }
    }
}

/// A class cannot be defined again once its superclass has been replaced, as one is that any file
/// assigns to a constant.
fn mark_unstable_superclasses(files: &mut [Loadable<'_>]) {
    let shared = files.iter().filter(|it| it.is_shared);
    let assigned: HashSet<_> =
        shared.flat_map(|it| it.ruby.short_members()).map(str::to_owned).collect();
    for file in files {
        if file.ruby.superclasses.iter().any(|name| assigned.contains(name)) {
            file.ruby.loads_only_once = true;
            file.is_shared |= file.role == Role::Function;
        }
    }
}

/// The modules whose Ruby reads files and has state, so that it may keep any file that it is given.
fn modules_that_may_cache<'a>(files: &[Loadable<'a>]) -> HashSet<&'a Path> {
    let modules_with = |has: fn(&Loadable<'_>) -> bool| -> HashSet<_> {
        files.iter().filter(|it| has(it)).filter_map(|it| module_of(it.path)).collect()
    };
    let reading = modules_with(|it| it.ruby.reads && (it.is_shared || it.role == Role::Function));
    &reading & &modules_with(|it| it.is_shared && it.ruby.has_state)
}

/// A helper may keep the path of `folders` that are read in its module, though it was given that
/// path by a function or by Puppet.
fn mark_kept_paths(files: &mut [Loadable<'_>], folders: &HashSet<&Path>) {
    let modules: HashSet<_> = folders.iter().filter_map(|folder| folder.parent()).collect();
    for file in files.iter_mut().filter(|it| it.ruby.keeps_values) {
        file.ruby.uses_its_path |= module_of(file.path).is_some_and(|it| modules.contains(it));
    }
}

/// The folders beside a `lib` that its Ruby reads, if some of it is shared and so may keep them.
fn folders_read_by<'a>(ruby: &[Loadable<'_>], others: &[&'a PathBuf]) -> HashSet<&'a Path> {
    let mut lines = BTreeMap::<&Path, Vec<&String>>::new();
    let sharing: BTreeSet<_> =
        ruby.iter().filter(|it| it.is_shared).filter_map(|it| module_of(it.path)).collect();
    for file in ruby {
        if let Some(module) = module_of(file.path).filter(|it| sharing.contains(it)) {
            lines.entry(module).or_default().extend(&file.ruby.paths);
        }
    }
    let is_read = |folder: &&Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let is_named = |line: &&String| line.split(['\'', '"', '/']).any(|part| part == name);
        let lines = folder.parent().and_then(|module| lines.get(module));
        lines.is_some_and(|lines| lines.iter().any(is_named))
    };
    let folders: HashSet<_> = others.iter().flat_map(|file| file.ancestors()).collect();
    folders.into_iter().filter(is_read).collect()
}

fn digest(root: &Path, files: &[Loadable<'_>]) -> Option<String> {
    files.first()?;
    let mut digest = Digest::new();
    for file in files {
        digest.add_path(file.path);
        digest.add(file.digest.as_bytes());
    }
    // The modulepath chooses among the files.
    let settings = seal::read_file(&root.join("environment.conf")).unwrap_or_default();
    let lines = settings.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| line.starts_with(b"modulepath")).for_each(|line| digest.add(line));
    Some(digest.finish())
}

fn files_in(root: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = seal::walk(WalkDir::new(root).follow_links(true)).flatten();
    entries.filter(|it| it.file_type().is_file()).map(|it| seal::relative(root, &it).to_owned())
}

fn role(file: &Path) -> Role {
    let Some(name) = below_lib(file) else { return Role::Helper };
    if name.starts_with("puppet/functions") || name.starts_with("puppet/parser/functions") {
        Role::Function
    } else if name.parent() == Some("puppet/type".as_ref()) && has_extension(name, "rb") {
        Role::Type
    } else if ["puppet/provider", "facter", "augeas"].iter().any(|it| name.starts_with(it)) {
        Role::ForAgents
    } else {
        Role::Helper
    }
}

/// The directory whose `lib` has `file`. A `lib` below `files` is there to be copied to agents.
fn module_of(file: &Path) -> Option<&Path> {
    let module = file.ancestors().filter(|it| it.ends_with("lib")).last()?.parent()?;
    (!module.iter().skip(2).any(|folder| folder == "files")).then_some(module)
}

fn below_lib(file: &Path) -> Option<&Path> {
    file.strip_prefix(module_of(file)?.join("lib")).ok()
}

/// Whichever module has it, a file in `lib` is required by its path from there.
fn shared_name(file: &Path) -> String {
    below_lib(file).unwrap_or(file).to_string_lossy().into_owned()
}

/// Whether `file` is in a `lib` for Puppet's sake, as opposed to that of a gem or of a lint tool.
fn is_plugin(root: &Path, file: &Path) -> bool {
    let Some((module, name)) = module_of(file).zip(below_lib(file)) else { return false };
    let is_in_module = module != Path::new("") && root.join(module).join("lib/puppet").is_dir();
    is_in_module || name.starts_with("puppet") || name.starts_with("puppet_x")
}

fn is_generated(root: &Path, type_file: &Path) -> bool {
    let name = Path::new(type_file.file_name().unwrap_or_default()).with_extension("pp");
    root.join(".resource_types").join(name).is_file()
}

fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|it| it == extension)
}

fn is_ruby(file: &Path) -> bool {
    has_extension(file, "rb") && !is_test(file)
}

/// A module may itself be called `spec`, and its Ruby then lies straight in `spec/lib`.
fn is_test(file: &Path) -> bool {
    let mut pairs = file.iter().zip(file.iter().skip(1)).take_while(|(it, _)| *it != "lib");
    pairs.any(|(folder, next)| folder == "spec" && next != "lib")
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELPER: &str = "modules/a/lib/puppet_x/a.rb";
    const FUNCTION: &str = "modules/a/lib/puppet/functions/f.rb";
    const TYPE: &str = "modules/a/lib/puppet/type/thing.rb";
    const GENERATED: (&str, &str) = (".resource_types/thing.pp", "");

    /// Why a branch cannot be served beside production. Both have `common`.
    fn clash(
        common: &[(&str, &str)],
        production: &[(&str, &str)],
        branch: &[(&str, &str)],
    ) -> Option<String> {
        let root = tempfile::tempdir().unwrap();
        let write = |name: &str, files: &[(&str, &str)]| {
            for (path, text) in files {
                let path = root.path().join(name).join(path);
                fs::create_dir_all(path.parent().unwrap()).and(fs::write(path, text)).unwrap();
            }
            Plugins::of(&root.path().join(name))
        };
        let global = [write("global", &[("g/lib/puppet_x/g.rb", "1")])];
        let production = write("production", &[common, production].concat());
        let branch = write("branch", &[common, branch].concat());
        let intrusion = branch.intrusion(&production, "production", &global);
        branch.clash(&production, "production", &global).or(intrusion)
    }

    #[test]
    fn a_branch_may_have_its_own_version_of_what_no_compile_shares() {
        for file in [
            FUNCTION,
            TYPE,
            "modules/a/lib/puppet/parser/functions/f.rb",
            "modules/a/lib/puppet/provider/thing/a.rb",
            "modules/a/lib/facter/a.rb",
            "modules/a/files/text",
            "modules/a/files/usr/lib/a.rb",
            "modules/a/tasks/init.rb",
            "scripts/config_version.rb",
            "lib/puppet-lint/plugins/a.rb",
            "vendor/gems/a/lib/a.rb",
        ] {
            assert_eq!(clash(&[(HELPER, ""), GENERATED], &[(file, "1")], &[(file, "2")]), None);
        }
        let new_module =
            [("modules/b/lib/puppet_x/b.rb", "module B; DIR = __dir__; end"), (TYPE, "")];
        assert_eq!(clash(&[("manifests/site.pp", "# thing")], &[], &new_module), None);
    }

    #[test]
    fn another_version_of_what_is_shared_is_named() {
        let requires = (FUNCTION, "require_relative '../../../shared/a'");
        let reads = (HELPER, "def a(path)\n  @a ||= File.read(\"#{path}/files/text\")\nend");
        for (common, file) in [
            (&[][..], HELPER),
            (&[], TYPE),
            (&[], "modules/a/lib/puppet/datatypes/a.rb"),
            (&[(HELPER, "")], "modules/a/lib/puppet_x/table.yaml"),
            (&[(FUNCTION, "")], "modules/a/lib/a/helper.rb"),
            (&[requires], "modules/a/shared/a.rb"),
            (&[reads], "modules/a/files/text"),
        ] {
            let why = format!("{file} is not the same in production");
            assert_eq!(clash(common, &[(file, "1")], &[(file, "2")]), Some(why));
        }
        let named = |production, branch| clash(&[], &[production], &[branch]).unwrap();
        let moved = "site/b/lib/puppet_x/b.rb";
        assert!(named((HELPER, "A = 1"), (moved, "A = 2")).starts_with(moved));
        assert!(named((FUNCTION, "A = 1"), (FUNCTION, "A = 2")).starts_with(FUNCTION));
        let own_copy = ("modules/g/lib/puppet_x/g.rb", "2");
        assert!(named((HELPER, ""), own_copy).starts_with(own_copy.0));
        assert!(named(own_copy, (HELPER, "")).starts_with(own_copy.0));
        assert!(named(("manifests/site.pp", "defined('thing')"), (TYPE, "")).contains(TYPE));
    }

    #[test]
    fn a_branch_may_not_reopen_a_class_of_productions_in_a_file_of_its_own() {
        let common = [
            (HELPER, "module PuppetX\n  module A\n    def self.b; end\n  end\nend"),
            (TYPE, "module Puppet\n  Type.newtype(:thing)\nend"),
        ];
        for file in ["modules/b/lib/puppet_x/more.rb", FUNCTION] {
            for (text, is_refused) in [
                ("module PuppetX::A\n  define_singleton_method(:b) { 2 }\nend", true),
                ("module PuppetX::A\n  class << self\n    alias b name\n  end\nend", true),
                ("module PuppetX; module A; singleton_class.prepend(Mine); end; end", true),
                ("module PuppetX::A\n  module_function def b; 2; end\nend", true),
                ("class << PuppetX::A\n  attr_reader :b\nend", true),
                (
                    "module PuppetX::A\n  C = [\n  ].freeze\n  class D\n    def b; end\n  end\nend",
                    false,
                ),
                ("module PuppetX\n  module B\n    def self.b; end\n  end\nend", false),
                ("module Puppet\n  Type.newtype(:other)\nend", false),
            ] {
                let why =
                    format!("{file}, which production lacks, changes a class for production too");
                assert_eq!(
                    clash(&common, &[], &[(file, text)]),
                    is_refused.then_some(why),
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn even_an_equal_copy_cannot_stand_in_for_some_files() {
        for (text, why) in [("DIR = __dir__", "keeps using"), ("class A < B(); end", "twice")] {
            let problem = clash(&[(HELPER, text)], &[], &[]).unwrap();
            assert!(problem.starts_with(HELPER) && problem.contains(why), "{problem}");
        }
    }

    #[test]
    fn a_class_whose_superclass_is_made_anew_is_not_safe_to_load_twice() {
        let with = |base, heir| clash(&[("modules/a/lib/puppet_x/base.rb", base), heir], &[], &[]);
        let base = "module A\n  Base = Struct.new(:a)\nend";
        for file in [HELPER, FUNCTION] {
            let heir = (file, "class Pair < A::Base; end");
            assert!(with(base, heir).unwrap().starts_with(file));
            assert_eq!(with("module A\n  class Base; end\nend", heir), None);
        }
        assert!(with("", (HELPER, "Base = Class.new\nclass A < Base\nend")).is_some());
    }

    #[test]
    fn a_helper_that_may_keep_a_path_which_it_was_given_stays_with_its_release() {
        let reads = (FUNCTION, "File.read(File.join(A.root, 'files/text'))");
        let with = |helper, function| {
            clash(&[(HELPER, helper), function, ("modules/a/files/text", "")], &[], &[])
        };
        for helper in [
            "def A.root\n  @root ||= Puppet::Module.find('a').path\nend",
            "module A\n  class << self\n    attr_accessor :root\n  end\nend",
        ] {
            assert!(with(helper, reads).unwrap().contains("keeps using"), "{helper}");
            assert_eq!(with(helper, (FUNCTION, "")), None);
        }
        assert_eq!(with("def A.root\n  Puppet::Module.find('a').path\nend", reads), None);
    }

    #[test]
    fn a_helper_that_may_cache_a_file_which_it_was_given_shares_its_modules_files() {
        let with = |helper, function, file| {
            clash(&[(HELPER, helper), (FUNCTION, function)], &[(file, "1")], &[(file, "2")])
        };
        let caches = "def A.text(path)\n  @text ||= File.read(path)\nend";
        let keeps = "def A.keep(text)\n  TEXTS[:a] ||= text\nend";
        for file in ["modules/a/files/spec/a", "modules/a/templates/a.erb", "modules/a/VERSION"] {
            let why = Some(format!("{file} is not the same in production"));
            assert_eq!(with(caches, "", file), why);
            assert_eq!(with(keeps, "A.keep(File.read(path))", file), why);
            assert_eq!(with(keeps, "", file), None);
            assert_eq!(with("def A.text(path)\n  File.read(path)\nend", "", file), None);
        }
        for file in ["modules/a/manifests/init.pp", "modules/a/spec/a.yaml", "modules/b/files/a"] {
            assert_eq!(with(caches, "", file), None);
        }
    }
}
