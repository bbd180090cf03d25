//! The binary: the CLI, the MCP server and the daemon. It knows no single operation, only the registry.

mod cli;
mod daemon;
mod dashboard;
mod demo;
mod exec;
mod extension;
mod machine;
mod mcp;
mod platform;
mod prove;
mod serve;
mod session;
mod settings;
mod setup;
mod skills;

use std::process::ExitCode;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    let matches = cli::command(&words).try_get_matches_from(&words).unwrap_or_else(|error| cli::exit_with(&error));
    let (name, matches) = cli::Chosen::of(&matches);
    let runtime = match name.as_str() {
        "daemon" => daemon::runtime(),
        "serve" => serve::runtime(),
        // A client only passes messages along, and starts sooner without worker threads.
        _ => tokio::runtime::Builder::new_current_thread().enable_all().build(),
    };
    let runtime = runtime.expect("the system gives a process its event queue");
    let code = runtime.block_on(cli::run(&name, &matches));
    // A read of stdin cannot be cancelled, and would keep the runtime from ending.
    runtime.shutdown_background();
    code
}

fn log_to_stderr() {
    let log = tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(tracing::Level::WARN);
    // It would report a line that does not fit on the disk to the same file, and panic.
    log.log_internal_errors(false).init();
}
