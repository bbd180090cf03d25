//! Writing an image at a quality, or to a size. No metadata is written but the colour profile.

use std::collections::HashMap;

use color_quant::NeuQuant;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ImageEncoder, Rgba, RgbaImage, imageops};
use tapline_model::{Code, Error, ImageFormat, Result, name_of};

use crate::Picture;
use crate::metadata::webp_with_profile;

const LONGEST_WEBP: u32 = 16_383;
/// Below this an image is not worth having.
const LEAST_QUALITY: u8 = 5;

type Written = Result<Vec<u8>, Box<dyn std::error::Error>>;

impl Picture {
    /// A PNG under quality 100 gets a palette.
    pub fn encode(&self, format: ImageFormat, quality: u8) -> Result<Vec<u8>> {
        let (width, height) = self.size();
        let written = match format {
            ImageFormat::Png if quality < 100 => self.indexed_png((16 + usize::from(quality) * 3).min(256)),
            ImageFormat::Png => self.png(),
            ImageFormat::Jpeg => self.jpeg(quality),
            ImageFormat::Webp if width.max(height) > LONGEST_WEBP => {
                return Err(Error::new(Code::TooLarge, format!("WebP holds at most {LONGEST_WEBP} px a side")));
            }
            ImageFormat::Webp => self.webp(quality),
        };
        written.map_err(|error| Error::invalid(format!("it cannot be written as {}: {error}", name_of(&format))))
    }

    /// At the best quality up to `best` that fits in `most_bytes`; if none does, at the least.
    pub fn encode_within(&self, format: ImageFormat, best: u8, most_bytes: usize) -> Result<(Vec<u8>, u8)> {
        let (mut low, mut high, mut quality, mut fitting) = (LEAST_QUALITY.min(best), best, best, None);
        loop {
            let bytes = self.encode(format, quality)?;
            match bytes.len() <= most_bytes {
                true => (low, fitting) = (quality + 1, Some((bytes, quality))),
                false if quality == low => return Ok(fitting.unwrap_or((bytes, quality))),
                false => high = quality - 1,
            }
            if let Some(found) = fitting.take_if(|_| low > high) {
                return Ok(found);
            }
            quality = low.midpoint(high);
        }
    }

    fn png(&self) -> Written {
        let mut bytes = Vec::new();
        let mut encoder = PngEncoder::new_with_quality(&mut bytes, CompressionType::Default, FilterType::Adaptive);
        self.profile.iter().try_for_each(|profile| encoder.set_icc_profile(profile.clone()))?;
        self.pixels.write_with_encoder(encoder)?;
        Ok(bytes)
    }

    fn webp(&self, quality: u8) -> Written {
        let (width, height) = self.size();
        let encoded =
            webp::Encoder::from_rgba(&self.pixels.to_rgba8(), width, height).encode_simple(false, quality.into());
        let bytes = encoded.map_err(|error| format!("{error:?}"))?.to_vec();
        match &self.profile {
            Some(profile) => Ok(webp_with_profile(bytes, profile)?),
            None => Ok(bytes),
        }
    }

    /// What is transparent becomes white.
    fn jpeg(&self, quality: u8) -> Written {
        let (mut bytes, (width, height)) = (Vec::new(), self.size());
        let mut paper = RgbaImage::from_pixel(width, height, Rgba([u8::MAX; 4]));
        imageops::overlay(&mut paper, &self.pixels, 0, 0);
        let mut encoder = JpegEncoder::new_with_quality(&mut bytes, quality.max(1));
        self.profile.iter().try_for_each(|profile| encoder.set_icc_profile(profile.clone()))?;
        DynamicImage::from(paper).into_rgb8().write_with_encoder(encoder)?;
        Ok(bytes)
    }

    fn indexed_png(&self, colours: usize) -> Written {
        let pixels = self.pixels.to_rgba8();
        let (palette, indices) = exact_palette(&pixels, colours).unwrap_or_else(|| {
            let learnt = NeuQuant::new(10, colours, &pixels);
            (learnt.color_map_rgba(), pixels.pixels().map(|pixel| learnt.index_of(&pixel.0) as u8).collect())
        });
        let mut info = png::Info::with_size(pixels.width(), pixels.height());
        info.color_type = png::ColorType::Indexed;
        info.palette = Some(palette.chunks(4).flat_map(|colour| &colour[..3]).copied().collect());
        info.trns = self.has_transparency().then(|| palette.chunks(4).map(|colour| colour[3]).collect());
        info.icc_profile = self.profile.clone().map(Into::into);
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::with_info(&mut bytes, info)?;
        encoder.set_compression(png::Compression::High);
        encoder.set_filter(png::Filter::NoFilter);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&indices)?;
        writer.finish()?;
        Ok(bytes)
    }
}

/// The colours as RGBA and each pixel's index, if there are few enough to lose nothing.
fn exact_palette(pixels: &RgbaImage, most: usize) -> Option<(Vec<u8>, Vec<u8>)> {
    let (mut palette, mut known) = (Vec::new(), HashMap::new());
    let indices = pixels.pixels().map(|pixel| {
        let index = *known.entry(pixel.0).or_insert_with(|| {
            palette.extend(pixel.0);
            palette.len() / 4 - 1
        });
        (index < most).then_some(index as u8)
    });
    let indices = indices.collect::<Option<_>>()?;
    Some((palette, indices))
}
