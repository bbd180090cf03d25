//! Finding the steps that later ones undo before anything depended on them.

use std::collections::BTreeSet;

use tapline_model::{Action, Field, Target};

use super::Draft;
use crate::step::{Change, Meaning, Setting};

pub(super) fn take_undone(drafts: &mut Vec<Draft>) -> Vec<Draft> {
    let mut undone: BTreeSet<usize> = (0..drafts.len()).filter(|index| is_overwritten(drafts, *index)).collect();
    undone.extend(added_and_removed(drafts));
    for index in 0..drafts.len() {
        let Some(Setting { subject, change: Change::Reset(parts), .. }) = setting(&drafts[index]) else { continue };
        let is_set = |earlier: usize| setting(&drafts[earlier]).is_some_and(|it| it.subject == *subject);
        if parts.is_empty() && !(0..index).any(|earlier| !undone.contains(&earlier) && is_set(earlier)) {
            undone.insert(index);
        }
    }
    let mut taken: Vec<_> = undone.into_iter().rev().map(|index| drafts.remove(index)).collect();
    taken.reverse();
    taken
}

fn setting(draft: &Draft) -> Option<&Setting> {
    match &draft.meaning {
        Meaning::Setting(setting) => Some(setting),
        _ => None,
    }
}

/// The settings that follow the one at `index` with nothing between that could depend on it.
fn settings_after(drafts: &[Draft], index: usize) -> impl Iterator<Item = (usize, &Setting)> {
    let is_passive = |(_, draft): &(usize, &Draft)| matches!(draft.meaning, Meaning::Setting(_) | Meaning::Mock(_));
    let following = drafts.iter().enumerate().skip(index + 1).take_while(is_passive);
    following
        .filter(move |(_, draft)| draft.tab == drafts[index].tab)
        .filter_map(|(at, draft)| Some((at, setting(draft)?)))
}

fn is_overwritten(drafts: &[Draft], index: usize) -> bool {
    let draft = &drafts[index];
    let Some(own) = setting(draft) else {
        let next = drafts.get(index + 1).filter(|next| next.tab == draft.tab);
        return draft.is_quiet && filled(draft).is_some() && filled(draft) == next.and_then(filled);
    };
    let mut later = settings_after(drafts, index).filter(|(_, it)| it.subject == own.subject && it.frame == own.frame);
    later.any(|(_, later)| match (&own.change, &later.change) {
        (_, Change::Reset(_)) => true,
        (Change::Set(parts), Change::Set(again)) => parts.iter().all(|part| again.contains(part)),
        _ => false,
    })
}

/// The one control whose whole value the step sets.
fn filled(draft: &Draft) -> Option<&Target> {
    match &draft.meaning {
        Meaning::Input(Action::Fill { fields }) => match &fields[..] {
            [Field { target, insert: None, .. }] => target.as_ref(),
            _ => None,
        },
        _ => None,
    }
}

/// Items are removed by number, so none is taken out if that would renumber one that is removed later.
fn added_and_removed(drafts: &[Draft]) -> Vec<usize> {
    let changes = || drafts.iter().enumerate().filter_map(|(index, draft)| Some((index, &setting(draft)?.change)));
    let mut pairs = Vec::new();
    for (number, (index, _)) in (1..).zip(changes().filter(|(_, change)| **change == Change::Add)) {
        if let Some((removal, _)) = settings_after(drafts, index).find(|(_, it)| it.change == Change::Remove(number)) {
            pairs.extend([index, removal]);
        }
    }
    let removal_stays = changes().any(|(index, change)| matches!(change, Change::Remove(_)) && !pairs.contains(&index));
    if removal_stays { Vec::new() } else { pairs }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::step::{Step, Subject};

    fn left(words: &str) -> String {
        let draft = |word: &str| {
            let meaning = match word {
                "reset" => Meaning::setting(Subject::Emulation, Change::Reset(Vec::new())),
                "add" => Meaning::setting(Subject::Preloads, Change::Add),
                "remove1" => Meaning::setting(Subject::Preloads, Change::Remove(1)),
                "remove2" => Meaning::setting(Subject::Preloads, Change::Remove(2)),
                "click" => Meaning::Input(Action::Click(Default::default())),
                "fill" | "search" => {
                    let field = Field { target: "css=#a".parse().ok(), ..Field::default() };
                    Meaning::Input(Action::Fill { fields: vec![field] })
                }
                part => Meaning::setting(Subject::Emulation, Change::Set(vec![part.into()])),
            };
            let step = Step::new(word, Value::Null);
            Draft { step, meaning, tab: None, action: None, is_quiet: word == "fill", warning: None }
        };
        let mut drafts = words.split(' ').map(draft).collect();
        take_undone(&mut drafts);
        drafts.iter().map(|draft| draft.step.operation.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn what_is_undone_before_it_was_used_goes() {
        assert_eq!(left("network locale reset click"), "click");
        assert_eq!(left("network locale network click"), "locale network click");
        assert_eq!(left("add add remove1 click"), "add click");
        assert_eq!(left("fill fill click"), "fill click");
    }

    #[test]
    fn what_an_action_may_have_depended_on_stays() {
        for steps in
            ["network click reset click", "add click remove1 click", "add add remove1 click remove2", "search search"]
        {
            assert_eq!(left(steps), steps);
        }
    }
}
