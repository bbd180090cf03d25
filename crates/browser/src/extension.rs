//! What the extension says beside the DevTools protocol: that it has let go of a tab, or missed something in one.

use serde::Deserialize;
use tapline_cdp::{Event, SessionId};
use tapline_model::{Entry, Gap, TabEvent};

use crate::{End, Tabs};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Said {
    session_id: SessionId,
    reason: String,
}

impl Tabs {
    pub(crate) fn extension_said(&self, event: &Event) {
        let Some(Said { session_id, reason }) = event.parse() else { return };
        if event.method == "Tapline.released" {
            self.browser().withdraw(&session_id);
        }
        let Some(tab) = self.in_use().into_iter().find(|tab| *tab.session.id() == session_id) else { return };
        let owner = &self.capture.owner;
        let record = |entry| owner.record(Some(tab.id()), owner.now(), entry);
        match event.method.as_str() {
            "Tapline.missed" => drop(record(Entry::Gap(Gap { reason, dropped: None }))),
            "Tapline.released" => {
                // If the tab is offered again, using its id takes it up as before.
                self.offered.lock().insert(tab.target.clone(), tab.id());
                self.open.lock().remove(&tab.id());
                record(Entry::Tab(TabEvent::Released { reason }));
                tab.end(End::Released);
            }
            _ => {}
        }
    }
}
