//! Build each named value exactly once, however many threads ask for it.
//!
//! For the registry alone, without the Puppet tools and their dependencies, add this crate with
//! `default-features = false`.
//!
//! A [`Registry`] runs one builder for a name, gives everyone its value, and then reads it with no
//! lock. A [`KeyedRegistry`] does the same for paths, tuples, ids or any other key.
//!
//! ```
//! use onceload::Registry;
//!
//! let modules = Registry::new();
//! std::thread::scope(|scope| {
//!     for _ in 0..8 {
//!         scope.spawn(|| modules.get_or_init("json", || println!("built once")));
//!     }
//! });
//! assert_eq!(modules.len(), 1);
//! ```
//!
//! A builder may look up other names. A cycle of builds is an [`Error`] instead of a hang, through
//! any mix of threads, tasks and registries.
//!
//! ```
//! use onceload::{Error, Registry};
//!
//! fn load(modules: &Registry<()>, name: &str) -> Result<(), Error> {
//!     let import = if name == "hen" { "egg" } else { "hen" };
//!     modules.get_or_try_init(name, || load(modules, import)).copied()
//! }
//!
//! let error = load(&Registry::new(), "hen").unwrap_err();
//! assert!(error.to_string().ends_with(r#"in a cycle: "hen" -> "egg" -> "hen""#));
//! ```
//!
//! A [`LiveRegistry`] reloads while it is being read. Invalidating a key also forgets all that was
//! built from it, and you keep no list of dependencies.
//!
//! ```
//! use onceload::{Error, LiveRegistry};
//!
//! let sizes = LiveRegistry::<str, u32>::new();
//! let total = |on_disk| {
//!     sizes.get_or_try_init("total", || Ok::<_, Error>(1 + *sizes.get_or_init("file", || on_disk)?))
//! };
//! assert_eq!(*total(10)?, 11);
//! sizes.invalidate("file");
//! assert_eq!(*total(20)?, 21);
//! # Ok::<_, Error>(())
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `async` | The `_async` lookups and `BuildContext::wrap`, on any runtime or none |
//! | `rayon` | `isolate` and `Isolate`, for builders that use rayon |
//! | `puppet` | `onceload::puppet`: Puppet's name resolution, a checker and an index |
//! | `deploy` | `onceload::deploy`: new releases of code under running compiles |
//! | `consul` | `onceload::fleet`: many machines on the same code, through Consul |
//! | `cli` (default) | The `onceload` program, and all of the above |

// On docs.rs, this marks each item with the feature that it needs.
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "deploy")]
pub mod deploy;
#[cfg(feature = "consul")]
pub mod fleet;
#[cfg(feature = "puppet")]
pub mod puppet;
mod registry;
mod sync;

#[cfg(feature = "async")]
pub use registry::consistent_async;
pub use registry::{
    BuildContext, BuildName, Edit, Error, Failure, Iter, Key, KeyedRegistry, LiveRegistry,
    Registry, Wait, consistent, waits,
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
    #[doc = include_str!("../docs/registry.md")]
    struct Registry;
}
