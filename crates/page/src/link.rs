//! Joins the ES modules of `js/` into scripts that a page can evaluate, so that building needs no bundler.
//!
//! It reads the subset that those modules keep to: `import { a, b } from './name.js';` on one line, `export` before a
//! declaration, no cycles, and no template whose lines depend on their indentation or look like comments.
//!
//! Every new document is sent the script and parses it, at about a millisecond for 8 KB, so it is kept short.

use std::fmt::Write;
use std::sync::LazyLock;

type Modules<'a> = &'a [(&'a str, &'a str)];

macro_rules! modules {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../js/", $name, ".js")))),*] };
}

const MODULES: Modules = modules!(
    "aim" "api" "checks" "diff" "durable" "editors" "fill" "find" "glance" "ids" "lines" "match" "modal" "mutations"
    "names" "outline" "presence" "readable" "roles" "scan" "scroll" "snapshot" "states" "survey" "text" "timers" "tree"
    "phrase" "sight" "vitals" "watch"
    "about" "alter" "caret" "forms" "inspect" "markdown" "storage" "trace" "clipping" "delivery"
    "audit" "clock" "controls" "items" "landing" "options" "pdf" "picture" "sections" "widgets" "work"
    "angular" "components" "react" "svelte" "values" "variables" "vue"
    "banner" "hand" "meant" "person" "pointing" "withholding"
);

/// Evaluates to the object whose methods a [`World`](crate::world::World) calls; the same one each time.
pub static WORLD: LazyLock<String> = LazyLock::new(|| {
    let mut linked = Vec::new();
    let modules = define(MODULES, "api", &mut linked);
    let all = names(&linked);
    format!("(globalThis.tapline ??= (() => {{ {modules}return {all}; }})()).$api.api\n//# sourceURL=tapline://page.js")
});

/// Adds the exports of `person.js` to that object. Few documents ever need them.
pub static PERSON: LazyLock<String> = LazyLock::new(|| {
    let mut linked = Vec::new();
    define(MODULES, "api", &mut linked);
    let known = names(&linked);
    let modules = define(MODULES, "person", &mut linked);
    let add = format!(
        "((world) => {{ const {known} = world; (() => {{ {modules}Object.assign($api.api, $person); }})(); }})"
    );
    format!("if (!tapline.$api.api.attend) {add}(tapline);\n//# sourceURL=tapline://person.js")
});

pub static TIMERS: LazyLock<String> =
    LazyLock::new(|| format!("void {}\n//# sourceURL=tapline://timers.js", link(MODULES, "timers")));

/// A function that runs the script that is its `this`, and gives JSON: see `readable.js`.
pub static PURE: LazyLock<String> = LazyLock::new(|| {
    format!("function (element) {{ return {}.finishPure(this, element);\n}}", link(MODULES, "readable"))
});

/// A function that finishes a script's result: see `readable.js`.
pub static READABLE: LazyLock<String> = LazyLock::new(|| {
    let module = link(MODULES, "readable");
    format!("function (...args) {{ return {module}.finish(...args);\n//# sourceURL=tapline://readable.js\n}}")
});

/// A function that reads or changes a code editor: see `editors.js`.
pub static EDITORS: LazyLock<String> = LazyLock::new(|| {
    let module = link(MODULES, "editors");
    format!("function (...args) {{ return {module}.operate(...args);\n//# sourceURL=tapline://editors.js\n}}")
});

/// A function that gives the exports of `components.js`.
pub static COMPONENTS: LazyLock<String> = LazyLock::new(|| {
    format!("function () {{ return {};\n//# sourceURL=tapline://components.js\n}}", link(MODULES, "components"))
});

/// An expression whose value holds the exports of `variables.js`.
pub static VARIABLES: LazyLock<String> = LazyLock::new(|| link(MODULES, "variables"));

/// Modules that an exported test carries, so that it judges a page as tapline does. Each comes with how it is used there.
pub const JUDGING_FUNCTIONS: [(&str, &str); 2] =
    [("${findPhrase}", include_str!("../js/phrase.js")), ("${obstruction}", include_str!("../js/sight.js"))];

/// An expression whose value holds the exports of `entry`.
fn link(modules: Modules, entry: &str) -> String {
    format!("(() => {{ {}return ${entry}; }})()", define(modules, entry, &mut Vec::new()))
}

