//! The part of a file that a `Range` header asks for (RFC 9110, section 14).

use std::ops::Range;

use tapline_model::Headers;

#[derive(Debug, PartialEq)]
pub(crate) enum Wanted {
    /// Also where the header is malformed or has several ranges, which a server may ignore.
    Whole,
    Part(Range<u64>),
    PastTheEnd,
}

pub(crate) fn wanted(request: &Headers, response: &Headers, length: u64) -> Wanted {
    let is_current = |validator| ["etag", "last-modified"].iter().any(|name| response.get(name) == Some(validator));
    let range = request.get("range").filter(|_| request.get("if-range").is_none_or(is_current));
    let Some((first, last)) = range.and_then(|range| range.strip_prefix("bytes=")?.trim().split_once('-')) else {
        return Wanted::Whole;
    };
    let part = match (first.parse::<u64>(), last.parse::<u64>()) {
        (Ok(first), Ok(last)) if first <= last => first..length.min(last.saturating_add(1)),
        (Ok(first), _) if last.is_empty() => first..length,
        (_, Ok(count)) if first.is_empty() => length.saturating_sub(count)..length,
        _ => return Wanted::Whole,
    };
    if part.is_empty() { Wanted::PastTheEnd } else { Wanted::Part(part) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_read_as_the_rfc_has_it() {
        let of = |headers: &[(&str, &str)]| {
            wanted(&headers.iter().copied().collect(), &Headers::from_iter([("ETag", "\"a\"")]), 10)
        };
        for (range, part) in [("2-3", 2..4), ("2-", 2..10), ("-3", 7..10), ("-30", 0..10), ("5-99", 5..10)] {
            assert_eq!(of(&[("Range", &format!("bytes={range}"))]), Wanted::Part(part));
        }
        for range in ["bytes=10-", "bytes=-0"] {
            assert_eq!(of(&[("Range", range)]), Wanted::PastTheEnd);
        }
        for range in ["bytes=3-2", "bytes=0-1,4-5", "lines=1-2", "bytes=-"] {
            assert_eq!(of(&[("Range", range)]), Wanted::Whole);
        }
        assert_eq!(of(&[("Range", "bytes=0-0"), ("If-Range", "\"a\"")]), Wanted::Part(0..1));
        assert_eq!(of(&[("Range", "bytes=0-0"), ("If-Range", "\"b\"")]), Wanted::Whole);
    }
}
