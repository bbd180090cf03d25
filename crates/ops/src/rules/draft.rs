//! A captured request as a rule for the user to edit, which is stored only once they add it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_formats::replay;
use tapline_model::{Code, Error, RequestId, Result};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::transfer::notes::Notes;
use crate::{Group, Spec};

/// The rule that would give a captured request its answer again, without adding it. Only the user can call it.
///
/// Its masks stand for the answer's own secrets, which `rule_add` puts back if it is given `draft_of`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleDraft {
    /// The request, such as `r12`.
    request: RequestId,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct DraftedRule {
    #[schemars(with = "serde_json::Map<String, Value>")]
    pub rule: Value,
    warnings: Notes,
}

/// With its secrets. An agent must not get them into a rule, where it could have them sent anywhere.
pub(super) async fn of(cx: &Context, request: RequestId) -> Result<DraftedRule> {
    if !cx.client.is_user() || cx.in_flow {
        let error = Error::new(Code::Denied, "only the user can make a rule that keeps an answer's secrets");
        return Err(error.next("make one with stand-ins", "rule_import", json!({ "request": request })));
    }
    let namespace = cx.namespace()?;
    let options = replay::Options { keeps_secrets: true, ..replay::Options::default() };
    let imported = replay::rules(&namespace.timeline.traffic_of(request).await?, &options, namespace.redactor());
    match (imported.rules.first(), imported.left_out.first()) {
        (Some(rule), _) => Ok(DraftedRule { rule: json!(rule), warnings: Notes::of(imported.warnings) }),
        (None, why) => {
            let why = why.map_or("it has no answer", |note| &note.why);
            Err(Error::new(Code::NotFound, format!("{request} cannot become a rule: {why}")))
        }
    }
}

impl Operation for RuleDraft {
    const SPEC: Spec = Spec::reads("rule_draft", Group::Rules).example(r#"{"request":"r12"}"#);
    type Output = DraftedRule;

    async fn run(self, cx: &Context) -> Result<DraftedRule> {
        of(cx, self.request).await
    }
}

impl Output for DraftedRule {
    fn render(&self, out: &mut Text) {
        out.line(&self.rule);
        self.warnings.render(out, "");
    }
}
