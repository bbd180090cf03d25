//! Keeping a file of credentials out of version control.

use std::path::Path;
use std::process::Stdio;

use tapline_model::{Code, Error, Result};

use super::resolve;
use crate::Identity;

impl Identity {
    /// Has git ignore the file, by a line in the `.gitignore` of its folder. It comes before the file is written.
    /// False if the file is in neither a repository nor the project, which may yet become one.
    pub async fn keep_out_of_git(&self, path: &Path) -> Result<bool> {
        let files = self.files();
        let path = files.resolved(path);
        let in_repository = path.ancestors().any(|folder| folder.join(".git").exists());
        let in_project = self.has_project() && path.starts_with(resolve(&self.project));
        if !in_repository && !in_project {
            return Ok(false);
        }
        let name = path.file_name().and_then(|name| name.to_str()).filter(|name| !name.contains(['\n', '\r']));
        let name = name.ok_or_else(|| Error::invalid("git cannot be told to ignore a file of that name"))?;
        if in_repository && self.is_tracked(&path, name).await {
            let message = format!("git tracks {}, and would commit the credentials", path.display());
            return Err(Error::new(Code::Denied, message).hint("choose another path, or run `git rm --cached` on it"));
        }
        files.append_beside(&path, ".gitignore", &pattern_for(name))?;
        Ok(true)
    }

    /// Git does not ignore a file that it tracks already.
    async fn is_tracked(&self, path: &Path, name: &str) -> bool {
        let (Some(git), Some(folder)) = (self.find_program("git", None), path.parent()) else { return false };
        let Some(existing) = folder.ancestors().find(|folder| folder.is_dir()) else { return false };
        let below = folder.strip_prefix(existing).unwrap_or(folder).join(name);
        let mut command = self.command(git);
        // A repository's configuration could name a program to run as its monitor.
        command.args(["-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "--error-unmatch", "--"]);
        command.arg(below).current_dir(existing).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command.status().await.is_ok_and(|status| status.success())
    }
}

/// Matches that one file of the folder.
fn pattern_for(name: &str) -> String {
    let mut pattern = String::from("/");
    for character in name.chars() {
        if matches!(character, '\\' | '*' | '?' | '[' | ' ') {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}
