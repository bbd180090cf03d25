//! A snapshot: the outlines of the page's frames, joined into one tree and fitted to a budget.

use std::collections::HashMap;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::text::{count, quote};
use tapline_model::{Code, Error, Node, PageChange, Ref, Result, Target, role_named};

use crate::budget::{self, Piece};
use crate::line::{Line, State, remark};
use crate::resolve::Found;
use crate::survey::{Care, View};
use crate::watch::Differences;
use crate::world::NodeId;
use crate::{Page, despite_navigation, landmarks, tokens};

/// Tokens left for the lines that the caller prints around the nodes.
const SURROUNDINGS: usize = 70;

#[derive(Clone, Debug)]
pub struct SnapshotOptions {
    pub target: Option<Target>,
    /// In o200k tokens.
    pub budget: usize,
    /// How many levels to show.
    pub depth: Option<u32>,
    pub role: Option<String>,
    pub viewport: bool,
    /// Only what differs from this page's last snapshot. The whole, if this document has had none.
    pub changes: bool,
    /// Continue after this node, in page order.
    pub after: Option<Ref>,
    /// Headers and sidebars that the reader has just seen, from [`Snapshot::framing`]. Each of them takes one line.
    pub known: Vec<u64>,
    /// It comes with an action's reply.
    pub is_unasked: bool,
}

