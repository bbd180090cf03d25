//! Why a page is slow, heavy or leaking.

mod heap;
mod lighthouse;
mod profile;
mod summary;
mod vitals;

pub(crate) use heap::HeapSnapshot;
pub(crate) use lighthouse::Lighthouse;
pub(crate) use profile::{ProfileStart, ProfileStop};
pub(crate) use vitals::Vitals;
