//! The benchmarks. Each is a script that runs a release build and its peers on loopback, and prints a table.

use crate::node::Node;
use crate::python::Python;
use crate::shell::{binaries, run};
use crate::{Result, browser, packages};

const ALL: &[&str] =
    &["browser", "capture", "dashboard", "timeline", "files", "server", "proxy", "exec", "page", "explore"];
/// It takes ten minutes, and runs only when it is named.
const SOAK: &str = "soak";

pub fn run_all(names: &[&str]) -> Result {
    if let Some(unknown) = names.iter().find(|name| !ALL.contains(name) && **name != SOAK) {
        return Err(format!("there is no benchmark named {unknown}; there are {} and {SOAK}", ALL.join(", ")).into());
    }
    let names = if names.is_empty() { ALL } else { names };
    browser::ensure()?;
    if names.contains(&"server") {
        packages::ensure_all(&[crate::runtimes::java()])?;
    }
    if names.contains(&"server") || names.contains(&"proxy") {
        packages::ensure("nginx", &["nginx-light", "nginx"])?;
        packages::ensure("wrk", &["wrk"])?;
    }
    let node = Node::ensure()?;
    let python = names.contains(&"exec").then(|| node.ensure_apps().and_then(|_| Python::ensure())).transpose()?;
    if names.contains(&"page") {
        node.ensure_apps()?;
    }
    let tapline = crate::dist::build()?;
    let peers = binaries()?.with_file_name("peers");
    for name in names {
        let mut script = node.command(&format!("tests/bench/{name}.mjs"))?;
        if let Some(python) = python.as_ref().filter(|_| *name == "exec") {
            script.env("PYTHON", &python.program);
        }
        run(script.env("TAPLINE", &tapline).env("PEERS", &peers))?;
    }
    Ok(())
}
