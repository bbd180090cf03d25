//! Who is calling: their folder, settings and variables, and the tab they are in.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tapline_model::{Code, Error, Millis, Result, TabId};

use crate::trial::Stage;
use crate::{Files, Questions, Settings};

/// What a client says of itself when it connects.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub front: Front,
    /// What an MCP client calls itself.
    #[serde(default)]
    pub program: Option<String>,
    /// The git root, or else the working directory.
    pub project: PathBuf,
    pub working_directory: PathBuf,
    pub user_home: Option<PathBuf>,
    /// The folder for tapline's state, whose tokens and databases no file root opens.
    pub state: PathBuf,
    pub settings: Settings,
    pub variables: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Front {
    /// The user, at a terminal.
    Cli,
    /// The user, in the dashboard.
    Dashboard,
    /// An agent, which can call these tools directly.
    Mcp { listed: Vec<String> },
}

pub struct Client {
    identity: Identity,
    /// Clients with the same number share a current tab. The CLI has 0.
    pub(crate) state_key: u64,
    /// The trial that it acts in.
    pub(crate) stage: Option<Arc<Stage>>,
    pub questions: Questions,
    /// Until when the user has let it see requests unmasked.
    pub unmasked_until: Arc<Mutex<Option<Instant>>>,
    /// It has been told that it has no project.
    pub knows_of_no_project: Arc<AtomicBool>,
    /// Tells it from other agents of the same name.
    pub(crate) number: u64,
    connected: Millis,
    /// It lasts for as long as the client is connected, or has a job running.
    pub(crate) connection: Arc<()>,
}

static LAST_STATE_KEY: AtomicU64 = AtomicU64::new(0);

impl std::ops::Deref for Client {
    type Target = Identity;

    fn deref(&self) -> &Identity {
        &self.identity
    }
}

impl Client {
    pub fn new(identity: Identity) -> Self {
        let state_key = if identity.is_user() { 0 } else { LAST_STATE_KEY.fetch_add(1, Relaxed) + 1 };
        Self {
            identity,
            state_key,
            stage: None,
            questions: Arc::default(),
            unmasked_until: Arc::default(),
            knows_of_no_project: Arc::default(),
            number: state_key,
            connected: crate::now(),
            connection: Arc::default(),
        }
    }

    /// The same caller, with the same policy and a current tab of its own.
    pub(crate) fn on_stage(&self, stage: Arc<Stage>, base_url: Option<String>) -> Self {
        let mut identity = self.identity.clone();
        identity.settings.base_url = base_url;
        let (questions, unmasked_until, number) = (self.questions.clone(), self.unmasked_until.clone(), self.number);
        Self {
            identity,
            state_key: LAST_STATE_KEY.fetch_add(1, Relaxed) + 1,
            stage: Some(stage),
            questions,
            unmasked_until,
            knows_of_no_project: self.knows_of_no_project.clone(),
            number,
            connected: self.connected,
            connection: self.connection.clone(),
        }
    }

    /// As the audit log and a question to the user have it.
    pub fn label(&self) -> String {
        let number = (!self.is_user()).then(|| format!(" #{}", self.number));
        let place =
            self.settings.namespace.as_ref().map(|name| format!(" in {}", tapline_model::text::inline(name, 60)));
        [Some(self.name()), number, place].into_iter().flatten().collect()
    }

    /// Tells an agent from every other, also from one that had its label before the daemon restarted.
    pub fn agent(&self) -> Option<String> {
        (!self.is_user()).then(|| format!("{}-{}", self.connected, self.number))
    }

    pub fn is_in_trial(&self) -> bool {
        self.stage.is_some()
    }

    /// The tab that the client means by this id.
    pub(crate) fn meant(&self, named: Option<TabId>) -> Result<Option<TabId>> {
        named.map(|id| self.stage.as_ref().map_or(Ok(id), |stage| stage.tab(id))).transpose()
    }
}

impl Identity {
    /// What to tell an agent that has no project.
    pub fn lack_of_project(&self) -> Option<tapline_model::Error> {
        let message = format!(
            "this server was started in {}, which is no project, so it shares no rules, output or flows with `tapline exec` in yours",
            self.project.display()
        );
        let error = tapline_model::Error::new(tapline_model::Code::InvalidSettings, message);
        let hint = "the user can run `tapline setup CLIENT` in the project, or add --project-dir PATH to the server's arguments";
        (!self.is_user() && !self.has_project()).then(|| error.hint(hint))
    }

    pub fn is_user(&self) -> bool {
        matches!(self.front, Front::Cli | Front::Dashboard)
    }

    /// A name separates agents within one project, and never reaches another project.
    pub fn namespace_key(&self) -> String {
        format!("{}\n{}", self.project.display(), self.settings.namespace.as_deref().unwrap_or_default())
    }

    /// As the history of changes has it.
    pub fn name(&self) -> String {
        match (self.is_user(), &self.program) {
            (true, _) => "the user".into(),
            (false, Some(program)) => format!("agent {}", tapline_model::text::quote(program, 60)),
            (false, None) => "an agent".into(),
        }
    }

    pub fn files(&self) -> Files {
        Files::of(self)
    }

    /// The value of `${name}`.
    pub fn variable(&self, name: &str) -> Result<&str> {
        if !self.is_user() && !self.settings.allow_env.iter().any(|allowed| allowed == name) {
            let hint = format!("the user can list it with --allow-env {name}; for the text itself, write $${{{name}}}");
            return Err(
                Error::new(Code::Denied, format!("${{{name}}} is not a variable that agents may read")).hint(hint)
            );
        }
        let value = self.variables.get(name).map(String::as_str);
        value.ok_or_else(|| {
            Error::invalid(format!("the variable {name} is not set"))
                .hint(format!("for the text itself, write $${{{name}}}"))
        })
    }

    pub fn has_display(&self) -> bool {
        let set = |name| self.variables.get(name).is_some_and(|value| !value.is_empty());
        cfg!(any(windows, target_os = "macos")) || set("DISPLAY") || set("WAYLAND_DISPLAY")
    }
}
