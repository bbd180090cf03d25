//! Which CSS declarations win on an element, and where each is written.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_cdp::{Event, Ignored, Session, SessionId};
use tapline_model::{Result, Target};

use crate::Page;

/// What the names of the commonly inherited properties start with.
const INHERITED: [&str; 12] = [
    "color",
    "font",
    "line-height",
    "visibility",
    "cursor",
    "pointer-events",
    "text-align",
    "text-transform",
    "white-space",
    "letter-spacing",
    "direction",
    "list-style",
];

/// Origins of ours, beside the browser's.
const ANIMATION: &str = "animation";
const TRANSITION: &str = "transition";

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StyleRule {
    /// Empty for a style attribute.
    pub selector: String,
    /// Such as `https://app.test/main.css:12`.
    pub source: String,
    /// It is an ancestor's.
    pub inherited: bool,
    pub winning: Vec<String>,
    pub overridden: Vec<String>,
}

/// The style sheets that each session has announced.
#[derive(Default)]
pub(crate) struct Sheets(HashMap<(SessionId, String), Header>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Header {
    style_sheet_id: String,
    #[serde(rename = "sourceURL")]
    url: String,
    start_line: f64,
    owner_node: Option<i64>,
    /// The file that a development server made the sheet from.
    #[serde(skip)]
    file: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Matched {
    inline_style: Style,
    /// The weakest first.
    #[serde(rename = "matchedCSSRules")]
    rules: Vec<Match>,
    /// The parent first.
    inherited: Vec<Matched>,
    #[serde(skip)]
    animated: Animated,
}

#[derive(Deserialize)]
struct Match {
    rule: Rule,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    style_sheet_id: String,
    selector_list: Value,
    origin: String,
    style: Style,
    layers: Vec<Value>,
    origin_tree_scope_node_id: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Animated {
    /// The strongest first.
    animation_styles: Vec<Animation>,
    transitions_style: Style,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Animation {
    name: String,
    style: Style,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Style {
    css_properties: Vec<Property>,
    range: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Property {
    name: String,
    value: String,
    important: bool,
    disabled: bool,
    parsed_ok: Option<bool>,
    /// Present on what the author wrote. The browser lists its own reading of it too.
    text: Option<String>,
    longhand_properties: Vec<Property>,
}

impl Sheets {
    pub(crate) fn handle(&mut self, event: &Event) {
        let Some(mut told) = event.parse::<Value>() else { return };
        if let Ok(header) = serde_json::from_value::<Header>(told["header"].take()) {
            self.0.insert((event.session.clone(), header.style_sheet_id.clone()), header);
        } else if let Some(removed) = told["styleSheetId"].as_str() {
            self.0.remove(&(event.session.clone(), removed.to_owned()));
        }
    }

    fn source(&self, session: &SessionId, rule: &Rule) -> String {
        let sheet = self.0.get(&(session.clone(), rule.style_sheet_id.clone()));
        if let Some(file) = sheet.and_then(|sheet| sheet.file.clone()) {
            return file;
        }
        let sheet = sheet.filter(|sheet| !sheet.url.is_empty());
        match (rule.origin.as_str(), sheet, rule.style.range["startLine"].as_u64()) {
            ("", ..) => "style attribute".into(),
            (ANIMATION | TRANSITION, ..) => format!("a running {}", rule.origin),
            ("user-agent", ..) => "browser default".into(),
            (_, Some(sheet), Some(line)) => format!("{}:{}", sheet.url, sheet.start_line as u64 + line + 1),
            (_, Some(sheet), None) => sheet.url.clone(),
            (_, None, _) => "a sheet that a script made".into(),
        }
    }
}

impl Property {
    fn longhands(&self) -> Vec<&str> {
        match &self.longhand_properties[..] {
            [] => vec![&self.name],
            parts => parts.iter().map(|part| part.name.as_str()).collect(),
        }
    }
}

impl Page {
    /// The strongest first. With `only`, just the declarations that bear on those properties.
    pub async fn style_rules(&self, target: &Target, only: &[String]) -> Result<Vec<StyleRule>> {
        let (world, node) = self.locate(Some(target)).await?;
        let (session, node) = (&world.session, world.describe(node.unwrap_or_default()).await?.backend_node_id);
        session.call::<Ignored>("DOM.getDocument", json!({ "depth": 0 })).await?;
        session.call::<Ignored>("CSS.enable", json!({})).await?;
        let pushed: Value =
            session.call("DOM.pushNodesByBackendIdsToFrontend", json!({ "backendNodeIds": [node] })).await?;
        let node = json!({ "nodeId": pushed["nodeIds"][0] });
        let mut own: Matched = session.call("CSS.getMatchedStylesForNode", node.clone()).await?;
        // An older browser does not know this command.
        own.animated = session.call("CSS.getAnimatedStylesForNode", node).await.unwrap_or_default();
        self.name_sheets(session, &own).await;
        let (ancestors, sheets) = (std::mem::take(&mut own.inherited), self.sheets.lock());
        let (mut decided, mut rules) = (HashSet::new(), Vec::new());
        for (up, matched) in [own].into_iter().chain(ancestors).enumerate() {
            rules.extend(matched.weigh(up > 0, only, &mut decided, |rule| sheets.source(session.id(), rule)));
        }
        Ok(rules)
    }

    /// Vite puts each file's CSS in a `<style>` that names it. Its lines are those after compiling, so none is given.
    async fn name_sheets(&self, session: &Session, matched: &Matched) {
        let rules = [matched].into_iter().chain(&matched.inherited).flat_map(|matched| &matched.rules);
        let keys: HashSet<_> = rules.map(|it| (session.id().clone(), it.rule.style_sheet_id.clone())).collect();
        for key in keys {
            let Some(owner) = self.sheets.lock().0.get(&key).and_then(|sheet| sheet.owner_node) else { continue };
            let told: Value =
                session.call("DOM.describeNode", json!({ "backendNodeId": owner })).await.unwrap_or_default();
            let mut attributes = told["node"]["attributes"].as_array().into_iter().flat_map(|all| all.chunks_exact(2));
            let file = attributes.find(|pair| pair[0] == "data-vite-dev-id").and_then(|pair| pair[1].as_str());
            self.sheets.lock().0.entry(key).and_modify(|sheet| sheet.file = file.map(str::to_owned));
        }
    }
}

impl Rule {
    fn is_in_layer_of(&self, other: &Self) -> bool {
        // A layer with no name is told by its place.
        let key = |layer: &Value| if layer["text"] == "" { layer.clone() } else { layer["text"].clone() };
        self.origin == other.origin
            && self.origin_tree_scope_node_id == other.origin_tree_scope_node_id
            && self.layers.iter().map(key).eq(other.layers.iter().map(key))
    }
}

/// The order in which declarations win, as each rule's index and whether its `!important` ones are meant. `rules` are
/// in the order of their ordinary declarations. For `!important` ones, that of origins, trees and layers is reversed.
fn cascade_order(rules: &[Rule]) -> Vec<(usize, bool)> {
    let indexes: Vec<usize> = (0..rules.len()).collect();
    let layers = indexes.chunk_by(|a, b| rules[*a].is_in_layer_of(&rules[*b]));
    let mut important: Vec<usize> = layers.rev().flatten().copied().collect();
    important.sort_by_key(|at| match rules[*at].origin.as_str() {
        "user-agent" => 0,
        "" => 1,
        _ => 2,
    });
    let (transitions, ordinary): (Vec<_>, Vec<_>) = indexes.iter().partition(|at| rules[**at].origin == TRANSITION);
    let mut order: Vec<_> = transitions.into_iter().map(|at| (at, false)).collect();
    order.extend(important.into_iter().map(|at| (at, true)));
    order.extend(ordinary.into_iter().map(|at| (at, false)));
    order
}

impl Matched {
    /// One element's rules. `decided` holds the longhands that a stronger declaration has already won.
    fn weigh(
        self,
        inherited: bool,
        only: &[String],
        decided: &mut HashSet<String>,
        source: impl Fn(&Rule) -> String,
    ) -> Vec<StyleRule> {
        let mut rules =
            vec![Rule { origin: TRANSITION.into(), style: self.animated.transitions_style, ..Rule::default() }];
        for Animation { name, style } in self.animated.animation_styles {
            let selector_list = json!({ "text": if name.is_empty() { name } else { format!("@keyframes {name}") } });
            rules.push(Rule { origin: ANIMATION.into(), style, selector_list, ..Rule::default() });
        }
        rules.push(Rule { style: self.inline_style, ..Rule::default() });
        rules.extend(self.rules.into_iter().rev().map(|it| it.rule));
        let describe = |rule: &Rule| StyleRule {
            selector: rule.selector_list["text"].as_str().unwrap_or_default().to_owned(),
            source: source(rule),
            inherited,
            winning: Vec::new(),
            overridden: Vec::new(),
        };
        let mut weighed: Vec<StyleRule> = rules.iter().map(describe).collect();
        for (at, important) in cascade_order(&rules) {
            let (rule, weighed) = (&rules[at], &mut weighed[at]);
            let authored = rule.style.css_properties.iter().any(|it| it.text.is_some());
            let counts = |it: &&Property| {
                it.important == important
                    && !it.disabled
                    && it.parsed_ok != Some(false)
                    && it.text.is_some() == authored
            };
            for property in rule.style.css_properties.iter().rev().filter(counts) {
                let (name, longhands) = (&property.name, property.longhands());
                if inherited && !name.starts_with("--") && !INHERITED.iter().any(|start| name.starts_with(start)) {
                    continue;
                }
                let fresh: Vec<_> = longhands.iter().filter(|part| decided.insert((**part).to_owned())).collect();
                let asked =
                    |part: &str| only.iter().any(|it| it == part || it == name || part.starts_with(&format!("{it}-")));
                let (shown, wins) = match only {
                    [] if rule.origin == "user-agent" => {
                        (name == "display" && property.value == "none", !fresh.is_empty())
                    }
                    [] => (!inherited || !(fresh.is_empty() || name.starts_with("--")), !fresh.is_empty()),
                    _ => (longhands.iter().any(|part| asked(part)), fresh.iter().any(|part| asked(part))),
                };
                if shown {
                    let list = if wins { &mut weighed.winning } else { &mut weighed.overridden };
                    list.insert(0, format!("{name}: {}", property.value));
                }
            }
        }
        weighed.retain(|rule| !rule.winning.is_empty() || !rule.overridden.is_empty());
        weighed
    }
}
