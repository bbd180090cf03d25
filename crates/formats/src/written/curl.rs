//! A curl command as the request that it would send.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use tapline_model::text::{quote, regex};
use tapline_model::{Error, Headers, Result};
use url::form_urlencoded::byte_serialize;

use super::shell::{self, Word};
use super::{ReadFile, Values, Written, basic};

/// Each short option that is read, with its long name.
const SHORT: &str = "X request H header d data F form u user b cookie A user-agent e referer r range T upload-file \
    G get I head s silent S show-error v verbose i include f fail g globoff N no-buffer # progress-bar O remote-name \
    o output w write-out D dump-header c cookie-jar m max-time L location k insecure x proxy E cert 4 ipv4 6 ipv6";
/// These change only what curl prints or saves, or how it connects.
const QUIET: &str = "silent show-error verbose include show-headers fail fail-with-body globoff no-buffer progress-bar \
    no-progress-meter remote-name compressed basic http1.0 http1.1 http2 ipv4 ipv6 no-keepalive";
const QUIET_WITH_VALUE: &str = "output write-out dump-header cookie-jar connect-timeout";
/// These would change the outcome, and the reply says that they were not followed.
const IGNORED: &str = "location location-trusted insecure path-as-is";
const IGNORED_WITH_VALUE: &str = "max-time retry max-redirs proxy noproxy cert key cacert";

static USER: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"(\s(?:--(?:proxy-)?user[\s=]|-[sSvifgGILkN]*[uU])[\s\\^]*)((?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\S)+)"#)
});

#[derive(Default)]
struct Command {
    request: Written,
    method: Option<String>,
    urls: Vec<String>,
    query: Vec<String>,
    /// The pieces of a body, which `&` joins.
    data: Vec<Word>,
    parts: Vec<Word>,
    is_get: bool,
    is_json: bool,
    /// The headers that options such as `--user` stand for. `--header` replaces them.
    implied: Headers,
    /// The name of the file that is uploaded, which a URL that ends in a slash gets.
    upload: Option<String>,
    /// The headers that are given with no value, so that curl sends none of its own.
    removed: Vec<String>,
}

pub fn read(line: &str, values: &Values, read_file: ReadFile) -> Result<Written> {
    let commands = shell::pipeline(line, values)?;
    let is_curl =
        |words: &Vec<Word>| words.first().is_some_and(|first| first.ends_with(b"curl") || first.ends_with(b"curl.exe"));
    let place = commands.iter().position(is_curl).ok_or_else(|| Error::invalid("it does not start with curl"))?;
    let read = |name: &str| if name == "-" { piped(&commands[..place]) } else { read_file(name) };
    let mut command = Command::default();
    let mut words: VecDeque<Word> = commands[place][1..].iter().cloned().collect();
    while let Some(word) = words.pop_front() {
        let word = String::from_utf8_lossy(&word).into_owned();
        if let Some(name) = word.strip_prefix("--") {
            command.take(name, &mut || words.pop_front(), &read)?;
        } else if let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
            // In `-sXPOST`, what follows an option that takes a value is that value.
            let mut letters = letters.chars();
            while let Some(letter) = letters.next() {
                let short: Vec<&str> = SHORT.split_whitespace().collect();
                let name = short
                    .chunks(2)
                    .find(|pair| pair[0].starts_with(letter))
                    .ok_or_else(|| unknown(&format!("-{letter}")))?[1];
                let mut value = || {
                    Some(letters.by_ref().collect::<String>())
                        .filter(|rest| !rest.is_empty())
                        .map(Word::from)
                        .or_else(|| words.pop_front())
                };
                command.take(name, &mut value, &read)?;
            }
        } else {
            command.urls.push(word);
        }
    }
    command.finish()
}

/// `line` with what `mask` gives in place of each `user:password`, also if it cannot be read as a command.
pub fn without_users(line: &str, mask: impl Fn(&str) -> String) -> String {
    USER.replace_all(line, |found: &Captures| format!("{}{}", &found[1], mask(&found[2]))).into_owned()
}

fn unknown(option: &str) -> Error {
    Error::invalid(format!("curl's option {} is not read", quote(option, 60))).hint("leave it out")
}

