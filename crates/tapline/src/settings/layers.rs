//! Reading settings from flags, from the environment and from a file, each into the same form.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value};
use tapline_model::text::quote;
use tapline_model::{Code, Context, Error, HostName, Result};

use super::table::{Kind, Project, SETTINGS, Setting};
use crate::cli::Chosen;

pub type Layer = Map<String, Value>;

/// Whose a settings file is.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Own,
    /// By `--config`, so it is trusted as far as a flag is.
    Named,
    Project,
}

pub fn from_flags(chosen: &Chosen, folder: &Path) -> Result<Layer> {
    let mut layer = Layer::new();
    for setting in SETTINGS {
        let given = chosen.setting(setting.name);
        let value = match (setting.kind, &given[..]) {
            (_, []) => continue,
            (Kind::Words, _) => given.join(",").into(),
            (Kind::Arguments | Kind::Lines | Kind::Paths, _) => given.into(),
            (_, [.., last]) => last.as_str().into(),
        };
        let value = read_outside_files(setting, value, folder);
        layer.insert(setting.name.into(), value.map_err(|error| error.within(format_args!("--{}", setting.flag())))?);
    }
    Ok(layer)
}

/// An empty variable is an unset one, unless that would lift a limit unnoticed.
pub fn from_environment(variables: &BTreeMap<String, String>, folder: &Path) -> Result<Layer> {
    let mut layer = Layer::new();
    for setting in SETTINGS {
        let names = [Some(setting.variable()), setting.alias().map(str::to_owned)];
        if let Some((name, text)) = names
            .iter()
            .flatten()
            .filter_map(|name| variables.get_key_value(name))
            .find(|(_, text)| !text.is_empty() || setting.name == "allow_host")
        {
            layer.insert(
                setting.name.into(),
                read_outside_files(setting, text.as_str().into(), folder).map_err(|error| error.within(name))?,
            );
        }
    }
    Ok(layer)
}

fn read_outside_files(setting: &Setting, value: Value, folder: &Path) -> Result<Value> {
    if setting.project == Project::OwnConfigOnly {
        return Err(only_own_config(setting));
    }
    read(setting, value, folder)
}

fn only_own_config(setting: &Setting) -> Error {
    invalid(format!("only your own config file may set {}", setting.name)).hint("docs/settings.md says where it is")
}

/// Puts `upper` over `merged`.
pub fn cover(merged: &mut Layer, upper: Layer) {
    for (name, value) in upper {
        let adds = SETTINGS.iter().any(|setting| setting.name == name && setting.project == Project::Adds);
        match (merged.get_mut(&name), value) {
            (Some(Value::Array(list)), Value::Array(more)) if adds => list.extend(more),
            (_, value) => drop(merged.insert(name, value)),
        }
    }
}

/// A file that is not there sets nothing.
pub fn from_file(path: &Path, origin: Origin) -> Result<Layer> {
    let text = match std::fs::read_to_string(path) {
        Err(error) if matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory) => {
            return Ok(Layer::new());
        }
        text => text.or_code(Code::InvalidSettings, format_args!("cannot read {}", path.display()))?,
    };
    from_toml(&text, path.parent().unwrap_or(path), origin).map_err(|error| error.within(path.display()))
}

fn from_toml(text: &str, folder: &Path, origin: Origin) -> Result<Layer> {
    let is_project = origin == Origin::Project;
    let entries: Layer = toml::from_str(text).map_err(|error| invalid(error.to_string().trim_end()))?;
    let mut layer = Layer::new();
    for (key, value) in entries {
        let name = key.to_lowercase().replace('-', "_");
        let Some(setting) = SETTINGS.iter().find(|setting| setting.name == name) else {
            let guess = tapline_ops::nearest(&name, SETTINGS.iter().map(|setting| setting.name));
            let hint =
                guess.map_or("`tapline mcp --help` lists them".to_owned(), |guess| format!("did you mean {guess}?"));
            return Err(invalid(format!("{} is not a setting", quote(&key, 60))).hint(hint));
        };
        let value = read(setting, value, folder).map_err(|error| error.within(&key))?;
        match setting.project {
            Project::OwnConfigOnly if origin != Origin::Own => return Err(only_own_config(setting)),
            Project::Never if is_project => {
                let hint = format!("set it with --{}, {} or your own config", setting.flag(), setting.variable());
                return Err(invalid(format!("a project's file may not set {name}")).hint(hint));
            }
            Project::SwitchesOn if is_project && value == false => {}
            _ if layer.insert(name.clone(), value).is_some() => return Err(invalid(format!("{name} is set twice"))),
            _ => {}
        }
    }
    Ok(layer)
}

