//! Actions, navigations, dialogs, tabs and gaps, each in one line.

use tapline_model::text::{count, inline, quote, size};
use tapline_model::{
    Action, ActionRecord, Button, Dialog, Download, DownloadState, Gap, Navigation, Stroke, TabEvent, TabId, Target,
    Touched, name_of, short_url,
};

const URL_CHARS: usize = 200;

/// `a4 clicked button "Renew" e7`
pub(crate) fn describe_action(ActionRecord { id, action, touched, error, by_person, .. }: &ActionRecord) -> String {
    let id = if *by_person { format!("{id} the person") } else { id.to_string() };
    let subject = |index: usize, target: Option<&Target>| {
        let element = touched.get(index).and_then(|touched| touched.element.as_ref());
        let brief =
            element.map(|element| tapline_model::Element { name: cut(&element.name), ..element.clone() }.to_string());
        brief.or_else(|| target.map(|target| inline(&target.to_string(), 120)))
    };
    let on =
        |word: &str, subject: Option<String>| subject.map(|subject| format!("{word}{subject}")).unwrap_or_default();
    let note = |touched: Option<&Touched>| {
        touched.and_then(|touched| touched.note.as_ref()).map(|note| format!(" ({note})")).unwrap_or_default()
    };
    let tense = |past: &'static str, refused: &'static str| if error.is_some() { refused } else { past };
    let at = |x: Option<f64>, y: Option<f64>| on(" at ", x.zip(y).map(|(x, y)| format!("{x},{y}")));
    let what = match action {
        Action::Navigate(navigate) => match navigate.url.as_str() {
            "reload" => tense("reloaded", "reload").to_owned(),
            way @ ("back" | "forward") => format!("{} {way}", tense("went", "go")),
            url => format!("{} {}", tense("opened", "open"), inline(url, URL_CHARS)),
        },
        Action::Click(click) => {
            let mut how: Vec<String> = click.modifiers.iter().map(name_of).collect();
            how.extend((click.button != Button::Left).then(|| name_of(&click.button)));
            how.extend(click.double.then(|| "double".to_owned()));
            how.push(tense("clicked", "click").to_owned());
            let point = click.point.map(|point| format!(" at {},{}", point.x, point.y)).unwrap_or_default();
            format!("{}{}{point}", how.join("-"), on(" ", subject(0, click.target.as_ref())))
        }
        Action::Hover { target } => format!("{}{}", tense("hovered", "hover"), on(" ", subject(0, Some(target)))),
        Action::Scroll(scroll) => match scroll.direction {
            Some(way) => format!(
                "{} {}{}",
                tense("scrolled", "scroll"),
                name_of(&way),
                on(" in ", subject(0, scroll.target.as_ref()))
            ),
            None => format!("{}{}", tense("scrolled", "scroll"), on(" to ", subject(0, scroll.target.as_ref()))),
        },
        Action::Press(press) => format!(
            "{} {}{}",
            tense("pressed", "press"),
            inline(&press.key, 60),
            on(" in ", subject(0, press.target.as_ref()))
        ),
        Action::Fill { fields } => {
            let field = |(index, field): (usize, &tapline_model::Field)| {
                let touched = touched.get(index);
                let value = on(" = ", touched.and_then(|touched| Some(quote(touched.value.as_ref()?, 120))));
                let differs =
                    if touched.is_some_and(|touched| touched.differs) { " (not the value given)" } else { "" };
                format!("{}{value}{differs}{}", on("", subject(index, field.target.as_ref())), note(touched))
            };
            return format!(
                "{id} {} {}",
                tense("filled", "fill"),
                fields.iter().enumerate().map(field).collect::<Vec<_>>().join(", ")
            );
        }
        Action::Dialog(answer) if answer.accept => format!("{} the dialog", tense("accepted", "accept")),
        Action::Dialog(_) => format!("{} the dialog", tense("dismissed", "dismiss")),
        Action::Edit(edit) => match edit.reverts {
            Some(patch) => format!("{} {patch}", tense("rolled back", "roll back")),
            None => format!("{} {} in the editor", tense("made", "make"), count(edit.edits.len(), "edit")),
        },
        Action::Drag(drag) => format!(
            "{}{}{} to{}{}",
            tense("dragged", "drag"),
            on(" ", subject(0, drag.target.as_ref())),
            at(drag.x, drag.y),
            on(" ", subject(1, drag.to.as_ref())),
            at(drag.to_x, drag.to_y)
        ),
        Action::Touch(touch) => {
            let verb = match touch.gesture {
                Stroke::Tap => tense("tapped", "tap"),
                Stroke::Swipe => tense("swiped", "swipe"),
                Stroke::Pinch => tense("pinched", "pinch"),
                Stroke::LongPress => tense("long-pressed", "long-press"),
            };
            let way = on(
                " ",
                touch
                    .direction
                    .as_ref()
                    .map(name_of)
                    .or(touch.to_x.zip(touch.to_y).map(|(x, y)| format!("to {x},{y}"))),
            );
            format!("{verb}{}{}{way}", on(" ", subject(0, touch.target.as_ref())), at(touch.x, touch.y))
        }
        Action::Exhaust(exhaust) => {
            format!("{}{} until gone", tense("clicked", "click"), on(" ", subject(0, Some(&exhaust.target))))
        }
        Action::Upload(upload) => {
            let files: Vec<_> = upload.paths.iter().map(|path| quote(&path.to_string_lossy(), 80)).collect();
            let files = if files.is_empty() { "no file".to_owned() } else { files.join(", ") };
            format!("{} {files}{}", tense("gave", "give"), on(" to ", subject(0, upload.target.as_ref())))
        }
        Action::DomEdit(edit) => {
            let verb = if edit.remove { tense("removed", "remove") } else { tense("edited", "edit") };
            format!("{verb}{}", on(" ", subject(0, Some(&edit.target))))
        }
        Action::CssEdit(edit) => format!("{} the rule {}", tense("edited", "edit"), quote(&edit.selector, 120)),
        Action::Evaluate(script) => format!("{} {}", tense("evaluated", "evaluate"), quote(&script.expression, 80)),
    };
    format!("{id} {what}{}", note(touched.first()))
}

