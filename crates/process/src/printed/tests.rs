//! The traces of real runtimes are in the transcripts. These are the lines that must not be taken for one.

use super::*;

fn told(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.lines().collect();
    let tell = |(printed, _): (Printed, _)| {
        let places: String = printed.stack.iter().map(|frame| format!(" @{}:{}", frame.url, frame.line)).collect();
        printed.text + &places
    };
    read(&lines).into_iter().map(tell).collect()
}

#[test]
fn a_level_is_a_mark_and_not_any_mention() {
    for (line, level) in [
        ("2026-01-01 10:00:00,1 ERROR shop.cart: no stock", Some(Level::Error)),
        ("ERROR:root:no stock", Some(Level::Error)),
        ("time=10:00 level=warn msg=slow", Some(Level::Warn)),
        ("[Thu 10:00] PHP Warning:  Undefined variable", Some(Level::Warn)),
        ("(node:7) DeprecationWarning: old", Some(Level::Warn)),
        ("TypeError: x is undefined", Some(Level::Error)),
        ("fail: Shop.Cart[0]", Some(Level::Error)),
        ("INFO retrying after ERROR 5", Some(Level::Info)),
        ("Found 0 errors. Watching for file changes.", None),
        ("GET /error 200", None),
        ("an error page was rendered", None),
        ("  onError: [Function]", None),
        ("LOG_LEVEL=ERROR_ONLY", None),
    ] {
        assert_eq!(level::of(line), level, "{line}");
    }
}

#[test]
fn only_a_line_that_repeats_a_request_is_an_access_log() {
    for line in [r#"[1/Jan] "GET /a?b HTTP/1.1" 500 145"#, " POST /pay 200 in 35ms", "Not Found: /favicon.ico"] {
        assert!(is_access_log(line), "{line}");
    }
    for line in ["Forbidden (CSRF cookie not set.): /pay", "GET /rates 500 so we fall back", "listening on /"] {
        assert!(!is_access_log(line), "{line}");
    }
}

#[test]
fn a_trace_takes_its_own_lines_and_no_others() {
    let text = "Error: first\nready\nTypeError: two\nlines\n    at pay (/a/b.js:3:9) {\n  code: 1\n}\n  next\n   at 10:30 we ship";
    assert_eq!(
        told(text),
        ["Error: first", "ready", "TypeError: two\nlines @/a/b.js:3", "  next", "   at 10:30 we ship"]
    );
}

#[test]
fn a_cause_with_a_message_of_several_lines_stays_in_its_chain() {
    let text = "Traceback (most recent call last):\n  File \"db.py\", line 1, in run\nUniqueViolation: taken\nDETAIL: id\n\n\n\
        The above exception was the direct cause of the following exception:\n\n\
        Traceback (most recent call last):\n  File \"app.py\", line 2, in save\nIntegrityError: taken";
    assert_eq!(told(text), ["IntegrityError: taken @app.py:2"]);
}

#[test]
fn a_json_line_gives_its_level_its_error_and_its_trace() {
    let pino = r#"{"level":50,"err":{"type":"TypeError","stack":"TypeError: no\n    at /a.js:1:2"},"trace_id":"a","span_id":"b"}"#;
    let (printed, _) = read(&[pino]).remove(0);
    assert_eq!((printed.level, printed.trace.as_deref()), (Some(Level::Error), Some("00-a-b-01")));
    assert_eq!(told(pino), ["TypeError: no @/a.js:1"]);
    let zap = r#"{"level":"error","msg":"pay","error":"refused","stacktrace":"main.pay\n\t/a/main.go:7"}"#;
    assert_eq!(told(zap), ["pay: refused @/a/main.go:7"]);
    assert_eq!(read(&[r#"{"error":null,"note":"ERROR: none"}"#])[0].0.level, None);
}

#[test]
fn a_trace_that_is_cut_anywhere_is_still_read_to_its_end() {
    let text = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    x\nKeyError: 1\n\n\
        During handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n\
        panic: x\n\ngoroutine 1 [running]:\nmain.f()\n\t/a.go:1\n\ngoroutine 2:\n\
        thread 'main' panicked at a.rs:1:1:\nx\nstack backtrace:\n/a.js:1\nx\n^\n\nError: x\n    at /a.js:1:1\n\nNode.js v1\n\
        Uncaught Error: x in /a.php:1\nStack trace:\n#0 {main}\n\nNext Error: y in /a.php:2\nStack trace:\n\
        a.rb:1:in 'f': x (Error)\n\tfrom a.rb:2:in 'g'\n  + Exception Group Traceback\n  | x";
    let lines: Vec<_> = text.lines().collect();
    for start in 0..lines.len() {
        for end in start + 1..=lines.len() {
            assert_eq!(read(&lines[start..end]).last().unwrap().1.end, end - start);
        }
    }
}
