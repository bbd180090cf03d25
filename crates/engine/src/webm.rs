//! A WebM video from a tab's frames, through ffmpeg.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tapline_browser::ScreenFrame;
use tapline_model::{Code, Context, Error, Result};

use crate::program::run_logged;
use crate::scratch::Scratch;
use crate::{Identity, Unfinished};

const PER_SECOND: f64 = 15.0;

/// The frames so far, in a temporary folder.
pub struct Reel {
    ffmpeg: PathBuf,
    scratch: Scratch,
    /// When the first came, by the browser's clock and by ours.
    first: Option<(f64, Instant)>,
    /// For each slot of the video that has a frame, when that was painted. The latest one of a slot stays.
    slots: BTreeMap<u64, f64>,
}

impl Reel {
    pub fn new(client: &Identity) -> Result<Self> {
        let ffmpeg = client.find_program("ffmpeg", client.settings.ffmpeg.as_deref()).ok_or_else(|| {
            Error::new(Code::NotFound, "WebM needs ffmpeg, which was not found")
                .hint("install it (apt install ffmpeg, brew install ffmpeg, winget install ffmpeg), name it with --ffmpeg, or record mp4")
        })?;
        Ok(Self { ffmpeg, scratch: Scratch::new()?, first: None, slots: BTreeMap::new() })
    }

    pub fn add(&mut self, ScreenFrame { jpeg, at }: ScreenFrame) -> Result<()> {
        let slot = ((at - self.first.get_or_insert((at, Instant::now())).0) * PER_SECOND) as u64;
        if self.slots.get(&slot).is_some_and(|kept| *kept > at) {
            return Ok(());
        }
        self.slots.insert(slot, at);
        std::fs::write(self.scratch.path().join(format!("{slot}.jpg")), jpeg)
            .or_code(Code::Storage, "cannot keep a frame")
    }

    /// The last frame lasts until now.
    pub async fn encode(self, client: &Identity, into: &Path) -> Result<()> {
        let (_, began) = self.first.ok_or_else(|| Error::new(Code::Browser, "the tab gave no frame"))?;
        let slots: Vec<u64> = self.slots.keys().copied().collect();
        let end = ((began.elapsed().as_secs_f64() * PER_SECOND) as u64).max(slots[slots.len() - 1] + 1);
        let lasts =
            |(slot, next): (&u64, &u64)| format!("file {slot}.jpg\nduration {}\n", (next - slot) as f64 / PER_SECOND);
        // ffmpeg heeds a duration only if a file follows.
        let list = slots.iter().zip(slots[1..].iter().chain([&end])).map(lasts).collect::<String>()
            + &format!("file {}.jpg\n", slots[slots.len() - 1]);
        std::fs::write(self.scratch.path().join("frames"), list).or_code(Code::Storage, "cannot list the frames")?;
        let length = Duration::from_secs_f64(end as f64 / PER_SECOND).as_millis();
        let flags = format!(
            "-y -nostdin -v error -f concat -i frames -t {length}ms -r {PER_SECOND} -pix_fmt yuv420p -c:v libvpx -deadline realtime -cpu-used 8 -crf 10 -b:v 2M -f webm"
        );
        let mut command = client.command(&self.ffmpeg);
        command.args(flags.split(' ')).arg(into).current_dir(self.scratch.path());
        match run_logged(&mut command, &self.scratch.path().join("log")).await? {
            (true, _) => Ok(()),
            (false, printed) => Err(Error::new(Code::ScriptFailed, format!("ffmpeg failed\n{printed}"))),
        }
    }
}

/// Makes `sound` the video's own track, with neither encoded again. False if there is no ffmpeg to do it.
pub async fn add_sound(client: &Identity, video: &Path, sound: &Path, replacement: Unfinished) -> Result<bool> {
    let Some(ffmpeg) = client.find_program("ffmpeg", client.settings.ffmpeg.as_deref()) else { return Ok(false) };
    let scratch = Scratch::new()?;
    let joined = scratch.path().join("joined").with_extension(video.extension().unwrap_or_default());
    let mut command = client.command(ffmpeg);
    command.args(["-nostdin", "-v", "error", "-i"]).arg(video).arg("-i").arg(sound);
    command.args(["-c", "copy", "-strict", "experimental"]).arg(&joined);
    match run_logged(&mut command, &scratch.path().join("log")).await? {
        (true, _) => {
            tokio::fs::copy(joined, replacement.path()).await.or_code(Code::Storage, "cannot keep the video")?;
            replacement.finish().map(|_| true)
        }
        (false, printed) => Err(Error::new(Code::ScriptFailed, format!("ffmpeg failed\n{printed}"))),
    }
}
