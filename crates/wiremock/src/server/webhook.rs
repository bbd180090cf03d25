//! The requests that a mapping sends once it has answered.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use serde_json::{Value, json};
use tapline_rules::World;
use tapline_template::{Input, Template};

use super::Server;
use super::journal::Entry;
use super::logged::{Logged, response_json};
use crate::mapping::shape::BASE64;
use crate::mapping::{delay_of, extensions, headers_of};

const PATIENCE: Duration = Duration::from_secs(30);
/// Of a webhook's answer, for the journal.
const MOST_KEPT_BYTES: usize = 64 << 10;

impl Server {
    /// `after` is how long the response is held.
    pub(super) fn call_webhooks(self: Arc<Self>, entry: Arc<Entry>, after: Duration) {
        let mapping = entry.stub().map(|stub| stub.mapping()).unwrap_or_default();
        for hook in extensions::listeners(&mapping) {
            if hook["name"] != "webhook" {
                self.note(&entry, "ERROR", json!({ "message": extensions::cannot_run(&hook["name"]) }));
                continue;
            }
            let Ok(permit) = self.outgoing.clone().try_acquire_owned() else {
                return self.note(&entry, "ERROR", json!({ "message": "too many webhooks are waiting" }));
            };
            let (server, entry, parameters) = (self.clone(), entry.clone(), hook["parameters"].clone());
            super::pool::spawn(self.stop.clone().run_until_cancelled_owned(async move {
                let (fixed_ms, jitter) = delay_of(&parameters["delay"]);
                let ms = fixed_ms + jitter.map_or(0, |jitter| jitter.draw(&*server.disk));
                tokio::time::sleep(after + Duration::from_millis(ms)).await;
                if let Err(message) = server.call(&entry, &parameters).await {
                    tracing::warn!("a webhook failed: {message}");
                    server.note(&entry, "ERROR", json!({ "message": message }));
                }
                drop(permit);
            }));
        }
    }

    async fn call(&self, entry: &Entry, parameters: &Value) -> Result<(), String> {
        let hook = self.filled(entry, parameters)?;
        self.owner.may_reach(&hook.url).map_err(|denied| denied.to_string())?;
        self.note(entry, "WEBHOOK_REQUEST", hook.json());
        let fetch = self.owner.upstream().fetch(&hook.method, &hook.url, &hook.headers, hook.body.clone(), PATIENCE);
        let got = fetch.await.map_err(|error| format!("{}: {error}", hook.url))?;
        self.note(
            entry,
            "WEBHOOK_RESPONSE",
            response_json(got.status, &got.headers, &got.body[..got.body.len().min(MOST_KEPT_BYTES)]),
        );
        Ok(())
    }

    /// Every text of a webhook is a template, in which the request that caused it is `originalRequest`.
    fn filled(&self, entry: &Entry, parameters: &Value) -> Result<Logged, String> {
        let (request, id, disk) = (entry.request(), entry.id.to_string(), &*self.disk);
        let asked = request.asked();
        let captured = entry.stub().map(|stub| stub.live.rule.when.captured(&asked)).unwrap_or_default();
        let parts = asked.template_parts();
        let fill = |text: &str| {
            Template::new(text).render(&Input {
                id: &id,
                method: &request.method,
                url: &request.url,
                headers: &request.headers.0,
                body: &request.body,
                client_ip: &request.client_ip,
                path_parameters: &captured,
                parts: &parts,
                parameters: Some(parameters),
                request_name: Some("originalRequest"),
                now_ms: disk.now(),
                seed: disk.random(),
                hostname: disk.hostname(),
                system_value: Some(&|kind, key| disk.system_value(kind, key)),
                ..Input::default()
            })
        };
        let text = |name: &str| parameters[name].as_str();
        let mut headers = headers_of(&parameters["headers"]);
        for header in &mut headers.0 {
            header.value = fill(&header.value)?;
        }
        let body = match (text("body"), text("base64Body")) {
            (None, Some(binary)) => BASE64.decode(binary).map_err(|error| format!("base64Body: {error}"))?,
            (body, _) => fill(body.unwrap_or_default())?.into(),
        };
        let (method, url) =
            (fill(text("method").unwrap_or("GET"))?, fill(text("url").ok_or("the webhook has no url")?)?);
        Ok(Logged {
            method,
            url,
            client_ip: Default::default(),
            protocol: Default::default(),
            headers,
            body: body.into(),
            at: disk.now(),
        })
    }

    fn note(&self, entry: &Entry, kind: &str, data: Value) {
        // A tree takes a few times the room of its text.
        self.journal.charge(entry.id, 4 * data.to_string().len());
        let offset = (tapline_net::now() - entry.at) * 1_000_000;
        entry.sub_events.lock().push(json!({ "type": kind, "timeOffsetNanos": offset, "data": data }));
    }
}
