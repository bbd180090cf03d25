use std::collections::BTreeSet;

use super::*;
use crate::Project;

fn code_lines(language: Language, text: &str) -> Vec<u32> {
    FileRuns::default().lines(language, text).into_keys().collect()
}

#[test]
fn comments_types_and_brackets_are_no_code() {
    let text = "import type { A } from './a';\n// one\n/* two\n three */\nexport interface B {\n  c: string;\n}\ntype D =\n  | 'e'\n  | 'f';\n\
        const type = /['`]/;\nconst sql = `a\n  // b ${c({\n  })}\n`;\nfunction g() {\n  return <p>don't</p>; // h\n}\n";
    assert_eq!(code_lines(Language::JavaScript, text), [11, 12, 13, 16, 17]);
    assert_eq!(
        code_lines(Language::JavaScript, &format!("\u{feff}{}", text.replace('\n', "\r\n"))),
        [11, 12, 13, 16, 17]
    );
    assert_eq!(code_lines(Language::JavaScript, "<!-- a -->\n<p>b</p>\n<style>\np { c: d }\n</style>"), [2]);
}

#[test]
fn a_python_statement_runs_with_any_of_its_lines() {
    let text = "\"\"\"One.\n\nTwo.\"\"\"\nif TYPE_CHECKING:\n    import a\ndef f(x):\n    y: int\n    if x:  # (\n        return g(\n            '#',\n        )\n    else:\n        return 2\n";
    assert_eq!(code_lines(Language::Python, text), [6, 8, 9, 10, 13]);
    let lines = FileRuns::of_lines([6, 8, 9], true).lines(Language::Python, text);
    assert_eq!([lines[&10], lines[&13]], [LineState::Ran, LineState::NotRun]);
}

const SCRIPT: &str = "const é = '😀';\nfunction pay(n) {\n  if (n) return ok();\n  fail();\n}\nlater(() => pay(2));\n";

fn function(name: &str, ranges: &[(&str, &str, u64)]) -> Function {
    let offset = |at: usize| SCRIPT[..at].encode_utf16().count() as u32;
    let range = |(from, to, count): &(&str, &str, u64)| Range {
        start_offset: offset(SCRIPT.find(from).unwrap()),
        end_offset: offset(SCRIPT.rfind(to).unwrap() + to.len()),
        count: *count,
    };
    Function { function_name: name.into(), ranges: ranges.iter().map(range).collect() }
}

fn states(counts: Vec<Vec<Function>>, only_loading: bool) -> Vec<LineState> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.js"), SCRIPT).unwrap();
    let script = ScriptRuns {
        counts,
        checkpoints: Some(Vec::new()),
        ..ScriptRuns::new(SCRIPT.into(), None, vec![(None, "a.js".into())])
    };
    let (_, runs) = script.by_file(&Project::new(folder.path()), only_loading).remove(0);
    runs.lines(Language::JavaScript, SCRIPT).into_values().collect()
}

#[test]
fn branches_add_up_over_counts_and_loading_leaves_calls_out() {
    use LineState::*;
    let pay =
        |skipped: (&'static str, &'static str)| function("pay", &[("function", "}", 1), (skipped.0, skipped.1, 0)]);
    let first =
        vec![function("", &[("const", "\n", 1)]), pay(("return", "ok();")), function("", &[("() =>", "pay(2)", 0)])];
    assert_eq!(states(vec![first.clone()], false), [Ran, Ran, Partly, Ran, HasUncalled]);
    assert_eq!(states(vec![first.clone(), vec![pay(("fail", "fail();"))]], false), [Ran, Ran, Ran, Ran, HasUncalled]);
    assert_eq!(states(vec![first], true), [Ran, NotRun, NotRun, NotRun, HasUncalled]);
}

#[test]
fn markup_and_regular_expressions_open_no_comment() {
    let text = "const a = <p>See /api/* for it</p>;\nconst b = (s) => /\\/*$/.test(s);\nc(); /* d\n*/\n";
    assert_eq!(code_lines(Language::JavaScript, text), [1, 2, 3]);
}

