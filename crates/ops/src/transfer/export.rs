//! Rules to a file, for a repository or for another tool.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_engine::rule_files::wiremock::{self, BODIES, Exported, MAPPINGS_FILE};
use tapline_engine::{Files, Identity, Namespace, WriteOptions};
use tapline_formats::document::{self, ListText};
use tapline_formats::{mockpro, native};
use tapline_model::text::count;
use tapline_model::{Code, Error, Result, RuleId, is_default};
use tapline_rules::json::write_pretty;

use super::masking::Masking;
use super::notes::Notes;
use super::{check_unmasked, off_thread};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rules::Selection;
use crate::text::Text;
use crate::{Effect, Group, Spec};

/// A longer document would not fit in a reply.
const PRINTED: (usize, usize) = (5000, 200);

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
        let rules: Vec<_> = selection.of(&book)?.iter().map(|ranked| &ranked.live.rule).collect();
        if rules.is_empty() {
            return Err(Error::new(Code::NotFound, "there is no rule to export").next("list them", "rules", json!({})));
        }
        let ends_in_json =
            self.path.as_ref().and_then(|path| path.extension()).is_some_and(|end| end.eq_ignore_ascii_case("json"));
        let (format, chosen) =
            (self.format.unwrap_or(if ends_in_json { Target::Json } else { Target::Yaml }), rules.len());
        let root = self.path.as_deref().filter(|_| format == Target::WireMock && !ends_in_json);
        let main = root.map(|root| root.join(MAPPINGS_FILE)).or(self.path.clone());
        let mut masking = Masking { client, namespace, is_on: !self.unmasked, has_masked: false, notes: Vec::new() };
        let (mut list, mut place) = (ListText::new(format == Target::Yaml), 0);
        let list_name = if format == Target::WireMock { "mappings" } else { "rules" };
        let put = &mut |mut item: Value| {
            masking.value(&format!("/{list_name}/{place}"), &mut item);
            place += 1;
            list.push(item)
        };
        let Exported { mut document, mut bodies, lost, left_out } = match format {
            Target::WireMock => wiremock::write(&rules, &files, root.is_some(), put)?,
            Target::MockPro => {
                let (document, lost, left_out) = mockpro::write(&rules, book.groups(), put)?;
                Exported { document, lost, left_out, ..Exported::default() }
            }
            Target::Yaml | Target::Json => {
                // With no folder to start from, paths stay whole.
                let full = main.as_deref().map(|path| files.resolved(path)).unwrap_or_default();
                let document = native::write(&rules, book.groups(), full.parent().unwrap_or(&full), put)?;
                Exported { document, ..Exported::default() }
            }
        };
        masking.value("", &mut document);
        bodies.iter_mut().for_each(|(name, bytes)| masking.body(name, bytes));
        let (text, mut printed) = (list.finish(document)?, None);
        // The dashboard downloads a file.
        let prints = !matches!(client.front, tapline_engine::Front::Dashboard);
        let path = match main {
            Some(main) => {
                let bodies =
                    bodies.into_iter().filter_map(|(name, bytes)| Some((root?.join(BODIES).join(name), bytes)));
                let written = self.write_all(bodies.chain([(main, text.into_bytes())]), &files)?;
                Some(root.map_or(written, |root| files.resolved(root)))
            }
            None if prints && text.len() <= PRINTED.0 && text.lines().count() <= PRINTED.1 => {
                printed = document::parse_exactly(text.as_bytes())?.as_object().cloned();
                None
            }
            None => Some(
                namespace
                    .artifacts
                    .save("rules", if format == Target::Yaml { "yaml" } else { "json" }, text.as_bytes())?
                    .path,
            ),
        };
        Ok(ExportedRules {
            format,
            rules: chosen - left_out.len(),
            left_out,
            path,
            document: printed,
            masked: masking.has_masked,
            replaced: Notes::of(masking.notes),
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
