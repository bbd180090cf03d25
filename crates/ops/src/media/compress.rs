//! Making many images smaller. One that fails does not stop the rest.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Identity, Namespace};
use tapline_model::text::{count, inline, size};
use tapline_model::{ImageFormat, Result, is_default, name_of};
use tapline_proof::step::Outcome;

use super::images::{ImageFile, check_still, open};
use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::transfer::off_thread;
use crate::{Effect, Group, Spec};

const MOST_FILES: usize = 100;

/// Compress up to 100 local images to a quality or a size, with a result for each.
///
/// A PNG gets a palette of at most 256 colours. One that would only grow is copied as it is.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ImageCompress {
    /// The files.
    paths: Vec<PathBuf>,
    /// The folder to write to, under their own names; artifacts when absent.
    folder: Option<PathBuf>,
    /// From 1 to 100 (80). With `target_kb`, the most.
    quality: Option<u8>,
    /// Lower the quality until each is at most this many times 1,000 bytes.
    target_kb: Option<u32>,
    /// Shrink any that is wider.
    max_width: Option<u32>,
    /// Shrink any that is taller.
    max_height: Option<u32>,
    /// Convert to this.
    format: Option<ImageFormat>,
    /// Replace a file of the same name. Otherwise the new one gets a number.
    #[serde(default)]
    overwrite: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Compressed {
    files: Vec<CompressedFile>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct CompressedFile {
    path: PathBuf,
    size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<ImageFile>,
    /// Absent if it was copied as it is.
    #[serde(skip_serializing_if = "is_default")]
    quality: Option<u8>,
    /// With `target_kb`.
    #[serde(skip_serializing_if = "is_default")]
    reached: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    error: Option<String>,
}

impl ImageCompress {
    /// `written` are this call's outputs so far, which it never replaces.
    fn one(
        &self,
        client: &Identity,
        namespace: &Namespace,
        given: &Path,
        written: &[PathBuf],
    ) -> Result<CompressedFile> {
        let (path, original, picture) = open(client, namespace, given)?;
        let is_upright = !picture.reoriented;
        let (before, format) = (picture.size(), self.format.unwrap_or(picture.format));
        let picture = check_still(&picture).and_then(|()| picture.within(self.max_width, self.max_height))?;
        let target = self.target_kb.map(|kb| kb as usize * 1000);
        let (bytes, quality) =
            picture.encode_within(format, self.quality.unwrap_or(80), target.unwrap_or(usize::MAX))?;
        // Without its EXIF data, a file that was stored on its side would stay there.
        let may_be_copied = is_upright && (picture.size(), format) == (before, picture.format);
        let copy = if may_be_copied { tapline_images::without_metadata(&original) } else { None };
        let copy = copy.filter(|copy| copy.len() <= bytes.len());
        let only_grew = copy.is_some();
        let bytes = copy.as_ref().unwrap_or(&bytes);
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let own = path.extension().filter(|_| format == picture.format).map(|own| own.to_string_lossy().into_owned());
        let extension = own.unwrap_or_else(|| name_of(&format));
        let output = match &self.folder {
            None => namespace.artifacts.save(&stem, &extension, bytes)?.path,
            Some(folder) => {
                let numbers = std::iter::once(String::new()).chain((2..).map(|number| format!("-{number}")));
                let mut names =
                    numbers.map(|number| client.files().resolved(&folder.join(format!("{stem}{number}.{extension}"))));
                // Nor does it replace another of its inputs.
                let is_input = |name: &PathBuf| {
                    *name != path && self.paths.iter().any(|input| client.files().resolved(input) == *name)
                };
                let free =
                    names.find(|name| !name.exists() || (self.overwrite && !written.contains(name) && !is_input(name)));
                client.files().write_whole(&free.expect("numbers never end"), bytes, |_| self.overwrite)?
            }
        };
        Ok(CompressedFile {
            path: given.into(),
            size: original.len() as u64,
            output: Some(ImageFile::written(output, &picture, format, bytes)),
            quality: (!only_grew).then_some(quality),
            reached: target.map(|most| bytes.len() <= most),
            error: None,
        })
    }
}

impl Operation for ImageCompress {
    const SPEC: Spec = Spec::destroys("image_compress", Group::Media)
        .in_flows()
        .example(r#"{"paths":["a.png","b.jpg"],"folder":"tapline/small","target_kb":200}"#);
    type Output = Compressed;

    fn effect(&self) -> Effect {
        crate::transfer::effect(self.folder.is_some(), self.overwrite)
    }

    fn check(&self, cx: &Context) -> Result<()> {
        crate::arguments::check_count("paths", self.paths.len(), 1, MOST_FILES)?;
        self.folder.iter().try_for_each(|folder| cx.client.files().check_write(folder))?;
        let sizes = [("target_kb", self.target_kb), ("max_width", self.max_width), ("max_height", self.max_height)];
        sizes.into_iter().try_for_each(|(name, value)| check_range(name, value, 1, 1_000_000))?;
        check_range("quality", self.quality, 1, 100)
    }

    async fn run(self, cx: &Context) -> Result<Compressed> {
        let (this, mut files) = (Arc::new(self), Vec::<CompressedFile>::new());
        for (index, path) in this.paths.iter().enumerate() {
            cx.report(index as u64, this.paths.len() as u64, path.display().to_string());
            let written: Vec<_> = files.iter().filter_map(|file| Some(file.output.as_ref()?.path.clone())).collect();
            let own = this.clone();
            let done =
                off_thread(cx, move |client, namespace| own.one(client, namespace, &own.paths[index], &written)).await;
            files.push(done.unwrap_or_else(|error| CompressedFile {
                path: path.clone(),
                error: Some(error.message),
                ..Default::default()
            }));
        }
        Ok(Compressed { files })
    }
}

impl Output for Compressed {
    fn render(&self, out: &mut Text) {
        let done: Vec<_> = self.files.iter().filter_map(|file| Some((file, file.output.as_ref()?))).collect();
        let (before, after) =
            (done.iter().map(|(file, _)| file.size).sum(), done.iter().map(|(_, output)| output.size).sum());
        let folder = done
            .first()
            .and_then(|(_, output)| output.path.parent())
            .map(|folder| format!(", in {}", folder.display()));
        say!(
            out,
            "{} of {}: {} → {}{}",
            done.len(),
            count(self.files.len(), "image"),
            size(before),
            size(after),
            folder.unwrap_or_default()
        );
        for file in &self.files {
            let name = inline(&file.path.to_string_lossy(), 200);
            file.error.iter().for_each(|error| say!(out, "! {name} failed: {}", inline(error, 400)));
            let Some(output) = &file.output else { continue };
            let how = file.quality.map_or("not encoded again".into(), |quality| format!("quality {quality}"));
            let (alarm, missed) = if file.reached == Some(false) {
                ("! ", ", over the target; shrink it with max_width")
            } else {
                ("", "")
            };
            let written = inline(&output.path.file_name().unwrap_or_default().to_string_lossy(), 200);
            say!(
                out,
                "{alarm}{name} {} → {written} {}, {}×{}, {how}{missed}",
                size(file.size),
                size(output.size),
                output.width,
                output.height
            );
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::failed_if(self.files.iter().any(|file| file.error.is_some()))
    }
}
