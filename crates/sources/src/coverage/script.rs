//! From V8's counts for a script to marks in the files that it was made from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checkpoints::{Checkpoint, Evidence, Located, Trail};
use super::{FileRuns, Mark, javascript};
use crate::project::{Digest, line_like};
use crate::{Project, SourceMap};

/// As the DevTools protocol has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Function {
    pub function_name: String,
    /// The first is the function's own. One inside another overrides it.
    pub ranges: Vec<Range>,
}

/// In UTF-16 units.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Range {
    pub start_offset: u32,
    pub end_offset: u32,
    pub count: u64,
}

/// One script, and what ran of it.
#[derive(Clone)]
pub struct ScriptRuns {
    pub text: Arc<str>,
    pub map: Option<Arc<SourceMap>>,
    /// The project's files in it, each with its index in the map, or with none if the script is that file.
    pub files: Vec<(Option<u32>, String)>,
    /// Each has what ran since the one before.
    pub counts: Vec<Vec<Function>>,
    /// They were set before any of that ran.
    pub checkpoints: Vec<Checkpoint>,
}

type Span = (u32, u32);

/// Where each stretch of the script starts, with the value of the innermost span that holds it.
struct Stretches<T>(Vec<(u32, Option<T>)>);

impl<T: Copy> Stretches<T> {
    /// Of two equal spans, the later is the inner one.
    fn of(mut spans: Vec<(Span, T)>) -> Self {
        spans.sort_by_key(|((start, end), _)| (*start, std::cmp::Reverse(*end)));
        let (mut stretches, mut open) = (Vec::new(), Vec::<(u32, T)>::new());
        for span in spans.into_iter().map(Some).chain([None]) {
            let start = span.map_or(u32::MAX, |((start, _), _)| start);
            while let Some((end, _)) = open.pop_if(|(end, _)| *end <= start) {
                stretches.push((end, open.last().map(|(_, value)| *value)));
            }
            if let Some(((_, end), value)) = span {
                stretches.push((start, Some(value)));
                open.push((end, value));
            }
        }
        Self(stretches)
    }

    fn at(&self, offset: u32) -> Option<T> {
        self.0[..self.0.partition_point(|(start, _)| *start <= offset)].last()?.1
    }
}

impl Function {
    fn span(&self) -> Option<Span> {
        self.ranges.first().map(|range| (range.start_offset, range.end_offset))
    }

    /// A script's own code has no name, and a bundler names a module's function after its path.
    fn may_be_module(&self) -> bool {
        self.function_name.is_empty() || self.function_name.contains(['/', ' '])
    }
}

impl ScriptRuns {
    pub fn new(text: Arc<str>, map: Option<Arc<SourceMap>>, files: Vec<(Option<u32>, String)>) -> Self {
        Self { text, map, files, counts: Vec::new(), checkpoints: Vec::new() }
    }

