//! The real clients, peers, databases and languages that the tests run.

use std::path::{Path, PathBuf};

use crate::packages::{Need, ensure_all, install};
use crate::shell::{binaries, command, on_path, run, succeeds};
use crate::{Result, browser};

/// The real WireMock runs on it. A test compiles a program against WireMock's client, so it takes a JDK.
pub fn java() -> Need {
    // macOS has a `javac` that only says where to get one.
    Need::new("Java", succeeds(&mut command("javac", "-version")), |system| system.java)
}

/// All that the tests take from the system's packages.
pub fn ensure_for_tests() -> Result {
    // Debian keeps PostgreSQL's server off a user's PATH.
    let has_postgres = on_path("initdb").is_some() || has_any("/usr/lib/postgresql", "bin/initdb");
    let mut needs = vec![
        Need::new("a browser", browser::is_there(), |system| system.browser),
        Need::new("Node with npm", on_path("node").and(on_path("npm")).is_some(), |system| system.node),
        java(),
        Need::new("PostgreSQL", has_postgres, |_| &["postgresql-server", "postgresql"]),
        Need::program("mariadb-install-db", &["mariadb-server", "mariadb mariadb-client", "mariadb"]),
        Need::program("go", &["golang-go", "golang", "go"]),
        Need::program("php", &["php-cli", "php"]),
        Need::program("ffprobe", &["ffmpeg", "ffmpeg-free"]),
    ];
    let same: [&[&str]; 6] = [&["curl"], &["git"], &["openssl"], &["python3"], &["ruby"], &["unzip"]];
    needs.extend(same.map(|name| Need::program(name[0], name)));
    if cfg!(target_os = "linux") {
        let has_schemas = succeeds(&mut command("gsettings", "list-keys org.gnome.system.proxy"));
        needs.extend([
            Need::program("certutil", &["libnss3-tools", "nss-tools", "nss"]),
            Need::program("chromedriver", &["chromium-driver", "chromedriver", "chromium-chromedriver"]),
            Need::program("prlimit", &["util-linux"]),
            Need::program("Xvfb", &["xvfb", "xorg-x11-server-Xvfb", "xorg-server-xvfb"]),
            Need::new("gsettings", has_schemas, |_| {
                &["libglib2.0-bin gsettings-desktop-schemas", "gsettings-desktop-schemas"]
            }),
        ]);
    } else {
        needs.push(Need::program("chromedriver", &["--cask chromedriver", "Chromium.ChromeDriver"]));
    }
    ensure_all(&needs)
}

/// Gives the .NET program, which tests expect in `DOTNET`.
pub fn ensure_dotnet() -> Result<PathBuf> {
    let folder = binaries()?.join("conda-dotnet");
    let from_conda = folder.join("lib/dotnet/dotnet");
    if let Some(found) = on_path("dotnet").or(from_conda.exists().then(|| from_conda.clone())) {
        return Ok(found);
    }
    // Debian has no package of it.
    if let Some(micromamba) = on_path("micromamba") {
        eprintln!("xtask: there is no .NET; installing it in {}", folder.display());
        run(command(micromamba, "create -y -q -c conda-forge dotnet-sdk -p").arg(&folder))?;
        return Ok(from_conda);
    }
    install(".NET", |_| &["dotnet-sdk-10.0", "dotnet-sdk-8.0", "dotnet-sdk"])?;
    Ok(on_path("dotnet").ok_or("install the .NET SDK, or micromamba")?)
}

fn has_any(folder: &str, file: &str) -> bool {
    Path::new(folder).read_dir().into_iter().flatten().flatten().any(|version| version.path().join(file).exists())
}
