//! The project's build tasks. Each installs what it lacks, so that a machine with only Rust can run it.

mod bench;
mod browser;
mod checks;
mod cross;
mod dist;
mod node;
mod packages;
mod python;
mod runtimes;
mod shell;

use std::process::ExitCode;

use shell::{binaries, cargo, read, root, run};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
Usage: cargo xtask TASK

  demo       Show tapline finding and mocking a bug in a small app
  test       Run every check and test, stopping at the first failure
  cross      On Linux: build and lint for windows, arm and macos, and run the first two under Wine and QEMU
  platform   Run the tests of cross on this machine's own build
  bench      Measure a release build beside its peers; name a file of tests/bench to run only that
  docs       Write the operations' reference and the rules' JSON Schema from their definitions
  dist       Build this platform's release archive and npm packages; --binary PATH packs one that is built
  extension  Build the Chrome extension's zip for a store";

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    let outcome = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["demo"] => demo(),
        ["test"] => checks::run_all(),
        ["bench", ref names @ ..] => bench::run_all(names),
        ["cross", ref names @ ..] => cross::run_all(names),
        ["platform"] => cross::native(),
        ["docs"] => docs(),
        ["dist"] => dist::build().and_then(|binary| dist::pack(&binary)),
        ["dist", "--binary", binary] => dist::pack(binary.as_ref()),
        ["extension"] => extension(),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    outcome.inspect_err(|error| eprintln!("xtask: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn demo() -> Result {
    browser::ensure()?;
    run(&mut cargo("run -p tapline -- demo"))
}

fn docs() -> Result {
    for (path, command) in [("docs/operations.md", "reference"), ("docs/rules.schema.json", "rule schema")] {
        std::fs::write(root().join(path), read(&mut cargo(&format!("run -q -p tapline -- {command}")))?)?;
        eprintln!("xtask: wrote {path}");
    }
    Ok(())
}

fn extension() -> Result {
    let path = binaries()?.with_file_name(concat!("tapline-extension-", env!("CARGO_PKG_VERSION"), ".zip"));
    if path.exists() {
        std::fs::remove_file(&path)?;
    }
    run(cargo("run -q -p tapline -- extension --zip").arg(path))
}
