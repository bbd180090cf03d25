//! A flow's actions as Playwright's.

use serde_json::{Value, json};
use tapline_model::{Target, TargetStep};

use super::locator::locator;
use super::script::{object, value};

pub(super) const ACTIONS: [&str; 10] =
    ["navigate", "tab_open", "click", "hover", "scroll", "fill", "press", "evaluate", "drag", "upload"];

pub(super) fn target(args: &Value) -> Result<Option<Target>, String> {
    args["target"]
        .as_str()
        .map(|target| target.parse().map_err(|error: tapline_model::Error| error.message))
        .transpose()
}

pub(super) fn action(tool: &str, args: &Value) -> Result<Vec<String>, String> {
    let element = target(args)?.as_ref().map(locator).transpose()?;
    let call = match (tool, element) {
        ("tab_open", _) if args["isolated"].is_string() => {
            return Err("an isolated tab needs a context of its own".into());
        }
        ("navigate" | "tab_open", _) => {
            let new =
                (tool == "tab_open" || args["new_tab"] == true).then(|| "page = await context.newPage();".to_owned());
            let go = args["url"].as_str().map(|url| match url.trim().to_lowercase().as_str() {
                "back" => "await page.goBack();".to_owned(),
                "forward" => "await page.goForward();".to_owned(),
                "reload" => "await page.reload();".to_owned(),
                _ => format!("await page.goto({});", value(&args["url"])),
            });
            return Ok(new.into_iter().chain(go).collect());
        }
        ("fill", _) => {
            let fields = args["fields"].as_array().map_or(std::slice::from_ref(args), Vec::as_slice);
            return fields.iter().map(|field| fill(field, args["per_key"] == true)).collect();
        }
        ("click", element) => click(element, args),
        ("drag", Some(element)) if args["to"].is_string() => drag(&element, args)?,
        ("upload", None) => format!("page.locator(\"input[type=file]\").setInputFiles({})", value(&args["paths"])),
        ("upload", Some(element)) => format!("upload({element}, {})", value(&args["paths"])),
        ("hover", Some(element)) => format!("{element}.hover()"),
        ("press", element) => {
            format!("{}.press({})", element.as_deref().unwrap_or("page.keyboard"), value(&args["key"]))
        }
        ("scroll", Some(element)) if args["direction"].is_null() && args["pixels"].is_null() => {
            format!("{element}.scrollIntoViewIfNeeded()")
        }
        ("scroll", element) => {
            let hover = element.map(|element| format!("await {element}.hover();"));
            return Ok(hover.into_iter().chain([wheel(args)]).collect());
        }
        ("evaluate", None) => format!(
            "page.evaluate((source) => [(0, eval)(source)].map((result) => (typeof result === \"function\" ? result() : result))[0], {})",
            value(&args["expression"])
        ),
        _ => return Err(format!("{tool} with these arguments has no counterpart")),
    };
    Ok(vec![format!("await {call};")])
}

fn click(element: Option<String>, args: &Value) -> String {
    let given = |name: &'static str| args.get(name).map(|given| (name, value(given)));
    let mut options: Vec<_> = ["button", "modifiers"].into_iter().filter_map(given).collect();
    let mut arguments = Vec::new();
    match (&element, args.get("x")) {
        (Some(_), Some(x)) => options.push(("position", value(&json!({ "x": x, "y": args["y"] })))),
        (None, _) => arguments.extend([value(&args["x"]), value(&args["y"])]),
        _ => {}
    }
    arguments.extend((!options.is_empty()).then(|| object(options)));
    let method = if args["double"] == true { "dblclick" } else { "click" };
    format!("{}.{method}({})", element.as_deref().unwrap_or("page.mouse"), arguments.join(", "))
}

fn drag(element: &str, args: &Value) -> Result<String, String> {
    let to = target(&json!({ "target": args["to"] }))?.ok_or("a drag to a point has no counterpart")?;
    let place = |name, x: &str, y: &str| args.get(x).map(|x| (name, value(&json!({ "x": x, "y": args[y] }))));
    let places = [place("sourcePosition", "x", "y"), place("targetPosition", "to_x", "to_y")];
    let options: Vec<_> = places.into_iter().flatten().chain([("steps", "10".to_owned())]).collect();
    Ok(format!("{element}.dragTo({}, {})", locator(&to)?, object(options)))
}

fn fill(field: &Value, per_key: bool) -> Result<String, String> {
    let (target, typed) = (target(field)?, value(&field["value"]));
    let element = target.as_ref().map_or(Ok("page.locator(\":focus\")".into()), locator)?;
    let last = target.iter().flat_map(Target::steps).rfind(|step| !matches!(step, TargetStep::Nth(_)));
    let role = if let Some(TargetStep::Role { role, .. }) = last { role.as_str() } else { "" };
    Ok(match (role, field["value"].as_str()) {
        _ if per_key || field["per_key"] == true => {
            format!("await {element}.clear();\nawait {element}.pressSequentially({typed});")
        }
        ("textbox" | "searchbox" | "spinbutton", _) => format!("await {element}.fill({typed});"),
        ("checkbox" | "radio" | "switch", Some(on @ ("true" | "false"))) => {
            format!("await {element}.setChecked({on});")
        }
        _ => format!("await set({element}, {typed});"),
    })
}

fn wheel(args: &Value) -> String {
    let by = args["pixels"].as_i64().unwrap_or(600);
    let (x, y) = match args["direction"].as_str() {
        Some("up") => (0, -by),
        Some("left") => (-by, 0),
        Some("right") => (by, 0),
        Some("top") => (0, -1_000_000),
        Some("bottom") => (0, 1_000_000),
        _ => (0, by),
    };
    format!("await page.mouse.wheel({x}, {y});")
}
