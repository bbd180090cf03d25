//! Replacing the secrets in something that a program will read again, such as a recorded response.
//!
//! A mask is for a reader, who loses little by one too many. A page breaks on it. So a stand-in has the type of the
//! value that it replaces, what may be code or a label stays, and the caller learns the name of all that was replaced.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::json_text::is_json;
use super::names::{Class, classify};
use super::pass::{Pass, Setting, Sign, Span};
use super::values::{is_distinct, is_slug};
use super::{Redactor, SecretKind};
use crate::text::regex;

pub const STAND_IN: &str = "redacted";

/// "Password" in the languages that write it as one word of ASCII letters.
const TRANSLATIONS: [&str; 9] =
    ["Passwort", "Kennwort", "Wachtwoord", "Senha", "Salasana", "Heslo", "Adgangskode", "Passord", "Parola"];

static SIGNED: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)^(eyJ[\w-]{4,}\.eyJ[\w-]{4,}\.)[\w-]+$"));
static EMBEDDED_CODE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)<(?i-u:script|style)(?:\s[^>]*)?>(.*?)(?:</(?i-u:script|style)|$)"));

/// How a text will be read.
#[derive(Clone, Copy)]
pub enum ReadAs<'a> {
    Data,
    /// A script or a style sheet.
    Code,
    /// HTML or SVG, with the scripts and styles in it.
    Page,
    /// The value of the header of this name.
    Header(&'a str),
}

impl Redactor {
    /// `text` with a stand-in for each secret, whose name is added to `replaced`.
    pub fn with_stand_ins(&self, text: &str, read_as: ReadAs, replaced: &mut BTreeSet<String>) -> String {
        match read_as {
            ReadAs::Data => self.stand_in("", text, false, replaced),
            ReadAs::Code => self.stand_in("", text, !is_json(text), replaced),
            ReadAs::Header(name) => self.stand_in(name, text, false, replaced),
            ReadAs::Page => {
                let mut page = String::with_capacity(text.len());
                let mut done = 0;
                for code in EMBEDDED_CODE.captures_iter(text).filter_map(|groups| groups.get(1)) {
                    page += &self.with_stand_ins(&text[done..code.start()], ReadAs::Data, replaced);
                    page += &self.with_stand_ins(code.as_str(), ReadAs::Code, replaced);
                    done = code.end();
                }
                page + &self.with_stand_ins(&text[done..], ReadAs::Data, replaced)
            }
        }
    }

    /// The names of the secrets that masking finds in `text`, which is the value of `name` if it has one.
    pub fn secret_names(&self, name: &str, text: &str) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        let mut note = |span: &Span| {
            names.insert(span.described());
            String::new()
        };
        Pass::new(Some(&self.memory.read()), &self.masking, &mut note).named(name, self.masking.classify(name), text);
        names
    }

    fn stand_in(&self, name: &str, text: &str, is_code: bool, replaced: &mut BTreeSet<String>) -> String {
        if !self.hides(SecretKind::All) {
            return text.to_owned();
        }
        let mut replace = |span: &Span| {
            let stand_in = stand_in_for(span, is_code);
            if stand_in != span.secret {
                replaced.insert(span.described());
            }
            stand_in.into_owned()
        };
        let memory = self.memory.read();
        let mut pass = Pass::new(Some(&memory), &self.masking, &mut replace);
        pass.keeps = if is_code { stays_in_code } else { is_label };
        pass.named(name, self.masking.classify(name), text).into_owned()
    }
}

fn stand_in_for(span: &Span, is_code: bool) -> Cow<'static, str> {
    let may_be_number = is_code && span.secret.bytes().all(|byte| byte.is_ascii_digit());
    if may_be_number || !span.quote.is_empty() {
        return "0".into();
    }
    // Without its signature a JWT is worthless, and still has the claims that an app reads.
    match SIGNED.captures(&span.secret) {
        Some(jwt) => format!("{}{STAND_IN}", &jwt[1]).into(),
        None => STAND_IN.into(),
    }
}

