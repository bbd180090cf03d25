//! Asking the person to point at something, or to take a tab over.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_browser::{Tab, TabHost};
use tapline_model::{Code, Entry, Error, Gap, Millis, Navigation, Result, TabId, Touched};
use tapline_page::{Ask, AskKind, Reply};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::Person;
use crate::Client;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Asked {
    #[serde(flatten)]
    pub ask: Ask,
    pub tab: TabId,
    pub by: String,
    pub expires_at: Millis,
}

pub(super) struct Question {
    asked: Asked,
    responses: UnboundedSender<Response>,
}

pub enum Response {
    /// They chose an element, or with `None` took that choice back. The key is the same for both.
    Point(Arc<Tab>, String, Option<Touched>),
    /// In a handover, they have pressed a key.
    Typing,
    Reply(Reply),
    TabsGone,
}

/// The question is withdrawn when this is dropped.
pub struct Asking {
    person: Arc<Person>,
    responses: UnboundedReceiver<Response>,
    began: Millis,
}

impl Person {
    /// Returns once the page shows the question.
    pub async fn ask(self: &Arc<Self>, client: &Client, tab: &Tab, ask: Ask, expires_at: Millis) -> Result<Asking> {
        let _turn = tab.turn.lock().await;
        let (responses, received) = unbounded_channel();
        {
            let mut state = self.state.lock();
            if let Some(Question { asked, .. }) = &state.question {
                let message = format!("the person has yet to answer {} in {}", asked.by, asked.tab);
                return Err(Error::new(Code::Conflict, message).hint("wait until they have"));
            }
            let mut attended = self.recorder.attended.write();
            attended.asked = attended.with_popups(attended.first_opener(tab.id()));
            attended.is_handed_over = ask.kind == AskKind::Handover;
            let asked = Asked { ask, tab: tab.id(), by: client.name(), expires_at };
            state.question = Some(Question { asked, responses });
        }
        let asking = Asking { person: self.clone(), responses: received, began: crate::now() };
        self.show_in(tab).await?;
        Ok(asking)
    }

    pub fn asked(&self) -> Option<Asked> {
        self.state.lock().question.as_ref().map(|question| question.asked.clone())
    }

    /// Whether there was a question.
    pub(super) fn respond(&self, response: Response) -> bool {
        self.state.lock().question.as_ref().is_some_and(|question| question.responses.send(response).is_ok())
    }

    pub(super) fn change_question(&self, change: impl FnOnce(&mut Ask)) {
        if let Some(question) = &mut self.state.lock().question {
            change(&mut question.asked.ask);
        }
        self.show_soon();
    }

    /// The timeline has heard nothing of these tabs, so it is told why, and where they are now.
    fn end_handover(&self, tabs: &[TabId]) {
        let reason = "the person took over, and nothing was recorded meanwhile".to_owned();
        self.recorder.record(None, crate::now(), Entry::Gap(Gap { reason, dropped: None }));
        for tab in self.tabs.in_use().iter().filter(|tab| tabs.contains(&tab.id())) {
            let navigation = Navigation { url: without_query(&tab.state().url).to_owned(), ..Navigation::default() };
            self.recorder.record(Some(tab.id()), crate::now(), Entry::Navigation(navigation));
        }
    }
}

/// A form may have put what was typed there.
pub fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or(url)
}

impl Asking {
    pub async fn next(&mut self) -> Response {
        self.responses.recv().await.unwrap_or(Response::TabsGone)
    }

    pub fn count_picked(&self, picked: usize) {
        self.person.change_question(|ask| ask.picked = picked);
    }

    /// Returns once the banner has gone, and the backends have reported all that came of it.
    pub async fn end(self) {
        let person = self.person.clone();
        // Each page then tells what its fields hold, before anything is recorded again.
        person.show_everywhere().await;
        person.recorder.hear_from_backends(self.began).await;
        drop(self);
        person.show_everywhere().await;
    }
}

impl Drop for Asking {
    fn drop(&mut self) {
        let (tabs, was_handed_over) = {
            let mut attended = self.person.recorder.attended.write();
            (Vec::from_iter(std::mem::take(&mut attended.asked)), std::mem::take(&mut attended.is_handed_over))
        };
        self.person.state.lock().question = None;
        if was_handed_over {
            self.person.end_handover(&tabs);
        }
        self.person.show_soon();
    }
}
