//! Giving a control a value in the way that its kind takes one, and reading back what it holds.

mod choose;
mod editors;
mod typing;

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tapline_model::text::quote;
use tapline_model::{Click, Code, Error, Field, Result, Script, Target, Touched};
use tokio::time::Instant;

use crate::aim::Aimed;
use crate::input;
use crate::keys::Chord;
use crate::resolve::listed;
use crate::world::FRAME;

const MOST_KEYS: usize = 2000;
const SLIDING: Duration = Duration::from_secs(5);
const MOST_STEPS: usize = 2000;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Text fields and editable content.
    Type,
    /// Text fields that have a list of options.
    Search,
    /// Monaco and CodeMirror.
    Code,
    /// Other editors that keep their input out of sight.
    Feed,
    Terminal,
    /// Dates and times whose parts each take their own digits.
    Sections,
    /// Whatever has the focus and is no field, such as a canvas.
    Keys,
    /// Native selects, dates, colours and ranges, whose pickers are outside the page.
    Assign,
    /// Checkboxes, radios and switches.
    Toggle,
    /// Radio groups, and listboxes and comboboxes that a script draws.
    Choose,
    /// Sliders and spin buttons that a script draws.
    Step,
    /// That library's slider, whose value only its own object has.
    Fomantic,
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
    /// It is that, or that in the field's own format.
    took: bool,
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
            let has_text =
                matches!(self.spot.method, Some(Method::Type | Method::Search | Method::Code | Method::Feed));
            return if has_text { Ok(()) } else { Err(refusal) };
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

    pub(crate) async fn fill(&mut self, field: &Field) -> Result<Touched> {
        match (self.spot.method.unwrap_or(Method::Type), field.insert) {
            (Method::Type | Method::Search, Some(place)) => return self.insert(field, place).await,
            (Method::Type, None) => return self.type_and_read(field).await,
            (Method::Search, None) => return self.search(field).await,
            (Method::Code, _) => return self.fill_code(field).await,
            (Method::Feed, _) => return self.feed(field).await,
            (Method::Terminal, _) => return self.type_in_terminal(field).await,
            (Method::Sections, _) => return self.fill_sections(field).await,
            (Method::Fomantic, _) => return self.slide_fomantic(field).await,
            (Method::Choose, _) => return self.choose(field).await,
            (Method::Keys, _) => {
                self.type_keys(&field.value).await?;
                return Ok(Touched { note: Some("it is no field, so it got the keys".into()), ..Touched::default() });
            }
            (Method::Assign, _) => {
                if let Some(key) = self.ask::<Option<String>>("assign", field).await? {
                    self.spot.world.next_frame().await;
                    input::press(self.page, &Chord::parse(&key)?).await?;
                }
            }
            (Method::Toggle, _) if self.read(field).await?.matches => {}
            (Method::Toggle, _) => drop(self.click(&Click::default()).await?),
            (Method::Step, _) => self.step(field).await?,
        }
        self.read_back(field).await
    }

    /// A framework may put its own value back, or show the new one, only when it next renders.
    async fn read_back(&self, field: &Field) -> Result<Touched> {
        self.spot.world.next_frame().await;
        self.read_now(field).await
    }

    async fn read_now(&self, field: &Field) -> Result<Touched> {
        match self.read(field).await {
            Ok(Reading { value, matches, took }) => {
                Ok(Touched { value: Some(value), differs: !matches, not_taken: !took, ..Touched::default() })
            }
            Err(error) if matches!(error.code, Code::Browser | Code::NoTab) => {
                Ok(Touched { note: Some("the page left before the value was read back".into()), ..Touched::default() })
            }
            Err(error) => Err(error),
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

    async fn slide_fomantic(&self, field: &Field) -> Result<Touched> {
        const SLIDE: &str = "function (element, value) {
          const { moduleSlider } = Object.values(element).find((data) => data?.moduleSlider);
          moduleSlider.set.value(value);
          return moduleSlider.get.thumbValue();
        }";
        let wanted: f64 = field.value.trim().parse().unwrap_or_default();
        let stage = self.page.stage(&Script { target: self.own_target(), ..Script::default() }, SLIDING).await?;
        let held = stage.call_with_element(SLIDE, json!(wanted)).await?;
        self.read(field).await?;
        let differs = held.as_f64() != Some(wanted);
        Ok(Touched { value: Some(held.to_string()), differs, not_taken: differs, ..Touched::default() })
    }

    /// For a script that runs among the page's own.
    fn own_target(&self) -> Option<Target> {
        self.spot.element.as_ref()?.reference.map(Target::from)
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
