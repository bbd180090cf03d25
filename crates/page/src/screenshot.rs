//! Screenshots of the viewport, an element or the full page, with a smaller copy when a model could not take one.

use std::pin::pin;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::Ignored;
use tapline_model::text::inline;
use tapline_model::{Code, Error, Point, Result, Target};

use crate::resolve::{brief, care_for};
use crate::survey::View;
use crate::world::World;
use crate::{Image, ImageFormat, Page, despite_navigation};

/// The longest side of a preview, in pixels.
const PREVIEW: f64 = 2000.0;
/// The longest side of any image: WebP's limit, and about the largest surface that the browser draws.
const LONGEST: f64 = 16_383.0;
const CAPTURE: Duration = Duration::from_secs(40);
/// A tab that gives no picture in this time is brought to the front.
const UNDRAWN: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct ScreenshotOptions {
    pub target: Option<Target>,
    pub full_page: bool,
    /// For a full page: first scroll through it, pausing this long on each screenful so that lazy images load.
    pub scroll_delay: Duration,
    pub format: ImageFormat,
    /// From 0 to 100, for JPEG and WebP.
    pub quality: Option<u8>,
}

#[derive(Clone, Debug)]
pub struct Screenshot {
    pub original: Image,
    /// When a side of the original is over 2,000 px: a copy that fits.
    pub preview: Option<Image>,
    pub note: Option<String>,
}

/// In CSS pixels.
#[derive(Clone, Copy, Deserialize)]
struct Area {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

/// A box that scrolls, around what is pictured or in it.
#[derive(Deserialize)]
struct Cut {
    by: String,
    shown: f64,
    whole: f64,
    /// Where it starts, if it is around.
    top: Option<f64>,
}

#[derive(Deserialize)]
struct Layout {
    /// Where in the page the viewport is.
    viewport: Area,
    page: Area,
    density: f64,
}

impl Page {
    pub async fn screenshot(&self, options: &ScreenshotOptions) -> Result<Screenshot> {
        if options.quality.is_some_and(|quality| quality > 100) {
            return Err(Error::invalid("quality is over 100").hint("give a number from 0 to 100"));
        }
        despite_navigation(|| self.take_screenshot(options)).await
    }

    async fn take_screenshot(&self, options: &ScreenshotOptions) -> Result<Screenshot> {
        let view = self.survey(care_for(options.target.as_ref())).await?;
        let (element, cut) = match &options.target {
            Some(target) => self.area_of(&view, target).await.map(|(area, cut)| (Some(area), cut))?,
            None if options.full_page => (None, view.main().call("cutOff", Value::Null).await?),
            None => (None, None),
        };
        if options.full_page && element.is_none() && !options.scroll_delay.is_zero() {
            scroll_through(view.main(), options.scroll_delay).await?;
        }
        let Layout { viewport, page, density } = view.main().call("layout", json!({})).await?;
        let whole = match element {
            Some(area) => Area { x: (area.x + viewport.x).max(0.0), y: (area.y + viewport.y).max(0.0), ..area },
            None if options.full_page => page,
            None => viewport,
        };
        let longest = (LONGEST / density).floor();
        let area = Area { width: whole.width.clamp(1.0, longest), height: whole.height.clamp(1.0, longest), ..whole };
        let note = (whole.width > longest || whole.height > longest).then(|| {
            let Area { width, height, .. } = whole;
            format!(
                "cut to {:.0}×{:.0} of {width:.0}×{height:.0} CSS px: an image is at most {LONGEST} px a side",
                area.width, area.height
            )
        });
        let note = note.or(cut.map(|Cut { by, shown, whole, .. }| {
            format!(
                "it shows only a part: {shown} of {whole} px, since {} scrolls; scroll that for the rest",
                inline(&by, 80)
            )
        }));
        let beyond = !viewport.contains(area);
        let original = self.capture(options, area, 1.0, beyond).await?;
        let side = f64::from(original.width.max(original.height));
        let preview = match side > PREVIEW {
            true => Some(self.capture(options, area, (PREVIEW - 1.0) / side, beyond).await?),
            false => None,
        };
        Ok(Screenshot { original, preview, note })
    }

