//! Lighthouse's scores, held against budgets, with the audits that cost the most.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_engine::Audit;
use tapline_model::text::{count, inline};
use tapline_model::{Code, Context as _, Error, Result, is_default, name_of};
use tapline_profiles::lighthouse_without_secrets;
use tapline_proof::step::Outcome;

use crate::arguments::{check_ms, check_range};
use crate::browser::destination;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

const TIMEOUT_MS: u64 = 180_000;
const MOST_AUDITS: usize = 10;
const METRICS: [(&str, &str); 5] = [
    ("FCP", "first-contentful-paint"),
    ("LCP", "largest-contentful-paint"),
    ("TBT", "total-blocking-time"),
    ("CLS", "cumulative-layout-shift"),
    ("Speed Index", "speed-index"),
];

/// Audit a page with the official Lighthouse, in a fresh browser.
///
/// That browser has none of the tab's cookies, mocks or emulation. It needs Node, and `lighthouse` on PATH.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Lighthouse {
    /// The page; by default the tab's.
    url: Option<String>,
    /// Only these.
    #[serde(default)]
    categories: Vec<AuditCategory>,
    /// What to audit it as (mobile).
    #[serde(default)]
    device: FormFactor,
    /// Take the median of this many runs, up to 5.
    runs: Option<u64>,
    /// The least score of each category, from 0 to 100, e.g. {"performance":80}.
    #[serde(default)]
    budgets: BTreeMap<String, f64>,
    /// The longest that one run may take (180000).
    timeout_ms: Option<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum AuditCategory {
    Performance,
    Accessibility,
    BestPractices,
    Seo,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum FormFactor {
    #[default]
    Mobile,
    Desktop,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "LighthouseResult")]
