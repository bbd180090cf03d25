//! What sites keep in the browser: cookies, storage, and a signed-in state as a file.

mod cookies;
mod file;
mod storage;

pub(crate) use cookies::{CookieClear, CookieSet, Cookies};
pub(crate) use file::{StateLoad, StateSave};
pub(crate) use storage::{StorageClear, StorageGet, StorageSet};
