//! In a script here, `«2»` is a checkpoint with two hits, and `⟨1|…⟩` is a branch that V8 counted once. `⟪1|…⟫` is a function.

use crate::Project;
use crate::coverage::LineState::{self, *};
use crate::coverage::{Checkpoint, Function, Language, Range, ScriptRuns};

/// A script that ran once.
fn script(marked: &str) -> ScriptRuns {
    let (mut text, mut checkpoints) = (String::new(), Vec::new());
    let (mut functions, mut open) = (Vec::new(), Vec::<Vec<Range>>::new());
    let whole = format!("⟪1|{marked}⟫");
    let (mut characters, mut offset) = (whole.chars(), 0);
    while let Some(character) = characters.next() {
        let mut number = || characters.by_ref().take_while(char::is_ascii_digit).collect::<String>().parse().unwrap();
        match character {
            '«' => {
                let lines: Vec<_> = text.split(['\n', '\u{2028}']).collect();
                let column = lines[lines.len() - 1].encode_utf16().count() as u32;
                checkpoints.push(Checkpoint { line: lines.len() as u32 - 1, column, hits: number() });
            }
            '⟪' | '⟨' => open.push(vec![Range { start_offset: offset, end_offset: 0, count: number() }]),
            '⟫' | '⟩' => {
                let mut ranges = open.pop().unwrap();
                ranges[0].end_offset = offset;
                if character == '⟩' {
                    open.last_mut().unwrap().extend(ranges);
                } else {
                    functions.push(Function { function_name: String::new(), ranges, is_block_coverage: true });
                }
            }
            other => {
                text.push(other);
                offset += other.len_utf16() as u32;
            }
        }
    }
    ScriptRuns {
        counts: vec![functions],
        checkpoints,
        ..ScriptRuns::new(text.into(), None, vec![(None, "a.js".into())])
    }
}

fn states_of(script: &ScriptRuns, only_loading: bool) -> Vec<LineState> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.js"), &*script.text).unwrap();
    let (_, runs) = script.by_file(&Project::new(folder.path()), &["a.js".into()], only_loading).remove(0);
    runs.lines(Language::JavaScript, &script.text).into_values().collect()
}

fn states(marked: &str) -> Vec<LineState> {
    states_of(&script(marked), false)
}

#[test]
fn checkpoints_tell_how_far_a_block_got() {
    let after = |[a, b, c, d]: [u8; 4]| {
        states(&format!(
            "«{a}»check('é😀');\n«{b}»store({{\nsize: 2,\nlist: «{c}»parse(),\nunit: 1,\n}});\n«{d}»done();"
        ))
    };
    assert_eq!(after([1, 0, 0, 0]), [Ran, NotRun, NotRun, NotRun, NotRun, NotRun]);
    assert_eq!(after([1, 1, 1, 0]), [Ran, Ran, Ran, Ran, Doubtful, NotRun]);
    assert_eq!(after([1, 1, 1, 1]), [Ran; 6]);
}

#[test]
fn branches_add_up_over_counts_and_loading_leaves_calls_out() {
    let paying = |[paid, failed]: [u8; 2]| {
        let pay = format!("function pay(n) {{\nif (n) ⟨{paid}|return ok();⟩⟨{failed}|\nfail();\n⟩}}");
        script(&format!("let a;\n⟪1|{pay}⟫\n«1»later(⟪0|() => pay(2)⟫);\n"))
    };
    let mut both = paying([0, 1]);
    both.checkpoints.push(Checkpoint { line: 3, column: 0, hits: 1 });
    assert_eq!(states_of(&both, false), [Ran, Ran, Partly, Ran, HasUncalled]);
    assert_eq!(states_of(&both, true), [Ran, NotRun, NotRun, NotRun, HasUncalled]);
    both.counts.extend(paying([1, 0]).counts);
    assert_eq!(states_of(&both, false), [Ran, Ran, Ran, Ran, HasUncalled]);
}

#[test]
fn the_end_of_a_branch_ran_only_if_more_runs_went_on_than_the_other_branch_had() {
    let last_property = |went_on: u8| {
        states(&format!("⟪3|function f(a) {{ a = a ? ⟨1|{{\nb: a.b.c,\nd: 1,\n}}⟩ : ⟨2|null⟩;\n«{went_on}»g(); }}⟫\n"))
            [2]
    };
    assert_eq!([last_property(2), last_property(3)], [Doubtful, Ran]);
    let beside_return = "⟪3|function f(a) { if (a) ⟨1|{ a = {\nb: a.b.c,\nd: 1,\n} }⟩ else ⟨2|{ return }⟩ «1»}⟫\n";
    assert_eq!(states(beside_return)[2], Ran);
}

