//! The browsers that one call spreads its trials over. What happens in them is on the namespace's timeline.

use std::sync::Arc;

use futures_util::future::join_all;
use tapline_browser::{Endpoint, Tabs};
use tapline_model::{Result, Source};

use crate::browsers::Running;
use crate::{Client, Namespace};

/// Without guests, trials run in the namespace's own browser.
pub struct Pool {
    guests: Vec<Arc<Guest>>,
    /// How many trials are to run at once.
    pub jobs: usize,
    /// Why that is fewer than were asked for.
    pub held_back: Option<&'static str>,
}

/// A browser that the namespace has for the length of a call.
pub(crate) struct Guest {
    running: Arc<Running>,
    pub tabs: Arc<Tabs>,
}

impl Pool {
    /// Every endpoint is reached before any trial begins. A Grid gives a browser for each job.
    pub async fn open(namespace: &Namespace, client: &Client, jobs: Option<usize>, trials: usize) -> Result<Self> {
        let urls = &client.settings.flow_endpoint;
        let mut pool =
            Self { guests: Vec::new(), jobs: jobs.unwrap_or(urls.len()).min(trials).max(1), held_back: None };
        if namespace.serves(Source::Proxy) || namespace.serves(Source::Server) {
            pool.one_at_a_time("a proxy or mock server is running, and its requests belong to no one run");
        }
        let endpoints: Vec<_> = match client.grid() {
            Some(grid) if urls.is_empty() => vec![grid; pool.jobs.min(trials)],
            _ => urls.iter().take(trials).cloned().map(Endpoint::Url).collect(),
        };
        if !endpoints.is_empty() {
            client.check_has_no_list()?;
        }
        let mut failure = None;
        for attached in
            join_all(endpoints.iter().map(|endpoint| namespace.tabs.browsers.attach(client, endpoint))).await
        {
            match attached {
                Ok(running) => pool.guests.push(Arc::new(Guest { tabs: namespace.tabs.tabs_in(&running), running })),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        if let Some(error) = failure {
            pool.close().await;
            return Err(error);
        }
        namespace.tabs.add_guests(&pool.guests);
        Ok(pool)
    }

    pub fn one_at_a_time(&mut self, why: &'static str) {
        if std::mem::replace(&mut self.jobs, 1) > 1 {
            self.held_back = Some(why);
        }
    }

    /// The living browser that the fewest trials hold.
    pub(crate) fn pick(&self) -> Option<Arc<Guest>> {
        self.guests.iter().min_by_key(|guest| (!guest.running.browser.is_alive(), Arc::strong_count(guest))).cloned()
    }

    /// Returns once a Grid has its browsers back.
    pub async fn close(self) {
        join_all(self.guests.iter().map(|guest| guest.running.close())).await;
    }
}

/// For a call that is cancelled.
impl Drop for Guest {
    fn drop(&mut self) {
        let running = self.running.clone();
        tokio::spawn(async move { running.close().await });
    }
}
