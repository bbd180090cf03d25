//! Resolving a client's settings, once: flag, environment, the project's `tapline.toml`, the user's config, default.

mod layers;
mod table;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use etcetera::BaseStrategy;
use serde_json::Value;
pub use table::{Kind, SETTINGS, reference};
use tapline_engine::{Front, Home, Identity, Settings};
use tapline_model::{Code, Context, Error, Result};

use self::layers::{Layer, Origin};
use crate::cli::Chosen;

#[derive(Clone)]
pub struct Resolved {
    pub home: Home,
    pub identity: Identity,
    pub no_daemon: bool,
    pub tools: Vec<String>,
    /// What is wrong with the project's file. These settings then lack it, and every call is refused.
    pub refusal: Option<Error>,
    /// While neither `--project-dir` nor a git repository says where the project is: what is needed to move to one.
    pub unplaced: Option<Arc<Sources>>,
}

/// All that settings come from, but for the project's own file.
pub struct Sources {
    home: Home,
    variables: BTreeMap<String, String>,
    config: Layer,
    environment: Layer,
    flags: Layer,
}

/// The folder for all state, and the user's config file.
pub fn places() -> Result<(Home, PathBuf)> {
    if let Some(home) = std::env::var_os("TAPLINE_HOME").filter(|home| !home.is_empty()) {
        let home = std::path::absolute(home).or_code(Code::InvalidSettings, "TAPLINE_HOME")?;
        return Ok((Home::at(&home), home.join("config.toml")));
    }
    let folders = etcetera::choose_base_strategy().or_code(Code::InvalidSettings, "no place for tapline's state");
    let folders = folders.map_err(|error| error.hint("set TAPLINE_HOME"))?;
    Ok((Home::at(folders.data_dir().join("tapline")), folders.config_dir().join("tapline/config.toml")))
}

pub fn resolve(chosen: &Chosen) -> Result<Resolved> {
    let resolved = resolve_for_agent(chosen)?;
    match resolved.refusal {
        Some(error) => Err(error),
        None => Ok(resolved),
    }
}

/// An MCP client shows nothing of a server that exits. So a mistake in the project's file, which an agent can mend,
/// becomes the answer to its calls.
pub fn resolve_for_agent(chosen: &Chosen) -> Result<Resolved> {
    let (home, own_config) = places()?;
    let working_directory =
        std::env::current_dir().or_code(Code::InvalidSettings, "cannot read the working directory")?;
    let variables: BTreeMap<_, _> =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect();
    let config = match chosen.setting("config").pop() {
        Some(named) if !Path::new(&named).exists() => {
            return Err(Error::new(Code::InvalidSettings, format!("--config: there is no file {named}")));
        }
        named => named.map_or(own_config.clone(), |named| working_directory.join(named)),
    };
    let is_own = config == own_config || dunce::canonicalize(&config).ok() == dunce::canonicalize(&own_config).ok();
    // An editor with no folder open passes its variable on as it stands.
    let named = chosen.setting("project-dir").pop().or_else(|| variables.get("TAPLINE_PROJECT_DIR").cloned());
    let named = named.filter(|folder| !folder.is_empty() && !folder.starts_with("${"));
    let sources = Arc::new(Sources {
        config: layers::from_file(&config, if is_own { Origin::Own } else { Origin::Named })?,
        environment: layers::from_environment(&variables, &working_directory)?,
        flags: layers::from_flags(chosen, &working_directory)?,
        home,
        variables,
    });
    let Some(named) = named else {
        let unplaced = git_root(&working_directory).is_none_or(|root| Some(root) == std::env::home_dir().as_deref());
        return Ok(Resolved { unplaced: unplaced.then(|| sources.clone()), ..sources.resolve_in(working_directory)? });
    };
    // Cursor writes the home folder as a shell does.
    let folder =
        named.strip_prefix("~/").zip(std::env::home_dir()).map_or(named.clone().into(), |(rest, home)| home.join(rest));
    match dunce::canonicalize(&folder).ok().filter(|folder| folder.is_dir()) {
        Some(folder) if working_directory.starts_with(&folder) && git_root(&working_directory) == git_root(&folder) => {
            let mut resolved = sources.resolve_in(folder)?;
            resolved.identity.working_directory = working_directory;
            Ok(resolved)
        }
        Some(folder) => sources.resolve_in(folder),
        None => {
            let refusal = Error::new(Code::InvalidSettings, format!("--project-dir: there is no folder {named}"));
            Ok(Resolved { refusal: Some(refusal), ..sources.resolve_in(working_directory)? })
        }
    }
}

fn git_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

impl Sources {
    /// As if the client had been started in this folder.
    pub fn resolve_in(&self, working_directory: PathBuf) -> Result<Resolved> {
        let project = git_root(&working_directory).unwrap_or(&working_directory).to_owned();
        let (mut merged, mut refusal) = (self.config.clone(), None);
        match layers::from_file(&project.join("tapline.toml"), Origin::Project) {
            Ok(layer) => layers::cover(&mut merged, layer),
            Err(error) => refusal = Some(error),
        }
        layers::cover(&mut merged, self.environment.clone());
        layers::cover(&mut merged, self.flags.clone());
        let mut merged = Value::Object(merged);
        for name in ["capture_off", "mask_off"] {
            merged[name] = words(&merged[name]).iter().map(|word| word.to_lowercase()).collect();
        }
        let settings: Settings = serde_path_to_error::deserialize(&merged)
            .map_err(|error| Error::new(Code::InvalidSettings, error.to_string()))?;
        if let Some(base) =
            settings.base_url.as_ref().filter(|base| !base.starts_with("http://") && !base.starts_with("https://"))
        {
            return Err(Error::new(
                Code::InvalidSettings,
                format!("base_url {base:?} does not start with http:// or https://"),
            ));
        }
        let identity = Identity {
            front: Front::Cli,
            program: None,
            project,
            working_directory,
            user_home: std::env::home_dir(),
            state: self.home.path().to_owned(),
            settings,
            variables: self.variables.clone(),
        };
        let (no_daemon, tools) = (merged["no_daemon"] == true, words(&merged["tools"]));
        Ok(Resolved { home: self.home.clone(), identity, no_daemon, tools, refusal, unplaced: None })
    }
}

fn words(list: &Value) -> Vec<String> {
    serde_json::from_value(list.clone()).unwrap_or_default()
}
