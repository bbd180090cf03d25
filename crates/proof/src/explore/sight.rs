//! A page as the explorer knows it: by its structure, so that two hundred rows are one kind of row.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use regex::Regex;
use tapline_findings::path_template;
use tapline_model::{Target, TargetStep, split_origin};
use tapline_page::{Control, Controls};

/// More than this many controls in one place, outside a menu, are rows of data.
const MOST_DISTINCT: usize = 15;
const SAMPLES: usize = 3;

/// What would end the session, the account or the server.
static ENDS_IT: LazyLock<Regex> = LazyLock::new(|| {
    let session = r"(?:log|sign)[\s_-]*(?:out|off)|abmelden|déconnex|déconnecter|cerrar sesión|ログアウト|退出|выйти";
    any_case(&format!(
        r"{session}|shut\s*down|reboot|(?:delete|close|deactivate|remove)[\s_/-]*(?:my |your |this )?account"
    ))
});
/// Some apps write on a GET.
static DESTROYS: LazyLock<Regex> =
    LazyLock::new(|| any_case(r"\b(?:delete|remove|destroy|unsubscribe|revoke|purge)\b"));
static SIGNS_UP: LazyLock<Regex> = LazyLock::new(|| any_case(r"sign\s*up|register|create|join"));
static DIGITS: LazyLock<Regex> = LazyLock::new(|| any_case(r"\d+"));

pub(super) fn any_case(expression: &str) -> Regex {
    tapline_model::text::regex(&format!("(?i){expression}"))
}

pub(super) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// What the explorer keeps away from.
#[derive(Clone, Default)]
pub struct Bounds {
    pub origin: String,
    pub writes: bool,
    /// In lower case.
    pub words: Vec<String>,
    pub targets: Vec<Target>,
}

#[derive(Clone, Default)]
pub struct Sight {
    pub url: String,
    pub route: String,
    /// The same for pages that differ only in their data.
    pub state: u64,
    /// Those that may be used.
    pub controls: Vec<Known>,
    pub avoided: Vec<String>,
    /// It asks for a password, and offers little else.
    pub is_sign_in: bool,
}

#[derive(Clone)]
pub struct Known {
    pub control: Control,
    /// Tells it from the others, in any run.
    pub key: u64,
    /// What it shares with those that do the same to other data.
    pub kind: u64,
    /// What it shares with its neighbours in a list or a bar.
    pub group: u64,
    /// Enough others of its kind come before it.
    pub is_surplus: bool,
}

impl Bounds {
    pub fn forbids(&self, text: &str) -> bool {
        let lower = text.to_lowercase();
        ENDS_IT.is_match(text) || self.words.iter().any(|word| lower.contains(word))
    }

    fn avoids(&self, control: &Control) -> bool {
        let path =
            control.href.as_deref().map(|href| split_origin(href).1).or(control.action.as_deref()).unwrap_or_default();
        let may_write =
            !self.writes && control.href.is_some() && DESTROYS.is_match(&format!("{} {path}", control.name));
        control.is_avoided || may_write || self.forbids(&control.name) || self.forbids(path)
    }

    pub fn holds(&self, url: &str) -> bool {
        split_origin(url).0 == self.origin
    }
}

/// The URL without its ids and values. A fragment counts where a router uses it.
pub fn route_of(url: &str) -> String {
    let (address, fragment) = url.split_once('#').unwrap_or((url, ""));
    let query = address.split_once('?').map_or("", |(_, query)| query);
    let names: BTreeSet<_> = query.split('&').filter_map(|pair| pair.split('=').next()).collect();
    let inner = if fragment.starts_with(['/', '!']) { DIGITS.replace_all(fragment, "*") } else { "".into() };
    format!("{} {} {inner}", path_template(address), Vec::from_iter(names).join("&")).trim_end().to_owned()
}

