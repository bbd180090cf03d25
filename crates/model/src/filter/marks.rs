//! A summary of many events, from which a filter can tell that none of them matches.
//!
//! It is stored, so the place of each mark is part of the timeline's format.

use percent_encoding::percent_decode_str;

use super::condition::{Condition, State, Type, url};
use super::{Filter, TextMarks, text_marks};
use crate::Event;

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
            Some(SOURCES + event.source() as usize),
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

/// What a filter needs of a summary: for each term, all that one of its alternatives needs.
pub struct Sieve(Vec<Vec<Needs>>);

/// The bits that an event sets if a condition holds for it.
enum Needs {
    Marks(Vec<usize>),
    Text(Vec<usize>),
}

impl Sieve {
    pub fn may_hold(&self, marks: &Marks, text: &TextMarks) -> bool {
        let is_met = |needs: &Needs| match needs {
            Needs::Marks(bits) => bits.iter().all(|bit| marks.has(*bit)),
            Needs::Text(bits) => bits.iter().all(|bit| text.has(*bit)),
        };
        self.0.iter().all(|term| term.iter().any(is_met))
    }

    pub fn needs_text(&self) -> bool {
        self.0.iter().flatten().any(|needs| matches!(needs, Needs::Text(_)))
    }
}

impl Filter {
    /// `None` if marks say nothing about it, as for a negation.
    pub fn sieve(&self) -> Option<Sieve> {
        let wanted = self.terms.iter().filter(|term| !term.negated);
        let terms = wanted.map(|term| term.any_of.iter().flat_map(Condition::needs).collect::<Vec<_>>());
        let tells = |(Needs::Marks(bits) | Needs::Text(bits)): &Needs| !bits.is_empty();
        let telling: Vec<_> = terms.filter(|term| term.iter().all(tells)).collect();
        (!telling.is_empty()).then_some(Sieve(telling))
    }
}

impl Condition {
    /// An event that it holds for meets one of these.
    fn needs(&self) -> Vec<Needs> {
        let in_glob = |glob: String| vec![fragments(glob.bytes()).collect()];
        let alternatives = match self {
            Self::Text(text, _) => {
                let mut bits = Vec::new();
                text_marks::fragments(text, |bit| bits.push(bit));
                return vec![Needs::Text(bits)];
            }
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
            Self::Type(_) | Self::Tab(_) | Self::App(_) | Self::Country(_) | Self::Under(_) => vec![Vec::new()],
        };
        alternatives.into_iter().map(Needs::Marks).collect()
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
