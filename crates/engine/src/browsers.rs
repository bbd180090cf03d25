//! Getting a browser for a client's settings. Namespaces that ask for the same launch share one process.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_browser::{Access, Attachments, Browser, Endpoint, Launch, Wishes, find_executable, without_secrets};
use tapline_model::{Code, Error, Hosts, Result};
use tapline_net::Upstream;

use crate::extension::Doors;
use crate::scratch::Scratch;
use crate::{BrowserSettings, Home, Identity};

/// The variables that change what a browser does. Clients that differ in others can share one.
const TELLING: [&str; 8] =
    ["DISPLAY", "WAYLAND_DISPLAY", "TZ", "LANG", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

type Key = (Launch, Option<String>, Hosts);

pub(crate) struct Browsers {
    home: Home,
    launched: Mutex<HashMap<Key, Weak<Running>>>,
    launching: tokio::sync::Mutex<()>,
    attachments: Arc<Attachments>,
    pub doors: Doors,
}

pub(crate) struct Running {
    pub browser: Arc<Browser>,
    /// The temporary profile.
    scratch: Option<Scratch>,
    _gate: Option<tapline_net::Gate>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BrowserStatus {
    pub running: bool,
    pub attached: bool,
    /// It is the user's own, reached through the extension.
    #[serde(default, skip_serializing_if = "tapline_model::is_default")]
    pub extension: bool,
    /// Its name and version when running; otherwise the program or endpoint that will be used.
    pub name: String,
    pub headless: bool,
    /// Headless only because there is no display.
    pub no_display: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub process_id: Option<u32>,
}

impl std::fmt::Display for BrowserStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let state = match (self.running, self.attached) {
            _ if self.extension => "through the extension",
            (true, true) => "attached",
            (true, false) => "running",
            (false, true) => "attaches on first use",
            (false, false) => "starts on first use",
        };
        write!(f, "{}, {state}", self.name)?;
        self.profile.iter().try_for_each(|profile| write!(f, ", profile {profile}"))?;
        f.write_str(if self.headless { ", headless" } else { "" })?;
        f.write_str(if self.no_display { " because there is no display" } else { "" })
    }
}

impl Identity {
    /// The browser settings with nothing left to chance.
    pub(crate) fn browser_settings(&self) -> BrowserSettings {
        let asked = self.settings.browser.clone();
        let ignore_certificate_errors = asked.ignore_certificate_errors.or(Some(false));
        BrowserSettings { headless: asked.headless.or(Some(!self.has_display())), ignore_certificate_errors, ..asked }
    }

    pub(crate) fn launch(&self) -> Result<Launch> {
        let settings = self.browser_settings();
        Ok(Launch {
            executable: find_executable(settings.browser.as_deref(), self.search_path())?,
            headless: settings.headless == Some(true),
            flags: settings.browser_flag.unwrap_or_default(),
            proxy: settings.browser_proxy,
            ignore_certificate_errors: settings.ignore_certificate_errors == Some(true),
            variables: self.variables.clone(),
        })
    }

    pub(crate) fn grid(&self) -> Option<Endpoint> {
        let settings = &self.settings.browser;
        let switches = [
            (settings.headless, "--headless=new"),
            (settings.ignore_certificate_errors, "--ignore-certificate-errors"),
        ];
        let flags = switches.into_iter().filter(|(on, _)| *on == Some(true)).map(|(_, flag)| flag.to_owned());
        let proxy = settings.browser_proxy.iter().map(|proxy| format!("--proxy-server={proxy}"));
        let flags = flags.chain(proxy).chain(settings.browser_flag.iter().flatten().cloned()).collect();
        let edge = settings.browser.as_ref().is_some_and(|name| name.eq_ignore_ascii_case("edge"));
        Some(Endpoint::Grid(settings.grid.clone()?, Wishes { edge, flags }))
    }

    /// Where its browser is, unless that is launched or reached through the extension.
    fn endpoint(&self) -> Option<Endpoint> {
        let settings = &self.settings.browser;
        match (settings.attach.as_deref(), &settings.port_file) {
            (Some("auto"), _) => Some(Endpoint::Running),
            (Some(url), _) => Some(Endpoint::Url(url.to_owned())),
            (None, Some(file)) => Some(Endpoint::PortFile(file.clone())),
            (None, None) => self.grid(),
        }
    }

    /// Fails if there is a browser to attach to, and nothing listens at its address.
    pub(crate) async fn check_endpoint(&self) -> Result<()> {
        match self.endpoint() {
            Some(endpoint) => endpoint.check(&self.access()?).await,
            None => Ok(()),
        }
    }

