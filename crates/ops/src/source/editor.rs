//! Reading and editing a Monaco or CodeMirror editor in the page.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Query, Tab};
use tapline_model::text::{count, inline};
use tapline_model::{
    Action, ActionId, Code, Edit, Entry, Error, EventId, PatchId, Result, Splice, Target, has_mask, is_default,
};
use tapline_page::{Document, document_hash};
use tapline_proof::step::{Meaning, Outcome};
use tapline_sources::patch::{self, RangeEdit};

use crate::arguments::check_count;
use crate::context::Context;
use crate::effects::Effects;
use crate::operation::{Operation, Output};
use crate::rows::Excerpt;
use crate::text::Text;
use crate::{Effect, Group, Needs, Spec};

const MOST_EDITS: usize = 100;

/// Read a Monaco or CodeMirror 6 editor: its text, and the hash that an edit needs.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct EditorRead {
    /// The editor, or an element in or around it. Needed if the page has several, or it is in a frame or a shadow root.
    target: Option<Target>,
    /// How many characters to skip.
    #[serde(default)]
    offset: usize,
    /// The most characters to show; 0 for no text.
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct EditorState {
    /// `monaco` or `codemirror`.
    editor: String,
    #[serde(default, skip_serializing_if = "is_default")]
    target: Option<Target>,
    #[serde(default, skip_serializing_if = "is_default")]
    language: Option<String>,
    hash: String,
    /// In UTF-16 units, with one for a line break.
    length: usize,
    lines: usize,
    /// Its start and its end.
    selection: Vec<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    readonly: bool,
    /// A mask is not as long as its secret, so offsets after it cannot be counted from `content`.
    #[serde(default, skip_serializing_if = "is_default")]
    masked: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    content: Option<Excerpt>,
}

/// Change the text of a Monaco or CodeMirror 6 editor, as one undo step.
///
/// Every range counts in the document as it was read. Nothing is saved or reloaded, unless the page does that itself.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct EditorEdit {
    /// The document's hash, from `editor_read` or the last edit. If it has changed since, nothing is done.
    hash: String,
    /// Each with `start` and `end`, or `find`, and the new `text`.
    edits: Vec<RangeEdit>,
    /// The editor, as `editor_read` takes it.
    target: Option<Target>,
    /// Show the diff, and change nothing.
    #[serde(default)]
    preview: bool,
}

/// Take back a patch, if the document is still as the patch left it.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct EditorRollback {
    /// The patch, such as `p7`.
    patch: PatchId,
    /// The editor, if the patch's own target no longer finds it.
    target: Option<Target>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Patched {
    /// Absent in a preview.
    #[serde(skip_serializing_if = "is_default")]
    patch: Option<PatchId>,
    /// Of the edited document.
    hash: String,
    /// The document's hash once the page had settled, if the page changed it again.
    #[serde(skip_serializing_if = "is_default")]
    later_hash: Option<String>,
    /// Only in a preview.
    #[serde(skip_serializing_if = "is_default")]
    diff: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effects: Option<Effects>,
}

async fn read(tab: &Tab, target: Option<&Target>) -> Result<Document> {
    tab.guard(tab.page().read_editor(target)).await
}

