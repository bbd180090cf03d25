//! What the text of an action's reply spares its reader. Nothing that went wrong is touched, the JSON has all of it, and
//! so has the `action` operation.

use std::hash::{DefaultHasher, Hash, Hasher};

use tapline_model::text::head;
use tapline_model::{Element, EventId, How, Level, Node, PageChange, Result};

use super::{Happened, RequestRow};
use crate::context::Context;

/// Up to this many requests are each worth their row.
const FEW_REQUESTS: usize = 4;
const MOST_READS: usize = 2;
const MANY_CHANGES: usize = 24;
const RUN: usize = 3;
const MOST_REMOVALS: usize = 3;
/// What has gone need only be recognised.
const REMOVED_CHARS: usize = 60;
const REMOVED_CELLS: usize = 3;
/// A row of so many controls of one kind, as a calendar's week, shows its first and its last.
const LIKE_CONTROLS: usize = 6;
/// With no name, these say nothing that the lines inside them do not.
const CONTAINERS: [&str; 9] =
    ["banner", "form", "grid", "group", "region", "scrollable", "table", "tablist", "toolbar"];
const ITEMS: [&str; 3] = ["listitem", "option", "row"];
const MESSAGES: [&str; 4] = ["alert", "alertdialog", "dialog", "status"];

impl Happened {
    /// Marks the rows that say nothing which this client has not just been shown.
    pub(crate) fn mark_familiar(&mut self, cx: &Context) -> Result<()> {
        let tabs = &cx.namespace()?.tabs;
        for index in 0..self.requests.len() {
            let row = &self.requests[index];
            let is_cut = row.sent.as_ref().is_some_and(|sent| sent.contains('…'));
            let is_idle_stream = row.stream.is_some() && row.message_count == 0 && row.duration_ms.is_none();
            if self.is_unremarkable(row) && (is_cut || is_idle_stream) {
                let mut hasher = DefaultHasher::new();
                (row.key(), &row.sent, &row.body).hash(&mut hasher);
                self.requests[index].familiar = tabs.just_shown(&cx.client).contains(&hasher.finish());
                tabs.note_shown(&cx.client, &[hasher.finish()]);
            }
        }
        Ok(())
    }

    /// `is_load` is for an action that brought a new document.
    pub(crate) fn lean(mut self, is_load: bool) -> Self {
        self.spare_requests(is_load);
        self.more_changes += spare_changes(&mut self.changes);
        // Packages print their banners as they load.
        let is_banner = |row: &mut super::LogRow| {
            is_load
                && row.level <= Level::Info
                && row.frame.as_ref().is_some_and(|frame| frame.library || frame.minified)
        };
        self.more_console += self.console.extract_if(.., is_banner).count();
        let has_more_to_tell = is_load || !self.requests.is_empty() || !self.changes.is_empty();
        if has_more_to_tell {
            self.assets = 0;
        }
        self
    }

    fn is_unremarkable(&self, row: &RequestRow) -> bool {
        let is_suspect = self.findings.iter().any(|finding| finding.ids.contains(&EventId::Request(row.id)));
        let is_retry = self.retries.iter().any(|retry| retry.accepted == row.id);
        let is_ruled = row.rule.or(row.delayed_by).is_some() || row.has_remark();
        // The browser calls a response with no body cancelled.
        let is_whole = row.failure.is_none() || row.status == Some(204);
        let is_answered = row.status.is_some() && is_whole && !row.failed && row.remark.is_none();
        is_answered && !is_suspect && !is_retry && !is_ruled && row.parent().is_none() && !self.has_any_under(row.id)
    }

    fn spare_requests(&mut self, is_load: bool) {
        let is_troubled = !self.findings.is_empty()
            || self.requests.iter().any(|row| row.failed)
            || self.console.iter().any(super::LogRow::is_problem);
        let has_writes = self.requests.iter().any(|row| row.method != "GET");
        let is_many = self.requests.len() + self.more_requests > FEW_REQUESTS;
        let is_crowd = is_many && !is_troubled;
        // The snapshot shows what the page that a form led to has read.
        let is_after_form = is_load && has_writes && !is_troubled;
        let is_shown_by_page = is_load || !self.changes.is_empty();
        let plain: Vec<_> = self.requests.iter().map(|row| self.is_unremarkable(row)).collect();
        let (mut kept, mut reads) = (Vec::<RequestRow>::new(), 0);
        for (mut row, is_plain) in std::mem::take(&mut self.requests).into_iter().zip(plain) {
            row.url = without_cache_buster(&row.url, row.at);
            if !is_plain {
                kept.push(row);
                continue;
            }
            if row.stream.is_some() && row.familiar {
                continue;
            }
            let is_aside = is_crowd || (row.earlier && has_writes && !is_troubled);
            if row.stream.is_some() && is_aside && is_shown_by_page {
                row.messages.retain(super::MessageRow::tells_of_error);
            }
            let is_open = row.duration_ms.is_none();
            if row.earlier && is_open && row.messages.is_empty() && is_shown_by_page {
                continue;
            }
            let is_read = row.method == "GET" && row.stream.is_none() && row.location.is_none();
            let says_little = reads >= MOST_READS || (has_writes && row.body.is_none());
            if (is_crowd && ((is_read && says_little) || row.familiar)) || (is_after_form && is_read) {
                self.more_requests += row.repeats + 1;
                continue;
            }
            reads += usize::from(is_read);
            if is_crowd {
                row.size = 0;
            }
            if row.familiar {
                row.sent = Some("much as before".into());
            }
            kept.push(row);
        }
        self.requests = kept;
    }
}

