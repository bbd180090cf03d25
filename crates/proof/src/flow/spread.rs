//! Dividing runs: among browsers at once by `jobs`, and among machines by `shard`.

use std::fmt;
use std::str::FromStr;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use tapline_model::text::quote;
use tapline_model::{Error, Result, serde_as_string};

pub const MOST_JOBS: usize = 64;

/// `2/4`: of every four runs, the second.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: usize,
    of: usize,
}

/// The runs that fall to the shard, or with none all of them.
pub fn share<T>(shard: Option<Shard>, runs: impl IntoIterator<Item = T>) -> Vec<T> {
    let Shard { number, of } = shard.unwrap_or(Shard { number: 1, of: 1 });
    runs.into_iter().skip(number - 1).step_by(of).collect()
}

/// Their results in their own order. A slow run holds up no other.
pub(crate) async fn at_once<T>(jobs: usize, runs: Vec<BoxFuture<'_, Result<T>>>) -> Result<Vec<T>> {
    let numbered: Vec<_> = runs.into_iter().enumerate().map(|(at, run)| async move { Ok((at, run.await?)) }).collect();
    let ended: Result<Vec<_>> = stream::iter(numbered).buffer_unordered(jobs).try_collect().await;
    let mut ended = ended?;
    ended.sort_by_key(|(at, _)| *at);
    Ok(ended.into_iter().map(|(_, result)| result).collect())
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = |(number, of): (&str, &str)| {
            Some(Self { number: number.trim().parse().ok()?, of: of.trim().parse().ok()? })
        };
        text.split_once('/').and_then(read).filter(|shard| (1..=shard.of).contains(&shard.number)).ok_or_else(|| {
            Error::invalid(format!("{} is not a shard", quote(text, 40))).hint("write 1/3, 2/3 or 3/3 for one of three")
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}

serde_as_string!(Shard);
