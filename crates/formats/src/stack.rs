//! Room for libraries that recurse. A document within our limits can outgrow a worker thread's stack, and that would
//! end the whole daemon.

use tapline_model::{Code, Context, Result};

/// Only what is touched takes memory.
const BYTES: usize = 128 << 20;

pub(crate) fn deep<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(BYTES).spawn_scoped(scope, work);
        let done = thread.or_code(Code::Internal, "starting a thread")?.join();
        Ok(done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
