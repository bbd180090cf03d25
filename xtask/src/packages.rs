//! Installing programs with the system's package manager.

use crate::Result;
use crate::shell::{command, on_path, read, run};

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

/// Something that a task needs of the system.
pub struct Need {
    what: &'static str,
    is_there: bool,
    packages: Box<Packages>,
}

type Packages = dyn Fn(&System) -> &'static [&'static str];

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

/// A program that comes in one of these packages, whose names differ by distribution.
pub fn ensure(program: &str, packages: &'static [&'static str]) -> Result {
    if on_path(program).is_some() { Ok(()) } else { install(program, |_| packages) }
}

/// Names all that is missing, and then installs it.
pub fn ensure_all(needs: &[Need]) -> Result {
    let missing: Vec<_> = needs.iter().filter(|need| !need.is_there).collect();
    if let Some(system) = System::find().filter(|_| !missing.is_empty()) {
        eprintln!("xtask: these are missing, and will be installed with {}:", system.program);
        for need in &missing {
            eprintln!("  {}: {}", need.what, (need.packages)(system).join(", or else "));
        }
    }
    missing.iter().try_for_each(|need| install(need.what, &need.packages))
}

/// Installs the first of the system's packages for `what` that it can.
pub fn install(what: &str, packages: impl Fn(&System) -> &'static [&'static str]) -> Result {
    let system = System::find()
        .ok_or(format!("{what} is missing, and no known package manager is here; install it yourself"))?;
    eprintln!("xtask: installing {what} with {}: {}", system.program, packages(system).join(", or else "));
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

impl Need {
    pub fn new(
        what: &'static str,
        is_there: bool,
        packages: impl Fn(&System) -> &'static [&'static str] + 'static,
    ) -> Self {
        Self { what, is_there, packages: Box::new(packages) }
    }

    /// A program that should be on the `PATH`.
    pub fn program(name: &'static str, packages: &'static [&'static str]) -> Self {
        Self::new(name, on_path(name).is_some(), move |_| packages)
    }
}

impl System {
    fn find() -> Option<&'static Self> {
        SYSTEMS.iter().find(|system| on_path(system.program).is_some())
    }

    fn run(&self, args: &str) -> Result {
        let is_root = || read(&mut command("id", "-u")).is_ok_and(|id| id.trim() == "0");
        if !self.needs_root || is_root() {
            return run(command(self.program, args).env("DEBIAN_FRONTEND", "noninteractive"));
        }
        let sudo = on_path("sudo").ok_or(format!("there is no sudo; as root, run `{} {args}`", self.program))?;
        run(&mut command(sudo, &format!("{} {args}", self.program)))
    }
}
