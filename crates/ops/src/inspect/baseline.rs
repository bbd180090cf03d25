//! Keeping how a page was under a name, and comparing it later. A baseline is two artifacts: its outline and its picture.

use std::io::Write;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};
use tapline_engine::Tab;
use tapline_images::{Difference, compare_pngs};
use tapline_model::text::{count, quote};
use tapline_model::{Code, Context as _, Error, Node, Result, Target};
use tapline_page::{ScreenshotOptions, SnapshotOptions};

use crate::bulk::Bulk;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::pipeline::masked;
use crate::text::Text;
use crate::{Effect, Group, Needs, Spec};

const TOKENS: usize = 500_000;
const DIFFING: std::time::Duration = std::time::Duration::from_secs(2);

/// What `baseline-NAME.json` holds.
#[derive(Serialize, Deserialize)]
struct Kept {
    target: Option<Target>,
    full_page: bool,
    outline: String,
}

/// Save the page's snapshot and screenshot under a name, for `baseline_diff`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct BaselineSave {
    /// Letters, digits, - and _.
    name: String,
    /// Only this element.
    target: Option<Target>,
    /// Picture the whole page, not just the viewport.
    #[serde(default)]
    full_page: bool,
    /// Replace a baseline of that name.
    #[serde(default)]
    overwrite: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct BaselineSaved {
    name: String,
    lines: usize,
    /// The screenshot.
    path: PathBuf,
}

