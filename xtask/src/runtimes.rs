//! The database servers that the preloads are tested with, and the languages whose stack traces are read.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::packages::{ensure, install};
use crate::shell::{binaries, command, on_path, run};

pub fn ensure_databases() -> Result {
    // Debian keeps both servers off a user's PATH.
    let has_postgres = on_path("initdb").is_some() || has_any("/usr/lib/postgresql", "bin/initdb");
    if !has_postgres {
        install("PostgreSQL", |_| &["postgresql-server", "postgresql"])?;
    }
    ensure("mariadb-install-db", &["mariadb-server", "mariadb mariadb-client", "mariadb"])
}

/// Gives the .NET program, which tests expect in `DOTNET`. Rust, Node, Python and Java are there for other reasons.
pub fn ensure_languages() -> Result<PathBuf> {
    ensure("go", &["golang-go", "golang", "go"])?;
    ensure("ruby", &["ruby"])?;
    ensure("php", &["php-cli", "php"])?;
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
