//! Build each named value exactly once, however many threads ask for it.
//!
//! ```
//! use onceload::Registry;
//!
//! let loaders = Registry::new();
//! std::thread::scope(|scope| {
//!     for thread in 0..8 {
//!         let loaders = &loaders;
//!         scope.spawn(move || loaders.get_or_init("apache private", || thread));
//!     }
//! });
//! assert_eq!(loaders.len(), 1);
//! ```
//!
//! A [`Registry`] never builds a name twice, reports a cycle of builds instead of hanging, and
//! reads a built name with no lock. A [`KeyedRegistry`] does the same for paths, tuples, ids or any
//! other key. The rest of the crate is behind features:
//!
//! | Feature | Adds |
//! |---|---|
//! | `async` | Async builders, on any runtime or none |
//! | `rayon` | `isolate` and `Isolate`, for builders that use rayon |
//! | `puppet` | `onceload::puppet`: Puppet's name resolution, a checker and an index |
//! | `deploy` | `onceload::deploy`: new releases of code under running compiles |
//! | `consul` | `onceload::fleet`: many machines on the same code, through Consul |
//! | `cli` (default) | The `onceload` program, and all of the above |
//!
//! With `default-features = false` you get the registry alone.

#[cfg(feature = "deploy")]
pub mod deploy;
#[cfg(feature = "consul")]
pub mod fleet;
#[cfg(feature = "puppet")]
pub mod puppet;
mod registry;
mod sync;

pub use registry::{
    BuildContext, BuildName, Error, Failure, Iter, Key, KeyedRegistry, LiveRegistry, Registry,
    Wait, waits,
};
#[cfg(feature = "rayon")]
pub use registry::{Isolate, isolate};

/// Runs the manual's Rust examples as doctests.
#[cfg(all(doctest, feature = "cli"))]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/concurrency.md")]
    struct Concurrency;
    #[doc = include_str!("../docs/deployments.md")]
    struct Deployments;
    #[doc = include_str!("../docs/embedding.md")]
    struct Embedding;
    #[doc = include_str!("../docs/fleet.md")]
    struct Fleet;
    #[doc = include_str!("../docs/index.md")]
    struct Index;
    #[doc = include_str!("../docs/registry.md")]
    struct Registry;
}
