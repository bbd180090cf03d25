//! Where each browser that tapline can drive is installed, and keeps its profile, on each system.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use tapline_model::{Code, Error, Result};

struct Known {
    name: &'static str,
    commands: &'static [&'static str],
    /// The application's name on macOS.
    app: &'static str,
    /// Its folder and program under Program Files or the local application data.
    windows: (&'static str, &'static str),
    /// The profile folder under the configuration folder of Linux, and of macOS.
    profiles: [&'static str; 2],
}

/// In order of preference.
const KNOWN: &[Known] = &[
    Known {
        name: "chrome",
        commands: &["google-chrome", "google-chrome-stable", "/opt/google/chrome/chrome"],
        app: "Google Chrome",
        windows: ("Google/Chrome", "chrome.exe"),
        profiles: ["google-chrome", "Google/Chrome"],
    },
    Known {
        name: "chromium",
        commands: &["chromium", "chromium-browser", "/snap/bin/chromium"],
        app: "Chromium",
        windows: ("Chromium", "chrome.exe"),
        profiles: ["chromium", "Chromium"],
    },
    Known {
        name: "edge",
        commands: &["microsoft-edge", "microsoft-edge-stable", "/opt/microsoft/msedge/msedge"],
        app: "Microsoft Edge",
        windows: ("Microsoft/Edge", "msedge.exe"),
        profiles: ["microsoft-edge", "Microsoft Edge"],
    },
    Known {
        name: "brave",
        commands: &["brave-browser", "brave", "/opt/brave.com/brave/brave"],
        app: "Brave Browser",
        windows: ("BraveSoftware/Brave-Browser", "brave.exe"),
        profiles: ["BraveSoftware/Brave-Browser", "BraveSoftware/Brave-Browser"],
    },
    Known {
        name: "vivaldi",
        commands: &["vivaldi", "vivaldi-stable", "/opt/vivaldi/vivaldi"],
        app: "Vivaldi",
        windows: ("Vivaldi", "vivaldi.exe"),
        profiles: ["vivaldi", "Vivaldi"],
    },
    Known {
        name: "canary",
        commands: &["google-chrome-canary", "google-chrome-unstable"],
        app: "Google Chrome Canary",
        windows: ("Google/Chrome SxS", "chrome.exe"),
        profiles: ["google-chrome-canary", "Google/Chrome Canary"],
    },
];

impl Known {
    fn candidates(&self) -> Vec<PathBuf> {
        if cfg!(target_os = "macos") {
            let program = format!("Applications/{0}.app/Contents/MacOS/{0}", self.app);
            [Some("/".into()), std::env::home_dir()].into_iter().flatten().map(|root| root.join(&program)).collect()
        } else if cfg!(windows) {
            let (folder, program) = self.windows;
            let roots = ["LOCALAPPDATA", "ProgramFiles", "ProgramFiles(x86)"].into_iter().filter_map(std::env::var_os);
            roots.map(|root| Path::new(&root).join(folder).join("Application").join(program)).collect()
        } else {
            self.commands.iter().map(PathBuf::from).collect()
        }
    }

    fn profile_folder(&self) -> Option<PathBuf> {
        Some(if cfg!(target_os = "macos") {
            std::env::home_dir()?.join("Library/Application Support").join(self.profiles[1])
        } else if cfg!(windows) {
            Path::new(&std::env::var_os("LOCALAPPDATA")?).join(self.windows.0).join("User Data")
        } else {
            etcetera::choose_base_strategy().ok()?.config_dir().join(self.profiles[0])
        })
    }
}

pub(crate) fn profile_folders() -> impl Iterator<Item = PathBuf> {
    KNOWN.iter().filter_map(Known::profile_folder)
}

/// The program for `wanted`: a browser's name, a command or a path. With none, the first browser that is installed.
/// Commands are looked up in `path`, which is the client's `PATH`.
pub fn find_executable(wanted: Option<&str>, path: Option<&str>) -> Result<PathBuf> {
    let candidates: Vec<PathBuf> = match wanted {
        None => KNOWN.iter().flat_map(Known::candidates).collect(),
        Some(wanted) => match KNOWN.iter().find(|known| known.name.eq_ignore_ascii_case(wanted)) {
            Some(known) => known.candidates(),
            None => vec![wanted.into()],
        },
    };
    candidates.iter().find_map(|candidate| which::which_in(candidate, path, "/").ok()).ok_or_else(|| {
        let names = KNOWN.iter().map(|known| known.name).collect::<Vec<_>>().join(", ");
        let message = match wanted {
            Some(wanted) => format!("the browser {wanted} was not found, or is not a program"),
            None => "no Chrome, Chromium, Edge, Brave or Vivaldi was found".to_owned(),
        };
        let hint = format!("install one, or set --browser or TAPLINE_BROWSER to its path or to one of {names}");
        let confined = super::confined::way_to_unfound().filter(|_| wanted.is_none());
        Error::new(Code::NoBrowser, message).hint(confined.map_or(hint, str::to_owned))
    })
}
