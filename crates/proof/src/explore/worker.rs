//! Taking tasks one after another: getting to a control, using it, and judging what came of it.

use std::time::Duration;

use tapline_findings::is_command;
use tapline_model::{Code, Entry, Error, Event, How, Result, Unseen};
use tapline_page::LastingText;

use super::Explorer;
use super::frontier::{Arrival, Task, Way};
use super::moves::{Moved, navigate};
use super::own_checks::Typed;
use super::sight::{Known, Sight, describe, hash_of};
use super::suspects::{Scene, Suspect, lead};
use super::values::Values;
use super::walk::{News, Walk};
use crate::step::Step;

/// After this many steps a context is given up for a fresh one.
const LONGEST_HISTORY: usize = 40;
const IDLE: Duration = Duration::from_millis(50);

pub struct Worker<'a> {
    explorer: &'a Explorer<'a>,
    walk: Option<Walk<'a>>,
    /// The page that is open, if it can be gone on from.
    sight: Option<Sight>,
    /// The steps that matter in getting there.
    path: Vec<Step>,
    /// The steps after which the latest move's control was first seen.
    path_before: Vec<Step>,
    /// Where in the history the steps begin that started from an address.
    leg: usize,
    is_awkward: bool,
    /// The state that it last arrived in.
    last_state: Option<u64>,
}

impl<'a> Worker<'a> {
    pub fn new(explorer: &'a Explorer<'a>, walk: Option<Walk<'a>>) -> Self {
        Self {
            explorer,
            walk,
            sight: None,
            path: Vec::new(),
            path_before: Vec::new(),
            leg: 0,
            is_awkward: false,
            last_state: None,
        }
    }

    /// Takes in the page that the exploration starts at.
    pub async fn begin(&mut self, news: News) -> Option<Sight> {
        self.path = Vec::from_iter(self.explorer.opening.clone());
        self.sight = self.walk.as_ref()?.look().await;
        let sight = self.sight.clone().filter(|sight| !sight.is_sign_in);
        if let Some(sight) = &sight {
            self.judge(&news, None, &[], sight, false).await;
            self.arrive(Arrival::default()).await;
        }
        self.sight.clone()
    }

    pub async fn work(mut self) -> Result<()> {
        loop {
            if self.explorer.is_late() {
                self.explorer.shorten_all().await;
            }
            let (task, is_anyone_busy) = self.next_task();
            match task {
                Some(task) => {
                    let done = self.perform(&task).await;
                    self.explorer.notes.lock().busy -= 1;
                    done?;
                }
                None if self.explorer.is_random => {
                    self.travel(&Vec::from_iter(self.explorer.opening.clone()), true).await?;
                    if self.sight.as_ref().is_none_or(|sight| sight.controls.is_empty()) {
                        break;
                    }
                }
                None if is_anyone_busy => tokio::time::sleep(IDLE).await,
                None => break,
            }
        }
        self.leave().await;
        self.explorer.shorten_all().await;
        Ok(())
    }

    fn next_task(&self) -> (Option<Task>, bool) {
        let mut notes = self.explorer.notes.lock();
        let here = self.sight.as_ref().map(|sight| (sight, &self.path[..]));
        let is_long = self.walk.as_ref().is_some_and(|walk| walk.history.len() > LONGEST_HISTORY);
        let task = match self.explorer.is_random {
            true => here.filter(|_| !is_long).and_then(|(sight, path)| notes.frontier.any(sight, path)),
            false => notes.frontier.next(here),
        };
        notes.busy += usize::from(task.is_some());
        (task, notes.busy > 0)
    }

    async fn leave(&mut self) {
        self.sight = None;
        if let Some(walk) = self.walk.take() {
            walk.run.trial.end().await;
        }
    }

