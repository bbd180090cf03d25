//! Reading, comparing, editing and compressing images. Bytes in, bytes out.

mod compare;
mod edit;
mod encode;
mod metadata;

use std::io::Cursor;

pub use compare::{Difference, Marked, compare_pngs};
pub use edit::{Crop, Edits, Fit, Flip};
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageReader};
pub use metadata::without_metadata;
use tapline_model::{Code, Error, ImageFormat, Result};

pub const MOST_BYTES: u64 = 100 << 20;
const MOST_PIXELS: u64 = 100_000_000;

/// An image, the right way up.
#[derive(Clone)]
pub struct Picture {
    pixels: DynamicImage,
    /// The colour profile.
    profile: Option<Vec<u8>>,
    pub format: ImageFormat,
    /// Its EXIF data turned or mirrored it.
    pub reoriented: bool,
    /// It is the first frame of several.
    pub animated: bool,
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the image is damaged: {cause}"))
}

fn check_size(width: u32, height: u32) -> Result<()> {
    if u64::from(width) * u64::from(height) <= MOST_PIXELS {
        return Ok(());
    }
    Err(Error::new(Code::TooLarge, format!("{width}×{height} is over {} megapixels", MOST_PIXELS / 1_000_000)))
}

/// The JPEG decoder fills a cut file with grey, and says nothing.
fn has_jpeg_end(bytes: &[u8]) -> bool {
    let last = |marker: u8| bytes.windows(2).rposition(|pair| pair == [0xff, marker]);
    // A phone may append a video, so the end need not be last.
    last(0xd9) > last(0xda) || bytes.windows(4).any(|name| name == b"ftyp")
}

impl Picture {
    /// The content decides the format. The size is checked before any pixel is decoded.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let found = image::guess_format(bytes).ok();
        let (format, animated) = match found {
            Some(image::ImageFormat::Png) => {
                (ImageFormat::Png, PngDecoder::new(Cursor::new(bytes)).and_then(|it| it.is_apng()).unwrap_or(false))
            }
            Some(image::ImageFormat::WebP) => {
                (ImageFormat::Webp, WebPDecoder::new(Cursor::new(bytes)).is_ok_and(|it| it.has_animation()))
            }
            Some(image::ImageFormat::Jpeg) => (ImageFormat::Jpeg, false),
            _ => return Err(Error::invalid("it is not a PNG, JPEG or WebP image")),
        };
        let mut reader = ImageReader::new(Cursor::new(bytes));
        found.into_iter().for_each(|found| reader.set_format(found));
        let mut decoder = reader.into_decoder().map_err(damaged)?;
        let (width, height) = decoder.dimensions();
        check_size(width, height)?;
        if format == ImageFormat::Jpeg && !has_jpeg_end(bytes) {
            return Err(damaged("it ends early"));
        }
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        // A CMYK or grey profile does not describe the RGB that is written.
        let profile = decoder.icc_profile().ok().flatten().filter(|icc| icc.get(16..20) == Some(b"RGB "));
        let mut pixels = DynamicImage::from_decoder(decoder).map_err(damaged)?;
        pixels.apply_orientation(orientation);
        Ok(Self { pixels, profile, format, reoriented: orientation != Orientation::NoTransforms, animated })
    }

    pub fn size(&self) -> (u32, u32) {
        (self.pixels.width(), self.pixels.height())
    }

    pub fn has_transparency(&self) -> bool {
        self.pixels.has_alpha() && self.pixels.to_rgba8().pixels().any(|pixel| pixel[3] < u8::MAX)
    }
}
