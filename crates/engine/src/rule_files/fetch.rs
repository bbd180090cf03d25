//! Getting a document from a URL, by the client's host list and upstream settings.

use std::time::Duration;

use tapline_model::text::quote;
use tapline_model::{Code, Error, Headers, Result};
use tapline_net::Upstream;
use url::Url;

use crate::Identity;

const MOST_REDIRECTS: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(60);

pub async fn fetch(client: &Identity, url: &str) -> Result<impl AsRef<[u8]> + Send + use<>> {
    let mut url =
        Url::parse(url.trim()).map_err(|error| Error::invalid(format!("{} is not a URL: {error}", quote(url, 200))))?;
    let upstream = Upstream::routed(client.routing()?);
    let headers = Headers::from_iter([
        ("accept", "application/json, application/yaml, */*;q=0.8"),
        ("user-agent", concat!("tapline/", env!("CARGO_PKG_VERSION"))),
    ]);
    for _ in 0..=MOST_REDIRECTS {
        // Its query may hold a key.
        let shown = url.origin().ascii_serialization() + url.path();
        if !matches!(url.scheme(), "http" | "https") || url.authority().contains('@') {
            return Err(Error::invalid("the URL must be http or https, with no user name")
                .hint("download the file, and give its path"));
        }
        client.check_reachable(url.as_str())?;
        let answer = upstream.fetch("GET", url.as_str(), &headers, Default::default(), TIMEOUT).await;
        let answer = answer.map_err(|error| error.within(&shown))?;
        match (answer.status, answer.headers.get("location").and_then(|next| url.join(next).ok())) {
            (200..300, _) => return Ok(answer.body),
            (300..400, Some(next)) => url = next,
            (status, _) => return Err(Error::new(Code::Unreachable, format!("{shown} answered {status}"))),
        }
    }
    Err(Error::new(Code::Unreachable, format!("the URL redirects more than {MOST_REDIRECTS} times")))
}
