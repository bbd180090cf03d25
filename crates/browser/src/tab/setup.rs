//! What a tab keeps from one document to the next: its emulation, its preloaded scripts and its authenticator.

use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::{Ignored, Session};
use tapline_model::{Code, Emulation, Error, Result};

use super::Tab;

const MOST_PRELOADS: usize = 100;

#[derive(Default)]
pub(super) struct Setup {
    pub emulation: Emulation,
    preloads: Vec<Preload>,
    last_preload: u32,
    pub authenticator: Option<String>,
}

struct Preload {
    id: u32,
    source: String,
    /// Each session that has it, with that session's own name for it.
    installed: Vec<(Session, String)>,
}

#[derive(Deserialize)]
struct Installed {
    identifier: String,
}

impl Tab {
    /// The scripts that run before each document's own, with their numbers.
    pub fn preloads(&self) -> Vec<(u32, String)> {
        self.setup.lock().preloads.iter().map(|preload| (preload.id, preload.source.clone())).collect()
    }

    pub async fn add_preload(&self, source: String) -> Result<()> {
        if self.setup.lock().preloads.len() >= MOST_PRELOADS {
            return Err(Error::new(Code::TooLarge, format!("a tab takes at most {MOST_PRELOADS} scripts")));
        }
        let script = json!({ "expression": source, "sourceURL": "", "persistScript": false });
        let compiled: Value = self.session.call("Runtime.compileScript", script).await?;
        if let Some(fault) = compiled["exceptionDetails"]["exception"]["description"].as_str() {
            return Err(Error::invalid(format!(
                "the script does not parse: {}",
                tapline_model::text::inline(fault, 200)
            )));
        }
        let mut installed = vec![(self.session.clone(), install(&self.session, &source).await?)];
        for frame in self.page.frame_sessions() {
            // A frame may go away at any time.
            installed.extend(install(&frame, &source).await.ok().map(|identifier| (frame, identifier)));
        }
        {
            let mut setup = self.setup.lock();
            setup.last_preload += 1;
            let id = setup.last_preload;
            setup.preloads.push(Preload { id, source, installed });
        }
        self.announce_setup();
        Ok(())
    }

    /// Whether there was such a script.
    pub async fn remove_preload(&self, id: u32) -> bool {
        let removed = self.setup.lock().preloads.extract_if(.., |preload| preload.id == id).next();
        for (session, identifier) in removed.iter().flat_map(|preload| &preload.installed) {
            let removal = json!({ "identifier": identifier });
            let _ = session.call::<Ignored>("Page.removeScriptToEvaluateOnNewDocument", removal).await;
        }
        self.announce_setup();
        removed.is_some()
    }

    /// The extension detaches from an idle tab, unless that would end an emulation or a preloaded script. A browser
    /// itself does not know this command, and refuses it.
    pub(super) fn announce_setup(&self) {
        let is_set_up = {
            let setup = self.setup.lock();
            setup.emulation != Emulation::default() || !setup.preloads.is_empty()
        };
        self.session.send("Tapline.keepAttached", json!({ "keep": is_set_up }));
    }

    /// Gives a frame in another process, which has not run yet, what the tab has.
    pub(super) fn set_up_frame(self: &std::sync::Arc<Self>, frame: &Session) {
        super::emulation::change_frame(frame, &Emulation::default(), &self.emulation());
        for (id, source) in self.preloads() {
            let (installing, tab, frame) = (install(frame, &source), self.clone(), frame.clone());
            tokio::spawn(async move {
                let Ok(identifier) = installing.await else { return };
                if let Some(preload) = tab.setup.lock().preloads.iter_mut().find(|preload| preload.id == id) {
                    preload.installed.push((frame, identifier));
                }
            });
        }
    }

    /// `params` for a command to the browser about this tab's context. The profile's own goes unnamed.
    pub(crate) fn in_context(&self, mut params: Value) -> Value {
        if self.private {
            params["browserContextId"] = json!(self.context);
        }
        params
    }

    pub(crate) async fn tell_context(&self, method: &'static str, params: Value) -> Result<()> {
        self.session.connection().root().call::<Ignored>(method, self.in_context(params)).await?;
        Ok(())
    }

    /// Any command, in the tab's own session.
    pub async fn command(&self, method: &str, params: Value) -> Result<Value> {
        self.guard(async { Ok(self.session.call_named(method, params).await?) }).await
    }
}

fn install(session: &Session, source: &str) -> impl Future<Output = Result<String>> + use<> {
    let call = session.call::<Installed>("Page.addScriptToEvaluateOnNewDocument", json!({ "source": source }));
    async { Ok(call.await?.identifier) }
}
