//! The devices that `emulate` knows by name.

use crate::text::quote;
use crate::{Emulation, Error, Result, Viewport};

const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1";
const IPAD: &str = "Mozilla/5.0 (iPad; CPU OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1";
const PIXEL: &str = "Mozilla/5.0 (Linux; Android 14; Pixel 7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36";
const GALAXY: &str = "Mozilla/5.0 (Linux; Android 14; SM-S911B) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36";

struct Device {
    name: &'static str,
    width: u32,
    height: u32,
    pixel_ratio: f64,
    /// Only a mobile device has one of its own.
    user_agent: Option<&'static str>,
}

const DEVICES: [Device; 8] = [
    Device { name: "iphone-14", width: 390, height: 844, pixel_ratio: 3.0, user_agent: Some(IPHONE) },
    Device { name: "iphone-15-pro", width: 393, height: 852, pixel_ratio: 3.0, user_agent: Some(IPHONE) },
    Device { name: "ipad-pro", width: 1024, height: 1366, pixel_ratio: 2.0, user_agent: Some(IPAD) },
    Device { name: "pixel-7", width: 412, height: 915, pixel_ratio: 2.625, user_agent: Some(PIXEL) },
    Device { name: "galaxy-s23", width: 360, height: 780, pixel_ratio: 3.0, user_agent: Some(GALAXY) },
    Device { name: "macbook-air", width: 1440, height: 900, pixel_ratio: 2.0, user_agent: None },
    Device { name: "desktop-1080p", width: 1920, height: 1080, pixel_ratio: 1.0, user_agent: None },
    Device { name: "desktop-4k", width: 3840, height: 2160, pixel_ratio: 1.0, user_agent: None },
];

impl Emulation {
    /// With the screen and user agent of a device. `iPhone 14` names `iphone-14` too.
    pub fn with_device(self, name: &str) -> Result<Self> {
        let wanted = name.trim().to_lowercase().replace([' ', '_'], "-");
        let Some(device) = DEVICES.iter().find(|device| device.name == wanted) else {
            let known = DEVICES.map(|device| device.name).join(", ");
            return Err(Error::invalid(format!("no device is named {}", quote(name, 60)))
                .hint(format!("use one of {known}; or give width and height")));
        };
        Ok(Self {
            device: Some(wanted),
            viewport: Some(Viewport { width: device.width, height: device.height }),
            pixel_ratio: Some(device.pixel_ratio),
            mobile: device.user_agent.is_some(),
            user_agent: device.user_agent.map(str::to_owned),
            ..self
        })
    }
}
