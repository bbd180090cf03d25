//! Making sure of Node and the npm packages, which only the checks need.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::shell::{binaries, command, on_path, read, root, run};
use crate::{Result, packages};

const OLDEST: u32 = 20;

pub struct Node {
    program: PathBuf,
    npm: PathBuf,
}

impl Node {
    pub fn ensure() -> Result<Self> {
        let mut node = match Self::find() {
            Some(node) => node,
            None => {
                packages::install("Node with npm", |system| system.node)?;
                Self::find().ok_or("Node or npm is still not on PATH; open a new terminal and try again")?
            }
        };
        if !is_recent(&node.program) {
            node.program = node.private_copy()?;
        }
        node.install_packages()?;
        Ok(node)
    }

    fn find() -> Option<Self> {
        Some(Self { program: on_path("node")?, npm: on_path("npm")? })
    }

    /// Long-term distributions ship an older Node, and replacing the system's could break other programs.
    fn private_copy(&self) -> Result<PathBuf> {
        let folder = binaries()?.join("node");
        let program = folder.join(format!("node_modules/node/bin/node{}", env::consts::EXE_SUFFIX));
        if !is_recent(&program) {
            eprintln!("xtask: Node is older than {OLDEST}; installing a newer one in {}", folder.display());
            std::fs::create_dir_all(&folder)?;
            run(command(&self.npm, &format!("install --no-save node@{OLDEST} --prefix")).arg(&folder))?;
        }
        if is_recent(&program) { Ok(program) } else { Err(format!("install Node {OLDEST} or later").into()) }
    }

    fn install_packages(&self) -> Result {
        let modified = |path: &str| root().join(path).metadata().and_then(|file| file.modified()).ok();
        // npm writes this file last, so an interrupted install has none.
        if modified("node_modules/.package-lock.json") >= modified("package-lock.json") {
            return Ok(());
        }
        eprintln!("xtask: the npm packages for tests are missing or out of date; installing them");
        run(&mut self.first_on_path(command(&self.npm, "ci"))?)
    }

    pub fn command(&self, args: &str) -> Result<Command> {
        self.first_on_path(command(&self.program, args))
    }

    /// So that whatever the command starts gets the same Node.
    fn first_on_path(&self, mut command: Command) -> Result<Command> {
        if on_path("node").as_ref() != Some(&self.program) {
            let path = env::var_os("PATH").unwrap_or_default();
            let folders = self.program.parent().map(Path::to_owned).into_iter().chain(env::split_paths(&path));
            command.env("PATH", env::join_paths(folders)?);
        }
        Ok(command)
    }
}

fn is_recent(program: &Path) -> bool {
    let major = |version: String| version.trim_start_matches('v').split('.').next()?.parse::<u32>().ok();
    read(&mut command(program, "--version")).ok().and_then(major).is_some_and(|major| major >= OLDEST)
}
