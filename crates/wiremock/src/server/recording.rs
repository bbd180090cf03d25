//! Making mappings of the proxied requests in the journal.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use serde_json::{Value, json};
use tapline_model::{Address, Result};
use tapline_rules::{Outcome, Scenario};
use uuid::Uuid;

use super::Server;
use super::disk::{file_name, safe_name};
use super::draft::{draft, is_text, segments};
use super::journal::Entry;
use super::logged::Logged;
use super::stubs::Stub;
use crate::mapping::shape::BASE64;

#[derive(Default)]
pub(super) enum Recorder {
    #[default]
    NeverStarted,
    Recording {
        spec: Value,
        /// The mapping that proxies everything meanwhile.
        proxy: Option<Uuid>,
        /// The journal's newest entry at the start.
        after: Option<Uuid>,
    },
    Stopped,
}

impl Server {
    /// Adds a mapping for each of the entries, which are given and answered newest first. `spec` has been checked.
    pub(super) fn record(&self, entries: &[Arc<Entry>], spec: &Value) -> Result<Vec<Arc<Stub>>> {
        let mut made: Vec<_> = entries.iter().filter_map(|entry| draft(entry, spec)).collect();
        let mut repeats: Vec<Vec<usize>> = Vec::new();
        let mut by_request = HashMap::new();
        for (at, (mapping, _)) in made.iter().enumerate().rev() {
            let group = *by_request.entry(mapping["request"].to_string()).or_insert(repeats.len());
            repeats.resize_with(repeats.len().max(group + 1), Vec::new);
            repeats[group].push(at);
        }
        for (number, group) in repeats.iter().filter(|group| group.len() > 1).enumerate() {
            match spec["repeatsAsScenarios"] == false {
                true => group[..group.len() - 1].iter().for_each(|at| made[*at].0 = Value::Null),
                false => chain(&mut made, group, number + 1),
            }
        }
        let (may_write, mut stubs) = (self.disk.may_write().is_ok(), Vec::new());
        for (mut mapping, entry) in made.into_iter().filter(|(mapping, _)| !mapping.is_null()) {
            mapping["persistent"] = (may_write && spec["persist"] != false).then_some(true).into();
            self.add_body(&mut mapping, entry, spec.get("extractBodyCriteria").filter(|_| may_write))?;
            stubs.push(self.stub(&mapping)?);
        }
        let mut kept = self.stubs.write();
        stubs.iter().try_for_each(|stub| self.keep(&mut kept, stub.clone()))?;
        Ok(stubs)
    }

    /// For `record_mappings`: the first response to each request goes to disk, to be served after a reset or a restart.
    pub(super) fn write_mapping(&self, entry: &Entry) {
        let Some(names) = &self.options.record_mappings else { return };
        let spec = json!({ "captureHeaders": names.iter().map(|name| (name, json!({}))).collect::<Value>() });
        let Some((mut mapping, _)) = draft(entry, &spec) else { return };
        if self.written.lock().insert(mapping["request"].to_string()) {
            let always = json!({ "textSizeThreshold": "0", "binarySizeThreshold": "0" });
            let written =
                self.add_body(&mut mapping, entry, Some(&always)).and_then(|()| self.disk.save(&mapping, None));
            written.err().into_iter().for_each(|error| tracing::warn!("a recorded mapping was lost: {error}"));
        }
    }

    fn add_body(&self, mapping: &mut Value, entry: &Entry, criteria: Option<&Value>) -> Result<()> {
        let Some(served) = entry.served.get().filter(|served| !served.body.is_empty()) else { return Ok(()) };
        let mime = served.headers.unpack::<0>().1.mime();
        let text = std::str::from_utf8(&served.body).ok().filter(|_| is_text(&mime));
        let (threshold, default) =
            if text.is_some() { ("textSizeThreshold", 10_240) } else { ("binarySizeThreshold", 0) };
        if criteria
            .is_some_and(|criteria| served.body.len() > criteria[threshold].as_str().and_then(bytes).unwrap_or(default))
        {
            let name = format!("{}.{}", file_name(mapping), extension(&entry.request(), &mime));
            self.disk.write_file(&name, &served.body)?;
            mapping["response"]["bodyFileName"] = name.into();
        } else if let Some(text) = text {
            mapping["response"]["body"] = text.into();
        } else {
            mapping["response"]["base64Body"] = BASE64.encode(&served.body).into();
        }
        Ok(())
    }
}

pub(super) fn was_proxied(entry: &Entry) -> bool {
    entry.stub().is_some_and(|stub| matches!(stub.live.rule.then, Outcome::Forward(_)))
}

/// Makes the repeats of one request, oldest first, answer in turn.
fn chain(made: &mut [(Value, &Entry)], group: &[usize], number: usize) {
    let url = made[group[0]].1.request().url;
    let path = Some(segments(Address::of(&url).raw_path).join("-")).filter(|path| !path.is_empty());
    let name = format!("scenario-{number}-{}", path.as_deref().unwrap_or("(root)"));
    let state = |turn: usize| if turn == 0 { Scenario::START.to_owned() } else { format!("{name}-{}", turn + 1) };
    for (turn, at) in group.iter().enumerate() {
        let mapping = &mut made[*at].0;
        (mapping["scenarioName"], mapping["requiredScenarioState"]) = (name.clone().into(), state(turn).into());
        mapping["newScenarioState"] = (turn + 1 < group.len()).then(|| state(turn + 1)).into();
    }
}

fn extension(request: &Logged, mime: &str) -> String {
    let in_url = std::path::Path::new(Address::of(&request.url).raw_path)
        .extension()
        .map(|found| safe_name(&found.to_string_lossy()));
    let by_type =
        ["json", "html", "xml", "css", "png", "jpeg", "gif", "pdf"].into_iter().find(|word| mime.contains(word));
    in_url.unwrap_or_else(|| by_type.unwrap_or(if is_text(mime) { "txt" } else { "bin" }).to_owned())
}

/// `2048`, `10 kb` or `1.5 MB`.
fn bytes(size: &str) -> Option<usize> {
    let size = size.to_ascii_lowercase();
    let (number, unit) = size.split_at(size.find(char::is_alphabetic).unwrap_or(size.len()));
    let power = ["k", "m", "g"].iter().position(|prefix| unit.starts_with(prefix)).map_or(0, |at| at as i32 + 1);
    Some((number.trim().parse::<f64>().ok()? * 1024f64.powi(power)) as usize)
}