impl Operation for BaselineSave {
    const SPEC: Spec =
        Spec::destroys("baseline_save", Group::Inspect).in_flows().needs(Needs::Tab).example(r#"{"name":"cart"}"#);
    type Output = BaselineSaved;

    fn effect(&self) -> Effect {
        // Like a screenshot, it only adds artifacts.
        if self.overwrite { Effect::Destroys } else { Effect::Reads }
    }

    async fn run(self, cx: &Context) -> Result<BaselineSaved> {
        let Self { name, mut target, full_page, overwrite } = self;
        let ([record, path], tab) = (files(cx, &name)?, cx.tab()?);
        if record.exists() && !overwrite {
            return Err(Error::new(Code::Exists, format!("a baseline is named {name}"))
                .hint("choose another name, or set overwrite"));
        }
        if let Some(by_ref) = target.as_ref().filter(|target| target.has_ref()) {
            target = tab.durable(by_ref).await?.or(target);
        }
        let kept = Kept { outline: outline(cx, &tab, &target).await?, target, full_page };
        let text = serde_json::to_vec(&kept).or_code(Code::Internal, "writing the baseline")?;
        // Both are drafted before either replaces anything.
        let mut drafts = Vec::new();
        for (file, bytes) in [(&path, picture(&tab, &kept).await?), (&record, text)] {
            let mut draft =
                cx.namespace()?.artifacts.begin_replacing(&file.file_name().unwrap_or_default().to_string_lossy())?;
            draft.file.write_all(&bytes).or_code(Code::Storage, format_args!("cannot write {}", file.display()))?;
            drafts.push(draft);
        }
        for draft in drafts {
            draft.finish()?;
        }
        Ok(BaselineSaved { name, lines: kept.outline.lines().count(), path })
    }
}

impl Output for BaselineSaved {
    fn render(&self, out: &mut Text) {
        say!(out, "saved baseline {}: {} and {}", self.name, count(self.lines, "line"), self.path.display());
    }
}

/// Compare the page with a saved baseline, by structure or by pixels.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct BaselineDiff {
    /// The baseline.
    name: String,
    /// Compare the screenshots, not the snapshots.
    #[serde(default)]
    pixels: bool,
    /// How far a pixel's red, green or blue may be off, from 0 to 255 (8).
    tolerance: Option<u8>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct BaselineDifference {
    name: String,
    /// How many lines or pixels differ.
    changed: u64,
    /// Lines that went (-) and came (+).
    lines: Option<Bulk>,
    /// How many pixels were compared.
    pixels: Option<u64>,
    /// Such as `800×600 to 800×900`.
    resized: Option<String>,
    /// x, y, width and height of a box around all changed pixels.
    region: Option<Vec<u32>>,
    /// A picture with those pixels in red.
    path: Option<PathBuf>,
}

impl Operation for BaselineDiff {
    const SPEC: Spec =
        Spec::reads("baseline_diff", Group::Inspect).needs(Needs::Tab).example(r#"{"name":"cart","pixels":true}"#);
    type Output = BaselineDifference;

    async fn run(self, cx: &Context) -> Result<BaselineDifference> {
        let ([record, path], artifacts, name) = (files(cx, &self.name)?, &cx.namespace()?.artifacts, self.name);
        let Ok(record) = tokio::fs::read(record).await else {
            let all = artifacts.list();
            let names: Vec<_> =
                all.iter().filter_map(|it| it.name.strip_prefix("baseline-")?.strip_suffix(".json")).collect();
            let hint = if names.is_empty() {
                "save one with baseline_save".into()
            } else {
                format!("there are: {}", names.join(", "))
            };
            return Err(Error::new(Code::NotFound, format!("no baseline is named {name}")).hint(hint));
        };
        let (kept, tab): (Kept, _) =
            (serde_json::from_slice(&record).or_code(Code::Storage, "the baseline is damaged")?, cx.tab()?);
        if !self.pixels {
            let now = outline(cx, &tab, &kept.target).await?;
            let diff = TextDiff::configure().timeout(DIFFING).diff_lines(&kept.outline, &now);
            let changes = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal);
            let lines: Vec<_> = changes.map(|change| format!("{} {}", change.tag(), change.value().trim())).collect();
            let (changed, lines) = (lines.len() as u64, Some(Bulk::of(cx, "difference.diff", lines.join("\n"))?));
            return Ok(BaselineDifference { name, changed, lines, ..Default::default() });
        }
        let before =
            tokio::fs::read(&path).await.or_code(Code::NotFound, format_args!("cannot read {}", path.display()))?;
        let (after, tolerance) = (picture(&tab, &kept).await?, self.tolerance.unwrap_or(8));
        let compared = tokio::task::spawn_blocking(move || compare_pngs(&before, &after, tolerance));
        let Difference { size_before: was, size_after: is, changed_pixels, total_pixels, marked } =
            compared.await.or_code(Code::Internal, "comparing")??;
        Ok(BaselineDifference {
            name,
            changed: changed_pixels,
            lines: None,
            pixels: Some(total_pixels),
            resized: (was != is).then(|| format!("{}×{} to {}×{}", was.0, was.1, is.0, is.1)),
            region: marked.as_ref().map(|marked| marked.region.to_vec()),
            path: marked
                .map(|marked| artifacts.save("difference", "png", &marked.png).map(|saved| saved.path))
                .transpose()?,
        })
    }
}

impl Output for BaselineDifference {
    fn render(&self, out: &mut Text) {
        let Self { name, changed, .. } = self;
        match (self.pixels, self.region.as_deref(), &self.path) {
            _ if *changed == 0 => say!(out, "the same as baseline {name}"),
            (Some(total), Some([x, y, width, height]), Some(path)) => {
                let share = *changed as f64 * 100.0 / total as f64;
                say!(
                    out,
                    "{changed} pixels ({share:.2}%) differ from {name}, within {width}×{height} at {x},{y}: {}",
                    path.display()
                );
            }
            _ => say!(out, "differs from {name} in {}", count(*changed as usize, "line")),
        }
        self.resized.iter().for_each(|sizes| say!(out, "the size went from {sizes}"));
        self.lines.iter().for_each(|lines| lines.render(out));
    }
}

fn files(cx: &Context, name: &str) -> Result<[PathBuf; 2]> {
    if !(1..=80).contains(&name.len())
        || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    {
        return Err(Error::invalid(format!("{} is no name for a baseline", quote(name, 80)))
            .hint("use up to 80 letters, digits, - and _"));
    }
    let folder = cx.namespace()?.artifacts.made_folder()?;
    Ok(["json", "png"].map(|extension| folder.join(format!("baseline-{name}.{extension}"))))
}

async fn picture(tab: &Tab, Kept { target, full_page, .. }: &Kept) -> Result<Vec<u8>> {
    let options = ScreenshotOptions { target: target.clone(), full_page: *full_page, ..Default::default() };
    Ok(tab.guard(tab.page().screenshot(&options)).await?.original.bytes)
}

/// The snapshot without what differs from one visit to the next.
async fn outline(cx: &Context, tab: &Tab, target: &Option<Target>) -> Result<String> {
    fn steady(node: &mut Node) {
        node.element.reference = None;
        node.states.retain(|state| state != "focused");
        node.inline.iter_mut().for_each(steady);
    }
    let options = SnapshotOptions { target: target.clone(), budget: TOKENS, ..Default::default() };
    let mut nodes = masked(cx, &tab.guard(tab.page().snapshot(&options)).await?.nodes)?;
    nodes.iter_mut().for_each(steady);
    Ok(nodes.iter().map(|node| format!("{node}\n")).collect())
}
