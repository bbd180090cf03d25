//! Copying rules to an instance as mappings.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_model::text::{count, inline};
use tapline_model::{Code, Error, Result, RuleId};
use tapline_net::Machine;
use tapline_proof::step::Outcome;
use tapline_rules::{Rule, World};
use tapline_wiremock::mapping::from_rule;

use super::mappings::list;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rules::Selection;
use crate::text::Text;
use crate::{Group, Spec};

const LOSSES_SHOWN: usize = 20;

/// Copy rules to a WireMock server as mappings, in place of those from an earlier push of the same rules.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockPush {
    /// Only these rules (all).
    #[serde(default)]
    id: Vec<RuleId>,
    /// Only this group.
    group: Option<String>,
    /// Only rules with this tag.
    tag: Option<String>,
    /// A named instance.
    instance: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Pushed {
    url: String,
    /// The ids of the new mappings.
    created: Vec<String>,
    /// The ids of those from an earlier push, now deleted.
    replaced: Vec<String>,
    /// What WireMock cannot do, by rule.
    lost: Vec<(RuleId, String)>,
}

/// The server cannot see our files, so a body goes in the mapping.
fn inline_file(mapping: &mut Value, rule: &Rule) -> Result<(), String> {
    let Some(response) = mapping["response"].as_object_mut() else { return Ok(()) };
    let Some(Value::String(path)) = response.shift_remove("bodyFileName") else { return Ok(()) };
    let file = std::path::Path::new(&path);
    let found = file.parent().zip(file.file_name()).and_then(|(folder, name)| Machine.find(folder, name.to_str()?));
    let bytes = found
        .and_then(|file| Machine.read(&file))
        .ok_or(format!("{path} cannot be read, so {} is left out", rule.id))?;
    match std::str::from_utf8(&bytes) {
        Ok(text) => response.insert("body".into(), text.into()),
        Err(_) => response.insert("base64Body".into(), BASE64_STANDARD.encode(&bytes).into()),
    };
    Ok(())
}

impl Operation for WiremockPush {
    const SPEC: Spec = Spec::acts("wiremock_push", Group::Wiremock).in_flows().example(r#"{"group":"Checkout"}"#);
    type Output = Pushed;

    async fn run(self, cx: &Context) -> Result<Pushed> {
        let (admin, book) =
            (cx.client.settings.wiremock.admin(self.instance.as_deref())?, cx.namespace()?.rules.book());
        let selection = Selection { ids: self.id, group: self.group, tag: self.tag, text: None };
        let (rules, from) = (selection.of(&book)?, cx.namespace()?.rules.fingerprint());
        if rules.is_empty() {
            return Err(Error::new(Code::NotFound, "there is no rule to push").next("list them", "rules", json!({})));
        }
        let (mut mappings, mut lost) = (Vec::new(), Vec::new());
        for rule in rules.iter().map(|ranked| &ranked.live.rule) {
            let (made, losses) = from_rule(rule);
            lost.extend(losses.into_iter().map(|loss| (rule.id, loss)));
            for mut mapping in made {
                mapping["metadata"]["tapline"] = json!({ "from": from, "rule": rule.id });
                admin.owner.tag(&mut mapping);
                inline_file(&mut mapping, rule)
                    .map_or_else(|loss| lost.push((rule.id, loss)), |()| mappings.push(mapping));
            }
        }
        let mut earlier = list(admin.get("mappings").await?, "mappings");
        earlier.retain(|mapping| {
            let tag = &mapping["metadata"]["tapline"];
            let is_pushed =
                selection.is_all() || rules.iter().any(|ranked| tag["rule"] == ranked.live.rule.id.to_string());
            tag["from"] == from && is_pushed && admin.owner.check_write(mapping, false).is_ok()
        });

        // Among equals WireMock prefers the newest, so the first rule goes last.
        let mut created = Vec::new();
        for mapping in mappings.iter().rev() {
            match admin.call("POST", "mappings", Some(mapping)).await {
                Ok(made) => created.push(made),
                Err(error) => {
                    let outcome = admin.delete_all(&created).await.map_or("some were pushed", |_| "nothing was pushed");
                    return Err(error.within(format_args!("{outcome}: {}", mapping["metadata"]["tapline"]["rule"])));
                }
            }
        }
        let created = created.iter().rev().filter_map(|mapping| mapping["id"].as_str().map(str::to_owned)).collect();
        Ok(Pushed { replaced: admin.delete_all(&earlier).await?, url: admin.url, created, lost })
    }
}

impl Output for Pushed {
    fn render(&self, out: &mut Text) {
        let replaced =
            if self.replaced.is_empty() { String::new() } else { format!(", in place of {}", self.replaced.len()) };
        say!(out, "pushed {} to {}{replaced}", count(self.created.len(), "mapping"), self.url);
        self.lost.iter().take(LOSSES_SHOWN).for_each(|(id, loss)| say!(out, "{id}: {}", inline(loss, 300)));
        if self.lost.len() > LOSSES_SHOWN {
            say!(out, "… and {} more like these, which --json lists", self.lost.len() - LOSSES_SHOWN);
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::failed_if(self.created.is_empty())
    }
}
