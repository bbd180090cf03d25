//! Every operation, with its types erased so that front ends can treat them alike.

use std::sync::OnceLock;

use futures_util::future::BoxFuture;
use serde_json::{Map, Value, json};
use tapline_model::text::quote;
use tapline_model::{Code, Context as _, Error, Result, name_of};
use tapline_proof::step::{Meaning, Outcome, Parsed};

use crate::arguments::{self, Scoped, nearest};
use crate::context::Context;
use crate::control::Question;
use crate::operation::{Operation, Output};
use crate::schema::Signature;
use crate::text::Text;
use crate::{
    Argument, Effect, Group, Needs, Spec, artifacts, browser, cases, flows, jobs, page, proxy, rules, server, session,
    timeline, transfer, wiremock,
};

macro_rules! registry {
    ($($operation:ty,)*) => {
        pub static OPERATIONS: [Definition; [$(stringify!($operation)),*].len()] = [$(Definition::of::<$operation>()),*];
    };
}

registry! {
    session::Status,
    session::Help,
    session::Run,
    session::Read,
    session::Call,
    browser::Navigate,
    browser::Tabs,
    browser::TabOpen,
    browser::TabFocus,
    browser::TabClose,
    browser::BrowserClose,
    browser::Emulate,
    browser::Downloads,
    browser::Preload,
    browser::Webauthn,
    browser::Cdp,
    page::Snapshot,
    page::Find,
    page::Screenshot,
    page::Click,
    page::Hover,
    page::Scroll,
    page::Fill,
    page::Press,
    page::Dialog,
    page::Wait,
    page::Evaluate,
    tapline_model::Drag,
    tapline_model::Touch,
    tapline_model::Exhaust,
    tapline_model::Upload,
    crate::input::TextEdit,
    tapline_model::DomEdit,
    tapline_model::CssEdit,
    crate::inspect::Frames,
    crate::inspect::Elements,
    crate::inspect::ElementExplain,
    crate::inspect::Highlight,
    crate::inspect::Accessibility,
    crate::inspect::Markdown,
    crate::inspect::FormState,
    crate::inspect::FormAudit,
    crate::inspect::InputTrace,
    crate::inspect::BaselineSave,
    crate::inspect::BaselineDiff,
    crate::person::ObserveStart,
    crate::person::ObserveStop,
    crate::person::Pick,
    crate::person::Handover,
    crate::person::LiveStatus,
    crate::person::LiveAnswer,
    crate::person::LiveFrame,
    crate::person::LiveInput,
    crate::state::Cookies,
    crate::state::CookieSet,
    crate::state::CookieClear,
    crate::state::StorageGet,
    crate::state::StorageSet,
    crate::state::StorageClear,
    crate::state::StateSave,
    crate::state::StateLoad,
    timeline::Logs,
    timeline::Queries,
    timeline::Requests,
    timeline::Request,
    timeline::Destinations,
    timeline::Timeline,
    timeline::Action,
    timeline::Waterfall,
    timeline::Capture,
    timeline::Clear,
    transfer::HarExport,
    transfer::HarImport,
    transfer::TraceImport,
    crate::otlp::OtlpExport,
    crate::processes::ListProcesses,
    crate::processes::ProbeAdd,
    crate::processes::Probes,
    crate::processes::ProbeDelete,
    rules::Mock,
    rules::Rules,
    rules::RuleGet,
    rules::RuleDraft,
    rules::RuleAdd,
    rules::RuleUpdate,
    rules::RuleToggle,
    rules::RuleMove,
    rules::RuleReset,
    rules::RuleDelete,
    rules::RuleExplain,
    rules::RuleHistory,
    rules::RuleUndo,
    rules::RuleSchema,
    transfer::RuleImport,
    transfer::RuleExport,
    rules::Groups,
    rules::GroupAdd,
    rules::GroupUpdate,
    rules::GroupDelete,
    flows::Expect,
    flows::FlowSave,
    flows::FlowVerify,
    flows::FlowSweep,
    flows::FlowExport,
    flows::Prove,
    flows::Explore,
    flows::Results,
    flows::TestRun,
    cases::CaseOpen,
    cases::CaseVerify,
    cases::Cases,
    cases::CaseShow,
    cases::CaseReport,
    cases::CaseForget,
    proxy::ProxyStart,
    proxy::ProxyStop,
    proxy::ProxyEnv,
    proxy::ProxyExclude,
    proxy::Holds,
    proxy::HoldAnswer,
    wiremock::WiremockStatus,
    wiremock::WiremockList,
    wiremock::WiremockGet,
    wiremock::WiremockCreate,
    wiremock::WiremockUpdate,
    wiremock::WiremockDelete,
    wiremock::WiremockAdopt,
    wiremock::WiremockDeleteOwned,
    wiremock::WiremockReset,
    wiremock::WiremockPush,
    wiremock::WiremockRequests,
    wiremock::WiremockRequest,
    wiremock::WiremockCount,
    wiremock::WiremockClear,
    server::ServerStart,
    server::ServerStop,
    crate::replay::Replay,
    crate::replay::Compare,
    crate::replay::ContractCheck,
    crate::source::SourceResolve,
    crate::source::SourceOpen,
    crate::source::Sources,
    crate::source::SourceClose,
    crate::source::EditorRead,
    crate::source::EditorEdit,
    crate::source::EditorRollback,
    crate::performance::Vitals,
    crate::performance::ProfileStart,
    crate::performance::ProfileStop,
    crate::performance::HeapSnapshot,
    crate::performance::Lighthouse,
    crate::media::RecordStart,
    crate::media::RecordStop,
    crate::media::Recordings,
    crate::media::Pdf,
    crate::media::ImageInspect,
    crate::media::ImageEdit,
    crate::media::ImageCompress,
    jobs::Jobs,
    jobs::JobResult,
    jobs::JobCancel,
    artifacts::Artifacts,
    artifacts::ArtifactRead,
    artifacts::ArtifactExport,
    artifacts::ArtifactDelete,
    crate::control::Approvals,
    crate::control::ApprovalAnswer,
    crate::control::Calls,
    crate::control::Stats,
}

