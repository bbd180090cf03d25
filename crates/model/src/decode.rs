//! Undoing a body's content encoding as its chunks arrive, up to a limit that a compression bomb cannot pass.

use std::io::{self, Write};
use std::sync::Arc;

use flate2::write::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use parking_lot::Mutex;

type Stage = Box<dyn Write + Send>;

pub struct Decoder {
    first: Stage,
    output: Output,
}

/// What has been decoded and not yet taken, with how much more may be.
#[derive(Clone)]
struct Output(Arc<Mutex<(Vec<u8>, usize)>>);

/// `deflate` means zlib, but some servers send the bare stream. The first byte tells which.
enum Deflate {
    Unknown(Stage),
    Known(Stage),
}

impl Decoder {
    /// `encoding` is the `Content-Encoding` header. `None` if it names one that is not known.
    pub fn new(encoding: &str, limit: usize) -> Option<Self> {
        let output = Output(Arc::new(Mutex::new((Vec::new(), limit))));
        let stage = |next: Stage, name: &str| -> Option<Stage> {
            Some(match &*name.trim().to_ascii_lowercase() {
                "" | "identity" => next,
                "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(next)),
                "deflate" => Box::new(Deflate::Unknown(next)),
                "br" => Box::new(brotli_decompressor::DecompressorWriter::new(next, 4096)),
                "zstd" => Box::new(zstd::stream::write::Decoder::new(next).ok()?),
                _ => return None,
            })
        };
        // A long list would multiply the work of a bomb, and no server sends one.
        let names = Some(encoding.split(',')).filter(|names| names.clone().count() <= 3);
        Some(Self { first: names?.try_fold(Box::new(output.clone()) as Stage, stage)?, output })
    }

    /// What `chunk` decodes to. After an error, which has the kind `FileTooLarge` at the limit, nothing more does.
    pub fn push(&mut self, chunk: &[u8]) -> (Vec<u8>, io::Result<()>) {
        let result = self.first.write_all(chunk).and_then(|()| self.first.flush());
        (std::mem::take(&mut self.output.0.lock().0), result)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (kept, room) = &mut *self.0.lock();
        let taken = bytes.len().min(*room);
        kept.extend(&bytes[..taken]);
        *room -= taken;
        if taken < bytes.len() { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(taken) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for Deflate {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let (Self::Unknown(next), Some(first)) = (&mut *self, bytes.first()) {
            let next = std::mem::replace(next, Box::new(io::sink()));
            let is_zlib = first & 0x8f == 8;
            *self = Self::Known(if is_zlib {
                Box::new(ZlibDecoder::new(next))
            } else {
                Box::new(DeflateDecoder::new(next))
            });
        }
        let (Self::Unknown(stage) | Self::Known(stage)) = self;
        stage.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let (Self::Unknown(stage) | Self::Known(stage)) = self;
        stage.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use flate2::{Compression, read};

    use super::*;

    fn all(mut reader: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn each_encoding_decodes_a_byte_at_a_time() {
        let (text, level) = (&b"hello"[..], Compression::fast());
        let gzip = all(read::GzEncoder::new(text, level));
        let cases = [
            ("GZIP", gzip.clone()),
            ("deflate", all(read::ZlibEncoder::new(text, level))),
            ("deflate", all(read::DeflateEncoder::new(text, level))),
            ("br", b"\x0b\x02\x80hello\x03".to_vec()),
            ("gzip, zstd", zstd::encode_all(&gzip[..], 1).unwrap()),
        ];
        for (encoding, bytes) in cases {
            let mut decoder = Decoder::new(encoding, 100).unwrap();
            assert_eq!(bytes.chunks(1).flat_map(|byte| decoder.push(byte).0).collect::<Vec<_>>(), text, "{encoding}");
        }
        assert!(Decoder::new("compress", 100).is_none());
    }

    #[test]
    fn a_bomb_stops_at_the_limit() {
        let bomb = zstd::encode_all(io::repeat(0).take(50 << 20), 1).unwrap();
        let (bytes, result) = Decoder::new("zstd", 1000).unwrap().push(&bomb);
        assert_eq!((bytes.len(), result.unwrap_err().kind()), (1000, io::ErrorKind::FileTooLarge));
    }
}