#[test]
fn what_follows_a_call_in_a_try_that_always_threw_is_doubted() {
    let text = "try {\n  check();\n  go();\n} catch {\n  refuse();\n}\n";
    let third_line = |tried: u64, caught: u64| {
        let counts = BTreeMap::from([((1, 0), tried), ((2, 2), tried), ((3, 2), tried), ((5, 2), caught)]);
        let marks = counts.keys().map(|place| (*place, Mark::Ran)).collect();
        FileRuns { marks, counts, ..FileRuns::default() }.lines(Language::JavaScript, text)[&3]
    };
    assert_eq!([third_line(2, 2), third_line(2, 1)], [LineState::Doubtful, LineState::Ran]);
}

#[test]
fn a_call_that_python_passed_over_did_not_run() {
    let lines =
        FileRuns::of_lines([1, 3], true).lines(Language::Python, "a = (\n    never()\n    if b\n    else 2\n)\n");
    assert_eq!([lines[&2], lines[&3], lines[&4]], [LineState::NotRun, LineState::Ran, LineState::Ran]);
}

#[test]
fn checkpoints_tell_how_far_a_block_got() {
    use LineState::*;
    let text = "check();\nstore({\n  size: 2,\n  list: parse(),\n  unit: 1,\n});\ndone();\n";
    assert_eq!(lines_to_check(text, &[5].into(), &[]), BTreeSet::from([1, 2, 4, 5, 6, 7]));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.js"), text).unwrap();
    let states_after = |lines_reached: u32| {
        let whole = Range { start_offset: 0, end_offset: text.len() as u32, count: 1 };
        let script = ScriptRuns {
            counts: vec![vec![Function { function_name: String::new(), ranges: vec![whole] }]],
            checkpoints: Some(
                [0, 1, 3, 6].map(|line| Checkpoint { line, column: 0, reached: line < lines_reached }).into(),
            ),
            ..ScriptRuns::new(text.into(), None, vec![(None, "a.js".into())])
        };
        let (_, runs) = script.by_file(&Project::new(folder.path()), false).remove(0);
        runs.lines(Language::JavaScript, text).into_values().collect::<Vec<_>>()
    };
    assert_eq!(states_after(1), [Ran, NotRun, NotRun, NotRun, NotRun, NotRun]);
    assert_eq!(states_after(4), [Ran, Ran, Ran, Ran, Doubtful, NotRun]);
    assert_eq!(states_after(7), [Ran; 6]);
    assert_eq!(states_after(0), [Doubtful; 6], "V8's count alone proves nothing");
}

#[test]
fn private_members_and_generators_get_checkpoints() {
    let text = "class A {\n  #size = 1;\n  *each() {}\n}\n";
    assert!([2, 3].iter().all(|line| lines_to_check(text, &[*line].into(), &[]).contains(line)));
    assert_eq!(lines_to_check("// why\na();\n", &[1].into(), &[]), BTreeSet::new());
}

#[test]
fn with_no_checkpoints_only_the_own_code_of_a_module_that_finished_loading_counts() {
    use LineState::*;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.js"), SCRIPT).unwrap();
    let lines = |was_called: bool, load: Load| {
        let counts = vec![vec![function("", &[("const", "\n", 1)]), function("pay", &[("function", "}", 1)])]];
        let script = ScriptRuns { counts, load, ..ScriptRuns::new(SCRIPT.into(), None, vec![(None, "a.js".into())]) };
        let (_, runs) = script.by_file(&Project::new(folder.path()), false).remove(0);
        let lines = FileRuns { was_called, ..runs }.lines(Language::JavaScript, SCRIPT);
        [lines[&1], lines[&4]]
    };
    assert_eq!([lines(true, Load::Unknown), lines(false, Load::Finished)], [[Ran, Unchecked]; 2]);
    assert_eq!([lines(false, Load::Unknown), lines(true, Load::Failed)], [[Unchecked; 2]; 2]);
}

#[test]
fn a_python_function_within_a_line_must_be_called() {
    use LineState::*;
    let text = "a = lambda: 1\ndef b(c: int) -> int: return c\ndef d(): ...\ne = 'lambda'\n";
    let states = |called: &[u32]| {
        let runs = FileRuns::of_lines(1..=4, true).with_inline_calls(called.iter().copied());
        runs.lines(Language::Python, text).into_values().collect::<Vec<_>>()
    };
    assert_eq!(states(&[]), [HasUncalled, HasUncalled, Ran, Ran]);
    assert_eq!(states(&[1, 2]), [Ran; 4]);
}
