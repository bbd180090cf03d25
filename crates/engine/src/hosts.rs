//! Host lists. A browser is held to one from its launch, by a gate that is its only way out.

use tapline_browser::Launch;
use tapline_model::{Cause, Code, Error, Exchange, Failure, Result, Source};
use tapline_net::{Chain, Gate};

use crate::{Browsing, Client, Identity, Recorder};

impl Identity {
    /// The gate must live as long as the browser.
    pub(crate) fn gated(&self, launch: Launch) -> Result<(Launch, Option<Gate>)> {
        if self.settings.hosts.is_open() {
            return Ok((launch, None));
        }
        let mut routing = self.routing()?;
        if let Some(proxy) = &launch.proxy {
            routing.chain = Chain::through(proxy)?;
        }
        let gate = Gate::start(routing)?;
        Ok((launch.only_through(gate.url()), Some(gate)))
    }

    /// For a URL that a client gives tapline to call.
    pub fn check_reachable(&self, url: &str) -> Result<()> {
        if tapline_net::dashboard::is_at(url) {
            return Err(Error::new(Code::Denied, "the dashboard is the user's alone"));
        }
        self.settings.hosts.check(url)
    }

    pub(crate) fn check_enforceable(&self) -> Result<()> {
        if self.settings.browser.attaches() { self.check_has_no_list() } else { Ok(()) }
    }

    pub(crate) fn check_has_no_list(&self) -> Result<()> {
        if !self.settings.hosts.is_open() {
            let message =
                "a host list cannot be enforced in a browser that tapline did not launch, so none of its tabs is used";
            return Err(
                Error::new(Code::Denied, message).hint("the user can drop the list, or let tapline launch a browser")
            );
        }
        Ok(())
    }
}

impl Browsing {
    /// A client with a list works in no browser without it, and no agent is put under another's list.
    pub fn check_hosts(&self, client: &Client) -> Result<()> {
        let own = &client.settings.hosts;
        if *own == *self.recorder.hosts.read() || (own.is_open() && client.is_user()) {
            return Ok(());
        }
        let error =
            Error::new(Code::Denied, "this namespace's browser was launched under another client's host list, or none");
        Err(error.hint("the user can give this client a --namespace of its own"))
    }
}

impl Recorder {
    /// The browser knows only that its proxy made no connection.
    pub(crate) fn explain_refusal(&self, exchange: &mut Exchange) {
        let Some(failure) = exchange.failure.as_mut().filter(|failure| failure.cause == Cause::Network) else { return };
        if exchange.source == Source::Tab
            && exchange.rule.is_none()
            && let Err(refusal) = self.hosts.read().check(&exchange.url)
        {
            *failure = Failure { cause: Cause::Blocked, text: refusal.message };
        }
    }
}
