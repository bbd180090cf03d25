//! Switching kinds of capture off and on, and starting afresh.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::count;
use tapline_model::{Category, Error, Filter, Result, name_of};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Effect, Group, Spec};

/// Show which categories are captured, or switch some off or on.
///
/// It holds for the namespace until the daemon stops. The `capture_off` setting is the lasting form. An agent cannot
/// lift that setting, nor change capture while another client shares it.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Capture {
    /// Stop capturing these.
    #[serde(default)]
    off: Vec<Category>,
    /// Capture these again.
    #[serde(default)]
    on: Vec<Category>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Captured {
    on: Vec<Category>,
    off: Vec<Category>,
}

impl Operation for Capture {
    const SPEC: Spec = Spec::acts("capture", Group::Timeline).example(r#"{"off":["bodies","messages"]}"#);
    type Output = Captured;

    fn effect(&self) -> Effect {
        if self.off.is_empty() && self.on.is_empty() { Effect::Reads } else { Effect::Acts }
    }

    fn check(&self, _: &Context) -> Result<()> {
        let both = self.on.iter().find(|category| self.off.contains(category));
        both.map_or(Ok(()), |category| Err(Error::invalid(format!("{} is in both on and off", name_of(category)))))
    }

    async fn run(self, cx: &Context) -> Result<Captured> {
        let namespace = cx.namespace()?;
        if self.effect() > Effect::Reads {
            namespace.capture.switch(&cx.client, &self.off, &self.on)?;
        }
        let off = namespace.capture.off();
        let (off, on) = Category::ALL.into_iter().partition(|category| off.contains(category));
        Ok(Captured { on, off })
    }
}

impl Output for Captured {
    fn render(&self, out: &mut Text) {
        for (word, categories) in
            [("on", &self.on), ("off", &self.off)].into_iter().filter(|(_, categories)| !categories.is_empty())
        {
            say!(out, "{word}: {}", categories.iter().map(name_of).collect::<Vec<_>>().join(", "));
        }
    }
}

/// Delete the namespace's timeline, from the disk too. Rules, tabs and artifacts stay, and ids go on counting.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Clear {
    /// Only what this filter matches, such as `type:console tab:t2`. A gap marks that it has gone.
    #[serde(default)]
    filter: Filter,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Cleared {
    events: usize,
    /// Why the disk still has them. They are removed as soon as that can be done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    still_stored: Option<Error>,
}

impl Operation for Clear {
    const SPEC: Spec = Spec::destroys("clear", Group::Timeline).positional(0);
    type Output = Cleared;

    async fn run(self, cx: &Context) -> Result<Cleared> {
        let cleared = cx.namespace()?.timeline.clear(&self.filter).await?;
        Ok(Cleared { events: cleared.events, still_stored: cleared.still_stored })
    }
}

impl Output for Cleared {
    fn render(&self, out: &mut Text) {
        say!(out, "cleared {}", count(self.events, "event"));
        if let Some(error) = &self.still_stored {
            out.line("! the disk still has them; tapline keeps trying to remove them, until it stops");
            out.error(error);
        }
    }
}
