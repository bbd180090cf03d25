//! Every check and test, cheapest first.

use std::path::{Path, PathBuf};

use crate::node::Node;
use crate::python::Python;
use crate::shell::{binaries, cargo, command, root, run, succeeds};
use crate::{Result, browser, runtimes};

pub fn run_all() -> Result {
    ensure_component("fmt", "rustfmt")?;
    ensure_component("clippy", "clippy")?;
    runtimes::ensure_for_tests()?;
    browser::ensure()?;
    let (node, python) = (Node::ensure()?, Python::ensure()?);
    let dotnet = runtimes::ensure_dotnet()?;
    let newer_nodes = node.ensure_apps()?;

    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo("clippy --workspace --all-targets --locked -- -D warnings"))?;
    run(&mut node.command("node_modules/eslint/bin/eslint.js --max-warnings 0 .")?)?;
    // Code for pages, for the extension, and for Node.
    for project in [
        "tsconfig.json",
        "extension/tsconfig.json",
        "crates/proof/js/tsconfig.json",
        "crates/process/preloads/tsconfig.json",
        "npm/tsconfig.json",
    ] {
        run(&mut node.command(&format!("node_modules/typescript/bin/tsc --checkJs --project {project}"))?)?;
    }
    python.check()?;
    run(&mut cargo("test --workspace --locked"))?;
    // `-p tapline` would resolve other features than the tests did, and build the dependencies a second time.
    run(&mut cargo("build --workspace --tests --bin tapline --locked"))?;

    let mut files = Vec::new();
    find_tests(Path::new("tests"), &mut files).map_err(|error| format!("tests/ cannot be listed: {error}"))?;
    if files.is_empty() {
        return Err("there is no *.test.mjs file under tests/".into());
    }
    files.sort();
    let tapline = binaries()?.join(format!("tapline{}", std::env::consts::EXE_SUFFIX));
    run(node
        .command("--test --test-concurrency=2 --test-reporter=spec")?
        .args(files)
        .env("TAPLINE", tapline)
        .env("PYTHON", &python.program)
        .envs(newer_nodes)
        .env("DOTNET", dotnet))
}

/// Rust's minimal profile, which container images use, has neither rustfmt nor clippy.
fn ensure_component(subcommand: &str, component: &str) -> Result {
    if succeeds(&mut cargo(&format!("{subcommand} --version"))) {
        return Ok(());
    }
    eprintln!("xtask: {component} is missing; installing it with rustup");
    run(&mut command("rustup", &format!("component add {component}")))
}

/// Node 20 takes no globs. Paths are relative to the root.
fn find_tests(folder: &Path, files: &mut Vec<PathBuf>) -> Result {
    for entry in root().join(folder).read_dir()? {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        if entry.file_type()?.is_dir() && !path.ends_with("node_modules") && !path.ends_with(".scratch") {
            find_tests(&path, files)?;
        } else if path.to_string_lossy().ends_with(".test.mjs") {
            files.push(path);
        }
    }
    Ok(())
}
