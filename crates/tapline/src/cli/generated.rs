//! Shell completions and man pages, from the command line's own grammar.

use std::path::Path;

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use tapline_engine::{Files, WriteOptions};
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
    let folder = std::path::absolute(folder).or_code(Code::Storage, folder.display())?;
    write_pages(&root, &Files::anywhere(&folder))
}

fn write_pages(command: &Command, files: &Files) -> Result<()> {
    // A page shows that a flag takes a value only if the value has a name.
    let named = command.clone().mut_args(|flag| match flag.get_value_names() {
        None if flag.get_action().takes_values() => flag.value_name("VALUE"),
        _ => flag,
    });
    let page = Man::new(named).source(concat!("tapline ", env!("CARGO_PKG_VERSION")));
    // Writing them again is how they are updated.
    let options = WriteOptions { overwrite: true, private: false };
    files.write_with(Path::new(&page.get_filename()), options, |file| page.render(file))?;
    command.get_subcommands().try_for_each(|inner| write_pages(inner, files))
}
