//! Choosing an option in a select that a script draws: by opening its list, or by searching it.

use std::time::Duration;

use serde::Deserialize;
use tapline_model::{Click, Field, Result, Touched};
use tokio::time::Instant;

use super::Misfit;
use crate::aim::{Aimed, Need};
use crate::input;
use crate::keys::Chord;
use crate::pointer::Landing;
use crate::resolve::Found;
use crate::survey::Care;
use crate::world::NodeId;

/// How long a select may take to show its options, and a text field its suggestions.
const OPENING: Duration = Duration::from_secs(2);
const SUGGESTING: Duration = Duration::from_millis(150);
/// A list that has answered the search is given this much longer to show the option itself.
const REFINING: Duration = Duration::from_millis(250);
const MOST_SCROLLS: usize = 400;

/// What typing in a field that has a list comes to.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Typing {
    /// It keeps nothing but an option.
    Select,
    /// It keeps any text.
    Suggestions,
    /// To choose would run a search or a command.
    Text,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Choice {
    id: Option<NodeId>,
    misfit: Option<Misfit>,
    /// Some options have the value as a part of their labels.
    #[serde(default)]
    has_results: bool,
    /// The select has that option among its values already.
    #[serde(default)]
    is_held: bool,
}

impl Aimed<'_> {
    pub(super) async fn choose(&mut self, field: &Field) -> Result<Touched> {
        self.ask::<Typing>("beginChoice", field).await?;
        let opens = self.ask::<bool>("isShut", field).await?;
        if opens {
            self.click(&Click::default()).await?;
        }
        if let Some(misfit) = self.pick(field, OPENING).await? {
            if opens {
                input::press(self.page, &Chord::parse("Escape")?).await?;
            }
            return Err(self.refuse(field, misfit));
        }
        self.read_choice(field).await
    }

    async fn read_choice(&self, field: &Field) -> Result<Touched> {
        self.spot.world.next_frame().await;
        // A choice may have taken the page away.
        if self.ask("staysOpen", field).await.unwrap_or(false) {
            input::press(self.page, &Chord::parse("Escape")?).await?;
            self.spot.world.next_frame().await;
        }
        self.read_now(field).await
    }

    /// With `per_key` it only types, for a caller that wants to see the list.
    pub(super) async fn search(&mut self, field: &Field) -> Result<Touched> {
        let typing = self.ask::<Typing>("beginChoice", field).await?;
        let typed = self.type_and_read(field).await?;
        if typing == Typing::Text || field.per_key || field.value.is_empty() {
            return Ok(typed);
        }
        let is_select = typing == Typing::Select;
        let why = match self.pick(field, if is_select { OPENING } else { SUGGESTING }).await? {
            None => return self.read_choice(field).await,
            Some(Misfit::Absent { options }) if options.is_empty() && !is_select => return Ok(typed),
            Some(Misfit::Ambiguous { .. }) => "several options have that label",
            Some(Misfit::DisabledOption) => "that option is disabled",
            Some(_) => "no option has that label",
        };
        Ok(Touched { not_taken: is_select, note: Some(format!("typed, not chosen: {why}")), ..typed })
    }

    /// Clicks the option, or says why there is none to click.
    async fn pick(&self, field: &Field, patience: Duration) -> Result<Option<Misfit>> {
        let (page, world) = (self.page, &self.spot.world);
        let (mut deadline, mut scrolls) = (Instant::now() + patience, 0);
        loop {
            world.next_frame().await;
            let (view, last) = (page.survey(Care::Fresh).await?, Instant::now() > deadline);
            let Choice { id, misfit, has_results, is_held } = self.ask("choice", field).await?;
            if is_held {
                return Ok(None);
            }
            if let (Some(node), Some(frame)) = (id, view.index_of(world)) {
                // A list that is still unfolding gets its own time.
                let last = Instant::now() > deadline + OPENING;
                if let Some(spot) = page.approach(&view, Found { frame, node }, Need::Click, None, last).await?
                    && let Landing::Landed(_) = page.click(&spot, &Click::default()).await?
                {
                    return Ok(None);
                }
                if !last {
                    continue;
                }
            }
            let misfit = misfit.unwrap_or(Misfit::Absent { options: Vec::new() });
            if !matches!(misfit, Misfit::Absent { .. }) {
                return Ok(Some(misfit));
            }
            if scrolls < MOST_SCROLLS && self.ask("scrollOptions", field).await? {
                scrolls += 1;
                world.next_frame().await;
            } else if last {
                return Ok(Some(misfit));
            } else if has_results {
                deadline = deadline.min(Instant::now() + REFINING);
            }
        }
    }
}
