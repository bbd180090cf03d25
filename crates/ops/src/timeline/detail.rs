//! What `request` answers with, and how each view of it reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::Artifact;
use tapline_formats::curl::Curl;
use tapline_model::text::{count, inline, size};
use tapline_model::{Body, Headers, Initiator, RequestId, Timing, is_default, split_origin};

use super::assembled::Assembled;
use super::rpc::RpcMessages;
use crate::operation::Output;
use crate::rows::{Excerpt, RequestRow, render_stack};
use crate::text::Text;

const INITIATOR_FRAMES: usize = 3;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum View {
    #[default]
    Summary,
    Headers,
    #[serde(alias = "response")]
    Body,
    Text,
    #[serde(alias = "request")]
    Sent,
    #[serde(alias = "messages")]
    Events,
    Assembled,
    Rpc,
    Curl,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Detail {
    pub(super) view: View,
    pub(super) request: RequestRow,
    /// Its secrets show as they are.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) unmasked: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) select: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) search: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) redirected_from: Option<RequestId>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) timing: Option<Timing>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) initiator: Option<Initiator>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) request_headers: Option<Headers>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) response_headers: Option<Headers>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) trailers: Option<Headers>,
    /// Where the next page of headers starts.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) next_header: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) rpc: Option<RpcMessages>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) assembled: Option<Assembled>,
    /// Messages between the first and the latest that were not kept.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) dropped_messages: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) sent: Option<Content>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) body: Option<Content>,
    /// Where the next page of events starts.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) next_event: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) curl: Option<Curl>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Content {
    pub(super) content_type: Option<String>,
    #[serde(flatten)]
    pub(super) body: Body,
    /// Absent for a binary body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) excerpt: Option<Excerpt>,
    /// Where a binary body was saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) file: Option<Artifact>,
    /// That file has `*` in place of a secret.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) file_masked: bool,
}

impl Content {
    pub(super) fn of(body: &Body, headers: &Headers, excerpt: Option<Excerpt>) -> Self {
        Self {
            content_type: headers.get("content-type").map(str::to_owned),
            body: body.clone(),
            excerpt,
            file: None,
            file_masked: false,
        }
    }

    fn render(&self, out: &mut Text, view: &str, detail: &Detail) {
        let mut args = json!({ "id": detail.request.id, "view": view });
        if let Some(select) = &detail.select {
            args["select"] = select.clone().into();
        }
        if let Some(search) = &detail.search {
            args["search"] = search.clone().into();
        }
        let kind = self.content_type.as_ref().map(|kind| format!(" {}", inline(kind, 80))).unwrap_or_default();
        let kept = if self.body.truncated { ", of which only the beginning was kept" } else { "" };
        match (&self.body.missing, &self.excerpt, &self.file) {
            (Some(why), Some(excerpt), _) if self.body.size > 0 => {
                say!(out, "{view}: {}{kind}, and part is missing: {}", size(self.body.size), inline(why, 200));
                excerpt.render(out, "request", args);
            }
            (Some(why), ..) => say!(out, "{view}: not available: {}", inline(why, 200)),
            _ if self.body.size == 0 => say!(out, "{view}: empty"),
            (_, Some(excerpt), _) => {
                say!(out, "{view}: {}{kind}{kept}", size(self.body.size));
                excerpt.render(out, "request", args);
            }
            (.., Some(file)) => {
                say!(out, "{view}: {} of binary{kind}{kept}, saved to {}", size(self.body.size), file.path.display());
                if self.file_masked {
                    out.line("the file has * in place of its secrets; unmasked gives it as it was");
                }
            }
            _ => say!(
                out,
                "{view}: {} of binary{kind}{kept}; save it: {}",
                size(self.body.size),
                out.call("request", args)
            ),
        }
    }
}

impl Output for Detail {
    fn is_unmasked(&self) -> bool {
        self.unmasked
    }

    fn render(&self, out: &mut Text) {
        if let Some(curl) = &self.curl {
            curl.caveat.iter().for_each(|caveat| say!(out, "# {caveat}"));
            return out.line(curl);
        }
        let Self { request, .. } = self;
        out.line(request.line("", true));
        if self.view == View::Summary && request.url.len() > 160 {
            say!(out, "url: {}", inline(&request.url, 2000));
        }
        request.render_details(out);
        if let Some(offset) = self.next_event {
            let rest = if offset == 0 {
                request.message_count - request.messages.len()
            } else {
                request.message_count - offset
            };
            say!(
                out,
                "… {}: {}",
                count(rest, "more message"),
                out.call("request", json!({ "id": request.id, "view": "events", "offset": offset }))
            );
        }
        if self.dropped_messages > 0 {
            say!(out, "{} between the first and the latest not kept", count(self.dropped_messages as usize, "message"));
        }
        let lists = [
            ("request headers", &self.request_headers),
            ("response headers", &self.response_headers),
            ("trailers", &self.trailers),
        ];
        for (title, headers) in lists {
            let Some(headers) = headers else { continue };
            say!(out, "{title}:");
            headers
                .iter()
                .for_each(|header| say!(out, "  {}: {}", inline(&header.name, 100), inline(&header.value, 1000)));
        }
        if let Some(offset) = self.next_header {
            say!(
                out,
                "… more: {}",
                out.call("request", json!({ "id": request.id, "view": "headers", "offset": offset }))
            );
        }
        self.assembled.iter().for_each(|assembled| assembled.render(out, request.id));
        if let Some(rpc) = &self.rpc {
            rpc.render(out, request.id);
        } else {
            self.sent.iter().for_each(|sent| sent.render(out, "sent", self));
            if let Some(body) = &self.body {
                body.render(out, if self.view == View::Text { "text" } else { "body" }, self);
            }
        }
        match self.view {
            View::Headers if lists.iter().all(|(_, headers)| headers.is_none()) => out.line("no headers here"),
            View::Body | View::Text if self.body.is_none() => out.line("it has no response"),
            View::Events if request.stream.is_none() => out.line("it is not a stream"),
            View::Events if request.messages.is_empty() => out.line("no messages here"),
            _ => {}
        }
        self.redirected_from.iter().for_each(|id| say!(out, "redirected from {id}"));
        if let Some(Timing { dns, connect, tls, send, wait }) = self.timing {
            let phases = [("dns", dns), ("connect", connect), ("tls", tls), ("send", send), ("wait", wait)];
            let phases: Vec<_> = phases
                .iter()
                .filter_map(|(name, ms)| Some(format!("{name} {:.0}", ms.filter(|ms| *ms >= 0.5)?)))
                .collect();
            if !phases.is_empty() {
                say!(out, "timing, ms: {}", phases.join(", "));
            }
        }
        if let Some(Initiator { kind, stack }) = self.initiator.as_ref().filter(|initiator| initiator.kind != "other") {
            say!(out, "started by {}", inline(kind, 20));
            let own = &stack[tapline_sources::main_frame_index(stack)..];
            render_stack(out, &own[..own.len().min(INITIATOR_FRAMES)], split_origin(&request.url).0);
        }
    }
}
