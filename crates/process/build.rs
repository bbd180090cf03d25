//! Lists the preloads' files for `preloads.rs` to embed, and on Linux builds `restore.c`, which is embedded with them.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=preloads");
    println!("cargo::rerun-if-changed=restore.c");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    let mut files = Vec::new();
    list(&env::current_dir()?.join("preloads"), "", &mut files)?;
    files.sort();
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        let library = out.join("restore.so");
        let mut compiler = cc::Build::new().opt_level(2).debug(false).static_crt(false).get_compiler().to_command();
        // The checked variants of these functions exist only in glibc.
        compiler.args(["-shared", "-nostdlib", "-fno-stack-protector", "-U_FORTIFY_SOURCE", "-Wall", "-Wextra", "-s"]);
        if !compiler.arg("restore.c").arg("-o").arg(&library).status()?.success() {
            return Err(io::Error::other("restore.c did not compile"));
        }
        files.push(("restore.so".to_owned(), library));
    }
    let entries: String = files.iter().map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),")).collect();
    fs::write(out.join("files.rs"), format!("&[{entries}]"))
}

fn list(folder: &Path, prefix: &str, files: &mut Vec<(String, PathBuf)>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            list(&entry.path(), &format!("{name}/"), files)?;
        } else if [".cjs", ".mjs", ".py"].iter().any(|ending| name.ends_with(ending)) {
            files.push((name, entry.path()));
        }
    }
    Ok(())
}
