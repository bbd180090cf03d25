//! The npm packages: a launcher, and one that holds this platform's binary.
//!
//! The launcher names every platform's package as optional, and npm installs only the one that fits. No script runs on
//! install, and nothing is downloaded from elsewhere.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::Path;

use super::tarball::Tarball;
use super::{LICENCES, VERSION, program};
use crate::Result;
use crate::shell::root;

/// As Rust names each, and as Node does. The release workflow builds these.
const PLATFORMS: [([&str; 2], [&str; 2]); 5] = [
    (["linux", "x86_64"], ["linux", "x64"]),
    (["linux", "aarch64"], ["linux", "arm64"]),
    (["macos", "x86_64"], ["darwin", "x64"]),
    (["macos", "aarch64"], ["darwin", "arm64"]),
    (["windows", "x86_64"], ["win32", "x64"]),
];

pub fn pack(folder: &Path, binary: &[u8]) -> Result {
    let Some((_, [os, cpu])) = PLATFORMS.iter().find(|(own, _)| *own == [OS, ARCH]) else {
        eprintln!("xtask: no npm package is made for {OS} on {ARCH}");
        return Ok(());
    };
    let libc = match (*os, cfg!(target_env = "musl")) {
        ("linux", false) => r#", "libc": ["glibc"]"#,
        _ => "",
    };
    let fields = format!(r#""os": ["{os}"], "cpu": ["{cpu}"]{libc}, "preferUnplugged": true"#);
    let about = format!("The tapline binary for {os} on {cpu}. Install tapline, which depends on it.");
    let mut holder = package(folder, &format!("tapline-{os}-{cpu}"), &about, &fields)?;
    holder.add_program(&program(), binary)?;
    holder.finish()?;

    let holders = PLATFORMS.map(|(_, [os, cpu])| format!(r#""tapline-{os}-{cpu}": "{VERSION}""#)).join(", ");
    let fields = format!(
        r#""bin": {{ "tapline": "tapline.cjs" }}, "engines": {{ "node": ">=20" }}, "optionalDependencies": {{ {holders} }}"#
    );
    let about = "Drive a web app, see everything each action caused, and mock any of it: an MCP server and a CLI.";
    let mut launcher = package(folder, "tapline", about, &fields)?;
    launcher.add_program("tapline.cjs", &fs::read(root().join("npm/tapline.cjs"))?)?;
    launcher.copy("README.md", &root().join("README.md"))?;
    launcher.finish()
}

/// Named and laid out as by `npm pack`.
fn package(folder: &Path, name: &str, about: &str, fields: &str) -> Result<Tarball> {
    let mut tarball = Tarball::create(folder.join(format!("{name}-{VERSION}.tgz")), "package")?;
    let licence = env!("CARGO_PKG_LICENSE");
    let common =
        format!(r#""name": "{name}", "version": "{VERSION}", "description": "{about}", "license": "{licence}""#);
    tarball.add("package.json", format!("{{ {common}, {fields} }}\n").as_bytes())?;
    LICENCES.iter().try_for_each(|file| tarball.copy(file, &root().join(file)))?;
    Ok(tarball)
}