impl Sight {
    pub fn of(url: &str, Controls { mut controls, parts }: Controls, bounds: &Bounds) -> Self {
        let route = route_of(url);
        let page = route.split(' ').next().unwrap_or_default();
        let places: BTreeSet<_> = controls.iter().map(|it| (&it.place, it.is_disabled)).collect();
        let state = hash_of((page, places, BTreeSet::from_iter(parts)));

        let is_password = |control: &&Control| control.field.as_ref().is_some_and(|field| field.kind == "password");
        let locked: Vec<_> = controls.iter().filter(is_password).map(|it| (it.frame, it.form)).collect();
        let is_sign_up = |form: &(usize, _)| {
            controls.iter().any(|it| it.submits && (it.frame, it.form) == *form && SIGNS_UP.is_match(&it.name))
                && (locked.len() > 1
                    || controls.iter().filter(|it| it.submits && (it.frame, it.form) == *form).count() == 1)
        };
        // A wrong password may lock an account, and a new one would lock the user out.
        let locked: Vec<_> = locked.iter().copied().filter(|form| !is_sign_up(form)).collect();
        let others = controls.iter().filter(|it| it.href.is_none() && !locked.contains(&(it.frame, it.form))).count();
        let is_sign_in = locked.len() == 1 && others <= 5;
        let is_locked = |it: &Control| (it.field.is_some() || it.submits) && locked.contains(&(it.frame, it.form));
        // Enter in a field would press its form's button.
        let barred: Vec<_> =
            controls.iter().filter(|it| it.submits && bounds.avoids(it)).map(|it| (it.frame, it.form)).collect();
        let avoided = controls.extract_if(.., |it| bounds.avoids(it) || is_locked(it));
        let avoided = avoided.filter(|it| it.field.is_none()).map(|it| describe(&it)).collect();
        controls.retain(|it| it.href.as_ref().is_none_or(|href| bounds.holds(href)));
        controls.retain(|it| it.field.is_none() || !barred.contains(&(it.frame, it.form)));

        let mut sizes = HashMap::<_, usize>::new();
        controls.iter().for_each(|control| *sizes.entry(control.place.clone()).or_default() += 1);
        let (mut twins, mut kin) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
        let know = |control: Control| {
            let group = hash_of((page, &control.place));
            let is_row = sizes[&control.place] > MOST_DISTINCT && !control.is_in_menu && control.field.is_none();
            // A link does the same wherever it is, and so does a control in a bar that every page has.
            let scope = if control.is_in_menu { hash_of(&control.place) } else { group };
            let (identity, kind) = match &control.href {
                Some(href) => (hash_of((href, &control.name)), hash_of(route_of(href))),
                None => (hash_of((scope, &control.name)), hash_of((scope, steady_name(&control.name)))),
            };
            let kind = if is_row { group } else { kind };
            let [twin, before] = [twins.entry(identity), kin.entry(kind)].map(|entry| {
                let count = entry.or_default();
                *count += 1;
                *count - 1
            });
            let is_surplus = before >= SAMPLES || (twin > 0 && control.href.is_some());
            Known { key: hash_of((identity, twin)), kind, group, is_surplus, control }
        };
        Self {
            url: url.to_owned(),
            state,
            controls: controls.into_iter().map(know).collect(),
            route,
            avoided,
            is_sign_in,
        }
    }

    pub fn find(&self, key: u64) -> Option<&Known> {
        self.controls.iter().find(|known| known.key == key)
    }

    /// The fields that go with a button, or with another field.
    pub fn fields_beside(&self, own: &Control) -> impl Iterator<Item = &Control> {
        let all = self.controls.iter().map(|known| &known.control);
        all.filter(|it| {
            it.field.is_some() && !it.is_disabled && it.form.is_some() && (it.frame, it.form) == (own.frame, own.form)
        })
    }
}

/// Without its numbers, or a value that follows a colon.
fn steady_name(name: &str) -> String {
    DIGITS.replace_all(name.split(':').next().unwrap_or_default(), "").into_owned()
}

pub fn describe(control: &Control) -> String {
    format!("{} {}", control.role, tapline_model::text::quote(&control.name, 60))
}

pub fn target_of(control: &Control) -> Option<Target> {
    Target::of(vec![TargetStep::Ref(control.reference?)])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sight(url: &str, controls: Vec<Control>) -> Sight {
        let bounds = Bounds { origin: "http://a.test".into(), words: vec!["danger".into()], ..Bounds::default() };
        Sight::of(url, Controls { controls, parts: Vec::new() }, &bounds)
    }

    fn link(name: &str, href: &str) -> Control {
        Control {
            role: "link".into(),
            name: name.into(),
            href: Some(href.into()),
            place: "link a<li".into(),
            ..Control::default()
        }
    }

    #[test]
    fn many_rows_are_one_state_and_a_few_samples() {
        let rows = |count: usize| {
            (0..count).map(|at| link(&"a".repeat(at), &format!("http://a.test/{}", "b".repeat(at)))).collect()
        };
        let (few, many) = (sight("http://a.test/list/1", rows(2)), sight("http://a.test/list/2", rows(200)));
        assert_eq!(few.state, many.state);
        assert_eq!(many.controls.iter().filter(|known| !known.is_surplus).count(), SAMPLES);
    }

    #[test]
    fn it_keeps_from_signing_out_and_from_what_it_was_told_of() {
        let links =
            [("Sign out", "/a"), ("Bye", "/user/logout"), ("Danger zone", "/b"), ("Delete", "/c"), ("Catalog", "/d")];
        let mut controls: Vec<_> =
            links.iter().map(|(name, path)| link(name, &format!("http://a.test{path}"))).collect();
        controls.push(link("Away", "http://b.test/"));
        let names: Vec<_> =
            sight("http://a.test/", controls).controls.into_iter().map(|known| known.control.name).collect();
        assert_eq!(names, ["Catalog"]);
    }
}
