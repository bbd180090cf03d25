use super::*;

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

#[test]
fn a_statement_that_a_bundler_dropped_was_not_seen_to_run_but_types_need_not_be() {
    use LineState::*;
    let text =
        "function f(a: {\n  b: string;\n}) {\n  let c: B;\n  if (PROD) {\n    track(\n      a,\n    );\n  }\n}\n";
    let lines = FileRuns::of_lines([1, 5], true).lines(Language::JavaScript, text);
    assert_eq!(Vec::from_iter(lines), [(1, Ran), (5, Ran), (6, Doubtful), (7, Doubtful)]);
}

#[test]
fn markup_and_regular_expressions_open_no_comment() {
    let text = "const a = <p>See /api/* for it</p>;\nconst b = (s) => /\\/*$/.test(s);\nc(); /* d\n*/\n";
    assert_eq!(code_lines(Language::JavaScript, text), [1, 2, 3]);
}

#[test]
fn a_line_that_python_passed_over_did_not_run_and_one_of_constants_goes_by_its_neighbours() {
    use LineState::*;
    let text = "a = {\n    'b': c.d,\n    'e':\n        f,\n    'g': (1,\n          2),\n}\n";
    let states = |ran: &[u32]| {
        let runs = FileRuns::of_lines(ran.iter().copied(), true).with_compiled([1, 2, 4, 5]);
        runs.lines(Language::Python, text).into_values().collect::<Vec<_>>()
    };
    assert_eq!(states(&[1, 2]), [Ran, Ran, Doubtful, NotRun, NotRun, NotRun]);
    assert_eq!(states(&[1, 2, 4, 5]), [Ran; 6]);
}

#[test]
fn python_constants_after_a_branch_on_their_first_line_are_in_doubt() {
    let second_line = |text: &str| FileRuns::of_lines([1], true).lines(Language::Python, text)[&2];
    assert_eq!(second_line("if a in (\n    'b or c',\n):\n"), LineState::Ran);
    assert_eq!(second_line("a = b or (\n    'c',\n)\n"), LineState::Doubtful);
    assert_eq!(second_line("a = (\n    'c',\n) if b else d\n"), LineState::Doubtful);
}

#[test]
fn an_overload_is_a_type_and_an_enum_that_was_inlined_is_in_doubt() {
    use LineState::*;
    let text = "function f(a: string): void;\nfunction f(a) {}\nenum E {\n  A,\n}\nfunction unused() {\n  f();\n}\n";
    let lines = FileRuns::of_lines([2], true).lines(Language::JavaScript, text);
    assert_eq!(Vec::from_iter(lines), [(2, Ran), (3, Doubtful), (4, Doubtful), (6, NotRun), (7, NotRun)]);
}

#[test]
fn the_lines_around_a_changed_one_get_checkpoints() {
    let text = "check();\nstore({\n  size: 2,\n  list: parse(),\n  unit: 1,\n});\ndone();\n";
    assert_eq!(lines_to_check(text, &[5].into(), &[]), BTreeSet::from([1, 2, 4, 5, 6, 7]));
}

#[test]
fn private_members_and_generators_get_checkpoints() {
    let text = "class A {\n  #size = 1;\n  *each() {}\n}\n";
    assert!([2, 3].iter().all(|line| lines_to_check(text, &[*line].into(), &[]).contains(line)));
    assert_eq!(lines_to_check("// why\na();\n", &[1].into(), &[]), BTreeSet::new());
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
