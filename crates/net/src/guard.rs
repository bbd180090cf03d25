//! Who may use a control route. Any page in the user's browser can send requests to loopback, and any program on the
//! machine can claim any Origin, so each of the three checks stops something that the others let through.

use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use hyper::{HeaderMap, StatusCode, Uri};
use subtle::ConstantTimeEq;

#[derive(Clone)]
pub struct Guard {
    pub port: u16,
    pub token: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Host,
    Origin,
    Token,
}

impl Guard {
    /// All three checks. The token is a bearer token, or `token` in the query where a header cannot be sent.
    pub fn admit(&self, uri: &Uri, headers: &HeaderMap) -> Result<(), Refusal> {
        self.check_host(headers)?;
        self.check_origin(headers)?;
        let bearer = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token);
        let in_query = || uri.query()?.split('&').find_map(|pair| pair.strip_prefix("token="));
        self.check_token(bearer.or_else(in_query).unwrap_or_default())
    }

    /// A name that an outsider has pointed at loopback is not ours.
    pub fn check_host(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let host = headers.get(HOST).and_then(|host| host.to_str().ok());
        host.is_some_and(|host| self.is_own(host)).then_some(()).ok_or(Refusal::Host)
    }

    /// A program that is no browser sends none.
    pub fn check_origin(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let is_own = |origin: &str| origin.strip_prefix("http://").is_some_and(|host| self.is_own(host));
        let mut origins = headers.get_all(ORIGIN).iter();
        origins.all(|origin| origin.to_str().is_ok_and(is_own)).then_some(()).ok_or(Refusal::Origin)
    }

    pub fn check_token(&self, given: &str) -> Result<(), Refusal> {
        bool::from(given.as_bytes().ct_eq(self.token.as_bytes())).then_some(()).ok_or(Refusal::Token)
    }

    fn is_own(&self, host: &str) -> bool {
        host.rsplit_once(':').is_some_and(|(name, port)| {
            port == self.port.to_string() && (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost"))
        })
    }
}

impl Refusal {
    pub fn status(self) -> StatusCode {
        if self == Self::Token { StatusCode::UNAUTHORIZED } else { StatusCode::FORBIDDEN }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Host => "tapline answers only as 127.0.0.1 or localhost",
            Self::Origin => "tapline does not answer pages of other origins",
            Self::Token => "the token is missing or wrong",
        }
    }
}
