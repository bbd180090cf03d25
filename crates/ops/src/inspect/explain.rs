//! Why one element looks and behaves as it does.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::{inline, quote};
use tapline_model::{Result, Target, short_url, split_origin};
use tapline_page::{Diagnosis, Listener, StyleRule};
use tapline_sources::is_in_dependency;

use super::components::Made;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

const MOST_DELEGATED: usize = 8;

/// Explain one element: its component with its place, props and state, why it is hidden or covered, the CSS rules that win with their source, and its listeners.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ElementExplain {
    /// The element; a hidden one by `css=`.
    target: Target,
    /// Only the declarations that bear on these properties, the browser's defaults among them.
    #[serde(default)]
    styles: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ElementAccount {
    /// The page's.
    origin: String,
    #[serde(flatten)]
    diagnosis: Diagnosis,
    /// Absent if none of React, Vue, Svelte and Angular made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    made: Option<Made>,
    /// The strongest first.
    rules: Vec<StyleRule>,
    /// Its own, then those of its ancestors for clicks, keys and form events.
    listeners: Vec<Listener>,
}

impl Operation for ElementExplain {
    const SPEC: Spec = Spec::reads("element_explain", Group::Inspect)
        .needed_for("button does nothing, not clickable, dead, covered, hidden, handler, listener, style, component, props, source file")
        .needs(Needs::Tab)
        .example(r#"{"target":"css=#save","styles":["color"]}"#);
    type Output = ElementAccount;

    async fn run(self, cx: &Context) -> Result<ElementAccount> {
        let tab = cx.tab()?;
        let (page, target) = (tab.page(), &self.target);
        let diagnosis = tab.guard(page.diagnose(target)).await?;
        let rules = tab.guard(page.style_rules(target, &self.styles)).await?;
        let origin = split_origin(&tab.state().url).0.to_owned();
        let components = tab.guard(page.components(target)).await?;
        let mut listeners = Vec::new();
        for handler in components.handlers.iter().filter(|handler| handler.up == 0 || is_delegated(&handler.event)) {
            listeners.push(Listener {
                event: handler.event.clone(),
                on: (handler.up > 0).then(|| "an ancestor".to_owned()),
                options: vec![handler.framework.clone()],
                handler: handler.text.clone(),
                start: handler.source.function.clone().map(|start| (components.session.clone(), start)),
                line: handler.source.function.as_ref().map_or(0, |start| u64::from(start.line_number) + 1),
                ..Listener::default()
            });
        }
        listeners.extend(tab.guard(page.listeners(target)).await?);
        let mut kept = Vec::new();
        for mut listener in listeners {
            let mut is_frameworks_own = false;
            if let Some((session, start)) = &listener.start {
                listener.url = tab.script_url(session, &start.script_id);
                let frame = tab.function_at(session, start).await;
                // It only passes the event to the handlers above.
                let is_plumbing =
                    !components.owners.is_empty() && listener.options.first() != components.framework.as_ref();
                is_frameworks_own = is_plumbing && frame.as_ref().is_some_and(is_in_dependency);
                listener.place = frame.filter(|it| it.original.is_some() || it.minified).map(|it| it.place(&origin));
            }
            if !is_frameworks_own && !listener.url.as_ref().is_some_and(|url| url.starts_with("tapline:")) {
                kept.push(listener);
            }
        }
        let made = Made::of(&tab, &components, &origin, cx.namespace()?.redactor()).await;
        Ok(ElementAccount { origin, diagnosis, made, rules, listeners: kept })
    }
}

fn is_delegated(event: &str) -> bool {
    let event = event.to_lowercase();
    ["click", "mousedown", "pointerdown", "keydown", "input", "change", "submit", "action"]
        .contains(&event.trim_start_matches("on"))
}

impl Output for ElementAccount {
    fn render(&self, out: &mut Text) {
        let short = |url: &str| inline(short_url(url, &self.origin), 160);
        out.line(super::elements::describe(&self.diagnosis.facts));
        self.diagnosis.obstacles.iter().for_each(|obstacle| say!(out, "! {}", inline(obstacle, 300)));
        if let Some(made) = &self.made {
            made.render(out);
        }
        out.line(if self.rules.is_empty() { "no CSS rule applies" } else { "CSS, strongest first:" });
        for StyleRule { selector, source, inherited, winning, overridden } in &self.rules {
            let inherited = if *inherited { ", inherited" } else { "" };
            let lost = if overridden.is_empty() {
                String::new()
            } else {
                format!("; overridden: {}", inline(&overridden.join("; "), 300))
            };
            say!(
                out,
                "  {} {{ {} }} {}{inherited}{lost}",
                inline(selector, 100),
                inline(&winning.join("; "), 600),
                short(source)
            );
        }
        out.line(if self.listeners.is_empty() { "no listeners" } else { "listeners:" });
        // A framework gives one handler many events.
        let mut folded: Vec<(&Listener, Vec<&str>)> = Vec::new();
        for listener in &self.listeners {
            let is_like = |other: &Listener| {
                (&other.on, &other.url, &other.handler) == (&listener.on, &listener.url, &listener.handler)
            };
            match folded.iter_mut().find(|(first, _)| first.on.is_some() && is_like(first)) {
                Some((_, events)) if events.contains(&&*listener.event) => {}
                Some((_, events)) => events.push(&listener.event),
                None => folded.push((listener, vec![&listener.event])),
            }
        }
        let shown = self.listeners.iter().filter(|it| it.on.is_none()).count() + MOST_DELEGATED;
        for (Listener { on, options, handler, url, line, place, .. }, events) in folded.iter().take(shown) {
            let on = on.as_ref().map(|on| format!(" on {}", inline(on, 60))).unwrap_or_default();
            let options: String =
                options.iter().filter(|_| events.len() == 1).map(|option| format!(", {option}")).collect();
            let place = place
                .as_ref()
                .map(|place| inline(place, 160))
                .or(url.as_ref().map(|url| format!("{}:{line}", short(url))));
            let place = place.map(|place| format!(" at {place}")).unwrap_or_default();
            say!(out, "  {}{on}{options}{place} {}", inline(&events.join(", "), 80), quote(handler, 100));
        }
        if folded.len() > shown {
            say!(out, "  … {} more on its ancestors", folded.len() - shown);
        }
    }
}
