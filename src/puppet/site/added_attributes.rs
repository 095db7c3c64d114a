//! The attributes that the modules' Ruby seems to add to types that it does not define.

use foldhash::HashSet;
use memchr::memmem;
use once_cell::unsync::Lazy;

use super::Site;
use crate::puppet::layout::area::Area;
use crate::puppet::load::Source;
use crate::puppet::syntax::word_end;

const ADDERS: [&str; 5] = ["newparam", "newproperty", "newcheck", "newmetaparam", "ensurable"];

#[derive(Default)]
pub(super) struct Added {
    attributes: HashSet<String>,
    metaparameters: HashSet<String>,
}

impl Site<'_> {
    /// Whether Ruby may give some resource type the attribute, as
    /// `Puppet::Type.type(:file).newparam(:a)` does.
    pub(crate) fn may_ruby_add(&self, attribute: &str) -> bool {
        self.added().attributes.contains(attribute) || self.may_be_metaparameter(attribute)
    }

    /// Whether Ruby may give it to every type, and so to classes and defined types too.
    pub(crate) fn may_be_metaparameter(&self, attribute: &str) -> bool {
        self.added().metaparameters.contains(attribute)
    }

    fn added(&self) -> &Added {
        self.answers.added_attributes.get_or_init(|| {
            let mut added = Added::default();
            let sources = self.files(&Area::LIBRARIES);
            let read = |it: &Source<'_>| self.layout.files.read(&it.file.path).unwrap_or_default();
            let mut with_helpers = HashSet::default();
            for source in sources {
                let bytes = read(source);
                if ADDERS.iter().any(|it| memmem::find(&bytes, it.as_bytes()).is_some())
                    && added.search(&String::from_utf8_lossy(&bytes))
                {
                    with_helpers.insert(source.module());
                }
            }
            // Any of a module's Ruby may give its helper the name.
            for source in sources.iter().filter(|it| with_helpers.contains(&it.module())) {
                added.attributes.extend(words(&String::from_utf8_lossy(&read(source))));
            }
            added
        })
    }
}

impl Added {
    /// A call with no receiver that is indented below a `newtype` is for that type alone. Returns
    /// whether some line looks up a type and gives it an attribute whose name is computed.
    fn search(&mut self, ruby: &str) -> bool {
        let mut own_type = None;
        let mut computing = HashSet::default();
        let mut has_helper = false;
        let looks_up_type = Lazy::new(|| ruby.contains("Type.type("));
        for line in ruby.lines() {
            let code = line.trim_start();
            if code.is_empty() || code.starts_with('#') {
                continue;
            }
            let depth = line.len() - code.len();
            if code.contains("_eval") || code.contains("_exec") {
                own_type = None;
            } else if code.contains("newtype") {
                own_type = Some(depth);
            } else {
                own_type = own_type.filter(|outer| depth > *outer);
            }
            let adders = ADDERS.iter().filter(|it| code.contains(*it));
            for (at, adder) in adders.flat_map(|it| code.match_indices(it)) {
                let before = &code[..at];
                let after = &code[at + adder.len()..];
                let is_meta = adder == "newmetaparam";
                if own_type.is_some() && !is_meta && !before.ends_with(['.', ':']) {
                    continue;
                }
                if adder == "ensurable" {
                    if *looks_up_type && !after.starts_with('?') {
                        self.attributes.insert("ensure".to_owned());
                    }
                } else if let Some(name) = literal_name(after) {
                    self.names(is_meta).insert(name.to_owned());
                } else {
                    computing.insert(is_meta);
                    has_helper |= before.contains("Type.type(");
                }
            }
        }
        // A name that is computed is taken to be some word of the file.
        for is_meta in computing {
            self.names(is_meta).extend(words(ruby));
        }
        has_helper
    }

    fn names(&mut self, is_meta: bool) -> &mut HashSet<String> {
        if is_meta { &mut self.metaparameters } else { &mut self.attributes }
    }
}

fn words(ruby: &str) -> impl Iterator<Item = String> {
    ruby.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').map(str::to_owned)
}

/// The symbol or string that is the first of some arguments.
fn literal_name(arguments: &str) -> Option<&str> {
    let first = arguments.trim_start_matches(['(', ' ', ',']).strip_prefix([':', '\'', '"'])?;
    let first = first.trim_start_matches(['\'', '"']);
    let (name, rest) = first.split_at(word_end(first.as_bytes(), 0));
    (!rest.starts_with('#')).then_some(name)
}
