//! Reading a URL pattern the way that people type one.

use std::str::FromStr;
use std::sync::Arc;

use super::address::{normal_path, normal_query, split_port};
use super::origin::{Origin, is_port};
use super::template::{Template, compile};
use super::{Form, Parameter, Parts, UrlPattern};
use crate::text::quote;
use crate::{Code, Error, Result};

impl FromStr for UrlPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let source = text.trim();
        if source.len() > Self::MAX_LEN {
            let message = format!("the URL pattern is longer than {} bytes", Self::MAX_LEN);
            return Err(Error::new(Code::TooLarge, message).hint("put * in place of the long part"));
        }
        let form = form(source).map_err(|error| error.within(format_args!("URL pattern {}", quote(source, 80))))?;
        Ok(Self { source: source.to_owned(), form: Arc::new(form) })
    }
}

fn form(source: &str) -> Result<Form> {
    if source.contains(char::is_control) {
        return Err(Error::invalid("it holds a line break or another control character"));
    }
    if let Some((_, expression)) = source.split_at_checked(3).filter(|(start, _)| start.eq_ignore_ascii_case("re:")) {
        return if expression.is_empty() { Err(empty()) } else { compile(expression).map(Form::Regex) };
    }
    if let Some((method, _)) = source.split_once(' ').filter(|(word, _)| crate::filter::is_method(word)) {
        return Err(Error::invalid("it starts with a method").hint(format!("give {method} as the method instead")));
    }
    // A fragment is never sent.
    let sent = source.split('#').next().filter(|sent| !sent.is_empty()).ok_or_else(empty)?;
    let (place, query) = sent.split_once('?').unwrap_or((sent, ""));
    let (origin, path) = split_place(place);
    let either = origin.is_some() && !place.contains(['/', ':']);
    let path = if either { Some(format!("*/{place}")) } else { path };
    Ok(Form::Parts(Parts {
        origin: origin.map(Origin::parse).transpose()?.map(Box::new),
        path: path.map(|path| Template::new(&path, normal_path)).transpose()?,
        either,
        query: parameters(query)?,
    }))
}

fn empty() -> Error {
    Error::invalid("it is empty").hint("give a path such as /api/users, a URL, or * for everything")
}

fn split_place(place: &str) -> (Option<&str>, Option<String>) {
    let (origin, path) = crate::split_origin(place);
    let first = place.split('/').next().unwrap_or_default();
    let rooted = |path: &str| Some(path.to_owned()).filter(|path| !path.is_empty());
    if !origin.is_empty() {
        (Some(origin), rooted(path))
    } else if let Some(rest) = place.strip_prefix("//") {
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        (Some(authority), rooted(path))
    } else if first.bytes().all(|byte| byte == b'*') {
        (None, rooted(place))
    } else if is_authority(first) || (first == place && is_infix(first)) {
        (Some(first), rooted(&place[first.len()..]))
    } else {
        (None, Some(format!("*/{}", place.trim_start_matches("./"))))
    }
}

/// Tells `api.test` and `localhost:3000` from the first segment of a relative path, such as `api` or `v1.2`.
fn is_authority(first: &str) -> bool {
    let (host, port) = split_port(first);
    let is_name = |(name, top): (&str, &str)| !name.is_empty() && top.contains(|c: char| c.is_alphabetic() || c == '*');
    match port {
        _ if first.contains(' ') => false,
        Some(port) => is_port(port) || port.bytes().all(|byte| byte.is_ascii_digit()),
        None => {
            host.eq_ignore_ascii_case("localhost")
                || host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok()
                || host.rsplit_once('.').is_some_and(is_name)
        }
    }
}

/// `*analytics*`, which may mean a host as well as a path.
fn is_infix(word: &str) -> bool {
    word.starts_with('*') && word.ends_with('*') && !word.contains([' ', ':'])
}

fn parameters(query: &str) -> Result<Vec<Parameter>> {
    let parameter = |pair: &str| {
        let (name, value) = pair.split_once('=').map_or((pair, None), |(name, value)| (name, Some(value)));
        let value = value.map(|value| Template::new(value, normal_query)).transpose()?;
        // Other parameters are allowed anyway, so the stars of `?*page=2` add nothing.
        Ok(Parameter { name: normal_query(name.trim_matches('*')).into_owned(), value })
    };
    query.split('&').filter(|pair| !pair.trim_matches('*').is_empty()).map(parameter).collect()
}
