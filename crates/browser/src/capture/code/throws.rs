//! Pausing at a throw for as long as it takes to copy the variables. Whether they are ever shown is decided later: an
//! error that is reported gets them, and one that is swallowed waits for the end of the action.
//!
//! A pause takes some 10 ms. So libraries never pause, a function whose throws have proved routine stops pausing, and
//! after a few pauses all do until the next action.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::Ignored;
use tapline_model::text::head;
use tapline_model::{Frame, Millis, TabId, Variable};
use tapline_page::{CodeAt, VARIABLES};
use tapline_sources::is_in_dependency;
use tokio::time::timeout;

use super::names::used_on;
use super::script::Script;
use crate::capture::preview::RemoteObject;
use crate::capture::protocol::STACK_DEPTH;
use crate::capture::{Capture, Feed};

const MOST_PAUSES: u32 = 8;
/// A place that throws this often in one action does so by design, or has been seen enough.
const MOST_AT_ONE_PLACE: u32 = 2;
const FRAMES_WITH_VARIABLES: usize = 2;
const KEPT: usize = 32;
const COPY_WITHIN: Duration = Duration::from_millis(700);
const PROBES_WITHIN: Duration = Duration::from_millis(1500);

static COPY: LazyLock<String> = LazyLock::new(|| {
    format!("function (...args) {{ return {}.ofFrame(...args);\n//# sourceURL=tapline://variables.js\n}}", *VARIABLES)
});

/// A script's id, with a line and a column.
type Site = (String, u32, u32);
type Position = (u32, u32);

pub(in crate::capture) struct Throws {
    /// Whether the browser is to pause, and has been told so.
    is_pausing: bool,
    pauses_left: u32,
    recent: VecDeque<Throw>,
    /// The places that have thrown, with nothing coming of it, before the current action.
    routine: HashSet<Site>,
    counts: HashMap<Site, u32>,
    /// The functions that no longer pause, by the place that threw in each.
    muted: HashMap<Site, (Position, Position)>,
}

struct Throw {
    site: Site,
    function: Option<(Position, Position)>,
    swallowed: Swallowed,
    is_told: bool,
}

