//! The aliases and the regular expressions that types are made of, each read once.

use foldhash::HashMap;
use parking_lot::Mutex;

use super::{Resolution, Site};
use crate::KeyedRegistry;
use crate::puppet::formats::regex::Regex;
use crate::puppet::load::FileId;
use crate::puppet::name::{Kind, normalize};
use crate::puppet::outline::{TypeContext, Value};

#[derive(Default)]
pub(super) struct Types<'e> {
    by_file: KeyedRegistry<FileId, HashMap<&'e str, Value<'e>>>,
    aliases: KeyedRegistry<str, Option<Value<'e>>>,
    patterns: KeyedRegistry<str, Box<Mutex<Regex>>>,
}

impl TypeContext for Site<'_> {
    fn alias(&self, written: &str) -> Option<&Value<'_>> {
        let find = || {
            let name = normalize(written);
            let Resolution::File(file) = self.search(Kind::Type, &name) else { return None };
            let outline = file.loaded()?.outline()?;
            let all =
                self.answers.types.by_file.get_or_init(&file.id, || outline.aliases().collect());
            all.ok()?.get(&*name).cloned()
        };
        self.answers.types.aliases.get_or_init(written, find).ok()?.as_ref()
    }

    fn may_match(&self, pattern: &str, text: &str) -> bool {
        let compile = || Box::new(Mutex::new(Regex::new(pattern)));
        let regex = self.answers.types.patterns.get_or_init(pattern, compile);
        regex.map_or(true, |regex| regex.lock().may_match(text))
    }
}
