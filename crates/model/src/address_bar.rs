//! Turning what someone would type into an address bar into a URL.

use url::{Host, Url};

use crate::text::quote;
use crate::{Code, Error, Result};

/// Names that no public certificate covers, so that a server there speaks plain HTTP.
const LOCAL_ENDINGS: [&str; 4] = [".localhost", ".test", ".local", ".internal"];

/// A path is taken from `base`. A host with no scheme gets one.
pub fn resolve(given: &str, base: Option<&str>) -> Result<Url> {
    let given = given.trim();
    let invalid = |why: &dyn std::fmt::Display| Error::invalid(format!("{} is not a URL: {why}", quote(given, 200)));
    if given.is_empty() || given.starts_with(['/', '.', '?', '#']) {
        let base =
            base.and_then(|base| Url::parse(base).ok()).filter(|base| !base.cannot_be_a_base() && !given.is_empty());
        let base = base.ok_or_else(|| {
            invalid(&"it has no host, and no page is open to take one from")
                .hint("give it whole, as in http://localhost:3000/cart")
        })?;
        return base.join(given).map_err(|error| invalid(&error));
    }
    let after_colon =
        given.split(['/', '?', '#']).next().and_then(|start| start.rsplit_once(':')).map(|(_, after)| after);
    let has_port = after_colon.is_some_and(|port| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit()));
    if after_colon.is_some() && !has_port && !given.starts_with('[') {
        return Url::parse(given).map_err(|error| invalid(&error));
    }
    let mut url = Url::parse(&format!("http://{given}")).map_err(|error| invalid(&error))?;
    if let Some(Host::Domain(name)) = url.host()
        && !has_port
        && name.contains('.')
        && !LOCAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
    {
        url.set_scheme("https").expect("both schemes are special");
    }
    Ok(url)
}

/// The browser's own pages can change its settings and read its files, and `view-source:` can wrap a file URL.
pub fn check_for_agent(url: &Url) -> Result<()> {
    if matches!(url.scheme(), "http" | "https" | "file" | "data") || url.as_str() == "about:blank" {
        return Ok(());
    }
    Err(Error::new(Code::Denied, format!("agents may not open {}: URLs", url.scheme()))
        .hint("use http, https, file or data; for a script, use evaluate"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_resolve_as_an_address_bar_would() {
        for (given, expected) in [
            ("localhost:3000/a?b=c:d", "http://localhost:3000/a?b=c:d"),
            (" 127.0.0.1 ", "http://127.0.0.1/"),
            ("[::1]:80", "http://[::1]/"),
            ("shop.test/cart", "http://shop.test/cart"),
            ("example.com", "https://example.com/"),
            ("HTTP://Example.com", "http://example.com/"),
            ("about:blank", "about:blank"),
            ("/cart", "http://app.test:81/cart"),
            ("#top", "http://app.test:81/a/b#top"),
        ] {
            assert_eq!(resolve(given, Some("http://app.test:81/a/b")).unwrap().as_str(), expected);
        }
    }

    #[test]
    fn what_cannot_be_a_url_is_refused() {
        for (given, base) in [
            ("/cart", None),
            ("/cart", Some("about:blank")),
            ("two words", None),
            ("", Some("http://a.test")),
            ("http://", None),
        ] {
            assert_eq!(resolve(given, base).unwrap_err().code, Code::InvalidArgument, "{given}");
        }
    }
}
