//! A pattern taken apart, for writing it in another tool's language.

use super::template::Template;
use super::{Form, UrlPattern};

pub enum Pieces<'a> {
    /// It is searched for, and need not match the whole.
    Regex(&'a str),
    /// A word that may be a host or a file's name is read as the latter. A parameter with no piece takes any value.
    Parts { host: Option<Piece<'a>>, path: Option<Piece<'a>>, query: Vec<(&'a str, Option<Piece<'a>>)> },
}

pub struct Piece<'a> {
    /// Decoded, with its wildcards and captures.
    pub text: &'a str,
    /// For the whole of it, unless the text is all literal.
    pub regex: Option<&'a str>,
}

impl UrlPattern {
    pub fn pieces(&self) -> Pieces<'_> {
        match &*self.form {
            Form::Regex(regex) => Pieces::Regex(regex.as_str()),
            Form::Parts(parts) => Pieces::Parts {
                host: parts.origin.as_ref().map(|origin| origin.host.piece()),
                path: parts.path.as_ref().map(Template::piece),
                query: parts.query.iter().map(|each| (&*each.name, each.value.as_ref().map(Template::piece))).collect(),
            },
        }
    }
}
