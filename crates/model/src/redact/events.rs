//! Masking an event before anything cuts, quotes or judges it.

use std::borrow::Cow;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Redactor;
use super::names::{Class, classify};
use crate::{
    Action, ActionRecord, Body, Cause, CodeEvent, Element, Entry, Event, Exchange, Frame, Headers, Node, ProcessChange,
    RenderEvent, TabEvent, Target,
};

impl Redactor {
    pub fn event(&self, event: &mut Event) {
        match &mut event.entry {
            Entry::Action(record) => self.action(record),
            Entry::Request(exchange) => self.exchange(exchange),
            Entry::Message(message) => {
                self.each(&mut message.event);
                if message.binary {
                    self.base64(&mut message.data);
                } else {
                    self.each([&mut message.data]);
                }
            }
            Entry::Console(entry) => {
                self.each([&mut entry.text]);
                self.stack(&mut entry.stack);
                for cause in &mut entry.causes {
                    self.each([&mut cause.text]);
                    self.stack(&mut cause.stack);
                }
            }
            Entry::Statement(statement) => self.statement(statement),
            Entry::Probe(hit) => self.stack(std::slice::from_mut(&mut hit.frame)),
            Entry::Process(event) => {
                self.each([&mut event.command]);
                if let ProcessChange::Unrouted { stack, .. } = &mut event.change {
                    self.stack(stack);
                }
            }
            Entry::Code(CodeEvent::BuildError(error)) => self.each([&mut error.message]),
            Entry::Code(CodeEvent::Stale { process, .. }) => self.each(process),
            Entry::Code(CodeEvent::Updated { .. } | CodeEvent::Unchecked) => {}
            Entry::Render(news) => match &mut **news {
                RenderEvent::State { from, to, .. } => {
                    self.variable(from);
                    self.variable(to);
                }
                RenderEvent::Loop { frame, .. } => self.stack(frame.as_mut_slice()),
                RenderEvent::Overflow { element, .. } => self.each([element]),
            },
            Entry::Navigation(navigation) => self.each([&mut navigation.url]),
            Entry::Dialog(dialog) => self.each([&mut dialog.message]),
            Entry::Tab(TabEvent::Opened { url, .. }) => self.each([url]),
            Entry::Tab(_) => {}
            Entry::Change(change) => self.node(&mut change.node),
            Entry::Gap(gap) => self.each([&mut gap.reason]),
        }
    }

    pub(super) fn in_place(&self, class: Option<Class>, text: &mut String) {
        if let Cow::Owned(masked) = self.under(class, text) {
            *text = masked;
        }
    }

    /// Masks all of a value, whatever it looks like. An empty one stays, since that it is empty is worth knowing.
    /// So does a flow's `${VARIABLE}`.
    pub(super) fn whole(&self, value: &mut String) {
        let name = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        if !value.is_empty()
            && self.hides(super::SecretKind::Passwords)
            && !name.is_some_and(|name| super::is_secret_name(name) || name.starts_with("SECRET"))
        {
            *value = self.mask(value);
        }
    }

