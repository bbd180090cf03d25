//! Which URLs a rule or a filter means.
//!
//! | Pattern | Matches |
//! | --- | --- |
//! | `/api/users` | that path on any origin, whatever the query |
//! | `api/users`, `**/api/users` | any path that ends so |
//! | `/users/{id}`, `/users/:id` | one segment, captured |
//! | `https://a.test/x`, `localhost:3000/x`, `*.test/x` | that path on that origin; with no path, all of the origin |
//! | `/search?q=lamp&page` | those parameters, in any order, among others |
//! | `*.png`, `a.test` | with no slash: the host, or the end of the path |
//! | `re:…` | a regex, searched for in the URL and in its path with the query |

mod address;
mod origin;
mod parse;
mod pieces;
mod reach;
mod template;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use regex::Regex;

pub use self::address::{Address, form_pairs};
pub(crate) use self::origin::Origin;
pub use self::pieces::{Piece, Pieces};
use self::template::{Captures, Template};
use crate::serde_as_string;

#[derive(Clone, Debug)]
pub struct UrlPattern {
    source: String,
    form: Arc<Form>,
}

#[derive(Debug)]
enum Form {
    Regex(Regex),
    Parts(Parts),
}

#[derive(Debug)]
struct Parts {
    /// Most rules have none.
    origin: Option<Box<Origin>>,
    path: Option<Template>,
    /// The origin and the path are two readings of one word, such as `data.io`, and either will do.
    either: bool,
    query: Vec<Parameter>,
}

#[derive(Debug)]
struct Parameter {
    name: String,
    /// Any value will do when absent.
    value: Option<Template>,
}

/// A pattern held against a URL, part by part. A part that fits is `None`.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub origin: Option<Side>,
    pub path: Option<Side>,
    pub query: Option<Side>,
}

/// A part that does not fit, as the pattern has it and as the URL has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Side {
    pub wanted: String,
    pub got: String,
}

impl UrlPattern {
    /// The longest pattern, in bytes.
    pub const MAX_LEN: usize = 8192;

    pub fn matches(&self, url: &str) -> bool {
        self.matches_at(url, &Address::of(url))
    }

    /// For a URL that has been taken apart already.
    pub fn matches_at(&self, url: &str, address: &Address) -> bool {
        match &*self.form {
            Form::Regex(regex) => regex_subjects(url).iter().any(|subject| regex.is_match(subject)),
            Form::Parts(parts) => parts.matches(address),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// What each `{name}`, or each named group of a regex, stood for. `None` if the URL does not match.
    pub fn captures(&self, url: &str) -> Option<Vec<(String, String)>> {
        let mut found = Captures::new();
        match &*self.form {
            Form::Regex(regex) => {
                let groups = regex_subjects(url).into_iter().find_map(|subject| regex.captures(subject))?;
                let named = |name: &str| Some((name.to_owned(), groups.name(name)?.as_str().to_owned()));
                found.extend(regex.capture_names().flatten().filter_map(named));
            }
            Form::Parts(parts) => {
                let address = Some(Address::of(url)).filter(|address| parts.matches(address))?;
                parts.origin.iter().for_each(|origin| origin.capture(&address, &mut found));
                parts.path.iter().for_each(|path| path.capture(&address.path(), &mut found));
                for parameter in &parts.query {
                    if let (Some(template), Some(value)) = (&parameter.value, parameter.value_in(&address)) {
                        template.capture(&value, &mut found);
                    }
                }
            }
        }
        Some(found)
    }

    /// A pattern for the DevTools protocol's `Fetch.enable` that matches at least every URL that this one does.
    pub fn glob(&self) -> String {
        let Form::Parts(parts) = &*self.form else { return "*".to_owned() };
        let path = parts.path.as_ref().map(Template::glob).unwrap_or_default();
        let mut glob: Vec<char> = match &parts.origin {
            // A host has one letter case and, outside ASCII, another spelling than the same word in a path.
            Some(origin) if parts.either && !origin.glob().contains(path.trim_matches(['*', '/'])) => "*".to_owned(),
            Some(_) if parts.either => format!("*{}*", path.trim_matches(['*', '/'])),
            Some(origin) => format!("{}{path}*", origin.glob()),
            None => format!("*{path}*"),
        }
        .chars()
        .collect();
        glob.dedup_by(|a, b| (*a, *b) == ('*', '*'));
        glob.into_iter().collect()
    }

    /// Says which parts of `url` do not fit. `None` for a pattern that has no parts to tell apart, such as a regex.
    pub fn compare(&self, url: &str) -> Option<Comparison> {
        let Form::Parts(parts) = &*self.form else { return None };
        let address = Address::of(url);
        let origin = parts.origin.as_ref().filter(|origin| !origin.matches(&address));
        let path = parts.path.as_ref().filter(|path| !path.matches(&address.path()));
        let parameter = parts.query.iter().find(|parameter| parameter.value_in(&address).is_none());
        (!parts.either).then(|| Comparison {
            origin: origin.map(|origin| Side { wanted: origin.to_string(), got: address.origin() }),
            path: path.map(|path| Side { wanted: path.to_string(), got: address.path().into_owned() }),
            query: parameter.map(|parameter| parameter.side(&address)),
        })
    }

    /// The pattern names a path, and more of one than wildcards.
    pub fn has_path(&self) -> bool {
        matches!(&*self.form, Form::Parts(parts) if parts.path.as_ref().is_some_and(Template::has_words))
    }
}

fn regex_subjects(url: &str) -> [&str; 2] {
    let url = url.split('#').next().unwrap_or(url);
    [url, crate::split_origin(url).1]
}

impl Parts {
    fn matches(&self, address: &Address) -> bool {
        let origin = self.origin.as_ref().is_none_or(|origin| origin.matches(address));
        let path = || self.path.as_ref().is_none_or(|path| path.matches(&address.path()));
        let place = if self.either { origin || path() } else { origin && path() };
        place && self.query.iter().all(|parameter| parameter.value_in(address).is_some())
    }
}

impl Parameter {
    /// The first value under this name that fits.
    fn value_in(&self, address: &Address) -> Option<String> {
        address.values(&self.name).find(|value| self.value.as_ref().is_none_or(|wanted| wanted.matches(value)))
    }

    fn side(&self, address: &Address) -> Side {
        let name = &self.name;
        Side {
            wanted: self.value.as_ref().map_or_else(|| name.clone(), |value| format!("{name}={value}")),
            got: address.values(name).next().map_or_else(|| format!("without {name}"), |got| format!("{name}={got}")),
        }
    }
}

impl PartialEq for UrlPattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl fmt::Display for UrlPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

serde_as_string!(UrlPattern);
