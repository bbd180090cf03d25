//! Hiding secrets in content that cannot take a mask, since it counts its own bytes: binary messages, and files that
//! point into their texts by offset.

use std::borrow::Cow;
use std::ops::Range;

use super::pass::MASK;
use super::restore::align;
use super::{Redactor, SecretKind};

const FILLER: u8 = b'*';
/// Random bytes are full of shorter runs that happen to be printable.
const SHORTEST_RUN: usize = 6;
/// And a megabyte of them often has a shorter one such as `otp=x1`, which would spoil a compressed file.
const SHORTEST_WITH_NAME: usize = 12;

impl Redactor {
    /// `bytes` with `*` over each secret in their printable ASCII. The length stays, and so does valid UTF-8.
    pub fn overwritten<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let is_printable = |byte: &u8| byte.is_ascii_graphic() || b" \r\n".contains(byte);
        let mut nameless = self.clone();
        nameless.masking.off.insert(SecretKind::Keys);
        let mut result = Cow::Borrowed(bytes);
        let mut start = 0;
        for run in bytes.split(|byte| !is_printable(byte)) {
            if run.len() >= SHORTEST_RUN {
                let redactor = if run.len() >= SHORTEST_WITH_NAME { self } else { &nameless };
                for secret in redactor.secret_ranges_in_binary(&String::from_utf8_lossy(run)) {
                    result.to_mut()[start + secret.start..start + secret.end].fill(FILLER);
                }
            }
            start += run.len() + 1;
        }
        result
    }

    fn secret_ranges_in_binary(&self, run: &str) -> Vec<Range<usize>> {
        let mut ranges = self.secret_ranges(run);
        if self.hides(SecretKind::Echoes) {
            let echoes = self.memory.read().echoes_within_words(run);
            ranges.extend(echoes.into_iter().filter(|echo| self.hides(echo.kind)).map(|echo| echo.range));
        }
        ranges
    }

    /// The bytes of `text` that [`Self::text`] would replace, in order. All of it, if they cannot be told apart.
    pub fn secret_ranges(&self, text: &str) -> Vec<Range<usize>> {
        let Cow::Owned(masked) = self.text(text) else { return Vec::new() };
        let Some(secrets) = align(text, &masked) else { return Vec::from_iter(Some(0..text.len())) };
        let mut ranges = Vec::new();
        let mut end = 0;
        for (before, (mask, secret)) in MASK.split(&masked).zip(secrets) {
            let start = end + before.len();
            end = start + secret.len();
            if secret != mask {
                ranges.push(start..end);
            }
        }
        ranges
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_among_binary_bytes_is_overwritten_and_nothing_moves() {
        let redactor = Redactor::new([0; 32]);
        redactor.remember("tk9Qw7Lm2Zt41vBnX");
        let sent = b"\x10\x2a\x00\x04MQTT\xc2\x00Atk9Qw7Lm2Zt41vBnX2\x00/a?password=x1&page=1\xff";
        let shown = b"\x10\x2a\x00\x04MQTT\xc2\x00A*****************2\x00/a?password=**&page=1\xff";
        assert_eq!(&*redactor.overwritten(sent), shown);
        assert!(matches!(redactor.overwritten(b"\x00an ordinary sentence\x9fotp=x1;\x80"), Cow::Borrowed(_)));
    }
}
