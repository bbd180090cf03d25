//! Changing what a file holds beside its pixels, without encoding them again.

use img_parts::jpeg::markers;
use img_parts::webp::{CHUNK_XMP, WebP};
use img_parts::{Bytes, DynImage, ImageEXIF, ImageICC};

/// The file without its EXIF data, XMP, captions and comments, which can tell where and by whom it was made. `None`
/// if it cannot be taken apart.
pub fn without_metadata(file: &[u8]) -> Option<Vec<u8>> {
    let mut image = DynImage::from_bytes(Bytes::copy_from_slice(file)).ok()??;
    match &mut image {
        DynImage::Jpeg(jpeg) => jpeg.segments_mut().retain(|segment| match segment.marker() {
            // These two say how to read the colours.
            markers::APP2 => segment.contents().starts_with(b"ICC_PROFILE"),
            markers::APP14 => true,
            markers::APP1..=markers::APP15 | markers::COM => false,
            _ => true,
        }),
        DynImage::Png(png) => {
            png.chunks_mut().retain(|chunk| !matches!(&chunk.kind(), b"eXIf" | b"tEXt" | b"zTXt" | b"iTXt" | b"tIME"));
        }
        DynImage::WebP(webp) => {
            webp.remove_chunks_by_id(CHUNK_XMP);
            // This also brings the header's flags up to date.
            webp.set_exif(None);
        }
    }
    Some(image.encoder().bytes().into())
}

pub(crate) fn webp_with_profile(file: Vec<u8>, profile: &[u8]) -> img_parts::Result<Vec<u8>> {
    let mut webp = WebP::from_bytes(file.into())?;
    webp.set_icc_profile(Some(Bytes::copy_from_slice(profile)));
    Ok(webp.encoder().bytes().into())
}

#[cfg(test)]
mod tests {
    use image::{Rgba, RgbaImage};
    use tapline_model::ImageFormat;

    use super::*;
    use crate::Picture;

    #[test]
    fn exif_data_goes_and_the_pixels_and_the_colour_profile_stay() {
        let profile = [&[0; 16][..], b"RGB ", &[7; 120]].concat();
        for (format, alpha) in
            [(ImageFormat::Jpeg, 255), (ImageFormat::Png, 99), (ImageFormat::Webp, 255), (ImageFormat::Webp, 99)]
        {
            let pixels = RgbaImage::from_pixel(8, 8, Rgba([200, 10, 10, alpha])).into();
            let picture =
                Picture { pixels, profile: Some(profile.clone()), format, reoriented: false, animated: false };
            let mut image = DynImage::from_bytes(picture.encode(format, 100).unwrap().into()).unwrap().unwrap();
            image.set_exif(Some(Bytes::from_static(b"MM\0*\0\0\0\x08\0\0 taken at home")));
            let tagged = image.encoder().bytes();

            let bare = without_metadata(&tagged).unwrap();
            assert!(
                String::from_utf8_lossy(&tagged).contains("at home")
                    && !String::from_utf8_lossy(&bare).contains("at home")
            );
            let decoded = Picture::decode(&bare).unwrap();
            assert!(decoded.pixels == Picture::decode(&tagged).unwrap().pixels, "{format:?}");
            assert_eq!(
                (decoded.profile.as_ref(), decoded.has_transparency()),
                (Some(&profile), alpha < 255),
                "{format:?}"
            );
        }
    }
}
