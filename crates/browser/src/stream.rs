//! Reading one of the browser's streams.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::Session;
use tapline_model::text::size_limit;
use tapline_model::{Code, Context, Error, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk {
    data: String,
    #[serde(default)]
    base64_encoded: bool,
    eof: bool,
}

/// Copies it to its end, and closes it.
pub(crate) async fn copy(session: &Session, handle: &Value, most: u64, into: &mut (impl Write + Send)) -> Result<()> {
    let copied = copy_so_far(session, handle, most, into).await;
    session.send("IO.close", json!({ "handle": handle }));
    copied
}

/// Copies what the browser has written to it by now.
pub(crate) async fn copy_so_far(
    session: &Session,
    handle: &Value,
    most: u64,
    into: &mut (impl Write + Send),
) -> Result<()> {
    let mut copied = 0;
    while copied <= most {
        let chunk: Chunk = session.call("IO.read", json!({ "handle": handle, "size": 1 << 20 })).await?;
        let bytes = match chunk.base64_encoded {
            true => BASE64_STANDARD.decode(chunk.data).or_code(Code::Browser, "reading a stream")?,
            false => chunk.data.into_bytes(),
        };
        into.write_all(&bytes).or_code(Code::Storage, "cannot write what the browser sent")?;
        copied += bytes.len() as u64;
        if chunk.eof {
            return Ok(());
        }
    }
    Err(Error::new(Code::TooLarge, format!("the browser sent more than {}", size_limit(most))))
}