    /// Leaves no sight if the steps no longer lead anywhere.
    async fn travel(&mut self, path: &[Step], is_fresh: bool) -> Result<()> {
        let is_spent = |walk: &Walk| walk.history.len() > LONGEST_HISTORY || walk.tab.obstacle().is_some();
        let starts_at_address = path.first().is_some_and(|step| step.operation == "navigate");
        if is_fresh
            || !starts_at_address
            || self.explorer.needs_fresh_contexts()
            || self.walk.as_ref().is_some_and(is_spent)
        {
            self.leave().await;
        }
        let walk = match &mut self.walk {
            Some(walk) => walk,
            None => self.walk.insert(Walk::begin(self.explorer).await?),
        };
        (self.leg, self.path, self.sight) = (walk.history.len(), path.to_vec(), None);
        self.is_awkward = false;
        let has_arrived = walk.follow(path).await;
        let news = walk.news().await?;
        if let Some(down) = crate::flow::app_down(&news.log.events).or_else(|| is_unreachable(walk)) {
            return Err(Error::new(Code::Unreachable, down.text));
        }
        if has_arrived {
            self.sight = walk.look().await;
        }
        // A page may work when it is reached by a link, and not when it is loaded.
        if let Some(sight) = self.sight.clone().filter(|_| path.len() == 1) {
            self.judge(&news, None, &[], &sight, false).await;
        }
        Ok(())
    }

    async fn perform(&mut self, task: &Task) -> Result<()> {
        let is_here = self.explorer.is_random || self.sight.as_ref().is_some_and(|sight| task.is_at(sight, &self.path));
        if is_here && (self.try_here(task, *task.path == self.path).await? || self.explorer.is_random) {
            return Ok(());
        }
        // What earlier steps left in the context may have taken the control away.
        for is_fresh in [false, true] {
            self.travel(&task.path, is_fresh).await?;
            let is_there = self.sight.as_ref().is_some_and(|sight| sight.find(task.key).is_some());
            if is_there {
                return self.try_here(task, true).await.map(drop);
            } else if self.leg == 0 {
                break;
            }
        }
        self.explorer.notes.lock().frontier.give_up(task, self.sight.as_ref());
        self.arrive(Arrival::default()).await;
        Ok(())
    }

    /// Whether the task was done. `is_as_found` says that the control was reached as when it was first seen.
    async fn try_here(&mut self, task: &Task, is_as_found: bool) -> Result<bool> {
        let (Some(walk), Some(from)) = (&mut self.walk, self.sight.take()) else { return Ok(false) };
        let Some(known) = from.find(task.key) else { return Ok(false) };
        let (before, marker, began) =
            (walk.texts().await, self.explorer.notes.lock().frontier.marker(), walk.history.len());
        self.path_before.clone_from(&task.path);
        self.is_awkward |= matches!(task.way, Way::Submit(values) | Way::Enter(values) if values != Values::Plausible);
        match walk.use_control(&from, &known.control, task.way, &marker, &before).await {
            Moved::Done => {}
            Moved::Hindered(click) if is_as_found && !self.is_awkward => {
                let name = describe(&known.control);
                let text = format!("{name} is covered or cut off, so that nobody can click it");
                let ways = self.ways_to(began, &from, Some(click));
                self.explorer
                    .confirm(Suspect::new(format!("hindered {} {name}", from.route), text, None), &from, ways)
                    .await;
                self.sight = Some(from);
                return Ok(true);
            }
            _ => {
                let is_untouched = walk.history.len() == began;
                self.sight = is_untouched.then_some(from);
                return Ok(is_as_found && !is_untouched);
            }
        }
        self.after_move(task, known, &from, &before, &marker, began).await?;
        Ok(true)
    }

