//! Texts in, values or refusals out.

use serde_json::json;

use super::*;

fn refusal(text: impl AsRef<[u8]>) -> String {
    parse(text.as_ref()).unwrap_err().message
}

#[test]
fn marks_and_line_ends_change_nothing() {
    let wide: Vec<u8> = "\u{feff}a: é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [&wide[..], "\u{feff}{\"a\":\"é\"}\r\n".as_bytes(), "{a: é}".as_bytes()] {
        assert_eq!(parse(text), Ok(json!({ "a": "é" })));
    }
}

#[test]
fn comments_and_trailing_commas_change_nothing() {
    assert_eq!(parse(b"// Ours.\n{\"a\": [\"//,]\",], /* more */}"), Ok(json!({ "a": ["//,]"] })));
}

#[test]
fn the_first_characters_decide_the_language_and_a_fence_is_refused() {
    assert_eq!(parse(b"/pets: {get: 1}"), Ok(json!({ "/pets": { "get": 1 } })));
    assert!(refusal("{\"a\": b}").starts_with("not valid JSON"));
    assert_eq!(refusal("```yaml\na: 1\n```"), "line 1 is the fence of a Markdown code block");
}

#[test]
fn yaml_keeps_words_and_merges_keys() {
    let read = parse(b"a: &a {country: no, zip: 01234, 200: on}\nb: {<<: *a}").unwrap();
    assert_eq!(read["b"], json!({ "country": "no", "zip": "01234", "200": "on" }));
}

#[test]
fn every_item_of_a_long_list_may_have_an_anchor_and_a_merge() {
    let items: String = (0..50_001).map(|n| format!("- &a{n} {{<<: *base}}\n")).collect();
    let read = parse(format!("- &base {{a: 1}}\n{items}").as_bytes()).unwrap();
    assert_eq!(read[50_001], json!({ "a": 1 }));
}

#[test]
fn what_is_written_reads_back() {
    let value =
        json!(["no", "1", "null", "", " a\n b \n\n", "a\r\nb", "\u{0}\u{85}", "*", "0x1f", 1.5, {}, { "1": [] }]);
    assert_eq!(parse(to_yaml(&value).unwrap().as_bytes()), Ok(value));
}

#[test]
fn what_would_not_read_back_is_not_written() {
    assert_eq!(to_yaml(&json!(",".repeat(MAX_YAML_SEPARATORS + 2))).unwrap_err().code, Code::TooLarge);
}

#[test]
fn an_error_speaks_of_the_file_and_not_of_the_parser() {
    assert_eq!(
        refusal("a: 1\na: 2"),
        "not valid YAML: duplicate mapping key `a` is not allowed here at line 2, column 1"
    );
    assert!(refusal("a: 1\n---\na: 2").contains("only single YAML document expected"));
}

#[test]
fn an_error_names_the_line() {
    for text in [&b"{\n\"a\": 1,\n\"b\" 2}"[..], b"a: 1\nb: 2\nb: 3", b"a: 1\nb: 2\nc: caf\xe9"] {
        assert!(refusal(text).contains("line 3"), "{}", refusal(text));
    }
}

#[test]
fn nesting_and_aliases_are_bounded() {
    let level = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, vec![format!("*a{n}"); 9].join(","));
    let bomb = "a0: &a0 x\n".to_owned() + &(0..12).map(level).collect::<String>();
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), vec!["*a"; 5000].join(","));
    let link = |n: usize| format!("a{}: &a{} [*a{n}]\n", n + 1, n + 1);
    let chain = "a0: &a0 x\n".to_owned() + &(0..300).map(link).collect::<String>();
    for text in [bomb, long, chain, "[".repeat(100_000), "{\"a\":".repeat(100_000), "- ".repeat(100_000)] {
        let said = refusal(text);
        assert!(["128 levels", "aliases", "127 levels"].iter().any(|cause| said.contains(cause)), "{said}");
    }
}

#[test]
fn numbers_keep_their_spelling_in_both_languages() {
    let json = r#"{"a":[1.10,-9223372036854776000,1e400,0.1000000000000000000001,2]}"#;
    for text in [json, "a: [1.10, -9223372036854776000, 1e400, 0.1000000000000000000001, 2]"] {
        let read = parse_exactly(text.as_bytes()).unwrap();
        assert_eq!(tapline_rules::json::write(&read), json);
        assert_eq!(parse_exactly(to_yaml(&read).unwrap().as_bytes()), Ok(read));
    }
    assert_eq!(parse(b"- 1.10\n- 0x1F\n- +1\n- !!str 1\n- '1'"), Ok(json!([1.1, 31, 1, "1", "1"])));
}

#[test]
fn a_rule_gets_a_spelling_as_text_and_a_number_as_a_number() {
    let text =
        "{when: {query: {v: 1.10, tel: +49, w: {equalTo: 2.50}}}, probability: 0.50, then: {respond: {json: [1.10]}}}";
    let rule = tapline_rules::Rule::read(&parse_exactly(text.as_bytes()).unwrap()).unwrap();
    let wanted = r#"{"when":{"query":{"v":"1.10","tel":"+49","w":{"equalTo":"2.50"}}},"then":{"respond":{"json":[1.10]}},"probability":0.5}"#;
    assert_eq!(tapline_rules::json::write(&json!(rule)), wanted);
}

#[test]
fn half_of_a_surrogate_pair_refuses_nothing() {
    for text in [r#"{"a": "x\ud83d"}"#, r#"a: "x\ud83d""#] {
        assert_eq!(parse(text.as_bytes()), Ok(json!({ "a": "x\u{fffd}" })));
    }
}

#[test]
fn a_dense_document_is_refused_before_it_takes_the_memory() {
    assert!(refusal(format!("[{}0]", "0,".repeat(2_500_000))).contains("so many values"));
}
