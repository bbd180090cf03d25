//! Changing an instance's mappings, each as far as its ownership allows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tapline_model::text::count;
use tapline_model::{Error, Result, Secrets, has_mask};
use tapline_wiremock::remote::{Admin, OwnerTag, Ownership, item_path};

use super::mappings::{Mapping, list};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

const BY_ID: &str = r#"{"id":"8c5db8b0-2db4-4ad7-a99f-38c9b00da3f7"}"#;

/// Create a mapping on a WireMock server, tagged with this client's namespace if it has one.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockCreate {
    /// The mapping, in WireMock's own JSON.
    mapping: Map<String, Value>,
    /// A named instance.
    instance: Option<String>,
}

/// Replace a mapping on a WireMock server. A mask that is sent back keeps its secret.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockUpdate {
    /// The mapping's UUID.
    id: String,
    /// All of the mapping anew.
    mapping: Map<String, Value>,
    /// Even if it belongs to no namespace. That does not adopt it.
    #[serde(default)]
    allow_unmanaged: bool,
    /// A named instance.
    instance: Option<String>,
}

/// Delete a mapping on a WireMock server.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockDelete {
    /// The mapping's UUID.
    id: String,
    /// Even if it belongs to no namespace.
    #[serde(default)]
    allow_unmanaged: bool,
    /// A named instance.
    instance: Option<String>,
}

/// Make a mapping that belongs to no namespace this client's.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockAdopt {
    /// The mapping's UUID.
    id: String,
    /// A named instance.
    instance: Option<String>,
}

/// Delete the mappings of this client's namespace, and no others.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockDeleteOwned {
    /// A named instance.
    instance: Option<String>,
}

