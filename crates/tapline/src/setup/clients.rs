//! Where each MCP client keeps its servers.

use std::path::PathBuf;

use etcetera::BaseStrategy;
use tapline_engine::Identity;
use tapline_model::{Code, Context, Error, Result};

pub struct Client {
    pub name: &'static str,
    /// The key that holds its servers.
    pub key: &'static str,
    /// Its entries say which transport they are.
    pub typed: bool,
    user: Place,
    project: Option<&'static str>,
}

enum Place {
    /// A file in a folder under the home folder, unless the variable names another folder.
    Home { folder: &'static str, variable: &'static str, file: &'static str },
    /// Under the system's folder for applications' settings.
    Settings(&'static str),
}

const fn home(folder: &'static str, variable: &'static str, file: &'static str) -> Place {
    Place::Home { folder, variable, file }
}

#[rustfmt::skip]
pub const CLIENTS: [Client; 6] = [
    Client { name: "claude-code", key: "mcpServers", typed: true, user: home("", "CLAUDE_CONFIG_DIR", ".claude.json"), project: Some(".mcp.json") },
    Client { name: "claude-desktop", key: "mcpServers", typed: false, user: Place::Settings("Claude/claude_desktop_config.json"), project: None },
    Client { name: "codex", key: "mcp_servers", typed: false, user: home(".codex", "CODEX_HOME", "config.toml"), project: Some(".codex/config.toml") },
    Client { name: "cursor", key: "mcpServers", typed: false, user: home(".cursor", "", "mcp.json"), project: Some(".cursor/mcp.json") },
    Client { name: "vscode", key: "servers", typed: true, user: Place::Settings("Code/User/mcp.json"), project: Some(".vscode/mcp.json") },
    Client { name: "gemini", key: "mcpServers", typed: false, user: home(".gemini", "", "settings.json"), project: Some(".gemini/settings.json") },
];

impl Client {
    /// What `--project-dir` is given, for a client that starts its servers outside the project.
    pub fn project_dir(&self, user: &Identity) -> Option<String> {
        match self.name {
            "cursor" | "vscode" => Some("${workspaceFolder}".into()),
            "claude-desktop" if user.has_project() => Some(user.project.display().to_string()),
            _ => None,
        }
    }

    /// The file that has its hooks.
    pub fn hooks(&self, user: &Identity, of_project: bool) -> Result<PathBuf> {
        if self.name != "claude-code" {
            return Err(Error::invalid("only claude-code has a Stop hook").hint("leave out --prove-on-stop"));
        }
        let hooks = Self {
            user: home(".claude", "CLAUDE_CONFIG_DIR", "settings.json"),
            project: Some(".claude/settings.json"),
            ..*self
        };
        hooks.config(user, of_project)
    }

    pub fn config(&self, user: &Identity, of_project: bool) -> Result<PathBuf> {
        match self.user {
            _ if of_project => self.project.map(|file| user.project.join(file)).ok_or_else(|| {
                Error::invalid(format!("{} has no settings for a project", self.name)).hint("leave out --project")
            }),
            Place::Home { folder, variable, file } => {
                Ok(match user.variables.get(variable).filter(|it| !it.is_empty()) {
                    Some(named) => PathBuf::from(named).join(file),
                    None => super::user_home(user)?.join(folder).join(file),
                })
            }
            Place::Settings(file) => {
                let folders =
                    etcetera::base_strategy::choose_native_strategy().or_code(Code::NotFound, "no home folder")?;
                if let Some(packaged) = packaged_settings(user).filter(|_| self.name == "claude-desktop") {
                    return Ok(packaged.join(file));
                }
                // That crate takes macOS's Preferences for it, where these clients use Application Support.
                Ok(if cfg!(target_os = "macos") { folders.data_dir() } else { folders.config_dir() }.join(file))
            }
        }
    }
}

/// On Windows, Claude Desktop from an MSIX package reads a folder of that package's.
fn packaged_settings(user: &Identity) -> Option<PathBuf> {
    let packages = PathBuf::from(user.variables.get("LOCALAPPDATA")?).join("Packages").read_dir().ok()?;
    let own = packages.flatten().find(|package| package.file_name().to_string_lossy().starts_with("Claude_"))?;
    Some(own.path().join("LocalCache").join("Roaming"))
}
