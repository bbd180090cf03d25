//! Giving a control a value in the way that its kind takes one, and reading back what it holds.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::text::quote;
use tapline_model::{Click, Code, Error, Field, Result, Touched};
use tokio::time::Instant;

use crate::aim::{Aimed, Need};
use crate::input;
use crate::keys::{Chord, Key};
use crate::resolve::{Found, listed};
use crate::survey::Care;
use crate::world::{FRAME, NodeId};

const MOST_KEYS: usize = 2000;
/// How long a widget may take to show its options.
const OPENING: Duration = Duration::from_secs(2);
const MOST_STEPS: usize = 500;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Text fields and editable content.
    Type,
    /// Native selects, dates, colours and ranges, whose pickers are outside the page.
    Assign,
    /// Checkboxes, radios and switches.
    Toggle,
    /// Radio groups, and listboxes and comboboxes that a script draws.
    Choose,
    /// Sliders and spin buttons that a script draws.
    Step,
}

/// Why a control cannot take a value.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Misfit {
    Format { expected: String },
    Absent { options: Vec<String> },
    Ambiguous { options: Vec<String> },
    DisabledOption,
    RadioOff,
}

#[derive(Deserialize)]
struct Reading {
    value: String,
    /// It is what was asked for, though perhaps not in the same letters.
    matches: bool,
}

#[derive(Deserialize)]
struct Choice {
    id: Option<NodeId>,
    misfit: Option<Misfit>,
}