pub(crate) struct Audited {
    /// Where it ended up, after redirects.
    url: String,
    device: FormFactor,
    runs: usize,
    scores: Vec<Score>,
    /// Medians, in milliseconds but for CLS.
    metrics: Vec<(String, f64)>,
    /// From the run nearest the medians, as are the reports. Those that weigh most come first.
    failing: Vec<FailingAudit>,
    #[serde(default, skip_serializing_if = "is_default")]
    warnings: Vec<String>,
    html: PathBuf,
    json: PathBuf,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Score {
    category: String,
    /// The median. Absent if a run could not score it.
    score: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    budget: Option<u8>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct FailingAudit {
    id: String,
    title: String,
    /// Such as the time that it costs, or its first element.
    #[serde(default, skip_serializing_if = "is_default")]
    detail: Option<String>,
}

fn median(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    let mut values: Vec<_> = values.collect::<Option<_>>()?;
    values.sort_by(f64::total_cmp);
    Some(f64::midpoint(*values.get(values.len() / 2)?, values[(values.len() - 1) / 2]))
}

fn score(run: &Audit, category: &str) -> Option<f64> {
    Some((run.report["categories"][category]["score"].as_f64()? * 100.0).round())
}

fn failing(report: &Value) -> Vec<FailingAudit> {
    let mut all = Vec::new();
    for category in report["categories"].as_object().into_iter().flat_map(|all| all.values()) {
        let listed = || category["auditRefs"].as_array().into_iter().flatten();
        let whole: f64 = listed().filter_map(|listed| listed["weight"].as_f64()).sum();
        for listed in listed().filter(|listed| listed["group"] != "hidden") {
            let audit = &report["audits"][listed["id"].as_str().unwrap_or_default()];
            let Some(score) = audit["score"].as_f64().filter(|score| *score < 0.9) else { continue };
            // An audit with no weight of its own counts for the time that it would save: a second as a tenth.
            let saves = audit["metricSavings"]
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(_, ms)| ms.as_f64())
                .fold(0.0, f64::max);
            all.push((
                listed["weight"].as_f64().unwrap_or_default() * (1.0 - score) / whole.max(1.0) + saves / 1e4,
                audit,
            ));
        }
    }
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut seen = std::collections::HashSet::new();
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let brief = |(_, audit): (f64, &Value)| {
        let first = &audit["details"]["items"][0];
        let detail =
            text(&audit["displayValue"]).into_iter().chain(text(&first["node"]["selector"]).or(text(&first["url"])));
        let id = text(&audit["id"]).filter(|id| seen.insert(id.clone()))?;
        Some(FailingAudit {
            id,
            title: text(&audit["title"])?,
            detail: detail.reduce(|a, b| format!("{a}, first {b}")),
        })
    };
    all.into_iter().filter_map(brief).collect()
}

impl Lighthouse {
    fn categories(&self) -> Vec<String> {
        use AuditCategory::*;
        let all = [Performance, Accessibility, BestPractices, Seo];
        (if self.categories.is_empty() { &all[..] } else { &self.categories }).iter().map(name_of).collect()
    }
}

impl Operation for Lighthouse {
    const SPEC: Spec = Spec::acts("lighthouse", Group::Performance)
        .in_flows()
        .needs(Needs::Tab)
        .example(r#"{"url":"localhost:3000","runs":3,"budgets":{"performance":80}}"#);
    type Output = Audited;

    fn check(&self, _: &Context) -> Result<()> {
        let categories = self.categories();
        if let Some(name) = self.budgets.keys().find(|name| !categories.contains(name)) {
            let error =
                Error::invalid(format!("the budget for {} is not for a category that is audited", inline(name, 60)));
            return Err(error.hint(format!("those are {}", categories.join(", "))));
        }
        if self.budgets.values().any(|least| least.fract() != 0.0 || !(0.0..=100.0).contains(least)) {
            return Err(Error::invalid("a budget is a whole number from 0 to 100"));
        }
        check_range("runs", self.runs, 1, 5).and_then(|()| check_ms("timeout_ms", self.timeout_ms))
    }

    async fn run(self, cx: &Context) -> Result<Audited> {
        let url = self.url.as_ref().map_or_else(|| Ok(cx.tab()?.state().url), |url| destination(cx, url))?;
        if !url.starts_with("http") {
            return Err(Error::invalid(format!("Lighthouse audits http and https pages, not {}", inline(&url, 100))));
        }
        let (program, categories) = (tapline_engine::Lighthouse::find(&cx.client)?, self.categories());
        let mut flags = vec![format!("--only-categories={}", categories.join(","))];
        flags.extend((self.device == FormFactor::Desktop).then(|| "--preset=desktop".into()));
        let (total, limit, mut runs) = (self.runs.unwrap_or(1), self.timeout_ms.unwrap_or(TIMEOUT_MS), Vec::new());
        for done in 0..total {
            cx.report(done, total, format!("run {} of {total}", done + 1));
            runs.push(program.audit(&cx.client, &url, &flags, Duration::from_millis(limit)).await?);
        }
        let scored = |category: String| Score {
            score: median(runs.iter().map(|run| score(run, &category))),
            budget: self.budgets.get(&category).map(|least| *least as u8),
            category,
        };
        let scores: Vec<_> = categories.into_iter().map(scored).collect();
        let distance = |run: &Audit| {
            scores.iter().filter_map(|it| Some((score(run, &it.category)? - it.score?).abs())).sum::<f64>()
        };
        let Audit { report, html } =
            runs.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("there is a run");
        let metric = |(name, id): &(&str, &str)| {
            Some(((*name).into(), median(runs.iter().map(|run| run.report["audits"][id]["numericValue"].as_f64()))?))
        };
        let artifacts = &cx.namespace()?.artifacts;
        let (masked, html) = lighthouse_without_secrets(report, html, cx.namespace()?.redactor())
            .or_code(Code::ScriptFailed, "cannot mask Lighthouse's report")?;
        let html = artifacts.save("lighthouse", "html", html.as_bytes())?;
        let json = artifacts
            .begin_unused(&html.name.replace(".html", ".json"))
            .or_else(|_| artifacts.begin("lighthouse", "json"))?;
        Ok(Audited {
            url: report["finalDisplayedUrl"].as_str().unwrap_or(&url).into(),
            device: self.device,
            runs: runs.len(),
            metrics: METRICS.iter().filter_map(metric).collect(),
            failing: failing(report),
            warnings: serde_json::from_value(report["runWarnings"].clone()).unwrap_or_default(),
            json: json.fill(masked.as_bytes())?.path,
            html: html.path,
            scores,
        })
    }
}

impl Score {
    fn misses(&self) -> Option<u8> {
        self.budget.filter(|least| self.score.is_none_or(|score| score < f64::from(*least)))
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.category, self.score.map_or("not scored".into(), |score| score.to_string()))
    }
}

impl Output for Audited {
    fn render(&self, out: &mut Text) {
        for score in &self.scores {
            score.misses().into_iter().for_each(|least| say!(out, "! {score} misses its budget of {least}"));
        }
        let scores: Vec<_> = self.scores.iter().map(ToString::to_string).collect();
        let runs = if self.runs > 1 { format!(", median of {} runs", self.runs) } else { String::new() };
        say!(out, "{}: {}, {}{runs}", scores.join(", "), inline(&self.url, 200), name_of(&self.device));
        (self.scores.iter().any(|score| score.budget.is_some()) && !self.outcome().is_failure())
            .then(|| out.line("every budget is met"));
        let metric = |(name, value): &(String, f64)| {
            if name == "CLS" { format!("CLS {value:.3}") } else { format!("{name} {value:.0} ms") }
        };
        self.metrics
            .iter()
            .map(metric)
            .reduce(|all, next| format!("{all}, {next}"))
            .into_iter()
            .for_each(|line| out.line(line));
        self.warnings.iter().for_each(|warning| say!(out, "! {}", inline(warning, 300)));
        say!(out, "{} failing", count(self.failing.len(), "audit"));
        for FailingAudit { id, title, detail } in self.failing.iter().take(MOST_AUDITS) {
            let detail = detail.as_ref().map(|detail| format!(" ({})", inline(detail, 120))).unwrap_or_default();
            say!(out, "  {id}: {}{detail}", inline(title, 120));
        }
        say!(out, "reports: {} and {}", self.html.display(), self.json.file_name().unwrap_or_default().display());
    }

    fn outcome(&self) -> Outcome {
        Outcome::failed_if(self.scores.iter().any(|score| score.misses().is_some()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_median_needs_every_run() {
        assert_eq!(median([90.0, 10.0, 40.0].into_iter().map(Some)), Some(40.0));
        assert_eq!(median([90.0, 41.0].into_iter().map(Some)), Some(65.5));
        assert_eq!(median([Some(90.0), None].into_iter()), None);
    }
}
