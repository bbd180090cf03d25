//! Commands and files in, requests out.

use tapline_model::{Body, Exchange, Result};

use super::{Values, Written, curl, http_file};
use crate::curl::Curl;

fn file(name: &str) -> Result<Vec<u8>> {
    Ok(format!("in {name}\n").into())
}

fn shown(read: Result<Written>) -> String {
    read.map_or_else(
        |error| error.message,
        |Written { method, url, headers, body, ignored }| {
            let headers = headers.iter().filter(|header| header.value != "*/*");
            let headers: String = headers.map(|header| format!("{}: {}|", header.name, header.value)).collect();
            format!("{method} {url}|{headers}{}{}", String::from_utf8_lossy(&body), ignored.concat())
        },
    )
}

fn values() -> Values {
    [("HOST".to_owned(), "a.test".to_owned())].into()
}

#[test]
fn curl_is_read_as_people_and_browsers_write_it() {
    const FORM: &str = "content-type: application/x-www-form-urlencoded|";
    for (command, wanted) in [
        ("$ curl -sSXPUT \"$HOST/a\" \\ \r\n -H 'A: b' -L | jq .", "PUT a.test/a|A: b|--location".to_owned()),
        (r"curl a.test --data-raw $'it\'s\n\u00e9' -d b=@c", format!("POST a.test|{FORM}it's\né&b=@c")),
        (
            "curl ^\"a.test/?a=1^&b^\" ^\n --data-raw ^\"^{^\\^\"$a^\\^\":1^}^\"",
            format!("POST a.test/?a=1&b|{FORM}{{\"$a\":1}}"),
        ),
        ("curl -G a.test?x --data-urlencode 'q=a b' -u a:b", "GET a.test?x&q=a+b|authorization: Basic YTpi|".into()),
        ("curl a.test -u a:b -A x -H 'Authorization: c'", "GET a.test|Authorization: c|user-agent: x|".into()),
        ("curl -T 'd/a b.txt' a.test/in/?x", "PUT a.test/in/a%20b.txt?x|in d/a b.txt\n".into()),
        ("curl -T f a.test/g", "PUT a.test/g|in f\n".into()),
        ("curl a.test -d @f", format!("POST a.test|{FORM}in f")),
        ("curl a.test -H \"A: $KEY\"", "the variable \"KEY\" has no value".into()),
        ("curl a.test/$(id)", "it runs another command".into()),
        ("curl a.test?a=1&b=2", "it has a & outside quotes".into()),
        ("curl --unix-socket s a.test", "curl's option \"--unix-socket\" is not read".into()),
        ("curl 'a.test", "a quote in it is never closed".into()),
    ] {
        assert_eq!(shown(curl::read(command, &values(), &file)), wanted, "{command}");
    }
    let form = shown(curl::read("curl a.test -F a=1 -F 'f=@d/x.png'", &values(), &file));
    assert!(
        form.contains("name=\"f\"; filename=\"x.png\"\r\nContent-Type: image/png\r\n\r\nin d/x.png\n\r\n--"),
        "{form}"
    );
}

#[test]
fn a_command_that_tapline_wrote_reads_back() {
    let body = b"-50% 'off'\r\n\x00\xff1";
    let sent = Exchange {
        method: "PUT".into(),
        url: "http://a.test/".into(),
        request_body: Body::keep(&body[..]),
        ..Exchange::default()
    };
    let read = curl::read(&Curl::of(&sent).to_string(), &values(), &file).unwrap();
    assert_eq!((&*read.method, &*read.body, read.headers.get("content-type")), ("PUT", &body[..], None));
}

#[test]
fn a_file_gives_the_request_that_is_named() {
    let text = "@base = http://{{HOST}}\n\n### List\nGET {{base}}/a\n  ?page=2 HTTP/1.1\n# A: off\nAuthorization: Basic a b\n\n\
        ###\n# @name add\nPOST {{base}}/a\nContent-Type: application/json\n\n{\n  \"a\": 1\n}\n\n> {%\n  client.test()\n%}\n\n// Next.\n\
        ###\nPUT /b\nHost: b.test\n\n< ./f\n###\n{{other}}/c";
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        let read = |name| shown(http_file::read(&text, name, &values(), &file));
        assert_eq!(read(Some("list")), "GET http://a.test/a?page=2|Authorization: Basic YTpi|");
        assert_eq!(
            read(Some("add")),
            "POST http://a.test/a|Content-Type: application/json|{\n  \"a\": 1\n}its scripts"
        );
        assert_eq!(read(Some("3")), "PUT http://b.test/b|Host: b.test|in ./f\n");
        assert_eq!(read(Some("4")), "the variable \"other\" has no value");
        assert!(read(None).starts_with("it holds 4 requests\n1 List\n2 add\n3 PUT /b"));
    }
}

#[test]
fn a_variable_has_the_value_above_its_request_and_a_body_keeps_its_quotes() {
    let text = "@id = 1\nPUT a.test/{{id}}/{{later}}\n\n>> quoted\nreply\n\n>> saved.json\n###\n@id = 2\n@later = 3\na.test/{{id}}";
    let read = |name| shown(http_file::read(text, Some(name), &values(), &file));
    assert_eq!([read("1"), read("2")], ["PUT a.test/1/3|>> quoted\nreply", "GET a.test/2|"]);
}

#[test]
fn every_spelling_of_a_user_can_be_masked() {
    let line = "curl -u a:b -sSu'c: d' --user \\\n \"e:f\"g --proxy-user h:i --user-agent j -duser --url 'k";
    let masked = curl::without_users(line, |_| "*".into());
    assert_eq!(masked, "curl -u * -sSu* --user \\\n * --proxy-user * --user-agent j -duser --url 'k");
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn no_text_makes_a_reader_panic(text in r#"(-[FdHGé]|;type=|\$'|\\[uUx7]?|[ \n'"=@<|^:${}é0f]|###|\{\{|\}\}|GET |a \{\n|\n\}|'''){0,30}"#) {
        _ = curl::read(&format!("curl a.test {text}"), &values(), &file);
        _ = http_file::read(&text, Some("1"), &values(), &file);
        _ = crate::collections::bru::item(&text);
    }
}
