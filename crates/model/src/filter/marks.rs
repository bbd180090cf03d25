//! A summary of many events, from which a filter can tell that none of them matches.
//!
//! It is stored, so the place of each mark is part of the timeline's format.

use percent_encoding::percent_decode_str;

use super::Filter;
use super::condition::{Condition, State, Type, url};
use crate::{Event, Source};

// The first bit of each field.
const STATES: usize = 0;
const SOURCES: usize = 16;
const RESOURCES: usize = 32;
const LEVELS: usize = 64;
const METHODS: usize = 96;
const STATUSES: usize = 160;
/// The rest is a Bloom filter over the fragments of URLs.
const FRAGMENTS: usize = STATUSES + 601;
const BITS: usize = Marks::BYTES * 8;

const MARKED: [State; 4] = [State::Failed, State::Error, State::Mocked, State::Held];

/// Marks are only ever added, so they cover every state that an event has had.
#[derive(Clone, PartialEq)]
pub struct Marks(pub [u8; Self::BYTES]);

impl Default for Marks {
    fn default() -> Self {
        Self([0; Self::BYTES])
    }
}

impl Marks {
    pub const BYTES: usize = 1024;

    pub fn add(&mut self, event: &Event) {
        let exchange = event.exchange();
        let states = (STATES..).zip(MARKED).filter(|(_, state)| state.holds(&event.entry)).map(|(bit, _)| bit);
        let facts = [
            Some(SOURCES + exchange.map_or(Source::Tab, |exchange| exchange.source) as usize),
            exchange.map(|exchange| RESOURCES + exchange.resource as usize),
            exchange.map(|exchange| method(&exchange.method)),
            exchange.and_then(|exchange| exchange.status()).map(status),
            event.console().map(|entry| LEVELS + entry.level as usize),
        ];
        states.chain(facts.into_iter().flatten()).for_each(|bit| self.set(bit));
        if let Some(url) = url(&event.entry) {
            fragments(url.bytes()).for_each(|bit| self.set(bit));
            if url.contains('%') {
                fragments(percent_decode_str(url)).for_each(|bit| self.set(bit));
            }
        }
    }

    fn set(&mut self, bit: usize) {
        self.0[bit / 8] |= 1 << (bit % 8);
    }

    fn has(&self, bit: usize) -> bool {
        self.0[bit / 8] & 1 << (bit % 8) != 0
    }
}

/// What a filter needs of [`Marks`]: for each term, all the bits of one of its alternatives.
pub struct Sieve(Vec<Vec<Vec<usize>>>);

impl Sieve {
    pub fn may_hold(&self, marks: &Marks) -> bool {
        self.0.iter().all(|term| term.iter().any(|bits| bits.iter().all(|bit| marks.has(*bit))))
    }
}

impl Filter {
    /// `None` if marks say nothing about it, as for free text.
    pub fn sieve(&self) -> Option<Sieve> {
        let wanted = self.terms.iter().filter(|term| !term.negated);
        let terms = wanted.map(|term| term.any_of.iter().flat_map(Condition::bits).collect::<Vec<_>>());
        let telling: Vec<_> = terms.filter(|term| term.iter().all(|bits| !bits.is_empty())).collect();
        (!telling.is_empty()).then_some(Sieve(telling))
    }
}

impl Condition {
    /// An event that it holds for sets all the bits of one of these.
    fn bits(&self) -> Vec<Vec<usize>> {
        let in_glob = |glob: String| vec![fragments(glob.bytes()).collect()];
        match self {
            Self::Method(name) => vec![vec![method(name)]],
            Self::Url(pattern) => in_glob(pattern.glob()),
            Self::Host(origin) => in_glob(origin.glob()),
            Self::Status(range) => range.clone().map(|code| vec![status(code)]).collect(),
            Self::Is(state) => {
                vec![MARKED.iter().position(|marked| marked == state).map(|at| STATES + at).into_iter().collect()]
            }
            Self::Type(Type::Resource(resource)) => vec![vec![RESOURCES + *resource as usize]],
            Self::Level(levels) => levels.iter().map(|level| vec![LEVELS + *level as usize]).collect(),
            Self::Source(source) => vec![vec![SOURCES + *source as usize]],
            Self::Text(_) | Self::Type(_) | Self::Tab(_) | Self::App(_) | Self::Country(_) => vec![Vec::new()],
        }
    }
}

fn status(code: u16) -> usize {
    STATUSES + usize::from(code.min(600))
}

fn method(name: &str) -> usize {
    let sum = name.bytes().fold(0u32, |sum, byte| sum.rotate_left(5) ^ u32::from(byte.to_ascii_lowercase()));
    spread(sum, METHODS..STATUSES)
}

/// Each three and each five letters or digits in a row. Anything else, such as a glob's `*`, ends a row.
fn fragments(text: impl Iterator<Item = u8>) -> impl Iterator<Item = usize> {
    let windows = text.scan((0u64, 0usize), |(window, length), byte| {
        *window = *window << 6 | char::from(byte).to_digit(36).map_or(0, |digit| u64::from(digit) + 1);
        *length = if byte.is_ascii_alphanumeric() { *length + 1 } else { 0 };
        Some([3, 5].map(|size| (*length >= size).then(|| (*window & ((1 << (6 * size)) - 1)) as u32)))
    });
    windows.flatten().flatten().map(|fragment| spread(fragment, FRAGMENTS..BITS))
}

/// Fibonacci hashing.
fn spread(value: u32, bits: std::ops::Range<usize>) -> usize {
    bits.start + ((u64::from(value.wrapping_mul(0x9E37_79B9)) * bits.len() as u64) >> 32) as usize
}
