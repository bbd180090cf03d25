//! The rows of a replay table as what an exported test sends and expects.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use tapline_engine::Namespace;
use tapline_formats::Note;
use tapline_model::{Redactor, Result, is_secret_name};
use url::{Position, Url};

use super::Exported;
use super::table::{Row, write_table};
use crate::record::SecretNames;
use crate::replay::{Expected, Outgoing, ReplayRow, ResolvedRow, unmasked};

/// What a browser says of itself. It would only make the test long.
fn is_noise(header: &str) -> bool {
    header.starts_with("sec-") || matches!(header, "user-agent" | "referer" | "origin" | "priority")
}

/// The first row's origin stands for the base URL. Rows of other origins keep theirs.
pub async fn export_table(namespace: &Namespace, rows: &[ReplayRow], base_url: Option<String>) -> Result<Exported> {
    ReplayRow::check_table(rows)?;
    let (redactor, mut variables, mut home) = (namespace.redactor(), SecretNames::default(), None);
    let (mut tests, mut warnings) = (Vec::new(), Vec::new());
    for (index, row) in rows.iter().enumerate() {
        let place = format!("row {}", index + 1);
        let ResolvedRow { request, baseline } = row.resolve(namespace).await.map_err(|error| error.within(&place))?;
        let url = Url::parse(&request.url).expect("it was made from a URL");
        let home: &String = home.get_or_insert_with(|| url[..Position::BeforePath].to_owned());
        if !request.withheld.is_empty() {
            let names = request.withheld.join(", ");
            warnings.push(Note::new(&place, format!("{names} left out; with credentials they become variables")));
        }
        let original = row.after.unwrap_or(row.id);
        if let Some(rule) = unmasked(namespace, original).await?.rule {
            warnings.push(Note::new(&place, format!("{rule} answered {}, but the test asks the server", original)));
        }
        let title = row.name.clone().unwrap_or_else(|| format!("{} {}", request.method, url.path()));
        let json_at =
            variables.hide(redactor, row.expect.json_at.clone().into()).as_object().cloned().unwrap_or_default();
        let mut sent = |outgoing: &Outgoing| {
            let sent = spell(outgoing, home, row, redactor, &mut variables);
            variables.hide(redactor, sent)
        };
        tests.push(Row {
            name: format!("{}. {}", index + 1, redactor.text(&title)),
            baseline: baseline.as_ref().map(&mut sent),
            request: sent(&request),
            ignore: row.ignore.clone(),
            expect: Expected { json_at, ..row.expect.clone() },
        });
    }
    Ok(Exported { text: write_table(base_url.or(home).as_deref(), &tests), warnings })
}

fn spell(outgoing: &Outgoing, home: &str, row: &ReplayRow, redactor: &Redactor, variables: &mut SecretNames) -> Value {
    let is_own = |name: &str| row.overrides.headers.keys().any(|own| own.trim().eq_ignore_ascii_case(name));
    let kept = outgoing.headers.iter().filter(|header| !is_noise(&header.name) || is_own(&header.name));
    let headers: Map<_, _> = kept
        .map(|header| match is_secret_name(&header.name) {
            true => (header.name.clone(), variables.typed(redactor, &header.name, Some(&header.value)).into()),
            false => (header.name.clone(), header.value.clone().into()),
        })
        .collect();
    // A path that starts with two slashes would name a host.
    let path = outgoing.url.strip_prefix(home).filter(|path| path.starts_with('/') && !path.starts_with("//"));
    let mut sent = json!({ "method": outgoing.method, "url": path.unwrap_or(&outgoing.url), "headers": headers });
    let Ok(text) = str::from_utf8(&outgoing.body) else {
        sent["base64"] = BASE64_STANDARD.encode(&outgoing.body).into();
        return sent;
    };
    // As a value, a secret in it is escaped when it is filled in. JavaScript would round a long number, such as an id.
    let has_long_number = text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() > 15);
    match serde_json::from_str::<Value>(text) {
        Ok(json) if !has_long_number => sent["json"] = json,
        _ if text.is_empty() => {}
        _ => sent["body"] = text.into(),
    }
    sent
}
