//! Sets of half-open stretches, of time or of text.

/// In order, and none touches another.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Spans(pub Vec<(i64, i64)>);

impl FromIterator<(i64, i64)> for Spans {
    fn from_iter<I: IntoIterator<Item = (i64, i64)>>(spans: I) -> Self {
        let mut all: Vec<_> = spans.into_iter().filter(|(start, end)| start < end).collect();
        all.sort_unstable();
        all.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1;
            kept.1 = if touches { kept.1.max(next.1) } else { kept.1 };
            touches
        });
        Self(all)
    }
}

impl Spans {
    pub(crate) fn length(&self) -> i64 {
        self.0.iter().map(|(start, end)| end - start).sum()
    }

    /// How much of it `other` does not cover.
    pub(crate) fn length_outside(&self, other: &Self) -> i64 {
        self.0.iter().chain(&other.0).copied().collect::<Self>().length() - other.length()
    }

    pub(crate) fn holds(&self, point: i64) -> bool {
        self.0.get(self.0.partition_point(|(_, end)| *end <= point)).is_some_and(|(start, _)| *start <= point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps_count_once() {
        let spans = Spans::from_iter([(5, 9), (0, 2), (6, 7), (2, 3), (4, 4)]);
        assert_eq!(spans.0, [(0, 3), (5, 9)]);
        assert_eq!(spans.length_outside(&Spans::from_iter([(1, 6)])), 4);
        assert_eq!([2, 3, 5, 9].map(|point| spans.holds(point)), [true, false, true, false]);
    }
}
