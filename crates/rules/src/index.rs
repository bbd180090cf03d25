//! Which rules a request could match, found by its path and query, so that a large set costs no more than a small one.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use tapline_checks::JavaRegex;

use crate::{Asked, Condition, When};

#[derive(Debug, Default)]
pub(crate) struct Index {
    /// By all of the path, or of the path with its query.
    whole: HashMap<String, Bucket>,
    /// By how the path with its query starts.
    starting: HashMap<String, Bucket>,
    start_lengths: BTreeSet<usize>,
}

/// Places in the set, in order.
#[derive(Debug, Default)]
struct Bucket {
    plain: Vec<usize>,
    /// By the name and the value of one query parameter that the rule fixes.
    by_query: HashMap<String, HashMap<String, Vec<usize>>>,
}

impl Index {
    pub(crate) fn new<'a>(rules: impl Iterator<Item = (usize, &'a When)>) -> Self {
        let mut index = Self::default();
        for (place, when) in rules {
            let (start, is_whole) = when.start();
            if !is_whole {
                index.start_lengths.insert(start.len());
            }
            let bucket = if is_whole { &mut index.whole } else { &mut index.starting }.entry(start).or_default();
            match when.query.iter().find_map(|(name, wanted)| Some((name, wanted.check().exact_text()?))) {
                Some((name, value)) => {
                    bucket.by_query.entry(name.clone()).or_default().entry(value.into()).or_default()
                }
                None => &mut bucket.plain,
            }
            .push(place);
        }
        index
    }

    pub(crate) fn candidates(&self, asked: &Asked) -> Cow<'_, [usize]> {
        let (path, target) = (asked.address.raw_path, asked.address.target);
        let whole = [path].into_iter().chain((target != path).then_some(target)).filter_map(|key| self.whole.get(key));
        let starts = self.start_lengths.range(..=target.len()).filter_map(|length| target.get(..*length));
        let mut found = Cow::Borrowed(&[][..]);
        for bucket in whole.chain(starts.filter_map(|start| self.starting.get(start))) {
            let query = if bucket.by_query.is_empty() { &[] } else { asked.query() };
            let by_query = query.iter().filter_map(|(name, value)| bucket.by_query.get(&**name)?.get(&**value));
            for places in by_query.chain([&bucket.plain]).filter(|places| !places.is_empty()) {
                match found.is_empty() {
                    true => found = Cow::Borrowed(&places[..]),
                    false => found.to_mut().extend(places),
                }
            }
        }
        if let Cow::Owned(places) = &mut found {
            places.sort();
            places.dedup();
        }
        found
    }
}

impl When {
    /// What the path with its query starts with in every match, and whether that is all of one or the other.
    pub(crate) fn start(&self) -> (String, bool) {
        let of_condition = |condition: &Condition| match condition.check().exact_text() {
            Some(text) => Some((text.to_owned(), true)),
            None if condition.check().operator() == "matches" => {
                let regex = JavaRegex::new(condition.check().regex()?).ok()?;
                Some((regex.literal_prefix().to_owned(), false))
            }
            None => None,
        };
        let by_url = self.url.as_ref().map(|url| url.path_start()).map(|(start, whole)| (start.to_owned(), whole));
        let by_template = self.path_template.as_ref().map(|template| (template.0.literal_prefix().to_owned(), false));
        let by_conditions = [&self.path, &self.path_and_query].into_iter().flatten().filter_map(of_condition);
        by_conditions.chain(by_url).chain(by_template).max_by_key(|(start, _)| start.len()).unwrap_or_default()
    }

    /// A URL pattern that matches at least all that this does.
    pub fn reach(&self) -> String {
        let by_start = || match self.start() {
            (path, true) if !path.contains(['*', '{', ':']) => path,
            (start, _) => format!("{}*", start.split(['?', '*', '{', ':']).next().unwrap_or_default()),
        };
        self.url.as_ref().map_or_else(by_start, ToString::to_string)
    }

    /// A pattern for a browser to pause requests by, which matches at least all that this does.
    pub(crate) fn glob(&self) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._/".contains(c);
        let by_start = || format!("*{}*", self.start().0.split(|c| !is_plain(c)).next().unwrap_or_default());
        self.url.as_ref().map_or_else(by_start, |url| url.glob())
    }
}
