//! The cookies of a tab's browser context. No reply holds a value.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::Tab;
use tapline_model::text::{count, inline, quote};
use tapline_model::{Code, Cookie, Error, Millis, Result, SameSite, name_of};
use tapline_proof::step::{Change, Meaning, Subject};
use url::Url;

use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

/// The longest life that a browser gives a cookie.
const LONGEST_SECONDS: u32 = 400 * 86_400;

/// List the cookies of the tab's host, with their attributes. Values are masked.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Cookies {
    /// Only those with this name.
    name: Option<String>,
    /// Another host, or `*` for all.
    domain: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Jar {
    /// The host asked about, or `*`.
    domain: String,
    /// They are those that were just deleted.
    deleted: bool,
    items: Vec<CookieRow>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct CookieRow {
    name: String,
    /// A mask that is the same for the same value; empty for an empty one.
    value: String,
    domain: String,
    path: String,
    /// Absent for one that ends with the session.
    expires: Option<Millis>,
    http_only: bool,
    secure: bool,
    same_site: Option<SameSite>,
    /// The top-level site of a partitioned cookie.
    partition: Option<String>,
}

impl Operation for Cookies {
    const SPEC: Spec = Spec::reads("cookies", Group::State).needs(Needs::Tab);
    type Output = Jar;

    async fn run(self, cx: &Context) -> Result<Jar> {
        let (domain, cookies) = chosen(&*cx.tab()?, self.name, self.domain).await?;
        Jar::of(cx, domain, cookies)
    }
}

/// Set a cookie, for the tab's host or another.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CookieSet {
    /// Its name.
    name: String,
    /// Its value.
    value: String,
    /// The host; with a leading dot, its subdomains too.
    domain: Option<String>,
    /// The path that it is sent under (/).
    path: Option<String>,
    /// Its life in seconds; by default, the session.
    max_age: Option<u32>,
    /// Keep it from scripts.
    #[serde(default)]
    http_only: bool,
    /// Send it over HTTPS only.
    #[serde(default)]
    secure: bool,
    /// When other sites' requests carry it.
    same_site: Option<SameSite>,
}

impl Operation for CookieSet {
    const SPEC: Spec = Spec::acts("cookie_set", Group::State)
        .kept()
        .needs(Needs::Tab)
        .positional(2)
        .example(r#"{"name":"beta","value":"on"}"#);
    type Output = Jar;

    fn check(&self, _: &Context) -> Result<()> {
        check_range("max_age", self.max_age, 1, LONGEST_SECONDS)
    }

    fn meaning(&self) -> Meaning {
        Meaning::setting(Subject::Cookies, Change::Other)
    }

    async fn run(self, cx: &Context) -> Result<Jar> {
        let Self { name, value, domain, path, max_age, http_only, secure, same_site } = self;
        let tab = cx.tab_opened_if(domain.is_some()).await?;
        let domain = domain.map_or_else(|| host_of(&tab), Ok)?;
        cx.remember_if_secret(&name, &value)?;
        let cookie = [Cookie {
            name: name.clone(),
            value,
            domain: domain.clone(),
            path: path.unwrap_or_else(|| "/".into()),
            expires: max_age.map_or(-1.0, |age| (tapline_engine::now() / 1000) as f64 + f64::from(age)),
            http_only,
            secure,
            same_site,
            partition_key: None,
            cross_site_ancestor: None,
        }];
        if !tab.set_cookies(&cookie).await?.is_empty() {
            return Err(Error::invalid(format!("the browser refused the cookie {}", quote(&name, 80))).hint(
                "it takes 4,096 bytes and no semicolon; same_site None and the __Secure- and __Host- prefixes need secure",
            ));
        }
        let (domain, cookies) = chosen(&tab, Some(name), Some(domain)).await?;
        Jar::of(cx, domain, cookies)
    }
}

/// Delete the cookies of the tab's host, or some of them.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CookieClear {
    /// Only those with this name.
    name: Option<String>,
    /// Another host, or `*` for all.
    domain: Option<String>,
}

