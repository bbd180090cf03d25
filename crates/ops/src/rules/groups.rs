//! The groups that rules are tried in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Author, Draft};
use tapline_model::text::{count, quote};
use tapline_model::{Code, Error, Result};

use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// List the groups of rules, in the order they are tried.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Groups {}

/// Add a group of rules.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct GroupAdd {
    /// Its name.
    name: String,
    /// Such as `#8b5cf6`.
    color: Option<String>,
    /// Its place in the order, from 1 (last).
    position: Option<usize>,
}

/// Rename, recolour or move a group.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct GroupUpdate {
    /// The group.
    name: String,
    /// Its new name.
    rename: Option<String>,
    /// Such as `#8b5cf6`; `""` for none.
    color: Option<String>,
    /// Its place in the order, from 1.
    position: Option<usize>,
}

/// Delete a group. Its rules stay, ungrouped.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct GroupDelete {
    /// The group.
    name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct GroupList {
    groups: Vec<GroupRow>,
    /// How many rules are in no group, and so come last.
    ungrouped: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct GroupRow {
    name: String,
    color: Option<String>,
    rules: usize,
}

impl GroupList {
    fn of(book: &Draft) -> Self {
        let rules = book.ordered();
        let members =
            |name: Option<&String>| rules.iter().filter(|ranked| ranked.live.rule.group.as_ref() == name).count();
        let row = |group: &tapline_rules::Group| GroupRow {
            name: group.name.clone(),
            color: group.color.clone(),
            rules: members(Some(&group.name)),
        };
        Self { groups: book.groups().iter().map(row).collect(), ungrouped: members(None) }
    }

    async fn after(cx: &Context, edit: impl FnOnce(&mut Draft) -> Result<()> + Send + 'static) -> Result<Self> {
        cx.namespace()?.rules.change(Author::of(&cx.client), |book| edit(book).map(|()| Self::of(book))).await
    }
}

impl Output for GroupList {
    fn render(&self, out: &mut Text) {
        for (GroupRow { name, color, rules }, position) in self.groups.iter().zip(1..) {
            let color = color.as_ref().map(|color| format!(" {color}")).unwrap_or_default();
            say!(out, "{position} {}{color}: {}", quote(name, 100), count(*rules, "rule"));
        }
        say!(out, "ungrouped: {}", count(self.ungrouped, "rule"));
    }
}

impl Operation for Groups {
    const SPEC: Spec = Spec::reads("groups", Group::Rules);
    type Output = GroupList;

    async fn run(self, cx: &Context) -> Result<GroupList> {
        Ok(GroupList::of(&cx.namespace()?.rules.book()))
    }
}

impl Operation for GroupAdd {
    const SPEC: Spec = Spec::acts("group_add", Group::Rules).example(r##"{"name":"Checkout","color":"#8b5cf6"}"##);
    type Output = GroupList;

    async fn run(self, cx: &Context) -> Result<GroupList> {
        let Self { name, color, position } = self;
        GroupList::after(cx, move |book| {
            if book.find_group(&name).is_ok() {
                return Err(Error::new(Code::Exists, format!("a group is named {} already", quote(&name, 100))));
            }
            book.add_group(tapline_rules::Group { name: name.clone(), color })?;
            GroupUpdate { name, rename: None, color: None, position }.apply(book)
        })
        .await
    }
}

impl GroupUpdate {
    fn apply(self, book: &mut Draft) -> Result<()> {
        check_range("position", self.position, 1, book.groups().len().max(1))?;
        let from = book.find_group(&self.name)?;
        let old = book.groups()[from].clone();
        let (name, color) =
            (self.rename.unwrap_or(old.name), self.color.or(old.color).filter(|color| !color.is_empty()));
        book.replace_group(
            from,
            Some(tapline_rules::Group { name, color }),
            self.position.map_or(from, |position| position - 1),
        )
    }
}

impl Operation for GroupUpdate {
    const SPEC: Spec = Spec::acts("group_update", Group::Rules).example(r#"{"name":"Checkout","position":1}"#);
    type Output = GroupList;

    async fn run(self, cx: &Context) -> Result<GroupList> {
        GroupList::after(cx, |book| self.apply(book)).await
    }
}

impl Operation for GroupDelete {
    const SPEC: Spec = Spec::destroys("group_delete", Group::Rules).example(r#"{"name":"Checkout"}"#);
    type Output = GroupList;

    async fn run(self, cx: &Context) -> Result<GroupList> {
        GroupList::after(cx, move |book| book.replace_group(book.find_group(&self.name)?, None, 0)).await
    }
}
