//! Paths with named segments, such as `/users/{id}/files/**`.

use crate::{Invalid, JavaRegex, Scanner};

#[derive(Clone, Debug)]
pub struct PathTemplate {
    source: String,
    names: Vec<String>,
    regex: JavaRegex,
    outline: String,
}

impl PathTemplate {
    pub fn new(source: &str) -> Result<Self, Invalid> {
        let (mut pattern, mut outline, mut names, mut wildcards) = (String::new(), String::new(), Vec::new(), 0);
        let mut scanner = Scanner::new(source);
        loop {
            let mut ahead = scanner;
            if ahead.eat("{")
                && let Some(name) = ahead.until("}").filter(|name| !name.is_empty())
            {
                scanner = ahead;
                names.push(name.replace(['.', ';', '*'], ""));
                pattern.push_str("([^/]+)");
                outline.push('_');
            } else if scanner.eat("**") {
                names.push(wildcards.to_string());
                wildcards += 1;
                pattern.push_str("(.*?)");
                outline.push('_');
            } else if let Some(c) = scanner.bump() {
                pattern.extend(c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]));
                outline.push(c);
            } else {
                return Ok(Self { source: source.into(), names, regex: JavaRegex::new(&pattern)?, outline });
            }
        }
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// Each variable with its text, still percent-encoded. Wildcards are named `0`, `1` and so on.
    pub fn captures(&self, path: &str) -> Option<Vec<(String, String)>> {
        let groups = self.regex.groups(path.split_once('?').map_or(path, |(path, _)| path))?;
        let values = groups.into_iter().skip(1).map(|group| group.unwrap_or_default().to_owned());
        Some(self.names.iter().cloned().zip(values).collect())
    }

    /// The text that every matching path starts with.
    pub fn literal_prefix(&self) -> &str {
        self.regex.literal_prefix()
    }

    /// The template with `_` for each variable, which is what a near miss is measured against.
    pub fn outline(&self) -> &str {
        &self.outline
    }
}
