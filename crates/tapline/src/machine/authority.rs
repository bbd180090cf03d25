//! Putting the user's certificate authority in the machine's trust stores, and taking it out.

use std::path::Path;

use tapline_engine::{Home, fingerprint};
use tapline_model::{Code, Context, Error, Result};

use super::{Step, read, run, step};

const DEBIAN_ROOTS: &str = "/usr/local/share/ca-certificates";

/// With `only_browsers`, on Linux, just the user's own NSS store, which needs no password.
pub fn change(home: &Home, install: bool, only_browsers: bool) -> Result<String> {
    let (authority, path) = home.authority()?;
    let (file, name) = (&*path.to_string_lossy(), authority.name());
    match (std::env::consts::OS, install) {
        ("macos", true) => run(&[step(&["security", "add-trusted-cert", "-r", "trustRoot", "-p", "ssl", file])]),
        ("macos", false) => run(&[step(&["security", "remove-trusted-cert", file])]),
        ("windows", true) => run(&[step(&["certutil", "-user", "-addstore", "Root", file])]),
        ("windows", false) => run(&[step(&["certutil", "-user", "-delstore", "Root", name])]),
        _ if only_browsers => browsers(file, name, install),
        _ => run(&system(file, install)).map(|()| {
            browsers(file, name, install).unwrap_or_else(|error| eprintln!("! browsers are unchanged: {error}"))
        }),
    }?;
    Ok(format!("{} the authority \"{name}\"", if install { "installed" } else { "removed" }))
}

fn system(file: &str, install: bool) -> Vec<Step> {
    let copy = format!("{DEBIAN_ROOTS}/tapline-{}.crt", fingerprint(file));
    let steps = match (Path::new(DEBIAN_ROOTS).is_dir(), install) {
        (true, true) => vec![step(&["install", "-m", "644", file, &copy]), step(&["update-ca-certificates"])],
        (true, false) => vec![step(&["rm", "-f", &copy]), step(&["update-ca-certificates", "--fresh"])],
        (false, _) => vec![step(&["trust", "anchor", if install { "--store" } else { "--remove" }, file])],
    };
    let is_root = read(&step(&["id", "-u"])).is_ok_and(|id| id == "0");
    steps.into_iter().map(|rest| if is_root { rest } else { [step(&["sudo"]), rest].concat() }).collect()
}

/// Chromium's family reads this store, and not the system's.
fn browsers(file: &str, name: &str, install: bool) -> Result<()> {
    let home = std::env::home_dir().ok_or_else(|| Error::new(Code::NotFound, "there is no home folder"))?;
    // Newer versions make theirs in the second place, but use the first if it is there.
    let places = [".pki/nssdb", ".local/share/pki/nssdb"].map(|place| home.join(place));
    let folder = places.iter().find(|place| place.is_dir()).unwrap_or(&places[0]);
    std::fs::create_dir_all(folder).or_code(Code::Storage, folder.display())?;
    let store = format!("sql:{}", folder.display());
    let certutil = |words: &[&str]| [step(&["certutil", "-d", &store]), step(words)].concat();
    let mut steps = Vec::from_iter((!folder.join("cert9.db").exists()).then(|| certutil(&["-N", "--empty-password"])));
    steps.push(if install {
        certutil(&["-A", "-t", "C,,", "-n", name, "-i", file])
    } else {
        certutil(&["-D", "-n", name])
    });
    run(&steps).map_err(|error| {
        if error.code == Code::NotFound { error.hint("install libnss3-tools or nss-tools") } else { error }
    })
}
