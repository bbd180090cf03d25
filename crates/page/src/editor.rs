//! The document of a code editor in the page: reading it, and changing it only from a known state to a known state.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tapline_model::{Code, Context, Edit, Error, Result, Script, Splice, Target};

use crate::{Page, despite_navigation, link};

/// In UTF-16 units.
const LONGEST: usize = 2_000_000;
const DEADLINE: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
pub struct Document {
    /// `monaco` or `codemirror`.
    pub editor: String,
    pub text: String,
    pub language: Option<String>,
    /// Its start and its end.
    pub selection: Vec<usize>,
    pub readonly: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Refusal {
    None,
    Several,
    Private,
    Large,
    Malformed,
    Changed,
}

/// The start of the text's SHA-256.
pub fn document_hash(text: &str) -> String {
    Sha256::digest(text)[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Document {
    pub fn check_editable(&self, hash: &str) -> Result<()> {
        if self.readonly {
            Err(Error::new(Code::NotActionable, "the editor is read-only"))
        } else if document_hash(&self.text) != hash {
            Err(Refusal::Changed.into())
        } else {
            Ok(())
        }
    }

    pub fn edited(&self, edits: &[Splice]) -> Result<String> {
        let text =
            Splice::apply(edits, &self.text).ok_or_else(|| Error::invalid("the edits do not fit the document"))?;
        if text.encode_utf16().count() > LONGEST { Err(Refusal::Large.into()) } else { Ok(text) }
    }
}

impl Page {
    pub async fn read_editor(&self, target: Option<&Target>) -> Result<Document> {
        self.operate(target, json!({})).await
    }

    /// Succeeds only if the editor then holds exactly the text that the edit describes.
    pub async fn edit(&self, edit: &Edit) -> Result<()> {
        let before = self.read_editor(edit.target.as_ref()).await?;
        before.check_editable(&edit.hash)?;
        let wanted = before.edited(&edit.edits)?;
        let change = |it: &Splice| json!({ "start": it.start, "end": it.end(), "text": it.text });
        let request = json!({ "expected": before.text, "changes": edit.edits.iter().map(change).collect::<Value>() });
        match self.operate(edit.target.as_ref(), request).await?.text {
            text if text == wanted => Ok(()),
            text if text == before.text => {
                Err(Error::new(Code::NotActionable, "the page refused the edit, or undid it"))
            }
            _ => Err(Error::new(Code::Conflict, "the page altered the edit, so the document is not as was asked")
                .next("see what it holds", "editor_read", json!({}))),
        }
    }

    pub(crate) async fn operate(&self, target: Option<&Target>, mut request: Value) -> Result<Document> {
        request["longest"] = LONGEST.into();
        let script = Script { target: target.cloned(), ..Script::default() };
        let stage = despite_navigation(|| self.stage(&script, DEADLINE)).await?;
        let answer = stage.call_with_element(&link::EDITORS, request).await?;
        let unreadable = "reading the editor's answer";
        match answer.get("refusal") {
            Some(refusal) => Err(Refusal::deserialize(refusal).or_code(Code::ScriptFailed, unreadable)?.into()),
            None => serde_json::from_value(answer).or_code(Code::ScriptFailed, unreadable),
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let name_it = |error: Self| error.next("give an element in the editor as target", "snapshot", json!({}));
        match refusal {
            Refusal::None => name_it(Self::new(Code::NotFound, "no Monaco or CodeMirror 6 editor is there")),
            Refusal::Several => name_it(Self::new(Code::Ambiguous, "more than one editor is there")),
            Refusal::Private => Self::new(Code::NotActionable, "the page keeps this editor's object to itself")
                .hint("the app can register it: (window[Symbol.for('tapline.editors')] ??= new Set()).add(editor)"),
            Refusal::Large => Self::new(Code::TooLarge, format!("a document may take {LONGEST} UTF-16 units")),
            Refusal::Malformed => Self::new(Code::NotActionable, "the document holds half of a character"),
            Refusal::Changed => Self::new(
                Code::Conflict,
                "the document does not have that hash, so nothing was changed",
            )
            .next("read it again", "editor_read", json!({})),
        }
    }
}
