//! The person points at elements.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Asking, Front, PersonNews, Response, Tab};
use tapline_model::text::{count, quote};
use tapline_model::{Code, Element, Error, Result, TabId, Target, Touched, is_default, split_origin};
use tapline_page::{AskKind, ImageFormat, Reply, ScreenshotOptions};
use tapline_proof::step::Outcome;
use tokio::time::timeout;

use super::Request;
use crate::context::{Context, Picture};
use crate::inspect::Made;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

const MOST_ELEMENTS: usize = 20;
/// The others are only in their files.
const MOST_PICTURES: usize = 4;
const ANSWER_WITHIN: Duration = Duration::from_secs(5);

/// Wait while the person points at elements and adds a note. Gives each one's target, component, source line and picture.
///
/// The page hears nothing of those clicks. A long wait goes on as a job.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Pick {
    /// What to ask them, such as "Which button is wrong?"
    #[serde(default)]
    prompt: String,
    /// How long to wait (300).
    timeout_seconds: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Picked {
    /// They pressed Cancel.
    #[serde(default, skip_serializing_if = "is_default")]
    cancelled: bool,
    note: String,
    elements: Vec<PickedElement>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct PickedElement {
    tab: TabId,
    element: Option<Element>,
    /// A name for it that outlasts the page.
    target: Option<Target>,
    /// In a framework's development build: its component, with `path:line`.
    made: Option<Made>,
    /// Absent if it left the page at once.
    picture: Option<PathBuf>,
    #[serde(skip)]
    shown: Option<Picture>,
}

impl Pick {
    fn request(&self) -> Request<'_> {
        Request { kind: AskKind::Pick, text: &self.prompt, timeout_seconds: self.timeout_seconds }
    }
}

impl Operation for Pick {
    const SPEC: Spec = Spec::acts("pick", Group::Person)
        .needed_for("user person human points selects which element means annotate inspect")
        .needs(Needs::Tab)
        .example(r#"{"prompt":"Which total is wrong?"}"#);
    type Output = Picked;

    fn check(&self, cx: &Context) -> Result<()> {
        self.request().check(cx)
    }

    async fn run(self, cx: &Context) -> Result<Picked> {
        let request = self.request();
        let mut asking = request.ask(cx, &*cx.tab()?).await?;
        let picked = timeout(request.patience(), gather(cx, &mut asking)).await;
        asking.end().await;
        let picked = picked.map_err(|_| request.unanswered())??;
        if matches!(cx.client.front, Front::Dashboard) && !picked.cancelled {
            cx.namespace()?.person.announce(PersonNews::Picked(Arc::new(picked.clone())));
        }
        picked.show_pictures(cx);
        Ok(picked)
    }
}

async fn gather(cx: &Context, asking: &mut Asking) -> Result<Picked> {
    let mut chosen: Vec<(String, PickedElement)> = Vec::new();
    loop {
        match asking.next().await {
            Response::Point(tab, key, Some(touched)) if chosen.len() < MOST_ELEMENTS => {
                chosen.push((key, PickedElement::of(cx, &tab, touched).await?));
            }
            Response::Point(_, key, _) => chosen.retain(|(known, _)| *known != key),
            Response::Reply(Reply { done, note }) => {
                let elements = chosen.into_iter().filter(|_| done).map(|(_, element)| element).collect();
                return Ok(Picked { cancelled: !done, note: note.trim().to_owned(), elements });
            }
            Response::Typing => {}
            Response::TabsGone => return Err(Error::new(Code::NoTab, "the tab closed before the person was done")),
        }
        asking.count_picked(chosen.len());
    }
}

impl PickedElement {
    /// At once, since the person may go on to another page.
    async fn of(cx: &Context, tab: &Tab, Touched { element, durable, .. }: Touched) -> Result<Self> {
        let (namespace, page) = (cx.namespace()?, tab.page());
        let mut picked = Self { tab: tab.id(), element, target: durable, made: None, picture: None, shown: None };
        let by_ref = picked.element.as_ref().and_then(|element| element.reference).map(Target::from);
        let Some(target) = by_ref.or(picked.target.clone()) else { return Ok(picked) };
        let read = async {
            picked.target = page.durable(&target).await.or(picked.target.take());
            let url = tab.state().url;
            picked.made =
                Made::of(tab, &page.components(&target).await?, split_origin(&url).0, namespace.redactor()).await;
            let options = ScreenshotOptions {
                target: Some(target.clone()),
                full_page: false,
                scroll_delay: Duration::ZERO,
                format: ImageFormat::Png,
                quality: None,
            };
            page.screenshot(&options).await
        };
        if let Ok(Ok(shot)) = timeout(ANSWER_WITHIN, tab.guard(read)).await {
            picked.picture = Some(namespace.artifacts.save("pick", "png", &shot.original.bytes)?.path);
            let base64 = BASE64_STANDARD.encode(&shot.preview.unwrap_or(shot.original).bytes);
            picked.shown = Some(Picture { mime: "image/png".into(), base64 });
        }
        Ok(picked)
    }
}

impl Picked {
    pub(super) fn show_pictures(&self, cx: &Context) {
        let pictures = self.elements.iter().filter_map(|element| element.shown.clone()).take(MOST_PICTURES);
        cx.extras.lock().pictures.extend(pictures.filter(|_| !cx.client.is_user()));
    }
}

impl Output for Picked {
    fn render(&self, out: &mut Text) {
        let note =
            if self.note.is_empty() { String::new() } else { format!(", and wrote {}", quote(&self.note, 2000)) };
        match self.elements.len() {
            _ if self.cancelled => say!(out, "! the person cancelled{note}"),
            0 => say!(out, "the person pointed at nothing{note}"),
            elements => say!(out, "the person pointed at {}{note}", count(elements, "element")),
        }
        for PickedElement { tab, element, target, made, picture, .. } in &self.elements {
            let element = element.as_ref().map(ToString::to_string).unwrap_or_default();
            let target = target.as_ref().map(ToString::to_string).filter(|target| !element.starts_with(target));
            say!(out, "{element} in {tab}{}", target.map(|target| format!(", target {target}")).unwrap_or_default());
            let mut about = Text::new(out.front());
            made.iter().for_each(|made| made.render(&mut about));
            match picture {
                Some(path) => say!(about, "picture {}", path.display()),
                None => about.line("no picture could be taken"),
            }
            about.finish().lines().for_each(|line| say!(out, "  {line}"));
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::failed_if(self.cancelled)
    }
}
