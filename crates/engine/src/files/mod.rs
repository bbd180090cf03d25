//! Which files a client may read and write. A path is resolved first, links included, and confined after.

mod git;
mod write;

use std::path::{Component, Path, PathBuf};

use tapline_model::text::quote;
use tapline_model::{Code, Error, Result};
use url::Url;

pub use self::write::WriteOptions;
use crate::Identity;

/// What the state folder holds that would let an agent widen its policy, or read past the masks.
const PRIVATE: [&str; 6] = ["tokens", "store", "ca/key.pem", "profiles", "run", "config.toml"];

#[derive(Clone, Debug)]
pub struct Files {
    /// Where relative paths start.
    base: PathBuf,
    /// `None` for anywhere.
    read_roots: Option<Vec<PathBuf>>,
    write_roots: Option<Vec<PathBuf>>,
    /// Its private parts are closed, whatever the roots are.
    state: Option<PathBuf>,
}

impl Files {
    pub(crate) fn of(client: &Identity) -> Self {
        Self::new(client, !client.is_user())
    }

    /// What the client could reach as an agent, even if it is the user.
    pub(crate) fn confined(client: &Identity) -> Self {
        Self::new(client, true)
    }

    /// For a command of the user's own.
    pub fn anywhere(base: &Path) -> Self {
        Self { base: base.to_owned(), read_roots: None, write_roots: None, state: None }
    }

    /// Reads in one folder, and writes nowhere.
    pub(crate) fn within(root: &Path) -> Self {
        Self {
            base: root.to_owned(),
            read_roots: Some(vec![root.to_owned()]),
            write_roots: Some(Vec::new()),
            state: None,
        }
    }

    fn new(client: &Identity, confined: bool) -> Self {
        let (settings, project) = (&client.settings, resolve(&client.project));
        let is_project = client.has_project();
        let roots = |own: PathBuf, granted: &[PathBuf]| {
            is_project.then_some(own).into_iter().chain(granted.iter().map(|root| resolve(root))).collect()
        };
        Self {
            base: if confined { project.clone() } else { client.working_directory.clone() },
            read_roots: (confined && !settings.allow_file_access)
                .then(|| roots(project.clone(), &settings.allow_file_root)),
            write_roots: confined.then(|| roots(project.join("tapline"), &settings.allow_file_write_root)),
            state: confined.then(|| resolve(&client.state)),
        }
    }

    pub(crate) fn reads_anywhere(&self) -> bool {
        self.read_roots.is_none()
    }

    pub fn check_read(&self, path: &Path) -> Result<()> {
        self.readable(path).map(drop)
    }

    /// The full path, with its links resolved. Nothing is checked.
    pub fn resolved(&self, path: &Path) -> PathBuf {
        resolve(&self.base.join(path))
    }

    /// The full path, with its links resolved, if the client may read it. It need not exist.
    pub fn readable(&self, path: &Path) -> Result<PathBuf> {
        let path = self.outside_state(path)?;
        self.read_roots.iter().try_for_each(|roots| confine(&path, roots, "read", "--allow-file-root").map(drop))?;
        Ok(path)
    }

    fn outside_state(&self, path: &Path) -> Result<PathBuf> {
        let path = self.resolved(path);
        let inside = self.state.as_ref().and_then(|state| path.strip_prefix(state).ok());
        if inside.is_some_and(|inside| PRIVATE.iter().any(|name| inside.starts_with(name))) {
            return Err(Error::new(Code::Denied, format!("{} is part of tapline's own state", path.display())));
        }
        Ok(path)
    }

    pub fn check_write(&self, path: &Path) -> Result<()> {
        let path = self.outside_state(path)?;
        self.write_roots
            .iter()
            .try_for_each(|roots| confine(&path, roots, "written", "--allow-file-write-root").map(drop))
    }

    /// Any URL but a `file:` one passes.
    pub fn check_url(&self, url: &str) -> Result<()> {
        if !url.starts_with("file:") || self.reads_anywhere() {
            return Ok(());
        }
        let path = Url::parse(url).ok().and_then(|url| url.to_file_path().ok());
        self.check_read(
            &path.ok_or_else(|| Error::new(Code::Denied, format!("{} is not a local file", quote(url, 200))))?,
        )
    }

    /// The full path of a test that is inside one of `roots`.
    pub(crate) fn runnable(&self, path: &Path, roots: &[PathBuf]) -> Result<PathBuf> {
        let (path, flag) = (self.resolved(path), "--allow-test-run-root");
        if roots.is_empty() {
            let error = Error::new(Code::Denied, "running a test runs its code, and no folder is allowed for that");
            return Err(error.hint(format!("the user can allow one with {flag}")));
        }
        confine(&path, &roots.iter().map(|root| resolve(root)).collect::<Vec<_>>(), "run", flag)?;
        Ok(path)
    }
}