    fn access(&self) -> Result<Access> {
        Ok(Access { upstream: Arc::new(Upstream::routed(self.routing()?)), headers: self.settings.attach_headers()? })
    }

    /// What the first page operation would start or attach to. Starts nothing.
    pub fn planned_browser(&self) -> Result<BrowserStatus> {
        self.check_enforceable()?;
        let settings = self.browser_settings();
        let extension = settings.uses_extension();
        let ways = [
            ("extension", extension),
            ("grid", settings.grid.is_some()),
            ("attach", settings.attach.is_some() || settings.port_file.is_some()),
        ];
        if let [one, other, ..] = ways.iter().filter_map(|(name, set)| set.then_some(name)).collect::<Vec<_>>()[..] {
            let error = Error::new(Code::InvalidSettings, format!("`{one}` and `{other}` are both set"));
            return Err(error.hint("choose one browser"));
        }
        let name = match (settings.attach.as_ref().or(settings.grid.as_ref()), &settings.port_file) {
            _ if extension => "the user's own".to_owned(),
            (Some(url), _) => without_secrets(url),
            (None, Some(file)) => file.display().to_string(),
            (None, None) => self.launch()?.executable.display().to_string(),
        };
        let attached = settings.attaches();
        let headless = !attached && settings.headless == Some(true);
        let no_display = headless && self.settings.browser.headless.is_none();
        Ok(BrowserStatus {
            running: false,
            attached,
            extension,
            name,
            headless,
            no_display,
            profile: settings.profile,
            process_id: None,
        })
    }
}

impl Browsers {
    pub(crate) fn new(home: Home) -> Self {
        Self {
            doors: Doors::new(home.clone()),
            home,
            launched: Default::default(),
            launching: Default::default(),
            attachments: Default::default(),
        }
    }

    pub(crate) async fn get(&self, client: &Identity) -> Result<Arc<Running>> {
        let settings = &client.settings.browser;
        if settings.uses_extension() {
            return Ok(Arc::new(Running { browser: self.doors.browser(client).await?, scratch: None, _gate: None }));
        }
        match client.endpoint() {
            Some(endpoint) => self.attach(client, &endpoint).await,
            None => self.launch(client).await,
        }
    }

    pub(crate) async fn attach(&self, client: &Identity, endpoint: &Endpoint) -> Result<Arc<Running>> {
        let browser = Browser::attach(endpoint, &client.access()?, &self.attachments).await?;
        Ok(Arc::new(Running { browser, scratch: None, _gate: None }))
    }

    async fn launch(&self, client: &Identity) -> Result<Arc<Running>> {
        let launch = client.launch()?;
        let mut key = (launch.clone(), client.settings.browser.profile.clone(), client.settings.hosts.clone());
        key.0.variables.retain(|name, _| TELLING.iter().any(|telling| telling.eq_ignore_ascii_case(name)));
        let _launching = self.launching.lock().await;
        let known = self.launched.lock().get(&key).and_then(Weak::upgrade);
        if let Some(running) = known.filter(|running| running.browser.is_alive()) {
            return Ok(running);
        }

        let (folder, scratch) = match &key.1 {
            Some(name) => (self.home.folder(format!("profiles/{}", check_profile_name(name)?))?, None),
            None => Scratch::new().map(|scratch| (scratch.path().join("profile"), Some(scratch)))?,
        };
        let (launch, _gate) = client.gated(launch)?;
        let browser = Browser::launch(&launch, &folder, scratch.is_none()).await?;
        let running = Arc::new(Running { browser, scratch, _gate });
        self.launched.lock().insert(key, Arc::downgrade(&running));
        Ok(running)
    }

    pub(crate) async fn close_all(&self) {
        self.doors.close_all();
        let launched = std::mem::take(&mut *self.launched.lock());
        for running in launched.values().filter_map(Weak::upgrade) {
            running.close().await;
        }
    }
}

impl Running {
    pub(crate) async fn close(&self) {
        self.browser.close().await;
        self.scratch.iter().for_each(Scratch::remove);
    }
}

fn check_profile_name(name: &str) -> Result<&str> {
    let plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
    plain.then_some(name).ok_or_else(|| {
        Error::new(Code::InvalidSettings, format!("the profile {name:?} is not a name"))
            .hint("use letters, digits, - and _; to work in your everyday profile, use --attach")
    })
}
