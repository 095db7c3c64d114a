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
//! A [`LiveRegistry`] is edited while it is being read. It knows what each value was built from, so
//! you keep no list of dependencies. If a derived value comes out equal, nothing else is built again.
//!
//! ```
//! use onceload::{Error, LiveRegistry};
//! use std::sync::Arc;
//!
//! type Texts = Arc<LiveRegistry<str, String>>;
//!
//! fn strip_comment(texts: &Texts, _key: &str) -> Result<String, Error> {
//!     Ok(texts.get("file").unwrap_or_default().split('#').take(1).collect())
//! }
//!
//! let texts = Texts::default();
//! let compile = || texts.get_or_derive("code", &texts, strip_comment).map(|code| code.to_uppercase());
//! texts.set("file", "nop # old".into());
//! texts.get_or_try_init("object", compile)?;
//!
//! texts.set("file", "nop # new".into());
//! assert_eq!(*texts.get_or_init("object", || unreachable!())?, "NOP ");
//! # Ok::<_, Error>(())
//! ```
//!
//! An [`Edit`] changes several keys at once, and a [`consistent`] read sees all of it or none.
//!
//! ```
//! use onceload::{Edit, LiveRegistry, consistent};
//!
//! let files = LiveRegistry::<str, u32>::new();
//! let mut edit = Edit::new();
//! edit.set(&files, "header", 2);
//! edit.set(&files, "source", 2);
//! std::thread::scope(|scope| {
//!     scope.spawn(|| edit.apply());
//!     // It gives `None` if the edit came in between.
//!     assert_ne!(consistent(|| files.get("header") == files.get("source")), Some(false));
//! });
//! ```
//!
//! To bound its memory, now and then evict what nobody has asked for. That changes no answer.
//!
//! ```
//! let trees = onceload::LiveRegistry::<str, Vec<u8>>::new();
//! for open_file in ["old", "new"] {
//!     trees.get_or_init(open_file, || vec![0; 4096])?;
//!     trees.evict_unused();
//! }
//! assert!(trees.keys().eq(["new"]));
//! # Ok::<_, onceload::Error>(())
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `async` | The `_async` lookups, `consistent_async` and `BuildContext::wrap`, on any runtime or none |
//! | `rayon` | `isolate` and `Isolate`, for builders that use rayon |
//! | `tracing` | A span for each build, and events for waits and edits |
//! | `puppet` | `onceload::puppet`: Puppet's name resolution, a checker and an index |
//! | `deploy` | `onceload::deploy`: new releases of code under running compiles |
//! | `consul` | `onceload::fleet`: many machines on the same code, through Consul |
//! | `cli` (default) | The `onceload` program, and all of the above but `tracing` |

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
