//! What is left to try, and what to try next.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::sight::{Known, Sight, hash_of};
use super::values::Values;
use crate::step::Step;

const MOST_TASKS: usize = 5000;
const LONGEST_PATH: usize = 14;
/// How often one kind of control is tried in one way.
const MOST_TRIES: i32 = 4;
/// How many links are followed again after something has been changed.
const MOST_REVISITS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Way {
    Click,
    /// Straight after a click that moved something on, as in a wizard.
    ClickAgain,
    /// A link, after a change that its page may show, as a cart does.
    Revisit,
    /// The same, where the link's name makes that likely.
    FollowUp,
    /// In another state than the first, such as with a cart that is not empty.
    Elsewhere,
    ThereAndBack,
    /// Fill its form, and press it.
    Submit(Values),
    SubmitTwice,
    /// A field on its own.
    Enter(Values),
}

#[derive(Clone)]
pub struct Task {
    pub way: Way,
    pub key: u64,
    pub kind: u64,
    group: u64,
    /// What tells it from every other task.
    offer: u64,
    /// The steps after which the control was there.
    pub path: Arc<Vec<Step>>,
    state: u64,
    /// The path of the address that it was seen at.
    page: String,
    /// Lower goes first.
    cost: i32,
}

/// How a page was reached.
#[derive(Clone, Copy, Default)]
pub struct Arrival {
    /// The control that was used, if that changed the page and stayed on it.
    pub changed_by: Option<u64>,
    /// The same click showed something that it had not shown before.
    pub moved_on: bool,
    /// A link was followed to see what a change has done. It tells one such visit from another.
    pub shows_change: Option<u64>,
    /// The page had an error as it loaded, so its controls may work only on another of its kind.
    pub is_broken: bool,
    pub ran_new_code: bool,
    pub ran_changed_code: bool,
}

#[derive(Default)]
pub struct Frontier {
    tasks: Vec<Task>,
    offered: HashSet<u64>,
    /// By kind and way, and by group; by offer, how often its control was not found.
    tries: HashMap<u64, i32>,
    random: fastrand::Rng,
    pub states: HashSet<u64>,
    pub kinds: HashSet<u64>,
    pub used_kinds: HashSet<u64>,
}

impl Way {
    fn cost(self) -> i32 {
        match self {
            Self::Click | Self::Submit(Values::Plausible) | Self::Enter(Values::Plausible) => 0,
            Self::ClickAgain => 3,
            Self::FollowUp => 6,
            Self::Revisit => 14,
            Self::Elsewhere => 16,
            Self::SubmitTwice => 20,
            Self::Submit(Values::Odd) | Self::Enter(Values::Odd) => 22,
            Self::ThereAndBack => 24,
            Self::Submit(_) | Self::Enter(_) => 26,
        }
    }

    /// It means something only at the end of its own path.
    fn needs_path(self) -> bool {
        matches!(self, Self::ClickAgain | Self::Revisit | Self::FollowUp)
    }
}

/// As "Basket" does "Add to basket", and a cart any "Add".
fn follows(changer: &Known, link: &Known) -> bool {
    let (change, link) = (changer.control.name.to_lowercase(), link.control.name.to_lowercase());
    let collects = |word: &str| ["cart", "basket", "bag", "checkout"].contains(&word) && change.starts_with("add ");
    link.split(|it: char| !it.is_alphabetic()).any(|word| collects(word) || (word.len() > 3 && change.contains(word)))
}

/// What it does depends on which row's page it is on.
fn is_pages_own(known: &Known) -> bool {
    known.control.href.is_none() && !known.control.is_in_menu
}

fn page_of(sight: &Sight) -> &str {
    tapline_model::Address::of(&sight.url).raw_path
}

fn ways_of(known: &Known, sight: &Sight) -> Vec<Way> {
    let control = &known.control;
    let has_button = || {
        sight
            .controls
            .iter()
            .any(|it| it.control.submits && (it.control.frame, it.control.form) == (control.frame, control.form))
    };
    match &control.field {
        _ if control.submits && sight.fields_beside(control).next().is_some() => {
            let each = [Values::Plausible, Values::Odd, Values::Empty, Values::Long].map(Way::Submit);
            each.into_iter().chain([Way::SubmitTwice]).collect()
        }
        _ if control.is_disabled => Vec::new(),
        Some(field) if matches!(&*field.kind, "toggle" | "select") => vec![Way::Enter(Values::Plausible)],
        Some(field) if field.kind != "search" && has_button() => Vec::new(),
        Some(_) => vec![Way::Enter(Values::Plausible), Way::Enter(Values::Odd)],
        None if control.href.is_some() => vec![Way::Click, Way::ThereAndBack],
        None => vec![Way::Click],
    }
}