/// What the command before curl prints.
fn piped(before: &[Vec<Word>]) -> Result<Vec<u8>> {
    match before.last().map(Vec::as_slice) {
        Some([program, format]) if program == b"printf" && !format.contains(&b'%') => Ok(shell::unescaped(format)),
        Some([program, text]) if program == b"echo" => Ok([text, &b"\n"[..]].concat()),
        _ => Err(Error::invalid("its body comes from standard input").hint("give it with --data-raw, or in a file")),
    }
}

impl Command {
    fn take(&mut self, name: &str, next: &mut dyn FnMut() -> Option<Word>, read: ReadFile) -> Result<()> {
        let is_in = |names: &str| names.split_whitespace().any(|one| one == name);
        let mut bytes = || next().ok_or_else(|| Error::invalid(format!("--{name} lacks its value")));
        let text = |bytes: Word| String::from_utf8_lossy(&bytes).into_owned();
        let or_file =
            |bytes: Word| bytes.strip_prefix(b"@").map_or(Ok(bytes.clone()), |name| read(&text(name.to_vec())));
        let headers = &mut self.implied;
        match name {
            "url" => self.urls.push(text(bytes()?)),
            "request" => self.method = Some(text(bytes()?)),
            "head" => self.method = Some("HEAD".into()),
            "get" => self.is_get = true,
            "header" => text(or_file(bytes()?)?).lines().for_each(|line| self.add_header(line)),
            "user-agent" | "referer" => headers.push(name, text(bytes()?)),
            "range" => headers.push(name, format!("bytes={}", text(bytes()?))),
            "user" => headers.push("authorization", basic(&text(bytes()?))),
            "oauth2-bearer" => headers.push("authorization", format!("Bearer {}", text(bytes()?))),
            "cookie" => match text(bytes()?) {
                cookies if cookies.contains('=') => self.request.headers.push(name, cookies),
                _ => self.request.ignored.push("--cookie with a file".into()),
            },
            "data-raw" => self.data.push(bytes()?),
            "data-binary" => self.data.push(or_file(bytes()?)?),
            "json" => {
                self.is_json = true;
                self.data.push(or_file(bytes()?)?);
            }
            "data" | "data-ascii" => {
                let given = bytes()?;
                let mut data = or_file(given.clone())?;
                data.retain(|byte| !given.starts_with(b"@") || !matches!(byte, b'\r' | b'\n'));
                self.data.push(data);
            }
            "data-urlencode" => self.data.push(url_encoded(&text(bytes()?), read)?.into()),
            "url-query" => self.query.push(url_encoded(&text(bytes()?), read)?),
            "form" | "form-string" => self.parts.push(part(&text(bytes()?), name == "form", read)?),
            "upload-file" => {
                let path = text(bytes()?);
                self.request.body = read(&path)?;
                self.upload = path.rsplit(['/', '\\']).next().filter(|name| *name != "-").map(str::to_owned);
                self.method.get_or_insert("PUT".into());
            }
            _ if is_in(QUIET) => {}
            _ if is_in(QUIET_WITH_VALUE) => _ = bytes()?,
            _ if is_in(IGNORED) || is_in(IGNORED_WITH_VALUE) => {
                if is_in(IGNORED_WITH_VALUE) {
                    bytes()?;
                }
                self.request.ignored.push(format!("--{name}"));
            }
            _ => return Err(unknown(&format!("--{name}"))),
        }
        Ok(())
    }

    fn add_header(&mut self, line: &str) {
        match line.split_once(':') {
            Some((name, value)) if value.trim().is_empty() => self.removed.push(name.trim().to_owned()),
            Some((name, value)) => self.request.headers.push(name.trim(), value.trim()),
            None => self.request.headers.push(line.trim().trim_end_matches(';'), ""),
        }
    }

