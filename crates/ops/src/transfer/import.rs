//! Rules from a file, from text or from captured traffic: all of them, or none.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::rule_files::{self, Document};
use tapline_engine::{Author, Draft, Identity, ImportCounts, ImportMode, Namespace};
use tapline_formats::{Captured, Format, Imported, Note, Origin, replay};
use tapline_model::text::{count, head, inline};
use tapline_model::{Code, Error, Filter, RequestId, Result, RuleId, has_mask, is_default};
use tapline_rules::Rule;

use super::notes::Notes;
use super::off_thread;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rules::{refuse_masks, secrets};
use crate::text::Text;
use crate::{Effect, Group, Spec};

const ROWS: usize = 8;
const PREVIEW_ROWS: usize = 30;

/// Make rules from HAR, OpenAPI, WireMock, Postman, Mockoon and other tools' files, or from captured requests.
///
/// It also reads tapline's own files, MockPro's, Bruno's, Insomnia's, and Playwright's traces.
/// Give one of `path`, `url`, `text`, `filter` and `request`. All of it is imported or none, as one change that can be undone.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleImport {
    /// A file, a WireMock root folder or a Bruno collection. On the command line, `-` is standard input.
    path: Option<PathBuf>,
    /// Or where to get the document.
    url: Option<String>,
    /// Or the document itself, as JSON or YAML.
    text: Option<String>,
    /// Or the captured requests that match, e.g. /api/* since:a4.
    filter: Option<Filter>,
    /// Or one captured request, such as `r12`.
    request: Option<RequestId>,
    /// Told from the content when absent.
    format: Option<Format>,
    /// `merge` (the default) updates a rule that has the same `when`, scenario state and name; `append` always adds;
    /// `replace` first deletes every rule, or with `group` that group's.
    #[serde(default)]
    mode: ImportMode,
    /// Say what would happen, and change nothing.
    #[serde(default)]
    preview: bool,
    /// Put them all in this group.
    group: Option<String>,
    /// Add these tags to each.
    #[serde(default)]
    tags: Vec<String>,
    /// `keep`, `drop` to match on any origin, another origin, or `OLD=NEW` pairs. Dropped by default for OpenAPI and collections.
    origin: Option<String>,
    /// For traffic: more query parameters and body fields not to match on, such as `cursor`, `meta.sent` or `x_*`.
    #[serde(default)]
    ignore: Vec<String>,
    /// For OpenAPI: another number gives other data.
    #[serde(default)]
    seed: u64,
    /// For OpenAPI: paths like /pets and /pets/{id} create, read, update and delete.
    #[serde(default)]
    stateful: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ImportedRules {
    /// Absent for captured requests.
    #[serde(default, skip_serializing_if = "is_default")]
    format: Option<Format>,
    #[serde(default, skip_serializing_if = "is_default")]
    preview: bool,
    #[serde(flatten)]
    counts: ImportCounts,
    /// How many of them are switched off.
    off: usize,
    /// The first that are switched on, as they are tried.
    rules: Vec<Brief>,
    left_out: Notes,
    warnings: Notes,
    /// The secrets that the rules' answers have stand-ins for.
    #[serde(default, skip_serializing_if = "is_default")]
    replaced: Notes,
    /// The switch for all rules is off.
    #[serde(default, skip_serializing_if = "is_default")]
    all_off: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Brief {
    /// Absent in a preview.
    #[serde(default, skip_serializing_if = "is_default")]
    id: Option<RuleId>,
    summary: String,
}

impl Operation for RuleImport {
    const SPEC: Spec = Spec::destroys("rule_import", Group::Rules).example(r#"{"path":"openapi.yaml","group":"API"}"#);
    type Output = ImportedRules;

    fn effect(&self) -> Effect {
        match (self.preview, self.mode) {
            (true, _) if self.url().is_none() => Effect::Reads,
            (false, ImportMode::Replace) => Effect::Destroys,
            _ => Effect::Acts,
        }
    }

    fn check(&self, _: &Context) -> Result<()> {
        match [
            self.path.is_some(),
            self.url.is_some(),
            self.text.is_some(),
            self.filter.is_some(),
            self.request.is_some(),
        ]
        .iter()
        .filter(|given| **given)
        .count()
        {
            1 => self.origin().map(drop),
            _ => Err(Error::invalid("give one of path, url, text, filter and request")),
        }
    }

    async fn run(self, cx: &Context) -> Result<ImportedRules> {
        let (namespace, author) = (cx.namespace()?, Author::of(&cx.client));
        let (preview, mode, group, writer) = (self.preview, self.mode, self.group.clone(), author.clone());
        let captured = match (&self.filter, self.request) {
            (Some(filter), _) => Some(namespace.timeline.traffic(filter).await?),
            (_, Some(id)) => Some(namespace.timeline.traffic_of(id).await?),
            _ => None,
        };
        let fetched = match self.url() {
            Some(url) => Some(rule_files::fetch(&cx.client, url).await?),
            None => None,
        };
        let read = move |client: &Identity, namespace: &Namespace| {
            self.read(captured, fetched.as_ref().map(AsRef::as_ref), client, namespace, &writer)
        };
        let (format, Imported { groups, rules, left_out, warnings, replaced }) = off_thread(cx, read).await?;
        let shown =
            rules.iter().enumerate().filter(|(_, rule)| rule.enabled).take(if preview { PREVIEW_ROWS } else { ROWS });
        let shown: Vec<_> = shown.map(|(place, rule)| (place, rule.summary(namespace.redactor()))).collect();
        let off = rules.iter().filter(|rule| !rule.enabled).count();
        let apply = move |book: &mut Draft| book.import(groups, rules, mode, group.as_deref());
        let (counts, ids) = match preview {
            true => off_thread(cx, |_, namespace| apply(&mut Draft::clone(&namespace.rules.book()))).await?,
            false => namespace.rules.change(author, apply).await?,
        };
        Ok(ImportedRules {
            format,
            preview,
            counts,
            off,
            rules: shown
                .into_iter()
                .map(|(place, summary)| Brief { id: (!preview).then(|| ids[place]), summary })
                .collect(),
            left_out: Notes::of(left_out),
            warnings: Notes::of(warnings),
            replaced: Notes::of(replaced),
            all_off: namespace.rules.set().off,
        })
    }
}

impl RuleImport {
    /// It may be given in place of a path too.
    fn url(&self) -> Option<&str> {
        let is_url = |path: &&str| path.starts_with("http://") || path.starts_with("https://");
        self.url.as_deref().or(self.path.as_ref().and_then(|path| path.to_str()).filter(is_url))
    }

    fn origin(&self) -> Result<Option<Origin>> {
        self.origin.as_deref().map(str::parse).transpose().map_err(|error: Error| error.within("origin"))
    }

    fn options(&self) -> Result<rule_files::Options> {
        let ignore = self.ignore.iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_owned()).collect();
        let origin = self.origin()?;
        Ok(rule_files::Options { format: self.format, origin, ignore, seed: self.seed, stateful: self.stateful })
    }

    /// The rules, ready to be stored.
    fn read(
        &self,
        captured: Option<Vec<Captured>>,
        fetched: Option<&[u8]>,
        client: &Identity,
        namespace: &Namespace,
        author: &Author,
    ) -> Result<(Option<Format>, Imported)> {
        let options = self.options()?;
        let (format, mut imported, folder) = match captured {
            Some(captured) => (None, replay::rules(&captured, &options.for_traffic(), namespace.redactor()), None),
            None => {
                let document = match (fetched, &self.path) {
                    (Some(bytes), _) => Document::Fetched(bytes),
                    (None, Some(path)) => Document::Path(path),
                    (None, None) => Document::Text(self.text.as_deref().unwrap_or_default()),
                };
                let file = rule_files::read(document, &options, &client.files(), namespace.redactor())?;
                (Some(file.format), file.imported, file.folder)
            }
        };
        let (book, mut known) = (namespace.rules.book(), None);
        let mut admit = |(place, mut rule): (usize, Rule)| {
            let about = format!("rule {} ({})", place + 1, head(&rule.when.reach(), 100));
            if serde_json::to_string(&rule).is_ok_and(|text| has_mask(&text)) {
                let mut value = json!(rule);
                known.get_or_insert_with(|| secrets(&book, namespace.redactor())).restore(&mut value);
                rule = Rule::read(&value).map_err(|error| error.within(&about))?;
                if refuse_masks(&rule).is_err() {
                    imported.left_out.push(Note::new(about, "it matches on a masked value: put the value there, or *"));
                    return Ok(None);
                }
                let is_masked = has_mask(&value["then"].to_string());
                imported
                    .warnings
                    .extend(is_masked.then(|| Note::new(&about, "it holds a mask, which is served as it is written")));
            }
            rule.group = self.group.clone().or(rule.group).filter(|name| !name.trim().is_empty());
            let tags: Vec<_> = self.tags.iter().filter(|tag| !rule.tags.contains(tag)).cloned().collect();
            rule.tags.0.extend(tags);
            author.admit(rule, folder.as_deref(), None).map(Some).map_err(|error| error.within(about))
        };
        let rules = std::mem::take(&mut imported.rules).into_iter().enumerate();
        imported.rules = rules.filter_map(|rule| admit(rule).transpose()).collect::<Result<_>>()?;
        if imported.rules.is_empty() {
            return Err(nothing(imported.left_out));
        }
        imported.groups.retain(|_| self.group.is_none());
        Ok((format, imported))
    }
}

fn nothing(left_out: Vec<Note>) -> Error {
    let message = match &left_out[..] {
        [] => "it holds nothing to make a rule of".to_owned(),
        [Note { about, why }] => format!("{about} cannot become a rule: {why}"),
        _ => format!("none of it can become a rule\n{}", Notes::of(left_out).lines().join("\n")),
    };
    Error::new(Code::NotFound, message)
}

impl Output for ImportedRules {
    fn render(&self, out: &mut Text) {
        let ImportCounts { added, updated, unchanged, deleted } = self.counts;
        let (total, left_out) = (added + updated + unchanged, self.left_out.count);
        let parts = [
            (added, "added"),
            (updated, "updated"),
            (unchanged, "unchanged"),
            (self.off, "switched off"),
            (deleted, "deleted"),
            (left_out, "left out"),
        ];
        let parts: Vec<_> = parts.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}")).collect();
        let verb = if self.preview { "would import" } else { "imported" };
        let from = self.format.map_or("the timeline".into(), |format| tapline_model::name_of(&format));
        say!(out, "{verb} {} from {from}: {}", count(total, "rule"), parts.join(", "));
        self.left_out.render(out, "left out ");
        self.warnings.render(out, "");
        self.replaced.render(out, "");
        if self.all_off {
            out.line("! all rules are switched off");
        }
        for Brief { id, summary } in &self.rules {
            say!(out, "{}{}", id.map(|id| format!("{id} ")).unwrap_or_default(), inline(summary, 200));
        }
        match total - self.rules.len() {
            0 => {}
            more if self.preview => say!(out, "… {more} more"),
            more => say!(out, "… {more} more: {}", out.call("rules", json!({}))),
        }
    }
}
