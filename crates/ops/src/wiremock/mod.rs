//! Managing WireMock servers that run elsewhere. They stay the source of truth: nothing of theirs is stored here, and
//! their mappings pass through whole.

mod changes;
mod journal;
mod mappings;
mod push;

pub(crate) use changes::{
    WiremockAdopt, WiremockCreate, WiremockDelete, WiremockDeleteOwned, WiremockReset, WiremockUpdate,
};
pub(crate) use journal::{WiremockClear, WiremockCount, WiremockRequest, WiremockRequests};
pub(crate) use mappings::{WiremockGet, WiremockList, WiremockStatus};
pub(crate) use push::WiremockPush;
