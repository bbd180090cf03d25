//! Where two screenshots differ.

use std::io::Cursor;

use image::{ImageError, ImageFormat, Rgba, RgbaImage};
use tapline_model::{Code, Context, Error, Result};

pub(super) struct Difference {
    /// Width and height, before and after.
    pub sizes: [(u32, u32); 2],
    pub changed: u64,
    pub total: u64,
    /// x, y, width and height of a box around all that changed, and a PNG that marks it.
    pub evidence: Option<([u32; 4], Vec<u8>)>,
}

/// Two pixels differ if a channel does by more than `tolerance`, or if only one image has that pixel.
pub(super) fn compare(before: &[u8], after: &[u8], tolerance: u8) -> Result<Difference> {
    let decode = |png| match image::load_from_memory_with_format(png, ImageFormat::Png) {
        // The decoder's own limit.
        Err(ImageError::Limits(_)) => Err(Error::new(Code::TooLarge, "the picture takes more than 512 MiB decoded")
            .hint("save a baseline of the viewport, or of one element")),
        decoded => decoded.or_code(Code::Storage, "cannot decode the picture"),
    };
    let (before, after) = (decode(before)?.into_rgba8(), decode(after)?.into_rgba8());
    let (width, height) = (before.width().max(after.width()), before.height().max(after.height()));
    let (mut changed, mut low, mut high) = (0, (u32::MAX, u32::MAX), (0, 0));
    let marked = RgbaImage::from_fn(width, height, |x, y| {
        match before.get_pixel_checked(x, y).zip(after.get_pixel_checked(x, y)) {
            Some((was, is)) if was.0.iter().zip(is.0).all(|(was, is)| was.abs_diff(is) <= tolerance) => {
                Rgba(is.0.map(|channel| 192 + channel / 4))
            }
            _ => {
                (changed, low, high) = (changed + 1, (low.0.min(x), low.1.min(y)), (high.0.max(x), high.1.max(y)));
                Rgba([255, 0, 0, 255])
            }
        }
    });
    let mut evidence = None;
    if changed > 0 {
        let mut png = Cursor::new(Vec::new());
        marked.write_to(&mut png, ImageFormat::Png).or_code(Code::Internal, "encoding the difference")?;
        evidence = Some(([low.0, low.1, high.0 - low.0 + 1, high.1 - low.1 + 1], png.into_inner()));
    }
    Ok(Difference {
        sizes: [before.dimensions(), after.dimensions()],
        changed,
        total: u64::from(width) * u64::from(height),
        evidence,
    })
}
