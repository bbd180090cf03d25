//! Shell completions and man pages, from the command line's own grammar.

use std::io;
use std::path::Path;

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use tapline_model::{Code, Context, Result};

use super::command::documented;

pub(super) fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut documented(), "tapline", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// `tapline.1`, and a page for each command.
pub(super) fn write_man_pages(folder: &Path) -> Result<()> {
    let mut root = documented();
    root.build();
    std::fs::create_dir_all(folder)
        .and_then(|()| write_pages(&root, folder))
        .or_code(Code::Storage, format_args!("cannot write in {}", folder.display()))
}

fn write_pages(command: &Command, folder: &Path) -> io::Result<()> {
    // A page shows that a flag takes a value only if the value has a name.
    let named = command.clone().mut_args(|flag| match flag.get_value_names() {
        None if flag.get_action().takes_values() => flag.value_name("VALUE"),
        _ => flag,
    });
    Man::new(named).source(concat!("tapline ", env!("CARGO_PKG_VERSION"))).generate_to(folder)?;
    command.get_subcommands().try_for_each(|inner| write_pages(inner, folder))
}