    /// Brings the target into view, and says where it is in the tab's viewport.
    async fn area_of(&self, view: &View, target: &Target) -> Result<(Area, Option<Cut>)> {
        let found = self.resolve(view, target).await?;
        let mut frame = &view.frames[found.frame];
        frame.world.call::<Ignored>("scroll", json!({ "id": found.node })).await?;
        for _ in 0..view.frames.len().min(3) {
            view.main().next_frame().await;
        }
        let area: Option<Area> = frame.world.call("area", json!(found.node)).await?;
        let mut area = area.ok_or_else(|| {
            Error::new(Code::NotActionable, format!("{} is hidden or has no size", brief(target)))
                .hint("open what holds it")
        })?;
        let cut: Option<Cut> = frame.world.call("cutOff", json!(found.node)).await?;
        if let Some(Cut { top: Some(top), shown, .. }) = cut {
            let (from, to) = (area.y.max(top), (area.y + area.height).min(top + shown));
            area = Area { y: from, height: to - from, ..area };
        }
        while let Some((parent, owner)) = &frame.owner {
            let corners = [(area.x, area.y), (area.x + area.width, area.y + area.height)].map(|(x, y)| Point { x, y });
            let [from, to]: [Point; 2] = parent.call("fromFrame", json!({ "id": owner, "points": corners })).await?;
            area = Area { x: from.x, y: from.y, width: to.x - from.x, height: to.y - from.y };
            frame = &view.frames[view.index_of(parent).unwrap_or(0)];
        }
        Ok((area, cut))
    }

    async fn capture(&self, options: &ScreenshotOptions, area: Area, scale: f64, beyond: bool) -> Result<Image> {
        #[derive(Deserialize)]
        struct Captured {
            data: String,
        }
        let Area { x, y, width, height } = area;
        let mut command = json!({
            "format": options.format,
            "clip": { "x": x, "y": y, "width": width.round(), "height": height.round(), "scale": scale },
            "captureBeyondViewport": beyond,
        });
        if let Some(quality) = options.quality.filter(|_| options.format != ImageFormat::Png) {
            command["quality"] = json!(quality);
        }
        let mut capture = pin!(self.session.call_within(CAPTURE, "Page.captureScreenshot", command));
        let Captured { data } = match tokio::time::timeout(UNDRAWN, &mut capture).await {
            Ok(captured) => captured?,
            // A window may never draw a tab that is behind another. Raising it every time would disturb its user.
            Err(_) => {
                self.session.send("Page.bringToFront", json!({}));
                capture.await?
            }
        };
        BASE64_STANDARD.decode(data).ok().and_then(|bytes| Image::read(bytes, options.format)).ok_or_else(|| {
            Error::new(Code::TooLarge, "the browser returned no image").hint("try the viewport, or one element")
        })
    }
}

impl Area {
    fn contains(self, other: Self) -> bool {
        other.x >= self.x
            && other.y >= self.y
            && other.x + other.width <= self.x + self.width
            && other.y + other.height <= self.y + self.height
    }
}

/// Stops where the image would be cut, so an endless feed ends too.
async fn scroll_through(world: &World, delay: Duration) -> Result<()> {
    let Layout { viewport, density, .. } = world.call("layout", json!({})).await?;
    let mut y = 0.0;
    loop {
        world.call::<Ignored>("scrollPageTo", json!({ "x": viewport.x, "y": y })).await?;
        world.next_frame().await;
        tokio::time::sleep(delay).await;
        y += viewport.height.max(100.0);
        if y >= world.call::<Layout>("layout", json!({})).await?.page.height.min(LONGEST / density) {
            break;
        }
    }
    world.call::<Ignored>("scrollPageTo", json!({ "x": viewport.x, "y": viewport.y })).await?;
    world.next_frame().await;
    Ok(())
}
