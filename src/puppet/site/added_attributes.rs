//! The attributes that the modules' Ruby seems to add to types that it does not define.

use foldhash::HashSet;
use memchr::memmem;

use super::Site;
use crate::puppet::layout::area::Area;
use crate::puppet::syntax::word_end;

const ADDERS: [&str; 4] = ["newparam", "newproperty", "newcheck", "newmetaparam"];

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
        self.added_attributes.get_or_init(|| {
            let mut added = Added::default();
            for source in self.files(&Area::LIBRARIES) {
                let bytes = self.layout.files.read(&source.file.path).unwrap_or_default();
                if ADDERS.iter().any(|it| memmem::find(&bytes, it.as_bytes()).is_some()) {
                    added.search(&String::from_utf8_lossy(&bytes));
                }
            }
            added
        })
    }
}

impl Added {
    /// A call with no receiver that is indented below a `newtype` is for that type alone.
    fn search(&mut self, ruby: &str) {
        let (mut own_type, mut computing) = (None, HashSet::default());
        for line in ruby.lines() {
            let code = line.trim_start();
            if code.is_empty() || code.starts_with('#') {
                continue;
            }
            let depth = line.len() - code.len();
            let opens_another = code.contains("_eval") || code.contains("_exec");
            own_type = own_type.filter(|outer| depth > *outer && !opens_another);
            if code.contains("newtype") {
                own_type = Some(depth);
            }
            for (at, adder) in ADDERS.iter().flat_map(|it| code.match_indices(it)) {
                let is_meta = adder == "newmetaparam";
                if own_type.is_some() && !is_meta && !code[..at].ends_with(['.', ':']) {
                    continue;
                }
                match literal_name(&code[at + adder.len()..]) {
                    Some(name) => self.names(is_meta).insert(name.to_owned()),
                    None => computing.insert(is_meta),
                };
            }
        }
        // A name that is computed is taken to be some word of the file.
        for is_meta in computing {
            let words = ruby.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            self.names(is_meta).extend(words.map(str::to_owned));
        }
    }

    fn names(&mut self, is_meta: bool) -> &mut HashSet<String> {
        if is_meta { &mut self.metaparameters } else { &mut self.attributes }
    }
}

/// The symbol or string that is the first of some arguments.
fn literal_name(arguments: &str) -> Option<&str> {
    let first = arguments.trim_start_matches(['(', ' ', ',']).strip_prefix([':', '\'', '"'])?;
    let first = first.trim_start_matches(['\'', '"']);
    let (name, rest) = first.split_at(word_end(first.as_bytes(), 0));
    (!rest.starts_with('#')).then_some(name)
}
