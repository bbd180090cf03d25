//! WireMock's global settings, of which only the delays do anything.

use std::time::Duration;

use serde_json::{Value, json};
use tapline_rules::{Jitter, Rule, World};

use super::stubs::Stub;
use crate::mapping::shape::Shape::{self, Flag, Int, Parameters, Record};
use crate::mapping::{DISTRIBUTION, Flaw, delay_of};

const SETTINGS: Shape = Record(&[
    ("fixedDelay", Int),
    ("delayDistribution", DISTRIBUTION),
    ("extended", Parameters),
    ("proxyPassThrough", Flag),
]);

pub(super) struct Settings {
    pub json: Value,
    fixed_ms: u64,
    drawn: (u64, Option<Jitter>),
}

impl Default for Settings {
    fn default() -> Self {
        Self { json: json!({ "proxyPassThrough": true }), fixed_ms: 0, drawn: (0, None) }
    }
}

impl Settings {
    /// Bare, or wrapped as `GET /__admin/settings` gives them.
    pub fn read(written: &Value) -> Result<Self, Flaw> {
        let mut json = SETTINGS.read(written.get("settings").unwrap_or(written))?;
        json["proxyPassThrough"] = (json["proxyPassThrough"] == true).into();
        let fixed_ms = json["fixedDelay"].as_u64().unwrap_or(0).min(Rule::MAX_DELAY_MS);
        Ok(Self { fixed_ms, drawn: delay_of(&json["delayDistribution"]), json })
    }

    /// What they add to a mapping's own delay.
    pub fn delay(&self, stub: &Stub, world: &dyn World) -> Duration {
        let (has_fixed, has_drawn) = stub.has_delays;
        let drawn = || self.drawn.0 + self.drawn.1.map_or(0, |jitter| jitter.draw(world));
        Duration::from_millis(if has_fixed { 0 } else { self.fixed_ms } + if has_drawn { 0 } else { drawn() })
    }
}