impl Identity {
    /// A client started in the root or the home folder has no project, and must not get everything under it.
    pub fn has_project(&self) -> bool {
        let project = resolve(&self.project);
        project.parent().is_some() && self.user_home.as_deref().map(resolve) != Some(project)
    }
}

/// The root that holds `path`, and the rest of the path, in which no name may start with a dot.
fn confine<'a>(path: &'a Path, roots: &'a [PathBuf], verb: &str, flag: &str) -> Result<(&'a Path, &'a Path)> {
    let holding: Vec<_> =
        roots.iter().filter_map(|root| Some((root.as_path(), path.strip_prefix(root).ok()?))).collect();
    let hidden = |inside: &Path| inside.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
    holding.iter().copied().find(|(_, inside)| !hidden(inside)).ok_or_else(|| {
        let allowed: Vec<_> = roots.iter().map(|root| root.display().to_string()).collect();
        let why = match (holding.is_empty(), allowed.is_empty()) {
            (false, _) => "dotfiles are off limits".to_owned(),
            (true, true) => "tapline was not started in a project folder".to_owned(),
            (true, false) => format!("it is outside {}", allowed.join(" and ")),
        };
        let hint = format!("the user can allow a folder with {flag}");
        Error::new(Code::Denied, format!("{} may not be {verb}: {why}", path.display())).hint(hint)
    })
}

/// Like `canonicalize`, for a path whose last names may not exist yet.
fn resolve(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut resolved, component| {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            component => resolved.push(component),
        }
        dunce::canonicalize(&resolved).unwrap_or(resolved)
    })
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::{Front, Settings};

    fn agent_in(project: &Path, user_home: &Path, settings: Settings) -> Files {
        Files::of(&Identity {
            front: Front::Mcp { listed: Vec::new() },
            state: "/state".into(),
            program: None,
            project: project.into(),
            working_directory: project.into(),
            user_home: Some(user_home.into()),
            settings,
            variables: Default::default(),
        })
    }

    fn folders() -> (tempfile::TempDir, PathBuf, PathBuf) {
        let top = tempfile::tempdir().unwrap();
        let (project, outside) = (top.path().join("project"), top.path().join("outside"));
        std::fs::create_dir_all(project.join("tapline")).unwrap();
        std::fs::create_dir(&outside).unwrap();
        symlink(&outside, project.join("tapline/link")).unwrap();
        (top, project, outside)
    }

    #[test]
    fn an_agent_reads_the_project_but_no_dotfile_and_nothing_outside() {
        let (top, project, _) = folders();
        let files = agent_in(&project, top.path(), Settings::default());
        assert!(files.check_read(Path::new("src/../index.html")).is_ok());
        for path in [".env", "a/.git/config", "../outside/a", "tapline/link/a", "missing/../../outside/a"] {
            assert_eq!(files.check_read(Path::new(path)).unwrap_err().code, Code::Denied, "{path}");
        }
    }

    #[test]
    fn the_home_folder_and_the_root_are_no_project() {
        let (top, ..) = folders();
        for project in [top.path(), Path::new("/")] {
            let files = agent_in(project, top.path(), Settings::default());
            assert!(files.check_read(&top.path().join("a")).unwrap_err().message.contains("not started in a project"));
        }
    }

    #[test]
    fn an_agent_writes_in_the_tapline_folder_and_overwrites_only_when_asked() {
        let (top, project, outside) = folders();
        symlink(outside.join("unmade"), project.join("tapline/dangling")).unwrap();
        let files = agent_in(&project, top.path(), Settings::default());
        let create = |path, overwrite| {
            let options = WriteOptions { overwrite, private: false };
            files.write(Path::new(path), b"", options).map(drop).map_err(|error| error.code)
        };
        assert_eq!([create("tapline/a/b.png", false), create("tapline/a/b.png", false)], [Ok(()), Err(Code::Exists)]);
        assert_eq!(create("tapline/a/b.png", true), Ok(()));
        for path in ["b.png", "tapline/../b.png", "tapline/link/b.png", "tapline/dangling"] {
            assert!(create(path, true).is_err(), "{path}");
        }
        assert_eq!(std::fs::read_dir(outside).unwrap().count(), 0);
    }

    #[test]
    fn each_grant_widens_only_its_own_right() {
        let (top, project, outside) = folders();
        let reader = agent_in(&project, top.path(), Settings { allow_file_access: true, ..Settings::default() });
        let writer = Settings { allow_file_write_root: vec![outside.clone()], ..Settings::default() };
        let (writer, file) = (agent_in(&project, top.path(), writer), outside.join("a"));
        assert_eq!(
            (reader.check_read(&file).is_ok(), reader.write(&file, b"", WriteOptions::default()).is_ok()),
            (true, false)
        );
        assert_eq!(
            (writer.check_read(&file).is_ok(), writer.write(&file, b"", WriteOptions::default()).is_ok()),
            (false, true)
        );
    }
}
