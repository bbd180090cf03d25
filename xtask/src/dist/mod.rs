//! The release archive and the npm packages, for the platform that this runs on.

mod npm;
mod tarball;

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};

use self::tarball::Tarball;
use crate::Result;
use crate::shell::{binaries, cargo, command, read, root, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];
/// Each under the name that its shell looks for.
const COMPLETIONS: [(&str, &str); 4] =
    [("bash", "tapline.bash"), ("zsh", "_tapline"), ("fish", "tapline.fish"), ("powershell", "_tapline.ps1")];

fn program() -> String {
    format!("tapline{EXE_SUFFIX}")
}

pub fn build() -> Result<PathBuf> {
    run(&mut cargo("build --profile published --locked -p tapline"))?;
    Ok(binaries()?.with_file_name("published").join(program()))
}

/// Writes into `dist`, in cargo's target folder.
pub fn pack(binary: &Path) -> Result {
    let binary = std::path::absolute(binary)?;
    // Its completions and man pages are its own output, so it has to run here.
    let version = read(&mut command(&binary, "--version")).map_err(|error| format!("{}: {error}", binary.display()))?;
    if version.trim() != format!("tapline {VERSION}") {
        return Err(format!(
            "{} is not tapline {VERSION}: it says {:?}",
            binary.display(),
            version.lines().next().unwrap_or_default()
        )
        .into());
    }
    let (folder, bytes) = (binaries()?.with_file_name("dist"), fs::read(&binary)?);
    let pages = folder.join("man");
    if pages.exists() {
        fs::remove_dir_all(&pages)?;
    }
    fs::create_dir_all(&pages)?;
    read(command(&binary, "man").arg(&pages))?;

    let name = format!("tapline-{VERSION}-{ARCH}-{OS}");
    let mut archive = Tarball::create(folder.join(format!("{name}.tar.gz")), &name)?;
    archive.add_program(&program(), &bytes)?;
    for (shell, file) in COMPLETIONS {
        let script = read(&mut command(&binary, &format!("completions {shell}")))?;
        archive.add(&format!("completions/{file}"), script.as_bytes())?;
    }
    archive.copy("man/man1", &pages)?;
    fs::remove_dir_all(&pages)?;
    for name in LICENCES.into_iter().chain(["README.md", "ARCHITECTURE.md", "docs"]) {
        archive.copy(name, &root().join(name))?;
    }
    archive.finish()?;
    npm::pack(&folder, &bytes)
}
