//! Rules to a file, for a repository or for another tool.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_engine::rule_files::wiremock::{self, BODIES, Exported, MAPPINGS_FILE};
use tapline_engine::{Files, Identity, Namespace, WriteOptions};
use tapline_formats::{Note, document, mockpro, native};
use tapline_model::text::count;
use tapline_model::{Code, Error, Redactor, Result, RuleId, is_default, is_secret_name};
use tapline_rules::json::{escape, write_pretty};

use super::notes::Notes;
use super::{check_unmasked, mask_emails_if_set, off_thread};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rules::Selection;
use crate::text::Text;
use crate::{Effect, Group, Spec};

/// A longer document would not fit in a reply.
const PRINTED: (usize, usize) = (5000, 200);
const MASKED: &str = "has a mask in place of";

/// Write rules as tapline's YAML or JSON, WireMock mappings, or MockPro rules. Secrets are masked.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleExport {
    /// The file to write; for WireMock, a path that does not end in .json is a root folder. When absent, the rules
    /// are printed or saved as an artifact.
    path: Option<PathBuf>,
    /// tapline's `yaml` when absent, or `json` for a path that ends so.
    format: Option<Target>,
    /// Only these rules.
    #[serde(default)]
    id: Vec<RuleId>,
    /// Only this group; `""` for the ungrouped rules.
    group: Option<String>,
    /// Only rules with this tag.
    tag: Option<String>,
    /// Only rules with this in their id, name, URL, group or tags.
    text: Option<String>,
    /// Replace files that exist.
    #[serde(default)]
    overwrite: bool,
    /// Keep the secrets. Only on the command line.
    #[serde(default)]
    unmasked: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Target {
    Yaml,
    Json,
    WireMock,
    MockPro,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ExportedRules {
    format: Target,
    /// How many were written.
    rules: usize,
    /// Those that the format cannot hold at all.
    #[serde(default, skip_serializing_if = "is_default")]
    left_out: Vec<RuleId>,
    #[serde(default, skip_serializing_if = "is_default")]
    path: Option<PathBuf>,
    /// The rules themselves, when they were not written to a file.
    #[serde(default, skip_serializing_if = "is_default")]
    document: Option<Map<String, Value>>,
    /// Something in them was masked.
    masked: bool,
    /// Where, and what it was.
    #[serde(default, skip_serializing_if = "is_default")]
    replaced: Notes,
    /// What the format cannot express.
    lost: Notes,
}

/// An artifact is part of a reply, so only a named file is a change.
pub(crate) fn effect(has_path: bool, overwrite: bool) -> Effect {
    match (has_path, overwrite) {
        (false, _) => Effect::Reads,
        (true, false) => Effect::Acts,
        (true, true) => Effect::Destroys,
    }
}

impl Operation for RuleExport {
    const SPEC: Spec = Spec::destroys("rule_export", Group::Rules)
        .in_flows()
        .example(r#"{"path":"tapline/checkout.yaml","group":"Checkout"}"#);
    type Output = ExportedRules;

    fn effect(&self) -> Effect {
        effect(self.path.is_some(), self.overwrite)
    }

    fn check(&self, cx: &Context) -> Result<()> {
        check_unmasked(self.unmasked, self.path.as_deref(), cx)
    }

    async fn run(self, cx: &Context) -> Result<ExportedRules> {
        off_thread(cx, move |client, namespace| self.export(client, namespace)).await
    }
}

impl RuleExport {
    fn export(&self, client: &Identity, namespace: &Namespace) -> Result<ExportedRules> {
        let (book, files) = (namespace.rules.book(), client.files());
        let selection = Selection {
            ids: self.id.clone(),
            group: self.group.clone(),
            tag: self.tag.clone(),
            text: self.text.clone(),
        };
        let rules: Vec<_> = selection.of(&book)?.iter().map(|ranked| ranked.live.rule.clone()).collect();
        if rules.is_empty() {
            return Err(Error::new(Code::NotFound, "there is no rule to export").next("list them", "rules", json!({})));
        }
        let ends_in_json =
            self.path.as_ref().and_then(|path| path.extension()).is_some_and(|end| end.eq_ignore_ascii_case("json"));
        let (format, chosen) =
            (self.format.unwrap_or(if ends_in_json { Target::Json } else { Target::Yaml }), rules.len());
        let root = self.path.as_deref().filter(|_| format == Target::WireMock && !ends_in_json);
        let main = root.map(|root| root.join(MAPPINGS_FILE)).or(self.path.clone());
        let Exported { mut document, mut bodies, lost, left_out } = match format {
            Target::WireMock => wiremock::write(&rules, &files, root.is_some()),
            Target::MockPro => {
                let (document, lost, left_out) = mockpro::write(&rules, book.groups());
                Exported { document, lost, left_out, ..Exported::default() }
            }
            Target::Yaml | Target::Json => {
                // With no folder to start from, paths stay whole.
                let full = main.as_deref().map(|path| files.resolved(path)).unwrap_or_default();
                Exported {
                    document: native::write(rules, book.groups(), full.parent().unwrap_or(&full)),
                    ..Exported::default()
                }
            }
        };
        let before = (document.clone(), bodies.clone());
        if !self.unmasked {
            namespace.redactor().json(&mut document);
            mask_emails_if_set(&mut document, client, namespace);
            for bytes in bodies.values_mut() {
                let masked = std::str::from_utf8(bytes).map(|text| namespace.redactor().text(text).into_owned());
                masked.into_iter().for_each(|masked| *bytes = masked.into());
            }
        }
        let masked = (&before.0, &before.1) != (&document, &bodies);
        let mut replaced = Vec::new();
        note_masks("", &before.0, &document, namespace.redactor(), &mut replaced);
        for ((name, was), _) in before.1.iter().zip(bodies.values()).filter(|((_, was), is)| was != is) {
            let names = namespace.redactor().secret_names("", &String::from_utf8_lossy(was));
            replaced.extend(Note::naming(format!("{BODIES}/{name}"), MASKED, names));
        }
        let text = format.text(&document)?;
        // The dashboard downloads a file.
        let prints = !matches!(client.front, tapline_engine::Front::Dashboard);
        let path = match main {
            Some(main) => {
                let bodies =
                    bodies.into_iter().filter_map(|(name, bytes)| Some((root?.join(BODIES).join(name), bytes)));
                let written = self.write_all(bodies.chain([(main, text.into_bytes())]), &files)?;
                Some(root.map_or(written, |root| files.resolved(root)))
            }
            None if prints && text.len() <= PRINTED.0 && text.lines().count() <= PRINTED.1 => None,
            None => Some(
                namespace
                    .artifacts
                    .save("rules", if format == Target::Yaml { "yaml" } else { "json" }, text.as_bytes())?
                    .path,
            ),
        };
        let document = document.as_object().filter(|_| path.is_none()).cloned();
        Ok(ExportedRules {
            format,
            rules: chosen - left_out.len(),
            left_out,
            path,
            document,
            masked,
            replaced: Notes::of(replaced),
            lost: Notes::of(lost),
        })
    }

    /// Gives the last one's full path. That one names the others, so it is never there without them. If one fails, the
    /// new ones before it are taken back.
    fn write_all(&self, all: impl Iterator<Item = (PathBuf, Vec<u8>)>, files: &Files) -> Result<PathBuf> {
        let options = WriteOptions { overwrite: self.overwrite, private: self.unmasked };
        let (mut created, mut last) = (Vec::new(), PathBuf::new());
        for (path, bytes) in all {
            let is_new = !files.resolved(&path).exists();
            match files.write(&path, &bytes, options) {
                Ok(written) => last = written,
                Err(error) => {
                    created.iter().for_each(|path| _ = std::fs::remove_file(path));
                    return Err(error);
                }
            }
            if is_new {
                created.push(last.clone());
            }
        }
        Ok(last)
    }
}

/// Adds a note for each value below `pointer` that masking changed.
fn note_masks(pointer: &str, was: &Value, is: &Value, redactor: &Redactor, notes: &mut Vec<Note>) {
    match (was, is) {
        _ if was == is => {}
        (Value::Array(was), Value::Array(is)) => {
            for (index, (was, is)) in was.iter().zip(is).enumerate() {
                note_masks(&format!("{pointer}/{index}"), was, is, redactor, notes);
            }
        }
        (Value::Object(was), Value::Object(is)) => {
            for (was, (key, is)) in was.values().zip(is) {
                note_masks(&format!("{pointer}/{}", escape(key)), was, is, redactor, notes);
            }
        }
        _ => {
            let key = pointer.rsplit('/').next().unwrap_or_default();
            let name = if is_secret_name(key) { key } else { "" };
            let mut names = redactor.secret_names(name, was.as_str().unwrap_or_default());
            if names.is_empty() {
                names.insert("its value".to_owned());
            }
            notes.extend(Note::naming(pointer, MASKED, names));
        }
    }
}

impl Target {
    fn text(self, document: &Value) -> Result<String> {
        if self == Self::Yaml { document::to_yaml(document) } else { Ok(write_pretty(document) + "\n") }
    }
}

impl Output for ExportedRules {
    fn render(&self, out: &mut Text) {
        if let Some(document) = &self.document {
            out.line(
                self.format.text(&document.clone().into()).unwrap_or_else(|error| format!("! {error}")).trim_end(),
            );
        }
        if let Some(path) = &self.path {
            say!(out, "exported {} to {}", count(self.rules, "rule"), path.display());
            if self.masked {
                out.line("secrets in them are masked; an import restores those that a stored rule still has");
            }
        }
        self.replaced.render(out, "");
        self.lost.render(out, "");
    }
}
