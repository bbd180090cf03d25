//! Spans of a script that lie inside one another, looked up by offset.

/// From its start to just past its end, in UTF-16 units.
pub(super) type Span = (u32, u32);

/// Where each stretch of the script starts, with the value of the innermost span that holds it.
pub(super) struct Stretches<T>(Vec<(u32, Option<T>)>);

impl<T: Copy> Stretches<T> {
    /// Of two equal spans, the later is the inner one.
    pub fn of(mut spans: Vec<(Span, T)>) -> Self {
        spans.sort_by_key(|((start, end), _)| (*start, std::cmp::Reverse(*end)));
        let (mut stretches, mut open) = (Vec::new(), Vec::<(u32, T)>::new());
        for span in spans.into_iter().map(Some).chain([None]) {
            let start = span.map_or(u32::MAX, |((start, _), _)| start);
            while let Some((end, _)) = open.pop_if(|(end, _)| *end <= start) {
                stretches.push((end, open.last().map(|(_, value)| *value)));
            }
            if let Some(((_, end), value)) = span {
                stretches.push((start, Some(value)));
                open.push((end, value));
            }
        }
        Self(stretches)
    }

    pub fn at(&self, offset: u32) -> Option<T> {
        self.0[..self.0.partition_point(|(start, _)| *start <= offset)].last()?.1
    }
}
