//! Web storage, IndexedDB, caches and service workers.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::{count, inline, quote};
use tapline_model::{Error, Result, Target, name_of};
use tapline_page::{StorageArea, StoragePlace, Stored};
use tapline_proof::step::{Change, Meaning, Setting, Subject};

use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::pipeline::masked;
use crate::text::Text;
use crate::{Group, Needs, Spec};

static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[A-Za-z0-9_+-]{20,}").expect("a valid regex"));

/// Read local or session storage, IndexedDB, Cache Storage or the service workers of the tab's origin.
///
/// Values under secret names are masked, and so is any run of 20 letters and digits that looks generated.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct StorageGet {
    /// Which storage (local).
    #[serde(default)]
    area: StorageArea,
    /// Only this key, with its whole value. In a cache, a URL, with its body.
    key: Option<String>,
    /// The DATABASE/STORE or the cache to look in. Without it they are listed.
    store: Option<String>,
    /// An element in the frame whose storage is meant.
    target: Option<Target>,
    /// The most entries to give (50).
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct StorageListing {
    area: StorageArea,
    #[serde(flatten)]
    stored: Stored,
    /// One key was asked for.
    single: bool,
}

impl Operation for StorageGet {
    const SPEC: Spec = Spec::reads("storage_get", Group::State)
        .needs(Needs::Tab)
        .positional(2)
        .example(r#"{"area":"indexeddb","store":"shop/orders"}"#);
    type Output = StorageListing;

    fn check(&self, _: &Context) -> Result<()> {
        match (matches!(self.area, StorageArea::Indexeddb | StorageArea::Cache), &self.store, &self.key) {
            (false, Some(_), _) => Err(Error::invalid("store is for the areas indexeddb and cache")),
            (true, None, Some(_)) => Err(Error::invalid("in this area, key needs store")),
            _ => check_range("limit", self.limit, 1, 10_000),
        }
    }

    async fn run(self, cx: &Context) -> Result<StorageListing> {
        let (tab, redactor) = (cx.tab()?, cx.namespace()?.redactor());
        let place = StoragePlace { frame: self.target.as_ref(), area: self.area, key: self.key.as_deref() };
        let read = tab.page().read_storage(&place, self.store.as_deref(), self.limit.unwrap_or(50));
        // Known secrets first, so that each has the mask that it has everywhere else.
        let mut stored = masked(cx, &tab.guard(read).await?)?;
        // Apps keep tokens under names of their own, which no list of secret names can foresee.
        let hide = |word: &Captures| {
            let has = |test: fn(&u8) -> bool| word[0].as_bytes().iter().any(test);
            if has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) {
                redactor.mask(&word[0])
            } else {
                word[0].to_owned()
            }
        };
        for item in stored.items.iter_mut().filter(|_| self.area != StorageArea::Workers) {
            item.value = LONG_WORD.replace_all(&item.value, hide).into_owned();
        }
        cx.allow_long_if(self.limit.is_some());
        Ok(StorageListing { area: self.area, stored, single: self.key.is_some() })
    }
}

impl Output for StorageListing {
    fn render(&self, out: &mut Text) {
        let Stored { origin, items, total } = &self.stored;
        say!(out, "{} in {} of {}", count(*total, "item"), name_of(&self.area), inline(origin, 200));
        let most = if self.single { usize::MAX } else { 200 };
        items.iter().for_each(|item| say!(out, "{} = {}", quote(&item.key, 200), inline(&item.value, most)));
        if *total > items.len() {
            say!(out, "… {} more; raise limit, or give key", total - items.len());
        }
    }
}

/// Set a key in local or session storage.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct StorageSet {
    /// The key.
    key: String,
    /// Its value.
    value: String,
    /// `local` or `session` (local).
    #[serde(default)]
    area: StorageArea,
    /// An element in the frame whose storage is meant.
    target: Option<Target>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct StorageWritten {
    area: StorageArea,
    origin: String,
    key: String,
}

impl Operation for StorageSet {
    const SPEC: Spec = Spec::acts("storage_set", Group::State)
        .kept()
        .needs(Needs::Tab)
        .positional(2)
        .example(r#"{"key":"theme","value":"dark"}"#);
    type Output = StorageWritten;

    fn check(&self, _: &Context) -> Result<()> {
        let is_plain = matches!(self.area, StorageArea::Local | StorageArea::Session);
        if is_plain { Ok(()) } else { Err(tapline_model::Error::invalid("only local and session storage can be set")) }
    }

    fn meaning(&self) -> Meaning {
        Meaning::Setting(Setting { subject: Subject::Storage, change: Change::Other, frame: self.target.clone() })
    }

    async fn run(self, cx: &Context) -> Result<StorageWritten> {
        let (tab, area) = (cx.tab()?, self.area);
        cx.remember_if_secret(&self.key, &self.value)?;
        let place = StoragePlace { frame: self.target.as_ref(), area, key: Some(&self.key) };
        let origin = tab.guard(tab.page().write_storage(&place, &self.value)).await?;
        Ok(StorageWritten { area, origin, key: self.key })
    }
}

impl Output for StorageWritten {
    fn render(&self, out: &mut Text) {
        say!(out, "set {} in {} of {}", quote(&self.key, 200), name_of(&self.area), inline(&self.origin, 200));
    }
}

/// Delete what the tab's origin has stored, or unregister its service workers.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct StorageClear {
    /// Which storage; by default, all five.
    area: Option<StorageArea>,
    /// Only this key, database, cache or worker's scope.
    key: Option<String>,
    /// An element in the frame whose storage is meant.
    target: Option<Target>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct StorageCleared {
    areas: Vec<AreaCleared>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct AreaCleared {
    area: StorageArea,
    /// Keys, databases, caches or registrations.
    deleted: usize,
}

impl Operation for StorageClear {
    const SPEC: Spec = Spec::destroys("storage_clear", Group::State)
        .needs(Needs::Tab)
        .kept()
        .positional(2)
        .example(r#"{"area":"cache"}"#);
    type Output = StorageCleared;

    fn check(&self, _: &Context) -> Result<()> {
        if self.key.is_some() && self.area.is_none() { Err(Error::invalid("key needs area")) } else { Ok(()) }
    }

    fn meaning(&self) -> Meaning {
        Meaning::Setting(Setting { subject: Subject::Storage, change: Change::Other, frame: self.target.clone() })
    }

    async fn run(self, cx: &Context) -> Result<StorageCleared> {
        use StorageArea::*;
        let (tab, mut areas) = (cx.tab()?, Vec::new());
        // A database that a page holds open is refused, so it comes last.
        for area in self.area.map_or(vec![Local, Session, Cache, Workers, Indexeddb], |area| vec![area]) {
            let place = StoragePlace { frame: self.target.as_ref(), area, key: self.key.as_deref() };
            let midway = |error: Error| match areas
                .iter()
                .map(|done: &AreaCleared| name_of(&done.area))
                .reduce(|a, b| a + ", " + &b)
            {
                Some(done) => error.within(format_args!("{done} are cleared, but not {}", name_of(&area))),
                None => error,
            };
            let deleted = tab.guard(tab.page().clear_storage(&place)).await.map_err(midway)?;
            areas.push(AreaCleared { area, deleted });
        }
        Ok(StorageCleared { areas })
    }
}

impl Output for StorageCleared {
    fn render(&self, out: &mut Text) {
        let each: Vec<_> = self.areas.iter().map(|it| format!("{} from {}", it.deleted, name_of(&it.area))).collect();
        say!(out, "deleted {}", each.join(", "));
    }
}
