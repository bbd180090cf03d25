//! Videos, PDFs and images.

mod compress;
mod images;
mod pdf;
mod record;
mod recordings;

pub(crate) use compress::ImageCompress;
pub(crate) use images::{ImageEdit, ImageInspect};
pub(crate) use pdf::Pdf;
pub(crate) use record::{RecordStart, RecordStop};
pub(crate) use recordings::Recordings;
