//! Telling a path that was mistyped in a rule from another path.

/// The paths differ by a slip of the hand, and do not just name two things.
pub(crate) fn is_slip(wanted: &str, got: &str) -> bool {
    let segments = |path: &str| -> Vec<String> {
        path.split('/').filter(|segment| !segment.is_empty()).map(str::to_lowercase).collect()
    };
    let (mut wanted, got) = (segments(wanted), segments(got));
    let floats = wanted.first().is_some_and(|first| first.starts_with('*'));
    wanted.drain(..usize::from(floats));
    if wanted.iter().all(|segment| is_hole(segment)) || got.is_empty() {
        return false;
    }
    let shared = wanted.len().min(got.len());
    let (prefix, extra) = (&wanted[..wanted.len() - shared], &got[..got.len() - shared]);
    let pairs = wanted[prefix.len()..].iter().zip(&got[extra.len()..]);
    let differing: Vec<_> = pairs.filter(|(wanted, got)| !is_hole(wanted) && wanted != got).collect();
    let same_start = prefix.is_empty() && (extra.is_empty() || floats);
    match differing[..] {
        [] if same_start => true,
        // `/users` is a page where `/api/users` is its data, so the request must be the one with more in front.
        [] => prefix.iter().chain(extra).all(|segment| is_mount(segment)) && (prefix.is_empty() || shared > 1),
        [(wanted, got)] => same_start && is_typo(wanted, got),
        _ => false,
    }
}

fn is_hole(segment: &str) -> bool {
    segment.starts_with(['{', ':']) || segment.bytes().all(|byte| byte == b'*')
}

/// A segment under which a whole API is served, as opposed to the parent of a nested resource.
fn is_mount(segment: &str) -> bool {
    let is_version = segment.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    is_version || segment.contains("api") || ["rest", "app", "backend", "service", "proxy", "public"].contains(&segment)
}

/// Ids differ in a character, and so do short words (`cart`, `card`), so the bar rises as words get shorter.
fn is_typo(wanted: &str, got: &str) -> bool {
    if [wanted, got].iter().any(|word| word.len() > 64 || word.contains(|c: char| c.is_ascii_digit())) {
        return false;
    }
    let sorted = |word: &str| {
        let mut letters: Vec<char> = word.chars().collect();
        letters.sort_unstable();
        letters
    };
    let (a, b) = (sorted(wanted), sorted(got));
    let same_first = wanted.chars().next() == got.chars().next();
    match (strsim::osa_distance(wanted, got), a.len().max(b.len())) {
        (1, 3..) if a == b => true,
        (1, 4..) if a.len() != b.len() => same_first,
        (1, 6..) => same_first,
        // Not `subscribe` and `unsubscribe`, nor `followers` and `following`.
        (2, 8..) => same_first && wanted.chars().next_back() == got.chars().next_back(),
        _ => false,
    }
}
