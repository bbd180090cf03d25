//! Looking at one local image, and editing it.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Identity, Namespace};
use tapline_images::{Edits, MOST_BYTES, Picture};
use tapline_model::text::{size, size_limit};
use tapline_model::{Code, Context as _, Error, ImageFormat, Result, is_default, name_of};

use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::transfer::off_thread;
use crate::{Effect, Group, Spec};

const PREVIEW_SIDE: u32 = 1024;

/// A local PNG, JPEG or WebP image's format and size, with a preview.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ImageInspect {
    /// The file, or an artifact's name.
    path: PathBuf,
}

/// Crop, rotate, flip, resize, adjust and convert a local image, in that order.
///
/// It is first turned upright, as its EXIF data says. The reply has a preview of the result.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ImageEdit {
    /// The file, or an artifact's name.
    path: PathBuf,
    /// The file to write; an artifact when absent.
    output: Option<PathBuf>,
    #[serde(flatten)]
    edits: Edits,
    /// By default as the output's name says, or else as it was.
    format: Option<ImageFormat>,
    /// From 1 to 100 (85). A PNG is lossless unless this is under 100.
    quality: Option<u8>,
    /// Replace the output if it exists.
    #[serde(default)]
    overwrite: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ImageFile {
    pub path: PathBuf,
    pub format: ImageFormat,
    /// Once it is upright.
    pub width: u32,
    pub height: u32,
    pub size: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub transparent: bool,
    /// Its EXIF data turns or mirrors it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reoriented: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub animated: bool,
}

/// Its full path, its bytes and its pixels.
pub(super) fn open(client: &Identity, namespace: &Namespace, path: &Path) -> Result<(PathBuf, Vec<u8>, Picture)> {
    let own = client.files().readable(path);
    let artifact = || namespace.artifacts.get(&path.to_string_lossy()).map(|artifact| artifact.path);
    let path = if own.as_ref().is_ok_and(|own| own.exists()) { own } else { artifact().or(own) }?;
    let read = || {
        let about = path.metadata().or_code(Code::NotFound, "cannot read it")?;
        let bytes = match (about.is_file(), about.len()) {
            (false, _) => return Err(Error::invalid("it is not a file")),
            (_, ..=MOST_BYTES) => std::fs::read(&path).or_code(Code::Storage, "cannot read it")?,
            _ => return Err(Error::new(Code::TooLarge, format!("it is over {}", size_limit(MOST_BYTES)))),
        };
        Picture::decode(&bytes).map(|picture| (path.clone(), bytes, picture))
    };
    read().map_err(|error| error.within(path.display()))
}

pub(super) fn check_still(picture: &Picture) -> Result<()> {
    if picture.animated {
        Err(Error::invalid("it is animated, and all but its first frame would be lost"))
    } else {
        Ok(())
    }
}

/// A person has the file, and needs none.
fn preview(client: &Identity, picture: Picture) -> Result<Option<crate::context::Picture>> {
    if client.is_user() {
        return Ok(None);
    }
    let bytes = picture.within(Some(PREVIEW_SIDE), Some(PREVIEW_SIDE))?.encode(ImageFormat::Jpeg, 80)?;
    Ok(Some(crate::context::Picture { mime: "image/jpeg".into(), base64: BASE64_STANDARD.encode(bytes) }))
}

impl ImageFile {
    pub(super) fn written(path: PathBuf, picture: &Picture, format: ImageFormat, bytes: &[u8]) -> Self {
        let ((width, height), transparent) =
            (picture.size(), format != ImageFormat::Jpeg && picture.has_transparency());
        Self { path, format, width, height, size: bytes.len() as u64, transparent, reoriented: false, animated: false }
    }
}

async fn shown(
    cx: &Context,
    work: impl FnOnce(&Identity, &Namespace) -> Result<(ImageFile, Picture)> + Send + 'static,
) -> Result<ImageFile> {
    let both = |client: &Identity, namespace: &Namespace| {
        work(client, namespace).and_then(|(file, picture)| Ok((file, preview(client, picture)?)))
    };
    let (file, preview) = off_thread(cx, both).await?;
    cx.extras.lock().pictures.extend(preview);
    Ok(file)
}

impl Operation for ImageInspect {
    const SPEC: Spec = Spec::reads("image_inspect", Group::Media).example(r#"{"path":"public/hero.png"}"#);
    type Output = ImageFile;

    async fn run(self, cx: &Context) -> Result<ImageFile> {
        shown(cx, move |client, namespace| {
            let (path, bytes, picture) = open(client, namespace, &self.path)?;
            let Picture { format, reoriented, animated, .. } = picture;
            Ok((ImageFile { reoriented, animated, ..ImageFile::written(path, &picture, format, &bytes) }, picture))
        })
        .await
    }
}

impl ImageEdit {
    fn format(&self) -> Result<Option<ImageFormat>> {
        let Some(extension) = self.output.as_deref().and_then(Path::extension) else { return Ok(self.format) };
        let extension = extension.to_string_lossy().to_lowercase();
        match (serde_json::from_value(extension.clone().into()).ok(), self.format) {
            (Some(named), Some(asked)) if named != asked => {
                Err(Error::invalid(format!("format is {}, but the output ends in .{extension}", name_of(&asked))))
            }
            (None, None) => {
                Err(Error::invalid(format!("a .{extension} file cannot be written")).hint("use .png, .jpg or .webp"))
            }
            (named, asked) => Ok(named.or(asked)),
        }
    }
}

impl Operation for ImageEdit {
    const SPEC: Spec = Spec::destroys("image_edit", Group::Media)
        .in_flows()
        .positional(2)
        .example(r#"{"path":"hero.png","output":"tapline/hero.webp","width":1280,"height":720,"fit":"cover"}"#);
    type Output = ImageFile;

    fn effect(&self) -> Effect {
        crate::transfer::effect(self.output.is_some(), self.overwrite)
    }

    fn check(&self, cx: &Context) -> Result<()> {
        self.output.iter().try_for_each(|output| cx.client.files().check_write(output))?;
        self.format().and_then(|_| self.edits.check()).and_then(|()| check_range("quality", self.quality, 1, 100))
    }

    async fn run(self, cx: &Context) -> Result<ImageFile> {
        shown(cx, move |client, namespace| {
            let (.., picture) = open(client, namespace, &self.path)?;
            let picture = check_still(&picture).and_then(|()| picture.edited(&self.edits))?;
            let format = self.format()?.unwrap_or(picture.format);
            let bytes =
                picture.encode(format, self.quality.unwrap_or(if format == ImageFormat::Png { 100 } else { 85 }))?;
            let path = match &self.output {
                Some(output) => client.files().write_whole(output, &bytes, |_| self.overwrite)?,
                None => namespace.artifacts.save("image", &name_of(&format), &bytes)?.path,
            };
            Ok((ImageFile::written(path, &picture, format, &bytes), picture))
        })
        .await
    }
}

impl Output for ImageFile {
    fn render(&self, out: &mut Text) {
        let remarks = [
            (self.transparent, ", with transparency"),
            (self.reoriented, ", as its EXIF data turns it"),
            (self.animated, ", animated"),
        ];
        let remarks: String = remarks.into_iter().filter_map(|(holds, remark)| holds.then_some(remark)).collect();
        say!(
            out,
            "{} {}×{}{remarks}, {}: {}",
            name_of(&self.format),
            self.width,
            self.height,
            size(self.size),
            self.path.display()
        );
    }
}