impl Default for SnapshotOptions {
    fn default() -> Self {
        Self {
            target: None,
            budget: 2000,
            depth: None,
            role: None,
            viewport: false,
            changes: false,
            after: None,
            known: Vec::new(),
            is_unasked: false,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Snapshot {
    pub url: String,
    pub title: String,
    pub nodes: Vec<Node>,
    /// In place of `nodes`, when changes were asked for and there is an earlier snapshot of this document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<PageChange>>,
    /// How many nodes were left out for the budget.
    #[serde(default)]
    pub omitted: usize,
    /// Pass as `after` for the rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resume: Option<Ref>,
    /// The headers and sidebars that it shows whole, or as known.
    #[serde(skip)]
    pub framing: Vec<u64>,
}

#[derive(Deserialize)]
struct Heading {
    url: String,
    title: String,
    /// The document's own node, which comes before every line.
    root: NodeId,
    snapshotted: bool,
}

/// A line and its frame.
type Placed = (usize, Line);

impl Page {
    pub async fn snapshot(&self, options: &SnapshotOptions) -> Result<Snapshot> {
        despite_navigation(|| self.take_snapshot(options)).await
    }

    async fn take_snapshot(&self, options: &SnapshotOptions) -> Result<Snapshot> {
        let role = options.role.as_deref().map(known_role).transpose()?;
        let view = self.survey(Care::Listeners).await?;
        let Heading { url, title, root, snapshotted } = view.main().call("heading", json!({})).await?;
        let mut snapshot = Snapshot { url, title, ..Snapshot::default() };
        let heading = tokens::estimate(&snapshot.url) + tokens::estimate(&snapshot.title);
        let budget = options.budget.saturating_sub(SURROUNDINGS + heading.saturating_sub(30).min(150));
        let scope = self.scope(&view, options.target.as_ref()).await?;

        if options.changes && snapshotted {
            let answers = view.ask("sinceSnapshot", |frame| scope.around(frame, json!({ "most": budget / 4 }))).await?;
            (snapshot.changes, snapshot.omitted) = self.fit_changes(&view, answers, budget);
        } else {
            let after = match options.after {
                Some(reference) => Some(self.living(&view, reference).await?),
                None => None,
            };
            let query = |frame| {
                let from = after.map(|after| if after.frame == frame { after.node } else { 0 });
                scope.around(frame, json!({ "budget": budget, "role": role, "after": from }))
            };
            let mut outlines: HashMap<usize, Vec<Line>> = view.ask("snapshot", query).await?.into_iter().collect();
            let mut lines = Vec::new();
            for frame in 0..view.frames.len() {
                join(&view, frame, &mut outlines, (0, true), role.is_none(), &mut lines);
            }
            lines.retain(|(_, line)| line.near || !options.viewport);
            if let Some(levels) = options.depth {
                cut_at_depth(&mut lines, levels.max(1));
            }
            if let Some(after) = after.filter(|&after| after != Found { frame: 0, node: root }) {
                skip_past(&mut lines, after)?;
            }
            snapshot.framing = fold_known(&mut lines, &options.known);
            if options.is_unasked {
                for at in landmarks::spare(&lines.iter().map(|(_, line)| line).collect::<Vec<_>>()) {
                    lines[at].1.is_spare = true;
                }
            }
            self.fit_lines(&view, &lines, budget, after.is_some(), root, &mut snapshot);
        }
        view.ask::<Ignored>("keepSnapshot", |frame| scope.around(frame, json!({}))).await?;
        Ok(snapshot)
    }

    fn fit_lines(
        &self,
        view: &View,
        placed: &[Placed],
        budget: usize,
        paging: bool,
        root: NodeId,
        into: &mut Snapshot,
    ) {
        let lines: Vec<&Line> = placed.iter().map(|(_, line)| line).collect();
        let widest = Ref(self.refs.lock().last().0.saturating_add(budget as u64 / 4));
        let pieces = budget::fit(&lines, |line| budget::cost(line, widest), budget, paging);
        let is_cut = |part: &Range<usize>| {
            let lacks = |gap: &Range<usize>| gap.clone().any(|at| part.contains(&at) && !lines[at].is_spare);
            pieces.iter().any(|piece| matches!(piece, Piece::Gap(gap) if lacks(gap)))
        };
        let whole = landmarks::repeatable(&lines).into_iter().filter(|part| !is_cut(part));
        into.framing.extend(whole.filter_map(|part| landmarks::digest(&lines[part])));
        for piece in pieces {
            match piece {
                Piece::Line(index) => into.nodes.push(self.show(&view.frames[placed[index].0].world, lines[index])),
                Piece::Gap(gap) => {
                    let before = placed[..gap.start].iter().rev().find(|(_, line)| line.id != 0);
                    let (frame, node) = before.map_or((0, root), |(frame, line)| (*frame, line.id));
                    let after = self.refs.lock().of(&view.frames[frame].world, node);
                    let gap = &lines[gap];
                    let size: usize = gap.iter().map(|line| line.folded.max(1)).sum();
                    let alike = gap.iter().all(|line| line.role == gap[0].role && line.role != "text");
                    let noun = if alike && !gap[0].role.ends_with(['x', 'h', 's']) { &gap[0].role } else { "node" };
                    let words = format!("{} after {after}", count(size, &format!("more {noun}")));
                    into.nodes.push(remark(gap[0].depth, words));
                    into.omitted += size;
                    into.resume.get_or_insert(after);
                }
            }
        }
    }

    fn fit_changes(
        &self,
        view: &View,
        answers: Vec<(usize, Differences)>,
        budget: usize,
    ) -> (Option<Vec<PageChange>>, usize) {
        let widest = Ref(self.refs.lock().last().0.saturating_add(budget as u64 / 4));
        let (mut changes, mut omitted, mut spent) = (Vec::new(), 0, 0);
        for (frame, differences) in answers {
            omitted += differences.omitted;
            for difference in differences.list {
                spent += 1 + budget::cost(&difference.line, widest);
                if spent > budget {
                    omitted += 1;
                } else {
                    changes.push(self.change(&view.frames[frame].world, &difference));
                }
            }
        }
        (Some(changes), omitted)
    }
}

fn known_role(word: &str) -> Result<&'static str> {
    role_named(word.trim()).ok_or_else(|| {
        Error::invalid(format!("{} is not a role", quote(word, 40)))
            .hint("use one such as button, link, row or heading")
    })
}

/// Appends a frame's outline, with the outline of each frame inside it under the line of its element.
fn join(
    view: &View,
    frame: usize,
    outlines: &mut HashMap<usize, Vec<Line>>,
    (depth, near): (u32, bool),
    nested: bool,
    into: &mut Vec<Placed>,
) {
    for mut line in outlines.remove(&frame).unwrap_or_default() {
        line.depth += depth;
        line.near &= near;
        let below = (line.depth + 1, line.near);
        let is_frame = nested && line.role == "iframe" && line.folded == 0;
        let held = view.held_by(frame, line.id).filter(|held| is_frame && outlines.contains_key(held));
        if is_frame && held.is_none() {
            line.states.push(State::Plain("unreadable frame".into()));
        }
        into.push((frame, line));
        if let Some(held) = held {
            join(view, held, outlines, below, nested, into);
        }
    }
    // A frame that is behind a modal or in a folded row has no line to go under.
    let path = &view.frames[frame].path;
    if nested && into.iter().any(|(of, _)| *of == frame) {
        outlines.retain(|other, _| !view.frames[*other].path.starts_with(path));
    }
}

/// Gives those that it has folded.
fn fold_known(placed: &mut Vec<Placed>, known: &[u64]) -> Vec<u64> {
    let lines: Vec<&Line> = placed.iter().map(|(_, line)| line).collect();
    let fold = |part: Range<usize>| {
        let digest = landmarks::digest(&lines[part.clone()]).filter(|digest| known.contains(digest))?;
        Some((digest, landmarks::folded(&lines[part.clone()]), part))
    };
    let mut folds: Vec<(u64, Line, Range<usize>)> = Vec::new();
    for (digest, line, part) in landmarks::repeatable(&lines).into_iter().filter_map(fold) {
        if folds.iter().all(|(.., other)| other.end <= part.start || part.end <= other.start) {
            folds.push((digest, line, part));
        }
    }
    folds.sort_by_key(|(.., part)| part.start);
    let digests = folds.iter().map(|(digest, ..)| *digest).collect();
    let mut joined: Vec<(Line, Range<usize>)> = Vec::new();
    for (_, line, part) in folds {
        match joined.last_mut() {
            // A header with no landmark, and the menu that ends it.
            Some((header, before))
                if header.role == "…"
                    && before.end == part.start
                    && header.depth == line.depth
                    && line.states.len() == 1 =>
            {
                before.end = part.end;
                *header = landmarks::folded(&lines[before.clone()]);
            }
            _ => joined.push((line, part)),
        }
    }
    for (line, part) in joined.into_iter().rev() {
        let frame = placed[part.start].0;
        placed.splice(part, [(frame, line)]);
    }
    digests
}

fn cut_at_depth(lines: &mut Vec<Placed>, levels: u32) {
    let mut kept: Vec<(Placed, usize)> = Vec::new();
    for (frame, line) in lines.drain(..) {
        match kept.last_mut() {
            Some((_, inside)) if line.depth >= levels => *inside += line.folded.max(1),
            _ => kept.push(((frame, line), 0)),
        }
    }
    lines.extend(kept.into_iter().map(|((frame, mut line), inside)| {
        if inside > 0 {
            line.handle = true;
            line.states.push(State::Plain(format!("({inside} inside)")));
        }
        (frame, line)
    }));
}

fn skip_past(lines: &mut Vec<Placed>, after: Found) -> Result<()> {
    let at =
        lines.iter().rposition(|(frame, line)| *frame == after.frame && line.folded == 0 && line.holds(after.node));
    let at = at.ok_or_else(|| {
        Error::new(Code::NotFound, "the node to continue after is not in this snapshot")
            .hint("keep the other arguments as they were, or start again without `after`")
    })?;
    lines.drain(..=at);
    Ok(())
}
