//! Opening pages, and managing tabs and the browser.

mod cdp;
mod downloads;
mod emulate;
mod navigate;
mod preload;
mod tabs;
mod webauthn;

pub(crate) use cdp::Cdp;
pub(crate) use downloads::Downloads;
pub(crate) use emulate::Emulate;
pub(crate) use navigate::{Navigate, TabOpen, as_move, destination};
pub(crate) use preload::Preload;
pub(crate) use tabs::{BrowserClose, TabClose, TabFocus, TabRow, Tabs};
pub(crate) use webauthn::Webauthn;

/// As a part of another operation.
pub(crate) async fn reload(cx: &crate::context::Context) -> tapline_model::Result<()> {
    let mut inner = cx.inner();
    inner.in_flow = true;
    let args = serde_json::json!({ "url": "reload", "tab": cx.named_tab() });
    inner.prepare("navigate", args)?.run(&inner).await.map(drop)
}
