//! Sending an action's input to the page. It tells the [`Watching`] when the input begins and what it reached.

use std::time::Duration;

use serde_json::Value;
use tapline_browser::Tab;
use tapline_model::{Action, Navigate, Result, Target, Touched};
use tapline_page::{Aimed, Gesture};
use tokio::time::{sleep, timeout};

use super::watching::Watching;
use crate::Recorder;

/// How long a target gets to appear and become actionable.
pub(super) const TARGET_TIMEOUT: Duration = Duration::from_secs(2);
const SCRIPT_DEADLINE: Duration = Duration::from_secs(30);
const LOOK_FOR_HOLDS: Duration = Duration::from_millis(50);

pub(super) struct Input<'a, 'w> {
    pub recorder: &'a Recorder,
    pub tab: &'a Tab,
    pub action: &'a Action,
    pub watching: &'w mut Watching<'a>,
}

impl<'a> Input<'a, '_> {
    /// Gives a script's result.
    pub(super) async fn send(&mut self) -> Result<Option<Value>> {
        let tab = self.tab;
        match self.action {
            Action::Click(click) => self.gesture(Gesture::Click(click)).await?,
            Action::Hover { target } => self.gesture(Gesture::Hover(target)).await?,
            Action::Scroll(scroll) => self.gesture(Gesture::Scroll(scroll)).await?,
            Action::Press(press) => self.gesture(Gesture::Press(press)).await?,
            Action::Touch(touch) => self.gesture(Gesture::Touch(touch)).await?,
            Action::Upload(upload) => self.gesture(Gesture::Upload(upload)).await?,
            Action::DomEdit(edit) => self.gesture(Gesture::DomEdit(edit)).await?,
            Action::CssEdit(edit) => self.gesture(Gesture::CssEdit(edit)).await?,
            Action::Exhaust(exhaust) => self.exhaust(exhaust).await?,
            Action::Navigate(navigate) => self.navigate(navigate).await?,
            Action::Fill { fields } => {
                let total = fields.len();
                for (index, field) in fields.iter().enumerate() {
                    self.gesture(Gesture::Fill(field)).await.map_err(|error| match index {
                        0 if total == 1 => error,
                        0 => error.within(format_args!("field 1 of {total}")),
                        _ => error.within(format_args!("field {} of {total} (those before it were filled)", index + 1)),
                    })?;
                }
            }
            Action::Drag(drag) => {
                // Named first: the drop may change what it is called.
                let durable = self.durable(1).await;
                self.gesture(Gesture::Drag(drag)).await?;
                self.watching.touched().push(Touched { durable, ..Touched::default() });
            }
            Action::Dialog(answer) => {
                self.watching.resume_page();
                self.watching.begin();
                tab.answer_dialog(answer).await?;
                self.watching.watch_page_late().await;
            }
            Action::Edit(edit) => {
                self.begin_unaimed().await?;
                tab.guard(tab.page().edit(edit)).await?;
            }
            Action::Evaluate(script) => {
                self.begin_unaimed().await?;
                let deadline = script.timeout_ms.map_or(SCRIPT_DEADLINE, Duration::from_millis);
                return Ok(tab.guard(tab.page().evaluate(script, deadline)).await?.value);
            }
        }
        Ok(None)
    }

    /// A lasting name for the action's target of this index, for one that was not aimed at, or not with success.
    pub(super) async fn durable(&self, index: usize) -> Option<Target> {
        let target = self.action.target(index).filter(|target| target.has_ref())?;
        timeout(TARGET_TIMEOUT, self.tab.durable(target)).await.ok()?.ok()?
    }

    async fn gesture(&mut self, gesture: Gesture<'a>) -> Result<()> {
        let typed = if let Gesture::Fill(field) = &gesture { Some(field.value.as_str()) } else { None };
        let aimed = self.tab.guard(self.tab.page().aim(gesture, TARGET_TIMEOUT)).await?;
        if let Some((control, secret)) = aimed.reaches().element.as_ref().zip(typed)
            && self.recorder.redactor.is_typed_secret(control, secret)
        {
            self.recorder.remember(secret);
        }
        self.send_aimed(aimed).await
    }

    pub(super) async fn send_aimed(&mut self, aimed: Aimed<'a>) -> Result<()> {
        self.watching.watch_page().await?;
        self.watching.touched().push(aimed.reaches());
        self.watching.begin();
        let touched = self.tab.guard(aimed.perform()).await?;
        *self.watching.touched().last_mut().expect("just pushed") = touched;
        Ok(())
    }

    /// For an action that takes its target without aiming at it.
    async fn begin_unaimed(&mut self) -> Result<()> {
        if let Some(target) = self.durable(0).await {
            self.watching.touched().push(Touched { durable: Some(target), ..Touched::default() });
        }
        self.watching.watch_page().await?;
        self.watching.begin();
        Ok(())
    }

    async fn navigate(&mut self, navigate: &Navigate) -> Result<()> {
        self.watching.begin();
        let is_held = async {
            while self.watching.held().is_empty() {
                sleep(LOOK_FOR_HOLDS).await;
            }
        };
        // A document that is held does not arrive, and whoever could let it go is waiting for this reply.
        tokio::select! {
            arrived = self.tab.navigate(navigate) => arrived?,
            () = is_held => return Ok(()),
        }
        self.watching.watch_page_late().await;
        Ok(())
    }
}
