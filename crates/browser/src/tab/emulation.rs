//! Making a tab, and each of its frames in another process, pretend.

use serde_json::{Value, json};
use tapline_cdp::{Ignored, Session};
use tapline_model::text::quote;
use tapline_model::{Clock, Code, Emulation, Error, Result};

use super::Tab;
use crate::capture::{THROTTLE, conditions};

const SCRIPT: &str = "Page.addScriptToEvaluateOnNewDocument";

type Command = (&'static str, Value);

impl Tab {
    pub fn emulation(&self) -> Emulation {
        self.setup.lock().emulation.clone()
    }

    /// All of `wanted` takes effect, or none of it.
    pub async fn emulate(&self, wanted: Emulation) -> Result<()> {
        let before = self.emulation();
        if let Err(error) = self.guard(self.change(&before, &wanted)).await {
            changes(&wanted, &before).for_each(|(method, params)| self.session.send(method, params));
            return Err(error);
        }
        self.setup.lock().emulation = wanted;
        self.announce_setup();
        Ok(())
    }

    /// Gives a popup, which has not run yet, its opener's. Permissions are the context's already.
    pub(super) fn inherit(&self, emulation: Emulation) {
        if emulation == Emulation::default() {
            return;
        }
        change_frame(&self.session, &Emulation::default(), &emulation);
        self.setup.lock().emulation = emulation;
        self.announce_setup();
    }

    async fn change(&self, from: &Emulation, to: &Emulation) -> Result<()> {
        for (method, params) in changes(from, to) {
            self.session.call::<Ignored>(method, params).await.map_err(|error| match error {
                tapline_cdp::Error::Refused { message, .. } => Error::invalid(format!("nothing changed: {message}"))
                    .hint("a time zone is like Europe/Paris and a locale like pt-BR; tabs in one process share both"),
                error => error.into(),
            })?;
        }
        if from.location.is_some() != to.location.is_some() {
            self.set_permission("geolocation", if to.location.is_some() { "granted" } else { "prompt" }).await?;
        }
        for name in from.permissions.keys().chain(to.permissions.keys()) {
            let wanted = to.permissions.get(name);
            if from.permissions.get(name) != wanted {
                self.set_permission(
                    name,
                    wanted.map_or("prompt", |&is_granted| if is_granted { "granted" } else { "denied" }),
                )
                .await?;
            }
        }
        if from.network != to.network {
            self.capture.throttle_workers(self.id, &self.context, to.network).await;
        }
        if from.sign_in != to.sign_in {
            self.capture.set_sign_in(self.id, to.sign_in.clone()).await;
        }
        if from.clock != to.clock {
            self.session.call::<Ignored>(SCRIPT, clock_script(to.clock)).await?;
        }
        self.page.frame_sessions().iter().for_each(|frame| change_frame(frame, from, to));
        Ok(())
    }

    async fn set_permission(&self, name: &str, setting: &str) -> Result<()> {
        let permission = json!({ "permission": { "name": name }, "setting": setting });
        self.tell_context("Browser.setPermission", permission).await.map_err(|error| match error.code {
            Code::Browser => Error::invalid(format!("the browser knows no permission {}", quote(name, 60)))
                .hint("use one such as notifications, camera, microphone, clipboard-read or geolocation"),
            _ => error,
        })
    }

    /// Fires the timers of the documents that are open now, as if that much time had passed.
    pub async fn advance_timers(&self, ms: u64) -> Result<()> {
        self.guard(async {
            let advance = async |session: Session| {
                let added: Value = session.call(SCRIPT, announcement("advance", &json!(ms))).await?;
                session.call::<Ignored>("Page.removeScriptToEvaluateOnNewDocument", added).await
            };
            for frame in self.page.frame_sessions() {
                // A frame may go away at any time.
                let _ = advance(frame).await;
            }
            Ok(advance(self.session.clone()).await.map(drop)?)
        })
        .await
    }
}

/// A frame takes its size from the page, and refuses that command.
pub(super) fn change_frame(frame: &Session, from: &Emulation, to: &Emulation) {
    changes(from, to).for_each(|(method, params)| frame.send(method, params));
    if from.clock != to.clock {
        frame.send(SCRIPT, clock_script(to.clock));
    }
}

/// Scripts run in the order in which they were added, so the latest setting holds.
fn clock_script(clock: Option<Clock>) -> Value {
    announcement("clock", &clock.map_or(json!({}), |clock| json!(clock)))
}

/// For `clock.js` of the `page` crate, in the documents that are open and in those to come.
fn announcement(name: &str, detail: &Value) -> Value {
    let source = format!("performance.dispatchEvent(new CustomEvent('tapline:{name}', {{ detail: {detail} }}))");
    json!({ "source": source, "runImmediately": true })
}

fn changes(from: &Emulation, to: &Emulation) -> impl Iterator<Item = Command> + use<> {
    commands(from).into_iter().zip(commands(to)).filter(|(from, to)| from != to).map(|(_, to)| to)
}

/// One for each thing that can be emulated, which sets it or gives it back to the browser.
fn commands(emulation: &Emulation) -> [Command; 9] {
    let Emulation { viewport, pixel_ratio, mobile, user_agent, network, cpu, location, timezone, locale, .. } =
        emulation;
    let screen = if viewport.is_none() && pixel_ratio.is_none() && !mobile {
        ("Emulation.clearDeviceMetricsOverride", json!({}))
    } else {
        let (width, height) = viewport.map_or((0, 0), |viewport| (viewport.width, viewport.height));
        let metrics = json!({
            "width": width, "height": height, "screenWidth": width, "screenHeight": height,
            "deviceScaleFactor": pixel_ratio.unwrap_or(0.0), "mobile": mobile,
        });
        ("Emulation.setDeviceMetricsOverride", metrics)
    };
    let mut agent = json!({ "userAgent": user_agent.as_deref().unwrap_or_default() });
    locale.iter().for_each(|locale| agent["acceptLanguage"] = json!(locale));
    let place = location.map_or(("Emulation.clearGeolocationOverride", json!({})), |at| {
        (
            "Emulation.setGeolocationOverride",
            json!({ "latitude": at.latitude, "longitude": at.longitude, "accuracy": 10 }),
        )
    });
    let motion = emulation.reduced_motion.map_or("", |reduced| if reduced { "reduce" } else { "no-preference" });
    let scheme = emulation.color_scheme.as_ref().map(tapline_model::name_of).unwrap_or_default();
    let features = json!([
        { "name": "prefers-color-scheme", "value": scheme },
        { "name": "prefers-reduced-motion", "value": motion },
    ]);
    [
        ("Emulation.setTimezoneOverride", json!({ "timezoneId": timezone.as_deref().unwrap_or_default() })),
        ("Emulation.setLocaleOverride", json!({ "locale": locale.as_deref().unwrap_or_default() })),
        screen,
        ("Emulation.setTouchEmulationEnabled", json!({ "enabled": mobile, "maxTouchPoints": 5 })),
        ("Emulation.setUserAgentOverride", agent),
        (THROTTLE, conditions(*network)),
        ("Emulation.setCPUThrottlingRate", json!({ "rate": cpu.unwrap_or(1.0) })),
        place,
        ("Emulation.setEmulatedMedia", json!({ "features": features })),
    ]
}
