//! Rules and traffic from files, and to them.

mod export;
mod har;
mod import;
mod masking;
pub(crate) mod notes;
mod trace;

pub(crate) use export::{RuleExport, effect};
pub(crate) use har::{HarExport, HarImport, masked_har, masked_har_with_notes};
pub(crate) use import::RuleImport;
pub(crate) use trace::TraceImport;

use std::path::Path;

use serde_json::Value;
use tapline_engine::{Identity, Namespace};
use tapline_model::{Code, Context as _, Error, Result, mask_emails};

use crate::context::Context;

/// Reading and writing large documents must not hold up other calls.
pub(crate) async fn off_thread<T: Send + 'static>(
    cx: &Context,
    work: impl FnOnce(&Identity, &Namespace) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (client, namespace) = (cx.client.clone(), cx.namespace()?.clone());
    tokio::task::spawn_blocking(move || work(&client, &namespace)).await.or_code(Code::Internal, "converting")?
}

/// Agents can read artifacts, so secrets go only to a file that the user names.
fn check_unmasked(unmasked: bool, path: Option<&Path>, cx: &Context) -> Result<()> {
    let error = Error::new(Code::Denied, "only the user can export secrets").hint("they can, from the command line");
    match (unmasked, cx.client.is_user(), path) {
        (true, false, _) => Err(error),
        (true, true, None) => Err(Error::invalid("unmasked needs a path")),
        _ => Ok(()),
    }
}

fn mask_emails_if_set(document: &mut Value, client: &Identity, namespace: &Namespace) {
    if client.settings.mask_emails {
        mask_emails(namespace.redactor(), document);
    }
}
