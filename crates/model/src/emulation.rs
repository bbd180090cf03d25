//! What a tab pretends to be.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::{inline, quote};
use crate::{Millis, name_of};

/// What is absent is the browser's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Emulation {
    /// The preset that the screen and the user agent started from.
    pub device: Option<String>,
    pub viewport: Option<Viewport>,
    pub pixel_ratio: Option<f64>,
    /// A touch screen, on which the page's viewport tag counts.
    pub mobile: bool,
    pub user_agent: Option<String>,
    pub network: Option<Throttle>,
    /// How many times slower scripts run.
    pub cpu: Option<f64>,
    pub location: Option<Coordinates>,
    pub timezone: Option<String>,
    pub locale: Option<String>,
    pub color_scheme: Option<ColorScheme>,
    pub reduced_motion: Option<bool>,
    /// By name, whether each is granted or denied.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub permissions: BTreeMap<String, bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sign_in: Option<SignIn>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock: Option<Clock>,
}

/// The answer to one origin's HTTP authentication.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SignIn {
    pub origin: String,
    pub user: String,
    #[serde(skip)]
    pub password: String,
}

/// What the page's `Date` says.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Clock {
    /// It runs, this far ahead of the real one.
    OffsetMs(Millis),
    FrozenAt(Millis),
}

impl Clock {
    pub fn time(self, real: Millis) -> Millis {
        match self {
            Self::OffsetMs(offset) => real + offset,
            Self::FrozenAt(time) => time,
        }
    }
}

/// In CSS pixels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Viewport {
    pub width: u32,
    pub height: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Throttle {
    pub offline: bool,
    pub latency_ms: u32,
    pub download_kbps: Option<u32>,
    pub upload_kbps: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Coordinates {
    pub latitude: f64,
    pub longitude: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ColorScheme {
    Light,
    Dark,
}

impl std::fmt::Display for Throttle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.offline {
            return f.write_str("offline");
        }
        write!(f, "{} ms latency", self.latency_ms)?;
        self.download_kbps.iter().try_for_each(|rate| write!(f, ", {rate} kbit/s down"))?;
        self.upload_kbps.iter().try_for_each(|rate| write!(f, ", {rate} kbit/s up"))
    }
}

impl std::fmt::Display for Emulation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let agent = self.user_agent.as_ref();
        let parts = [
            self.device.clone(),
            self.viewport.map(|Viewport { width, height }| format!("{width}×{height}")),
            self.pixel_ratio.map(|ratio| format!("pixel ratio {ratio}")),
            self.mobile.then(|| "mobile".into()),
            agent.map(|agent| format!("user agent {}", quote(agent, 40))),
            self.network.map(|network| network.to_string()),
            self.cpu.map(|rate| format!("CPU {rate}× slower")),
            self.location.map(|at| format!("location {},{}", at.latitude, at.longitude)),
            self.timezone.as_ref().map(|zone| format!("time zone {}", inline(zone, 60))),
            self.locale.as_ref().map(|locale| format!("locale {}", inline(locale, 40))),
            self.color_scheme.map(|scheme| format!("{} colours", name_of(&scheme))),
            self.reduced_motion.map(|reduced| if reduced { "reduced motion" } else { "full motion" }.into()),
            self.sign_in.as_ref().map(|SignIn { origin, user, .. }| {
                format!("sign-in as {} at {}", quote(user, 60), inline(origin, 100))
            }),
            self.clock.map(|clock| {
                if let Clock::FrozenAt(_) = clock { "a frozen clock" } else { "a clock of its own" }.into()
            }),
        ];
        let permissions = self.permissions.iter().map(|(name, is_granted)| {
            format!("{} {}", inline(name, 60), if *is_granted { "granted" } else { "denied" })
        });
        let parts: Vec<String> = parts.into_iter().flatten().chain(permissions).collect();
        f.write_str(&if parts.is_empty() { "nothing".into() } else { parts.join(", ") })
    }
}
