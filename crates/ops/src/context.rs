//! What an operation is given to work with: its client, namespace and tab, and the parts of a reply beside its output.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_engine::{Client, Engine, Front, Namespace, Progress, Tab};
use tapline_model::text::size_limit;
use tapline_model::{Code, Context as _, Error, Event, Redactor, Result, Seq, TabId, is_secret_name};
use tokio::sync::{Notify, watch};

use crate::arguments::Scoped;
use crate::registry::Prepared;
use crate::{Effect, Group, definition};

/// How deep `run`, `call` and `read` may hold one another.
const DEEPEST: u8 = 4;

#[derive(Clone)]
pub(crate) struct Context {
    pub engine: Arc<Engine>,
    pub client: Arc<Client>,
    namespace: Result<Arc<Namespace>>,
    scoped: Scoped,
    depth: u8,
    /// Only reading is allowed: by the client's policy, or because the call came through `read`.
    pub readonly: bool,
    /// The user has allowed this call, or one that it is part of.
    pub approved: bool,
    /// More steps follow, so a picture of the page would be out of date before it is read.
    pub midway: bool,
    /// The call is a step of a flow.
    pub in_flow: bool,
    pub progress: watch::Sender<Progress>,
    pub extras: Arc<Mutex<Extras>>,
    /// Has an agent's call go on as a job at once, so that its progress is read now.
    pub become_job: Arc<Notify>,
}

#[derive(Clone, Default)]
pub(crate) struct Extras {
    pub pictures: Vec<Picture>,
    /// The caller asked for more than a reply usually holds.
    pub long: bool,
    /// Events that the reply tells in their final state.
    pub shown: HashSet<Seq>,
    pub unmasked: Vec<crate::control::Unmasked>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Picture {
    pub mime: String,
    pub base64: String,
}

impl Context {
    pub(crate) fn new(
        engine: Arc<Engine>,
        client: Arc<Client>,
        namespace: Result<Arc<Namespace>>,
        progress: watch::Sender<Progress>,
    ) -> Self {
        Self {
            engine,
            readonly: client.settings.readonly,
            client,
            namespace,
            scoped: Scoped::default(),
            depth: 0,
            approved: false,
            midway: false,
            in_flow: false,
            progress,
            extras: Arc::default(),
            become_job: Arc::default(),
        }
    }

    pub(crate) fn scoped(&self, scoped: Scoped) -> Self {
        Self { scoped, ..self.clone() }
    }

    pub(crate) fn in_namespace(&self, namespace: Arc<Namespace>) -> Self {
        Self { namespace: Ok(namespace), ..self.clone() }
    }

    /// For the calls that this one makes.
    pub(crate) fn inner(&self) -> Self {
        Self { depth: self.depth + 1, ..self.clone() }
    }

    /// Reads a call's arguments and holds it to the client's policy. Every call, at any depth, passes here.
    pub(crate) fn prepare(&self, tool: &str, args: Value) -> Result<Prepared> {
        if self.depth > DEEPEST {
            return Err(Error::new(Code::TooLarge, format!("calls nest at most {DEEPEST} deep")));
        }
        let mut prepared = definition(tool)?.parse(args)?;
        if self.readonly {
            prepared.confine();
        }
        if self.readonly && prepared.effect() > Effect::Reads {
            let (why, hint) = match self.client.settings.readonly {
                true => ("tapline was started read-only", "only the user can lift that"),
                false => ("read takes only what reads", "use call"),
            };
            return Err(Error::new(
                Code::Denied,
                format!("{} changes things, and {why}", prepared.definition.spec.name),
            )
            .hint(hint));
        }
        let spec = prepared.definition.spec;
        if self.in_flow && prepared.effect() > spec.as_step {
            let hint = match spec.group {
                _ if spec.as_step > Effect::Reads => "it can be one where it replaces nothing",
                Group::Rules => "mock and rule_add can, and their rules end with the run",
                _ => "call it before or after the flow",
            };
            return Err(
                Error::invalid(format!("{} would outlast the flow, so it cannot be a step", spec.name)).hint(hint)
            );
        }
        prepared.check(self)?;
        Ok(prepared)
    }

    pub(crate) fn remember_if_secret(&self, name: &str, value: &str) -> Result<()> {
        if is_secret_name(name) || name.starts_with("SECRET_") {
            self.namespace()?.remember_secret(value);
        }
        Ok(())
    }