pub struct Definition {
    pub spec: Spec,
    signature: OnceLock<Signature>,
    sign: fn() -> Signature,
    pub(crate) output_schema: fn(&mut schemars::SchemaGenerator) -> schemars::Schema,
    parse: Parse,
    render: fn(&Value, &mut Text) -> Result<()>,
}

type Parse = fn(Map<String, Value>) -> Result<Box<dyn Input>>;

/// A call whose arguments have been read and allowed.
pub(crate) struct Prepared {
    pub definition: &'static Definition,
    pub scoped: Scoped,
    input: Box<dyn Input>,
    args: Map<String, Value>,
}

/// An operation's output, masked only as far as its types know.
#[derive(Clone)]
pub(crate) struct Produced {
    pub output: Value,
    pub outcome: Outcome,
}

trait Input: Send + Sync {
    fn effect(&self) -> Effect;
    fn meaning(&self) -> Meaning;
    fn confine(&mut self);
    fn always_asks(&self) -> Option<String>;
    fn check(&self, cx: &Context) -> Result<()>;
    fn run(self: Box<Self>, cx: Context) -> BoxFuture<'static, Result<Produced>>;
}

impl<O: Operation> Input for O {
    fn effect(&self) -> Effect {
        Operation::effect(self)
    }

    fn meaning(&self) -> Meaning {
        Operation::meaning(self)
    }

    fn confine(&mut self) {
        Operation::confine(self);
    }

    fn always_asks(&self) -> Option<String> {
        Operation::always_asks(self)
    }

    fn check(&self, cx: &Context) -> Result<()> {
        Operation::check(self, cx)
    }

    fn run(self: Box<Self>, cx: Context) -> BoxFuture<'static, Result<Produced>> {
        Box::pin(async move {
            let output = Operation::run(*self, &cx).await?;
            let json = if output.is_unmasked() { cx.set_aside(&output)? } else { cx.output_json(&output)? };
            Ok(Produced { output: json, outcome: output.outcome() })
        })
    }
}

impl Definition {
    const fn of<O: Operation>() -> Self {
        Self {
            spec: O::SPEC,
            signature: OnceLock::new(),
            sign: || Signature::of::<O>(O::SPEC.needs),
            output_schema: |generator| generator.subschema_for::<O::Output>(),
            parse: |args| Ok(Box::new(arguments::parse::<O>(args)?)),
            render: |output, out| {
                let output: O::Output =
                    serde::Deserialize::deserialize(output).or_code(Code::Internal, "reading the masked output")?;
                output.render(out);
                Ok(())
            },
        }
    }

    pub(crate) fn signature(&self) -> &Signature {
        self.signature.get_or_init(self.sign)
    }

    /// The first paragraph of [`Self::description`].
    pub fn summary(&self) -> &str {
        crate::schema::first_paragraph(self.description())
    }

    pub fn description(&self) -> &str {
        &self.signature().description
    }

    pub fn arguments(&self) -> &[Argument] {
        &self.signature().arguments
    }

    /// The input's JSON Schema, in the subset that every MCP client takes.
    pub fn input_schema(&self) -> Map<String, Value> {
        crate::schema::object(self.arguments())
    }

    pub fn example(&self) -> tapline_model::Call {
        let args = serde_json::from_str(self.spec.example).expect("the registry's tests parse every example");
        tapline_model::Call { tool: self.spec.name.to_owned(), args }
    }

    pub(crate) fn parse(&'static self, args: Value) -> Result<Prepared> {
        let explain = |error: Error| match error.hint {
            Some(_) => error,
            None => error.next("see its arguments", "help", json!({ "topic": self.spec.name })),
        };
        let mut args = arguments::coerce(self.spec.name, self.arguments(), args).map_err(explain)?;
        let scoped =
            if self.spec.needs >= Needs::Tab { Scoped::take(&mut args).map_err(explain)? } else { Scoped::default() };
        Ok(Prepared { definition: self, scoped, args: args.clone(), input: (self.parse)(args).map_err(explain)? })
    }

    pub(crate) fn render(&self, output: &Value, out: &mut Text) -> Result<()> {
        (self.render)(output, out)
    }
}

