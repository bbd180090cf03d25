//! The length-prefixed frames that gRPC, gRPC-Web and Connect's streams share.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::{Body, Decoder, Headers};

const PREFIX: usize = 5;
const COMPRESSED: u8 = 0x01;
/// Connect's flag, and gRPC-Web's.
const ENDS: u8 = 0x02 | 0x80;

/// One direction of a call.
pub struct RpcFrames<'a> {
    bytes: Cow<'a, [u8]>,
    encoding: &'a str,
}

pub struct RpcFrame<'a> {
    flags: u8,
    encoding: &'a str,
    /// As it was sent.
    pub bytes: &'a [u8],
}

impl<'a> RpcFrames<'a> {
    /// `None` if the headers announce no frames.
    pub fn of(headers: &'a Headers, body: &'a [u8]) -> Option<Self> {
        let bytes = match headers.mime().strip_prefix("application/")?.split('+').next()? {
            "grpc" | "grpc-web" | "connect" => body.into(),
            "grpc-web-text" => from_text(body).into(),
            _ => return None,
        };
        let encoding = headers.get("grpc-encoding").or_else(|| headers.get("connect-content-encoding"));
        Some(Self { bytes, encoding: encoding.unwrap_or_default() })
    }

    /// The whole ones.
    pub fn iter(&self) -> impl Iterator<Item = RpcFrame<'_>> {
        let mut rest = &self.bytes[..];
        std::iter::from_fn(move || {
            let ([flags, length @ ..], after) = rest.split_first_chunk::<PREFIX>()?;
            let bytes;
            (bytes, rest) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
            Some(RpcFrame { flags: *flags, encoding: self.encoding, bytes })
        })
    }

    /// How many bytes follow the last whole frame.
    pub fn pending(&self) -> usize {
        self.bytes.len() - self.iter().map(|frame| PREFIX + frame.bytes.len()).sum::<usize>()
    }

    /// The content of the frame that holds the status.
    pub fn end(&self) -> Option<Vec<u8>> {
        self.iter().find(RpcFrame::is_end)?.content().map(Cow::into_owned)
    }
}

impl<'a> RpcFrame<'a> {
    /// A message that has no frame around it, as in Connect's unary calls.
    pub fn bare(bytes: &'a [u8], encoding: Option<&'a str>) -> Self {
        Self { flags: encoding.map_or(0, |_| COMPRESSED), encoding: encoding.unwrap_or_default(), bytes }
    }

    pub fn is_end(&self) -> bool {
        self.flags & ENDS != 0
    }

    /// `None` if it is compressed in an unknown way, is damaged, or unpacks to more than a body may hold.
    pub fn content(&self) -> Option<Cow<'a, [u8]>> {
        if self.flags & COMPRESSED == 0 {
            return Some(self.bytes.into());
        }
        let mut decoder = Decoder::new(self.encoding, Body::LIMIT).filter(|_| !self.encoding.is_empty())?;
        let (bytes, result) = decoder.push(self.bytes);
        result.ok().map(|()| bytes.into())
    }
}

/// A server encodes each write by itself, so padding can come anywhere.
fn from_text(text: &[u8]) -> Vec<u8> {
    let text: Vec<u8> = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let mut bytes = Vec::with_capacity(text.len());
    for group in text.chunks_exact(4) {
        let mut decoded = [0; 3];
        let Ok(length) = BASE64_STANDARD.decode_slice(group, &mut decoded) else { break };
        bytes.extend(&decoded[..length]);
    }
    bytes
}
