//! The work that both sides do: a project whose modules each have a file, a parse and a link.

use std::borrow::Borrow;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use crate::keys::Key;

/// What a module's file says.
#[derive(Clone, Copy, PartialEq)]
pub struct File {
    pub module: u32,
    pub code: u32,
    pub comment: u32,
}

/// A file without its comment.
#[derive(Clone, Copy, PartialEq)]
pub struct Parse {
    pub module: u32,
    pub code: u32,
}

/// Which modules import which. Modules are numbered from 1, and import only lower numbers.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Module n imports n/2, n/3 and n/7.
    Divisors,
    /// Module n imports n − 1.
    Chain,
    /// Every module imports module 1.
    Star,
    /// Every module imports 8 others, picked at random.
    Random,
}

impl Shape {
    fn imports(self, module: u32, random: &mut fastrand::Rng) -> Vec<u32> {
        let mut imports = match self {
            Self::Divisors => vec![module / 2, module / 3, module / 7],
            Self::Chain => vec![module.saturating_sub(1)],
            Self::Star => vec![1],
            Self::Random => (0..8).map(|_| random.u32(..=module)).collect(),
        };
        imports.retain(|import| (1..module).contains(import));
        imports
    }
}

/// The yardstick has this many modules, in the shape [`Shape::Divisors`].
pub const YARDSTICK: u32 = 20_000;

/// A package links this many modules, or this many packages.
pub const PACKAGE: u32 = 32;

/// The builders' work, which is next to nothing, and a count of their runs.
pub struct Project<K: ?Sized + Key> {
    pub modules: u32,
    names: Vec<K::Owned>,
    imports: Vec<Vec<u32>>,
    /// Not exact while two threads build, as an exact count would make them share a cache line.
    runs: AtomicUsize,
    /// How long the next parse takes, in microseconds.
    pub delay: AtomicU64,
}

impl<K: ?Sized + Key> Project<K> {
    pub fn leak(shape: Shape, modules: u32) -> &'static Self {
        let mut random = fastrand::Rng::with_seed(1);
        Box::leak(Box::new(Self {
            modules,
            names: K::samples(modules as usize + 1),
            imports: (0..=modules).map(|module| shape.imports(module, &mut random)).collect(),
            runs: AtomicUsize::new(0),
            delay: AtomicU64::new(0),
        }))
    }

    pub fn name(&self, module: u32) -> &K {
        self.names[module as usize].borrow()
    }

    pub fn parse(&self, file: File) -> Parse {
        self.count_run();
        if self.delay.load(Relaxed) > 0 {
            thread::sleep(Duration::from_micros(self.delay.swap(0, Relaxed)));
        }
        Parse { module: file.module, code: file.code }
    }

    pub fn link(&self, parse: Parse, link: impl Fn(&K) -> u64) -> u64 {
        self.count_run();
        let imports = self.imports[parse.module as usize].iter();
        imports.map(|import| link(self.name(*import))).fold(parse.code.into(), u64::wrapping_add)
    }

    /// Links the modules after `first`, up to `last`. With `is_flat` it asks for each of them, and
    /// otherwise for at most [`PACKAGE`] smaller packages.
    pub fn package(
        &self,
        (first, last, is_flat): Package,
        link: impl Fn(&K) -> u64,
        package: impl Fn(Package) -> u64,
    ) -> u64 {
        self.count_run();
        if is_flat || last - first <= PACKAGE {
            return (first + 1..=last).map(|it| link(self.name(it))).fold(0, u64::wrapping_add);
        }
        let step = (last - first).div_ceil(PACKAGE);
        let parts = (first..last).step_by(step as usize);
        parts.map(|it| package((it, last.min(it + step), false))).fold(0, u64::wrapping_add)
    }

    /// The builders that have run since the previous call.
    pub fn take_runs(&self) -> usize {
        self.runs.swap(0, Relaxed)
    }

    fn count_run(&self) {
        self.runs.store(self.runs.load(Relaxed) + 1, Relaxed);
    }
}

/// The key of a package: the modules that it lies between, and whether it is flat.
pub type Package = (u32, u32, bool);

/// An incremental compiler of a [`Project`]. A clone is a handle for another thread.
pub trait Compiler<K: ?Sized + Key>: Clone + Send + 'static {
    fn new(project: &'static Project<K>) -> Self;
    fn write(&mut self, file: File);
    fn link(&self, module: u32) -> u64;
    fn package(&self, package: Package) -> u64;

    /// Makes one that has linked every module.
    fn loaded(project: &'static Project<K>) -> Self {
        let mut compiler = Self::new(project);
        let modules = || 1..=project.modules;
        modules().for_each(|module| compiler.write(File { module, code: 1, comment: 0 }));
        modules().for_each(|module| _ = compiler.link(module));
        compiler
    }
}
