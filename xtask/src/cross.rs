//! Building for other platforms on Linux, and running the result under Wine and QEMU.

use std::path::PathBuf;
use std::process::Command;

use crate::node::Node;
use crate::packages::ensure;
use crate::shell::{binaries, cargo, command, on_path, read, run, succeeds};
use crate::{Result, browser};

const WINDOWS: &str = "x86_64-pc-windows-gnu";
const ARM: &str = "aarch64-unknown-linux-gnu";
const MACOS: &str = "aarch64-apple-darwin";
const TESTS: &str = "--test --test-reporter=spec tests/platform/platform.test.mjs";

/// With no names, all three.
pub fn run_all(names: &[&str]) -> Result {
    if !cfg!(target_os = "linux") {
        return Err("this task runs on Linux; `cargo xtask platform` runs the same tests natively".into());
    }
    for name in if names.is_empty() { &["windows", "arm", "macos"] } else { names } {
        match *name {
            "windows" => windows()?,
            "arm" => arm()?,
            "macos" => macos()?,
            other => return Err(format!("{other} is none of windows, arm and macos").into()),
        }
    }
    Ok(())
}

/// The same tests, on this machine's own build.
pub fn native() -> Result {
    run(&mut cargo("build --workspace --bin tapline --locked"))?;
    run(&mut tests(binaries()?.join(format!("tapline{}", std::env::consts::EXE_SUFFIX)))?)
}

fn windows() -> Result {
    ensure("x86_64-w64-mingw32-gcc", &["gcc-mingw-w64-x86-64", "mingw64-gcc", "mingw-w64-gcc"])?;
    ensure("wine", &["wine wine64", "wine"])?;
    run(&mut linted("build --bin tapline", WINDOWS)?)?;
    let built = folder()?.join(WINDOWS).join("debug");
    // Wine before version 9 lacks the library from which Rust takes its randomness.
    let mut library = command("x86_64-w64-mingw32-gcc", "-shared xtask/wine/bcryptprimitives.c -ladvapi32 -o");
    run(library.arg(built.join("bcryptprimitives.dll")))?;
    let mut tests = tests(built.join("tapline.exe"))?;
    run(tests.env("EMULATOR", "wine").env("WINEPREFIX", folder()?.join("wine")).env("WINEDEBUG", "-all"))
}

fn arm() -> Result {
    ensure("aarch64-linux-gnu-gcc", &["gcc-aarch64-linux-gnu libc6-dev-arm64-cross", "aarch64-linux-gnu-gcc"])?;
    ensure("qemu-aarch64", &["qemu-user"])?;
    let mut build = linted("build --bin tapline", ARM)?;
    run(build.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc"))?;
    let mut tests = tests(folder()?.join(ARM).join("debug/tapline"))?;
    run(tests.env("EMULATOR", "qemu-aarch64").env("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu"))
}

/// Apple's SDK is only for Macs, so the C code is not compiled and nothing is linked.
fn macos() -> Result {
    let mut check = linted("check --bin tapline", MACOS)?;
    run(check.env("CC_aarch64_apple_darwin", "true").env("AR_aarch64_apple_darwin", "true").env("SDKROOT", "/"))
}

fn folder() -> Result<PathBuf> {
    Ok(binaries()?.with_file_name("cross"))
}

fn tests(tapline: PathBuf) -> Result<Command> {
    browser::ensure()?;
    let mut tests = Node::ensure()?.command(TESTS)?;
    tests.env("TAPLINE", tapline);
    Ok(tests)
}

/// With clippy as the compiler of our own crates, one pass both builds and lints them.
fn linted(task: &str, target: &str) -> Result<Command> {
    let mut build = cargo(&format!("{task} --locked --target {target}"));
    build.env("CARGO_TARGET_DIR", folder()?).env("CARGO_INCREMENTAL", "0").env("RUSTFLAGS", "-Dwarnings");
    build.env("RUSTC_WORKSPACE_WRAPPER", on_path("clippy-driver").ok_or("clippy is missing")?);
    if !succeeds(&mut command("rustup", &format!("target add {target}"))) {
        build.arg("-Zbuild-std").env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", source_of_std()?);
    }
    Ok(build)
}

/// For where rustup cannot add a target, whose standard library is then built too.
fn source_of_std() -> Result<PathBuf> {
    let package = binaries()?.join("conda-rust-src");
    if !package.exists() {
        let micromamba = on_path("micromamba").ok_or("rustup cannot add the target, and there is no micromamba")?;
        let version = read(&mut command("rustc", "--version"))?;
        let version = version.split(' ').nth(1).ok_or("rustc does not tell its version")?;
        run(command(micromamba, &format!("create -y -q --no-deps -c conda-forge rust-src={version} -p")).arg(&package))?;
    }
    Ok(package.join("lib/rustlib/src/rust/library"))
}
