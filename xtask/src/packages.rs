//! Installing programs with the system's package manager.

use crate::Result;
use crate::shell::{command, on_path, read, run, succeeds};

pub struct System {
    program: &'static str,
    /// Fetches the package lists, which a fresh machine lacks.
    refresh: Option<&'static str>,
    install: &'static str,
    needs_root: bool,
    /// What to install for each program. Where there are several, they are alternatives.
    pub browser: &'static [&'static str],
    pub node: &'static [&'static str],
    pub java: &'static [&'static str],
}

const LINUX: System = System {
    program: "",
    refresh: None,
    install: "",
    needs_root: true,
    browser: &["chromium"],
    node: &["nodejs npm"],
    java: &[],
};

const SYSTEMS: &[System] = &[
    System {
        program: "apt-get",
        refresh: Some("update"),
        install: "install -y --no-install-recommends",
        browser: &["chromium fonts-liberation", "chromium-browser"],
        java: &["default-jdk-headless"],
        ..LINUX
    },
    System {
        program: "dnf",
        install: "install -y",
        java: &["java-21-openjdk-devel", "java-latest-openjdk-devel"],
        ..LINUX
    },
    System { program: "pacman", install: "-Sy --needed --noconfirm", java: &["jdk-openjdk"], ..LINUX },
    System {
        program: "zypper",
        install: "--non-interactive install",
        node: &["nodejs-default npm-default"],
        java: &["java-21-openjdk-devel"],
        ..LINUX
    },
    System { program: "apk", install: "add --no-cache", java: &["openjdk21-jdk"], ..LINUX },
    System {
        program: "brew",
        refresh: None,
        install: "install",
        needs_root: false,
        // Homebrew's Chromium is unsigned, and macOS refuses to start it.
        browser: &["--cask google-chrome"],
        node: &["node"],
        java: &["--cask temurin"],
    },
    System {
        program: "winget",
        refresh: None,
        install: "install --exact --silent --accept-package-agreements --accept-source-agreements --id",
        needs_root: false,
        browser: &["Google.Chrome"],
        node: &["OpenJS.NodeJS.LTS"],
        java: &["EclipseAdoptium.Temurin.21.JDK"],
    },
];

/// The real WireMock runs on it. A test compiles a program against WireMock's client, so it takes a JDK.
pub fn ensure_java() -> Result {
    // macOS has a `javac` that only says where to get one.
    let works = || succeeds(&mut command("javac", "-version"));
    if !works() {
        install("Java", |system| system.java)?;
    }
    if works() { Ok(()) } else { Err("javac is still not on PATH; open a new terminal and try again".into()) }
}

/// A program that comes in one of these packages, whose names differ by distribution.
pub fn ensure(program: &str, packages: &'static [&'static str]) -> Result {
    if on_path(program).is_some() { Ok(()) } else { install(program, |_| packages) }
}

/// The real clients and peers of the tests.
pub fn ensure_test_programs() -> Result {
    ensure_java()?;
    let same: [&[&str]; 5] = [&["curl"], &["git"], &["openssl"], &["python3"], &["unzip"]];
    same.into_iter().try_for_each(|name| ensure(name[0], name))?;
    ensure("ffprobe", &["ffmpeg", "ffmpeg-free"])?;
    if cfg!(target_os = "linux") {
        ensure("certutil", &["libnss3-tools", "nss-tools", "nss"])?;
        ensure("chromedriver", &["chromium-driver", "chromedriver", "chromium-chromedriver"])?;
        ensure("prlimit", &["util-linux"])?;
        ensure("Xvfb", &["xvfb", "xorg-x11-server-Xvfb", "xorg-server-xvfb"])?;
        if !succeeds(&mut command("gsettings", "list-keys org.gnome.system.proxy")) {
            install("gsettings", |_| &["libglib2.0-bin gsettings-desktop-schemas", "gsettings-desktop-schemas"])?;
        }
    } else {
        ensure("chromedriver", &["--cask chromedriver", "Chromium.ChromeDriver"])?;
    }
    Ok(())
}

/// Installs the first of the system's packages for `what` that it can.
pub fn install(what: &str, packages: impl Fn(&System) -> &'static [&'static str]) -> Result {
    let system = SYSTEMS.iter().find(|system| on_path(system.program).is_some());
    let system =
        system.ok_or(format!("{what} is missing, and no known package manager is here; install it yourself"))?;
    eprintln!("xtask: {what} is missing; installing it with {}", system.program);
    // One unreachable source fails the refresh, though the others may have what we need.
    if let Some(Err(error)) = system.refresh.map(|refresh| system.run(refresh)) {
        eprintln!("xtask: {error}; trying to install anyway");
    }
    let mut outcome = Ok(());
    for names in packages(system) {
        outcome = system.run(&format!("{} {names}", system.install));
        if outcome.is_ok() {
            break;
        }
    }
    outcome.map_err(|error| format!("{what} could not be installed: {error}").into())
}

impl System {
    fn run(&self, args: &str) -> Result {
        let is_root = || read(&mut command("id", "-u")).is_ok_and(|id| id.trim() == "0");
        if !self.needs_root || is_root() {
            return run(command(self.program, args).env("DEBIAN_FRONTEND", "noninteractive"));
        }
        let sudo = on_path("sudo").ok_or(format!("there is no sudo; as root, run `{} {args}`", self.program))?;
        run(&mut command(sudo, &format!("{} {args}", self.program)))
    }
}
