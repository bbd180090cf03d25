//! Encoded images, and reading their size from their headers.

pub use tapline_model::ImageFormat;

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub bytes: Vec<u8>,
    pub width: u32,
    pub height: u32,
}

impl Image {
    pub(crate) fn read(bytes: Vec<u8>, format: ImageFormat) -> Option<Self> {
        let (width, height) = match format {
            ImageFormat::Png => (big(&bytes, 16, 4)?, big(&bytes, 20, 4)?),
            ImageFormat::Jpeg => jpeg_size(&bytes)?,
            ImageFormat::Webp => webp_size(&bytes)?,
        };
        Some(Self { bytes, width, height })
    }
}

fn jpeg_size(bytes: &[u8]) -> Option<(u32, u32)> {
    let mut segment = 2;
    while !matches!(bytes.get(segment + 1)?, 0xc0..=0xc2) {
        segment += 2 + big(bytes, segment + 2, 2)? as usize;
    }
    Some((big(bytes, segment + 7, 2)?, big(bytes, segment + 5, 2)?))
}

fn webp_size(bytes: &[u8]) -> Option<(u32, u32)> {
    const BITS: u32 = 0x3fff;
    match bytes.get(12..16)? {
        b"VP8X" => Some((little(bytes, 24, 3)? + 1, little(bytes, 27, 3)? + 1)),
        b"VP8L" => little(bytes, 21, 4).map(|both| ((both & BITS) + 1, (both >> 14 & BITS) + 1)),
        _ => Some((little(bytes, 26, 2)? & BITS, little(bytes, 28, 2)? & BITS)),
    }
}

fn big(bytes: &[u8], at: usize, length: usize) -> Option<u32> {
    Some(bytes.get(at..at + length)?.iter().fold(0, |number, &byte| number << 8 | u32::from(byte)))
}

fn little(bytes: &[u8], at: usize, length: usize) -> Option<u32> {
    Some(bytes.get(at..at + length)?.iter().rev().fold(0, |number, &byte| number << 8 | u32::from(byte)))
}
