//! What the extension needs from a call: a door to knock at, a namespace to offer tabs to, and operations for its popup.

use std::sync::{Arc, Weak};

use tapline_engine::{Engine, Operate, Progress};
use tapline_model::{Code, Error};
use tokio::sync::watch;

use crate::context::Context;
use crate::{Needs, Reply, Request};

/// Runs before each call of a client that has chosen the extension.
pub(crate) async fn attend(cx: &Context, needs: Needs) {
    if !cx.client.settings.browser.uses_extension() {
        return;
    }
    cx.engine.operate_for_extension(|| operate(Arc::downgrade(&cx.engine)));
    // A user who only asks how things stand has not chosen the namespace's browser by that.
    let is_looking = needs == Needs::Anything && cx.client.is_user();
    if let (Ok(namespace), false) = (cx.namespace(), is_looking) {
        namespace.tabs.join_extension(&cx.client).await;
    }
}

fn operate(engine: Weak<Engine>) -> Operate {
    Box::new(move |client, tool, args| {
        let (engine, request) = (engine.upgrade(), Request::new(tool, args, true));
        Box::pin(async move {
            let progress = watch::channel(Progress::default()).0;
            match engine {
                Some(engine) => crate::call(engine, Arc::new(client), request, progress).await.text,
                None => Reply::of_error(&client.front, Error::new(Code::Daemon, "tapline is stopping"), true).text,
            }
        })
    })
}
