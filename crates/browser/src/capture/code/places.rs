//! Giving a stack, a function or a component its place in the original source.

use std::sync::Arc;

use regex::Regex;
use tapline_cdp::{Session, SessionId};
use tapline_model::{Frame, Original};
use tapline_page::{CodeAt, Source};
use tapline_sources::{is_in_dependency, main_frame_index};

use super::script::position;
use crate::capture::protocol::page_frames;
use crate::capture::{Capture, Feed};

impl Feed {
    /// Marks what a frame's script alone tells of it.
    pub(in crate::capture) fn mark(&self, stack: &mut [Frame]) {
        let scripts = self.scripts.lock();
        for frame in stack {
            if let Some(script) = scripts.holding(frame) {
                (frame.library, frame.minified) = (script.is_library, script.is_minified());
            }
        }
    }

    /// The stack with original places. An error's gets the text of its main frame's line, and its libraries' places
    /// too, whose maps are large. `None` if nothing can be added.
    pub(in crate::capture) fn map_stack(
        self: &Arc<Self>,
        mut stack: Vec<Frame>,
        is_error: bool,
    ) -> Option<impl Future<Output = Vec<Frame>> + use<>> {
        self.mark(&mut stack);
        // Looked up now: by the time the future runs, the page may have navigated.
        let holding =
            |frame: &Frame| self.scripts.lock().holding(frame).filter(|script| is_error || !script.is_library);
        let scripts: Vec<_> = stack.iter().map(holding).collect();
        let feed = self.clone();
        scripts.iter().flatten().any(|script| is_error || script.has_map() || script.is_apps_own()).then_some(
            async move {
                for (frame, script) in stack.iter_mut().zip(&scripts) {
                    if let Some(script) = script {
                        script.locate(frame, &feed).await;
                    }
                }
                let main = main_frame_index(&stack);
                if let Some(script) = scripts[main].as_ref().filter(|_| is_error) {
                    stack[main].code = script.code(&stack[main], &feed).await;
                }
                stack
            },
        )
    }

    /// Where the app declares a function, a class or a constant of that name, if it does so once.
    pub(in crate::capture) async fn declaration(&self, name: &str) -> Option<Frame> {
        let name_pattern = regex::escape(name);
        let declares = Regex::new(&format!(r"\b(?:function|class|const|let|var)\s+{name_pattern}\b")).ok()?;
        let project = self.capture.owner.project();
        let mut found = self.loaded_files().await.into_iter().filter_map(|loaded| {
            let text = project.last_read(&loaded.file)?.text;
            // Vue and Svelte name a component after its file.
            let is_named =
                [".vue", ".svelte"].iter().any(|end| format!("/{}", loaded.file).ends_with(&format!("/{name}{end}")));
            let line = if is_named { 0 } else { text.lines().position(|line| declares.is_match(line))? };
            Some(Original { file: loaded.file, line: line as u32 + 1, column: 1 })
        });
        let only = found.next().filter(|_| found.next().is_none())?;
        Some(Frame { function: name.to_owned(), original: Some(only), ..Frame::default() })
    }

    async fn function_at(self: &Arc<Self>, start: &CodeAt) -> Option<Frame> {
        let script = self.scripts.lock().by_id.get(&start.script_id).cloned()?;
        let (url, script_id) = (script.url.clone(), start.script_id.clone());
        let (line, column) = (start.line_number + 1, start.column_number + 1);
        let mut frame = Frame { url, line, column, script: script_id, ..Frame::default() };
        self.mark(std::slice::from_mut(&mut frame));
        if script.is_library || position(&frame) < script.start() {
            return Some(frame);
        }
        script.locate(&mut frame, self).await;
        // A function that a compiler made, such as a template's, starts at no place of the source, but its body does.
        if frame.original.is_none()
            && let Some(map) = script.map(self).await
            && let Some(first) = map.mappings().find(|mapped| mapped.in_script() >= script.offset(&frame))
            && first.in_script().0 <= script.offset(&frame).0 + 3
            && script.start() == (0, 0)
        {
            (frame.line, frame.column) = (first.in_script().0 + 1, first.in_script().1 + 1);
            script.locate(&mut frame, self).await;
        }
        Some(frame)
    }
}

impl Capture {
    /// Gives the start of a function, as a profile tells it, its original place and name.
    pub(crate) async fn map_function(&self, session: &Session, frame: &mut Frame) {
        let Some(feed) = self.feed_of(session.id()) else { return };
        let Some(script) = feed.scripts.lock().holding(frame) else { return };
        script.locate(frame, &feed).await;
        // It points at the parameters, and a declared name stands just before them.
        let column = frame.column.saturating_sub(frame.function.len() as u32);
        let name = Frame { column, ..frame.clone() };
        if !frame.function.is_empty()
            && position(&name) >= script.start()
            && let Some(mapped) = script.mapped(&name, &feed).await
            && let Some(original) = mapped.name_at(script.offset(&name).1 + 1)
        {
            frame.function = original.to_owned();
        }
    }

    pub(crate) async fn function_at(&self, session: &SessionId, start: &CodeAt) -> Option<Frame> {
        self.feed_of(session)?.function_at(start).await
    }

    /// The surest of what a framework tells: the place itself, the first frame of a stack past the framework's own, or a
    /// function's start. With a file alone, the line is that of its template, or 0.
    pub(crate) async fn place_of(&self, session: &SessionId, source: &Source) -> Option<Frame> {
        let feed = self.feed_of(session)?;
        let named = async |line| {
            let (project, name) = (self.owner.project(), source.file.clone()?);
            let find = move || {
                let file = project.find(&name, None);
                let text = file.as_ref().filter(|_| line == 0).and_then(|file| project.read(file));
                let template =
                    text.and_then(|version| version.text.lines().position(|line| line.starts_with("<template")));
                (file.unwrap_or(name), template.map_or(line, |index| index as u32 + 1))
            };
            let (file, line) = tokio::task::spawn_blocking(find).await.ok()?;
            let mut frame = Frame { original: Some(Original { file, line, column: 0 }), ..Frame::default() };
            frame.library = is_in_dependency(&frame);
            Some(frame)
        };
        if let Some(line) = source.line {
            return named(line).await;
        }
        // The first frame is that of React's `jsx`, and the second its caller.
        let caller = source.stack.iter().flat_map(|stack| page_frames(tapline_sources::stack::parse_v8(stack))).nth(1);
        if let Some(mut caller) = caller {
            feed.mark(std::slice::from_mut(&mut caller));
            return match feed.map_stack(vec![caller.clone()], false) {
                Some(mapping) => mapping.await.pop(),
                None => Some(caller),
            };
        }
        let start = match &source.function {
            Some(start) => feed.function_at(start).await,
            None => None,
        };
        match start {
            Some(frame) if frame.original.is_some() || source.file.is_none() => Some(frame),
            _ => named(0).await,
        }
    }
}
