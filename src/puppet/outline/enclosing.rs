//! Which definition holds a position.

use std::ops::Range;

use super::{DefinitionKind, Outline};
use crate::puppet::syntax::Position;

/// The innermost definition round each position of a file.
pub(crate) struct EnclosingDefinitions {
    /// Where each stretch of the file starts, in order, and the definitions that hold it.
    stretches: Vec<(Position, Range<u32>)>,
}

impl EnclosingDefinitions {
    pub(crate) fn new(outline: &Outline) -> Self {
        use DefinitionKind::{Node, TypeSetMember, TypeSetReference};
        let mut found = Self { stretches: Vec::new() };
        // The definitions that have started and not ended, outermost first, with their ends.
        let mut open: Vec<(Position, Range<u32>)> = Vec::new();
        let mut last_node_end = None;
        for (index, definition) in (0..).zip(outline.definitions()) {
            if matches!(definition.kind, TypeSetMember | TypeSetReference) {
                continue;
            }
            let node_end = (definition.kind == Node).then_some(definition.end);
            if node_end.is_some()
                && node_end == last_node_end
                && let (Some(node), Some(stretch)) = (open.last_mut(), found.stretches.last_mut())
            {
                // It is another host name of the same node.
                (node.1.end, stretch.1.end) = (index + 1, index + 1);
                continue;
            }
            last_node_end = node_end;
            found.close(&mut open, definition.position);
            open.push((definition.end, index..index + 1));
            found.stretches.push((definition.position, index..index + 1));
        }
        found.close(&mut open, Position { line: u32::MAX, column: u32::MAX });
        found
    }

    /// Ends the open definitions that do not reach past `position`.
    fn close(&mut self, open: &mut Vec<(Position, Range<u32>)>, position: Position) {
        while let Some((end, _)) = open.pop_if(|(end, _)| *end <= position) {
            self.stretches.push((end, open.last().map_or(0..0, |outer| outer.1.clone())));
        }
    }

    /// The indexes of the innermost definition round a position. A node has one for each of its
    /// host names, and the top level of a file has none.
    pub(crate) fn at(&self, position: Position) -> Range<usize> {
        let started = self.stretches.partition_point(|(start, _)| *start <= position);
        let holder = self.stretches[..started].last();
        holder.map_or(0..0, |(_, indexes)| indexes.start as usize..indexes.end as usize)
    }
}
