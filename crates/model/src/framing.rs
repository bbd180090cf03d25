//! Cutting a body into messages as its chunks arrive: server-sent events, or one JSON value to a line.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::{Message, StreamFormat};

/// The most that is kept of one message.
pub const MESSAGE_LIMIT: usize = 256 << 10;

pub fn stream_format(mime: &str) -> Option<StreamFormat> {
    match mime.to_ascii_lowercase().as_str() {
        "text/event-stream" => Some(StreamFormat::Sse),
        "application/x-ndjson"
        | "application/ndjson"
        | "application/jsonl"
        | "application/x-jsonlines"
        | "application/jsonlines"
        | "application/stream+json" => Some(StreamFormat::Ndjson),
        _ => None,
    }
}

/// A message of `size` bytes that begins with `data`.
pub fn message(mut data: String, size: usize) -> Message {
    let truncated = size > MESSAGE_LIMIT;
    data.truncate(data.floor_char_boundary(MESSAGE_LIMIT));
    Message { data, size: size as u64, truncated, ..Message::default() }
}

/// A WebSocket message of `size` bytes that begins with `bytes`.
pub fn socket_message(bytes: &[u8], size: usize, binary: bool) -> Message {
    let bytes = &bytes[..bytes.len().min(MESSAGE_LIMIT)];
    let data = if binary { BASE64_STANDARD.encode(bytes) } else { String::from_utf8_lossy(bytes).into() };
    Message { data, binary, size: size as u64, truncated: size > bytes.len(), ..Message::default() }
}

pub struct Framer {
    format: StreamFormat,
    line: Vec<u8>,
    /// Bytes of the current line that were not kept.
    overflow: usize,
    after_carriage_return: bool,
    /// The server-sent event being gathered: its name, and its data with that data's whole size.
    event: Option<String>,
    data: Option<(String, usize)>,
}

impl Framer {
    pub fn new(format: StreamFormat) -> Self {
        Self { format, line: Vec::new(), overflow: 0, after_carriage_return: false, event: None, data: None }
    }

    pub fn push(&mut self, chunk: &[u8]) -> Vec<Message> {
        let mut messages = Vec::new();
        for &byte in chunk {
            match byte {
                b'\n' if self.after_carriage_return => {}
                b'\n' | b'\r' => messages.extend(self.end_line()),
                // Room for a field name in front of the data.
                _ if self.line.len() < MESSAGE_LIMIT + 16 => self.line.push(byte),
                _ => self.overflow += 1,
            }
            self.after_carriage_return = byte == b'\r';
        }
        messages
    }

    /// NDJSON's last line needs no line feed. An unfinished event is discarded, as the HTML standard says.
    pub fn finish(mut self) -> Option<Message> {
        (self.format == StreamFormat::Ndjson).then(|| self.end_line())?
    }

    fn end_line(&mut self) -> Option<Message> {
        let (line, overflow) = (std::mem::take(&mut self.line), std::mem::take(&mut self.overflow));
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_start_matches('\u{feff}');
        if self.format == StreamFormat::Ndjson {
            return (!line.trim().is_empty()).then(|| message(line.to_owned(), line.len() + overflow));
        }
        if line.is_empty() {
            let event = self.event.take();
            return self.data.take().map(|(data, size)| Message { event, ..message(data, size) });
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match (field, &mut self.data) {
            ("event", _) => self.event = Some(value.to_owned()).filter(|name| !matches!(&**name, "" | "message")),
            ("data", None) => self.data = Some((value.to_owned(), value.len() + overflow)),
            ("data", Some((data, size))) => {
                *size += 1 + value.len() + overflow;
                if data.len() < MESSAGE_LIMIT {
                    data.extend(["\n", value]);
                }
            }
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(format: StreamFormat, body: &[u8], chunk: usize) -> Vec<(Option<String>, String)> {
        let mut framer = Framer::new(format);
        let mut messages: Vec<Message> = body.chunks(chunk).flat_map(|chunk| framer.push(chunk)).collect();
        messages.extend(framer.finish());
        messages.into_iter().map(|message| (message.event, message.data)).collect()
    }

    #[test]
    fn events_come_out_the_same_wherever_the_chunks_end() {
        let body = "\u{feff}event: tick\r\ndata: é\r\ndata:two\r\n\r\n: comment\n\ndata\n\nevent: x\rdata: cut";
        for chunk in 1..=body.len() {
            let expected = [(Some("tick".into()), "é\ntwo".into()), (None, String::new())];
            assert_eq!(frame(StreamFormat::Sse, body.as_bytes(), chunk), expected);
        }
    }

    #[test]
    fn ndjson_skips_blank_lines_and_needs_no_final_line_feed() {
        assert_eq!(frame(StreamFormat::Ndjson, b"1\r\n\n2", 2), [(None, "1".into()), (None, "2".into())]);
    }

    #[test]
    fn an_endless_line_is_cut_and_says_how_long_it_was() {
        let mut framer = Framer::new(StreamFormat::Ndjson);
        assert!(framer.push(&vec![b'x'; 3 * MESSAGE_LIMIT]).is_empty());
        let message = framer.finish().unwrap();
        assert_eq!(
            (message.data.len(), message.size, message.truncated),
            (MESSAGE_LIMIT, 3 * MESSAGE_LIMIT as u64, true)
        );
    }
}
