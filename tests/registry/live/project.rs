//! A random project on live registries, for the seeded tests here and for those under shuttle.
//!
//! A module has a file, which is set, a parse, which is derived, and a value. By the module's number
//! that is derived, kept with its failure, or built with a failure that is forgotten or shared.

use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use super::api::{Edit, Error, LiveRegistry};

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub code: Code,
    pub imports: Vec<usize>,
    pub comment: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code {
    Number(u8),
    Fails,
    Panics,
}

/// What sources may have.
#[derive(Clone, Copy)]
pub struct Rules {
    pub modules: usize,
    pub has_cycles: bool,
    pub has_panics: bool,
}

impl Rules {
    pub fn source(self, module: usize, random: &mut fastrand::Rng) -> Source {
        let code = match random.u8(..24) {
            0 | 1 => Code::Fails,
            2 if self.has_panics => Code::Panics,
            _ => Code::Number(random.u8(..3)),
        };
        // Most imports are of later modules, so that cycles come and go.
        let mut imports: Vec<_> = (0..self.modules).collect();
        imports.retain(|import| {
            let odds = if *import > module { self.modules / 3 } else { 2 * self.modules };
            (self.has_cycles || *import > module) && random.usize(..odds) == 0
        });
        random.shuffle(&mut imports);
        Source { code, imports, comment: 0 }
    }

    /// Changes one file or a few, and returns their numbers. Some changes are only of a comment.
    pub fn change(self, disk: &mut [Source], random: &mut fastrand::Rng) -> Vec<usize> {
        let user = random.usize(..self.modules);
        // Reversing an import makes no cycle of the two, but their old and new builds meet in one.
        if self.has_cycles
            && random.bool()
            && let Some(import) = disk[user].imports.pop()
        {
            disk[import].imports.push(user);
            return vec![user, import];
        }
        let count = if random.bool() { 1 } else { random.usize(2..4) };
        let change_one = |_| {
            let module = random.usize(..self.modules);
            match random.u8(..4) {
                0 => disk[module].comment += 1,
                1 => disk[module].code = self.source(module, random).code,
                _ => disk[module] = self.source(module, random),
            }
            module
        };
        (0..count).map(change_one).collect()
    }
}

/// Values are few, so that many come out equal.
fn combine(sum: u8, import: u8) -> u8 {
    (2 * sum + import) % 5
}

/// What a fresh load gives, worked out without a registry. A module fails if any import does, or if
/// its imports lead to a cycle.
pub fn fresh(disk: &[Source]) -> Vec<Option<u8>> {
    let mut known = vec![None; disk.len()];
    for _ in disk {
        let value = |source: &Source| {
            let Code::Number(number) = source.code else { return None };
            source.imports.iter().try_fold(number, |sum, it| Some(combine(sum, known[*it]?)))
        };
        known = disk.iter().map(value).collect();
    }
    known
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    File(usize),
    Parse(usize),
    Module(usize),
}

#[derive(Clone, Debug)]
pub enum Event {
    Started(Node),
    /// The innermost builder has looked this up.
    Used(Node),
    /// With a picture of the value, unless the builder has failed.
    Ended(Option<String>),
}

/// A builder's error, which is the same for a syntax error and for a cycle.
#[derive(Debug)]
pub struct Broken;

impl From<Error> for Broken {
    fn from(_: Error) -> Self {
        Self
    }
}

pub struct Project {
    pub files: LiveRegistry<usize, Source>,
    pub parses: LiveRegistry<usize, Source>,
    pub modules: LiveRegistry<usize, Option<u8>>,
    /// Builders call it as they go, to let other threads in or to note what they do.
    pub observe: Box<dyn Fn(Event) + Send + Sync>,
}

pub fn is_derived(module: usize) -> bool {
    module.is_multiple_of(2)
}

/// Whether a failure is the module's value, and not its builder's error.
fn keeps_failure(module: usize) -> bool {
    module % 4 < 2
}

pub type Task<T> = Pin<Box<dyn Future<Output = T> + Send>>;

impl Project {
    pub fn new(disk: &[Source], observe: impl Fn(Event) + Send + Sync + 'static) -> Arc<Self> {
        let (files, parses, modules) = Default::default();
        let project = Self { files, parses, modules, observe: Box::new(observe) };
        project.write(disk, &Vec::from_iter(0..disk.len()));
        Arc::new(project)
    }

    pub fn write(&self, disk: &[Source], changed: &[usize]) {
        if let [module] = changed {
            return self.files.set(module, disk[*module].clone());
        }
        let mut edit = Edit::new();
        changed.iter().for_each(|module| edit.set(&self.files, module, disk[*module].clone()));
        edit.apply();
    }

    pub fn load(self: &Arc<Self>, module: usize) -> Option<u8> {
        let compile = || self.compile(&module);
        let lookup = || match module % 8 {
            _ if is_derived(module) => {
                self.modules.get_or_derive(&module, self, Self::compile).ok()
            }
            3 => self.modules.get_or_try_init_shared(&module, compile).ok(),
            _ => self.modules.get_or_try_init(&module, compile).ok(),
        };
        let value = panic::catch_unwind(AssertUnwindSafe(lookup)).ok().flatten();
        (self.observe)(Event::Used(Node::Module(module)));
        *value?
    }

    pub fn load_async(self: Arc<Self>, module: usize) -> Task<Option<u8>> {
        Box::pin(async move {
            let compile = || Arc::clone(&self).compile_async(module);
            let lookup = async {
                let modules = &self.modules;
                match module % 8 {
                    _ if is_derived(module) => {
                        modules.get_or_derive_async(&module, &self, Self::compile_async).await.ok()
                    }
                    3 => modules.get_or_try_init_shared_async(&module, compile).await.ok(),
                    _ => modules.get_or_try_init_async(&module, compile).await.ok(),
                }
            };
            let value = CatchPanic(Box::pin(lookup)).await.flatten();
            (self.observe)(Event::Used(Node::Module(module)));
            *value?
        })
    }

