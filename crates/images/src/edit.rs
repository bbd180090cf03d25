//! The edits, in the one order in which they apply.

use image::imageops::FilterType::Lanczos3;
use image::{DynamicImage, Pixel};
use schemars::JsonSchema;
use serde::Deserialize;
use tapline_model::{Error, Result};

use crate::{Picture, check_size};

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Edits {
    /// The part to keep, in pixels.
    pub crop: Option<Crop>,
    /// Degrees clockwise: 90, 180 or 270.
    pub rotate: Option<i32>,
    /// Mirror it.
    pub flip: Option<Flip>,
    /// The new width. With no height, the shape is kept.
    pub width: Option<u32>,
    /// The new height.
    pub height: Option<u32>,
    /// With both width and height: fit `inside` them, `cover` them and crop, or `stretch` (inside).
    pub fit: Option<Fit>,
    /// A factor; 1 changes nothing.
    pub brightness: Option<f32>,
    /// A factor; 1 changes nothing.
    pub contrast: Option<f32>,
    /// A factor; 0 makes it grey.
    pub saturation: Option<f32>,
    /// The radius in pixels.
    pub blur: Option<f32>,
    /// The radius in pixels.
    pub sharpen: Option<f32>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Crop {
    /// From the left.
    #[serde(default)]
    pub x: u32,
    /// From the top.
    #[serde(default)]
    pub y: u32,
    /// Of what is kept.
    pub width: u32,
    /// Of what is kept.
    pub height: u32,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Flip {
    Horizontal,
    Vertical,
    Both,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    Inside,
    Cover,
    Stretch,
}

impl Edits {
    pub fn check(&self) -> Result<()> {
        let factors = [("brightness", self.brightness), ("contrast", self.contrast), ("saturation", self.saturation)];
        let radii = [("blur", self.blur), ("sharpen", self.sharpen)];
        for (named, least, most) in [(&factors[..], 0.0, 10.0), (&radii, 0.1, 100.0)] {
            if let Some((name, _)) = named.iter().find(|(_, it)| it.is_some_and(|it| !(least..=most).contains(&it))) {
                return Err(Error::invalid(format!("{name} is from {least} to {most}")));
            }
        }
        match (self.rotate.unwrap_or(0) % 90, [self.width, self.height].contains(&Some(0))) {
            (0, false) => Ok(()),
            (0, true) => Err(Error::invalid("width and height are at least 1")),
            _ => Err(Error::invalid("rotate takes a multiple of 90")),
        }
    }

    fn resize(&self, image: DynamicImage) -> Result<DynamicImage> {
        let scale = |wanted: Option<u32>, own: u32| wanted.map(|wanted| f64::from(wanted) / f64::from(own));
        let scales = [scale(self.width, image.width()), scale(self.height, image.height())];
        let Some(least) = scales.into_iter().flatten().reduce(f64::min) else { return Ok(image) };
        let scaled = |own: u32| ((f64::from(own) * least).round() as u32).max(1);
        let (image, width, height) = match (self.width.zip(self.height), self.fit) {
            (Some((width, height)), Some(Fit::Stretch)) => (image, width, height),
            (Some((width, height)), Some(Fit::Cover)) => {
                let most = scales.into_iter().flatten().fold(0.0, f64::max);
                let kept = |wanted: u32, own: u32| ((f64::from(wanted) / most).round() as u32).clamp(1, own);
                let (across, down) = (kept(width, image.width()), kept(height, image.height()));
                (image.crop_imm((image.width() - across) / 2, (image.height() - down) / 2, across, down), width, height)
            }
            _ => {
                let (width, height) = (scaled(image.width()), scaled(image.height()));
                (image, width, height)
            }
        };
        // The filter goes through an image of the old width and the new height.
        check_size(width.max(image.width()), height)?;
        Ok(image.resize_exact(width, height, Lanczos3))
    }

    fn adjust(&self, image: DynamicImage) -> DynamicImage {
        if [self.brightness, self.contrast, self.saturation] == [None; 3] {
            return image;
        }
        let [brightness, contrast, saturation] =
            [self.brightness, self.contrast, self.saturation].map(|it| it.unwrap_or(1.0));
        let mut pixels = image.into_rgba8();
        for pixel in pixels.pixels_mut() {
            let grey = f32::from(pixel.to_luma()[0]);
            pixel.apply_without_alpha(|level| {
                (((grey + (f32::from(level) - grey) * saturation) * brightness - 127.5) * contrast + 127.5).round()
                    as u8
            });
        }
        pixels.into()
    }
}

impl Picture {
    /// Crops, rotates, flips, resizes and adjusts.
    pub fn edited(self, edits: &Edits) -> Result<Self> {
        edits.check()?;
        let ((own_width, own_height), mut image) = (self.size(), self.pixels);
        if let Some(Crop { x, y, width, height }) = edits.crop {
            if width.min(height) == 0 || x.saturating_add(width) > own_width || y.saturating_add(height) > own_height {
                return Err(Error::invalid(format!(
                    "the crop is not inside the image, which is {own_width}×{own_height}"
                )));
            }
            image = image.crop_imm(x, y, width, height);
        }
        image = match edits.rotate.unwrap_or(0).rem_euclid(360) {
            90 => image.rotate90(),
            180 => image.rotate180(),
            270 => image.rotate270(),
            _ => image,
        };
        image = match edits.flip {
            Some(Flip::Horizontal) => image.fliph(),
            Some(Flip::Vertical) => image.flipv(),
            Some(Flip::Both) => image.rotate180(),
            None => image,
        };
        image = edits.adjust(edits.resize(image)?);
        image = edits.blur.into_iter().fold(image, |image, radius| image.fast_blur(radius));
        image = edits.sharpen.into_iter().fold(image, |image, radius| image.unsharpen(radius, 0));
        Ok(Self { pixels: image, ..self })
    }

    /// Never larger than it was.
    pub fn within(self, width: Option<u32>, height: Option<u32>) -> Result<Self> {
        let (own_width, own_height) = self.size();
        let (width, height) = (width.filter(|it| *it < own_width), height.filter(|it| *it < own_height));
        self.edited(&Edits { width, height, ..Edits::default() })
    }
}
