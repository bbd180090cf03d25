//! The system's proxy setting. The steps that put it back are saved before anything changes.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;
use tapline_engine::Home;
use tapline_model::{Code, Context, Error, Result};

use super::{Step, read, run, step};
use crate::session::Session;

const GNOME: &str = "org.gnome.system.proxy";
const WINDOWS: &str = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Internet Settings";

#[derive(Deserialize)]
struct Started {
    url: String,
}

#[derive(Default)]
struct Change {
    set: Vec<Step>,
    restore: Vec<Step>,
}

fn saved(home: &Home) -> PathBuf {
    home.path().join("system-proxy.json")
}

/// For when the proxy stops: programs that follow the setting can then reach nothing.
pub fn remind(home: &Home) {
    if saved(home).exists() {
        eprintln!("! the system's proxy setting still points at tapline; `tapline system-proxy off` restores it");
    }
}

pub async fn on(session: &Session) -> Result<String> {
    if session.resolved.no_daemon {
        return Err(Error::invalid("the system's proxy must outlast this command, so it needs the daemon"));
    }
    let Started { url } = session.ask("proxy_start", json!({})).await?;
    let (host, port) = url.trim_start_matches("http://").rsplit_once(':').unwrap_or_default();
    let change = match std::env::consts::OS {
        "macos" => mac(host, port),
        "windows" => Ok(windows(host, port)),
        _ => gnome(host, port)
            .map_err(|error| error.hint("on Linux only GNOME's setting is known; use `tapline proxy env`")),
    }?;
    // A second `on` would take our own values for the user's.
    let path = saved(&session.resolved.home);
    if !path.exists() {
        let restore = json!(change.restore).to_string();
        session.resolved.identity.files().write_whole(&path, restore.as_bytes(), |_| false)?;
    }
    run(&change.set)?;
    Ok(format!(
        "the system's proxy is {url}; `tapline ca install` lets it read HTTPS, and `tapline system-proxy off` restores it"
    ))
}

pub fn off(home: &Home) -> Result<String> {
    let path = saved(home);
    if !path.exists() {
        return Ok("tapline has not changed the system's proxy".into());
    }
    let text = std::fs::read_to_string(&path).or_code(Code::Storage, path.display())?;
    let mut steps: Vec<Step> = serde_json::from_str(&text).or_code(Code::Storage, path.display())?;
    steps.retain(|step| step.first().is_some_and(|program| ["gsettings", "networksetup", "reg"].contains(&&**program)));
    // Each that is left undone would keep a network pointed at tapline.
    let outcomes: Vec<_> = steps.chunks(1).map(run).collect();
    let again = |error: tapline_model::Error| {
        error.hint("the other settings are restored; `tapline system-proxy off` tries again")
    };
    outcomes.into_iter().collect::<Result<()>>().map_err(again)?;
    std::fs::remove_file(&path).or_code(Code::Storage, path.display())?;
    Ok("restored the system's proxy setting".into())
}

fn gnome(host: &str, port: &str) -> Result<Change> {
    let mut change = Change::default();
    let keys = [".http", ".https"].into_iter().flat_map(|part| [(part, "host", host), (part, "port", port)]);
    for (part, key, value) in keys.chain([("", "mode", "manual")]) {
        let schema = format!("{GNOME}{part}");
        change.restore.push(step(&[
            "gsettings",
            "set",
            &schema,
            key,
            &read(&step(&["gsettings", "get", &schema, key]))?,
        ]));
        change.set.push(step(&["gsettings", "set", &schema, key, value]));
    }
    Ok(change)
}

fn mac(host: &str, port: &str) -> Result<Change> {
    let (mut change, services) = (Change::default(), read(&step(&["networksetup", "-listallnetworkservices"]))?);
    // The first line explains that a star marks a service that is off.
    for service in services.lines().skip(1).filter(|service| !service.starts_with('*')) {
        for kind in ["webproxy", "securewebproxy"] {
            let now = read(&step(&["networksetup", &format!("-get{kind}"), service]))?;
            let field = |name| now.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().trim();
            let set = |host, port| step(&["networksetup", &format!("-set{kind}"), service, host, port]);
            let state = if field("Enabled:") == "Yes" { "on" } else { "off" };
            change.restore.extend([
                set(field("Server:"), field("Port:")),
                step(&["networksetup", &format!("-set{kind}state"), service, state]),
            ]);
            change.set.push(set(host, port));
        }
    }
    Ok(change)
}

fn windows(host: &str, port: &str) -> Change {
    let mut change = Change::default();
    for (name, kind, value) in
        [("ProxyServer", "REG_SZ", &*format!("{host}:{port}")), ("ProxyEnable", "REG_DWORD", "1")]
    {
        let add = |value: &str| step(&["reg", "add", WINDOWS, "/v", name, "/t", kind, "/d", value, "/f"]);
        let now = read(&step(&["reg", "query", WINDOWS, "/v", name])).ok();
        let now = now.as_ref().and_then(|text| text.split_once(kind)).map(|(_, value)| add(value.trim()));
        change.restore.push(now.unwrap_or_else(|| step(&["reg", "delete", WINDOWS, "/v", name, "/f"])));
        change.set.push(add(value));
    }
    change
}