impl Prepared {
    pub(crate) fn effect(&self) -> Effect {
        self.input.effect()
    }

    pub(crate) fn parsed(&self) -> Parsed {
        let meaning = self.input.meaning();
        let is_action = self.definition.spec.needs == Needs::Action || matches!(meaning, Meaning::Open { .. });
        Parsed { meaning, tab: self.scoped.tab, settle_ms: self.scoped.settle_ms, is_action }
    }

    pub(crate) fn confine(&mut self) {
        self.input.confine();
    }

    pub(crate) fn check(&self, cx: &Context) -> Result<()> {
        self.input.check(cx)
    }

    pub(crate) fn run(self, cx: &Context) -> BoxFuture<'static, Result<Produced>> {
        let (mut cx, spec) = (cx.scoped(self.scoped), &self.definition.spec);
        Box::pin(async move {
            let question = match self.input.always_asks().filter(|_| !cx.client.is_user()) {
                Some(wish) => Some(Question::once(wish)),
                None if self.effect() > Effect::Reads && cx.needs_approval() => Some(
                    cx.question_about(
                        spec.name,
                        spec.needs >= Needs::Tab,
                        self.input.meaning().targets().first().copied(),
                    )
                    .await,
                ),
                None => None,
            };
            if let Some(question) = question {
                cx.ask(spec.name, &self.args.clone().into(), question).await?;
                cx.approved = true;
            }
            if self.effect() > Effect::Reads
                && spec.group.adds_to_timeline()
                && let Ok(namespace) = cx.namespace()
            {
                namespace.capture.admit(&cx.client)?;
            }
            let meaning = self.input.meaning();
            if spec.kept && !cx.in_flow && meaning.belongs_in_history() {
                return cx.keeping(spec.name, self.args, &meaning, self.input.run(cx.clone())).await;
            }
            self.input.run(cx).await
        })
    }
}

/// By its name, or as the CLI spells it.
pub fn definition(name: &str) -> Result<&'static Definition> {
    let wanted = name.trim().to_lowercase().replace([' ', '-'], "_");
    OPERATIONS.iter().find(|definition| definition.spec.name == wanted).ok_or_else(|| {
        let guess = nearest(&wanted, OPERATIONS.iter().map(|definition| definition.spec.name));
        let guess = guess.map(|guess| format!("; did you mean {guess}?")).unwrap_or_default();
        Error::new(Code::UnknownOperation, format!("no operation is named {}{guess}", quote(name, 60))).next(
            "list them",
            "help",
            json!({}),
        )
    })
}

/// What an MCP server lists: the default operations, and those that `tools` names by group, by name or with `all`.
pub fn listed(tools: &[String], readonly: bool) -> Result<Vec<&'static Definition>> {
    let selects = |word: &str, spec: &Spec| {
        [spec.name, &name_of(&spec.group), "all"].iter().any(|name| name.eq_ignore_ascii_case(word.trim()))
    };
    if let Some(unknown) =
        tools.iter().find(|word| !OPERATIONS.iter().any(|definition| selects(word, &definition.spec)))
    {
        let groups = Group::ALL.iter().map(name_of).collect::<Vec<_>>().join(", ");
        let error =
            Error::new(Code::InvalidSettings, format!("tools: {} is no group or operation", quote(unknown, 60)));
        return Err(error.hint(format!("use all, or some of {groups}")));
    }
    let wanted = |spec: &Spec| spec.default || tools.iter().any(|word| selects(word, spec));
    let allowed = |spec: &Spec| !readonly || spec.effect == Effect::Reads || spec.confinable;
    Ok(OPERATIONS.iter().filter(|definition| wanted(&definition.spec) && allowed(&definition.spec)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operation_and_argument_is_documented() {
        for definition in &OPERATIONS {
            assert!(definition.summary().ends_with('.'), "{}", definition.spec.name);
            for argument in definition.arguments() {
                assert!(!argument.description.is_empty(), "{} {}", definition.spec.name, argument.name);
            }
        }
    }

    #[test]
    fn every_example_parses_with_no_stronger_effect_than_its_spec() {
        for definition in &OPERATIONS {
            let prepared = definition.parse(definition.example().args).unwrap_or_else(|error| panic!("{error}"));
            assert!(prepared.effect() <= definition.spec.effect, "{}", definition.spec.name);
        }
    }

    #[test]
    fn no_name_is_the_first_word_of_another() {
        let names = OPERATIONS.each_ref().map(|definition| definition.spec.name);
        for (noun, _) in names.iter().filter_map(|name| name.split_once('_')) {
            assert!(!names.contains(&noun), "{noun}");
        }
    }

    #[test]
    fn tools_adds_to_the_default_twenty() {
        let count = |tools: &[&str]| {
            listed(&tools.iter().map(|word| word.to_string()).collect::<Vec<_>>(), false).map(|all| all.len())
        };
        assert_eq!([count(&[]), count(&["Jobs", "hover"]), count(&["all"])], [Ok(20), Ok(24), Ok(OPERATIONS.len())]);
        assert_eq!(count(&["job"]).unwrap_err().code, Code::InvalidSettings);
    }
}
