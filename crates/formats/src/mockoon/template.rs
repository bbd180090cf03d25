//! Mockoon's Handlebars as ours. The blocks are the same, and the helpers are not.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::{inline, regex};
use tapline_model::{Error, Result};

use super::Environment;
use super::conditions::json_path;
use crate::openapi::scalars::plausible;

const DEEPEST: usize = 16;
/// These take the same arguments in both.
const SAME: [&str; 14] =
    ["if", "unless", "each", "with", "else", "lookup", "eq", "gt", "gte", "lt", "lte", "and", "or", "array"];
const FAKER: &str = "what Faker would make up is drawn from a few plain values";

static TAG: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)\{\{\{(.*?)\}\}\}|\{\{!--.*?--\}\}|\{\{(.*?)\}\}"));
static TOKEN: LazyLock<Regex> = LazyLock::new(|| regex(r#"[()]|\w+=|'[^']*'|"[^"]*"|[^\s()]+"#));

/// A helper with its arguments, which have been translated.
#[derive(Default)]
struct Call {
    name: String,
    arguments: Vec<String>,
    options: Vec<(String, String)>,
}

struct Translator<'a> {
    environment: &'a Environment<'a>,
    warnings: &'a mut Vec<&'static str>,
    /// For each open `repeat`, whether it puts commas between its turns.
    repeats: Vec<bool>,
    /// How many `each` and `with` are open, inside which a bare word may be a field.
    scopes: usize,
}

/// An error names the first helper that we have nothing for.
pub(super) fn translate(source: &str, environment: &Environment, warnings: &mut Vec<&'static str>) -> Result<String> {
    let mut translator = Translator { environment, warnings, repeats: Vec::new(), scopes: 0 };
    let (mut translated, mut copied) = (String::new(), 0);
    for tag in TAG.captures_iter(source) {
        let whole = tag.get(0).expect("a match has a whole");
        translated += &source[copied..whole.start()];
        copied = whole.end();
        let inside = tag.get(1).or(tag.get(2)).map_or("!", |inside| inside.as_str()).trim_matches('~').trim();
        if inside.trim_start_matches(['/', ' ']) == "repeat" {
            // Mockoon puts the commas in by itself.
            translated.truncate(translated.trim_end().trim_end_matches(',').len());
        }
        translated += &translator.tag(inside)?;
    }
    Ok(translated + &source[copied..])
}

impl Translator<'_> {
    fn tag(&mut self, inside: &str) -> Result<String> {
        if inside.starts_with('!') {
            return Ok(String::new());
        }
        if let Some(name) = inside.strip_prefix('/').map(str::trim) {
            self.scopes = self.scopes.saturating_sub(usize::from(matches!(name, "each" | "with")));
            return Ok(match name {
                "repeat" if self.repeats.pop() == Some(true) => "{{#unless @last}},{{/unless}}{{/each}}".to_owned(),
                "repeat" => "{{/each}}".to_owned(),
                name => format!("{{{{/{name}}}}}"),
            });
        }
        let block = inside.strip_prefix('#');
        let call = self.call(&mut TOKEN.find_iter(block.unwrap_or(inside)).map(|token| token.as_str()), 0)?;
        if block.is_none() && matches!(&*call.name, "data" | "dataRaw") && call.arguments.len() == 1 {
            return self.environment.bucket(call.literal(0)?, self.warnings);
        }
        if block.is_some() && call.name == "repeat" {
            self.repeats.push(call.option("comma") != Some("false"));
            let count = match &call.arguments[..] {
                [least, most] => format!("(randomInt lower={least} upper=(math {most} '+' 1))"),
                _ => format!("(math {} '+' 0)", call.argument(0)?),
            };
            return Ok(format!("{{{{#each (range 1 {count})}}}}"));
        }
        self.scopes += usize::from(block.is_some() && matches!(&*call.name, "each" | "with"));
        Ok(format!("{{{{{}{}}}}}", if block.is_some() { "#" } else { "" }, self.expression(&call)?))
    }

    /// Reads up to the closing parenthesis, or to the end.
    fn call(&mut self, tokens: &mut dyn Iterator<Item = &str>, depth: usize) -> Result<Call> {
        if depth > DEEPEST {
            return Err(Error::invalid(format!("its template nests helpers more than {DEEPEST} deep")));
        }
        let mut call = Call { name: tokens.next().unwrap_or_default().to_owned(), ..Call::default() };
        let mut option = None;
        while let Some(token) = tokens.next().filter(|token| *token != ")") {
            if let Some(name) = token.strip_suffix('=') {
                option = Some(name.to_owned());
                continue;
            }
            let mut value = token.to_owned();
            if token == "(" {
                let inner = self.call(tokens, depth + 1)?;
                value = format!("({})", self.expression(&inner)?);
            }
            match option.take() {
                Some(name) => call.options.push((name, value)),
                None => call.arguments.push(value),
            }
        }
        Ok(call)
    }

    fn expression(&mut self, call: &Call) -> Result<String> {
        let all = call.arguments.join(" ");
        let default = format!("default={}", call.arguments.get(1).map_or("''", String::as_str));
        let of_request = |part: &str| Ok(format!("val request.{part}.[{}].first {default}", call.literal(0)?));
        let is_field = call.name.starts_with(['@', '.']) || call.name.starts_with("this") || self.scopes > 0;
        Ok(match call.name.as_str() {
            name if SAME.contains(&name) => format!("{name} {all}").trim_end().to_owned(),
            "urlParam" => format!("val request.path.[{}] default=''", call.literal(0)?),
            "queryParam" | "queryParamRaw" => return of_request("query"),
            "header" => return of_request("headers"),
            "cookie" => return of_request("cookies"),
            "body" | "bodyRaw" if all.is_empty() => "val request.body".into(),
            "body" | "bodyRaw" => format!("jsonPath request.body \"{}\" {default}", json_path(call.literal(0)?)),
            "method" => "val request.method.name".into(),
            "hostname" => "val request.host".into(),
            "ip" => "val request.clientIp".into(),
            "baseUrl" => "val request.baseUrl".into(),
            "now" if all.is_empty() => "now".into(),
            "now" => format!("now format={all}"),
            "uuid" | "guid" => "randomValue type='UUID'".into(),
            "objectId" => "randomValue length=24 type='HEXADECIMAL'".into(),
            "boolean" => "pickRandom true false".into(),
            "int" => format!("randomInt lower={} upper=(math {} '+' 1)", call.argument(0)?, call.argument(1)?),
            "float" => format!("randomDecimal lower={} upper={}", call.argument(0)?, call.argument(1)?),
            "oneOf" => format!("pickRandom {}", call.argument(0)?),
            "lowercase" => format!("lower {all}"),
            "uppercase" => format!("upper {all}"),
            "len" => format!("size {all}"),
            "base64" => format!("base64 {}", call.argument(0)?),
            "faker" => self.faker(call.literal(0)?, call),
            "firstName" | "lastName" | "company" | "city" | "country" | "street" | "email" | "phone" | "title"
            | "domain" | "lorem" | "color" | "ipv4" | "ipv6" | "zipcode" | "postcode" => self.faker(&call.name, call),
            name if is_field && all.is_empty() => name.to_owned(),
            name => return Err(Error::invalid(format!("its template has Mockoon's helper {}", inline(name, 40)))),
        })
    }

    fn faker(&mut self, method: &str, call: &Call) -> String {
        let method = method.to_ascii_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| method.contains(word));
        if has(&["uuid"]) {
            return "randomValue type='UUID'".into();
        }
        if has(&["boolean"]) {
            return "pickRandom true false".into();
        }
        let is_number =
            has(&["number.", "datatype.number", "random.number", "price", "amount", "latitude", "longitude"]);
        if is_number {
            let bound = call.arguments.get(1).map(String::as_str).filter(|bound| bound.parse::<i64>().is_ok());
            let most = call.option("max").or(bound).unwrap_or("99999");
            self.warnings.extend((!method.ends_with(".int")).then_some(FAKER));
            return format!("randomInt lower={} upper=(math {most} '+' 1)", call.option("min").unwrap_or("0"));
        }
        self.warnings.push(FAKER);
        let formats = [
            ("date.", "date-time"),
            ("ipv6", "ipv6"),
            ("ipv4", "ipv4"),
            ("domain", "hostname"),
            ("image.", "url"),
            ("phone", "phone"),
            ("zip", "id"),
        ];
        let format = formats.into_iter().find(|(word, _)| has(&[word])).map(|(_, format)| format);
        let mut random = fastrand::Rng::with_seed(0);
        let values: Vec<String> = (0..6).map(|_| format!("'{}'", plausible(format, &method, &mut random))).collect();
        format!("pickRandom {}", values.join(" "))
    }
}

impl Call {
    fn argument(&self, index: usize) -> Result<&str> {
        let lacking = || Error::invalid(format!("its template gives {} too few arguments", self.name));
        self.arguments.get(index).map(String::as_str).ok_or_else(lacking)
    }

    /// An argument that is text in quotes, without them.
    fn literal(&self, index: usize) -> Result<&str> {
        let text = self.argument(index)?.strip_prefix(['\'', '"']).and_then(|text| text.strip_suffix(['\'', '"']));
        text.ok_or_else(|| Error::invalid(format!("its template gives {} a name that is not in quotes", self.name)))
    }

    fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }
}