/// A last parameter that is only the time of the request, as jQuery and others add.
fn without_cache_buster(url: &str, at: i64) -> String {
    let Some((before, last)) = url.rsplit_once(['?', '&']) else { return url.to_owned() };
    let is_time = last.trim_start_matches("_=").parse::<i64>().is_ok_and(|time| time.abs_diff(at) < 60_000);
    if is_time { before.to_owned() } else { url.to_owned() }
}

/// Gives how many it has left out, but for those that say nothing of their own.
fn spare_changes(changes: &mut Vec<PageChange>) -> usize {
    let is_container = |change: &PageChange| {
        let Node { element, inline, .. } = &change.node;
        let is_bare = element.name.is_empty() && inline.is_empty() && !change.loading;
        change.how == How::Added && is_bare && CONTAINERS.contains(&element.role.as_str())
    };
    if changes.iter().any(|change| change.how == How::Added && !is_container(change)) {
        changes.retain(|change| !is_container(change));
    }
    spare_echoes(changes);
    let all = changes.len();
    let is_message = |change: &PageChange| change.loading || MESSAGES.contains(&change.node.element.role.as_str());
    let is_plain_removal = |change: &PageChange| {
        change.how == How::Removed && !is_message(change) && !ITEMS.contains(&change.node.element.role.as_str())
    };
    // Counting one takes as much as showing it.
    if changes.iter().filter(|change| is_plain_removal(change)).count() > MOST_REMOVALS + 1 {
        let mut removals = 0;
        changes.retain(|change| {
            removals += usize::from(is_plain_removal(change));
            !is_plain_removal(change) || removals <= MOST_REMOVALS
        });
    }
    spare_nameless(changes);
    spare_runs(changes);
    for PageChange { how, node, .. } in changes.iter_mut() {
        match how {
            How::Removed => shorten_removed(node),
            _ => fold_like_controls(&mut node.inline),
        }
    }
    all - changes.len()
}

/// What another line says already: a changed text or a panel with its name, and the tab that is no longer the one.
fn spare_echoes(changes: &mut Vec<PageChange>) {
    let is_there = |change: &PageChange| matches!(change.how, How::Added | How::Changed);
    let can_echo = |change: &PageChange| match change.node.element.role.as_str() {
        "text" => change.how == How::Changed,
        role => is_there(change) && (role == "tabpanel" || CONTAINERS.contains(&role)),
    };
    let named = changes.iter().filter(|change| is_there(change) && !can_echo(change));
    let names: Vec<_> = named.map(|change| change.node.element.name.clone()).filter(|name| !name.is_empty()).collect();
    let is_tab = |change: &PageChange, state: &str| change.node.element.role == "tab" && change.node.states == [state];
    let has_new_tab = changes.iter().any(|change| is_there(change) && is_tab(change, "selected"));
    changes.retain(|change| {
        let is_echo = can_echo(change) && names.contains(&change.node.element.name);
        let is_old_tab = has_new_tab && is_tab(change, "unselected");
        !is_echo && !is_old_tab
    });
}

/// Beside lines that have words, several with neither a role nor a name say little.
fn spare_nameless(changes: &mut Vec<PageChange>) {
    let is_nameless = |change: &PageChange| {
        let Node { element, inline, .. } = &change.node;
        element.name.is_empty() && inline.is_empty() && matches!(element.role.as_str(), "clickable" | "canvas")
    };
    let nameless = changes.iter().filter(|change| is_nameless(change)).count();
    let has_words = changes.iter().any(|change| change.how == How::Added && !change.node.element.name.is_empty());
    if nameless > 1 && has_words {
        changes.retain(|change| !is_nameless(change));
    }
}

/// Among many changes, a run of new controls of one kind, as in a toolbar, shows its first few.
fn spare_runs(changes: &mut Vec<PageChange>) {
    if changes.len() <= MANY_CHANGES {
        return;
    }
    let is_alike = |a: &PageChange, b: &PageChange| {
        let is_new_control = |it: &PageChange| it.how == How::Added && it.node.element.reference.is_some();
        is_new_control(a) && is_new_control(b) && a.node.element.role == b.node.element.role
    };
    let shown = |run: &[PageChange]| if run.len() > RUN + 1 { run[..RUN].to_vec() } else { run.to_vec() };
    *changes = changes.chunk_by(is_alike).flat_map(shown).collect();
}

fn remark(words: String) -> Node {
    Node { element: Element { role: "…".into(), ..Element::default() }, states: vec![words], ..Node::default() }
}