impl Operation for CookieClear {
    const SPEC: Spec =
        Spec::destroys("cookie_clear", Group::State).needs(Needs::Tab).kept().example(r#"{"name":"sid"}"#);
    type Output = Jar;

    fn meaning(&self) -> Meaning {
        Meaning::setting(Subject::Cookies, Change::Other)
    }

    async fn run(self, cx: &Context) -> Result<Jar> {
        let tab = cx.tab()?;
        let (domain, cookies) = chosen(&tab, self.name, self.domain).await?;
        for cookie in &cookies {
            tab.delete_cookie(cookie).await?;
        }
        Ok(Jar { deleted: true, ..Jar::of(cx, domain, cookies)? })
    }
}

fn host_of(tab: &Tab) -> Result<String> {
    let host = Url::parse(&tab.state().url).ok().and_then(|url| url.host_str().map(str::to_owned));
    host.ok_or_else(|| {
        Error::new(Code::NotFound, format!("{} is at no host", tab.id())).next(
            "give domain, or open a page",
            "navigate",
            json!({ "url": "URL" }),
        )
    })
}

pub(super) fn is_for(cookie: &Cookie, host: &str) -> bool {
    let host = host.trim_start_matches('.').to_lowercase();
    host == cookie.domain.trim_start_matches('.') || (cookie.domain.starts_with('.') && host.ends_with(&cookie.domain))
}

async fn chosen(tab: &Tab, name: Option<String>, domain: Option<String>) -> Result<(String, Vec<Cookie>)> {
    let (domain, mut cookies) = (domain.map_or_else(|| host_of(tab), Ok)?, tab.cookies().await?);
    cookies.retain(|cookie| {
        (domain == "*" || is_for(cookie, &domain)) && name.as_ref().is_none_or(|name| *name == cookie.name)
    });
    Ok((domain, cookies))
}

impl Jar {
    fn of(cx: &Context, domain: String, cookies: Vec<Cookie>) -> Result<Self> {
        let redactor = cx.namespace()?.redactor();
        let row = |cookie: Cookie| CookieRow {
            value: if cookie.value.is_empty() || !redactor.hides(tapline_model::SecretKind::Cookies) {
                cookie.value
            } else {
                redactor.mask(&cookie.value)
            },
            name: cookie.name,
            domain: cookie.domain,
            path: cookie.path,
            expires: (cookie.expires > 0.0).then_some((cookie.expires * 1000.0) as Millis),
            http_only: cookie.http_only,
            secure: cookie.secure,
            same_site: cookie.same_site,
            partition: cookie.partition_key,
        };
        Ok(Self { domain, deleted: false, items: cookies.into_iter().map(row).collect() })
    }
}

impl Output for Jar {
    fn render(&self, out: &mut Text) {
        let verb = if self.deleted { "deleted " } else { "" };
        say!(out, "{verb}{} for {}", count(self.items.len(), "cookie"), inline(&self.domain, 200));
        for row in self.items.iter().filter(|_| !self.deleted) {
            let life = row.expires.map_or("session".into(), |at| match (at - tapline_engine::now()) / 60_000 {
                minutes @ ..120 => format!("{minutes} min left"),
                minutes @ ..2880 => format!("{} h left", minutes / 60),
                minutes => format!("{} days left", minutes / 1440),
            });
            let attributes = [
                Some(inline(&format!("{}{}", row.domain, row.path), 200)),
                Some(life),
                row.http_only.then(|| "HttpOnly".into()),
                row.secure.then(|| "Secure".into()),
                row.same_site.map(|when| format!("SameSite={}", name_of(&when))),
                row.partition.as_ref().map(|site| format!("partitioned for {}", inline(site, 100))),
            ];
            let attributes: Vec<_> = attributes.into_iter().flatten().collect();
            say!(out, "{}={} {}", quote(&row.name, 80), row.value, attributes.join(", "));
        }
    }
}
