//! The devices that `emulate` knows by name.

use tapline_model::text::quote;
use tapline_model::{Emulation, Error, Result, Viewport};

const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1";
const IPAD: &str = "Mozilla/5.0 (iPad; CPU OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1";
const PIXEL: &str = "Mozilla/5.0 (Linux; Android 14; Pixel 7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36";
const GALAXY: &str = "Mozilla/5.0 (Linux; Android 14; SM-S911B) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36";

/// Name, width, height, pixel ratio, and the user agent of those that are mobile.
const DEVICES: [(&str, u32, u32, f64, Option<&str>); 8] = [
    ("iphone-14", 390, 844, 3.0, Some(IPHONE)),
    ("iphone-15-pro", 393, 852, 3.0, Some(IPHONE)),
    ("ipad-pro", 1024, 1366, 2.0, Some(IPAD)),
    ("pixel-7", 412, 915, 2.625, Some(PIXEL)),
    ("galaxy-s23", 360, 780, 3.0, Some(GALAXY)),
    ("macbook-air", 1440, 900, 2.0, None),
    ("desktop-1080p", 1920, 1080, 1.0, None),
    ("desktop-4k", 3840, 2160, 1.0, None),
];

/// `rest` with the screen and user agent of a device. `iPhone 14` names `iphone-14` too.
pub(super) fn as_device(name: &str, rest: Emulation) -> Result<Emulation> {
    let wanted = name.trim().to_lowercase().replace([' ', '_'], "-");
    let (_, width, height, ratio, agent) = DEVICES.into_iter().find(|device| device.0 == wanted).ok_or_else(|| {
        let known = DEVICES.map(|device| device.0).join(", ");
        Error::invalid(format!("no device is named {}", quote(name, 60)))
            .hint(format!("use one of {known}; or give width and height"))
    })?;
    Ok(Emulation {
        device: Some(wanted),
        viewport: Some(Viewport { width, height }),
        pixel_ratio: Some(ratio),
        mobile: agent.is_some(),
        user_agent: agent.map(str::to_owned),
        ..rest
    })
}
