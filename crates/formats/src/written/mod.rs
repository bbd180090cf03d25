//! A request that someone has written down: a curl command, or one in a `.http` file.

pub mod curl;
pub mod http_file;
mod shell;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tapline_model::text::quote;
use tapline_model::{Body, Code, Error, Exchange, Headers, Resource, Result};
use url::Url;

/// The values of a command's `$NAME` or a file's `{{name}}`.
pub type Values = BTreeMap<String, String>;
/// Gives the content of a file that the request names.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>>;

#[derive(Debug, Default)]
pub struct Written {
    pub method: String,
    pub url: String,
    pub headers: Headers,
    pub body: Vec<u8>,
    /// What it asks for that is not done.
    pub ignored: Vec<String>,
}

impl Written {
    /// As a request that has not been sent.
    pub fn exchange(&self) -> Result<Exchange> {
        let whole = if self.url.split(['?', '#']).next().is_some_and(|place| place.contains("://")) {
            self.url.clone()
        } else {
            format!("http://{}", self.url)
        };
        let url = Url::parse(&whole)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && !self.url.starts_with('/'));
        let url = url.ok_or_else(|| Error::invalid(format!("{} is not an HTTP URL", quote(&self.url, 200))))?;
        if self.body.len() > Body::LIMIT {
            return Err(Error::new(Code::TooLarge, format!("its body may take {} MiB", Body::LIMIT >> 20)));
        }
        let mut headers = self.headers.clone();
        if !url.username().is_empty() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            headers.fill("authorization", basic(&percent_encoding::percent_decode_str(&pair).decode_utf8_lossy()));
        }
        Ok(Exchange {
            resource: Resource::Fetch,
            method: self.method.clone(),
            url: url.into(),
            request_headers: headers,
            request_body: Body::keep(self.body.clone()),
            ..Exchange::default()
        })
    }
}

/// From `user:password`.
fn basic(pair: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(pair))
}

fn no_value(name: &str) -> Error {
    Error::invalid(format!("the variable {} has no value", quote(name, 80))).hint("give it in variables")
}