/// A clickable card's name is all of its text.
fn cut(name: &str) -> String {
    let start = tapline_model::text::head(name, 80);
    format!("{start}{}", if start.len() < name.len() { "…" } else { "" })
}

pub(crate) fn describe_navigation(
    Navigation { url, same_document, in_frame, download, downloaded }: &Navigation,
    origin: &str,
) -> String {
    if let Some(name) = download {
        let from = url.starts_with("http").then(|| format!(" from {}", inline(short_url(url, origin), URL_CHARS)));
        let (what, Download { state, size: bytes, path }) = (
            format!("download of {}{}", quote(name, 120), from.unwrap_or_default()),
            downloaded.clone().unwrap_or_default(),
        );
        let place = path.map_or("in the browser's own folder".into(), |path| path.display().to_string());
        return match state {
            DownloadState::Running => format!("{what} began, and downloads can wait for its end"),
            DownloadState::Complete => format!("{what} is complete, {}: {place}", size(bytes)),
            DownloadState::Denied => format!("{what} was denied"),
            DownloadState::Failed => format!("! {what} broke off after {}", size(bytes)),
        };
    }
    let how = match (in_frame, same_document) {
        (true, _) => "a frame went to",
        (false, true) => "URL is now",
        (false, false) => "navigated to",
    };
    format!("{how} {}", inline(short_url(url, origin), URL_CHARS))
}

pub(crate) fn describe_dialog(Dialog { kind, message, accepted }: &Dialog) -> String {
    let state = accepted.map_or("is open", |accepted| if accepted { "was accepted" } else { "was dismissed" });
    let message = if message.is_empty() { String::new() } else { quote(message, 400) + " " };
    format!("{} dialog {message}{state}", inline(kind, 20))
}

pub(crate) fn describe_tab(tab: Option<TabId>, event: &TabEvent) -> String {
    let tab = tab.map(|tab| tab.to_string()).unwrap_or_default();
    match event {
        TabEvent::Opened { url, opener: Some(opener) } => {
            format!("new tab {tab}, opened by {opener}: {}", inline(url, URL_CHARS))
        }
        TabEvent::Opened { .. } => format!("new tab {tab}"),
        TabEvent::Closed => format!("tab {tab} closed"),
        TabEvent::Released { reason } => format!("capture of tab {tab} stopped: {}", inline(reason, 300)),
        TabEvent::Crashed => format!("! tab {tab} crashed; navigate loads it again"),
        TabEvent::BrowserLost => "! the browser exited or crashed; navigate starts another".to_owned(),
    }
}

pub(crate) fn describe_gap(Gap { reason, dropped }: &Gap) -> String {
    match dropped {
        Some(dropped) => format!("! gap: {} not kept: {reason}", count(*dropped as usize, "event")),
        None => format!("gap: {reason}"),
    }
}
