//! Follows a path through a document.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{JsonPath, Miss, Step};

const MAX_WORK: usize = 5_000_000;

/// What a missing field means.
#[derive(Clone, Copy, PartialEq)]
pub enum Absent {
    Skip,
    Null,
    Fail,
}

#[derive(Clone, Copy)]
pub struct Walk<'w, 'v> {
    pub root: &'v Value,
    pub absent: Absent,
    pub work: &'w Cell<usize>,
}

type Found<'v> = Vec<Cow<'v, Value>>;

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values))
}

impl<'v> Walk<'_, 'v> {
    pub fn spend(&self, work: usize) -> Result<(), Miss> {
        self.work.set(self.work.get() + work);
        if self.work.get() > MAX_WORK { Err(Miss::TooMuchWork) } else { Ok(()) }
    }

    /// Charges for a value that is about to be copied.
    pub fn charge(&self, value: &Value) -> Result<(), Miss> {
        self.spend(1 + value.as_str().map_or(0, |text| text.len() / 32))?;
        children(value).try_for_each(|child| self.charge(child))
    }

    pub fn read(&self, path: &JsonPath, start: &'v Value) -> Result<Cow<'v, Value>, Miss> {
        let mut found = Vec::new();
        self.follow(&path.steps, start, true, &mut found)?;
        if path.is_definite() {
            return found.pop().ok_or(Miss::NotFound);
        }
        found.iter().try_for_each(|value| self.charge(value))?;
        Ok(Cow::Owned(found.into_iter().map(Cow::into_owned).collect()))
    }

    pub fn pointers(&self, path: &JsonPath) -> Result<Vec<String>, Miss> {
        fn locate(value: &Value, at: &str, wanted: &HashSet<*const Value>, pointers: &mut Vec<String>) {
            pointers.extend(wanted.contains(&std::ptr::from_ref(value)).then(|| at.to_owned()));
            for (index, item) in value.as_array().into_iter().flatten().enumerate() {
                locate(item, &format!("{at}/{index}"), wanted, pointers);
            }
            for (key, field) in value.as_object().into_iter().flatten() {
                locate(field, &format!("{at}/{}", key.replace('~', "~0").replace('/', "~1")), wanted, pointers);
            }
        }
        // A last step with several names must find the fields themselves, not an object made of them.
        let mut steps = path.steps.clone();
        steps.push(Step::Fields(Vec::new()));
        let (mut found, mut pointers) = (Vec::new(), Vec::new());
        self.follow(&steps, self.root, true, &mut found)?;
        locate(self.root, "", &found.iter().map(|value| std::ptr::from_ref(&**value)).collect(), &mut pointers);
        Ok(pointers)
    }

    /// `definite` says that the steps so far named one place, where a wrong shape is an error and not an empty result.
    fn follow(&self, steps: &[Step], value: &'v Value, definite: bool, found: &mut Found<'v>) -> Result<(), Miss> {
        self.spend(1)?;
        let Some((step, rest)) =
            steps.split_first().filter(|(step, _)| !matches!(step, Step::Fields(n) if n.is_empty()))
        else {
            found.push(Cow::Borrowed(value));
            return Ok(());
        };
        let onward = definite && step.is_definite(rest.is_empty());
        let mut next = |value| self.follow(rest, value, onward, found);
        match (step, value) {
            (Step::Fields(names), Value::Object(fields)) if names.len() > 1 && rest.is_empty() => {
                self.charge(value)?;
                let fallback = (self.absent == Absent::Null).then_some(&Value::Null);
                let field = |name: &String| Some((name.clone(), fields.get(name).or(fallback)?.clone()));
                found.push(Cow::Owned(Value::Object(names.iter().filter_map(field).collect())));
                Ok(())
            }
            (Step::Fields(names), Value::Object(fields)) => names.iter().try_for_each(|name| match fields.get(name) {
                Some(field) => next(field),
                None if rest.is_empty() && self.absent == Absent::Null => next(&Value::Null),
                None if onward || self.absent == Absent::Fail => Err(Miss::NotFound),
                None => Ok(()),
            }),
            (Step::Indexes(indexes), Value::Array(items)) => {
                let place = |index: &i64| usize::try_from(if *index < 0 { index + items.len() as i64 } else { *index });
                indexes.iter().filter_map(|index| items.get(place(index).ok()?)).try_for_each(next)
            }
            (Step::Slice(from, to), Value::Array(items)) => {
                let length = items.len() as i64;
                // With both bounds, Jayway counts from one to the other as they are written.
                let (from, to) = match (*from, *to) {
                    (Some(from), Some(to)) => (from.max(-length), to.min(length)),
                    (Some(from), None) => (if from < 0 { (from + length).max(0) } else { from }, length),
                    (None, to) => (0, to.map_or(length, |to| if to < 0 { to + length } else { to.min(length) })),
                };
                (from..to).try_for_each(|index| next(&items[index.rem_euclid(length) as usize]))
            }
            (Step::Wildcard, _) => children(value).try_for_each(next),
            (Step::Descend, _) => self.descend(rest, value, found),
            (Step::Filter(filter), Value::Object(_)) if filter.accepts(self, value)? => next(value),
            (Step::Filter(_), Value::Object(_)) => Ok(()),
            (Step::Filter(filter), Value::Array(items)) => {
                items.iter().try_for_each(|item| if filter.accepts(self, item)? { next(item) } else { Ok(()) })
            }
            (Step::Function(name, arguments), _) => {
                let result = super::functions::call(self, name, value, arguments)?;
                let mut inner = Vec::new();
                Walk { root: self.root, absent: self.absent, work: self.work }
                    .follow(rest, &result, onward, &mut inner)?;
                found.extend(inner.into_iter().map(|value| Cow::Owned(value.into_owned())));
                Ok(())
            }
            _ if !definite => Ok(()),
            (Step::Filter(_), _) => Err(Miss::Inapplicable),
            _ => Err(Miss::NotFound),
        }
    }

    fn descend(&self, steps: &[Step], start: &'v Value, found: &mut Found<'v>) -> Result<(), Miss> {
        // A stack of its own, so that several descents in a path do not multiply the call depth.
        let mut pending = vec![start];
        while let Some(value) = pending.pop() {
            self.spend(1)?;
            let applies = match (steps.first(), value) {
                (Some(Step::Fields(names)), Value::Object(fields)) => {
                    steps.len() == 1 && self.absent == Absent::Null
                        || steps.len() > 1 && names.len() > 1
                        || names.iter().all(|name| fields.contains_key(name))
                }
                (Some(Step::Filter(filter)), Value::Object(_) | Value::Array(_)) => filter.accepts(self, value)?,
                _ => true,
            };
            if applies {
                self.follow(steps, value, false, found)?;
            }
            let first = pending.len();
            pending.extend(children(value).filter(|child| child.is_array() || child.is_object()));
            pending[first..].reverse();
        }
        Ok(())
    }
}