fn shorten_removed(node: &mut Node) {
    if node.to_string().chars().count() <= 2 * REMOVED_CHARS {
        return;
    }
    if node.inline.len() > REMOVED_CELLS {
        let more = node.inline.drain(REMOVED_CELLS..).count();
        node.inline.push(remark(format!("{more} more")));
    }
    for element in [&mut node.element].into_iter().chain(node.inline.iter_mut().map(|cell| &mut cell.element)) {
        if element.name.chars().count() > REMOVED_CHARS {
            element.name = format!("{}…", head(&element.name, REMOVED_CHARS));
        }
    }
}

/// One that is selected or the like stays.
fn fold_like_controls(cells: &mut Vec<Node>) {
    let is_control = |cell: &Node| cell.element.reference.is_some() && cell.value.is_none();
    if cells.len() < LIKE_CONTROLS || !cells.iter().all(is_control) {
        return;
    }
    let is_ordinary = |cell: &Node| cell.states.iter().all(|state| state == "disabled");
    let last = cells.len() - 1;
    let (mut folded, mut skipped) = (Vec::new(), 0);
    for (at, cell) in std::mem::take(cells).into_iter().enumerate() {
        if at > 0 && at < last && is_ordinary(&cell) {
            skipped += 1;
            continue;
        }
        if skipped > 0 {
            folded.push(remark(format!("{} more", std::mem::take(&mut skipped))));
        }
        folded.push(cell);
    }
    *cells = folded;
}

#[cfg(test)]
mod tests {
    use tapline_model::{Ref, RequestId};

    use super::*;

    fn node(role: &str, name: &str) -> Node {
        let reference = (role != "text" && role != "row").then_some(Ref(1));
        Node {
            element: Element { role: role.into(), name: name.into(), reference, sensitive: false },
            ..Node::default()
        }
    }

    fn spared(how: How, nodes: Vec<Node>) -> (Vec<String>, usize) {
        let mut changes = nodes.into_iter().map(|node| PageChange { how, node, loading: false }).collect();
        let left_out = spare_changes(&mut changes);
        (changes.iter().map(ToString::to_string).collect(), left_out)
    }

    #[test]
    fn a_long_run_of_controls_gives_way_and_what_follows_it_stays() {
        let mut nodes = vec![node("form", ""), node("clickable", ""), node("canvas", "")];
        nodes.extend((0..30).map(|number| node("link", &number.to_string())));
        nodes.extend([node("text", "Total: NaN"), node("button", "Cancel"), node("button", "Done")]);
        let (lines, left_out) = spared(How::Added, nodes);
        assert_eq!(left_out, 29);
        assert_eq!(
            lines[2..],
            [r#"+ link "2" e1"#, r#"+ text "Total: NaN""#, r#"+ button "Cancel" e1"#, r#"+ button "Done" e1"#]
        );
        assert_eq!(spared(How::Added, vec![node("form", "")]), (vec!["+ form e1".to_owned()], 0));
    }

    #[test]
    fn a_week_shows_its_ends_and_its_selected_day_and_a_row_of_data_is_whole() {
        let mut days: Vec<_> = (1..=7).map(|day| node("button", &day.to_string())).collect();
        days[2].states.push("selected".into());
        let row = |inline| spared(How::Added, vec![Node { inline, ..node("row", "") }]).0.remove(0);
        assert_eq!(
            row(days.clone()),
            r#"+ row: button "1" e1 | … 1 more | button "3" e1 selected | … 3 more | button "7" e1"#
        );
        days.push(node("text", "Ada"));
        assert!(!row(days).contains("more"));
    }

    #[test]
    fn reads_are_counted_only_in_a_crowd_where_nothing_went_wrong() {
        let row = |id, method: &str| RequestRow {
            id: RequestId(id),
            method: method.into(),
            status: Some(200),
            ..RequestRow::default()
        };
        let shown = |requests: &[RequestRow]| {
            let lean = Happened { requests: requests.to_vec(), ..Happened::default() }.lean(false);
            (lean.requests.iter().map(|row| row.id.0).collect::<Vec<_>>(), lean.more_requests)
        };
        let mut rows: Vec<_> = (1..=5).map(|id| row(id, "GET")).collect();
        assert_eq!(shown(&rows[..4]), (vec![1, 2, 3, 4], 0));
        assert_eq!(shown(&rows), (vec![1, 2], 3));
        rows[3] = row(4, "POST");
        assert_eq!(shown(&rows), (vec![4], 4));
        rows[3].failed = true;
        assert_eq!(shown(&rows).1, 0);
    }

    #[test]
    fn only_the_time_of_the_request_is_a_cache_buster() {
        let at = 1_798_766_744_304;
        assert_eq!(without_cache_buster("/a?b=1&1798766744300", at), "/a?b=1");
        assert_eq!(without_cache_buster("/a?_=1798766744300", at), "/a");
        for url in ["/a?since=1798766744300", "/a?1598766744300", "/a"] {
            assert_eq!(without_cache_buster(url, at), url);
        }
    }
}
