//! The `.http` files of JetBrains' HTTP Client, Visual Studio and VS Code's REST Client.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::{inline, quote, regex};
use tapline_model::{Code, Error, Result};

use super::{ReadFile, Values, Written, basic, curl, no_value};
use crate::openapi::scalars::plausible;
use crate::variables::{Variables, names_in};

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| regex(r"^@([\w.-]+)\s*=\s*(.*)$"));
static NAME: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:#|//)\s*@name[\s=]+(.+)$"));
static REQUEST_LINE: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:([A-Za-z]+)\s+)?(.+?)(?:\s+HTTP/[\d.]+)?$"));

/// What stands between two `###` lines.
#[derive(Default)]
struct Section<'a> {
    name: &'a str,
    /// From its request line on.
    lines: Vec<&'a str>,
    has_script: bool,
    /// How many of the file's definitions stand above its request line.
    defined: usize,
}

/// `wanted` is a request's name or its number from 1. It is needed if there are several.
pub fn read(text: &str, wanted: Option<&str>, values: &Values, read_file: ReadFile) -> Result<Written> {
    let mut variables = dynamic_variables();
    let mut definitions = Vec::new();
    let sections = sections(text, &mut definitions);
    let section = choose(&sections, wanted)?;
    // The nearest definition above the request counts, and else one below it.
    definitions.rotate_left(section.defined);
    variables.0.extend(definitions);
    variables.0.extend(values.clone());
    if section.lines[0].starts_with("curl ") {
        return curl::read(&filled(&section.lines.join("\n"), &variables)?, values, read_file);
    }
    request(section, &variables, read_file)
}

fn dynamic_variables() -> Variables {
    let (now, mut random) = (jiff::Timestamp::now(), fastrand::Rng::new());
    let uuid = plausible(Some("uuid"), "", &mut random);
    let values = [
        ("$uuid", uuid.clone()),
        ("$guid", uuid.clone()),
        ("$random.uuid", uuid),
        ("$timestamp", now.as_second().to_string()),
        ("$isoTimestamp", format!("{now:.3}")),
        ("$datetime iso8601", format!("{now:.3}")),
        ("$randomInt", random.u32(..1000).to_string()),
    ];
    Variables(values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}

fn filled(text: &str, variables: &Variables) -> Result<String> {
    let text = variables.fill(text);
    let unknown = names_in(&text).next();
    unknown.map_or(Ok(text), |name| Err(no_value(&name)))
}

fn sections<'a>(text: &'a str, definitions: &mut Vec<(String, String)>) -> Vec<Section<'a>> {
    let mut sections = vec![Section::default()];
    let mut is_in_script = false;
    for line in text.lines() {
        let section = sections.last_mut().expect("there is always one");
        let bare = line.trim();
        if is_in_script || bare.starts_with("< {%") || bare.starts_with("> {%") {
            section.has_script = true;
            is_in_script = !bare.ends_with("%}");
        } else if let Some(name) = bare.strip_prefix("###") {
            sections.push(Section { name: name.trim_matches(['#', ' ', '\t']), ..Section::default() });
        } else if line.starts_with("> ") && bare.ends_with(".js") {
            section.has_script = true;
        } else if !section.lines.is_empty() {
            section.lines.push(line);
        } else if let Some(definition) = DEFINITION.captures(bare) {
            definitions.push((definition[1].to_owned(), definition[2].to_owned()));
        } else if let Some(name) = NAME.captures(bare).and_then(|found| found.get(1)) {
            section.name = name.as_str();
        } else if !bare.is_empty() && !is_comment(bare) && !saves_answer(line) {
            section.defined = definitions.len();
            section.lines.push(bare);
        }
    }
    sections.retain(|section| !section.lines.is_empty());
    sections
}

/// Such a line names the file that the client saves the answer in.
fn saves_answer(line: &str) -> bool {
    [">> ", ">>! ", "<> "].iter().any(|start| line.starts_with(start))
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#') || line.trim_start().starts_with("//")
}

