//! The front half of a catalog compiler: many nodes at once, on one shared environment.
//!
//! The host turns each file into a `Unit`, once. Each node then walks from its role through every
//! class and defined type that it needs, asking the loader of whichever module it is in. A real
//! compiler would evaluate each unit; this one lists the classes and counts the resources.
//!
//! ```sh
//! cargo run --release --example catalog_compiler [ENV]
//! ```

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::convert::Infallible;
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use onceload::puppet::{Entity, Environment, Host, Kind};
use rayon::prelude::*;

const NODES: usize = 1000;

type Failure = Box<dyn Error + Send + Sync>;

/// This compiler's form of a file: its lines, to quote in errors.
struct Unit {
    lines: Vec<String>,
}

struct Parser {
    runs: Arc<AtomicUsize>,
}

impl Host for Parser {
    type Value = Unit;
    type Error = Infallible;

    fn wants(&self, path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == "pp")
    }

    fn instantiate(&self, _: &Path, text: &str) -> Result<Unit, Infallible> {
        self.runs.fetch_add(1, Ordering::Relaxed);
        Ok(Unit { lines: text.lines().map(str::to_owned).collect() })
    }
}

#[derive(Default, PartialEq, Eq)]
struct Catalog<'env> {
    classes: BTreeSet<&'env str>,
    declarations: usize,
    lines: usize,
}

fn compile(role: Entity<'_, Parser>) -> Result<Catalog<'_>, Failure> {
    let mut catalog = Catalog::default();
    let mut seen = HashSet::from([(role.kind(), role.name())]);
    let mut pending = vec![role];
    while let Some(entity) = pending.pop() {
        if entity.kind() == Kind::Class {
            catalog.classes.insert(entity.name());
        }
        let Some(unit) = entity.value() else { continue };
        catalog.lines += unit.lines.len();
        let loader = entity.loader()?;
        for reference in entity.references() {
            let (kind, name) = (reference.kind(), reference.name());
            let Some(found) = loader.load(kind, name)? else {
                let line =
                    unit.lines.get(reference.line() as usize - 1).map_or("", |line| line.trim());
                let help =
                    loader.explain(kind, name).causes().first().map(|cause| format!(": {cause}"));
                return Err(format!(
                    "{}: unknown {kind} in `{line}`{}",
                    entity.name(),
                    help.unwrap_or_default()
                )
                .into());
            };
            catalog.declarations += usize::from(kind == Kind::Resource);
            if seen.insert((kind, name)) {
                pending.push(found);
            }
        }
    }
    Ok(catalog)
}

/// Compiles every node, and returns a report.
pub fn compile_all(path: &Path) -> Result<String, Failure> {
    // Listing loads every class, so it is done apart, to leave the shared environment cold.
    let classes: Vec<_> =
        Environment::open(path)?.list(Kind::Class).iter().map(|it| it.name().to_owned()).collect();
    let roles: Vec<_> = classes.iter().filter(|class| class.starts_with("role::")).collect();
    if roles.is_empty() {
        return Err("the environment has no `role::` classes to give the nodes".into());
    }

    let runs = Arc::new(AtomicUsize::new(0));
    let env = Environment::builder(path).host(Parser { runs: Arc::clone(&runs) }).open()?;
    let node = |number: usize| -> Result<_, Failure> {
        let name = roles[number % roles.len()];
        let role = env
            .loader("environment private")?
            .load(Kind::Class, name)?
            .ok_or("the role has gone")?;
        Ok((name, compile(role)?))
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(8).build()?;
    let catalogs: Vec<_> =
        pool.install(|| (0..NODES).into_par_iter().map(node).collect::<Result<_, _>>())?;

    let by_role: BTreeMap<_, _> = catalogs.iter().map(|(role, catalog)| (role, catalog)).collect();
    assert!(
        catalogs.iter().all(|(role, catalog)| by_role[role] == catalog),
        "nodes of one role differ"
    );
    let mut report = String::new();
    for (role, Catalog { classes, declarations, lines }) in by_role {
        writeln!(
            report,
            "{role}: {} classes, {declarations} resource declarations, {lines} lines",
            classes.len()
        )?;
    }
    let (loaders, runs) = (env.stats().loaders_built(), runs.load(Ordering::Relaxed));
    writeln!(
        report,
        "{NODES} nodes compiled with {runs} files parsed and {loaders} loaders built"
    )?;
    Ok(report)
}

fn main() -> Result<(), Failure> {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/site");
    print!("{}", compile_all(std::env::args_os().nth(1).unwrap_or(example.into()).as_ref())?);
    Ok(())
}
