//! Passing bytes both ways untouched, while reading a WebSocket's messages out of them.

use std::io::Cursor;

use flate2::{Decompress, FlushDecompress};
use tapline_model::framing::{MESSAGE_LIMIT, socket_message};
use tapline_model::{Close, Message, Stream};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Control, Data, OpCode};

use crate::Record;

/// What `permessage-deflate` takes off the end of each message.
const DEFLATE_TAIL: [u8; 4] = [0, 0, 0xff, 0xff];
/// Past this, a compressed message is taken for a bomb and the connection's messages are no longer read.
const INFLATED_LIMIT: usize = 256 << 20;

/// One direction of a WebSocket.
#[derive(Default)]
struct Reader {
    /// The start of a header that has not all arrived.
    unread: Vec<u8>,
    /// The frame under way, with how much of it has come and how long it is.
    frame: Option<(FrameHeader, u64, u64)>,
    control: Vec<u8>,
    kept: Vec<u8>,
    size: usize,
    binary: bool,
    compressed: bool,
    inflater: Option<Decompress>,
    lost: bool,
}

enum Heard {
    Message(Message),
    Close(Close),
}

/// Until both ends have finished.
pub(crate) async fn pump(
    client: impl AsyncRead + AsyncWrite,
    server: impl AsyncRead + AsyncWrite,
    is_socket: bool,
    record: &Record,
) {
    let ((from_client, to_client), (from_server, to_server)) = (tokio::io::split(client), tokio::io::split(server));
    let up = pass(from_client, to_server, (record, true), is_socket);
    let _ = tokio::try_join!(up, pass(from_server, to_client, (record, false), is_socket));
    record.edit(|exchange| exchange.stream.iter_mut().for_each(|stream| closed(stream, Close::abnormal())));
}

/// The first close is the one that counts; the second only echoes it.
pub(crate) fn closed(stream: &mut Stream, close: Close) {
    stream.close.get_or_insert(close);
}

async fn pass(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    (record, sent): (&Record, bool),
    is_socket: bool,
) -> std::io::Result<()> {
    let (mut buffer, mut reader) = (vec![0; 16 << 10], Reader::default());
    loop {
        let length = from.read(&mut buffer).await?;
        if length == 0 {
            return to.shutdown().await;
        }
        // Noted before it is passed on, so that an answer is never recorded ahead of its question.
        if is_socket {
            for heard in reader.push(&buffer[..length]) {
                match heard {
                    Heard::Message(message) => record.message(Message { sent, ..message }),
                    Heard::Close(close) => record
                        .edit(|exchange| exchange.stream.iter_mut().for_each(|stream| closed(stream, close.clone()))),
                }
            }
        }
        if sent {
            record.relayed(length as u64, 0)
        } else {
            record.relayed(0, length as u64)
        }
        to.write_all(&buffer[..length]).await?;
        to.flush().await?;
    }
}

impl Reader {
    fn push(&mut self, bytes: &[u8]) -> Vec<Heard> {
        let mut bytes = [&std::mem::take(&mut self.unread), bytes].concat();
        let (mut rest, mut heard) = (&mut bytes[..], Vec::new());
        while !self.lost {
            let Some((header, done, length)) = self.frame.take() else {
                let mut cursor = Cursor::new(&*rest);
                match FrameHeader::parse(&mut cursor) {
                    Ok(Some((header, length))) => self.begin(header, length),
                    Ok(None) => {
                        self.unread = rest.to_vec();
                        break;
                    }
                    Err(_) => self.lost = true,
                }
                let used = cursor.position() as usize;
                rest = &mut rest[used..];
                continue;
            };
            let payload;
            (payload, rest) = rest.split_at_mut((length - done).min(rest.len() as u64) as usize);
            for (byte, at) in payload.iter_mut().zip(done..) {
                *byte ^= header.mask.map_or(0, |mask| mask[at as usize % 4]);
            }
            match header.opcode {
                OpCode::Data(_) => self.data(payload),
                OpCode::Control(_) => self.control.extend(payload.iter().take(125 - self.control.len())),
            }
            let done = done + payload.len() as u64;
            if done < length {
                self.frame = Some((header, done, length));
                break;
            }
            heard.extend(self.end(&header));
        }
        heard
    }

    fn begin(&mut self, header: FrameHeader, length: u64) {
        if let OpCode::Data(kind @ (Data::Text | Data::Binary)) = header.opcode {
            (self.binary, self.compressed) = (kind == Data::Binary, header.rsv1);
        }
        self.frame = Some((header, 0, length));
    }

    fn data(&mut self, mut bytes: &[u8]) {
        if !self.compressed {
            return self.keep(bytes);
        }
        let (mut inflater, mut out) = (self.inflater.take().unwrap_or_else(|| Decompress::new(false)), [0; 8192]);
        while !self.lost {
            let before = (inflater.total_in(), inflater.total_out());
            self.lost =
                inflater.decompress(bytes, &mut out, FlushDecompress::Sync).is_err() || self.size > INFLATED_LIMIT;
            let (used, made) = ((inflater.total_in() - before.0) as usize, (inflater.total_out() - before.1) as usize);
            self.keep(&out[..made]);
            bytes = &bytes[used..];
            if used + made == 0 {
                break;
            }
        }
        self.inflater = Some(inflater);
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.size += bytes.len();
        self.kept.extend(&bytes[..bytes.len().min(MESSAGE_LIMIT - self.kept.len())]);
    }

    fn end(&mut self, header: &FrameHeader) -> Option<Heard> {
        let control = std::mem::take(&mut self.control);
        match header.opcode {
            OpCode::Control(Control::Close) => Some(Heard::Close(match control.split_first_chunk() {
                Some((code, reason)) => {
                    Close { code: u16::from_be_bytes(*code), reason: String::from_utf8_lossy(reason).into() }
                }
                None => Close::unexplained(),
            })),
            OpCode::Data(_) if header.is_final => {
                if self.compressed {
                    self.data(&DEFLATE_TAIL);
                }
                let (kept, size) = (std::mem::take(&mut self.kept), std::mem::take(&mut self.size));
                Some(Heard::Message(socket_message(&kept, size, self.binary)))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_come_out_the_same_wherever_the_reads_end() {
        // The examples of RFC 6455 and RFC 7692: masked, in two fragments around a ping, and twice compressed.
        let bytes = b"\x81\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58\x01\x03Hel\x89\x00\x80\x02lo\
                      \xc1\x07\xf2\x48\xcd\xc9\xc9\x07\x00\xc1\x05\xf2\x00\x11\x00\x00\x88\x04\x0f\xa0no";
        for size in 1..=bytes.len() {
            let mut reader = Reader::default();
            let heard = bytes.chunks(size).flat_map(|chunk| reader.push(chunk)).map(|heard| match heard {
                Heard::Message(message) => message.data,
                Heard::Close(close) => format!("{} {}", close.code, close.reason),
            });
            assert_eq!(heard.collect::<Vec<_>>(), ["Hello", "Hello", "Hello", "Hello", "4000 no"]);
        }
    }
}
