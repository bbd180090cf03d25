//! The `rpc` view of a request: its messages, decoded and then masked.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_formats::document;
use tapline_model::text::{count, head, inline, size};
use tapline_model::{Code, Context as _, Error, Exchange, Headers, RequestId, Result, is_default};
use tapline_views::rpc::{self, Decoded, Decoding, Schema};

use crate::context::Context;
use crate::text::Text;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct RpcMessages {
    /// Those that were sent, then those that were received.
    messages: Vec<RpcMessage>,
    /// On all pages.
    total: usize,
    /// Where the next page starts.
    #[serde(skip_serializing_if = "is_default")]
    next: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    proto: Option<PathBuf>,
    /// But for those that give the status.
    #[serde(skip_serializing_if = "is_default")]
    trailers: Headers,
    /// Why there may have been more.
    #[serde(skip_serializing_if = "is_default")]
    incomplete: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct RpcMessage {
    #[serde(flatten)]
    decoded: Decoded,
    /// `data` holds only the beginning.
    #[serde(default, skip_serializing_if = "is_default")]
    truncated: bool,
}

impl RpcMessages {
    /// `exchange` is unmasked.
    pub(super) async fn of(
        cx: &Context,
        exchange: Exchange,
        proto: Option<PathBuf>,
        (offset, limit, most_chars): (usize, usize, usize),
    ) -> Result<Self> {
        let (id, files, named) = (exchange.id, cx.client.files(), proto.clone());
        let lost = [Some(&exchange.request_body), exchange.response_body()].into_iter().flatten().find_map(|body| {
            let missing = body.missing.as_ref().map(|why| format!("a body is not available: {why}"));
            missing.or_else(|| body.truncated.then(|| "only the beginning of a body was kept".into()))
        });
        let decode = move || {
            let mut schema = Schema::default();
            if let Some(path) = named {
                schema.add(&files.readable(&path)?, move |path: &Path| document::read(&files.readable(path)?))?;
            }
            rpc::page(&exchange, &schema, offset, limit).ok_or_else(|| {
                let error = Error::invalid(format!("{id} is not a gRPC, gRPC-Web or Connect call"));
                error.next("read it", "request", json!({ "id": id, "view": "body" }))
            })
        };
        let mut page = tokio::task::spawn_blocking(decode).await.or_code(Code::Internal, "decoding messages")??;

        let redactor = cx.namespace()?.redactor();
        let mask = |decoded: Decoded| {
            let whole = redactor.text(&decoded.data);
            let data = head(&whole, most_chars).to_owned();
            RpcMessage { truncated: data.len() < whole.len(), decoded: Decoded { data, ..decoded } }
        };
        ["grpc-status", "grpc-message"].into_iter().for_each(|name| page.trailers.remove(name));
        redactor.headers(&mut page.trailers);
        let pending =
            (page.pending > 0).then(|| format!("the last {} make no whole message", size(page.pending as u64)));
        Ok(Self {
            next: Some(offset.saturating_add(limit)).filter(|next| *next < page.total),
            messages: page.messages.into_iter().map(mask).collect(),
            total: page.total,
            proto,
            trailers: page.trailers,
            incomplete: lost.or(pending),
        })
    }

    pub(super) fn has_any(&self) -> bool {
        self.total > 0
    }

    pub(super) fn render(&self, out: &mut Text, id: RequestId) {
        for RpcMessage { decoded, truncated } in &self.messages {
            let how = match decoded.decoding {
                Decoding::Undecoded => "undecoded, in Base64 ",
                Decoding::Misfit => "does not fit its type: ",
                _ => "",
            };
            let rest = if *truncated { format!("… ({})", size(decoded.size as u64)) } else { String::new() };
            say!(out, "  {} {how}{}{rest}", if decoded.sent { "→" } else { "←" }, inline(&decoded.data, usize::MAX));
        }
        if self.messages.is_empty() {
            out.line("no messages here");
        }
        match self.next {
            Some(offset) => {
                let mut args = json!({ "id": id, "view": "rpc", "offset": offset });
                self.proto.iter().for_each(|proto| args["proto"] = json!(proto));
                say!(out, "… {}: {}", count(self.total - offset, "more message"), out.call("request", args));
            }
            None => {
                for header in self.trailers.iter() {
                    say!(out, "trailer {}: {}", inline(&header.name, 100), inline(&header.value, 200));
                }
                self.incomplete.iter().for_each(|why| out.line(inline(why, 200)));
            }
        }
        if self.messages.iter().any(|message| message.decoded.decoding == Decoding::Numbers) {
            match &self.proto {
                Some(proto) => say!(out, "by field number: {} does not have this method", proto.display()),
                None => say!(out, "for field names: {}", out.call("request", json!({ "id": id, "proto": "FILE" }))),
            }
        }
    }
}
