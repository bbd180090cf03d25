//! Making sure of Node and the npm packages, which only the checks need.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::shell::{binaries, command, on_path, read, root, run, succeeds};
use crate::{Result, packages};

const OLDEST: u32 = 20;
/// The preload's tests also run on these. The debugger of 22 crashes at places of its own, and 24 has `node:sqlite` and
/// keeps contexts in another way.
const NEWER: [u32; 2] = [22, 24];
/// The apps that the preload is tested with have packages of their own.
const APPS: &str = "tests/inside/node";
const WIDGETS: &str = "tests/widgets";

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
        if !is_at_least(&node.program, OLDEST) {
            node.program = node.private_copy(OLDEST)?;
        }
        node.install_packages(".")?;
        Ok(node)
    }

    fn find() -> Option<Self> {
        Some(Self { program: on_path("node")?, npm: on_path("npm")? })
    }

    /// Installs the packages of the test apps and widgets, and gives each newer Node with the variable that tests expect it in.
    pub fn ensure_apps(&self) -> Result<Vec<(String, PathBuf)>> {
        self.install_packages(WIDGETS)?;
        self.install_packages(APPS)?;
        if !succeeds(self.command("-e new(require('better-sqlite3'))")?.current_dir(root().join(APPS))) {
            eprintln!("xtask: better-sqlite3 is not built for this Node; building it");
            run(&mut self.npm_in(APPS, "rebuild better-sqlite3")?)?;
        }
        NEWER.into_iter().map(|version| Ok((format!("NODE{version}"), self.of_version(version)?))).collect()
    }

    fn of_version(&self, version: u32) -> Result<PathBuf> {
        let folder = binaries()?.join(format!("conda-node{version}"));
        let from_conda = folder.join(if cfg!(windows) { "node.exe" } else { "bin/node" });
        let candidates =
            [env::var_os(format!("NODE{version}")).map(PathBuf::from), on_path("node"), Some(from_conda.clone())];
        if let Some(found) = candidates.into_iter().flatten().find(|program| major_version(program) == Some(version)) {
            return Ok(found);
        }
        let Some(micromamba) = on_path("micromamba") else {
            return self.private_copy(version);
        };
        eprintln!("xtask: there is no Node {version}; installing one in {}", folder.display());
        run(command(micromamba, &format!("create -y -c conda-forge nodejs={version} -p")).arg(&folder))?;
        Ok(from_conda)
    }

    /// Long-term distributions ship an older Node, and replacing the system's could break other programs.
    fn private_copy(&self, version: u32) -> Result<PathBuf> {
        let folder = binaries()?.join(format!("node{version}"));
        let program = folder.join(format!("node_modules/node/bin/node{}", env::consts::EXE_SUFFIX));
        if !is_at_least(&program, version) {
            eprintln!("xtask: there is no Node {version}; installing one in {}", folder.display());
            std::fs::create_dir_all(&folder)?;
            run(command(&self.npm, &format!("install --no-save node@{version} --prefix")).arg(&folder))?;
        }
        if is_at_least(&program, version) {
            Ok(program)
        } else {
            Err(format!("install Node {version} or later").into())
        }
    }

    /// With no install scripts. Prisma's downloads engines that the tests do not use, and Selenium's a jar that its package has.
    fn install_packages(&self, folder: &str) -> Result {
        let modified = |path: &str| root().join(folder).join(path).metadata().and_then(|file| file.modified()).ok();
        // npm writes this file last, so an interrupted install has none.
        if modified("node_modules/.package-lock.json") >= modified("package-lock.json") {
            return Ok(());
        }
        eprintln!("xtask: the npm packages of {folder}/package.json are missing or out of date; installing them");
        run(&mut self.npm_in(folder, "ci --ignore-scripts")?)
    }

    fn npm_in(&self, folder: &str, args: &str) -> Result<Command> {
        let mut npm = self.first_on_path(command(&self.npm, args))?;
        npm.current_dir(root().join(folder));
        Ok(npm)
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

fn is_at_least(program: &Path, oldest: u32) -> bool {
    major_version(program).is_some_and(|major| major >= oldest)
}

fn major_version(program: &Path) -> Option<u32> {
    read(&mut command(program, "--version")).ok()?.trim_start_matches('v').split('.').next()?.parse().ok()
}
