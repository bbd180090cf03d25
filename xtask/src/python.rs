//! Making sure of a Python with the packages that the Python preload is tested against.

use std::fs;
use std::path::{Path, PathBuf};

use crate::shell::{binaries, command, on_path, root, run, succeeds};
use crate::{Result, packages};

const REQUIREMENTS: &str = "tests/inside/python/requirements.txt";
/// The requirements were pinned on this version. The preload itself runs on 3.10 too.
const OLDEST_MINOR: u32 = 11;

/// mysqlclient is compiled as it is installed. These are alternatives, for apt, dnf, zypper, apk, pacman and Homebrew.
const BUILD_PACKAGES: &[&str] = &[
    "gcc pkg-config python3-dev libmariadb-dev",
    "gcc pkgconf python3-devel mariadb-connector-c-devel",
    "gcc pkg-config python3-devel libmariadb-devel",
    "gcc musl-dev pkgconf python3-dev mariadb-connector-c-dev",
    "gcc pkgconf mariadb-libs",
    "pkgconf mariadb-connector-c",
];

/// A virtual environment beside the binaries, so that the system's Python stays as it is.
pub struct Python {
    /// Tests get it in the variable `PYTHON`.
    pub program: PathBuf,
}

impl Python {
    pub fn ensure() -> Result<Self> {
        let folder = binaries()?.join("python");
        let python = Self { program: folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" }) };
        if !python.works() {
            python.create(&folder)?;
        }
        python.install_packages(&folder)?;
        Ok(python)
    }

    /// Lints all Python files, and checks the types of the preload.
    pub fn check(&self) -> Result {
        run(&mut command(&self.program, "-m ruff format --check --quiet ."))?;
        run(&mut command(&self.program, "-m ruff check --quiet ."))?;
        run(&mut command(&self.program, "-m mypy"))
    }

    fn works(&self) -> bool {
        succeeds(command(&self.program, "-c").arg("import importlib.util as u; assert u.find_spec('pip')"))
    }

    fn create(&self, folder: &Path) -> Result {
        let system = recent_python().ok_or(format!("install Python 3.{OLDEST_MINOR} or later"))?;
        eprintln!("xtask: making a Python environment for tests in {}", folder.display());
        // Debian's Python cannot make one without another package.
        if !succeeds(command(&system, "-c").arg("import ensurepip")) {
            packages::install("Python's venv module", |_| &["python3-venv"])?;
        }
        run(command(&system, "-m venv --clear").arg(folder))
    }

    fn install_packages(&self, folder: &Path) -> Result {
        let wanted = fs::read(root().join(REQUIREMENTS))?;
        // Written last, so an interrupted install has none.
        let receipt = folder.join("installed-requirements.txt");
        if fs::read(&receipt).is_ok_and(|installed| installed == wanted) {
            return Ok(());
        }
        eprintln!("xtask: the Python packages for tests are missing or out of date; installing them");
        // Windows gets mysqlclient ready built.
        if !cfg!(windows) && !self.can_build_mysqlclient() {
            packages::install("What mysqlclient is built with", |_| BUILD_PACKAGES)?;
        }
        run(command(&self.program, "-m pip install --quiet --disable-pip-version-check -r").arg(REQUIREMENTS))?;
        Ok(fs::write(receipt, wanted)?)
    }

    fn can_build_mysqlclient(&self) -> bool {
        let has_headers = "import os, sysconfig; assert os.path.isfile(sysconfig.get_path('include') + '/Python.h')";
        let has_library = |name: &str| succeeds(command("pkg-config", "--exists").arg(name));
        on_path("cc").is_some()
            && succeeds(command(&self.program, "-c").arg(has_headers))
            && ["libmariadb", "mariadb", "mysqlclient"].into_iter().any(has_library)
    }
}

fn recent_python() -> Option<PathBuf> {
    let is_recent = format!("import sys; assert sys.version_info >= (3, {OLDEST_MINOR})");
    let names = ["python3", "python", "python3.13", "python3.12", "python3.11"];
    names.into_iter().filter_map(on_path).find(|program| succeeds(command(program, "-c").arg(&is_recent)))
}
