//! Browsers that are installed, but that tapline cannot start as it does others: Windows' from WSL, and Snap's and
//! Flatpak's, which are confined.

use std::path::Path;

const FROM_WSL: &str = "from WSL, a Windows browser cannot be launched: install Chromium in WSL, or load tapline's \
    extension into your own browser (`tapline extension`)";
const SNAP: &str = "a Snap cannot reach hidden folders or the system's temporary one: set TAPLINE_HOME and TMPDIR to \
    folders in your home whose names have no dot, or install a browser that is no Snap";
const FLATPAK: &str = "a Flatpak cannot be launched over a pipe: start it with --remote-debugging-port=9222 and a \
    --user-data-dir, and pass --attach 9222; or load tapline's extension into it (`tapline extension`)";
const FLATPAK_IDS: [&str; 4] =
    ["com.google.Chrome", "org.chromium.Chromium", "com.microsoft.Edge", "com.brave.Browser"];

/// The way out, if it is such a browser that has not started.
pub(super) fn way_out(executable: &Path) -> Option<&'static str> {
    let path = executable.to_string_lossy();
    // Ubuntu's `chromium-browser` is a script that starts the Snap.
    let is_snap =
        path.starts_with("/snap/") || (path.ends_with("chromium-browser") && Path::new("/snap/bin/chromium").exists());
    if cfg!(target_os = "linux") && path.to_lowercase().ends_with(".exe") {
        Some(FROM_WSL)
    } else if path.contains("flatpak") {
        Some(FLATPAK)
    } else {
        is_snap.then_some(SNAP)
    }
}

/// The same, where no browser was found.
pub(super) fn way_to_unfound() -> Option<&'static str> {
    let roots = [Some("/var/lib".into()), std::env::home_dir().map(|home| home.join(".local/share"))];
    let has_flatpak =
        |root: &std::path::PathBuf| FLATPAK_IDS.iter().any(|id| root.join("flatpak/app").join(id).exists());
    if std::env::var_os("WSL_DISTRO_NAME").is_some() {
        Some(FROM_WSL)
    } else {
        roots.iter().flatten().any(has_flatpak).then_some(FLATPAK)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn each_kind_has_its_way_out_and_an_ordinary_browser_none() {
        let paths =
            ["/mnt/c/Program Files/chrome.exe", "/snap/bin/chromium", "/var/lib/flatpak/exports/bin/com.google.Chrome"];
        assert_eq!(paths.map(|path| way_out(path.as_ref())), [Some(FROM_WSL), Some(SNAP), Some(FLATPAK)]);
        assert_eq!(way_out("/usr/bin/chromium".as_ref()), None);
    }
}
