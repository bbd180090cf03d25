//! A mapping and a request side by side, in the words of WireMock's report, which people's tests and eyes know.

use serde_json::Value;
use tapline_checks::{Check, JsonPath, Subject, XPath, json, xml};
use tapline_model::Millis;
use tapline_model::text::head;
use tapline_rules::{Asked, BodyCondition, Condition, PartMatch, When};

use super::{Field, takes_method, values, with_subjects};
use crate::mapping::{basic_token, items};
use crate::server::stubs::Stub;

/// Of a request's body. A report is kept in the journal for every miss.
const MOST_SHOWN_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Line {
    pub wanted: String,
    pub got: String,
    pub remark: Option<String>,
}

struct Lines {
    all: Vec<Line>,
    now: Millis,
}

/// `state` is that of the mapping's scenario.
pub(super) fn compare(stub: &Stub, asked: &Asked, state: Option<String>) -> Vec<Line> {
    let (mapping, rule) = (stub.mapping(), &stub.live.rule);
    let (pattern, when, mut lines) =
        (&mapping["request"], &rule.when, Lines { all: Vec::new(), now: tapline_net::now() });
    if let Some(name) = mapping["name"].as_str() {
        lines.label(name, "");
        lines.gap();
    }
    let url_fits = lines.request_line(pattern, when, asked);
    for field in Field::ALL
        .into_iter()
        .filter(|field| !field.of(when).is_empty() && (url_fits || *field != Field::PathParameter))
    {
        for (name, wanted) in field.of(when).iter() {
            lines.named(field, name, wanted.check(), &values(field, name, when, asked));
        }
        lines.gap();
    }
    if let Some((token, line)) =
        basic_token(pattern).zip(lines.all.iter_mut().find(|line| line.wanted.starts_with("Authorization [")))
    {
        line.wanted = format!("Authorization [prefix] : Basic {token}");
    }
    when.body.iter().for_each(|wanted| lines.body(wanted, &asked.body));
    for (wanted, written) in when.multipart.iter().zip(items(&pattern["multipartPatterns"])) {
        lines.parts(wanted, written["name"].as_str(), asked);
    }
    if let Some((scenario, state)) = rule.scenario.as_ref().zip(state)
        && let Some(wanted) = &scenario.state
    {
        let shown = |state: &str| format!("[Scenario '{}' state: {state}]", scenario.name);
        lines.push("Scenario", shown(wanted), shown(&state), *wanted == state);
    }
    lines.all
}

pub(super) fn has_part(wanted: &PartMatch, asked: &Asked, now: Millis) -> bool {
    let (parts, fits) = (asked.parts(), |part| wanted.fits(part, now));
    if wanted.every { !parts.is_empty() && parts.iter().all(fits) } else { parts.iter().any(fits) }
}

impl Lines {
    fn push(&mut self, what: &str, wanted: impl Into<String>, got: impl Into<String>, fits: bool) {
        let got = got.into();
        let remark =
            (!fits).then(|| format!("{what} {}", if got.is_empty() { "is not present" } else { "does not match" }));
        self.all.push(Line { wanted: wanted.into(), got, remark });
    }

    fn label(&mut self, wanted: impl Into<String>, got: impl Into<String>) {
        self.push("", wanted, got, true);
    }

    fn gap(&mut self) {
        self.all.push(Line::default());
    }

    fn holds(&self, check: &Check, got: &[impl AsRef<str>]) -> bool {
        with_subjects(got, |subjects| check.holds(subjects, self.now))
    }