    fn parse(self: &Arc<Self>, module: usize) -> Arc<Source> {
        let parse = self.parses.get_or_derive(&module, self, |this, module| {
            (this.observe)(Event::Started(Node::Parse(*module)));
            let parse = Source { comment: 0, ..Source::clone(&this.files.get(module).unwrap()) };
            (this.observe)(Event::Used(Node::File(*module)));
            (this.observe)(Event::Ended(Some(format!("{parse:?}"))));
            Ok::<_, Error>(parse)
        });
        (self.observe)(Event::Used(Node::Parse(module)));
        parse.unwrap()
    }

    fn compile(self: &Arc<Self>, module: &usize) -> Result<Option<u8>, Broken> {
        let (source, number) = self.start(*module);
        let add = |sum, import: &usize| Some(combine(sum, self.load(*import)?));
        self.end(*module, number.and_then(|number| source.imports.iter().try_fold(number, add)))
    }

    fn compile_async(self: Arc<Self>, module: usize) -> Task<Result<Option<u8>, Broken>> {
        Box::pin(async move {
            let (source, mut value) = self.start(module);
            Pause(false).await;
            for import in &source.imports {
                let Some(sum) = value else { break };
                value = Arc::clone(&self).load_async(*import).await.map(|it| combine(sum, it));
            }
            self.end(module, value)
        })
    }

    fn start(self: &Arc<Self>, module: usize) -> (Arc<Source>, Option<u8>) {
        (self.observe)(Event::Started(Node::Module(module)));
        let source = self.parse(module);
        match source.code {
            Code::Number(number) => (source, Some(number)),
            Code::Fails => (source, None),
            Code::Panics => {
                (self.observe)(Event::Ended(None));
                panic::resume_unwind(Box::new("planned"))
            }
        }
    }

    fn end(&self, module: usize, value: Option<u8>) -> Result<Option<u8>, Broken> {
        let is_kept = value.is_some() || keeps_failure(module);
        (self.observe)(Event::Ended(is_kept.then(|| format!("{value:?}"))));
        if is_kept { Ok(value) } else { Err(Broken) }
    }

    /// Checks that once the files are gone, so is every trace of what was built from them.
    pub fn assert_no_leak(&self) {
        self.files.clear();
        self.modules.evict_if(|_, _| true);
        self.parses.evict_if(|_, _| true);
        self.files.invalidate_if(|key| panic!("file {key} is still remembered"));
        self.parses.invalidate_if(|key| panic!("parse {key} is still remembered"));
        self.modules.invalidate_if(|key| panic!("module {key} is still remembered"));
    }
}

/// The states that the files have been in, and what a fresh load gives in each.
pub struct History {
    rules: Rules,
    /// Held for a whole edit, so that the states have one order. Only real threads may wait for it.
    pub disk: Mutex<Vec<Source>>,
    /// With the number of those whose edit has returned.
    states: Mutex<(Vec<Vec<Option<u8>>>, usize)>,
}

impl History {
    pub fn new(rules: Rules, random: &mut fastrand::Rng) -> Self {
        let disk: Vec<_> = (0..rules.modules).map(|module| rules.source(module, random)).collect();
        Self { rules, states: Mutex::new((vec![fresh(&disk)], 1)), disk: Mutex::new(disk) }
    }

    pub fn edit(&self, project: &Project, random: &mut fastrand::Rng) {
        let mut disk = self.disk.lock().unwrap();
        let changed = self.rules.change(&mut disk, random);
        self.states.lock().unwrap().0.push(fresh(&disk));
        project.write(&disk, &changed);
        self.states.lock().unwrap().1 += 1;
    }

    /// Changes no file, and so must change no answer.
    pub fn disturb(&self, project: &Project, random: &mut fastrand::Rng) {
        let module = random.usize(..self.rules.modules);
        match random.u8(..5) {
            0 => project.modules.evict_if(|key, _| key % 3 == module % 3),
            1 => project.parses.evict_if(|key, _| key % 3 == module % 3),
            2 => project.modules.evict_unused(),
            3 => project.modules.invalidate(&module),
            _ => project.parses.invalidate_if(|key| *key == module),
        }
    }

    /// Checks what `read` gives for `modules`, against the states that there were while it ran. If it
    /// is not consistent, it need be right only if there was no edit meanwhile.
    pub fn check(
        &self,
        modules: &[usize],
        is_consistent: bool,
        read: impl FnOnce() -> Option<Vec<Option<u8>>>,
    ) -> bool {
        let first = self.states.lock().unwrap().1 - 1;
        let Some(values) = read() else { return false };
        let states = self.states.lock().unwrap().0[first..].to_vec();
        let fits = |state: &Vec<_>| modules.iter().map(|it| state[*it]).eq(values.iter().copied());
        let is_checked = is_consistent || states.len() == 1;
        assert!(
            !is_checked || states.iter().any(fits),
            "{modules:?} gave {values:?} in {states:?}"
        );
        is_checked
    }
}

/// An await point: it is pending once, and asks to be polled again.
struct Pause(bool);

impl Future for Pause {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<()> {
        if std::mem::replace(&mut self.0, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    }
}

struct CatchPanic<F>(F);

impl<F: Future + Unpin> Future for CatchPanic<F> {
    type Output = Option<F::Output>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        let polled = panic::catch_unwind(AssertUnwindSafe(|| Pin::new(&mut self.0).poll(task)));
        polled.map_or(Poll::Ready(None), |poll| poll.map(Some))
    }
}