/// An exception that was thrown, and of which the page has said nothing.
#[derive(Clone)]
pub struct Swallowed {
    pub at: Millis,
    /// `TypeError: message`
    pub text: String,
    pub stack: Vec<Frame>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::capture) struct Paused {
    reason: String,
    data: RemoteObject,
    call_frames: Vec<CallFrame>,
    hit_breakpoints: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallFrame {
    function_name: String,
    location: CodeAt,
    scope_chain: Vec<Scope>,
    this: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scope {
    #[serde(rename = "type")]
    kind: String,
    object: Value,
    start_location: Option<Corner>,
    end_location: Option<Corner>,
}

/// The scopes around an evaluated script lie outside it, at -1.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Corner {
    line_number: i32,
    column_number: i32,
}

impl Corner {
    fn position(&self) -> Option<Position> {
        self.line_number.try_into().ok().zip(self.column_number.try_into().ok())
    }
}

impl Default for Throws {
    fn default() -> Self {
        Self {
            is_pausing: false,
            pauses_left: MOST_PAUSES,
            recent: VecDeque::new(),
            routine: HashSet::new(),
            counts: HashMap::new(),
            muted: HashMap::new(),
        }
    }
}

impl Throws {
    pub(super) fn forget(&mut self) {
        *self = Self { is_pausing: self.is_pausing, pauses_left: self.pauses_left, ..Self::default() };
    }
}

fn headline(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

impl Feed {
    pub(in crate::capture) fn paused(self: &Arc<Self>, paused: Paused) {
        let feed = self.clone();
        self.capture.chore(async move {
            match paused.reason.as_str() {
                "instrumentation" => feed.prepare_held_script().await,
                "exception" | "promiseRejection" => drop(timeout(COPY_WITHIN, feed.take_throw(&paused)).await),
                _ if paused.hit_breakpoints.is_empty() => feed.take_coverage().await,
                _ => feed.remove_spent_checkpoints(),
            }
            // What was sent meanwhile goes another way, and must not be overtaken. While a script is held, that way is shut.
            if paused.reason != "instrumentation" {
                let _ = timeout(COPY_WITHIN, feed.session.call::<Ignored>("Runtime.getIsolateId", json!({}))).await;
            }
            feed.session.send("Debugger.resume", json!({}));
        });
    }

    async fn prepare_held_script(&self) {
        let _ = timeout(PROBES_WITHIN, self.place_all_probes()).await;
        self.set_checkpoints().await;
    }

    async fn take_throw(self: &Arc<Self>, Paused { data, call_frames, .. }: &Paused) {
        let (at, text) = (self.capture.owner.now(), head(&data.print(), 2000).to_owned());
        let Some(top) = call_frames.first() else { return };
        let site = (top.location.script_id.clone(), top.location.line_number, top.location.column_number);
        let local = top.scope_chain.iter().find(|scope| scope.kind == "local");
        let corner = |at: &Option<Corner>| at.as_ref()?.position();
        let function = local.and_then(|scope| corner(&scope.start_location).zip(corner(&scope.end_location)));
        // Giving a request up rejects its promise, and a framework throws a promise to wait for it.
        let is_control_flow = text.starts_with("AbortError") || text.starts_with("Promise");
        let (is_last, is_worn, is_repeat) = {
            let mut throws = self.throws.lock();
            throws.pauses_left = throws.pauses_left.saturating_sub(1);
            let count = *throws.counts.entry(site.clone()).and_modify(|count| *count += 1).or_insert(1);
            let is_repeat = throws.recent.back().is_some_and(|last| {
                let is_rethrown = last.site != site && throws.counts.contains_key(&last.site);
                last.swallowed.text == text && (count > 1 || is_rethrown) && at - last.swallowed.at < 1000
            });
            (throws.pauses_left == 0, count >= MOST_AT_ONE_PLACE, is_repeat)
        };
        if is_last {
            self.set_pausing(false);
        }
        if is_worn || is_control_flow {
            self.set_muted(&site, function);
        }
        if is_repeat || is_control_flow {
            return;
        }
        let stack = self.stack_with_variables(call_frames).await;
        let mut throws = self.throws.lock();
        throws.recent.push_back(Throw { site, function, swallowed: Swallowed { at, text, stack }, is_told: false });
        if throws.recent.len() > KEPT {
            throws.recent.pop_front();
        }
    }

    async fn stack_with_variables(self: &Arc<Self>, call_frames: &[CallFrame]) -> Vec<Frame> {
        let (mut stack, mut copied) = (Vec::new(), 0);
        for call in call_frames.iter().take(STACK_DEPTH) {
            let Some(script) = self.scripts.lock().by_id.get(&call.location.script_id).cloned() else { continue };
            let mut frame = Frame {
                function: call.function_name.clone(),
                url: script.url.clone(),
                line: call.location.line_number + 1,
                column: call.location.column_number + 1,
                library: script.is_library || script.is_opaque_bundle(),
                minified: script.is_minified(),
                script: script.script_id.clone(),
                ..Frame::default()
            };
            if !frame.library && super::script::position(&frame) >= script.start() {
                script.locate(&mut frame, self).await;
                if !is_in_dependency(&frame) && copied < FRAMES_WITH_VARIABLES {
                    copied += 1;
                    frame.code = script.code(&frame, self).await;
                    frame.variables = self.variables(call, &script, &frame).await.unwrap_or_default();
                }
            }
            stack.extend((!frame.url.starts_with("tapline:")).then_some(frame));
        }
        stack
    }

    async fn variables(&self, call: &CallFrame, script: &Script, frame: &Frame) -> Option<Vec<Variable>> {
        let place = script.mapped(frame, self).await.map(|mapped| (mapped.source_index(), mapped.line()));
        let mut used = Vec::new();
        for (name, property) in used_on(frame.code.as_deref().unwrap_or_default()) {
            let running = match place {
                Some(place) => script.running_name(&name, place, self).await,
                None => name.clone(),
            };
            used.push((name, running, property));
        }
        // These two are the app's own objects, and may have getters. The others are copies that the browser has made.
        let scopes: Vec<_> =
            call.scope_chain.iter().filter(|it| !matches!(it.kind.as_str(), "global" | "with")).collect();
        let own = scopes.iter().take_while(|it| !matches!(it.kind.as_str(), "closure" | "module" | "script")).count();
        let query = json!({ "value": { "used": used, "own": if script.is_minified() { 0 } else { own } } });
        let objects = [&call.this].into_iter().chain(scopes.iter().map(|scope| &scope.object));
        let argument = |object: &Value| object.get("objectId").map_or(json!({}), |id| json!({ "objectId": id }));
        let arguments: Vec<_> = std::iter::once(query).chain(objects.map(argument)).collect();
        let copy = json!({
            "objectId": call.scope_chain.first()?.object["objectId"],
            "functionDeclaration": *COPY,
            "arguments": arguments,
            "returnByValue": true,
            "silent": true,
        });
        let answer: Value = self.session.call("Runtime.callFunctionOn", copy).await.ok()?;
        let pairs = Vec::<(String, Value)>::deserialize(&answer["result"]["value"]).ok()?;
        Some(pairs.into_iter().map(|(name, value)| Variable { name, value }).collect())
    }

    /// Gives the stack of an error that the page reports the variables from when it was thrown. `text` has its message.
    pub(in crate::capture) fn add_variables(&self, text: &str, stack: &mut [Frame]) {
        let mut sites = Vec::new();
        let mut throws = self.throws.lock();
        for throw in throws.recent.iter_mut().rev() {
            let first = headline(&throw.swallowed.text);
            let message = first.split_once(": ").map_or(first, |(_, message)| message);
            if message.is_empty() || !text.contains(message) {
                continue;
            }
            throw.is_told = true;
            sites.push(throw.site.clone());
            for frame in stack.iter_mut().filter(|frame| frame.variables.is_empty()) {
                let same = throw.swallowed.stack.iter().find(|own| (&own.url, own.line) == (&frame.url, frame.line));
                frame.variables = same.map(|same| same.variables.clone()).unwrap_or_default();
            }
        }
        throws.routine.retain(|site| !sites.contains(site));
    }

    /// With no `function`, it pauses again.
    fn set_muted(&self, site: &Site, function: Option<(Position, Position)>) {
        let mut throws = self.throws.lock();
        let old = match function {
            Some(function) => throws.muted.insert(site.clone(), function),
            None => throws.muted.remove(site),
        };
        let Some(script) = self.scripts.lock().by_id.get(&site.0).cloned().filter(|_| old != function) else { return };
        let libraries = script.known_sources().map_or(&[][..], |sources| &sources.library_edges);
        let libraries = libraries.chunks(2).map(|edges| (edges[0], edges.get(1).copied().unwrap_or((1 << 30, 0))));
        // A function counts only if the range begins before its start, and goes past its end.
        let own = throws
            .muted
            .iter()
            .filter(|(muted, _)| muted.0 == site.0)
            .map(|(_, (start, end))| ((start.0, start.1.saturating_sub(1)), (end.0, end.1 + 1)));
        let mut ranges: Vec<_> = libraries.chain(own).collect();
        ranges.sort_unstable();
        let mut edges: Vec<Position> = Vec::new();
        for (start, end) in ranges {
            match edges.last_mut() {
                Some(last) if *last >= start => *last = end.max(*last),
                _ => edges.extend([start, end]),
            }
        }
        self.blackbox(&script, &edges);
    }

    pub(in crate::capture) fn set_pausing(&self, is_pausing: bool) {
        if std::mem::replace(&mut self.throws.lock().is_pausing, is_pausing) != is_pausing {
            self.session
                .send("Debugger.setPauseOnExceptions", json!({ "state": if is_pausing { "all" } else { "none" } }));
            self.skip_pauses_unless_needed();
        }
    }

    /// While they are skipped, a pause that the user's own DevTools makes is left alone.
    pub(super) fn skip_pauses_unless_needed(&self) {
        let is_needed = self.throws.lock().is_pausing || !self.capture.owner.probes().is_empty() || self.is_covered();
        self.session.send("Debugger.setSkipAllPauses", json!({ "skip": !is_needed }));
    }

    /// What has been thrown so far, and not shown, is routine. What has been shown is to be shown again.
    fn close_round(&self, is_pausing: bool) {
        let changes: Vec<_> = {
            let mut throws = self.throws.lock();
            throws.pauses_left = MOST_PAUSES;
            let counts = std::mem::take(&mut throws.counts);
            let thrown = throws.recent.iter().filter(|throw| counts.contains_key(&throw.site));
            let thrown: Vec<_> = thrown.map(|throw| (throw.site.clone(), throw.is_told, throw.function)).collect();
            let change = |(site, is_told, function): (Site, bool, _)| match is_told {
                true => Some((site, None)),
                false => (!throws.routine.insert(site.clone())).then_some((site, function)),
            };
            thrown.into_iter().filter_map(change).collect()
        };
        changes.iter().for_each(|(site, function)| self.set_muted(site, *function));
        self.set_pausing(is_pausing);
    }
}

impl Capture {
    /// For the start of an action, and for its end.
    pub(crate) fn pause_at_throws(&self, tab: TabId, is_pausing: bool) {
        self.feeds_of(tab).iter().for_each(|feed| feed.close_round(is_pausing));
    }

    /// What the app's own code has thrown since then and kept to itself, at places that have not done so before. Those
    /// that `is_shown` takes count as told.
    pub(crate) fn take_swallowed(
        &self,
        tab: TabId,
        since: Millis,
        is_shown: impl Fn(&Swallowed) -> bool,
    ) -> Vec<Swallowed> {
        let mut taken = Vec::new();
        for feed in self.feeds_of(tab) {
            let Throws { recent, routine, .. } = &mut *feed.throws.lock();
            for throw in
                recent.iter_mut().filter(|it| it.swallowed.at >= since && !it.is_told && !routine.contains(&it.site))
            {
                let is_apps = throw
                    .swallowed
                    .stack
                    .first()
                    .is_some_and(|top| !is_in_dependency(top) && top.script == throw.site.0);
                if is_apps && is_shown(&throw.swallowed) {
                    throw.is_told = true;
                    taken.push(throw.swallowed.clone());
                }
            }
        }
        taken
    }
}
