//! What WireMock's web server adds to a mapping's response: its name, compression, CORS, and plain files.

use std::io::Write;
use std::path::Path;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use tapline_model::{Address, Headers};
use tapline_net::Call;
use tapline_rules::{Content, Edits, Response, World};
use tokio::sync::OnceCell;
use uuid::Uuid;

use super::disk::decoded;
use super::logged::Logged;
use super::stubs::Stub;
use super::{Server, pool};

/// A larger file is streamed, and so is neither compressed nor kept in the journal.
const MOST_HELD_BYTES: u64 = 4 << 20;
/// A body that states a length below this is not compressed.
const LEAST_GZIPPED: usize = 32;
/// Compressing a larger body would hold up the thread's other connections.
const MOST_QUICKLY_GZIPPED: usize = 64 << 10;
const INDEXES: [&str; 4] = ["index.json", "index.html", "index.xml", "index.txt"];

pub(super) fn name_stub(headers: &mut Headers, stub: &Stub) {
    headers.push("Matched-Stub-Id", &*stub.id.hyphenated().encode_lower(&mut Uuid::encode_buffer()));
    if !stub.live.rule.name.is_empty() {
        headers.push("Matched-Stub-Name", stub.live.rule.name.replace(char::is_control, " "));
    }
}

/// The body, for which a small file is read. It blocks, since a request must be in the journal before its first wait.
pub(super) fn at_hand(content: &mut Content) -> Bytes {
    if let Content::File(path) = content
        && path.metadata().is_ok_and(|file| file.len() <= MOST_HELD_BYTES)
        && let Ok(bytes) = std::fs::read(path)
    {
        *content = Content::Whole(bytes.into());
    }
    match content {
        Content::Whole(body) => body.clone(),
        Content::Timed(timed) => timed.chunks.iter().flat_map(|(_, chunk)| chunk.iter().copied()).collect(),
        Content::File(_) => Bytes::new(),
    }
}

/// What an owner's rule changes in the answer that it let through.
pub(super) async fn edit(response: &mut Response, edits: &Edits) {
    let is_json = |path: &Path| match response.headers.get("content-type") {
        Some(_) => response.headers.mime().ends_with("json"),
        None => path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")),
    };
    let body = match &response.content {
        Content::Whole(body) => Some(body.clone()),
        Content::File(path) if edits.changes_body() && is_json(path) => {
            if path.metadata().is_ok_and(|file| file.len() > Edits::MERGE_LIMIT as u64) {
                return *response = Response::text(502, Edits::PAST_MERGE_LIMIT);
            }
            tokio::fs::read(path).await.ok().map(Bytes::from)
        }
        _ => None,
    };
    edits.edit_head(&mut response.status, &mut response.headers);
    if let Some(merged) = body.and_then(|body| edits.edited(&body, &mut response.headers)) {
        response.content = Content::Whole(merged);
    }
}

/// For a GraphQL batch of which rules answer a part: an error for each of its other operations.
pub(super) fn unmatched_operations(edits: &Edits) -> Option<Response> {
    let error = serde_json::json!({ "errors": [{ "message": "no rule or mapping matches this operation" }] });
    let errors: Vec<_> = edits.batch.iter().filter(|answer| answer.is_none()).map(|_| &error).collect();
    let headers = Headers::from_iter([("content-type", "application/json")]);
    (!errors.is_empty()).then(|| Response::new(200, headers, serde_json::json!(errors).to_string()))
}

