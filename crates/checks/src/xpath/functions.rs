//! XPath 1.0's core functions.

use super::Selected::{self, Boolean, Nodes, Number, Text};
use super::evaluate::{Evaluator, Focus};

fn round(number: f64) -> f64 {
    (number + 0.5).floor()
}

impl Evaluator<'_> {
    pub fn call(&self, name: &str, arguments: &[Selected], focus: Focus) -> Option<Selected> {
        let context = Nodes(vec![focus.node]);
        let first = arguments.first().unwrap_or(&context);
        let text = |index: usize| self.text(arguments.get(index).unwrap_or(first));
        let number = |index: usize| self.number(arguments.get(index).unwrap_or(first));
        let nodes = || if let Nodes(nodes) = first { Some(nodes) } else { None };
        let node = || Some(nodes()?.first().map(|&id| &self.document.nodes[id]));
        Some(match (name, arguments.len()) {
            ("last", 0) => Number(focus.size as f64),
            ("position", 0) => Number(focus.position as f64),
            ("count", 1) => Number(nodes()?.len() as f64),
            // Only a DTD can say which attributes are ids.
            ("id", 1) => Nodes(Vec::new()),
            ("name", 0..=1) => Text(node()?.map(|node| node.name.clone()).unwrap_or_default()),
            ("local-name", 0..=1) => Text(node()?.map(|node| node.local_name().into()).unwrap_or_default()),
            ("namespace-uri", 0..=1) => Text(nodes()?.first().map(|&id| self.namespace(id).into()).unwrap_or_default()),
            ("string", 0..=1) => Text(text(0)?),
            ("concat", 2..) => Text((0..arguments.len()).map(text).collect::<Option<_>>()?),
            ("starts-with", 2) => Boolean(text(0)?.starts_with(&text(1)?)),
            ("contains", 2) => Boolean(text(0)?.contains(&text(1)?)),
            ("substring-before", 2) => Text(text(0)?.split_once(&text(1)?).unwrap_or_default().0.into()),
            ("substring-after", 2) => Text(text(0)?.split_once(&text(1)?).unwrap_or_default().1.into()),
            ("substring", 2..=3) => {
                let from = round(number(1)?);
                let to = if arguments.len() == 3 { from + round(number(2)?) } else { f64::INFINITY };
                Text(
                    text(0)?
                        .chars()
                        .zip(1..)
                        .filter(|(_, at)| (from..to).contains(&f64::from(*at)))
                        .map(|(c, _)| c)
                        .collect(),
                )
            }
            ("string-length", 0..=1) => Number(text(0)?.encode_utf16().count() as f64),
            ("normalize-space", 0..=1) => Text(text(0)?.split_ascii_whitespace().collect::<Vec<_>>().join(" ")),
            ("translate", 3) => {
                let (source, from, to) = (text(0)?, text(1)?, text(2)?);
                self.spend(source.len().saturating_mul(from.len()) / 16)?;
                let swap = |c| from.chars().position(|other| other == c).map_or(Some(c), |at| to.chars().nth(at));
                Text(source.chars().filter_map(swap).collect())
            }
            ("boolean", 1) => Boolean(first.is_true()),
            ("not", 1) => Boolean(!first.is_true()),
            ("true" | "false", 0) => Boolean(name == "true"),
            ("lang", 1) => {
                let wanted = text(0)?.to_lowercase() + "-";
                let mut attributes =
                    self.axis("ancestor-or-self", focus.node).into_iter().flat_map(|id| self.document.attributes(id));
                let language = attributes.find(|(name, _)| *name == "xml:lang");
                Boolean(language.is_some_and(|(_, language)| (language.to_lowercase() + "-").starts_with(&wanted)))
            }
            ("number", 0..=1) => Number(number(0)?),
            ("sum", 1) => Number(nodes()?.iter().map(|&id| self.number(&Nodes(vec![id]))).sum::<Option<_>>()?),
            ("floor", 1) => Number(number(0)?.floor()),
            ("ceiling", 1) => Number(number(0)?.ceil()),
            ("round", 1) => Number(round(number(0)?)),
            _ => return None,
        })
    }
}
