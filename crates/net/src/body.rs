//! The bodies that are sent: whole, from a file, or chunk by chunk on a clock.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use tapline_rules::End;
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::io::ReaderStream;

pub type Cause = Box<dyn std::error::Error + Send + Sync>;
pub type Body = UnsyncBoxBody<Bytes, Cause>;

/// A browser that finds the end of a connection right behind a chunk drops the chunk.
const BEFORE_CUT: Duration = Duration::from_millis(50);

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(Cause::from).boxed_unsync()
}

pub fn of_frames(frames: impl Stream<Item = Result<Frame<Bytes>, Cause>> + Send + 'static) -> Body {
    StreamBody::new(frames).boxed_unsync()
}

pub(crate) async fn file(path: &Path, part: Range<u64>) -> io::Result<Body> {
    let mut file = tokio::fs::File::open(path).await?;
    file.seek(io::SeekFrom::Start(part.start)).await?;
    let chunks = ReaderStream::with_capacity(file.take(part.end - part.start), 64 << 10);
    Ok(of_frames(chunks.map_ok(Frame::data).map_err(Cause::from)))
}

pub(crate) fn timed(chunks: Vec<(Duration, Bytes)>, end: End) -> Body {
    // Counted from the start, so that the lateness of one chunk is not added to the next.
    let mut due = Instant::now();
    let chunks = stream::iter(chunks).then(move |(wait, bytes)| {
        due += wait;
        async move {
            sleep_until(due).await;
            Ok(Frame::data(bytes))
        }
    });
    let ending = stream::once(async move {
        match end {
            End::Close => None,
            End::Open => std::future::pending().await,
            End::Cut => {
                sleep(BEFORE_CUT).await;
                Some(Err("the rule cut the stream".into()))
            }
        }
    });
    of_frames(chunks.chain(ending.filter_map(std::future::ready)))
}