fn choose<'s, 'a>(sections: &'s [Section<'a>], wanted: Option<&str>) -> Result<&'s Section<'a>> {
    const LISTED: usize = 30;
    let (code, why) = match (sections, wanted.map(str::trim)) {
        ([], _) => return Err(Error::invalid("it holds no request")),
        ([only], None) => return Ok(only),
        (_, None) => (Code::Ambiguous, format!("it holds {} requests", sections.len())),
        (_, Some(wanted)) => {
            let named: Vec<_> = sections.iter().filter(|section| section.name.eq_ignore_ascii_case(wanted)).collect();
            let numbered = wanted.parse::<usize>().ok().and_then(|number| sections.get(number.checked_sub(1)?));
            match (&named[..], numbered) {
                (&[section], _) | (_, Some(section)) => return Ok(section),
                ([], _) => (Code::NotFound, format!("no request is named {}", quote(wanted, 80))),
                _ => (Code::Ambiguous, format!("{} requests are named {}", named.len(), quote(wanted, 80))),
            }
        }
    };
    let row = |(section, number): (&Section, usize)| {
        format!("\n{number} {}", inline(if section.name.is_empty() { section.lines[0] } else { section.name }, 100))
    };
    let rows: String = sections.iter().zip(1..).take(LISTED).map(row).collect();
    Err(Error::new(code, why + &rows).hint("give one's name or number as name"))
}

fn request(section: &Section, variables: &Variables, read_file: ReadFile) -> Result<Written> {
    let blank = section.lines.iter().position(|line| line.trim().is_empty()).unwrap_or(section.lines.len());
    let head = section.lines[..blank].iter().filter(|line| !is_comment(line) && !saves_answer(line));
    let mut head = head.map(|line| line.trim()).peekable();
    let mut first = head.next().unwrap_or_default().to_owned();
    while let Some(more) = head.next_if(|line| line.starts_with(['?', '&', '/'])) {
        first += more;
    }
    let first = filled(&first, variables)?;
    let line = REQUEST_LINE.captures(&first).ok_or_else(|| Error::invalid("its request has no URL"))?;
    let method = line.get(1).map_or("GET", |method| method.as_str()).to_ascii_uppercase();
    if ["WEBSOCKET", "GRPC", "GRAPHQL"].contains(&&*method) {
        return Err(Error::invalid(format!("{method} is not an HTTP method")));
    }
    let mut request = Written { method, url: line[2].to_owned(), ..Written::default() };
    for line in head {
        let no_header =
            || Error::invalid(format!("{} is not a header", quote(line, 80))).hint("put an empty line before the body");
        let (name, value) = line
            .split_once(':')
            .filter(|(name, _)| !name.starts_with(['{', '"']) || name.starts_with("{{"))
            .ok_or_else(no_header)?;
        let (name, value) = (filled(name.trim(), variables)?, filled(value.trim(), variables)?);
        // The clients encode a name and a password that are given in the clear.
        let pair = value
            .strip_prefix("Basic ")
            .filter(|pair| name.eq_ignore_ascii_case("authorization") && pair.contains([' ', ':']));
        let value = pair.map_or(value.clone(), |pair| {
            basic(&if pair.contains(':') { pair.to_owned() } else { pair.replacen(' ', ":", 1) })
        });
        request.headers.push(name, value);
    }
    if let Some(host) = request.headers.get("host").filter(|_| request.url.starts_with('/')) {
        request.url = format!("{}://{host}{}", if host.ends_with(":443") { "https" } else { "http" }, request.url);
    }
    request.body = body(&section.lines[blank..], &request.headers.mime(), variables, read_file)?;
    request.ignored.extend(section.has_script.then(|| "its scripts".to_owned()));
    Ok(request)
}

fn body(mut lines: &[&str], mime: &str, variables: &Variables, read_file: ReadFile) -> Result<Vec<u8>> {
    // Comments on the next request often stand before its `###`.
    while let [before @ .., last] = lines
        && (last.trim().is_empty() || saves_answer(last) || (is_comment(last) && !mime.starts_with("text/")))
    {
        lines = before;
    }
    let is_form = mime == "application/x-www-form-urlencoded";
    let mut pieces = Vec::new();
    for (index, line) in lines.iter().enumerate().skip_while(|(_, line)| line.trim().is_empty()) {
        let line = if index + 1 == lines.len() { line.trim_end() } else { line };
        pieces.push(if let Some(path) = line.strip_prefix("< ") {
            read_file(&filled(path.trim(), variables)?)?
        } else if let Some(path) = line.strip_prefix("<@ ") {
            filled(&crate::document::text(&read_file(path.trim())?)?, variables)?.into()
        } else {
            filled(if is_form { line.trim() } else { line }, variables)?.into()
        });
    }
    let between: &[u8] = match mime {
        _ if is_form => b"",
        mime if mime.starts_with("multipart/") => b"\r\n",
        _ => b"\n",
    };
    Ok(pieces.join(between))
}
