//! Resolving a client's settings, once: flag, environment, the project's `tapline.toml`, the user's config, default.

mod layers;
mod table;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde_json::Value;
pub use table::{Kind, SETTINGS, reference};
use tapline_engine::{Front, Home, Identity, Settings};
use tapline_model::{Code, Context, Error, Result};

use self::layers::Origin;
use crate::cli::Chosen;

#[derive(Clone)]
pub struct Resolved {
    pub home: Home,
    pub identity: Identity,
    pub no_daemon: bool,
    pub tools: Vec<String>,
    /// What is wrong with the project's file. These settings then lack it, and every call is refused.
    pub refusal: Option<Error>,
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
    let project = working_directory
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .unwrap_or(&working_directory)
        .to_owned();
    let variables: BTreeMap<_, _> =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect();
    let config = match chosen.setting("config").pop() {
        Some(named) if !Path::new(&named).exists() => {
            return Err(Error::new(Code::InvalidSettings, format!("--config: there is no file {named}")));
        }
        named => named.map_or(own_config.clone(), |named| working_directory.join(named)),
    };
    let is_own = config == own_config || config.canonicalize().ok() == own_config.canonicalize().ok();

    let mut merged = layers::from_file(&config, if is_own { Origin::Own } else { Origin::Named })?;
    let mut refusal = None;
    match layers::from_file(&project.join("tapline.toml"), Origin::Project) {
        Ok(layer) => layers::cover(&mut merged, layer),
        Err(error) => refusal = Some(error),
    }
    layers::cover(&mut merged, layers::from_environment(&variables, &working_directory)?);
    layers::cover(&mut merged, layers::from_flags(chosen, &working_directory)?);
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
        state: home.path().to_owned(),
        settings,
        variables,
    };
    Ok(Resolved { home, identity, no_daemon: merged["no_daemon"] == true, tools: words(&merged["tools"]), refusal })
}

fn words(list: &Value) -> Vec<String> {
    serde_json::from_value(list.clone()).unwrap_or_default()
}