/// Translations sit under names such as `password` too.
fn is_label(span: &Span) -> bool {
    let text = span.secret.as_str();
    if span.sign != Sign::Name || span.setting == Setting::Field {
        return false;
    }
    let is_wording = text.chars().all(|c| c.is_alphabetic() || c.is_whitespace() || ".,:?!'…".contains(c))
        && !text.starts_with(char::is_lowercase)
        && !text.chars().skip(1).take_while(|c| *c != ' ').any(char::is_uppercase);
    let word = text.trim_end_matches(':');
    is_wording && (word.contains(' ') || !word.is_ascii() || classify(word).is_some() || TRANSLATIONS.contains(&word))
}

fn stays_in_code(span: &Span) -> bool {
    if span.setting == Setting::MaybeCode || is_label(span) {
        return true;
    }
    let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
    match span.class {
        None => false,
        // `document.cookie = "theme=dark"`
        Some(Class::Cookie | Class::SetCookie) => !span.memorable || !is_distinct(&span.secret),
        // `token: "keyword.operator"`, in a syntax highlighter.
        Some(Class::Token | Class::Doubtful) if is_slug(&span.secret) => true,
        // A constant or a route: `ACCESS_TOKEN: "access_token"`, `resetPassword: "/reset-password"`.
        Some(_) => {
            let last_part = span.secret.rsplit('/').next().unwrap_or_default();
            let is_route = span.secret.starts_with('/') && is_slug(&span.secret.replace('/', "-")[1..]);
            is_route || (last_part.len() > 2 && letters(&span.name).contains(&letters(last_part)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(text: &str, read_as: ReadAs) -> (String, Vec<String>) {
        let mut names = BTreeSet::new();
        let text = Redactor::new([1; 32]).with_stand_ins(text, read_as, &mut names);
        (text, names.into_iter().collect())
    }

    #[test]
    fn a_page_loses_its_secrets_and_each_is_named() {
        let page = concat!(
            r#"<meta name="csrf-token" content="@"><input type="password" name="old" value="@">"#,
            r#"<div data-page="{&quot;refreshToken&quot;:&quot;@&quot;}"><pre>mysql://app:@"#,
            r#"%db/x DB_PASSWORD=@</pre><script type="application/json">{ "user": {"accessToken": "@"} }</script>"#,
            r#"<script>start({apiKey:'@'}); push("{\"clientSecret\":\"@\"}")</script>"#,
        );
        let with = |secret: &str| page.replace('@', secret).replace('%', "@");
        let (text, names) = replaced(&with(&"q7Zx".repeat(4)), ReadAs::Page);
        assert_eq!(text, with(STAND_IN));
        let expected =
            "DB_PASSWORD, a URL's password, accessToken, apiKey, clientSecret, csrf-token, old, refreshToken";
        assert_eq!(names.join(", "), expected);
    }

    #[test]
    fn code_and_labels_stay_as_they_are() {
        for code in [
            r#"fetch("/a?token="+t+"&b=1"); log("password: " + p + "!"); u = "x?api_key=".concat(k,"&")"#,
            r#"type = shown ? 'password' : 'text'; var password=e2.value,token=t9+1; f({secret:r2d2_unit})"#,
            r#"document.cookie="theme=dark; path=/"; const MAX=4242424242424242; u=`/a?token=${t}`"#,
            r#"({password:"Your password",ACCESS_TOKEN:"access_token",newPassword:"/account/reset",token:"comment.line"})"#,
            ".token:hover{color:red}#password:focus-within{top:0}",
        ] {
            assert_eq!(replaced(code, ReadAs::Code), (code.to_owned(), vec![]));
            let page = format!("<p>Hi</p><script>{code}</script>");
            assert_eq!(replaced(&page, ReadAs::Page).0, page);
        }
    }

    #[test]
    fn data_keeps_its_layout_its_types_and_its_labels() {
        let (text, names) =
            replaced(r#"{ "pin": 1234, "password": "Swordfish", "de": {"password": "Passwort"} }"#, ReadAs::Data);
        assert_eq!(text, r#"{ "pin": 0, "password": "redacted", "de": {"password": "Passwort"} }"#);
        assert_eq!(names, ["password", "pin"]);
    }
}
