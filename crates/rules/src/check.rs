//! Refusing a rule that could not be served, before it is stored.

use tapline_model::text::{quote, size};
use tapline_model::{Code, Error, Header, Result};

use crate::{Outcome, Respond, Rule};

impl Rule {
    pub const MAX_DELAY_MS: u64 = 600_000;
    pub const MAX_BODY_BYTES: usize = 10_000_000;
    /// For all of a rule's header names and values together.
    pub const MAX_HEADER_BYTES: usize = 64_000;

    pub fn check(&self) -> Result<()> {
        if let Some(method) = self.when.method.as_ref().filter(|method| !is_method(method)) {
            let hint = "give one method, such as GET or POST, or leave it out to match all";
            return Err(Error::invalid(format!("{} is not an HTTP method", quote(method, 40))).hint(hint));
        }
        if self.times == Some(0) {
            return Err(Error::invalid("times must be at least 1").hint("leave it out for a rule with no limit"));
        }
        if self.delay_ms > Self::MAX_DELAY_MS {
            return Err(Error::invalid(format!("delay_ms must be at most {} (ten minutes)", Self::MAX_DELAY_MS)));
        }
        match &self.then {
            Outcome::Respond(respond) => check_response(respond),
            Outcome::Fail(_) | Outcome::Forward => Ok(()),
        }
    }
}

fn check_response(Respond { status, headers, body }: &Respond) -> Result<()> {
    if !(200..=599).contains(status) {
        let error = Error::invalid(format!("status must be from 200 to 599, not {status}"));
        return Err(if *status == 0 { error.hint("use fail for a request that gets no response") } else { error });
    }
    let header_bytes = headers.iter().map(|header| header.name.len() + header.value.len()).sum();
    for (what, bytes, limit) in
        [("body", body.len(), Rule::MAX_BODY_BYTES), ("headers", header_bytes, Rule::MAX_HEADER_BYTES)]
    {
        if bytes > limit {
            let message = format!("a rule's {what} may take {}, not {bytes} bytes", size(limit as u64));
            return Err(Error::new(Code::TooLarge, message));
        }
    }
    headers.iter().try_for_each(check_header)
}

fn check_header(Header { name, value }: &Header) -> Result<()> {
    // RFC 9110's `token`.
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte)) {
        return Err(Error::invalid(format!("{} is not a header name", quote(name, 40))));
    }
    if value.contains(|c: char| c.is_ascii_control() && c != '\t') {
        return Err(Error::invalid(format!("the value of {} has a line break or control character", quote(name, 40))));
    }
    Ok(())
}

/// Narrower than HTTP's grammar, under which `*`, `ANY` and `GET|POST` would be methods that never match.
fn is_method(method: &str) -> bool {
    (1..=32).contains(&method.len())
        && method.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
        && !["any", "all"].iter().any(|word| word.eq_ignore_ascii_case(method))
}
