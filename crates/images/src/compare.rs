//! Where two screenshots differ.

use std::io::Cursor;

use image::{ImageError, ImageFormat, Rgba, RgbaImage};
use tapline_model::{Code, Context, Error, Result};

const RED: Rgba<u8> = Rgba([255, 0, 0, 255]);

pub struct Difference {
    /// Width and height.
    pub size_before: (u32, u32),
    pub size_after: (u32, u32),
    pub changed_pixels: u64,
    pub total_pixels: u64,
    /// Absent if nothing changed.
    pub marked: Option<Marked>,
}

pub struct Marked {
    /// x, y, width and height of a box around all that changed.
    pub region: [u32; 4],
    /// The later picture, faded, with what changed in red.
    pub png: Vec<u8>,
}

/// Two pixels differ if a channel does by more than `tolerance`, or if only one picture has that pixel.
pub fn compare_pngs(before: &[u8], after: &[u8], tolerance: u8) -> Result<Difference> {
    let before = decode(before)?;
    let after = decode(after)?;
    let width = before.width().max(after.width());
    let height = before.height().max(after.height());
    let is_alike = |old: &Rgba<u8>, new: &Rgba<u8>| old.0.iter().zip(new.0).all(|(a, b)| a.abs_diff(b) <= tolerance);

    let mut picture = RgbaImage::new(width, height);
    let mut changed_pixels = 0;
    let (mut left, mut top) = (width, height);
    let (mut right, mut bottom) = (0, 0);
    for (x, y, pixel) in picture.enumerate_pixels_mut() {
        match (before.get_pixel_checked(x, y), after.get_pixel_checked(x, y)) {
            (Some(old), Some(new)) if is_alike(old, new) => *pixel = Rgba(new.0.map(|channel| 192 + channel / 4)),
            _ => {
                *pixel = RED;
                changed_pixels += 1;
                (left, top) = (left.min(x), top.min(y));
                (right, bottom) = (right.max(x), bottom.max(y));
            }
        }
    }
    let mut marked = None;
    if changed_pixels > 0 {
        let mut png = Cursor::new(Vec::new());
        picture.write_to(&mut png, ImageFormat::Png).or_code(Code::Internal, "encoding the difference")?;
        marked = Some(Marked { region: [left, top, right - left + 1, bottom - top + 1], png: png.into_inner() });
    }
    Ok(Difference {
        size_before: before.dimensions(),
        size_after: after.dimensions(),
        changed_pixels,
        total_pixels: u64::from(width) * u64::from(height),
        marked,
    })
}

fn decode(png: &[u8]) -> Result<RgbaImage> {
    match image::load_from_memory_with_format(png, ImageFormat::Png) {
        // The decoder's own limit.
        Err(ImageError::Limits(_)) => Err(Error::new(Code::TooLarge, "the picture takes more than 512 MiB decoded")
            .hint("save a baseline of the viewport, or of one element")),
        decoded => Ok(decoded.or_code(Code::Storage, "cannot decode the picture")?.into_rgba8()),
    }
}
