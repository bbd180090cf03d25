//! Clicking until the target has gone.

use std::time::Instant;

use tapline_model::text::count;
use tapline_model::{Code, Error, Exhaust, Result};
use tapline_page::Gesture;

use super::input::{Input, TARGET_TIMEOUT};

const CLICKS: u32 = 50;

impl<'a> Input<'a, '_> {
    pub(super) async fn exhaust(&mut self, exhaust: &'a Exhaust) -> Result<()> {
        let (tab, limit) = (self.tab, exhaust.limit.unwrap_or(CLICKS) as usize);
        let aim = || tab.guard(tab.page().aim(Gesture::Again(&exhaust.target), TARGET_TIMEOUT));
        let (mut aimed, mut clicks) = (aim().await?, 0);
        loop {
            let began = Instant::now();
            self.send_aimed(aimed).await?;
            self.watching.touched().truncate(1);
            clicks += 1;
            self.watching.touched()[0].note = Some(count(clicks, "click"));
            self.watching.settle_midway(began).await;
            aimed = match aim().await {
                Ok(_) if clicks == limit => {
                    let message = format!("it is still there after {}", count(clicks, "click"));
                    return Err(Error::new(Code::Timeout, message).hint("call again, or raise limit"));
                }
                Ok(aimed) => aimed,
                Err(error) if matches!(error.code, Code::NotFound | Code::StaleRef | Code::NotActionable) => {
                    return Ok(());
                }
                Err(error) => return Err(error.within(format_args!("after {}", count(clicks, "click")))),
            };
        }
    }
}