    async fn after_move(
        &mut self,
        task: &Task,
        known: &Known,
        from: &Sight,
        before: &[LastingText],
        marker: &str,
        began: usize,
    ) -> Result<()> {
        let Some(walk) = &mut self.walk else { return Ok(()) };
        let news = walk.news().await?;
        let popups = walk.close_popups().await;
        let (sight, steps) = (walk.look().await, walk.history[began..].to_vec());
        let changes: Vec<_> =
            news.log.events.iter().filter_map(Event::change).filter(|change| change.how != How::Transient).collect();
        let has_written = news.log.events.iter().filter_map(Event::exchange).any(is_command);
        let had_effect = news
            .log
            .events
            .iter()
            .any(|event| !matches!(event.entry, Entry::Action(_) | Entry::Console(_) | Entry::Render(_)));
        let has_stayed = sight.as_ref().is_some_and(|sight| sight.route == from.route);
        let moved_on = {
            let mut notes = self.explorer.notes.lock();
            notes.frontier.used_kinds.insert(known.kind);
            notes.working.extend(had_effect.then(|| describe(&known.control)));
            if !news.withheld.is_empty() {
                notes.withheld.entry(describe(&known.control)).or_default().extend(news.withheld.iter().cloned());
            }
            let words: Vec<_> = changes.iter().map(|change| &change.node.element.name).collect();
            !changes.is_empty() && notes.shown.entry(known.key).or_default().insert(hash_of(words))
        };
        let is_double = task.way == Way::SubmitTwice;
        let is_faulty = self.judge(&news, Some((known, began)), before, from, is_double).await;

        // What was done on the way to the control seldom matters. Where it does, the frontier has a task of its own for that.
        self.path.clone_from(&task.path);
        let is_by_links = self.path.len() <= 1 && known.control.href.is_some();
        match &sight {
            Some(sight) if is_by_links && self.explorer.may_open(&sight.url) => self.path = vec![navigate(&sight.url)],
            _ if had_effect || steps.len() > 1 || known.control.field.is_some() => self.path.extend(steps),
            _ => {}
        }
        // What follows from an awkward value or a write that was held back is not worth a path of its own.
        self.sight = sight.filter(|_| news.withheld.is_empty() && !self.is_awkward && !is_double);
        let changed_by =
            (has_stayed && known.control.href.is_none() && (has_written || !changes.is_empty())).then_some(known.key);
        self.arrive(Arrival {
            changed_by,
            shows_change: task.shows_change(),
            moved_on: moved_on && !is_faulty,
            ..Arrival::default()
        })
        .await;

        let typed = Typed { marker, control: &known.control, log: &news.log, before, is_double };
        if !is_faulty && !self.is_awkward && typed.has_saved() {
            self.check_saved(&typed, from, began).await?;
        } else if task.way == Way::ThereAndBack && !news.was_restrained {
            self.check_back(from, before, began).await?;
        }
        for url in popups.iter().filter(|url| self.explorer.may_open(url)) {
            if self.explorer.notes.lock().routes.insert(super::sight::route_of(url)) {
                self.travel(&[navigate(url)], false).await?;
                self.arrive(Arrival::default()).await;
            }
        }
        Ok(())
    }

    async fn check_saved(&mut self, typed: &Typed<'_>, from: &Sight, began: usize) -> Result<()> {
        let mut ways = self.ways_to(began, from, None);
        let Some(walk) = &mut self.walk else { return Ok(()) };
        let Some(sight) = walk.look().await else { return Ok(()) };
        let suspect = walk.check_saved(typed, &sight).await;
        walk.news().await?;
        self.sight = walk.look().await.filter(|sight| !typed.is_double && self.explorer.may_open(&sight.url));
        if let Some(sight) = &self.sight {
            self.path = vec![navigate(&sight.url)];
            self.arrive(Arrival::default()).await;
        }
        if let Some(suspect) = suspect {
            // Where a value replaces another, the app has this one by now, so a replay must first put another there.
            let other = self.explorer.notes.lock().frontier.marker();
            let with_other = |step: &Step| {
                serde_json::from_str(&serde_json::json!(step).to_string().replace(typed.marker, &other)).ok()
            };
            let first: Option<Vec<Step>> = ways[0].iter().map(with_other).collect();
            if let Some(first) = first {
                ways.insert(1, [first, ways[0].clone()].concat());
            }
            self.explorer.confirm(suspect, from, ways).await;
        }
        Ok(())
    }

    async fn check_back(&mut self, from: &Sight, before: &[LastingText], began: usize) -> Result<()> {
        let Some(walk) = &mut self.walk else { return Ok(()) };
        let suspect = walk.check_back(from, before).await;
        let news = walk.news().await?;
        self.sight = None;
        let is_faulty = self.judge(&news, None, before, from, false).await;
        if let Some(suspect) = suspect.filter(|_| !is_faulty) {
            self.explorer.confirm(suspect, from, self.ways_to(began, from, None)).await;
        }
        Ok(())
    }

