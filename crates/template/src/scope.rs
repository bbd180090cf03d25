//! What a name means at a place in a template.

use std::collections::HashMap;

use crate::syntax::Path;
use crate::value::Value;

pub struct Scope<'a> {
    pub this: Value,
    pub parent: Option<&'a Scope<'a>>,
    /// Block parameters, and the facts about an iteration, whose names start with `@`.
    pub names: Vec<(&'a str, Value)>,
}

impl Scope<'_> {
    fn lineage(&self) -> impl Iterator<Item = &Scope<'_>> {
        std::iter::successors(Some(self), |scope| scope.parent)
    }

    /// Searches outwards, and then among the variables that helpers have assigned.
    pub fn resolve(&self, path: &Path, variables: &HashMap<String, Value>) -> Value {
        let mut scopes = self.lineage().skip(path.up);
        let Some((first, rest)) = path.names.split_first() else {
            return scopes.next().map(|scope| scope.this.clone()).unwrap_or_default();
        };
        let follow =
            |start: Value| Some(rest.iter().fold(start, |value, name| value.field(name))).filter(|v| !v.is_null());
        let named = |scope: &Scope| {
            let is_it = |name: &str| if path.is_data { name.strip_prefix('@') == Some(first) } else { name == first };
            scope.names.iter().find(|(name, _)| is_it(name)).map(|(_, value)| value.clone())
        };
        let within = |scope: &Scope| match named(scope) {
            Some(value) => follow(value),
            None if path.is_data => None,
            None => follow(scope.this.field(first)),
        };
        let found = if path.is_data && first == "root" {
            scopes.last().and_then(|root| follow(root.this.clone()))
        } else if path.is_local && path.up == 0 {
            follow(self.this.field(first))
        } else {
            scopes.find_map(within).or_else(|| follow(variables.get(first)?.clone()))
        };
        found.unwrap_or_default()
    }
}