impl Operation for EditorRead {
    const SPEC: Spec = Spec::reads("editor_read", Group::Source).needs(Needs::Tab).example(r#"{"target":"e7"}"#);
    type Output = EditorState;

    async fn run(self, cx: &Context) -> Result<EditorState> {
        let Document { editor, text, language, selection, readonly } = read(&*cx.tab()?, self.target.as_ref()).await?;
        let shown = cx.namespace()?.redactor().text(&text);
        let content = (self.limit != Some(0)).then(|| Excerpt::of(cx, &shown, self.offset, self.limit)).transpose()?;
        let (hash, length, lines) = (document_hash(&text), text.encode_utf16().count(), text.split('\n').count());
        let (target, masked) = (self.target, content.is_some() && shown != text && has_mask(&shown));
        Ok(EditorState { editor, target, language, hash, length, lines, selection, readonly, masked, content })
    }
}

impl Operation for EditorEdit {
    const SPEC: Spec = Spec::acts("editor_edit", Group::Source)
        .needs(Needs::Action)
        .example(r#"{"hash":"9f2c41d07be3","edits":[{"find":"plan.name","text":"plan?.name"}]}"#);
    type Output = Patched;

    fn effect(&self) -> Effect {
        if self.preview { Effect::Reads } else { Effect::Acts }
    }

    fn check(&self, _: &Context) -> Result<()> {
        check_count("edits", self.edits.len(), 1, MOST_EDITS)?;
        patch::check(&self.edits)
    }

    fn meaning(&self) -> Meaning {
        if self.preview {
            return Meaning::Reads;
        }
        Meaning::Input(Action::Edit(Edit { target: self.target.clone(), ..Edit::default() }))
    }

    async fn run(self, cx: &Context) -> Result<Patched> {
        let (tab, redactor, hash) = (cx.tab()?, cx.namespace()?.redactor(), self.hash.trim().to_lowercase());
        let document = read(&tab, self.target.as_ref()).await?;
        document.check_editable(&hash)?;
        let edits = patch::splices(&self.edits, &document.text, redactor)?;
        let after = document.edited(&edits)?;
        if after == document.text {
            return Err(Error::invalid("the edits would change nothing"));
        }
        if self.preview {
            let diff = patch::diff(&document.text, &after, redactor);
            return Ok(Patched { hash: document_hash(&after), diff, ..Patched::default() });
        }
        apply(cx, &tab, Edit { target: self.target, hash, edits, result: document_hash(&after), reverts: None }).await
    }
}

impl Operation for EditorRollback {
    const SPEC: Spec = Spec::acts("editor_rollback", Group::Source).needs(Needs::Action).example(r#"{"patch":"p7"}"#);
    type Output = Patched;

    async fn run(self, cx: &Context) -> Result<Patched> {
        let (namespace, id) = (cx.namespace()?, EventId::Action(ActionId(self.patch.0)));
        let event = namespace.timeline.read_unmasked(Query::id(id)).await?.events.pop();
        let made = event.and_then(|event| match event.entry {
            Entry::Action(record) if record.error.is_none() => Some((event.tab, record.action)),
            _ => None,
        });
        let Some((tab, Action::Edit(edit))) = made else {
            let error = Error::new(Code::NotFound, format!("there is no patch {}, or it has expired", self.patch));
            return Err(error.next("see what was done", "timeline", json!({})));
        };
        let (tab, target) = (namespace.tabs.get(&cx.client, cx.named_tab().or(tab))?, self.target.or(edit.target));
        match document_hash(&read(&tab, target.as_ref()).await?.text) {
            now if now == edit.result => {}
            now if now == edit.hash => {
                return Err(Error::new(
                    Code::Conflict,
                    format!("the document is already as it was before {}", self.patch),
                ));
            }
            _ => {
                let error = Error::new(Code::Conflict, format!("the document has changed since {}", self.patch));
                return Err(error.hint("roll back later patches first"));
            }
        }
        let (edits, reverts) = (Splice::undoing(&edit.edits), Some(self.patch));
        apply(cx, &tab, Edit { target, hash: edit.result, edits, result: edit.hash, reverts }).await
    }
}

/// A patch has its action's number.
async fn apply(cx: &Context, tab: &Tab, edit: Edit) -> Result<Patched> {
    let (target, hash) = (edit.target.clone(), edit.result.clone());
    let effects = cx.perform_in(tab, Action::Edit(edit)).await?;
    // The editor may have gone with its page, which the effects tell.
    let now = read(tab, target.as_ref()).await.ok().map(|document| document_hash(&document.text));
    let (patch, later_hash) = (Some(PatchId(effects.id().0)), now.filter(|now| *now != hash));
    Ok(Patched { patch, hash, later_hash, diff: Vec::new(), effects: Some(effects) })
}

impl Output for EditorState {
    fn render(&self, out: &mut Text) {
        let mut facts = vec![self.editor.clone()];
        facts.extend(self.language.as_ref().map(|language| inline(language, 40)));
        facts.extend(self.readonly.then(|| "read-only".to_owned()));
        facts.extend([format!("hash {}", self.hash), count(self.lines, "line"), format!("length {}", self.length)]);
        facts.extend(match self.selection[..] {
            [start, end] if start != end => Some(format!("selected {start} to {end}")),
            _ => self.selection.first().map(|at| format!("cursor at {at}")),
        });
        out.line(facts.join(", "));
        if self.masked {
            out.line("masks shift the offsets after them, so edit with find");
        }
        let args = self.target.as_ref().map_or(json!({}), |target| json!({ "target": target }));
        self.content.iter().for_each(|content| content.render(out, "editor_read", args.clone()));
    }
}

impl Output for Patched {
    fn render(&self, out: &mut Text) {
        match self.patch {
            Some(patch) => say!(out, "patch {patch}, hash {}", self.hash),
            None => say!(out, "nothing was changed; the hash would be {}", self.hash),
        }
        self.later_hash.iter().for_each(|hash| say!(out, "! the page then changed the document, whose hash is {hash}"));
        out.block(&self.diff.join("\n"));
        self.effects.iter().for_each(|effects| effects.render(out));
    }

    fn outcome(&self) -> Outcome {
        let own = self.effects.as_ref().map_or(Outcome::passed(), Output::outcome);
        if self.later_hash.is_some() { Outcome { action: own.action, ..Outcome::failed_if(true) } } else { own }
    }
}
