//! The routes for files, settings and the server itself.

use base64::Engine;
use serde_json::json;
use tapline_model::Headers;
use tapline_rules::{Content, Response, World};

use super::{Answer, Ask, Refusal, done, ok};
use crate::WIREMOCK_VERSION;
use crate::mapping::fields;
use crate::mapping::shape::BASE64;
use crate::mapping::shape::Shape::{Parameters, Record};
use crate::server::logged::instant;
use crate::server::settings::Settings;

pub(super) fn files(ask: &Ask) -> Answer {
    ok(ask.server.disk.names().into())
}

pub(super) fn file(ask: &Ask) -> Answer {
    let file = ask.server.disk.find(&ask.server.disk.files, &ask.name).ok_or_else(Refusal::not_found)?;
    Ok(Response { status: 200, reason: None, headers: Headers::default(), content: Content::File(file) })
}

pub(super) fn write_file(ask: &Ask) -> Answer {
    ask.server.disk.write_file(&ask.name, &ask.body)?;
    ok(BASE64.encode(&ask.body).into())
}

pub(super) fn delete_file(ask: &Ask) -> Answer {
    ask.server.disk.delete_file(&ask.name)?;
    done()
}

pub(super) fn settings(ask: &Ask) -> Answer {
    ok(json!({ "settings": ask.server.settings.read().json }))
}

pub(super) fn set_settings(ask: &Ask) -> Answer {
    *ask.server.settings.write() = Settings::read(&ask.json()?)?;
    done()
}

pub(super) fn extend_settings(ask: &Ask) -> Answer {
    let (given, mut settings) = (ask.read(&Record(&[("extended", Parameters)]))?, ask.server.settings.write());
    fields(&given["extended"]).for_each(|(name, value)| settings.json["extended"][name] = value.clone());
    ok(json!({}))
}

pub(super) fn reset(ask: &Ask) -> Answer {
    ask.server.load()?;
    ask.server.journal.clear();
    done()
}

pub(super) fn shutdown(ask: &Ask) -> Answer {
    ask.server.shutdown.cancel();
    done()
}

pub(super) fn health(ask: &Ask) -> Answer {
    ok(json!({
        "status": "healthy",
        "message": "Wiremock is ok",
        "version": WIREMOCK_VERSION,
        "uptimeInSeconds": ask.server.started.elapsed().as_secs(),
        "timestamp": instant(tapline_net::now()),
    }))
}

pub(super) fn version(_: &Ask) -> Answer {
    ok(json!({ "version": WIREMOCK_VERSION }))
}

pub(super) fn authority(ask: &Ask) -> Answer {
    Ok(Response::new(
        200,
        Headers::from_iter([("Content-Type", "application/x-pem-file")]),
        ask.server.owner.authority()?,
    ))
}
