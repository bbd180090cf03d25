//! What the JavaScript heap holds, and what it has gained.

use std::fs::File;
use std::io::BufReader;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Artifact, MaskedFile};
use tapline_model::text::{count, inline, size, size_limit};
use tapline_model::{Code, Context as _, Error, Result, is_default};
use tapline_profiles::heap::{Heap, HeapSummary};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::transfer::off_thread;
use crate::{Group, Needs, Spec};

const MOST_READ: u64 = 2 << 30;

/// Snapshot the JavaScript heap: what it holds or, against an earlier one, what grew and what holds that.
///
/// To find a leak: take one, repeat the suspect action a few times, and take another against the first.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct HeapSnapshot {
    /// The name of an earlier snapshot of this page.
    against: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct HeapTaken {
    artifact: Artifact,
    #[serde(default, skip_serializing_if = "is_default")]
    against: Option<String>,
    #[serde(flatten)]
    summary: HeapSummary,
}

fn read(Artifact { path, size: bytes, .. }: &Artifact) -> Result<Heap> {
    if *bytes > MOST_READ {
        let error = Error::new(Code::TooLarge, format!("{} is over {}", path.display(), size_limit(MOST_READ)));
        return Err(error.hint("open it in DevTools' Memory panel"));
    }
    let file = File::open(path).or_code(Code::Storage, format_args!("cannot read {}", path.display()))?;
    Heap::read(BufReader::new(file))
        .or_code(Code::InvalidArgument, format_args!("{} is not a heap snapshot", path.display()))
}

impl Operation for HeapSnapshot {
    const SPEC: Spec = Spec::reads("heap_snapshot", Group::Performance)
        .needed_for("memory leak")
        .needs(Needs::Tab)
        .example(r#"{"against":"heap-1.heapsnapshot"}"#);
    type Output = HeapTaken;

    async fn run(self, cx: &Context) -> Result<HeapTaken> {
        let (tab, artifacts) = (cx.tab()?, &cx.namespace()?.artifacts);
        let earlier = self.against.as_deref().map(|name| artifacts.get(name)).transpose()?;
        let earlier =
            off_thread(cx, move |_, _| earlier.map(|earlier| Ok(read(&earlier)?.census())).transpose()).await?;
        let _alone = cx.namespace()?.takes.begin(tab.id(), "heap snapshot")?;
        let mut file = MaskedFile::begin(artifacts, "heap", "heapsnapshot")?;
        tab.guard(tab.snapshot_heap(&mut file.raw)).await?;
        off_thread(cx, move |_, namespace| {
            let artifact = file.finish(namespace.redactor())?;
            Ok(HeapTaken { summary: read(&artifact)?.summarise(earlier.as_ref()), artifact, against: self.against })
        })
        .await
    }
}

impl Output for HeapTaken {
    fn render(&self, out: &mut Text) {
        let HeapSummary { bytes, objects, detached, grew, kinds } = &self.summary;
        let change = grew.zip(self.against.as_ref()).map(|(grew, against)| {
            format!(
                ", {} {} than in {}",
                size(grew.unsigned_abs()),
                if grew < 0 { "less" } else { "more" },
                inline(against, 200)
            )
        });
        let (objects, detached) = (count(*objects as usize, "object"), count(*detached as usize, "detached DOM node"));
        say!(out, "the heap holds {}{}: {objects}, {detached}", size(*bytes as u64), change.unwrap_or_default());
        for kind in kinds {
            let (name, bytes) = (inline(&kind.name, 80), size(kind.bytes as u64));
            let holder =
                kind.held_by.as_ref().map(|chain| format!(", held by {}", inline(chain, 300))).unwrap_or_default();
            match grew {
                Some(_) => say!(out, "  +{bytes} {name} ({:+}){holder}", kind.count),
                None => say!(out, "  {bytes} {name} ({})", kind.count),
            }
        }
        say!(out, "all of it, {}: {}", size(self.artifact.size), self.artifact.path.display());
        grew.is_none().then(|| {
            say!(out, "to see what grows: {}", out.call("heap_snapshot", json!({ "against": self.artifact.name })))
        });
    }
}