    /// The steps that may lead to what has just happened. The move began at `began` in the history, on the page `from`.
    fn ways_to(&self, began: usize, from: &Sight, last: Option<Step>) -> Vec<Vec<Step>> {
        let Some(Walk { history, addresses, .. }) = &self.walk else { return Vec::new() };
        let arrived =
            (self.leg..began).rev().take_while(|at| addresses[*at] == from.url).last().filter(|at| *at > self.leg);
        let starts =
            [began].into_iter().chain(arrived).filter(|_| began > self.leg && self.explorer.may_open(&from.url));
        let direct = starts.map(|start| [&[navigate(&from.url)], &history[start..]].concat());
        let by_path = (began > self.leg).then(|| [&self.path_before[..], &history[began..]].concat());
        let ways = direct.chain(by_path).chain([history[self.leg..].to_vec(), history.to_vec()]);
        ways.map(|steps| steps.into_iter().chain(last.clone()).collect()).collect()
    }

    /// Whether anything was wrong. `used` is the control, with the place of its first step in the history.
    async fn judge(
        &self,
        news: &News,
        used: Option<(&Known, usize)>,
        before: &[LastingText],
        from: &Sight,
        is_double: bool,
    ) -> bool {
        let explorer = self.explorer;
        explorer.notes.lock().miss(news.log.unseen.iter().cloned());
        if news.was_restrained || Unseen::stale_code(&news.log.events).is_some() {
            return false;
        }
        let (origin, control) = (tapline_model::split_origin(&from.url).0, used.map(|(known, _)| &known.control));
        let scene = Scene {
            log: &news.log,
            origin,
            route: &from.route,
            control,
            before,
            is_awkward: self.is_awkward,
            is_double,
        };
        let mut suspects = scene.suspects();
        {
            let mut notes = explorer.notes.lock();
            let has_loaded_badly = control.is_none_or(|it| it.href.is_some()) && suspects.iter().any(Suspect::is_error);
            if let Some(walk) = self.walk.as_ref().filter(|_| has_loaded_badly) {
                notes.broken.insert(walk.tab.state().url);
            }
            let is_working = control.is_some_and(|control| notes.working.contains(&describe(control)));
            // A script that has failed leaves its controls without their handlers.
            let is_alone = suspects.len() == 1 && !notes.broken.contains(&from.url);
            suspects.retain(|suspect| !suspect.is_dead_control() || (is_alone && !is_working));
        }
        let is_faulty = !suspects.is_empty();
        suspects.retain(|suspect| explorer.notes.lock().is_new(suspect));
        for suspect in lead(suspects) {
            explorer.confirm(suspect, from, self.ways_to(used.map_or(self.leg, |(_, began)| began), from, None)).await;
        }
        is_faulty
    }

    async fn arrive(&mut self, arrival: Arrival) {
        let Some(walk) = &self.walk else { return };
        walk.run.trial.count().await;
        let counted = self.explorer.coverage.take();
        let mut notes = self.explorer.notes.lock();
        let ran_new_code = !counted.parts.is_subset(&notes.counted.parts);
        let ran_changed_code =
            self.explorer.changed.iter().any(|file| counted.files.get(file).is_some_and(|runs| runs.was_called));
        notes.counted.merge(&counted);
        let Some(sight) = &self.sight else { return };
        notes.routes.insert(sight.route.clone());
        let step = walk.history.iter().rfind(|step| step.operation != "dialog");
        notes.put_on_map(sight, self.last_state.replace(sight.state), step);
        notes.avoided.extend(sight.avoided.iter().cloned());
        notes.sign_ins.extend(sight.is_sign_in.then(|| sight.route.clone()));
        let is_broken = notes.broken.contains(&sight.url);
        notes.frontier.see(sight, &self.path, Arrival { is_broken, ran_new_code, ran_changed_code, ..arrival });
    }
}

/// The app's own page did not load at all.
fn is_unreachable(walk: &Walk) -> Option<Unseen> {
    let state = walk.tab.state();
    let is_start = walk.history.len() == 1 && walk.is_at_opening();
    (state.is_error_page && is_start).then(|| Unseen::new(tapline_model::UnseenKind::Unreachable, "the app went down"))
}
