//! From V8's counts for a script to marks in the files that it was made from.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checkpoints::{Checkpoint, Evidence, Located, SourceLine, Trail};
use super::counts::{Counts, Function};
use super::outline::Outline;
use super::stretches::Span;
use super::{FileRuns, Mark, javascript};
use crate::project::{Digest, line_like};
use crate::{Project, SourceMap};

/// One script, and what ran of it.
#[derive(Clone)]
pub struct ScriptRuns {
    pub text: Arc<str>,
    pub map: Option<Arc<SourceMap>>,
    /// The project's files in it, each with its index in the map, or with none if the script is that file.
    pub files: Vec<(Option<u32>, String)>,
    /// Each has what ran since the one before.
    pub counts: Vec<Vec<Function>>,
    /// Absent unless they were set before any of that ran.
    pub checkpoints: Option<Vec<Checkpoint>>,
    pub load: Load,
}

/// What is known, without checkpoints, of how a script's own code ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Load {
    Finished,
    /// An exception ended it, or may have.
    Failed,
    #[default]
    Unknown,
}

type Trails<'a> = BTreeMap<Option<Span>, Trail<'a>>;

impl ScriptRuns {
    pub fn new(text: Arc<str>, map: Option<Arc<SourceMap>>, files: Vec<(Option<u32>, String)>) -> Self {
        Self { text, map, files, counts: Vec::new(), checkpoints: None, load: Load::Unknown }
    }

    /// With `only_loading`, the functions that were called are left out. A file that has been edited since is too.
    pub fn by_file(&self, project: &Project, only_loading: bool) -> Vec<(String, FileRuns)> {
        let units: Vec<u16> = self.text.encode_utf16().collect();
        let breaks = units.iter().zip(1..).filter(|(unit, _)| **unit == u16::from(b'\n'));
        let line_starts: Vec<u32> = [0].into_iter().chain(breaks.map(|(_, next)| next)).collect();
        let counts = Counts::of(&self.counts);
        let outline = LazyCell::new(|| Outline::of(&self.text, &line_starts));
        let trails: Option<Trails> = self.checkpoints.as_ref().map(|all| {
            let located = self.by_function(all, &counts, &units, &line_starts).into_iter();
            located.filter_map(|(function, own)| Some((function, Trail::of(own, &counts, &outline)?))).collect()
        });

        let (mut places, mut found) = (self.places(&units, &line_starts), Vec::new());
        for (index, file) in &self.files {
            let (Some(places), Some(version)) = (places.remove(index), project.read(file)) else { continue };
            let compiled = index.map_or(Some(&*self.text), |index| self.map.as_ref()?.text(index));
            let other = compiled.filter(|text| !text.is_empty() && Digest::of(text) != version.digest);
            if other.is_some_and(|text| project.has_held(file, Digest::of(text))) {
                continue;
            }
            let extent = (places[0].0, places[places.len() - 1].0);
            let (mut runs, mut lines) = (FileRuns::default(), BTreeMap::new());
            for (offset, line, column) in places {
                let is_loading = counts.is_loading_at(offset, extent);
                let mark = match only_loading && !is_loading {
                    true => Mark::Uncalled,
                    false => self.mark_at(offset, (*index, line), is_loading, &counts, trails.as_ref()),
                };
                // A step of the build may have moved lines, and kept no map.
                let in_file = || other.map_or(Some(line), |text| line_like(text, line, &version.text));
                let Some(line) = *lines.entry(line).or_insert_with(in_file) else { continue };
                let count = if mark > Mark::Skipped { counts.at(offset) } else { 0 };
                let most = runs.counts.entry((line, column)).or_default();
                *most = count.max(*most);
                runs.mark((line, column), mark);
                // A bundle's own code only defines its modules.
                runs.has_loaded |=
                    self.load == Load::Finished && counts.body_at(offset).is_some_and(|body| body.0 == 0);
                runs.was_called |= count > 0 && !is_loading;
            }
            found.push((file.clone(), runs));
        }
        found
    }

    fn mark_at(
        &self,
        offset: u32,
        line: SourceLine,
        is_loading: bool,
        counts: &Counts,
        trails: Option<&Trails>,
    ) -> Mark {
        if counts.at(offset) == 0 {
            return if counts.is_called_at(offset) { Mark::Skipped } else { Mark::Uncalled };
        }
        let Some(trails) = trails else {
            return if is_loading && self.load != Load::Failed { Mark::Loaded } else { Mark::Unchecked };
        };
        // A function has no trail if V8 can break nowhere in it before or after the changed lines.
        match trails.get(&counts.body_at(offset)).map_or(Evidence::Passed, |trail| trail.evidence(offset, line)) {
            Evidence::Reached => Mark::Confirmed,
            Evidence::Passed => Mark::Ran,
            Evidence::Doubtful => Mark::Doubtful,
            Evidence::Missed => Mark::Skipped,
        }
    }

    fn by_function(
        &self,
        checkpoints: &[Checkpoint],
        counts: &Counts,
        units: &[u16],
        line_starts: &[u32],
    ) -> BTreeMap<Option<Span>, Vec<Located>> {
        let mut by_function = BTreeMap::<_, Vec<_>>::new();
        for &Checkpoint { line, column, reached } in checkpoints {
            let Some(place) = line_starts.get(line as usize).map(|start| start.saturating_add(column)) else {
                continue;
            };
            // A `return` has a place just past its end, where V8 counts the code that follows.
            let is_at_code = units.get(place as usize).is_some_and(|unit| starts_code(*unit));
            let counted_at = if is_at_code { place } else { place.saturating_sub(1) };
            // The browser does not break in static fields.
            if !reached && counts.is_static_field_at(counted_at) {
                continue;
            }
            let mapped = self.map.as_ref().and_then(|map| map.lookup(line + 1, column + 1));
            let line = mapped.map_or((None, line + 1), |at| (Some(at.source_index()), at.line()));
            // A script's last place is just past its end too.
            let function = counts.body_at(place).or(counts.body_at(counted_at));
            let counted_at = (counts.at(counted_at) > 0).then_some(counted_at);
            by_function.entry(function).or_default().push(Located {
                offset: place,
                counted_at,
                line,
                is_reached: reached,
            });
        }
        by_function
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

fn starts_code(unit: u16) -> bool {
    char::from_u32(unit.into()).is_some_and(javascript::starts_code)
}