pub(super) async fn compress(call: &Call, response: &mut Response, cache: Option<&OnceCell<Bytes>>) {
    let is_refusal = |weight: &str| weight.trim().strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0));
    let is_gzip = |offer: &str| offer.trim().starts_with("gzip") && !offer.split(';').any(is_refusal);
    let (Content::Whole(body), headers) = (&mut response.content, &mut response.headers) else { return };
    if !call.headers.all("accept-encoding").flat_map(|offers| offers.split(',')).any(is_gzip) {
        return;
    }
    let mime = headers.mime();
    let is_packed = ["image/", "audio/", "video/", "text/event-stream"].iter().any(|kind| mime.starts_with(kind))
        || mime.ends_with("zip");
    let wanted = matches!(&*call.method, "GET" | "POST" | "PUT" | "PATCH" | "DELETE")
        && matches!(response.status, 200..=203 | 206..=299)
        && (!is_packed || mime == "image/svg+xml")
        && headers.get("content-encoding").is_none()
        && (headers.get("content-length").is_none() || body.len() >= LEAST_GZIPPED);
    if wanted {
        let plain = std::mem::take(body);
        *body = match cache {
            Some(cache) => cache.get_or_init(|| gzip(plain)).await.clone(),
            None => gzip(plain).await,
        };
        headers.push("Content-Encoding", "gzip");
        // Jetty marks the tag, within its quotes.
        for tag in headers.0.iter_mut().filter(|header| header.name.eq_ignore_ascii_case("etag")) {
            tag.value.insert_str(tag.value.len() - usize::from(tag.value.ends_with('"')), "--gzip");
        }
    }
}

async fn gzip(body: Bytes) -> Bytes {
    let is_quick = body.len() <= MOST_QUICKLY_GZIPPED;
    let packed = async move {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&body).and_then(|()| encoder.finish()).expect("writing to memory").into()
    };
    if is_quick { packed.await } else { pool::run(packed).await }
}

/// A header that the mapping gives is never replaced or doubled.
pub(super) fn allow_origin(call: &Call, headers: &mut Headers) {
    headers.fill("Vary", "Origin");
    if let Some(origin) = call.headers.get("origin") {
        headers.fill("Access-Control-Allow-Origin", origin);
        if headers.get("access-control-allow-origin") != Some("*") {
            headers.fill("Access-Control-Allow-Credentials", "true");
        }
    }
}

pub(super) fn preflight(call: &Call) -> Option<Response> {
    let method = call.headers.get("access-control-request-method").filter(|_| call.method == "OPTIONS")?;
    let usual = "OPTIONS,GET,POST,PUT,PATCH,DELETE";
    let methods = if usual.split(',').any(|usual| usual == method) { usual } else { method };
    let mut headers =
        Headers::from_iter([("Access-Control-Max-Age", "1800"), ("Access-Control-Allow-Methods", methods)]);
    call.headers
        .all("access-control-request-headers")
        .for_each(|names| headers.push("Access-Control-Allow-Headers", names));
    allow_origin(call, &mut headers);
    Some(Response::new(200, headers, ""))
}

impl Server {
    /// A folder gives its index, and is never listed.
    pub(super) fn static_file(&self, request: &Logged) -> Option<Response> {
        let name = decoded(Address::of(&request.url).raw_path);
        let name = Some(name.trim_start_matches('/')).filter(|name| request.method == "GET" && !name.contains(".."))?;
        let find = |name: &str| self.disk.find(&self.disk.files, name);
        let Some(file) = find(name).or_else(|| INDEXES.iter().find_map(|index| find(&format!("{name}/{index}"))))
        else {
            let is_folder = name.is_empty() || self.disk.files.join(name).is_dir();
            return is_folder
                .then(|| Response::text(403, "No mapping matches, and a folder of __files is not listed.\n"));
        };
        let kind =
            mime_guess::from_path(&file).first_raw().map(|kind| kind.replace("text/html", "text/html;charset=utf-8"));
        let about = file.metadata().ok()?;
        let changed = Timestamp::try_from(about.modified().ok()?).ok()?;
        let known = request.headers.get("if-modified-since").and_then(|date| jiff::fmt::rfc2822::parse(date).ok());
        if known.is_some_and(|known| known.timestamp().as_second() >= changed.as_second()) {
            return Some(Response::new(304, kind.map(|kind| ("Content-Type", kind)).into_iter().collect(), ""));
        }
        let changed = changed.strftime("%a, %d %b %Y %T GMT").to_string();
        let known = [
            ("Content-Type", kind),
            ("Last-Modified", Some(changed)),
            ("Accept-Ranges", Some("bytes".into())),
            ("Content-Length", Some(about.len().to_string())),
        ];
        let headers = known.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        Some(Response { status: 200, reason: None, headers, content: Content::File(file) })
    }
}
