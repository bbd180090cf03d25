//! A server's mappings, each with the rule that it compiles to, in the order that they are tried.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde_json::{Value, json};
use tapline_model::{Error, Result, RuleId};
use tapline_rules::{Live, Outcome, RuleSet, Scenario};
use tokio::sync::OnceCell;
use uuid::Uuid;

use super::journal::Served;
use super::{Server, Templating};
use crate::mapping::{self, Filed, Flaw, items, shape};

const PROXY_ALL_PRIORITY: i64 = 10;

pub(super) struct Stub {
    pub id: Uuid,
    pub live: Arc<Live>,
    /// The normal mapping as text, which takes a tenth of the memory of its tree.
    json: Box<str>,
    pub priority: i64,
    pub is_persistent: bool,
    pub has_webhooks: bool,
    /// Whether it has a fixed delay, and a drawn one. Each replaces the server's own.
    pub has_delays: (bool, bool),
    /// Of a body that is always the same.
    pub gzipped: OnceCell<Bytes>,
    /// What the journal has of such an answer, once for all its entries.
    pub served: OnceLock<Arc<Served>>,
}

/// The lowest priority first, and then the newest.
type Place = (i64, Reverse<u64>);

#[derive(Default)]
pub(super) struct Stubs {
    ordered: BTreeMap<Place, Arc<Stub>>,
    places: HashMap<Uuid, Place>,
    pub filed: HashMap<Uuid, Filed>,
    /// How many mappings each scenario has.
    scenarios: HashMap<String, usize>,
    added: u64,
    /// It has no rules, and holds the scenarios' states across changes.
    pub states: RuleSet,
    /// Made for the first request after a change, so that adding many mappings one by one costs no more than importing.
    view: OnceLock<Arc<View>>,
}

pub(super) struct View {
    pub rules: RuleSet,
    by_rule: HashMap<RuleId, Arc<Stub>>,
}

impl Stub {
    pub fn mapping(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    /// Its answer is the same for every request.
    pub fn is_fixed(&self) -> bool {
        matches!(&self.live.rule.then, Outcome::Respond(respond) if !respond.template && respond.body_file.is_none())
    }
}

impl Server {
    pub(super) fn stub(&self, mapping: &Value) -> Result<Arc<Stub>, Flaw> {
        let mapping = mapping::normal(mapping)?;
        let mut rule = mapping::compile(&mapping, &self.disk.files)?;
        let fills = |asks: bool| {
            self.options.templating == Templating::All || (asks && self.options.templating == Templating::Asked)
        };
        match &mut rule.then {
            Outcome::Respond(respond) => respond.template = fills(respond.template),
            Outcome::Forward(forward) => forward.template = fills(forward.template),
            _ => {}
        }
        rule.id = RuleId(fastrand::u64(..));
        let (response, has) = (&mapping["response"], |list: &str| !items(&mapping[list]).is_empty());
        Ok(Arc::new(Stub {
            id: mapping["id"].as_str().and_then(shape::id).unwrap_or_default(),
            live: Live::new(rule, 0, 0),
            json: mapping.to_string().into(),
            priority: mapping::priority(&mapping),
            is_persistent: mapping["persistent"] == true,
            has_webhooks: has("postServeActions") || has("serveEventListeners"),
            has_delays: (response.get("fixedDelayMilliseconds").is_some(), response.get("delayDistribution").is_some()),
            gzipped: OnceCell::new(),
            served: OnceLock::new(),
        }))
    }

    /// Goes back to the mappings on disk. If one is broken, nothing changes.
    pub(super) fn load(&self) -> Result<()> {
        let mut stubs = Stubs::default();
        self.owner.may_read(&self.options.root.join("mappings"))?;
        let keep = |stub: Arc<Stub>, filed| {
            if let Some(other) = stubs.filed.insert(stub.id, filed) {
                return Err(Flaw::new(format!("{} is also the id of a mapping in {}", stub.id, other.path.display()))
                    .under("id"));
            }
            stubs.put(stub);
            Ok(())
        };
        mapping::load(&self.options.root, |mapping| self.stub(mapping), keep)?;
        *self.stubs.write() = stubs;
        Ok(())
    }

    /// It is an ordinary mapping, and as in WireMock does not come back after a reset.
    pub(super) fn proxy_all(&self, url: &str) -> Result<()> {
        let stub = self.stub(&json!({ "priority": PROXY_ALL_PRIORITY, "response": { "proxyBaseUrl": url } }));
        let stub =
            stub.map_err(|_| Error::invalid(format!("cannot proxy to {url}")).hint("give an http or https URL"))?;
        self.stubs.write().put(stub);
        Ok(())
    }

    /// Adds or replaces a mapping, on disk too if it is persistent.
    pub(super) fn keep(&self, stubs: &mut Stubs, stub: Arc<Stub>) -> Result<()> {
        if stub.is_persistent {
            let filed = self.disk.save(&stub.mapping(), stubs.filed.get(&stub.id))?;
            stubs.filed.insert(stub.id, filed);
        }
        stubs.put(stub);
        Ok(())
    }

    pub(super) fn discard(&self, stubs: &mut Stubs, stub: &Stub) -> Result<()> {
        if let Some(filed) = stubs.filed.get(&stub.id).filter(|_| stub.is_persistent) {
            self.disk.unsave(filed)?;
            stubs.filed.remove(&stub.id);
        }
        stubs.remove(stub.id);
        Ok(())
    }
}

impl Stubs {
    pub fn len(&self) -> usize {
        self.ordered.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Stub>> {
        self.ordered.values()
    }

    pub fn oldest_first(&self) -> Vec<&Arc<Stub>> {
        let mut all: Vec<_> = self.ordered.iter().collect();
        all.sort_by_key(|((_, Reverse(added)), _)| *added);
        all.into_iter().map(|(_, stub)| stub).collect()
    }

    pub fn get(&self, id: Uuid) -> Option<&Arc<Stub>> {
        self.ordered.get(self.places.get(&id)?)
    }

    pub fn is_before(&self, one: &Stub, other: &Stub) -> bool {
        self.places.get(&one.id) < self.places.get(&other.id)
    }

    /// One that replaces another is as old as that was.
    pub fn put(&mut self, stub: Arc<Stub>) {
        self.added += 1;
        if let Some(scenario) = &stub.live.rule.scenario {
            *self.scenarios.entry(scenario.name.clone()).or_default() += 1;
        }
        let place = (stub.priority, self.remove(stub.id).map_or(Reverse(self.added), |(_, age)| age));
        self.places.insert(stub.id, place);
        self.ordered.insert(place, stub);
    }

    /// A scenario ends with its last mapping.
    pub fn remove(&mut self, id: Uuid) -> Option<Place> {
        self.view.take();
        let place = self.places.remove(&id)?;
        if let Some(Scenario { name, .. }) = self.ordered.remove(&place)?.live.rule.scenario.as_deref() {
            let left = self.scenarios.get_mut(name)?;
            *left -= 1;
            if *left == 0 {
                self.scenarios.remove(name);
                self.states.set_state(name, Scenario::START);
            }
        }
        Some(place)
    }

    pub fn view(&self) -> Arc<View> {
        let make = || View {
            rules: self.states.replaced(self.iter().map(|stub| stub.live.clone()).collect(), false),
            by_rule: self.iter().map(|stub| (stub.live.rule.id, stub.clone())).collect(),
        };
        self.view.get_or_init(|| Arc::new(make())).clone()
    }
}

impl View {
    pub fn stub(&self, rule: RuleId) -> Option<&Arc<Stub>> {
        self.by_rule.get(&rule)
    }
}
