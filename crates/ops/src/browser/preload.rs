//! Scripts that run in each document before its own.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::text::{count, quote};
use tapline_model::{Code, Error, Result, TabId};
use tapline_proof::step::{Change, Meaning, Subject};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Effect, Group, Needs, Spec};

const MOST_BYTES: u64 = 8 << 20;

/// Add or remove a script that runs on every load of the tab and its frames; with no argument, list them.
///
/// It runs before the page's own scripts, from the next load on.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Preload {
    /// The JavaScript to add.
    source: Option<String>,
    /// A file with the JavaScript to add.
    path: Option<PathBuf>,
    /// The number of one to remove.
    remove: Option<u32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Preloads {
    tab: TabId,
    scripts: Vec<PreloadRow>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct PreloadRow {
    id: u32,
    source: String,
}

impl Operation for Preload {
    const SPEC: Spec =
        Spec::acts("preload", Group::Browser).needs(Needs::Tab).kept().example(r#"{"source":"window.DEBUG = true"}"#);
    type Output = Preloads;

    fn effect(&self) -> Effect {
        if self.source.is_some() || self.path.is_some() || self.remove.is_some() { Effect::Acts } else { Effect::Reads }
    }

    fn check(&self, _: &Context) -> Result<()> {
        match (&self.source, &self.path) {
            (Some(_), Some(_)) => Err(Error::invalid("give either source or path")),
            (Some(source), _) if source.len() as u64 > MOST_BYTES => {
                Err(Error::new(Code::TooLarge, "a script may take 8 MiB"))
            }
            _ => Ok(()),
        }
    }

    fn meaning(&self) -> Meaning {
        let change = match (self.source.is_some() || self.path.is_some(), self.remove) {
            (false, None) => return Meaning::Reads,
            (false, Some(id)) => Change::Remove(id),
            (true, None) => Change::Add,
            (true, Some(_)) => Change::Other,
        };
        Meaning::setting(Subject::Preloads, change)
    }

    async fn run(self, cx: &Context) -> Result<Preloads> {
        let source = match &self.path {
            Some(path) => Some(cx.read_text(path, MOST_BYTES).await?.1),
            None => self.source,
        };
        let tab = cx.tab_opened_if(source.is_some()).await?;
        if let Some(id) = self.remove
            && !tab.guard(async { Ok(tab.remove_preload(id).await) }).await?
        {
            return Err(Error::new(Code::NotFound, format!("{} has no script {id}", tab.id())).next(
                "list them",
                "preload",
                json!({}),
            ));
        }
        if let Some(source) = source {
            tab.guard(tab.add_preload(source)).await?;
        }
        Ok(Preloads {
            tab: tab.id(),
            scripts: tab.preloads().into_iter().map(|(id, source)| PreloadRow { id, source }).collect(),
        })
    }
}

impl Output for Preloads {
    fn render(&self, out: &mut Text) {
        say!(out, "{} runs {} on each load", self.tab, count(self.scripts.len(), "script"));
        self.scripts.iter().for_each(|script| say!(out, "{} {}", script.id, quote(&script.source, 100)));
    }
}
