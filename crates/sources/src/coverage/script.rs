//! From V8's counts for a script to marks in the files that it was made from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::checkpoints::Checkpoint;
use super::counts::{Counts, Function};
use super::flow::{Evidence, Flow, Sightings};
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
    pub checkpoints: Vec<Checkpoint>,
    /// The lines of the change had no checkpoints yet when this ran.
    pub is_unchecked: bool,
    /// Node says that its own code ran to its end.
    pub has_finished: bool,
}

/// A piece of code: its offset in the script, and its line and column in its source.
#[derive(Clone, Copy)]
struct Place {
    offset: u32,
    line: u32,
    column: u32,
}

/// A script's text as V8 measures it.
struct Units {
    all: Vec<u16>,
    line_starts: Vec<u32>,
}

impl ScriptRuns {
    pub fn new(text: Arc<str>, map: Option<Arc<SourceMap>>, files: Vec<(Option<u32>, String)>) -> Self {
        Self { text, map, files, counts: Vec::new(), checkpoints: Vec::new(), is_unchecked: false, has_finished: false }
    }

    /// Only the files in `changed` get marks, and with `only_loading` their functions get none. A file that has been edited
    /// since is left out.
    pub fn by_file(&self, project: &Project, changed: &[String], only_loading: bool) -> Vec<(String, FileRuns)> {
        let units = Units::of(&self.text);
        let counts = Counts::of(&self.counts, units.all.len() as u32);
        let of_changed = self.files.iter().filter(|(_, file)| changed.contains(file));
        let mut places = self.places(&units, of_changed.clone().next().is_some());
        let offsets = of_changed.filter_map(|(index, _)| places.get(index)).flatten().map(|place| place.offset);
        let wanted = offsets.clone().min().zip(offsets.max());
        let flow = wanted.and_then(|wanted| Flow::of(&units.all, wanted, &counts, &self.sightings(&units)));

        let mut found = Vec::new();
        for (index, file) in &self.files {
            let (Some(places), Some(version)) = (places.remove(index), project.read(file)) else { continue };
            let compiled = index.map_or(Some(&*self.text), |index| self.map.as_ref()?.text(index));
            let other = compiled.filter(|text| !text.is_empty() && Digest::of(text) != version.digest);
            if other.is_some_and(|text| project.has_held(file, Digest::of(text))) {
                continue;
            }
            let extent = (places[0].offset, places[places.len() - 1].offset);
            let was_called = !only_loading && places.iter().any(|place| counts.was_called_at(place.offset, extent));
            let mut runs = FileRuns { was_called, ..FileRuns::default() };
            let mut lines = BTreeMap::new();
            for place in places.iter().filter(|_| changed.contains(file)) {
                let mark = match flow.as_ref().map_or(Evidence::Unknown, |flow| flow.at(place.offset)) {
                    _ if only_loading && !counts.is_loading_at(place.offset, extent) => Mark::Uncalled,
                    Evidence::Reached => Mark::Ran,
                    Evidence::Unknown if self.is_unchecked => Mark::Unchecked,
                    Evidence::Unknown => Mark::Doubtful,
                    Evidence::Missed => Mark::Skipped,
                    Evidence::Uncalled => Mark::Uncalled,
                };
                // A step of the build may have moved lines, and kept no map.
                let in_file = || other.map_or(Some(place.line), |text| line_like(text, place.line, &version.text));
                if let Some(line) = *lines.entry(place.line).or_insert_with(in_file) {
                    runs.mark((line, place.column), mark);
                }
            }
            found.push((file.clone(), runs));
        }
        found
    }

    fn sightings(&self, units: &Units) -> Sightings {
        let line_starts = units.v8_line_starts();
        let located = |it: &Checkpoint| Some((line_starts.get(it.line as usize)?.saturating_add(it.column), it.hits));
        Sightings { hits: self.checkpoints.iter().filter_map(located).collect(), has_finished: self.has_finished }
    }

    /// By source, in the script's order. Finding the lines of templates takes a pass over the whole script.
    fn places(&self, units: &Units, needs_templates: bool) -> BTreeMap<Option<u32>, Vec<Place>> {
        let mut places = BTreeMap::<_, Vec<Place>>::new();
        let Some(map) = &self.map else {
            for token in javascript::tokens(&self.text).into_iter().filter(javascript::Token::is_code) {
                let Some(offset) = units.offset_of(token.line - 1, token.column) else { continue };
                places.entry(None).or_default().push(Place { offset, line: token.line, column: token.column });
            }
            return places;
        };
        let wanted: BTreeSet<u32> = self.files.iter().filter_map(|(index, _)| *index).collect();
        let tokens = if needs_templates { javascript::tokens(&self.text) } else { Vec::new() };
        let template_lines: BTreeSet<u32> =
            tokens.iter().filter(|it| it.is_in_template).map(|it| it.line - 1).collect();
        // esbuild maps the start of each line, also inside a template, to the last place of the line before.
        let is_in_template = |(line, column)| column == 0 && template_lines.contains(&line);
        let mut mappings = map.mappings().filter(|mapped| !is_in_template(mapped.in_script())).peekable();
        while let Some(mapped) = mappings.next() {
            if !wanted.contains(&mapped.source_index()) {
                continue;
            }
            let (line, column) = mapped.in_script();
            let own = places.entry(Some(mapped.source_index())).or_default();
            if let Some(offset) = units.offset_of(line, column).and_then(|offset| units.code_at(offset)) {
                own.pop_if(|last| last.offset == offset);
                own.push(Place { offset, line: mapped.line(), column: mapped.column() });
            }
            // The text of a template is not mapped, but keeps its lines.
            let next_line = mappings.peek().map_or(u32::MAX, |next| next.in_script().0);
            for text_line in (line + 1..=next_line).take_while(|line| template_lines.contains(line)) {
                let Some(offset) = units.offset_of(text_line, 0) else { break };
                own.push(Place { offset, line: mapped.line() + text_line - line, column: 0 });
            }
        }
        places.retain(|_, own| !own.is_empty());
        places
    }
}

impl Units {
    fn of(text: &str) -> Self {
        let all: Vec<u16> = text.encode_utf16().collect();
        let breaks = all.iter().zip(1..).filter(|(unit, _)| **unit == u16::from(b'\n'));
        let line_starts = [0].into_iter().chain(breaks.map(|(_, next)| next)).collect();
        Self { all, line_starts }
    }

    /// To V8, a carriage return of its own ends a line too, and so do Unicode's separators, also inside a string.
    fn v8_line_starts(&self) -> Vec<u32> {
        let ends_line = |at: &usize| match self.all[*at] {
            0x0d => self.all.get(at + 1) != Some(&0x0a),
            unit => matches!(unit, 0x0a | 0x2028 | 0x2029),
        };
        [0].into_iter().chain((0..self.all.len()).filter(ends_line).map(|at| at as u32 + 1)).collect()
    }

    /// Both are counted from 0.
    fn offset_of(&self, line: u32, column: u32) -> Option<u32> {
        Some(self.line_starts.get(line as usize)?.saturating_add(column))
    }

    /// The offset of the word or the literal that is here, after any spaces.
    fn code_at(&self, offset: u32) -> Option<u32> {
        let mut from_there = self.all.get(offset as usize..)?.iter().zip(offset..);
        let (unit, offset) = from_there.find(|(unit, _)| **unit != u16::from(b' '))?;
        char::from_u32((*unit).into()).is_some_and(javascript::starts_code).then_some(offset)
    }
}
