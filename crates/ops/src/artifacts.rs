//! The files that replies leave behind: listing, reading, exporting and deleting them.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Artifact, WriteOptions, now};
use tapline_model::text::{count, size};
use tapline_model::{Code, Context as _, Error, Result};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::Excerpt;
use crate::text::{Text, ago};
use crate::transfer::off_thread;
use crate::{Group, Spec};

/// List the artifacts: screenshots, recordings, profiles, binary bodies, and replies that were too long.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Artifacts {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ArtifactList {
    folder: PathBuf,
    artifacts: Vec<Artifact>,
}

impl Operation for Artifacts {
    const SPEC: Spec = Spec::reads("artifacts", Group::Artifacts);
    type Output = ArtifactList;

    async fn run(self, cx: &Context) -> Result<ArtifactList> {
        let artifacts = &cx.namespace()?.artifacts;
        Ok(ArtifactList { folder: artifacts.folder(), artifacts: artifacts.list() })
    }
}

impl Output for ArtifactList {
    fn render(&self, out: &mut Text) {
        say!(out, "{} in {}", count(self.artifacts.len(), "artifact"), self.folder.display());
        for Artifact { name, size: bytes, created, .. } in &self.artifacts {
            say!(out, "{name} {} {}", size(*bytes), ago(*created, now()).unwrap_or("just now".into()));
        }
    }
}

/// Read a text artifact, a page at a time.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ArtifactRead {
    /// The artifact's name.
    name: String,
    /// How many characters to skip.
    #[serde(default)]
    offset: usize,
    /// The most characters to show.
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ArtifactText {
    artifact: Artifact,
    #[serde(flatten)]
    excerpt: Excerpt,
}

impl Operation for ArtifactRead {
    const SPEC: Spec =
        Spec::reads("artifact_read", Group::Artifacts).example(r#"{"name":"reply-1.txt","offset":5000}"#);
    type Output = ArtifactText;

    async fn run(self, cx: &Context) -> Result<ArtifactText> {
        let artifact = cx.namespace()?.artifacts.get(&self.name)?;
        let text = tokio::fs::read_to_string(&artifact.path)
            .await
            .or_code(Code::Storage, format_args!("cannot read {} as text", artifact.name))?;
        // Before it is cut, since half a secret cannot be recognised. A download is kept as it came.
        let text = off_thread(cx, move |_, namespace| Ok(namespace.redactor().text(&text).into_owned())).await?;
        Ok(ArtifactText { excerpt: Excerpt::of(cx, &text, self.offset, self.limit)?, artifact })
    }
}

impl Output for ArtifactText {
    fn render(&self, out: &mut Text) {
        self.excerpt.render(out, "artifact_read", json!({ "name": self.artifact.name }));
    }
}

/// Copy an artifact to a path.
///
/// Over MCP the path must be in the project's `tapline/` folder, or in a folder that the user allowed.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ArtifactExport {
    /// The artifact's name.
    name: String,
    /// The file to write.
    path: PathBuf,
    /// Replace the file if it exists.
    #[serde(default)]
    overwrite: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WrittenFile")]
pub(crate) struct Written {
    pub path: PathBuf,
    pub size: u64,
}

impl Operation for ArtifactExport {
    const SPEC: Spec = Spec::destroys("artifact_export", Group::Artifacts)
        .in_flows()
        .positional(2)
        .example(r#"{"name":"screenshot-1.png","path":"tapline/cart.png"}"#);
    type Output = Written;

    fn effect(&self) -> crate::Effect {
        if self.overwrite { crate::Effect::Destroys } else { crate::Effect::Acts }
    }

    async fn run(self, cx: &Context) -> Result<Written> {
        let artifact = cx.namespace()?.artifacts.get(&self.name)?;
        Written::copy(cx, &artifact.path, &self.path, self.overwrite).await
    }
}

impl Written {
    pub(crate) async fn copy(cx: &Context, from: &Path, to: &Path, overwrite: bool) -> Result<Self> {
        let files = cx.client.files();
        if files.resolved(to) == files.resolved(from) {
            return Err(Error::invalid(format!("{} is the artifact itself", to.display())));
        }
        let mut from =
            std::fs::File::open(from).or_code(Code::Storage, format_args!("cannot read {}", from.display()))?;
        let to = to.to_owned();
        let copy = move || {
            let mut size = 0;
            let path = files.write_with(&to, WriteOptions { overwrite, private: false }, |file| {
                size = std::io::copy(&mut from, file)?;
                Ok(())
            })?;
            Ok(Self { path, size })
        };
        tokio::task::spawn_blocking(copy).await.or_code(Code::Internal, "copying")?
    }
}

impl Output for Written {
    fn render(&self, out: &mut Text) {
        say!(out, "wrote {} to {}", size(self.size), self.path.display());
    }
}

/// Delete one artifact, or all of them.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ArtifactDelete {
    /// The artifact's name.
    name: Option<String>,
    /// Delete every artifact of the namespace.
    #[serde(default)]
    all: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct DeletedArtifacts {
    deleted: Vec<Artifact>,
}

impl Operation for ArtifactDelete {
    const SPEC: Spec = Spec::destroys("artifact_delete", Group::Artifacts).example(r#"{"name":"screenshot-1.png"}"#);
    type Output = DeletedArtifacts;

    fn check(&self, _: &Context) -> Result<()> {
        if self.name.is_some() == self.all { Err(Error::invalid("give either name or all")) } else { Ok(()) }
    }

    async fn run(self, cx: &Context) -> Result<DeletedArtifacts> {
        let artifacts = &cx.namespace()?.artifacts;
        let deleted =
            self.name.map_or_else(|| Ok(artifacts.list()), |name| artifacts.get(&name).map(|one| vec![one]))?;
        deleted.iter().try_for_each(|artifact| artifacts.delete(artifact))?;
        Ok(DeletedArtifacts { deleted })
    }
}

impl Output for DeletedArtifacts {
    fn render(&self, out: &mut Text) {
        let bytes = self.deleted.iter().map(|artifact| artifact.size).sum();
        say!(out, "deleted {}, {}", count(self.deleted.len(), "artifact"), size(bytes));
    }
}
