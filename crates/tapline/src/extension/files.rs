//! The extension's files, embedded, and the two forms that they are handed out in.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde_json::{Map, Value, json};
use tapline_engine::{Files, WriteOptions};
use tapline_model::{Code, Context, Result};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_bytes!(concat!("../../../../extension/", $name)))),*]
    };
}

const FILES: &[(&str, &[u8])] = embed![
    "audio.js",
    "background.js",
    "blank.js",
    "channel.js",
    "cursor.js",
    "guard.js",
    "icons/128.png",
    "icons/16.png",
    "icons/32.png",
    "icons/48.png",
    "link.js",
    "manifest.json",
    "options.js",
    "pages/audio.html",
    "pages/audio.js",
    "pages/options.html",
    "pages/options.js",
    "pages/page.js",
    "pages/popup.html",
    "pages/popup.js",
    "pages/style.css",
    "profiler.js",
    "refusals.js",
    "relay.js",
    "signals.js",
    "substitutes.js",
    "tabs.js",
];

/// With the port beside it, an extension that is not paired yet can say that it is there.
pub(super) fn unpack(folder: &Path, port: u16) -> Result<()> {
    let port = json!({ "port": port }).to_string();
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.join(name);
        // The browser may be reading it.
        if fs::read(&path).is_ok_and(|there| there == bytes) {
            return Ok(());
        }
        Files::anywhere(folder).write_whole(&path, bytes, |_| true).map(drop)
    };
    FILES.iter().try_for_each(|(name, bytes)| write(name, bytes))?;
    write("port.json", port.as_bytes())
}

/// A store refuses a manifest with a `key`, and gives the extension an id of its own.
pub(super) fn zip(path: &Path) -> Result<()> {
    let write = |file: &mut File| {
        let mut archive = ZipWriter::new(file);
        for &(name, bytes) in FILES {
            archive.start_file(name, SimpleFileOptions::default())?;
            if name == "manifest.json" {
                let mut manifest: Map<String, Value> = serde_json::from_slice(bytes)?;
                manifest.shift_remove("key");
                serde_json::to_writer_pretty(&mut archive, &manifest)?;
            } else {
                archive.write_all(bytes)?;
            }
        }
        archive.finish()?;
        io::Result::Ok(())
    };
    let path = std::path::absolute(path).or_code(Code::Storage, path.display())?;
    match Files::anywhere(&path).write_with(&path, WriteOptions::default(), write) {
        Err(error) if error.code == Code::Exists => Err(error.hint("remove it, or name another file")),
        written => written.map(drop),
    }
}
