//! Refs: a namespace's numbers for the nodes that replies have shown.
//!
//! A document numbers its own nodes, and a ref is given out here, when a node is about to be shown. No script holds
//! the counter, so neither a cancelled call nor another frame can reuse a number.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tapline_model::Ref;

use crate::world::{NodeId, World};

pub struct Refs {
    last: Arc<AtomicU64>,
    frames: HashMap<String, Document>,
}

#[derive(Default)]
struct Document {
    id: Arc<str>,
    refs: HashMap<NodeId, Ref>,
    nodes: HashMap<Ref, NodeId>,
}

impl Refs {
    pub fn new(last: Arc<AtomicU64>) -> Self {
        Self { last, frames: HashMap::new() }
    }

    pub fn of(&mut self, world: &World, node: NodeId) -> Ref {
        let document = self.frames.entry(world.frame.clone()).or_default();
        if document.id != world.document {
            *document = Document { id: world.document.clone(), ..Document::default() };
        }
        *document.refs.entry(node).or_insert_with(|| {
            let reference = Ref(self.last.fetch_add(1, Ordering::Relaxed) + 1);
            document.nodes.insert(reference, node);
            reference
        })
    }

    /// The node that `reference` was given to, if it is one of this world's.
    pub fn node(&self, world: &World, reference: Ref) -> Option<NodeId> {
        let document = self.frames.get(&world.frame).filter(|document| document.id == world.document)?;
        document.nodes.get(&reference).copied()
    }

    /// The highest number given out so far, in any tab.
    pub fn last(&self) -> Ref {
        Ref(self.last.load(Ordering::Relaxed))
    }

    pub fn forget(&mut self, frame: &str) {
        self.frames.remove(frame);
    }
}
