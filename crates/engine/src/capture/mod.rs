//! What gets onto a namespace's timeline, and how long it stays.
//!
//! A namespace has one timeline and may have many clients. Capture follows the settings of the client that begins it,
//! for as long as that client is connected or a tab, a proxy or a mock server is left. Nobody else's settings change
//! it meanwhile.

mod clients;
mod import;
mod resend;

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tapline_model::{Category, Code, Entry, Error, Gap, Result, name_of};

use self::clients::Clients;
use crate::{Browsing, Client, Front, Proxies, Recorder, Servers, Settings};

type Categories = BTreeSet<Category>;

pub struct Capture {
    recorder: Arc<Recorder>,
    tabs: Arc<Browsing>,
    proxies: Arc<Proxies>,
    servers: Arc<Servers>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The `capture_off` setting in force. `None` until a client has begun capture.
    setting: Option<Categories>,
    clients: Clients,
}

impl Capture {
    /// `settings` hold until a client begins capture.
    pub(crate) fn new(
        recorder: Arc<Recorder>,
        tabs: Arc<Browsing>,
        proxies: Arc<Proxies>,
        servers: Arc<Servers>,
        settings: &Settings,
    ) -> Self {
        *recorder.capture_off.write() = off_in(settings);
        Self { recorder, tabs, proxies, servers, state: Mutex::default() }
    }

    /// For a call that can put events on the timeline. It is refused if they would be captured against the client's
    /// settings.
    pub fn admit(&self, client: &Client) -> Result<()> {
        // The dashboard watches other clients, and works under their capture.
        if matches!(client.front, Front::Dashboard) {
            return Ok(());
        }
        let mut state = self.state.lock();
        self.follow_if_unused(&mut state, client);
        let agreed: Categories = self.off().into_iter().chain(state.setting.iter().flatten().copied()).collect();
        let unwanted: Categories = off_in(&client.settings).difference(&agreed).copied().collect();
        if !unwanted.is_empty() {
            let unwanted = names(&unwanted);
            let message = format!("this namespace is capturing {unwanted} already, against this client's capture_off");
            let hint = "use another --namespace, or the user can switch that off for all with `tapline capture --off`";
            return Err(Error::new(Code::InvalidSettings, message).hint(hint));
        }
        self.add(&mut state, client);
        Ok(())
    }

    /// For a client whose reading calls can begin capture, because its browser is running already.
    pub(crate) fn admit_if_first(&self, client: &Client) {
        let mut state = self.state.lock();
        if self.follow_if_unused(&mut state, client) {
            self.add(&mut state, client);
        }
    }

    pub fn off(&self) -> Categories {
        self.recorder.capture_off()
    }

    /// The user can always do this. An agent can only for what is its own.
    pub fn switch(&self, client: &Client, off: &[Category], on: &[Category]) -> Result<()> {
        let mut state = self.state.lock();
        self.follow_if_unused(&mut state, client);
        let before = self.off();
        let after: Categories = before.iter().chain(off).copied().filter(|category| !on.contains(category)).collect();
        if after != before && !client.is_user() {
            if state.clients.has_other_than(client) {
                let error = Error::new(Code::Denied, "another client shares this namespace's capture");
                return Err(error.hint("only the user can change it now"));
            }
            if let Some(lifted) = before.difference(&after).find(|off| client.settings.capture_off.contains(off)) {
                let error = Error::new(Code::Denied, format!("the user's settings switch {} off", name_of(lifted)));
                return Err(error.hint("only the user can lift that"));
            }
        }
        self.set_off(after);
        Ok(())
    }

    /// The next daemon may capture everything, so a stretch with something off ends here.
    pub(crate) fn end(&self) {
        if self.state.lock().setting.is_some() {
            self.record_gap("capture was off for", &self.off());
        }
    }

    fn add(&self, state: &mut State, client: &Client) {
        state.clients.add(client);
        self.recorder.timeline.store_under(client.settings.retention());
    }

    /// Takes up the client's setting, unless capture is under way. Says whether it did.
    fn follow_if_unused(&self, state: &mut State, client: &Client) -> bool {
        if !self.tabs.in_use().is_empty() || !self.proxies.list().is_empty() || !self.servers.list().is_empty() {
            return false;
        }
        state.clients.forget_departed();
        if state.clients.has_other_than(client) {
            return false;
        }
        let asked = off_in(&client.settings);
        match state.setting.replace(asked.clone()) {
            None => *self.recorder.capture_off.write() = asked,
            Some(earlier) if earlier == asked => {}
            // What the `capture` operation switched off stays off.
            Some(earlier) => self.set_off(self.off().difference(&earlier).chain(&asked).copied().collect()),
        }
        true
    }

    /// A gap stands at each end of a stretch with something off, so that its silence is not taken for calm.
    fn set_off(&self, off: Categories) {
        let before = std::mem::replace(&mut *self.recorder.capture_off.write(), off.clone());
        self.record_gap("capture was off for", &(&before - &off));
        self.record_gap("capture was switched off for", &(&off - &before));
    }

    fn record_gap(&self, what: &str, categories: &Categories) {
        if !categories.is_empty() {
            let gap = Gap { reason: format!("{what} {}", names(categories)), dropped: None };
            self.recorder.timeline.record(None, crate::now(), Entry::Gap(gap));
        }
    }
}

fn off_in(settings: &Settings) -> Categories {
    settings.capture_off.iter().copied().collect()
}

fn names(categories: &Categories) -> String {
    categories.iter().map(name_of).collect::<Vec<_>>().join(", ")
}
