//! The few lines that a trace, a profile, a heap snapshot or coverage comes to. Each is read as DevTools stores it.

pub mod calls;
pub mod coverage;
pub mod heap;
mod secrets;
mod spans;
pub mod trace;

pub use secrets::{copy_without_secrets, lighthouse_without_secrets};

/// How many entries a summary's lists have.
const TOP: usize = 8;

/// Milliseconds to one decimal, from microseconds.
fn ms(micros: i64) -> f64 {
    (micros as f64 / 100.0).round() / 10.0
}