impl Frontier {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), ..Self::default() }
    }

    pub fn left(&self) -> usize {
        self.tasks.iter().filter(|task| self.tried(task) < MOST_TRIES).count()
    }

    pub fn see(&mut self, sight: &Sight, path: &[Step], arrival: Arrival) {
        let is_new_state = self.states.insert(sight.state);
        if path.len() > LONGEST_PATH {
            return;
        }
        let path = Arc::new(path.to_vec());
        let bonus = 2 * i32::from(arrival.ran_new_code) + 10 * i32::from(arrival.ran_changed_code);
        let changer = arrival.changed_by.and_then(|key| sight.find(key));
        let mut revisits = 0;
        for known in sight.controls.iter().filter(|known| !known.is_surplus) {
            // It may have been offered before, by a path that leaves out the change which it needs.
            let is_owed = !self.used_kinds.contains(&known.kind) && known.control.href.is_none();
            let occasion =
                arrival.shows_change.filter(|_| is_owed).unwrap_or(u64::from(arrival.is_broken && is_pages_own(known)));
            let mut offer = |way: Way, occasion: u64| {
                let offer = hash_of((known.key, way, occasion));
                let is_new = self.tasks.len() < MOST_TASKS && self.offered.insert(offer);
                if is_new {
                    let cost = way.cost() - bonus + self.random.i32(0..2);
                    let Known { key, kind, group, .. } = *known;
                    self.tasks.push(Task {
                        way,
                        key,
                        kind,
                        group,
                        offer,
                        path: path.clone(),
                        state: sight.state,
                        page: page_of(sight).to_owned(),
                        cost,
                    });
                    self.kinds.insert(kind);
                }
                is_new
            };
            let ways = ways_of(known, sight);
            let is_first = ways.iter().filter(|way| offer(**way, occasion)).count() > 0;
            if is_first || !ways.contains(&Way::Click) {
                continue;
            }
            match (changer, &known.control.href) {
                (Some(changer), Some(_)) if follows(changer, known) => _ = offer(Way::FollowUp, changer.kind),
                (Some(changer), Some(_)) if revisits < MOST_REVISITS => {
                    revisits += usize::from(offer(Way::Revisit, changer.group));
                }
                (Some(changer), None) if changer.key == known.key && arrival.moved_on && !known.control.toggles => {
                    offer(Way::ClickAgain, path.len() as u64);
                }
                (_, None) if is_new_state && !known.control.is_in_menu && !known.control.toggles => {
                    _ = offer(Way::Elsewhere, sight.state)
                }
                _ => {}
            }
        }
    }

    fn tried(&self, task: &Task) -> i32 {
        self.tries.get(&hash_of((task.kind, task.way))).copied().unwrap_or_default()
    }

    /// `here` is the page that is open, with the path to it.
    pub fn next(&mut self, here: Option<(&Sight, &[Step])>) -> Option<Task> {
        let cost = |task: &Task| {
            let travel =
                if here.is_some_and(|(sight, path)| task.is_at(sight, path)) { 0 } else { 4 + task.path.len() as i32 };
            let each_try = if task.way == Way::ClickAgain { 2 } else { 7 };
            let neighbours = self.tries.get(&task.group).copied().unwrap_or_default().min(6);
            task.cost + each_try * self.tried(task) + neighbours + travel
        };
        let open = self.tasks.iter().enumerate().filter(|(_, task)| self.tried(task) < MOST_TRIES);
        let task = self.tasks.remove(open.min_by_key(|(_, task)| cost(task))?.0);
        for counter in [hash_of((task.kind, task.way)), task.group] {
            *self.tries.entry(counter).or_default() += 1;
        }
        Some(task)
    }

    /// The task's path no longer leads to it, but to `found`. It and others that are not there may be offered again.
    pub fn give_up(&mut self, task: &Task, found: Option<&Sight>) {
        let is_lost =
            |other: &mut Task| other.path == task.path && found.is_none_or(|sight| sight.find(other.key).is_none());
        let lost: Vec<_> = self.tasks.extract_if(.., is_lost).collect();
        *self.tries.entry(hash_of((task.kind, task.way))).or_default() -= 1;
        for lost in lost.iter().chain([task]) {
            let failures = self.tries.entry(lost.offer).or_default();
            *failures += 1;
            if *failures < MOST_TRIES {
                self.offered.remove(&lost.offer);
            }
        }
    }

    /// Any control of the page, as a monkey would choose it.
    pub fn any(&mut self, sight: &Sight, path: &[Step]) -> Option<Task> {
        let usable: Vec<_> = sight.controls.iter().filter(|known| !known.control.is_disabled).collect();
        let known = self.random.choice(usable)?;
        let way = if known.control.field.is_some() { Way::Enter(Values::Plausible) } else { Way::Click };
        let Known { key, kind, group, .. } = *known;
        Some(Task {
            way,
            key,
            kind,
            group,
            offer: 0,
            path: Arc::new(path.to_vec()),
            state: sight.state,
            page: page_of(sight).to_owned(),
            cost: 0,
        })
    }

    pub fn marker(&mut self) -> String {
        super::values::marker(&mut self.random)
    }
}

impl Task {
    pub fn shows_change(&self) -> Option<u64> {
        matches!(self.way, Way::Revisit | Way::FollowUp).then_some(self.offer)
    }

    pub fn is_at(&self, sight: &Sight, path: &[Step]) -> bool {
        let fits = match self.way {
            way if way.needs_path() => *self.path == path,
            Way::Elsewhere => sight.state == self.state,
            _ => path.len() < LONGEST_PATH,
        };
        fits && sight.find(self.key).is_some_and(|known| !is_pages_own(known) || page_of(sight) == self.page)
    }
}
