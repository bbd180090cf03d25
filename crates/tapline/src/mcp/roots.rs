//! Finding the project by the client's roots, when it has started the server somewhere else.

#![allow(deprecated, reason = "the protocol's latest version drops roots, but editors still offer them")]

use std::time::Duration;

use super::{Asked, has_connection};
use crate::settings::Resolved;

const ANSWER_WITHIN: Duration = Duration::from_secs(3);

/// The settings for the client's first root. `None` if `started` has its project already, or no root names a folder.
pub(super) async fn locate(started: &Resolved, context: &Asked) -> Option<Resolved> {
    let sources = started.unplaced.as_ref().filter(|_| has_connection(context))?;
    context.peer.peer_info()?.capabilities.roots.as_ref()?;
    let roots = tokio::time::timeout(ANSWER_WITHIN, context.peer.list_roots()).await.ok()?.ok()?.roots;
    let folder_of = |uri: &str| dunce::canonicalize(url::Url::parse(uri).ok()?.to_file_path().ok()?).ok();
    let folders: Vec<_> = roots.iter().filter_map(|root| folder_of(&root.uri)).filter(|it| it.is_dir()).collect();
    let own = &started.identity;
    if own.has_project() && folders.iter().any(|folder| own.working_directory.starts_with(folder)) {
        return None;
    }
    let mut located = sources.resolve_in(folders.into_iter().next()?).ok()?;
    located.identity.front = own.front.clone();
    Some(located)
}
