//! On one thread, no builder runs that an exact model would spare.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc;

use futures::executor::block_on;

use super::project::{Code, Event, Node, Project, Rules, Source, fresh, is_derived};
use super::*;
use crate::support::number;

/// What is known of each key's latest build. It shares no logic with the registry: it has a version
/// for each key, and works out from the uses whether a build was called for.
#[derive(Default)]
struct Model {
    keys: HashMap<Node, Known>,
    running: Vec<Run>,
    runs: usize,
}

#[derive(Clone, Default)]
struct Known {
    version: u32,
    value: Option<String>,
    /// `None` if it has never been built, or has been invalidated since.
    uses: Option<Vec<(Node, u32)>>,
}

struct Run {
    node: Node,
    was_dirty: bool,
    uses: Vec<(Node, u32)>,
}

impl Model {
    fn known(&self, node: Node) -> Known {
        self.keys.get(&node).cloned().unwrap_or_default()
    }

    fn can_be_compared(&self, node: Node) -> bool {
        let is_derived = !matches!(node, Node::Module(module) if !is_derived(module));
        matches!(node, Node::File(_)) || is_derived && self.known(node).value.is_some()
    }

    /// Whether one of its uses has changed, or is sure to count as changed.
    fn is_dirty(&self, node: Node) -> bool {
        let has_changed = |&(used, version): &(Node, u32)| {
            self.known(used).version != version
                || !self.can_be_compared(used) && self.is_dirty(used)
        };
        self.known(node).uses.is_none_or(|uses| uses.iter().any(has_changed))
    }

    fn take(&mut self, event: Event, needed: &HashSet<usize>) {
        match event {
            Event::Started(
                node @ (Node::File(module) | Node::Parse(module) | Node::Module(module)),
            ) => {
                let was_dirty = self.is_dirty(node);
                assert!(was_dirty || self.known(node).value.is_none(), "{node:?} could be spared");
                assert!(needed.contains(&module), "a fresh load would not build {node:?}");
                self.running.push(Run { node, was_dirty, uses: Vec::new() });
                self.runs += 1;
            }
            Event::Used(node) => {
                let version = self.known(node).version;
                self.running.last_mut().into_iter().for_each(|run| run.uses.push((node, version)));
            }
            Event::Ended(value) => {
                let Run { node, was_dirty, uses } = self.running.pop().unwrap();
                let is_equal = self.can_be_compared(node) && self.known(node).value == value;
                let version = self.known(node).version + u32::from(was_dirty && !is_equal);
                self.keys.insert(node, Known { version, value, uses: Some(uses) });
            }
        }
    }
}

/// The modules that a fresh load of `module` asks for.
fn needed(disk: &[Source], module: usize) -> HashSet<usize> {
    let (values, mut needed, mut to_load) = (fresh(disk), HashSet::new(), vec![module]);
    while let Some(module) = to_load.pop() {
        if needed.insert(module) && matches!(disk[module].code, Code::Number(_)) {
            let imports = &disk[module].imports;
            let sound = imports.iter().take_while(|import| values[**import].is_some()).count();
            to_load.extend(imports.iter().take(sound + 1));
        }
    }
    needed
}

/// `ONCELOAD_ROUNDS` sets the number of seeds.
#[test]
fn every_answer_is_a_fresh_loads_and_every_build_is_called_for() {
    let rules = Rules { modules: 14, has_cycles: false, has_panics: true };
    for seed in 0..number("ONCELOAD_ROUNDS", 60) {
        println!("seed {seed}");
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut disk: Vec<_> = (0..rules.modules).map(|it| rules.source(it, random)).collect();
        let (tell, events) = mpsc::channel();
        let project = Project::new(&disk, move |event| tell.send(event).unwrap());
        let mut model = Model::default();
        for _ in 0..300 {
            let module = random.usize(..rules.modules);
            let (registry, node) = (random.bool(), [Node::Parse(module), Node::Module(module)]);
            let known = model.keys.entry(node[usize::from(registry)]).or_default();
            match random.u8(..12) {
                0 => {
                    *known = Known { version: known.version + 1, value: None, uses: None };
                    if registry {
                        project.modules.invalidate(&module)
                    } else {
                        project.parses.invalidate(&module)
                    }
                }
                1 | 2 => {
                    known.value = None;
                    if registry {
                        project.modules.evict_if(|key, _| *key == module)
                    } else {
                        project.parses.evict_if(|key, _| *key == module)
                    }
                }
                3..6 => {
                    let changed = rules.change(&mut disk, random);
                    project.write(&disk, &changed);
                    changed
                        .iter()
                        .for_each(|it| model.keys.entry(Node::File(*it)).or_default().version += 1);
                }
                _ => {
                    let value = match seed % 2 {
                        0 => project.load(module),
                        _ => block_on(Arc::clone(&project).load_async(module)),
                    };
                    assert_eq!(value, fresh(&disk)[module]);
                    let needed = needed(&disk, module);
                    events.try_iter().for_each(|event| model.take(event, &needed));
                }
            }
        }
        assert!(model.runs > 50);
        project.assert_no_leak();
    }
}

#[test]
fn with_cycles_every_answer_is_still_a_fresh_loads() {
    let rules = Rules { modules: 9, has_cycles: true, has_panics: true };
    for seed in 0..number("ONCELOAD_ROUNDS", 60) {
        println!("seed {seed}");
        let random = &mut fastrand::Rng::with_seed(seed);
        let history = project::History::new(rules, random);
        let project = Project::new(&history.disk.lock().unwrap(), |_| ());
        for _ in 0..400 {
            let module = random.usize(..rules.modules);
            match random.u8(..8) {
                0 | 1 => history.edit(&project, random),
                2 => history.disturb(&project, random),
                step => assert!(history.check(&[module], false, || match step {
                    3..6 => Some(vec![project.load(module)]),
                    _ => Some(vec![block_on(Arc::clone(&project).load_async(module))]),
                })),
            }
        }
        project.assert_no_leak();
    }
}
