//! The component that made an element, for `element_explain`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_engine::Tab;
use tapline_model::text::inline;
use tapline_model::{Frame, Redactor, Variable, is_default};
use tapline_page::Components;
use tapline_sources::is_in_dependency;

use crate::text::Text;

const MOST_OWNERS: usize = 5;
const VALUE_CHARS: usize = 160;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Made {
    framework: String,
    /// The innermost of the app's own, then its owners. A production build has none.
    components: Vec<Component>,
    /// The components of packages between the element and the first of those, innermost first.
    #[serde(default, skip_serializing_if = "is_default")]
    through: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Component {
    name: String,
    /// Where it renders the element, or the component before it.
    place: Option<String>,
    props: Vec<Variable>,
    state: Vec<Variable>,
}

impl Made {
    pub(crate) async fn of(tab: &Tab, found: &Components, origin: &str, redactor: &Redactor) -> Option<Self> {
        let (mut components, mut through) = (Vec::new(), Vec::new());
        let variables = |named: &[(String, Value)]| {
            let mut all: Vec<_> =
                named.iter().map(|(name, value)| Variable { name: name.clone(), value: value.clone() }).collect();
            all.iter_mut().for_each(|variable| redactor.variable(variable));
            all
        };
        let place = |frame: Frame| match &frame.original {
            Some(original) if original.line == 0 => original.file.clone(),
            _ => frame.place(origin),
        };
        for owner in &found.owners {
            let frame = tab.place_of(&found.session, &owner.source).await;
            if !frame.as_ref().is_some_and(is_in_dependency) {
                let (props, state) = (variables(&owner.props), variables(&owner.state));
                components.push(Component { name: owner.name.clone(), place: frame.map(place), props, state });
            } else if components.is_empty() {
                through.push(owner.name.clone());
            }
        }
        components.truncate(MOST_OWNERS);
        Some(Self { framework: found.framework.clone()?, components, through })
    }

    pub(crate) fn render(&self, out: &mut Text) {
        let framework = inline(&self.framework, 20);
        let through = inline(&self.through.join(" in "), 160);
        let Some((first, owners)) = self.components.split_first() else {
            return match self.through.is_empty() {
                true => {
                    say!(out, "{framework} tells no component, place, props or state for it, as in a production build")
                }
                false => say!(out, "{framework} component {through}, of a package"),
            };
        };
        let named = |component: &Component| {
            let at = component.place.as_ref().map(|place| format!(" at {}", inline(place, 160)));
            inline(&component.name, 80) + &at.unwrap_or_default()
        };
        let through = if through.is_empty() { through } else { format!(", through {through}") };
        say!(out, "{framework} component {}{through}", named(first));
        for (title, variables) in [("props", &first.props), ("state", &first.state)] {
            if !variables.is_empty() {
                say!(
                    out,
                    "  {title} {}",
                    variables.iter().map(|it| it.brief(VALUE_CHARS)).collect::<Vec<_>>().join(" ")
                );
            }
        }
        owners.iter().for_each(|owner| say!(out, "  in {}", named(owner)));
    }
}
