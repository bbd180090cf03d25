//! Keeping a long-lived process small under glibc's allocator. Left alone, it gives threads up to eight heaps a core,
//! each of which grows to the most that it ever held and stays there.

#![allow(unsafe_code)]

use std::time::Duration;

const HEAPS: i32 = 2;
/// A block of this size gets pages of its own, which go back as it shrinks. glibc's own bound would creep up to 32 MiB.
const LARGE_BLOCK: i32 = 4 << 20;
const TRIM_EVERY: Duration = Duration::from_secs(4);

/// To be called while the process has one thread.
pub fn share_heaps() {
    let settings =
        [(libc::M_ARENA_MAX, HEAPS), (libc::M_MMAP_THRESHOLD, LARGE_BLOCK), (libc::M_TRIM_THRESHOLD, 2 * LARGE_BLOCK)];
    for (name, value) in settings {
        // SAFETY: it takes two integers, and no other thread is allocating.
        unsafe { libc::mallopt(name, value) };
    }
}

/// Gives free pages back to the system, for as long as it runs.
pub async fn trim_heaps() {
    loop {
        tokio::time::sleep(TRIM_EVERY).await;
        tapline_engine::release_free_memory();
    }
}
