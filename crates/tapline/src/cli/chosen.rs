//! Reading a parsed command line. A setting may stand before the command or after it.

use clap::ArgMatches;
use serde_json::{Map, Value};
use tapline_ops::Definition;

pub struct Chosen<'a> {
    root: &'a ArgMatches,
    leaf: &'a ArgMatches,
}

pub(super) fn setting_id(name: &str) -> String {
    format!("setting {name}")
}

pub(super) fn by_position(name: &str) -> String {
    format!("{name} by position")
}

impl<'a> Chosen<'a> {
    /// With the command's name, its words joined as in an operation's.
    pub fn of(root: &'a ArgMatches) -> (String, Self) {
        let path: Vec<_> = std::iter::successors(root.subcommand(), |(_, matches)| matches.subcommand()).collect();
        let words: Vec<_> = path.iter().map(|(word, _)| word.replace('-', "_")).collect();
        (words.join("_"), Self { root, leaf: path.last().map_or(root, |(_, matches)| matches) })
    }

    /// For a command with a grammar of its own.
    pub(super) fn own(&self) -> &ArgMatches {
        self.leaf
    }

    pub fn setting(&self, name: &str) -> Vec<String> {
        [self.root, self.leaf].iter().flat_map(|matches| values(matches, &setting_id(name))).collect()
    }

    pub(super) fn wants_json(&self) -> bool {
        [self.root, self.leaf].iter().any(|matches| matches.get_flag(&setting_id("json")))
    }

    /// All as text, which the pipeline reads by each argument's shape.
    pub(super) fn arguments(&self, definition: &Definition) -> Value {
        let mut arguments = Map::new();
        for argument in definition.arguments() {
            let mut given =
                [values(self.leaf, &argument.name), values(self.leaf, &by_position(&argument.name))].concat();
            match given.len() {
                0 => None,
                1 => arguments.insert(argument.name.clone(), given.remove(0).into()),
                _ => arguments.insert(argument.name.clone(), given.into()),
            };
        }
        arguments.into()
    }
}

fn values(matches: &ArgMatches, id: &str) -> Vec<String> {
    matches.try_get_many::<String>(id).ok().flatten().into_iter().flatten().cloned().collect()
}
