//! Where a flow's steps are in its file.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::Spanned;

use crate::stack::deep;

/// The line that each step starts on.
pub fn lines(bytes: &[u8]) -> Option<Vec<u64>> {
    #[derive(Deserialize)]
    struct Placed {
        steps: Vec<Spanned<IgnoredAny>>,
    }
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let placed = deep(|| serde_saphyr::from_str::<Placed>(&text).ok()).ok()??;
    Some(placed.steps.iter().map(|step| step.referenced.line()).collect())
}
