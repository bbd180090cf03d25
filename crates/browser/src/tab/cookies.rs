//! The cookies of a tab's browser context, through the tab's own session.

use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::Ignored;
use tapline_model::{Code, Context, Cookie, Result};

use super::Tab;

#[derive(Deserialize)]
struct Jar {
    cookies: Vec<Value>,
}

impl Tab {
    /// Every cookie of the context, by domain and name.
    pub async fn cookies(&self) -> Result<Vec<Cookie>> {
        let Jar { cookies } = self.session.call("Network.getAllCookies", json!({})).await?;
        let mut cookies = cookies.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        cookies.sort_by(|a, b| (&a.domain, &a.name, &a.path).cmp(&(&b.domain, &b.name, &b.path)));
        Ok(cookies)
    }

    /// Returns those that the browser did not keep. It drops some without a word, so they are read back.
    pub async fn set_cookies<'a>(&self, cookies: &'a [Cookie]) -> Result<Vec<&'a Cookie>> {
        for cookie in cookies {
            match self.session.call::<Ignored>("Network.setCookie", written(cookie)).await {
                Ok(_) | Err(tapline_cdp::Error::Refused { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let kept = self.cookies().await?;
        let is_kept = |cookie: &Cookie| {
            let mut named = kept.iter().filter(|kept| kept.name == cookie.name && kept.value == cookie.value);
            named.any(|kept| {
                kept.domain.trim_start_matches('.').eq_ignore_ascii_case(cookie.domain.trim_start_matches('.'))
            })
        };
        Ok(cookies.iter().filter(|cookie| !is_kept(cookie)).collect())
    }

    pub async fn delete_cookie(&self, cookie: &Cookie) -> Result<()> {
        self.session.call::<Ignored>("Network.deleteCookies", written(cookie)).await?;
        Ok(())
    }
}

/// The protocol's cookie differs from ours only in how it tells its partition.
fn read(mut cookie: Value) -> Result<Cookie> {
    let mut partition = cookie["partitionKey"].take();
    if partition.is_object() {
        cookie["partitionKey"] = partition["topLevelSite"].take();
        cookie["_crHasCrossSiteAncestor"] = partition["hasCrossSiteAncestor"].take();
    }
    serde_json::from_value(cookie).or_code(Code::Browser, "reading a cookie")
}

fn written(cookie: &Cookie) -> Value {
    let mut written = json!(cookie);
    if let Some(site) = &cookie.partition_key {
        let crosses = cookie.cross_site_ancestor.unwrap_or(true);
        written["partitionKey"] = json!({ "topLevelSite": site, "hasCrossSiteAncestor": crosses });
    }
    written
}
