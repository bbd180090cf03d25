//! Giving text to an editor or a terminal, which draws only a part of what it holds and takes keys through a hidden input.

use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::text::head;
use tapline_model::{Code, Error, Field, Insertion, Result, Touched};

use crate::aim::Aimed;
use crate::editor::Document;
use crate::input;
use crate::keys::Chord;

/// Of a document, as the value that was read back.
const SHOWN_CHARS: usize = 2000;

impl Aimed<'_> {
    /// Through the editor's own object, where the page lets that be reached.
    pub(super) async fn fill_code(&self, field: &Field) -> Result<Touched> {
        let target = self.own_target();
        let before = match self.page.read_editor(target.as_ref()).await {
            Ok(before) if !field.per_key => before,
            _ => return self.feed(field).await,
        };
        if before.readonly {
            return Err(Error::new(Code::NotActionable, "the editor is read-only"));
        }
        let units: Vec<u16> = before.text.encode_utf16().collect();
        let (start, end) = range_in(&before, units.len(), field.insert)?;
        let text = field.value.replace("\r\n", "\n");
        let (Ok(front), Ok(back)) = (String::from_utf16(&units[..start]), String::from_utf16(&units[end..])) else {
            return Err(Error::invalid("the offset is in the middle of a character"));
        };
        self.focus(self.spot.node.unwrap_or_default(), false).await?;
        let change = json!({ "start": start, "end": end, "text": text });
        let request =
            json!({ "expected": before.text, "changes": [change], "caret": start + text.encode_utf16().count() });
        self.page.operate(target.as_ref(), request).await?;
        self.spot.world.next_frame().await;
        let held = self.page.read_editor(target.as_ref()).await?.text;
        self.judged(field, &held, held == format!("{front}{text}{back}")).await
    }

    /// By the keys and the clipboard events that a person would use.
    pub(super) async fn feed(&self, field: &Field) -> Result<Touched> {
        if field.insert.is_some_and(|place| place.start.is_some()) {
            let error =
                Error::new(Code::NotActionable, "the page keeps this editor's text to itself, so it has no offsets");
            return Err(error.hint("append, insert at the caret, or fill it whole"));
        }
        let press = async |chord| input::press(self.page, &Chord::parse(chord)?).await;
        self.focus(self.spot.node.unwrap_or_default(), false).await?;
        let before = match field.insert {
            None => press("ControlOrMeta+a").await.map(|()| Some(String::new()))?,
            Some(place) if place.at_caret => None,
            Some(_) => self.whole_text(field).await?,
        };
        if field.value.is_empty() && field.insert.is_none() {
            press("Backspace").await?;
        } else if field.per_key {
            self.type_keys(&field.value).await?;
        } else if !self.ask::<bool>("paste", field).await? {
            input::insert(self.page, &field.value).await?;
        }
        self.spot.world.next_frame().await;
        let unread = Touched { note: Some("its text could not be read back".into()), ..Touched::default() };
        let Some(held) = self.whole_text(field).await? else { return Ok(unread) };
        let (held, text) = (held.replace("\r\n", "\n"), field.value.replace("\r\n", "\n"));
        // With nothing to select, an editor copies its empty line.
        let is_cleared = text.is_empty() && held == "\n";
        self.judged(field, &held, is_cleared || before.map_or(held.contains(&text), |before| held == before + &text))
            .await
    }

    /// Leaves the caret at the end.
    async fn whole_text(&self, field: &Field) -> Result<Option<String>> {
        input::press(self.page, &Chord::parse("ControlOrMeta+a")?).await?;
        let text = self.ask("copy", field).await?;
        input::press(self.page, &Chord::parse("ArrowRight")?).await?;
        Ok(text)
    }

    async fn judged(&self, field: &Field, held: &str, matches: bool) -> Result<Touched> {
        // So that the new text is not told again as a change.
        self.ask::<Ignored>("readBack", field).await?;
        let value = Some(head(held, SHOWN_CHARS).to_owned());
        Ok(Touched { value, differs: !matches, not_taken: !matches, ..Touched::default() })
    }

    /// It holds no value to replace or to read: what it prints is among the page's changes.
    pub(super) async fn type_in_terminal(&self, field: &Field) -> Result<Touched> {
        self.focus(self.spot.node.unwrap_or_default(), false).await?;
        for (index, line) in field.value.replace("\r\n", "\n").split('\n').enumerate() {
            if index > 0 {
                input::press(self.page, &Chord::parse("Enter")?).await?;
            }
            match field.per_key {
                true => self.type_keys(line).await?,
                false if line.is_empty() => {}
                false => input::insert(self.page, line).await?,
            }
        }
        self.ask::<Ignored>("readBack", field).await?;
        Ok(Touched::default())
    }
}

/// In UTF-16 units.
fn range_in(document: &Document, length: usize, place: Option<Insertion>) -> Result<(usize, usize)> {
    let (start, end) = match (place, &document.selection[..]) {
        (None, _) => (0, length),
        (Some(Insertion { start: Some(start), end, .. }), _) => (start as usize, end.unwrap_or(start) as usize),
        (Some(Insertion { at_caret: true, .. }), &[start, end]) => (start, end),
        (Some(_), _) => (length, length),
    };
    if end > length {
        return Err(Error::invalid(format!("offset {end} is past the text, whose length is {length}")));
    }
    Ok((start.min(end), end))
}
