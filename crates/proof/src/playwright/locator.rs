//! A target as a Playwright locator.

use tapline_model::{Target, TargetStep};

use super::script::text;

/// Roles that a target names by what they hold.
const HOLDERS: [&str; 11] =
    ["alert", "alertdialog", "article", "dialog", "listitem", "log", "note", "paragraph", "row", "status", "tooltip"];
/// Roles that snapshots add to ARIA's.
const OUR_OWN: [&str; 6] = ["audio", "canvas", "clickable", "scrollable", "spinner", "video"];

fn is_frame(step: &TargetStep) -> bool {
    match step {
        TargetStep::Role { role, .. } => role == "iframe",
        TargetStep::Css(selector) => selector.starts_with("iframe"),
        _ => false,
    }
}

pub(super) fn locator(target: &Target) -> Result<String, String> {
    let (mut code, mut at_frame) = ("page".to_owned(), false);
    for step in target.steps() {
        if !matches!(step, TargetStep::Nth(_)) {
            code += if at_frame { ".contentFrame()" } else { "" };
            at_frame = is_frame(step);
        }
        code += &match step {
            TargetStep::Ref(reference) => return Err(format!("{reference} is a ref, which does not outlive its page")),
            TargetStep::Nth(position) => format!(".nth({})", position - 1),
            TargetStep::Css(selector) => {
                match selector.strip_prefix("[data-testid=\"").and_then(|id| id.strip_suffix("\"]")) {
                    Some(id) if !id.contains('"') => format!(".getByTestId({})", text(id)),
                    _ => format!(".locator({})", text(selector)),
                }
            }
            TargetStep::Text(words) => format!(".getByText({}).filter({{ visible: true }})", text(words)),
            TargetStep::Role { role, name } => by_role(role, name.as_deref())?,
        };
    }
    Ok(code)
}

fn by_role(role: &str, name: Option<&str>) -> Result<String, String> {
    let (quoted, name) = (text(role), name.map(text));
    Ok(match (role, name) {
        ("iframe", None) | ("audio" | "canvas" | "video", None) => format!(".locator({quoted})"),
        ("iframe", Some(name)) => format!(".getByTitle({name}, {{ exact: true }})"),
        ("clickable", Some(name)) => format!(".getByText({name}, {{ exact: true }})"),
        _ if OUR_OWN.contains(&role) => return Err(format!("Playwright has no role {role}; use css=")),
        (_, None) => format!(".getByRole({quoted})"),
        (_, Some(name)) if HOLDERS.contains(&role) => format!(".getByRole({quoted}).filter({{ hasText: {name} }})"),
        (_, Some(name)) => format!(".getByRole({quoted}, {{ name: {name}, exact: true }})"),
    })
}