    /// With `only_loading`, the functions that were called are left out. A file that has been edited since is too.
    pub fn by_file(&self, project: &Project, only_loading: bool) -> Vec<(String, FileRuns)> {
        let functions = || self.counts.iter().flatten();
        let spans: BTreeSet<Span> = functions().filter_map(Function::span).collect();
        let was_entered = |function: &&Function| function.ranges.iter().any(|range| range.count > 0);
        let called: BTreeSet<Span> = functions().filter(was_entered).filter_map(Function::span).collect();
        let innermost = Stretches::of(spans.iter().map(|span| (*span, *span)).collect());
        let counts: Vec<_> = self.counts.iter().map(|functions| what_ran(functions, &spans)).collect();

        let count_at = |offset: u32| counts.iter().filter_map(|ran| ran.at(offset)).sum::<u64>();

        let units: Vec<u16> = self.text.encode_utf16().collect();
        let breaks = units.iter().zip(1..).filter(|(unit, _)| **unit == u16::from(b'\n'));
        let line_starts: Vec<u32> = [0].into_iter().chain(breaks.map(|(_, next)| next)).collect();
        let (mut places, mut found) = (self.places(&units, &line_starts), Vec::new());
        for (index, file) in &self.files {
            let (Some(places), Some(version)) = (places.remove(index), project.read(file)) else { continue };
            let compiled = index.map_or(Some(&*self.text), |index| self.map.as_ref()?.text(index));
            let other = compiled.filter(|text| !text.is_empty() && Digest::of(text) != version.digest);
            if other.is_some_and(|text| project.has_held(file, Digest::of(text))) {
                continue;
            }
            let (first, last) = (places[0].0, places[places.len() - 1].0);
            let modules = functions().filter(|it| it.may_be_module()).filter_map(Function::span);
            let modules: BTreeSet<Span> = modules.filter(|(start, end)| *start <= first && last < *end).collect();
            let (mut runs, mut lines) = (FileRuns::default(), BTreeMap::new());
            let texts: Vec<&str> = other.unwrap_or(&version.text).lines().collect();
            let mut located = BTreeMap::<Option<Span>, Vec<Located>>::new();
            for (offset, line, is_reached) in self.checkpoints_in(*index, &line_starts) {
                let has_call = texts.get(line as usize - 1).is_some_and(|text| text.contains(')'));
                // A `return` has a place just past its end, where V8 counts the code that follows.
                let is_at_code = units.get(offset as usize).is_some_and(|unit| starts_code(*unit));
                let is_counted = count_at(if is_at_code { offset } else { offset.saturating_sub(1) }) > 0;
                let checkpoint = Located { offset, line, is_reached, is_counted, has_call };
                located.entry(innermost.at(offset)).or_default().push(checkpoint);
            }
            let trails: BTreeMap<_, _> =
                located.into_iter().map(|(function, own)| (function, Trail::of(own))).collect();
            for (offset, line, column) in places {
                let function = innermost.at(offset);
                let evidence = trails.get(&function).and_then(|trail| trail.evidence(offset, line));
                let is_loading = function.is_some_and(|span| modules.contains(&span));
                let counts_here = (is_loading || !only_loading) && evidence != Some(Evidence::Missed);
                let count = if counts_here { count_at(offset) } else { 0 };
                let has_run = count > 0;
                let mark = match function.is_some_and(|span| called.contains(&span)) && (is_loading || !only_loading) {
                    _ if has_run && evidence == Some(Evidence::Doubtful) => Mark::Doubtful,
                    _ if has_run => Mark::Ran,
                    true => Mark::Skipped,
                    false => Mark::Uncalled,
                };
                // A step of the build may have moved lines, and kept no map.
                let in_file = || other.map_or(Some(line), |text| line_like(text, line, &version.text));
                if let Some(line) = *lines.entry(line).or_insert_with(in_file) {
                    runs.mark((line, column), mark);
                    runs.reached.extend((has_run && evidence == Some(Evidence::Reached)).then_some(line));
                    let most = runs.counts.entry((line, column)).or_default();
                    *most = count.max(*most);
                    runs.was_called |= has_run && !is_loading;
                }
            }
            found.push((file.clone(), runs));
        }
        found
    }

    /// For each in that source: its offset in the script, its line in the source, and whether it was reached.
    fn checkpoints_in(&self, source: Option<u32>, line_starts: &[u32]) -> Vec<(u32, u32, bool)> {
        let locate = |&Checkpoint { line, column, reached }: &Checkpoint| {
            let in_source = match &self.map {
                Some(map) => map.lookup(line + 1, column + 1).filter(|at| Some(at.source_index()) == source)?.line(),
                None => line + 1,
            };
            Some((line_starts.get(line as usize)?.saturating_add(column), in_source, reached))
        };
        self.checkpoints.iter().filter_map(locate).collect()
    }

    /// By source, in the script's order: the offset of each piece of code, with its line and column there.
    fn places(&self, units: &[u16], line_starts: &[u32]) -> BTreeMap<Option<u32>, Vec<(u32, u32, u32)>> {
        let mut places = BTreeMap::<_, Vec<_>>::new();
        let Some(map) = &self.map else {
            for token in javascript::tokens(&self.text).into_iter().filter(javascript::Token::is_code) {
                let offset = line_starts[token.line as usize - 1] + token.column;
                places.entry(None).or_default().push((offset, token.line, token.column));
            }
            return places;
        };
        let wanted: BTreeSet<u32> = self.files.iter().filter_map(|(index, _)| *index).collect();
        for mapped in map.mappings().filter(|mapped| wanted.contains(&mapped.source_index())) {
            let (line, column) = mapped.in_script();
            let Some(offset) = line_starts.get(line as usize).map(|start| start.saturating_add(column)) else {
                continue;
            };
            let mut from_there = units.get(offset as usize..).unwrap_or_default().iter().zip(offset..);
            let Some((unit, offset)) = from_there.find(|(unit, _)| **unit != u16::from(b' ')) else { continue };
            if starts_code(*unit) {
                let own = places.entry(Some(mapped.source_index())).or_default();
                // esbuild maps a line's indentation to the last place of the line before.
                own.pop_if(|(last, ..)| *last == offset);
                own.push((offset, mapped.line(), mapped.column()));
            }
        }
        places
    }
}

/// V8 leaves out a function that did not run if the one around it was only resumed, so `known` has those of all counts.
fn what_ran(functions: &[Function], known: &BTreeSet<Span>) -> Stretches<u64> {
    let told = functions.iter().flat_map(|function| &function.ranges);
    let told = told.map(|range| ((range.start_offset, range.end_offset), range.count));
    Stretches::of(known.iter().map(|span| (*span, 0)).chain(told).collect())
}

fn starts_code(unit: u16) -> bool {
    char::from_u32(unit.into()).is_some_and(javascript::starts_code)
}