    fn finish(mut self) -> Result<Written> {
        let [url] = &self.urls[..] else {
            return Err(Error::invalid(format!("it must have one URL, and has {}", self.urls.len())));
        };
        let mut request = self.request;
        // Of an option that is given twice, the last counts.
        self.implied.iter().rev().for_each(|header| request.headers.fill(&header.name, &header.value));
        let sends = !self.is_get && (!self.data.is_empty() || !self.parts.is_empty());
        if self.is_get {
            self.query.extend(self.data.iter().map(|data| String::from_utf8_lossy(data).into_owned()));
        } else if !self.parts.is_empty() {
            let boundary = format!("tapline{:032x}", fastrand::u128(..));
            for part in &self.parts {
                request.body.extend([format!("--{boundary}\r\n").as_bytes(), part, b"\r\n"].concat());
            }
            request.body.extend(format!("--{boundary}--\r\n").bytes());
            let kind = Some(request.headers.mime()).filter(|kind| kind.starts_with("multipart/"));
            request.headers.remove("content-type");
            request.headers.push(
                "content-type",
                format!("{}; boundary={boundary}", kind.as_deref().unwrap_or("multipart/form-data")),
            );
        } else if self.is_json {
            request.body = self.data.concat();
            request.headers.fill("content-type", "application/json");
            request.headers.fill("accept", "application/json");
        } else if sends {
            request.body = self.data.join(&b'&');
            request.headers.fill("content-type", "application/x-www-form-urlencoded");
        }
        request.headers.fill("accept", "*/*");
        self.removed.iter().for_each(|name| request.headers.remove(name));
        request.url = url.split('#').next().unwrap_or(url).to_owned();
        if let Some(name) = &self.upload {
            request.url = with_file_name(&request.url, name);
        }
        for pair in &self.query {
            request.url += &format!("{}{pair}", if request.url.contains('?') { '&' } else { '?' });
        }
        request.method = self.method.unwrap_or(if sends { "POST" } else { "GET" }.into());
        Ok(request)
    }
}

fn with_file_name(url: &str, name: &str) -> String {
    let (place, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let has_path = place.split_once("://").map_or(place, |(_, rest)| rest).contains('/');
    if has_path && !place.ends_with('/') {
        return url.to_owned();
    }
    let name = byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20");
    format!("{place}{}{name}{query}", if has_path { "" } else { "/" })
}

/// From `content`, `name=content` or `name@file`.
fn url_encoded(given: &str, read: ReadFile) -> Result<String> {
    let (name, content) = match (given.split_once('='), given.split_once('@')) {
        (Some((name, content)), _) => (name, content.into()),
        (None, Some((name, file))) => (name, read(file)?),
        (None, None) => ("", given.into()),
    };
    let sign = if name.is_empty() { "" } else { "=" };
    Ok(format!("{name}{sign}{}", byte_serialize(&content).collect::<String>()))
}

/// A part's headers and content, from `name=text`, `name=@file;type=…` or `name=<file`.
fn part(given: &str, has_syntax: bool, read: ReadFile) -> Result<Word> {
    let (name, written) =
        given.split_once('=').ok_or_else(|| Error::invalid(format!("the form field {} has no =", quote(given, 60))))?;
    let place = |key: &str| written.find(&format!(";{key}=")).filter(|_| has_syntax);
    let setting =
        |key: &str| written[place(key)? + key.len() + 2..].split(';').next().map(|text| text.trim_matches('"'));
    let value = &written[..[place("type"), place("filename")].into_iter().flatten().min().unwrap_or(written.len())];
    let unquoted =
        |text: &'_ str| text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text).to_owned();
    let file = value.strip_prefix(['@', '<']).filter(|_| has_syntax).map(unquoted);
    let upload = file.as_deref().filter(|_| value.starts_with('@')).and_then(|path| path.rsplit(['/', '\\']).next());
    let escaped = |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut head = format!("Content-Disposition: form-data; name=\"{}\"", escaped(name));
    if let Some(file_name) = setting("filename").or(upload) {
        head += &format!("; filename=\"{}\"", escaped(file_name));
    }
    let guessed = upload.map(|name| mime_guess::from_path(name).first_or_octet_stream().to_string());
    if let Some(kind) = setting("type").or(guessed.as_deref()) {
        head += &format!("\r\nContent-Type: {kind}");
    }
    let content = match file {
        Some(path) => read(&path)?,
        None if has_syntax => unquoted(value).into(),
        None => value.into(),
    };
    Ok([head.as_bytes(), b"\r\n\r\n", &content].concat())
}
