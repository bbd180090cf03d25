//! Making a tab pass for another device, network or place.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::quote;
use tapline_model::{ColorScheme, Coordinates, Emulation, Error, Result, TabId, Throttle, Viewport};
use tapline_proof::step::{Change, Meaning, Subject};

use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Effect, Group, Needs, Spec};

/// Emulate a device, network, CPU, place or preference in a tab; with no argument, show what is emulated.
///
/// Each call adds to the last, and lasts across navigations. With no tab it opens one, so that the first page loads
/// emulated. A page that has loaded may have read its user agent and locale already: reload it.
#[derive(Default, PartialEq, Deserialize, JsonSchema)]
pub(crate) struct Emulate {
    /// iphone-14, iphone-15-pro, ipad-pro, pixel-7, galaxy-s23, macbook-air, desktop-1080p or desktop-4k.
    device: Option<String>,
    /// The viewport's width, in CSS pixels.
    width: Option<u32>,
    /// Its height.
    height: Option<u32>,
    /// Device pixels to a CSS pixel.
    pixel_ratio: Option<f64>,
    /// A touch screen, on which the page's viewport tag counts.
    mobile: Option<bool>,
    /// The User-Agent; empty for the browser's own.
    user_agent: Option<String>,
    /// A kind of connection; `none` ends throttling.
    network: Option<Network>,
    /// The least time until a response begins.
    latency_ms: Option<u32>,
    /// Download speed, in kbit/s.
    download_kbps: Option<u32>,
    /// Upload speed, in kbit/s.
    upload_kbps: Option<u32>,
    /// How many times slower scripts run; 1 is full speed.
    cpu: Option<f64>,
    /// LATITUDE,LONGITUDE, which pages may then read without asking; empty to end it.
    location: Option<String>,
    /// Such as America/Sao_Paulo; empty for the machine's.
    timezone: Option<String>,
    /// Such as pt-BR, for Intl, navigator.language and Accept-Language; empty for the browser's.
    locale: Option<String>,
    /// What prefers-color-scheme gives.
    color_scheme: Option<ColorScheme>,
    /// What prefers-reduced-motion gives.
    reduced_motion: Option<bool>,
    /// First end all emulation.
    #[serde(default)]
    reset: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Network {
    Offline,
    #[serde(rename = "slow-3g")]
    Slow3g,
    #[serde(rename = "3g")]
    Fast3g,
    #[serde(rename = "4g")]
    Fast4g,
    None,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Emulated {
    tab: TabId,
    #[serde(flatten)]
    emulation: Emulation,
}

impl Operation for Emulate {
    const SPEC: Spec = Spec::acts("emulate", Group::Browser)
        .needed_for("phone mobile tablet viewport dark offline throttle locale timezone")
        .needs(Needs::Tab)
        .kept()
        .example(r#"{"device":"iphone-14","network":"3g"}"#);
    type Output = Emulated;

    fn effect(&self) -> Effect {
        if *self == Self::default() { Effect::Reads } else { Effect::Acts }
    }

    fn check(&self, _: &Context) -> Result<()> {
        check_range("width", self.width, 1, 10_000)?;
        check_range("height", self.height, 1, 10_000)?;
        check_range("pixel_ratio", self.pixel_ratio, 0.1, 10.0)?;
        check_range("cpu", self.cpu, 1.0, 100.0)?;
        check_range("latency_ms", self.latency_ms, 0, 600_000)?;
        check_range("download_kbps", self.download_kbps, 1, 10_000_000)?;
        check_range("upload_kbps", self.upload_kbps, 1, 10_000_000)?;
        let is_tag = |tag: &str| {
            let is_part = |part: &str| (1..=8).contains(&part.len()) && part.bytes().all(|c| c.is_ascii_alphanumeric());
            tag.split('-').all(is_part) && tag.split('-').next().is_some_and(|language| matches!(language.len(), 2 | 3))
        };
        if let Some(locale) = self.locale.as_ref().filter(|locale| !locale.is_empty() && !is_tag(locale)) {
            return Err(Error::invalid(format!("{} is no locale", quote(locale, 60))).hint("write it like de or pt-BR"));
        }
        // So that a wrong device or location opens no browser.
        self.over(Emulation { viewport: Some(Viewport { width: 1, height: 1 }), ..Emulation::default() }).map(drop)
    }

    fn meaning(&self) -> Meaning {
        if self.effect() == Effect::Reads {
            return Meaning::Reads;
        }
        // A part is undone only by the same arguments, since a device or a network sets several at once.
        let given = [
            ("device", self.device.is_some()),
            ("width", self.width.is_some()),
            ("height", self.height.is_some()),
            ("pixel_ratio", self.pixel_ratio.is_some()),
            ("mobile", self.mobile.is_some()),
            ("user_agent", self.user_agent.is_some()),
            ("network", self.network.is_some()),
            ("latency_ms", self.latency_ms.is_some()),
            ("download_kbps", self.download_kbps.is_some()),
            ("upload_kbps", self.upload_kbps.is_some()),
            ("cpu", self.cpu.is_some()),
            ("location", self.location.is_some()),
            ("timezone", self.timezone.is_some()),
            ("locale", self.locale.is_some()),
            ("color_scheme", self.color_scheme.is_some()),
            ("reduced_motion", self.reduced_motion.is_some()),
        ];
        let parts = given.into_iter().filter(|(_, is_given)| *is_given).map(|(part, _)| part.to_owned()).collect();
        Meaning::setting(Subject::Emulation, if self.reset { Change::Reset(parts) } else { Change::Set(parts) })
    }

    async fn run(self, cx: &Context) -> Result<Emulated> {
        let changes = self.effect() > Effect::Reads;
        let tab = cx.tab_opened_if(changes).await?;
        if changes {
            let _turn = tab.turn.lock().await;
            tab.emulate(self.over(tab.emulation())?).await?;
        }
        Ok(Emulated { tab: tab.id(), emulation: tab.emulation() })
    }
}

impl Emulate {
    fn over(&self, before: Emulation) -> Result<Emulation> {
        let mut now = if self.reset { Emulation::default() } else { before };
        if let Some(device) = &self.device {
            now = now.with_device(device)?;
        }
        if self.width.or(self.height).is_some() {
            let size =
                self.width.or(now.viewport.map(|it| it.width)).zip(self.height.or(now.viewport.map(|it| it.height)));
            let (width, height) = size.ok_or_else(|| Error::invalid("width and height go together"))?;
            now.viewport = Some(Viewport { width, height });
        }
        now.network = self.network.map_or(now.network, Network::throttle);
        if self.latency_ms.or(self.download_kbps).or(self.upload_kbps).is_some() {
            let base = now.network.unwrap_or_default();
            now.network = Some(Throttle {
                offline: self.network == Some(Network::Offline),
                latency_ms: self.latency_ms.unwrap_or(base.latency_ms),
                download_kbps: self.download_kbps.or(base.download_kbps),
                upload_kbps: self.upload_kbps.or(base.upload_kbps),
            });
        }
        let text =
            |given: &Option<String>, before: Option<String>| given.clone().or(before).filter(|it| !it.is_empty());
        Ok(Emulation {
            pixel_ratio: self.pixel_ratio.or(now.pixel_ratio),
            mobile: self.mobile.unwrap_or(now.mobile),
            user_agent: text(&self.user_agent, now.user_agent),
            cpu: self.cpu.or(now.cpu).filter(|rate| *rate > 1.0),
            location: self.location.as_deref().map_or(Ok(now.location), coordinates)?,
            timezone: text(&self.timezone, now.timezone),
            locale: text(&self.locale, now.locale),
            color_scheme: self.color_scheme.or(now.color_scheme),
            reduced_motion: self.reduced_motion.or(now.reduced_motion),
            ..now
        })
    }
}

impl Network {
    fn throttle(self) -> Option<Throttle> {
        let line = |latency_ms, down, up| Throttle {
            offline: false,
            latency_ms,
            download_kbps: Some(down),
            upload_kbps: Some(up),
        };
        Some(match self {
            Self::Offline => Throttle { offline: true, ..Throttle::default() },
            Self::Slow3g => line(2000, 400, 400),
            Self::Fast3g => line(563, 1440, 675),
            Self::Fast4g => line(165, 8100, 1350),
            Self::None => return None,
        })
    }
}

fn coordinates(text: &str) -> Result<Option<Coordinates>> {
    let degrees = |part: &str, most: f64| part.trim().parse().ok().filter(|degrees: &f64| degrees.abs() <= most);
    match text.split_once(',').and_then(|(north, east)| degrees(north, 90.0).zip(degrees(east, 180.0))) {
        Some((latitude, longitude)) => Ok(Some(Coordinates { latitude, longitude })),
        None if text.is_empty() => Ok(None),
        None => Err(Error::invalid(format!("{} is no location", quote(text, 60)))
            .hint("give a latitude within 90 and a longitude within 180, such as 48.86,2.35")),
    }
}

impl Output for Emulated {
    fn render(&self, out: &mut Text) {
        say!(out, "{} emulates {}", self.tab, self.emulation);
    }
}
