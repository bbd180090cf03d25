//! Changes to the machine itself: its proxy setting and whom it trusts. They are commands and not operations, so that
//! no agent can reach them, and they run in the user's own terminal, where a password can be asked for.

pub mod authority;
pub mod proxy;

use std::process::{Command, Stdio};

use tapline_model::{Code, Context, Error, Result};

/// A program and its arguments.
type Step = Vec<String>;

fn step(words: &[&str]) -> Step {
    words.iter().map(|word| (*word).to_owned()).collect()
}

/// What it prints.
fn read(step: &Step) -> Result<String> {
    let output = Command::new(&step[0]).args(&step[1..]).stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
    let output = output.or_code(Code::NotFound, format_args!("cannot run {}", step[0]))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned()),
        false => Err(Error::new(Code::Denied, format!("`{}` failed ({})", step.join(" "), output.status))),
    }
}

/// Shows each step as it is taken.
fn run(steps: &[Step]) -> Result<()> {
    steps.iter().try_for_each(|step| {
        eprintln!("$ {}", step.join(" "));
        read(step).map(drop)
    })
}
