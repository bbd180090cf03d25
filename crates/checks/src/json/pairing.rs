//! Pairs the items of two arrays whose order does not matter. A placeholder fits many items, so taking the first fit
//! can spoil a later pair; each such clash is undone along an augmenting path.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use serde_json::Value;

/// For each actual item, the expected item it was paired with. `fits` gives `None` to abandon the search.
pub fn pair(
    expected: &[Value],
    actual: &[Value],
    fits: impl Fn(usize, usize) -> Option<bool>,
) -> Option<Vec<Option<usize>>> {
    let mut owners = vec![None; actual.len()];
    let mut twins: HashMap<u64, Vec<usize>> = HashMap::new();
    for (index, item) in actual.iter().enumerate().rev() {
        twins.entry(fingerprint(item)).or_default().push(index);
    }
    let mut unpaired = Vec::new();
    for (index, item) in expected.iter().enumerate() {
        match twins.get_mut(&fingerprint(item)).and_then(Vec::pop) {
            Some(twin) if fits(index, twin)? => owners[twin] = Some(index),
            _ => unpaired.push(index),
        }
    }
    for start in unpaired {
        augment(start, &mut owners, &fits)?;
    }
    Some(owners)
}

fn augment(start: usize, owners: &mut [Option<usize>], fits: &impl Fn(usize, usize) -> Option<bool>) -> Option<()> {
    // For each actual item reached: the expected item that wants it, and the actual item which that one would give up.
    let mut claims: HashMap<usize, (usize, Option<usize>)> = HashMap::new();
    let mut queue = VecDeque::from([(start, None)]);
    while let Some((seeker, held)) = queue.pop_front() {
        for wants_free in [true, false] {
            for item in 0..owners.len() {
                if owners[item].is_none() != wants_free || claims.contains_key(&item) || !fits(seeker, item)? {
                    continue;
                }
                claims.insert(item, (seeker, held));
                let Some(owner) = owners[item] else {
                    let mut next = Some(item);
                    while let Some(item) = next {
                        (owners[item], next) = (Some(claims[&item].0), claims[&item].1);
                    }
                    return Some(());
                };
                queue.push_back((owner, Some(item)));
            }
        }
    }
    Some(())
}

/// The same for values that differ only in order, so that plain data is paired without a search.
fn fingerprint(value: &Value) -> u64 {
    fn hash(part: impl Hash) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(part)
    }
    match value {
        Value::Array(items) => hash(items.iter().map(fingerprint).fold(0, u64::wrapping_add)),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| hash((key, fingerprint(field)))).fold(1, u64::wrapping_add)
        }
        Value::Number(number) => hash(number.as_f64().map(f64::to_bits)),
        _ => hash(value),
    }
}