    /// A command runs as the user, so only they may name one, and no flow may.
    pub(crate) fn check_command(&self, name: &str, command: Option<&String>) -> Result<()> {
        if command.is_some() && (self.in_flow || !matches!(self.client.front, Front::Cli)) {
            let error =
                Error::new(Code::Denied, format!("{name} runs a command, so it can be given only on the command line"));
            return Err(error);
        }
        Ok(())
    }

    pub(crate) fn namespace(&self) -> Result<&Arc<Namespace>> {
        self.namespace.as_ref().map_err(Error::clone)
    }

    /// `value` as JSON, with what its types know to be secret masked.
    pub(crate) fn output_json(&self, value: &impl Serialize) -> Result<Value> {
        // Without a namespace nothing has been captured, and there is no earlier mask to agree with.
        let json = match self.namespace() {
            Ok(namespace) => namespace.redactor().output(value),
            Err(_) => Redactor::new([0; 32]).output(value),
        };
        json.or_code(Code::Internal, "writing the output")
    }

    pub(crate) fn named_tab(&self) -> Option<TabId> {
        self.scoped.tab
    }

    pub(crate) fn tab(&self) -> Result<Arc<Tab>> {
        self.namespace()?.tabs.get(&self.client, self.scoped.tab)
    }

    /// With `opens`, a client that has no tab gets one: some things must be in place before the first page loads.
    pub(crate) async fn tab_opened_if(&self, opens: bool) -> Result<Arc<Tab>> {
        match self.tab() {
            Err(_) if opens => self.namespace()?.tabs.to_navigate(&self.client, self.scoped.tab).await,
            tab => tab,
        }
    }

    /// The full path and size of a regular file that the client may read.
    pub(crate) fn readable_file(&self, path: &Path) -> Result<(PathBuf, u64)> {
        let path = self.client.files().readable(path)?;
        let about = path.metadata().or_code(Code::NotFound, format_args!("cannot read {}", path.display()))?;
        if !about.is_file() {
            return Err(Error::invalid(format!("{} is not a file", path.display())));
        }
        Ok((path, about.len()))
    }

    pub(crate) async fn read_text(&self, path: &Path, most_bytes: u64) -> Result<(PathBuf, String)> {
        let (path, bytes) = self.readable_file(path)?;
        if bytes > most_bytes {
            return Err(Error::new(Code::TooLarge, format!("{} is over {}", path.display(), size_limit(most_bytes))));
        }
        let text = tokio::fs::read_to_string(&path).await;
        let text = text.or_code(Code::Storage, format_args!("cannot read {} as text", path.display()))?;
        Ok((path, text))
    }

    pub(crate) fn settle_for(&self) -> Option<Duration> {
        self.scoped.settle_ms.map(Duration::from_millis)
    }

    /// How long a call may take before it goes on as a job. A person at a terminal just waits.
    pub(crate) fn reply_within(&self) -> Option<Duration> {
        (!self.client.is_user()).then(|| Duration::from_secs(self.client.settings.reply_seconds.into()))
    }

    pub(crate) fn report(&self, done: u64, total: u64, message: String) {
        self.progress.send_replace(Progress { done, total, message });
    }

    pub(crate) fn allow_long_if(&self, asked: bool) {
        self.extras.lock().long |= asked;
    }

    /// Keeps these events from being told again as news. An open request may yet fail, which is news.
    pub(crate) fn shows(&self, events: &[Event]) {
        let done = events.iter().filter(|event| {
            event
                .exchange()
                .is_none_or(|exchange| !exchange.is_open() || exchange.is_failed() || exchange.held.is_some())
        });
        self.extras.lock().shown.extend(done.map(|event| event.seq));
    }

    /// Runs `work`, whose own reply tells all that it causes.
    pub(crate) async fn without_news<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let before = self.namespace()?.timeline.head();
        let result = work.await;
        self.silence_since(before)?;
        result
    }

    pub(crate) fn silence_since(&self, before: Seq) -> Result<()> {
        self.extras.lock().shown.extend(before + 1..=self.namespace()?.timeline.head());
        Ok(())
    }

    /// An error fit to go inside an output.
    pub(crate) fn spelled(&self, error: Error) -> Error {
        crate::spelling::spelled(&self.client.front, error)
    }
}