    fn each<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        texts.into_iter().for_each(|text| self.in_place(None, text));
    }

    fn base64(&self, data: &mut String) {
        if let Ok(bytes) = BASE64_STANDARD.decode(&data)
            && let Cow::Owned(overwritten) = self.overwritten(&bytes)
        {
            *data = BASE64_STANDARD.encode(overwritten);
        }
    }

    fn exchange(&self, exchange: &mut Exchange) {
        self.each([&mut exchange.url]);
        self.content(&mut exchange.request_headers, &mut exchange.request_body);
        if let Some(response) = &mut exchange.response {
            self.content(&mut response.headers, &mut response.body);
            self.headers(&mut response.trailers);
        }
        self.each(exchange.rpc.as_mut().map(|rpc| &mut rpc.message));
        if let Some(failure) = &mut exchange.failure {
            self.each([&mut failure.text]);
            if let Cause::Cors { parameter, .. } = &mut failure.cause {
                self.each([parameter]);
            }
        }
        exchange.initiator.iter_mut().for_each(|initiator| self.stack(&mut initiator.stack));
        self.each(exchange.stream.as_mut().and_then(|stream| stream.close.as_mut()).map(|close| &mut close.reason));
    }

    pub fn headers(&self, headers: &mut Headers) {
        headers.0.iter_mut().for_each(|header| self.named_value(&header.name, &mut header.value));
    }

    /// The value of a header, a field or a key of this name.
    pub fn named_value(&self, name: &str, value: &mut String) {
        self.in_place(self.masking.classify(name), value);
    }

    /// What a control holds, if the control is sensitive.
    pub fn control_value(&self, control: &Element, value: &mut Option<String>) {
        if control.sensitive
            && let Some(value) = value
        {
            self.whole(value);
        }
    }

    fn content(&self, headers: &mut Headers, body: &mut Body) {
        self.headers(headers);
        // A form that uploads a file is binary as a whole, and may still hold a password.
        let is_form = headers.get("content-type").is_some_and(|kind| kind.starts_with("multipart/"));
        let text = body.text_in(headers).or_else(|| is_form.then(|| String::from_utf8_lossy(&body.bytes)));
        if let Some(Cow::Owned(masked)) = text.as_deref().map(|text| self.text(text)) {
            body.bytes = masked.into();
        }
    }

    pub(super) fn stack(&self, stack: &mut [Frame]) {
        for frame in stack {
            self.each([&mut frame.url, &mut frame.function].into_iter().chain(&mut frame.code));
            self.each(frame.original.as_mut().map(|original| &mut original.file));
            frame.variables.iter_mut().for_each(|variable| self.variable(variable));
        }
    }

    fn node(&self, node: &mut Node) {
        self.control(Some(&mut node.element), &mut node.value);
        self.each(&mut node.states);
        node.inline.iter_mut().for_each(|child| self.node(child));
    }

    fn control(&self, element: Option<&mut Element>, value: &mut Option<String>) {
        if let Some(element) = &element {
            self.control_value(element, value);
        }
        self.each(element.map(|element| &mut element.name).into_iter().chain(value));
    }

    pub(super) fn action(&self, record: &mut ActionRecord) {
        let touched = &record.touched;
        let element = |index: usize| touched.get(index).and_then(|touched| touched.element.as_ref());
        match &mut record.action {
            Action::Navigate(navigate) => self.each([&mut navigate.url]),
            Action::Click(click) => self.target(&mut click.target),
            Action::Hover { target } => self.target([target]),
            Action::Scroll(scroll) => self.target(&mut scroll.target),
            Action::Press(press) => {
                if press.key.chars().count() == 1 && element(0).is_some_and(|element| element.sensitive) {
                    self.whole(&mut press.key);
                }
                self.target(&mut press.target);
            }
            Action::Fill { fields } => {
                for (index, field) in fields.iter_mut().enumerate() {
                    // A fill that failed reached no element, which leaves only its target to go by.
                    let by_target = || field.target.as_ref().is_some_and(|target| names_secret(&target.to_string()));
                    if element(index).map_or_else(by_target, |element| element.sensitive) {
                        self.whole(&mut field.value);
                    }
                    self.each([&mut field.value]);
                    self.target(&mut field.target);
                }
            }
            Action::Dialog(answer) => self.each(&mut answer.text),
            Action::Evaluate(script) => {
                self.each([&mut script.expression]);
                self.target(&mut script.target);
            }
            Action::Drag(drag) => self.target(drag.target.iter_mut().chain(&mut drag.to)),
            Action::Touch(touch) => self.target(&mut touch.target),
            Action::Exhaust(exhaust) => self.target([&mut exhaust.target]),
            Action::Upload(upload) => self.target(&mut upload.target),
            Action::DomEdit(edit) => {
                self.each(edit.text.iter_mut().chain(&mut edit.html));
                edit.attributes.iter_mut().for_each(|(name, value)| self.named_value(name, value));
                self.target([&mut edit.target]);
            }
            Action::CssEdit(edit) => {
                self.each(edit.properties.values_mut().chain([&mut edit.selector]));
                self.target(&mut edit.target);
            }
            Action::Edit(edit) => {
                self.each(edit.edits.iter_mut().flat_map(|splice| [&mut splice.was, &mut splice.text]));
                self.target(&mut edit.target);
            }
        }
        for touched in &mut record.touched {
            self.control(touched.element.as_mut(), &mut touched.value);
            self.each(&mut touched.note);
            self.target(&mut touched.durable);
        }
        self.target(&mut record.refused_for);
        record.error.iter_mut().for_each(|error| self.each([&mut error.message].into_iter().chain(&mut error.hint)));
    }

    pub(super) fn target<'a>(&self, targets: impl IntoIterator<Item = &'a mut Target>) {
        for target in targets {
            if let Some(masked) = self.parsed(&target.to_string(), "css=") {
                *target = masked;
            }
        }
    }

    /// The masked form of a string that has a grammar, if it needs masking. Where a mask breaks the grammar, all of
    /// it is masked, behind a `prefix` that makes that readable again.
    pub(super) fn parsed<T: FromStr>(&self, source: &str, prefix: &str) -> Option<T> {
        let Cow::Owned(masked) = self.text(source) else { return None };
        masked.parse().or_else(|_| format!("{prefix}{}", self.mask(source)).parse()).ok()
    }
}

/// A target such as `textbox "Password"` or `css=#new-password`.
pub(super) fn names_secret(target: &str) -> bool {
    matches!(classify(target), Some(Class::Secret | Class::Token))
}
