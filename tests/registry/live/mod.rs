//! The live registry's promises.

mod bounded;
mod cycles;
mod derived;
mod edits;
mod eviction;
mod listeners;
#[cfg(feature = "async")]
mod model;
#[cfg(feature = "async")]
mod project;
#[cfg(feature = "async")]
mod racing;
#[cfg(feature = "async")]
mod tasks;
mod uses;

use std::io;
use std::sync::{Arc, Mutex};

#[cfg(feature = "async")]
use onceload as api;
use onceload::{BuildContext, Error, LiveRegistry};

type Live<V = ()> = LiveRegistry<str, V>;

/// Builds `key` by running `inside`, and panics if it has a value already.
#[track_caller]
fn build<R>(registry: &Live, key: &str, inside: impl FnOnce() -> R) {
    let mut has_run = false;
    registry.get_or_init(key, || has_run = (inside(), true).1).unwrap();
    assert!(has_run, "{key} had a value");
}

/// Starts a build of `key` that runs `inside` and then fails.
fn fail<R>(registry: &Live, key: &str, inside: impl FnOnce() -> R) {
    registry.get_or_try_init(key, || Err((inside(), io::Error::other("planned")).1)).unwrap_err();
}

/// Runs `work` as another thread would, so that an edit in it does not come from within a lookup.
fn from_outside<R>(work: impl FnOnce() -> R) -> R {
    BuildContext::none().run(work)
}

fn kept<V: Send + Sync + 'static>(registry: &Live<V>) -> Vec<String> {
    let keys: Vec<_> = registry.keys().collect();
    assert_eq!((registry.len(), registry.is_empty()), (keys.len(), keys.is_empty()));
    keys
}

/// The keys that the registry remembers, whether or not they have a value.
fn remembered<V: Send + Sync + 'static>(registry: &Live<V>) -> Vec<String> {
    let mut keys = Vec::new();
    registry.invalidate_if(|key| (keys.push(key.to_owned()), false).1);
    keys.sort();
    keys
}

/// A spreadsheet. A file is a list of words, and its cell is the sum of their values. A word is a
/// number or another cell's name, and all after a `#` is a comment.
#[derive(Default)]
struct Sheet {
    files: Live<String>,
    /// Derived from a file.
    words: Live<Vec<String>>,
    /// Derived from words and cells, unless its name is in capitals.
    cells: Live<u32>,
    runs: Mutex<Vec<String>>,
}

impl Sheet {
    fn new(files: &[(&str, &str)]) -> Arc<Self> {
        let sheet = Arc::new(Self::default());
        files.iter().for_each(|(name, text)| sheet.write(name, text));
        sheet
    }

    fn write(&self, name: &str, text: &str) {
        self.files.set(name, text.to_owned());
    }

    fn words(self: &Arc<Self>, name: &str) -> Result<Arc<Vec<String>>, Error> {
        self.words.get_or_derive(name, self, |this, name| {
            this.runs.lock().unwrap().push(format!("parse {name}"));
            let text = this.files.get(name).unwrap_or_default();
            Ok(text.split_whitespace().take_while(|it| *it != "#").map(str::to_owned).collect())
        })
    }

    fn sum(self: &Arc<Self>, name: &str) -> Result<u32, Error> {
        self.runs.lock().unwrap().push(format!("sum {name}"));
        self.words(name)?.iter().map(|word| word.parse().or_else(|_| self.cell(word))).sum()
    }

    fn cell(self: &Arc<Self>, name: &str) -> Result<u32, Error> {
        if name.starts_with(char::is_uppercase) {
            self.cells.get_or_try_init(name, || self.sum(name)).map(|sum| *sum)
        } else {
            self.cells.get_or_derive(name, self, Self::sum).map(|sum| *sum)
        }
    }

    /// The builders that have started since the previous call.
    fn runs(&self) -> Vec<String> {
        std::mem::take(&mut self.runs.lock().unwrap())
    }

    /// Looks a cell up, and gives its value and the builders that this ran.
    fn load(self: &Arc<Self>, name: &str) -> (u32, String) {
        self.runs();
        (self.cell(name).unwrap(), self.runs().join(", "))
    }
}
