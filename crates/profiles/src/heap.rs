//! What a heap holds, what it gained since an earlier snapshot, and what keeps that alive.

use std::collections::{HashMap, VecDeque};
use std::io::Read;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tapline_model::is_default;
use tapline_model::text::head;

use crate::TOP;

/// A longer chain is shown by its two ends.
const LONGEST_CHAIN: usize = 6;
/// Kinds, and holders, that grow as any code warms up or as tapline looks at the page.
const ENGINES_OWN: [&str; 7] =
    ["(code)", "(hidden)", "(object shape)", "blink::", "AccessorPair", "Window.tapline", "Window.native_context"];

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct HeapSummary {
    pub bytes: i64,
    pub objects: i64,
    /// DOM nodes that are in no document.
    pub detached: i64,
    /// The change in `bytes`, when there is an earlier snapshot. `kinds` then holds changes too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub grew: Option<i64>,
    pub kinds: Vec<Kind>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ObjectKind")]
pub struct Kind {
    /// A constructor's name, or such as `(string)`.
    pub name: String,
    pub count: i64,
    /// Their own, without what they hold.
    pub bytes: i64,
    /// The shortest chain of references to a typical new one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub held_by: Option<String>,
}

/// A `.heapsnapshot`. Nodes and edges are flat lists of fields, which `meta` names.
#[derive(Deserialize)]
struct File {
    snapshot: Header,
    nodes: Vec<u64>,
    edges: Vec<u32>,
    /// Left unread, since some hold half a character.
    strings: Vec<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Header {
    meta: Meta,
}

#[derive(Deserialize)]
struct Meta {
    node_fields: Vec<String>,
    node_types: Vec<Value>,
    edge_fields: Vec<String>,
    edge_types: Vec<Value>,
}

pub struct Heap {
    file: File,
    width: usize,
    detachedness: Option<usize>,
}

/// The count and the bytes of each kind, and the highest id.
pub struct Census(HashMap<String, (i64, i64)>, u64);

const TYPE: usize = 0;
const NAME: usize = 1;
const ID: usize = 2;
const SIZE: usize = 3;
const EDGES: usize = 4;

impl Heap {
    pub fn read(from: impl Read) -> serde_json::Result<Self> {
        let file: File = serde_json::from_reader(from)?;
        let Meta { node_fields, edge_fields, .. } = &file.snapshot.meta;
        if !node_fields.iter().take(5).eq(["type", "name", "id", "self_size", "edge_count"]) || edge_fields.len() != 3 {
            return Err(serde_json::Error::custom("its fields are not the known ones"));
        }
        let detachedness = node_fields.iter().position(|field| field == "detachedness");
        Ok(Self { width: node_fields.len(), detachedness, file })
    }

    fn nodes(&self) -> impl Iterator<Item = &[u64]> {
        self.file.nodes.chunks_exact(self.width)
    }

    fn text(&self, index: usize) -> String {
        let text = self.file.strings.get(index).and_then(|raw| serde_json::from_str::<String>(raw.get()).ok());
        head(&text.unwrap_or_default(), 60).to_owned()
    }

    fn type_of(&self, node: &[u64]) -> &str {
        self.file.snapshot.meta.node_types.first().and_then(|names| names[node[TYPE] as usize].as_str()).unwrap_or("")
    }

    fn is_detached(&self, node: &[u64]) -> bool {
        self.detachedness.is_some_and(|field| node[field] == 2)
    }

    /// An element is named with its attributes, which may be private, and a window with its address.
    fn kind(&self, node: &[u64]) -> String {
        let name = match self.type_of(node) {
            "object" | "native" => self.text(node[NAME] as usize),
            "concatenated string" | "sliced string" => "(string)".into(),
            "closure" => "(function)".into(),
            other => format!("({other})"),
        };
        let name = name.trim_start_matches("Detached ").trim_start_matches("system / ");
        let name = match name.strip_prefix('<') {
            Some(tag) => format!("<{}>", tag.split([' ', '>']).next().unwrap_or_default()),
            None => name.split(" / ").flat_map(|name| name.split(" [JSGlobal")).next().unwrap_or_default().to_owned(),
        };
        if self.is_detached(node) { format!("detached {name}") } else { name }
    }

    pub fn census(&self) -> Census {
        let mut census = Census(HashMap::new(), 0);
        for node in self.nodes() {
            let (count, bytes) = census.0.entry(self.kind(node)).or_default();
            (*count, *bytes) = (*count + 1, *bytes + node[SIZE] as i64);
            census.1 = census.1.max(if self.type_of(node) == "object" { node[ID] } else { 0 });
        }
        census
    }

    pub fn summarise(&self, earlier: Option<&Census>) -> HeapSummary {
        let (now, total) = (self.census(), |census: &Census| census.0.values().map(|(_, bytes)| bytes).sum::<i64>());
        let change = |(name, (count, bytes)): (&String, &(i64, i64))| {
            let (count_before, bytes_before) = earlier.and_then(|it| it.0.get(name)).copied().unwrap_or_default();
            Kind { name: name.clone(), count: count - count_before, bytes: bytes - bytes_before, held_by: None }
        };
        let is_apps = |kind: &Kind| kind.bytes > 0 && !ENGINES_OWN.iter().any(|start| kind.name.starts_with(start));
        let mut kinds: Vec<_> = now.0.iter().map(change).filter(is_apps).collect();
        kinds.sort_by(|a, b| (b.bytes, &a.name).cmp(&(a.bytes, &b.name)));
        let least = kinds.first().map_or(0, |largest| largest.bytes / 100);
        kinds.retain(|kind| kind.bytes >= least);
        kinds.truncate(TOP);
        if let Some(Census(_, last_id)) = earlier {
            self.explain(&mut kinds, *last_id);
            kinds.retain(|kind| {
                !kind.held_by.iter().any(|chain| ENGINES_OWN.iter().any(|start| chain.starts_with(start)))
            });
        }
        HeapSummary {
            bytes: total(&now),
            objects: self.nodes().count() as i64,
            detached: self.nodes().filter(|node| self.is_detached(node)).count() as i64,
            grew: earlier.map(|earlier| total(&now) - total(earlier)),
            kinds,
        }
    }

    /// The typical one of a kind is the one in the middle of its new bytes.
    fn explain(&self, kinds: &mut [Kind], last_id: u64) {
        let holders = self.holders();
        let mut left: Vec<_> = kinds.iter().map(|kind| kind.bytes / 2).collect();
        for (index, node) in self.nodes().enumerate().filter(|(_, node)| node[ID] > last_id || self.is_detached(node)) {
            let name = self.kind(node);
            let Some(place) = kinds.iter().position(|kind| kind.name == name && kind.held_by.is_none()) else {
                continue;
            };
            left[place] -= node[SIZE] as i64;
            kinds[place].held_by = (left[place] <= 0).then(|| self.chain(&holders, index)).flatten();
        }
    }

    fn edge_type(&self, edge: usize) -> &str {
        let names = self.file.snapshot.meta.edge_types.first();
        names.and_then(|names| names[self.file.edges[edge * 3] as usize].as_str()).unwrap_or("")
    }

    /// For each node, the node and the edge that first reach it from the root.
    fn holders(&self) -> Vec<Option<(u32, u32)>> {
        let mut firsts = vec![0];
        self.nodes().for_each(|node| firsts.push(firsts[firsts.len() - 1] + node[EDGES] as usize));
        let mut holders = vec![None; firsts.len() - 1];
        // Windows come before the engine's own roots, from which a chain would tell a developer nothing.
        let windows = self
            .nodes()
            .enumerate()
            .filter(|(_, it)| self.type_of(it) == "object" && self.kind(it).starts_with("Window"));
        for roots in [windows.map(|(index, _)| index).collect(), VecDeque::from_iter(0..holders.len().min(1))] {
            let mut open: VecDeque<usize> = roots;
            open.iter().for_each(|&root| holders[root] = Some((root as u32, 0)));
            while let Some(node) = open.pop_front() {
                for edge in firsts[node]..firsts[node + 1].min(self.file.edges.len() / 3) {
                    let to = self.file.edges[edge * 3 + 2] as usize / self.width;
                    if holders.get(to) == Some(&None) && self.edge_type(edge) != "weak" {
                        holders[to] = Some((node as u32, edge as u32));
                        open.push_back(to);
                    }
                }
            }
        }
        holders
    }

    fn chain(&self, holders: &[Option<(u32, u32)>], mut node: usize) -> Option<String> {
        let mut links = Vec::new();
        while let (holder, edge) = holders[node].map(|(holder, edge)| (holder as usize, edge as usize))?
            && holder != node
        {
            let fields = &self.file.nodes[holder * self.width..][..self.width];
            let name = || self.text(self.file.edges[edge * 3 + 1] as usize);
            match (self.edge_type(edge), self.type_of(fields)) {
                ("property" | "shortcut", _) => links.push(format!("{}.{}", self.kind(fields), name())),
                ("context", _) => links.push(format!("variable {}", name())),
                (_, "closure") => links.push(format!("{}()", self.text(fields[NAME] as usize))),
                (_, "object" | "native") if !self.text(fields[NAME] as usize).starts_with("system / ") => {
                    links.push(self.kind(fields))
                }
                _ => {}
            }
            node = holder;
        }
        links.dedup();
        links.reverse();
        if links.len() > LONGEST_CHAIN {
            links.splice(2..links.len() + 3 - LONGEST_CHAIN, ["…".to_owned()]);
        }
        (!links.is_empty()).then(|| links.join(" → "))
    }
}
