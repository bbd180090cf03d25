//! The routes, and the checks and headers that all of them share.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, Request, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use tapline_engine::{Front, Progress};
use tapline_model::{Code, Context, Error};
use tapline_net::dashboard::PATH;
use tapline_ops::Reply;
use tokio::sync::watch;
use tokio_util::io::ReaderStream;

use crate::{Board, page};

/// How often a connected page is written to.
pub(crate) const BEAT: Duration = Duration::from_secs(1);
/// An imported document comes whole in a call.
const LARGEST_CALL: usize = 128 << 20;

/// Trusted Types with no policy turns every way of making markup from a string into an error.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self' blob:; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, a browser may send the page's own calls with the Origin `null`.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(crate) fn of(board: Arc<Board>) -> Router {
    Router::new()
        .route(PATH, get(page::shell))
        .route(&format!("{PATH}web/{{*name}}"), get(page::file))
        .route(&format!("{PATH}api/call/{{tool}}"), post(call))
        .route(&format!("{PATH}api/whole/{{tool}}"), post(call_for_whole))
        .route(&format!("{PATH}api/artifacts/{{name}}"), get(artifact))
        .route(&format!("{PATH}api/presence"), get(presence))
        .layer(from_fn_with_state(board.clone(), guard))
        .with_state(board)
}

/// Whatever is not the page itself needs the token.
async fn guard(State(board): State<Arc<Board>>, request: Request, next: Next) -> Response {
    let (guard, headers) = (&board.guard, request.headers());
    let is_page =
        request.uri().path().strip_prefix(PATH).is_some_and(|rest| rest.is_empty() || rest.starts_with("web/"));
    let admitted = match is_page {
        true => guard.check_host(headers).and_then(|()| guard.check_origin(headers)),
        false => guard.admit(request.uri(), headers),
    };
    let mut response = match admitted {
        Ok(()) => next.run(request).await,
        Err(refusal) => {
            let error = Error::new(Code::Denied, refusal.reason()).hint("open the URL that `tapline dashboard` prints");
            refuse(refusal.status(), error)
        }
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn json(status: StatusCode, reply: Reply) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], reply.text).into_response()
}

fn refuse(status: StatusCode, error: Error) -> Response {
    json(status, Reply::of_error(&Front::Dashboard, error, true))
}

/// Answers as `--json` prints: the output, or `{"error": …}`. The status is about HTTP alone.
async fn call(State(board): State<Arc<Board>>, Path(tool): Path<String>, body: Body) -> Response {
    match answer(&board, tool, body, false).await {
        Ok(reply) => json(StatusCode::OK, reply),
        Err(error) => refuse(StatusCode::BAD_REQUEST, error),
    }
}

/// The same with more of the reply: `{output, words, pictures}`, where `words` is what the CLI would print.
async fn call_for_whole(State(board): State<Arc<Board>>, Path(tool): Path<String>, body: Body) -> Response {
    match answer(&board, tool, body, true).await {
        Ok(reply) if reply.words.is_none() => json(StatusCode::OK, reply),
        Ok(reply) => {
            let (words, pictures) = (serde_json::json!(reply.words), serde_json::json!(reply.pictures));
            let text = format!(r#"{{"output":{},"words":{words},"pictures":{pictures}}}"#, reply.text);
            json(StatusCode::OK, Reply { text, ..reply })
        }
        Err(error) => refuse(StatusCode::BAD_REQUEST, error),
    }
}

async fn answer(board: &Board, tool: String, body: Body, with_words: bool) -> Result<Reply, Error> {
    let bytes = to_bytes(body, LARGEST_CALL).await.or_code(Code::TooLarge, "a call takes 128 MiB")?;
    let args = serde_json::from_slice(&bytes).or_code(Code::InvalidArgument, "the body is not JSON")?;
    let request = tapline_ops::Request { with_words, ..tapline_ops::Request::new(tool, args, true) };
    let progress = watch::Sender::new(Progress::default());
    Ok(tapline_ops::call(board.engine.clone(), board.client(), request, progress).await)
}

/// Always as a download of no known type, so that no browser renders it in this origin.
async fn artifact(State(board): State<Arc<Board>>, Path(name): Path<String>) -> Response {
    let open = async {
        let artifact = board.engine.namespace(&board.client()).await?.artifacts.get(&name)?;
        tokio::fs::File::open(&artifact.path).await.or_code(Code::Storage, format_args!("cannot read {name}"))
    };
    match open.await {
        Ok(file) => {
            let headers = [(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, "attachment")];
            (headers, Body::from_stream(ReaderStream::with_capacity(file, 1 << 16))).into_response()
        }
        Err(error) => refuse(StatusCode::NOT_FOUND, error),
    }
}

/// A response that never ends. It shows that a page is there even while the browser holds back its timers.
async fn presence(State(board): State<Arc<Board>>) -> Response {
    let beats = futures_util::stream::unfold((board, Duration::ZERO), async |(board, pause)| {
        tokio::time::sleep(pause).await;
        *board.seen.lock() = Some(Instant::now());
        Some((Ok::<_, Infallible>("\n"), (board, BEAT)))
    });
    ([(CONTENT_TYPE, "text/plain")], Body::from_stream(beats)).into_response()
}