    /// Whether the URL fits.
    fn request_line(&mut self, pattern: &Value, when: &When, Asked { request, address, .. }: &Asked) -> bool {
        if let Some(check) = when.host.as_ref().map(Condition::check) {
            self.push(
                "Host",
                (operator(check, "") + &check.expected()).trim(),
                address.host,
                self.holds(check, &[address.host]),
            );
        }
        if let Some(port) = when.port {
            self.push("Port", port.to_string(), address.port(), address.port().parse() == Ok(port));
        }
        if let Some(check) = when.client_ip.as_ref().map(Condition::check) {
            let wanted = format!("{} {}", check.operator(), check.expected());
            self.push("ClientIp", wanted, request.client_ip, self.holds(check, &[request.client_ip]));
        }
        if let Some(scheme) = &when.scheme {
            self.push("Scheme", scheme, address.scheme, scheme == address.scheme);
        }
        self.push(
            "HTTP method",
            json::java_text(&pattern["method"]),
            request.method,
            takes_method(when, request.method),
        );

        let fits =
            |wanted: &Option<Condition>, got| wanted.as_ref().is_none_or(|wanted| self.holds(wanted.check(), &[got]));
        let fits = fits(&when.path, address.raw_path)
            && fits(&when.path_and_query, address.target)
            && when.path_template.as_ref().is_none_or(|template| template.0.captures(address.raw_path).is_some());
        let kinds = [
            ("url", ""),
            ("urlPattern", "[regex] "),
            ("urlPath", "[path] "),
            ("urlPathPattern", "[path regex] "),
            ("urlPathTemplate", "[path template] "),
        ];
        let (kind, url) =
            kinds.iter().find_map(|(name, kind)| Some((*kind, pattern[name].as_str()?))).unwrap_or(("", "(always)"));
        self.push("URL", format!("{kind}{url}"), address.target, fits);
        if let Some(remark) = self.all.last_mut().and_then(|line| line.remark.as_mut()) {
            if kind.contains("regex") && url.contains('?') && !url.contains("\\?") {
                remark.push_str(r#". When using a regex, "?" should be "\?""#);
            } else if !kind.contains("regex") && !url.starts_with('/') {
                remark.push_str(". URLs must start with a /");
            }
        }
        self.gap();
        fits
    }

    fn named(&mut self, field: Field, name: &str, check: &Check, got: &[String]) {
        let with_names = got.iter().map(|value| format!("{name}: {value}")).collect::<Vec<_>>().join("\n");
        let (expected, first) = (check.expected(), got.first().cloned().unwrap_or_default());
        let wanted = |equals: &str, colon: &str| match check.operator() {
            "hasExactly" => format!("{name} exactly [{expected}]"),
            "includes" => format!("{name} including [{expected}]"),
            _ => format!("{name}{}{}{expected}", operator(check, equals), if expected.is_empty() { "" } else { colon }),
        };
        let (what, wanted, shown) = match field {
            Field::Header => ("Header", wanted("", ": "), with_names),
            Field::PathParameter => ("Path parameter", format!("Path parameter: {}", wanted(" = ", "")), first),
            Field::Query => ("Query", format!("Query: {}", wanted(" = ", "")), with_names),
            Field::Form => ("Form data", format!("Form: {}", wanted(" = ", "")), with_names),
            Field::Cookie => ("Cookie", format!("Cookie: {}", wanted("=", "")), first),
        };
        self.push(what, wanted, shown, self.holds(check, got));
    }

    /// Only a pattern that fails is shown.
    fn body(&mut self, wanted: &BodyCondition, body: &Subject) {
        let check = wanted.check();
        if wanted.fits(body, self.now) {
            return;
        }
        let shown = match check.operator() {
            "equalToJson" => body.exact_json().map(json::pretty),
            "equalToXml" => xml::Document::parse(body.text()).ok().map(|document| document.pretty()),
            _ => extract(check, body),
        };
        let shown = head(shown.as_deref().unwrap_or(body.text()), MOST_SHOWN_BYTES);
        match check.operator() {
            "matchesJsonPath" | "matchesXPath" | "binaryEqualTo" => self.push("Body", check.expected(), shown, false),
            operator => self.push("Body", format!("[{operator}]\n{}", check.expected()), format!("\n{shown}"), false),
        }
    }

    fn parts(&mut self, wanted: &PartMatch, name: Option<&str>, asked: &Asked) {
        if asked.parts().is_empty() {
            return self.push("[Multipart request body]", "[Multipart request body]", "", false);
        }
        let shown = if has_part(wanted, asked, self.now) { &[] } else { asked.parts() };
        for part in shown {
            let own_name = part.name.as_deref().unwrap_or_default();
            self.gap();
            self.label(
                name.map_or("[Multipart]".into(), |name| format!("[Multipart: {name}]")),
                format!("[{own_name}]"),
            );
            self.gap();
            if !wanted.fits(part, self.now) {
                for (name, header) in wanted.headers.iter() {
                    self.named(
                        Field::Header,
                        name,
                        header.check(),
                        &part.headers.all(name).map(str::to_owned).collect::<Vec<_>>(),
                    );
                }
                self.all.extend((!wanted.headers.is_empty()).then(Line::default));
                wanted.value.iter().for_each(|wanted| self.body(wanted, &Subject::new(part.body)));
                self.gap();
            }
            self.label("[/Multipart]", format!("[/{own_name}]"));
            self.gap();
        }
    }
}

fn operator(check: &Check, equals: &str) -> String {
    if check.operator() == "equalTo" { equals.to_owned() } else { format!(" [{}] ", check.operator()) }
}

/// What a path with a sub-matcher found.
fn extract(check: &Check, body: &Subject) -> Option<String> {
    let given = check.json();
    let expression = given[check.operator()]["expression"].as_str()?;
    if check.operator() == "matchesJsonPath" {
        return JsonPath::new(expression).ok()?.read(body.exact_json()?).ok().map(|found| json::java_text(&found));
    }
    let document = xml::Document::parse(body.text()).ok()?;
    XPath::new(expression, Default::default()).ok()?.select(&document)?.shown(&document).next()
}
