//! Turning the files that a process names into places in the project, with their lines of code.

use std::path::{Component, Path, PathBuf};

use tapline_model::Frame;
use tapline_sources::lines::excerpt;

/// Folders of other people's code, for every language whose traces are read.
const LIBRARY_FOLDERS: [&str; 11] = [
    "node_modules",
    "site-packages",
    "dist-packages",
    "vendor",
    "gems",
    ".cargo",
    ".rustup",
    "rustc",
    ".nuget",
    ".yarn",
    ".pyenv",
];
/// Only these are read for a line of code, since anything can be printed to look like a frame.
const SOURCE_ENDINGS: [&str; 19] = [
    "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "py", "java", "kt", "scala", "go", "rb", "php", "cs", "fs",
    "vb", "rs",
];
/// The JVM names a file by its package alone.
const SOURCE_ROOTS: [&str; 5] = ["", "src/main/java", "src/main/kotlin", "src/main/scala", "src"];
const MOST_FILE_BYTES: u64 = 2 << 20;

pub(crate) struct Places {
    project: PathBuf,
    working_directory: PathBuf,
}

impl Places {
    pub(crate) fn new(project: &Path, working_directory: &Path) -> Self {
        Self { project: project.to_owned(), working_directory: working_directory.to_owned() }
    }

    /// For a frame whose preload has said whose code it is, and given its line.
    pub(crate) fn shorten(&self, frame: &mut Frame) {
        if let Ok(within) = Path::new(&frame.url).strip_prefix(&self.project) {
            frame.url = within.to_string_lossy().replace('\\', "/");
        }
    }

    /// A command line without the project's path.
    pub(crate) fn relative(&self, text: &str) -> String {
        match self.project.parent() {
            Some(_) => text.replace(&format!("{}{}", self.project.display(), std::path::MAIN_SEPARATOR), ""),
            None => text.to_owned(),
        }
    }

    /// For a stack that was printed.
    pub(crate) fn resolve(&self, stack: &mut [Frame]) {
        for frame in stack.iter_mut() {
            if let Some(path) = url::Url::parse(&frame.url).ok().and_then(|url| url.to_file_path().ok()) {
                frame.url = path.to_string_lossy().into_owned();
            }
            if let Some(found) = self.find(&frame.url).filter(|_| !frame.library) {
                frame.url = found.to_string_lossy().into_owned();
            }
            self.shorten(frame);
            frame.library |= is_library(&frame.url);
        }
        if let Some(frame) = stack.iter_mut().find(|frame| !frame.library)
            && frame.code.is_none()
        {
            frame.code = self.line(frame);
        }
    }

    fn find(&self, file: &str) -> Option<PathBuf> {
        let file = Path::new(file.trim_start_matches("./"));
        if file.is_absolute() {
            return None;
        }
        let bases = [&self.working_directory, &self.project];
        bases.iter().flat_map(|base| SOURCE_ROOTS.map(|root| base.join(root).join(file))).find(|path| path.is_file())
    }

    fn line(&self, frame: &Frame) -> Option<String> {
        let within = Path::new(&frame.url);
        let is_source = SOURCE_ENDINGS.contains(&within.extension()?.to_str()?);
        let is_inside = within.components().all(|part| matches!(part, Component::Normal(_)));
        let path = self.project.join(within);
        if !is_source || !is_inside || path.metadata().ok()?.len() > MOST_FILE_BYTES {
            return None;
        }
        let bytes = std::fs::read(path).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let line = text.trim_start_matches('\u{feff}').lines().nth((frame.line as usize).checked_sub(1)?)?;
        Some(excerpt(line, frame.column))
    }
}

/// `file` is relative if it is in the project.
fn is_library(file: &str) -> bool {
    let is_system =
        ["/usr/", "/opt/", "/nix/", "node:", "<", "[", "internal/"].iter().any(|start| file.starts_with(start));
    let is_installed = ["/lib/python", "/lib/ruby/", "/pkg/mod/"].iter().any(|part| file.contains(part));
    is_system || is_installed || file.split(['/', '\\']).any(|name| LIBRARY_FOLDERS.contains(&name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_source_file_of_the_project_is_quoted() {
        let project = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(project.path().join("src/main/java/shop")).unwrap();
        std::fs::write(project.path().join("src/main/java/shop/Cart.java"), "\u{feff}  first();\r\n").unwrap();
        std::fs::write(project.path().join(".env"), "PLAIN=1").unwrap();
        let resolved = |url: &str, line| {
            let mut stack = [Frame { url: url.into(), line, ..Frame::default() }];
            Places::new(project.path(), project.path()).resolve(&mut stack);
            let [Frame { url, code, library, .. }] = stack;
            (url, code, library)
        };
        assert_eq!(
            resolved("shop/Cart.java", 1),
            ("src/main/java/shop/Cart.java".into(), Some("first();".into()), false)
        );
        assert_eq!(resolved("shop/Cart.java", 9).1, None);
        assert_eq!(resolved(".env", 1).1, None);
        assert!(resolved("vendor/lib/Db.php", 1).2 && resolved("node:internal/timers", 1).2);
    }
}
