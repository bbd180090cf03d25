//! Making sure that tapline will find a browser.

use std::env;
use std::path::{Path, PathBuf};

use crate::shell::{command, on_path, succeeds};
use crate::{Result, packages};

const COMMANDS: &[&str] = &[
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "microsoft-edge",
    "microsoft-edge-stable",
    "brave-browser",
    "vivaldi",
];
const LINUX_PATHS: &[&str] = &["/opt/google/chrome/chrome", "/snap/bin/chromium"];
const MAC_APPS: &[&str] =
    &["Google Chrome", "Google Chrome Canary", "Chromium", "Microsoft Edge", "Brave Browser", "Vivaldi"];
const WINDOWS_PROGRAMS: &[&str] = &[
    "Google/Chrome/Application/chrome.exe",
    "Google/Chrome SxS/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
    "BraveSoftware/Brave-Browser/Application/brave.exe",
    "Vivaldi/Application/vivaldi.exe",
];

pub fn is_there() -> bool {
    // If the choice is wrong, tapline says so itself.
    env::var_os("TAPLINE_BROWSER").is_some_and(|choice| !choice.is_empty()) || is_installed()
}

pub fn ensure() -> Result {
    if is_there() {
        return Ok(());
    }
    packages::install("a Chromium-family browser", |system| system.browser)?;
    if is_installed() {
        return Ok(());
    }
    Err("the installed browser does not start (Ubuntu's is a snap, which cannot run in a container); \
         install Chrome or Chromium another way, and set TAPLINE_BROWSER to its path"
        .into())
}

fn is_installed() -> bool {
    if cfg!(windows) {
        let mut roots = ["LOCALAPPDATA", "ProgramFiles", "ProgramFiles(x86)"].into_iter().filter_map(env::var_os);
        return roots.any(|root| WINDOWS_PROGRAMS.iter().any(|path| Path::new(&root).join(path).is_file()));
    }
    let apps = [Some(PathBuf::from("/")), env::home_dir()].into_iter().flatten().flat_map(|root| {
        MAC_APPS.iter().map(move |app| root.join(format!("Applications/{app}.app/Contents/MacOS/{app}")))
    });
    let commands = COMMANDS.iter().filter_map(|name| on_path(name));
    // Being there is not enough: a command may be a stub that only says to install a snap.
    commands
        .chain(LINUX_PATHS.iter().map(PathBuf::from))
        .chain(apps)
        .any(|path| succeeds(&mut command(path, "--version")))
}
