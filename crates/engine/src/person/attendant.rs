//! Keeping one tab's documents told of what is wanted of the person, and passing on what they do.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tapline_browser::{End, Tab};
use tapline_model::{Code, Error, Result};
use tapline_page::{Attention, Heard};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::{Person, Response};
use crate::perform::Hand;

/// Well within the 20 s after which a document's order lapses. It also keeps the extension attached.
const RENEW_EVERY: Duration = Duration::from_secs(5);
const LOOK_FOR_POPUPS: Duration = Duration::from_millis(50);
const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const TRY_AGAIN_IN: Duration = Duration::from_millis(200);

pub(super) struct Attendant {
    tab: Arc<Tab>,
    hand: Mutex<Option<Hand>>,
    due: Notify,
    /// So that an older order cannot overtake a newer one.
    telling: tokio::sync::Mutex<()>,
}

impl Attendant {
    async fn end_hand(&self) {
        let hand = self.hand.lock().take();
        if let Some(hand) = hand {
            hand.end().await;
        }
    }

    /// Gives the order that it gave.
    async fn tell(&self, person: &Person) -> Result<Attention> {
        let _telling = self.telling.lock().await;
        let attention = person.attention(self.tab.id());
        let actions = person.state.lock().observation.as_ref().map(|(_, actions)| actions.clone());
        if let Some(actions) = actions.filter(|_| attention.observes) {
            self.hand.lock().get_or_insert_with(|| Hand::new(actions, self.tab.clone()));
        } else {
            // First, since the order ends the page's watch of the last action.
            self.end_hand().await;
        }
        let told = timeout(ANSWER_WITHIN, self.tab.guard(self.tab.page().attend(&attention))).await;
        told.unwrap_or_else(|_| Err(Error::new(Code::Timeout, "the page does not answer")))?;
        Ok(attention)
    }

    async fn serve(self: Arc<Self>, person: Arc<Person>) {
        let (id, is_gone) = (self.tab.id(), || self.tab.state().end.is_some_and(|end| end != End::Crashed));
        let telling = async {
            while !is_gone() {
                match self.tell(&person).await {
                    Ok(attention) if attention == Attention::default() => return,
                    Ok(_) => drop(timeout(RENEW_EVERY, self.due.notified()).await),
                    Err(_) => drop(timeout(TRY_AGAIN_IN, self.due.notified()).await),
                }
            }
        };
        let looking = async {
            while !is_gone() {
                sleep(LOOK_FOR_POPUPS).await;
                person.engage_attendants();
                if person.is_overdue() {
                    // On a task of its own, since it ends this loop.
                    let _ = tokio::spawn(person.clone().end_unasked()).await;
                }
            }
        };
        tokio::select! {
            () = telling => {}
            () = looking => {}
        }
        self.tab.page().listen_to_person(None);
        self.end_hand().await;
        person.state.lock().attendants.remove(&id);
        // Something may have been asked of this tab meanwhile.
        person.engage_attendants();
        person.end_what_is_over().await;
    }

    fn hear(&self, person: &Arc<Person>, heard: Heard) {
        match heard {
            Heard::Frames => self.due.notify_one(),
            Heard::Input(input) => match &*self.hand.lock() {
                Some(hand) if person.attention(self.tab.id()).observes => hand.hear(*input),
                _ => self.tab.page().unwatch_everywhere(input.watch),
            },
            Heard::Point(key, touched) => drop(person.respond(Response::Point(self.tab.clone(), key, touched))),
            Heard::Typing => drop(person.respond(Response::Typing)),
            Heard::Typed(values) => values.iter().for_each(|value| person.recorder.withhold(value)),
            Heard::Pause => person.change_question(|ask| ask.paused = !ask.paused),
            Heard::Reply(reply) => {
                let person = person.clone();
                tokio::spawn(async move { person.reply(reply).await });
            }
        }
    }
}

impl Person {
    /// Gives each tab that concerns the person an attendant.
    fn engage_attendants(self: &Arc<Self>) {
        for tab in self.tabs.in_use() {
            let attention = self.attention(tab.id());
            let mut state = self.state.lock();
            if attention == Attention::default() || state.attendants.contains_key(&tab.id()) {
                continue;
            }
            let attendant = Arc::new(Attendant {
                tab: tab.clone(),
                hand: Mutex::default(),
                due: Notify::new(),
                telling: Default::default(),
            });
            state.attendants.insert(tab.id(), attendant.clone());
            let (person, listening) = (Arc::downgrade(self), Arc::downgrade(&attendant));
            tab.page().listen_to_person(Some(Arc::new(move |heard| {
                if let Some((person, attendant)) = person.upgrade().zip(listening.upgrade()) {
                    attendant.hear(&person, heard);
                }
            })));
            tokio::spawn(attendant.serve(self.clone()));
        }
    }

    /// Returns once the tab shows what is wanted of it now.
    pub(super) async fn show_in(self: &Arc<Self>, tab: &Tab) -> Result<()> {
        self.engage_attendants();
        let attendant = self.state.lock().attendants.get(&tab.id()).cloned();
        let attendant = attendant.ok_or_else(|| Error::new(Code::NoTab, format!("tab {} has gone", tab.id())))?;
        attendant.tell(self).await.map(drop)
    }

    pub(super) async fn show_everywhere(&self) {
        let attendants: Vec<_> = self.state.lock().attendants.values().cloned().collect();
        join_all(attendants.iter().map(|attendant| attendant.tell(self)).collect::<Vec<_>>()).await;
        self.show_soon();
    }

    pub(super) fn show_soon(&self) {
        self.state.lock().attendants.values().for_each(|attendant| attendant.due.notify_one());
    }
}