impl Aimed<'_> {
    /// Refuses a value that the control cannot take, before anything is touched.
    pub(crate) async fn vet(&self, field: &Field, patience: Duration) -> Result<()> {
        if field.per_key && field.value.chars().count() > MOST_KEYS {
            let message = format!("per_key types at most {MOST_KEYS} characters");
            return Err(Error::new(Code::TooLarge, message).hint("leave per_key out to enter the text at once"));
        }
        if field.insert.is_some() {
            let element = self.spot.element.clone().unwrap_or_default();
            let refusal = Error::new(Code::NotActionable, format!("{element} holds no text to edit")).hint("use fill");
            return if self.spot.method == Some(Method::Type) { Ok(()) } else { Err(refusal) };
        }
        let start = Instant::now();
        loop {
            match self.ask("vet", field).await? {
                None => return Ok(()),
                // A select's options often arrive after the select does.
                Some(Misfit::Absent { .. }) if start.elapsed() < patience / 2 => tokio::time::sleep(3 * FRAME).await,
                Some(misfit) => return Err(self.refuse(field, misfit)),
            }
        }
    }

    pub(crate) async fn fill(&self, field: &Field) -> Result<Touched> {
        let (world, mut expected) = (&self.spot.world, None);
        match self.spot.method {
            Some(Method::Assign) => drop(self.ask::<Ignored>("assign", field).await?),
            Some(Method::Toggle) => {
                if !self.read(field).await?.matches {
                    self.page.click(&self.spot, &Click::default()).await?;
                }
            }
            Some(Method::Choose) => self.choose(field).await?,
            Some(Method::Step) => self.step(field).await?,
            Some(Method::Type) | None => match field.insert {
                Some(place) => expected = self.insert(field, place).await?,
                None => self.type_in(field).await?,
            },
        }
        // A framework may put its own value back, or show the new one, only when it next renders.
        world.next_frame().await;
        Ok(match self.read(field).await {
            Ok(Reading { value, matches }) => {
                let matches = match expected {
                    Some(expected) => value == expected.replace("\r\n", "\n"),
                    None if field.insert.is_some() => field.value.split_whitespace().all(|word| value.contains(word)),
                    None => matches,
                };
                Touched { value: Some(value), differs: !matches, ..Touched::default() }
            }
            Err(error) if matches!(error.code, Code::Browser | Code::NoTab) => {
                Touched { note: Some("the page left before the value was read back".into()), ..Touched::default() }
            }
            Err(error) => return Err(error),
        })
    }

    async fn type_in(&self, field: &Field) -> Result<()> {
        self.focus(self.spot.node.unwrap_or_default(), true).await?;
        if (field.value.is_empty() || field.per_key) && !self.read(field).await?.value.is_empty() {
            input::press(self.page, &Chord::parse("Backspace")?).await?;
        }
        if field.per_key {
            for c in field.value.replace("\r\n", "\n").chars() {
                match c {
                    '\t' => input::insert(self.page, "\t").await?,
                    c => input::press(self.page, &Key::typing(c).into()).await?,
                }
            }
        } else if !field.value.is_empty() {
            input::insert(self.page, &field.value).await?;
        }
        Ok(())
    }

    async fn choose(&self, field: &Field) -> Result<()> {
        let (page, world) = (self.page, &self.spot.world);
        let opened = self.ask::<bool>("isShut", field).await?;
        if opened {
            page.click(&self.spot, &Click::default()).await?;
        }
        let start = Instant::now();
        loop {
            world.next_frame().await;
            let (view, last) = (page.survey(Care::Fresh).await?, start.elapsed() > OPENING);
            let Choice { id, misfit } = self.ask("choice", field).await?;
            if let (Some(node), Some(frame)) = (id, view.index_of(world)) {
                if let Some(spot) = page.approach(&view, Found { frame, node }, Need::Click, None, last).await? {
                    return page.click(&spot, &Click::default()).await.map(drop);
                }
            } else if last || !matches!(misfit, Some(Misfit::Absent { .. })) {
                if opened {
                    input::press(page, &Chord::parse("Escape")?).await?;
                }
                return Err(self.refuse(field, misfit.unwrap_or(Misfit::Absent { options: Vec::new() })));
            }
        }
    }

    /// Presses arrow keys until the value is reached, passed, or stops moving.
    async fn step(&self, field: &Field) -> Result<()> {
        self.focus(self.spot.node.unwrap_or_default(), false).await?;
        let mut gap: f64 = self.ask("distance", field).await?;
        let key = Chord::parse(if gap > 0.0 { "ArrowUp" } else { "ArrowDown" })?;
        for _ in 0..if gap == 0.0 { 0 } else { MOST_STEPS } {
            input::press(self.page, &key).await?;
            let mut left: f64 = self.ask("distance", field).await?;
            if left == gap {
                self.spot.world.next_frame().await;
                left = self.ask("distance", field).await?;
            }
            if left == gap || left * gap <= 0.0 {
                break;
            }
            gap = left;
        }
        Ok(())
    }

    async fn read(&self, field: &Field) -> Result<Reading> {
        self.ask("readBack", field).await
    }

    async fn ask<R: serde::de::DeserializeOwned>(&self, name: &str, field: &Field) -> Result<R> {
        self.spot.world.call(name, json!({ "id": self.spot.node, "value": field.value })).await
    }

    fn refuse(&self, field: &Field, misfit: Misfit) -> Error {
        let element = self.spot.element.clone().unwrap_or_default();
        let value = if element.sensitive { "that value".to_owned() } else { quote(&field.value, 80) };
        match misfit {
            Misfit::Format { expected } => {
                Error::invalid(format!("{element} cannot take {value}")).hint(format!("give {expected}"))
            }
            Misfit::Absent { options } if options.is_empty() => {
                Error::new(Code::NotFound, format!("{element} shows no options")).hint("click it and take a snapshot")
            }
            Misfit::Absent { options } => {
                Error::new(Code::NotFound, format!("{element} has no option {value}; it has {}", listed(&options, 20)))
                    .hint("give an option's label or value")
            }
            Misfit::Ambiguous { options } => {
                let message = format!("{value} fits several options of {element}: {}", listed(&options, 10));
                Error::new(Code::Ambiguous, message).hint("say which with label=…, value=… or nth=N")
            }
            Misfit::DisabledOption => {
                Error::new(Code::NotActionable, format!("the option {value} of {element} is disabled"))
                    .hint("pick another")
            }
            Misfit::RadioOff => Error::new(Code::NotActionable, format!("{element} cannot be unchecked"))
                .hint("check another radio of its group"),
        }
    }
}