/// The start of a function's body, which defines `entry` and what it imports, but for those that are `linked` already.
fn define<'a>(modules: Modules<'a>, entry: &str, linked: &mut Vec<&'a str>) -> String {
    let mut script = String::from("'use strict';\n");
    append(modules, entry, linked, &mut script);
    escape(&script)
}

/// As an object, or as the pattern that takes it apart.
fn names(linked: &[&str]) -> String {
    format!("{{ ${} }}", linked.join(", $"))
}

/// One character beyond ASCII would have the browser hold all of the script in UTF-16.
fn escape(script: &str) -> String {
    let mut ascii = String::with_capacity(script.len());
    for unit in script.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x80) => ascii.push(byte.into()),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    ascii
}

fn without_comments(source: &str) -> impl Iterator<Item = &str> {
    let mut in_block = false;
    source.lines().map(str::trim).filter(move |line| {
        let opens = line.starts_with("/*") && line.find("*/").is_none_or(|end| end + 2 == line.len());
        let is_comment = in_block || opens;
        in_block = is_comment && !line.ends_with("*/");
        !(is_comment || line.is_empty() || line.starts_with("//"))
    })
}

fn append<'a>(modules: Modules<'a>, name: &str, linked: &mut Vec<&'a str>, script: &mut String) {
    let &(name, source) = modules.iter().find(|module| module.0 == name).expect("every imported module is listed");
    if linked.contains(&name) {
        return;
    }
    linked.push(name);
    let (mut body, mut exports) = (String::new(), Vec::new());
    for line in without_comments(source) {
        if let Some((names, from)) = line.strip_prefix("import ").and_then(|line| line.split_once(" from './")) {
            let from = from.trim_end_matches(".js';");
            append(modules, from, linked, script);
            let _ = writeln!(body, "const {names} = ${from};");
        } else if let Some(declaration) = line.strip_prefix("export ") {
            let words = declaration.split(|c: char| !c.is_alphanumeric() && c != '_');
            exports.extend(words.into_iter().find(|word| !["", "async", "function", "const", "class"].contains(word)));
            let _ = writeln!(body, "{declaration}");
        } else {
            let _ = writeln!(body, "{line}");
        }
    }
    let _ = writeln!(script, "const ${name} = (() => {{\n{body}return {{ {} }}; }})();", exports.join(", "));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_follows_its_imports_and_is_linked_once() {
        let modules = [
            ("a", "import { b } from './b.js';\nimport { C_1 } from './c.js';\nexport async function a() {}"),
            ("b", "import { C_1 } from './c.js';\nexport function* b() {}"),
            ("c", "export const C_1 = 1;"),
        ];
        let expected = "(() => { 'use strict';\n\
            const $c = (() => {\nconst C_1 = 1;\nreturn { C_1 }; })();\n\
            const $b = (() => {\nconst { C_1 } = $c;\nfunction* b() {}\nreturn { b }; })();\n\
            const $a = (() => {\nconst { b } = $b;\nconst { C_1 } = $c;\nasync function a() {}\nreturn { a }; })();\n\
            return $a; })()";
        assert_eq!(link(&modules, "a"), expected);
    }

    #[test]
    fn comments_go_and_what_is_beyond_ascii_is_escaped() {
        let source = "// One.\n/**\n * Two.\n */\n\n  /** @type {A} */ (a).b = '…';\n/** Three. */\nc(); // Four.";
        let expected = "(() => { 'use strict';\nconst $a = (() => {\n\
            /** @type {A} */ (a).b = '\\u2026';\nc(); // Four.\nreturn {  }; })();\nreturn $a; })()";
        assert_eq!(link(&[("a", source)], "a"), expected);
    }

    #[test]
    fn every_script_defines_a_module_before_it_is_imported() {
        for script in [&format!("{}{}", *WORLD, *PERSON), &*TIMERS, &*READABLE, &*EDITORS, &*COMPONENTS, &*VARIABLES] {
            assert!(!script.lines().any(|line| line.starts_with("import ") || line.starts_with("export ")));
            for (name, _) in MODULES {
                if let Some(imported) = script.find(&format!("}} = ${name};")) {
                    assert!(script[..imported].contains(&format!("const ${name} = ")), "{name} is in a cycle");
                }
            }
        }
    }
}
