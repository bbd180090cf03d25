//! A flow's actions as Playwright's.

use serde_json::json;
use tapline_model::{Action, Button, Click, Direction, Drag, Field, Point, Scroll, Target, TargetStep, Upload};

use super::Translation;
use super::locator::locator;
use super::script::{object, text, value};

pub(super) fn open(url: Option<&str>, new_tab: bool, isolated: bool) -> Translation {
    if isolated {
        return Err("an isolated tab needs a context of its own".into());
    }
    let mut lines = Vec::new();
    if new_tab {
        lines.push("page = await context.newPage();".to_owned());
    }
    lines.extend(url.map(|url| match url.trim().to_lowercase().as_str() {
        "back" => "await page.goBack();".to_owned(),
        "forward" => "await page.goForward();".to_owned(),
        "reload" => "await page.reload();".to_owned(),
        _ => format!("await page.goto({});", text(url)),
    }));
    Ok(lines)
}

/// `None` for a kind of action that Playwright does not have.
pub(super) fn action(action: &Action) -> Option<Translation> {
    let call = match action {
        Action::Fill { fields } if fields.iter().all(|field| field.insert.is_none()) => {
            return Some(fields.iter().map(fill).collect());
        }
        Action::Scroll(it) => return Some(scroll(it)),
        Action::Click(it) => click(it),
        Action::Drag(it) => drag(it),
        Action::Upload(it) => upload(it),
        Action::Hover { target } => locator(target).map(|element| format!("{element}.hover()")),
        Action::Press(press) => {
            let key = tapline_page::spell_chord(&press.key).unwrap_or(press.key.clone());
            element_or(press.target.as_ref(), "page.keyboard").map(|subject| format!("{subject}.press({})", text(&key)))
        }
        Action::Evaluate(script) if script.target.is_none() => Ok(format!(
            "page.evaluate((source) => [(0, eval)(source)].map((result) => (typeof result === \"function\" ? result() : result))[0], {})",
            text(&script.expression)
        )),
        _ => return None,
    };
    Some(call.map(|call| vec![format!("await {call};")]))
}

fn element_or(target: Option<&Target>, otherwise: &str) -> Result<String, String> {
    target.map_or(Ok(otherwise.to_owned()), locator)
}

fn position(Point { x, y }: Point) -> String {
    format!("{{ x: {x}, y: {y} }}")
}

fn click(click: &Click) -> Result<String, String> {
    let (mut arguments, mut options) = (Vec::new(), Vec::new());
    if click.button != Button::Left {
        options.push(("button", value(&json!(click.button))));
    }
    if !click.modifiers.is_empty() {
        if click.target.is_none() {
            return Err("a click at a point with modifiers has no counterpart".into());
        }
        options.push(("modifiers", value(&json!(click.modifiers))));
    }
    match (&click.target, click.point) {
        (Some(_), Some(point)) => options.push(("position", position(point))),
        (None, Some(point)) => arguments.extend([point.x.to_string(), point.y.to_string()]),
        (_, None) => {}
    }
    if !options.is_empty() {
        arguments.push(object(options));
    }
    let method = if click.double { "dblclick" } else { "click" };
    Ok(format!("{}.{method}({})", element_or(click.target.as_ref(), "page.mouse")?, arguments.join(", ")))
}

fn drag(drag: &Drag) -> Result<String, String> {
    let (Some(from), Some(to)) = (&drag.target, &drag.to) else {
        return Err("a drag from or to a point has no counterpart".into());
    };
    let mut options = Vec::new();
    options.extend(Point::of(drag.x, drag.y).map(|point| ("sourcePosition", position(point))));
    options.extend(Point::of(drag.to_x, drag.to_y).map(|point| ("targetPosition", position(point))));
    options.push(("steps", "10".to_owned()));
    Ok(format!("{}.dragTo({}, {})", locator(from)?, locator(to)?, object(options)))
}

fn upload(upload: &Upload) -> Result<String, String> {
    let paths = value(&json!(upload.paths));
    Ok(match &upload.target {
        Some(target) => format!("upload({}, {paths})", locator(target)?),
        None => format!("page.locator(\"input[type=file]\").setInputFiles({paths})"),
    })
}

fn fill(field: &Field) -> Result<String, String> {
    let element = element_or(field.target.as_ref(), "page.locator(\":focus\")")?;
    let typed = text(&field.value);
    let last = field.target.iter().flat_map(Target::steps).rfind(|step| !matches!(step, TargetStep::Nth(_)));
    let role = if let Some(TargetStep::Role { role, .. }) = last { role.as_str() } else { "" };
    Ok(match (role, field.value.as_str()) {
        _ if field.per_key => format!("await {element}.clear();\nawait {element}.pressSequentially({typed});"),
        ("textbox" | "searchbox" | "spinbutton", _) => format!("await {element}.fill({typed});"),
        ("checkbox" | "radio" | "switch", on @ ("true" | "false")) => format!("await {element}.setChecked({on});"),
        _ => format!("await set({element}, {typed});"),
    })
}

fn scroll(scroll: &Scroll) -> Translation {
    let element = scroll.target.as_ref().map(locator).transpose()?;
    let by = i64::from(scroll.pixels.unwrap_or(600));
    let (x, y) = match (scroll.direction, &element) {
        (None, Some(element)) => return Ok(vec![format!("await {element}.scrollIntoViewIfNeeded();")]),
        (Some(Direction::Down) | None, _) => (0, by),
        (Some(Direction::Up), _) => (0, -by),
        (Some(Direction::Left), _) => (-by, 0),
        (Some(Direction::Right), _) => (by, 0),
        (Some(Direction::Top), _) => (0, -1_000_000),
        (Some(Direction::Bottom), _) => (0, 1_000_000),
    };
    let hover = element.map(|element| format!("await {element}.hover();"));
    Ok(hover.into_iter().chain([format!("await page.mouse.wheel({x}, {y});")]).collect())
}
