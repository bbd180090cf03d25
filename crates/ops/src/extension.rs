//! What the extension needs from a call: a door to knock at, a namespace to offer tabs to, and operations for its popup.

use std::sync::{Arc, Weak};

use tapline_engine::{Client, Engine, Operate, PopupCall, Progress};
use tapline_model::{Code, Error, Result};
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
    Box::new(move |client, call| {
        let (engine, client) = (engine.upgrade(), Arc::new(client));
        Box::pin(async move {
            let reply = answer(engine, client.clone(), call).await;
            reply.unwrap_or_else(|error| Reply::of_error(&client.front, error, true)).text
        })
    })
}

async fn answer(engine: Option<Arc<Engine>>, client: Arc<Client>, call: PopupCall) -> Result<Reply> {
    let engine = engine.ok_or_else(|| Error::new(Code::Daemon, "tapline is stopping"))?;
    let PopupCall { tool, mut args, target, .. } = call;
    if let Some((target, args)) = target.zip(args.as_object_mut()) {
        let tab = engine.namespace(&client).await?.tabs.in_use().into_iter().find(|tab| tab.target_id() == target);
        let tab = tab.ok_or_else(|| Error::new(Code::NoTab, "this tab is not being captured"))?;
        args.insert("tab".into(), tab.id().to_string().into());
    }
    let progress = watch::channel(Progress::default()).0;
    Ok(crate::call(engine, client, Request::new(tool, args, true), progress).await)
}