/// Text is read as the setting's kind, and a relative path starts at `folder`.
fn read(setting: &Setting, value: Value, folder: &Path) -> Result<Value> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let wrong = |wanted: &str| invalid(format!("takes {wanted}, not {}", quote(&text, 80)));
    let place = |path: &str| Value::from(folder.join(expand_home(path)).to_string_lossy());
    let list = |split: fn(&str) -> Option<Vec<String>>| match &value {
        Value::String(text) => split(text),
        other => serde_json::from_value(other.clone()).ok(),
    };
    Ok(match setting.kind {
        Kind::Switch => match text.trim().to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => true.into(),
            "0" | "false" | "no" | "off" => false.into(),
            _ => return Err(wrong("true or false")),
        },
        Kind::Number(least, most) => {
            let number = text.trim().parse::<u32>().ok().filter(|number| (least..=most).contains(number));
            number.ok_or_else(|| wrong(&format!("a whole number from {least} to {most}")))?.into()
        }
        Kind::Text | Kind::Path if value.is_array() || value.is_object() => return Err(wrong("text")),
        // A browser is a path only if it looks like one.
        Kind::Text if setting.name != "browser" || !text.contains(std::path::is_separator) => text.into(),
        Kind::Text | Kind::Path => place(&text),
        Kind::Words => {
            let words = list(|text| Some(text.split(',').map(str::to_owned).collect()))
                .ok_or_else(|| wrong("a list of words"))?;
            let words: Vec<_> = words.iter().map(|word| word.trim()).filter(|word| !word.is_empty()).collect();
            if words.is_empty() && setting.name == "allow_host" {
                return Err(invalid("the list is empty").hint("name a host, or leave the setting out to allow all"));
            }
            if setting.name.ends_with("_host") {
                words
                    .iter()
                    .try_for_each(|word| word.parse::<HostName>().map(drop).map_err(|error| invalid(error.message)))?;
            }
            words.into()
        }
        Kind::Arguments => list(shlex::split).ok_or_else(|| wrong("a list of flags"))?.into(),
        Kind::Lines => {
            let lines = list(|text| Some(text.lines().map(str::to_owned).collect()));
            let lines = lines.ok_or_else(|| invalid("takes a list of texts"))?;
            lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).collect()
        }
        Kind::Paths => {
            let paths =
                list(|text| Some(std::env::split_paths(text).map(|path| path.to_string_lossy().into()).collect()));
            paths
                .ok_or_else(|| wrong("a list of paths"))?
                .iter()
                .filter(|path| !path.is_empty())
                .map(|path| place(path))
                .collect()
        }
    })
}

/// No shell reads a config file, or an MCP client's list of arguments.
fn expand_home(path: &str) -> std::path::PathBuf {
    let below = Path::new(path).strip_prefix("~").ok();
    below.and_then(|below| Some(std::env::home_dir()?.join(below))).unwrap_or_else(|| path.into())
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(Code::InvalidSettings, message)
}

#[cfg(all(test, unix))]
mod tests {
    use serde_json::json;

    use super::*;

    fn file(text: &str, is_project: bool) -> Result<Value, String> {
        from_toml(text, Path::new("/conf"), if is_project { Origin::Project } else { Origin::Own })
            .map(Value::Object)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = file("headless = true\ntools = [\"jobs\", \"page\"]\nbase_url = \"http://a.test\"", true);
        assert_eq!(clean, Ok(json!({ "base_url": "http://a.test", "headless": true, "tools": ["jobs", "page"] })));
        assert_eq!(
            file(
                "\u{feff}\r\nHeadless = \"Yes\"\r\n\r\ntools = \"jobs, page\"\r\nbase-url = 'http://a.test' \r\n",
                true
            ),
            clean
        );
    }

    #[test]
    fn a_project_can_narrow_policy_and_never_widen_it() {
        assert_eq!(file("readonly = true\nmask_emails = false", true), Ok(json!({ "readonly": true })));
        for setting in SETTINGS.iter().filter(|setting| {
            ["allow", "browser", "attach", "profile", "upstream", "capture", "retention", "proxy"]
                .iter()
                .any(|start| setting.name.starts_with(start))
        }) {
            assert!(
                file(&format!("{} = \"1\"", setting.name), true).unwrap_err().contains("may not set"),
                "{}",
                setting.name
            );
        }
    }

    #[test]
    fn paths_start_at_the_file() {
        let layer = file("allow_file_root = [\"data\", \"/srv\"]\nbrowser = \"./chrome\"\nprofile = \"work\"", false);
        assert_eq!(
            layer,
            Ok(json!({ "allow_file_root": ["/conf/data", "/srv"], "browser": "/conf/./chrome", "profile": "work" }))
        );
    }

    #[test]
    fn a_mistake_is_named() {
        assert_eq!(file("headles = true", true).unwrap_err(), r#""headles" is not a setting; did you mean headless?"#);
        assert_eq!(
            file("retention_mb = 0", true).unwrap_err(),
            r#"retention_mb: takes a whole number from 1 to 10000000, not "0""#
        );
        assert!(file("\nheadless = ", true).unwrap_err().contains("line 2"));
    }
}
