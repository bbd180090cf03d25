//! Making a tab pass for another device, network or place.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::now;
use tapline_model::text::quote;
use tapline_model::{
    Clock, ColorScheme, Coordinates, Emulation, Error, Millis, Result, SignIn, TabId, Throttle, Viewport, address_bar,
};
use tapline_proof::step::{Change, Meaning, Subject};

use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Effect, Group, Needs, Spec};

/// A hundred years.
const LONGEST_ADVANCE: u64 = 100 * 365 * 86_400_000;

/// Emulate a device, network, CPU, place, time, permission, sign-in or preference in a tab; with no argument, show what is emulated.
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
    /// Permissions to grant, such as notifications, camera or clipboard-read.
    #[serde(default)]
    grant: Vec<String>,
    /// Permissions to deny.
    #[serde(default)]
    deny: Vec<String>,
    /// The user for HTTP authentication; empty to end it.
    http_user: Option<String>,
    /// That user's password.
    http_password: Option<String>,
    /// The one origin that gets them (that of the tab's page, or of `base_url`).
    http_origin: Option<String>,
    /// What the page's clock says from now on, such as 2027-03-01T09:00; empty for the real time.
    time: Option<String>,
    /// Stop the page's clock, or let it run again. Its timers still fire.
    freeze: Option<bool>,
    /// Move its clock on, and fire each timer that falls due, once.
    advance_ms: Option<u64>,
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
    /// What the page's clock says, if it is not the real one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    page_time: Option<String>,
}

impl Operation for Emulate {
    const SPEC: Spec = Spec::acts("emulate", Group::Browser)
        .needed_for(
            "phone mobile tablet viewport dark offline throttle locale timezone clock date permission basic auth",
        )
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
        check_range("advance_ms", self.advance_ms, 1, LONGEST_ADVANCE)?;
        if self.http_password.is_some() != self.http_user.as_ref().is_some_and(|user| !user.is_empty()) {
            return Err(Error::invalid("http_user and http_password go together"));
        }
        if let Some(name) = self.grant.iter().find(|name| self.deny.contains(name)) {
            return Err(Error::invalid(format!("{} is both granted and denied", quote(name, 60))));
        }
        let is_tag = |tag: &str| {
            let is_part = |part: &str| (1..=8).contains(&part.len()) && part.bytes().all(|c| c.is_ascii_alphanumeric());
            tag.split('-').all(is_part) && tag.split('-').next().is_some_and(|language| matches!(language.len(), 2 | 3))
        };
        if let Some(locale) = self.locale.as_ref().filter(|locale| !locale.is_empty() && !is_tag(locale)) {
            return Err(Error::invalid(format!("{} is no locale", quote(locale, 60))).hint("write it like de or pt-BR"));
        }
        // So that a wrong device or location opens no browser.
        self.over(
            Emulation { viewport: Some(Viewport { width: 1, height: 1 }), ..Emulation::default() },
            "http://localhost",
        )
        .map(drop)
    }

    fn meaning(&self) -> Meaning {
        if self.effect() == Effect::Reads {
            return Meaning::Reads;
        }
        // These build on what came before, and so undo nothing.
        if self.advance_ms.is_some() || self.freeze.is_some() || self.grant.len() + self.deny.len() > 0 {
            return Meaning::setting(Subject::Emulation, Change::Other);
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
            ("http_user", self.http_user.is_some()),
            ("time", self.time.is_some()),
        ];
        let parts = given.into_iter().filter(|(_, is_given)| *is_given).map(|(part, _)| part.to_owned()).collect();
        Meaning::setting(Subject::Emulation, if self.reset { Change::Reset(parts) } else { Change::Set(parts) })
    }

    async fn run(self, cx: &Context) -> Result<Emulated> {
        let changes = self.effect() > Effect::Reads;
        let tab = cx.tab_opened_if(changes).await?;
        if changes {
            let _turn = tab.turn.lock().await;
            let url =
                Some(tab.state().url).filter(|url| url.starts_with("http")).or(cx.client.settings.base_url.clone());
            if let Some(password) = &self.http_password {
                cx.namespace()?.remember_secret(password);
            }
            tab.emulate(self.over(tab.emulation(), &url.unwrap_or_default())?).await?;
            if let Some(ms) = self.advance_ms {
                tab.advance_timers(ms).await?;
            }
        }
        let emulation = tab.emulation();
        let page_time = emulation.clock.and_then(|clock| {
            let time = Timestamp::from_millisecond(clock.time(now())).ok()?;
            Some(time.to_zoned_datetime(zone_of(&emulation)).strftime("%Y-%m-%d %H:%M:%S %Z").to_string())
        });
        Ok(Emulated { tab: tab.id(), emulation, page_time })
    }
}

impl Emulate {
    /// `page` is the URL whose origin a sign-in is for by default.
    fn over(&self, before: Emulation, page: &str) -> Result<Emulation> {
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
        let decided = |names: &[String], is_granted| {
            names.iter().map(|name| (name.to_lowercase(), is_granted)).collect::<Vec<_>>()
        };
        now.permissions.extend(decided(&self.grant, true).into_iter().chain(decided(&self.deny, false)));
        if let Some(user) = &self.http_user {
            now.sign_in = (!user.is_empty()).then(|| self.sign_in(user, page)).transpose()?;
        }
        let now = Emulation {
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
        };
        Ok(Emulation { clock: self.clock(&now)?, ..now })
    }

    fn sign_in(&self, user: &str, page: &str) -> Result<SignIn> {
        let url = address_bar::resolve(self.http_origin.as_deref().unwrap_or(page), None)
            .ok()
            .filter(|url| url.scheme().starts_with("http"));
        let url = url.ok_or_else(|| {
            Error::invalid("the tab is at no site that the password could be for")
                .hint("give http_origin, such as https://staging.test")
        })?;
        let password = self.http_password.clone().unwrap_or_default();
        Ok(SignIn { origin: url.origin().ascii_serialization(), user: user.to_owned(), password })
    }

    fn clock(&self, emulation: &Emulation) -> Result<Option<Clock>> {
        let (real, mut before) = (now(), emulation.clock);
        let time = match self.time.as_deref().map(str::trim) {
            None if self.freeze.is_none() && self.advance_ms.is_none() => return Ok(before),
            None => before.map_or(real, |clock| clock.time(real)),
            Some("") => {
                before = None;
                real
            }
            Some(text) => time_in(text, &zone_of(emulation))?,
        };
        let time = time + self.advance_ms.unwrap_or(0) as Millis;
        Ok(match self.freeze.unwrap_or(matches!(before, Some(Clock::FrozenAt(_)))) {
            true => Some(Clock::FrozenAt(time)),
            false => (time != real).then_some(Clock::OffsetMs(time - real)),
        })
    }
}

fn zone_of(emulation: &Emulation) -> TimeZone {
    emulation.timezone.as_ref().and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system)
}

/// One with no offset is the page's local time.
fn time_in(text: &str, zone: &TimeZone) -> Result<Millis> {
    let time = text.parse::<Timestamp>().or_else(|_| zone.to_timestamp(text.parse()?));
    time.map(Timestamp::as_millisecond).map_err(|_| {
        Error::invalid(format!("{} is no time", quote(text, 60)))
            .hint("write it like 2027-03-01, 2027-03-01T09:00 or 2027-03-01T09:00Z")
    })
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
        if let Some(time) = &self.page_time {
            say!(out, "its clock says {time}");
        }
    }
}