#[test]
fn the_break_before_a_declaration_does_not_show_that_the_arguments_of_its_call_ran() {
    assert_eq!(states("const a = b.«1»post(\nc.d,\n1,\n);\n"), [Ran, Doubtful, Doubtful]);
    assert_eq!(states("«1»b.«1»post(\nc.d,\n1,\n);\n"), [Ran; 3]);
}

#[test]
fn a_statement_that_compiles_to_nothing_lends_its_checkpoint_to_another() {
    assert_eq!(states("try {\n«1»a();\n} ⟨0|catch {\n«1»if (0) b();\n}⟩\n"), [Ran, Ran, NotRun, NotRun]);
}

#[test]
fn a_default_value_needs_a_checkpoint_of_its_own() {
    assert_eq!(states("«1»a ??= {\nb: 1,\n};\n«1»c();\n"), [Ran, Doubtful, Ran]);
    assert_eq!(states("«1»a ??= {\nb: «1»d(),\n};\n«1»c();\n"), [Ran; 3]);
}

#[test]
fn with_no_checkpoints_a_module_ran_as_far_as_a_function_that_it_made_or_to_its_end() {
    let marked = "setUp();\nserve(⟪1|() => 1⟫);\nconst rate = 2;\n⟪1|function hoisted() {}⟫\n";
    let loaded = |has_finished| states_of(&ScriptRuns { is_unchecked: true, has_finished, ..script(marked) }, false);
    assert_eq!(loaded(false), [Ran, Ran, Unchecked, Ran]);
    assert_eq!(loaded(true), [Ran; 4]);
}

#[test]
fn a_run_that_was_waiting_when_counting_began_makes_no_other_count_as_finished() {
    let marked = "⟪1|async function f(a) { await a;\n«2»a = a ? ⟨1|{\nb: a.b.c,\nd: 1,\n}⟩ : ⟨1|null⟩;\n«1»g(); }⟫\n";
    assert_eq!(states(marked)[3], Doubtful);
}

#[test]
fn counts_without_blocks_say_nothing_of_branches() {
    let mut unbranched = script("«1»if (a) {\nb = 1;\n}\n");
    unbranched.counts[0][0].is_block_coverage = false;
    assert_eq!(states_of(&unbranched, false), [Ran, Doubtful]);
}

#[test]
fn a_line_separator_in_a_string_moves_no_checkpoint() {
    assert_eq!(states("«1»a('\u{2028}');\n«1»b();\n«0»c();\nd();\n"), [Ran, Ran, NotRun, NotRun]);
}

#[test]
fn a_chain_of_any_length_is_followed() {
    let chain = " + a".repeat(200_000);
    assert_eq!(states(&format!("«1»a = a{chain};\n«1»b();\n")), [Ran, Ran]);
}

#[test]
fn a_function_that_is_the_whole_script_does_not_run_with_it() {
    let mut whole = script("⟪0|function never() {\na();\n}⟫");
    whole.counts[0][0].function_name = "never".into();
    assert_eq!(states_of(&whole, false), [NotRun, NotRun]);
}

#[test]
fn the_function_around_all_of_a_file_loads_it_whatever_its_name() {
    let mut wrapped = script("(⟪1|() => {\n«1»a(⟪1|() => {\nb();\n}⟫);\n}⟫)();\n");
    wrapped.counts[0][1].function_name = "module.exports".into();
    assert_eq!(states_of(&wrapped, true), [Ran, NotRun]);
}

#[test]
fn a_script_may_be_a_module_with_no_import_or_an_old_one_that_is_not_strict() {
    assert_eq!(states("«1»await (a);\n«1»for await (b of c) {}\nconst d = «1»await import.meta.e;\n"), [Ran; 3]);
    assert_eq!(states("var await = «1»010;\n«1»with (a) {}\n«1»return;\n"), [Ran; 3]);
}

#[test]
fn a_checkpoint_at_the_end_of_a_generator_shows_nothing_if_it_is_not_reached() {
    assert_eq!(states("⟪1|async function* f() { «1»a = {\nb: c.d,\ne: 1,\n};\n«0»}⟫\n"), [Ran, Ran, Doubtful]);
}