/// Take a WireMock server's mappings back to those in its files, for every namespace.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockReset {
    /// A named instance.
    instance: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct MappingChange {
    /// `created`, `updated`, `deleted`, `adopted` or `unchanged`.
    did: String,
    #[serde(flatten)]
    mapping: Mapping,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct MappingsLeft {
    /// The ids that were deleted. A reset does not tell them.
    deleted: Option<Vec<String>>,
    remaining: usize,
}

impl MappingChange {
    fn new(did: &str, mapping: Value, admin: &Admin) -> Self {
        Self { did: did.into(), mapping: Mapping::of(mapping, admin) }
    }
}

impl Output for MappingChange {
    fn render(&self, out: &mut Text) {
        say!(out, "{} {}", self.did, self.mapping.line());
    }
}

impl Output for MappingsLeft {
    fn render(&self, out: &mut Text) {
        let did = self
            .deleted
            .as_ref()
            .map_or("reset the mappings".into(), |ids| format!("deleted {}", count(ids.len(), "mapping")));
        say!(out, "{did}; {} left", self.remaining);
    }
}

fn refuse_masks(mapping: &Value) -> Result<()> {
    let error =
        || Error::invalid("the mapping holds a mask that stands for nothing in it").hint("give the value itself");
    if has_mask(&mapping.to_string()) { Err(error()) } else { Ok(()) }
}

impl Operation for WiremockCreate {
    const SPEC: Spec = Spec::acts("wiremock_create", Group::Wiremock)
        .in_flows()
        .example(r#"{"mapping":{"request":{"method":"GET","url":"/ping"},"response":{"status":200}}}"#);
    type Output = MappingChange;

    async fn run(self, cx: &Context) -> Result<MappingChange> {
        let (admin, mut mapping) =
            (cx.client.settings.wiremock.admin(self.instance.as_deref())?, Value::Object(self.mapping));
        refuse_masks(&mapping)?;
        admin.owner.tag(&mut mapping);
        Ok(MappingChange::new("created", admin.call("POST", "mappings", Some(&mapping)).await?, &admin))
    }
}

impl Operation for WiremockUpdate {
    const SPEC: Spec = Spec::acts("wiremock_update", Group::Wiremock).positional(2).example(
        r#"{"id":"8c5db8b0-2db4-4ad7-a99f-38c9b00da3f7","mapping":{"request":{"url":"/ping"},"response":{"status":503}}}"#,
    );
    type Output = MappingChange;

    async fn run(self, cx: &Context) -> Result<MappingChange> {
        let (admin, mut mapping) =
            (cx.client.settings.wiremock.admin(self.instance.as_deref())?, Value::Object(self.mapping));
        let (stored, mut secrets) = (admin.mapping(&self.id).await?, Secrets::default());
        match admin.owner.check_write(&stored, self.allow_unmanaged)? {
            Ownership::Unmanaged => OwnerTag::untag(&mut mapping),
            _ => admin.owner.tag(&mut mapping),
        }
        secrets.learn(cx.namespace()?.redactor(), &stored);
        secrets.restore(&mut mapping);
        if !has_mask(&stored.to_string()) {
            refuse_masks(&mapping)?;
        }
        Ok(MappingChange::new(
            "updated",
            admin.call("PUT", &item_path("mappings", &self.id)?, Some(&mapping)).await?,
            &admin,
        ))
    }
}

impl Operation for WiremockDelete {
    const SPEC: Spec = Spec::destroys("wiremock_delete", Group::Wiremock).example(BY_ID);
    type Output = MappingChange;

    async fn run(self, cx: &Context) -> Result<MappingChange> {
        let admin = cx.client.settings.wiremock.admin(self.instance.as_deref())?;
        let stored = admin.mapping(&self.id).await?;
        admin.owner.check_write(&stored, self.allow_unmanaged)?;
        admin.call("DELETE", &item_path("mappings", &self.id)?, None).await?;
        Ok(MappingChange::new("deleted", stored, &admin))
    }
}

impl Operation for WiremockAdopt {
    const SPEC: Spec = Spec::acts("wiremock_adopt", Group::Wiremock).example(BY_ID);
    type Output = MappingChange;

    async fn run(self, cx: &Context) -> Result<MappingChange> {
        let admin = cx.client.settings.wiremock.admin(self.instance.as_deref())?;
        admin.owner.check_scoped()?;
        let mut mapping = admin.mapping(&self.id).await?;
        if admin.owner.check_write(&mapping, true)? == Ownership::Owned {
            return Ok(MappingChange::new("unchanged", mapping, &admin));
        }
        admin.owner.tag(&mut mapping);
        Ok(MappingChange::new(
            "adopted",
            admin.call("PUT", &item_path("mappings", &self.id)?, Some(&mapping)).await?,
            &admin,
        ))
    }
}

impl Operation for WiremockDeleteOwned {
    const SPEC: Spec = Spec::destroys("wiremock_delete_owned", Group::Wiremock);
    type Output = MappingsLeft;

    async fn run(self, cx: &Context) -> Result<MappingsLeft> {
        let admin = cx.client.settings.wiremock.admin(self.instance.as_deref())?;
        admin.owner.check_scoped()?;
        let all = list(admin.get("mappings").await?, "mappings").into_iter();
        let (owned, others): (Vec<_>, Vec<_>) =
            all.partition(|mapping| admin.owner.ownership(mapping) == Ownership::Owned);
        Ok(MappingsLeft { deleted: Some(admin.delete_all(&owned).await?), remaining: others.len() })
    }
}

impl Operation for WiremockReset {
    const SPEC: Spec = Spec::destroys("wiremock_reset", Group::Wiremock);
    type Output = MappingsLeft;

    async fn run(self, cx: &Context) -> Result<MappingsLeft> {
        let admin = cx.client.settings.wiremock.admin(self.instance.as_deref())?;
        admin.owner.check_global("use wiremock_delete_owned")?;
        admin.call("POST", "mappings/reset", None).await?;
        Ok(MappingsLeft { deleted: None, remaining: list(admin.get("mappings").await?, "mappings").len() })
    }
}
