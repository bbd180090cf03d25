//! Whether a page shows the same after a reload.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tapline_engine::Tab;
use tapline_model::text::{count, quote};
use tapline_model::{Result, Unseen};
use tapline_page::LastingText;

use super::look::TIMEOUT_MS;
use super::{Expect, Judged};

const POLL: Duration = Duration::from_millis(100);

pub(crate) async fn lasting_texts(tab: &Tab) -> Result<(Vec<LastingText>, Vec<Unseen>)> {
    tab.guard(tab.page().lasting_texts()).await
}

pub(crate) fn times_shown(texts: &[LastingText], wanted: &str) -> usize {
    let wanted = wanted.to_lowercase();
    texts.iter().map(|shown| shown.text.to_lowercase().matches(&wanted).count()).sum()
}

impl Expect {
    pub async fn judge_reload(&self, tab: &Tab, reload: impl Future<Output = Result<()>>) -> Result<Judged> {
        let (before, mut unseen) = lasting_texts(tab).await?;
        reload.await?;
        let deadline = Instant::now() + Duration::from_millis(self.timeout_ms.unwrap_or(TIMEOUT_MS));
        loop {
            let (after, unread) = lasting_texts(tab).await?;
            let difference = self.difference(&before, &after);
            if difference.is_none() || Instant::now() >= deadline {
                unseen.extend(unread);
                return Ok(match difference.filter(|_| unseen.is_empty()) {
                    Some(difference) => Judged::failed(difference, Vec::new()),
                    None => Judged::unless(unseen, Vec::new()),
                });
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn difference(&self, before: &[LastingText], after: &[LastingText]) -> Option<String> {
        let mut times = BTreeMap::<&str, [usize; 2]>::new();
        for (side, texts) in [before, after].into_iter().enumerate() {
            match &self.text {
                Some(text) => times.entry(text).or_default()[side] = times_shown(texts, text),
                None => texts.iter().for_each(|shown| times.entry(&shown.text).or_default()[side] += 1),
            }
        }
        let (text, [before, after]) = times.into_iter().find(|(_, [before, after])| before != after)?;
        Some(format!("{} showed {} before the reload, and {after} after it", quote(text, 120), count(before, "time")))
    }
}
