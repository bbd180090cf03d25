use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::*;

fn redactor() -> Redactor {
    Redactor::new([7; 32])
}

/// `«…»` marks what must be masked, and `«spelling|secret»` what it stands for. All else must stay.
fn check(redactor: &Redactor, marked: &str) {
    let marks = crate::text::regex("«([^|»]*)(?:\\|([^»]*))?»");
    let input = marks.replace_all(marked, "$1");
    let mask = |found: &regex::Captures| redactor.mask(found.get(2).map_or(&found[1], |secret| secret.as_str()));
    let expected = marks.replace_all(marked, mask);
    assert_eq!(redactor.text(&input), expected, "{marked}");
    assert_eq!(redactor.text(&expected), expected, "a second pass over {marked}");
}

#[test]
fn named_secrets_are_masked_in_every_form() {
    for marked in [
        r#"{ "user": "ann", "newPassword": "«a\"b|a"b»", "api_key": ["«k»"], "n": 1.50 }"#,
        r#"{"body":"{\"token\":\"«ab1»\",\"n\":1}","url":"/x?access_token=«abc»&n=1"}"#,
        r#"[{"name":"password","value":"«abc»"},{"name":"city","value":"Oslo"},{"token":{"value":"«ab1»"}}]"#,
        r#"{"left":NaN,"token":"«ab1»","name":"pin","value":"«123»","secret":"«cut her»"#,
        r#"sent "{\"password\":\"«a\\\"b|a"b»\",\"n\":1}" and "{\"token\":\"«cu7»" too"#,
        "user%5Bpassword%5D=«p%40ss+w|p@ss w»&next=%2Fcb%3Ftoken%3D«ab1»%26n%3D1",
        "https://ann:«s3cret»@a.test/cb?code=«4f9a8b7c6d5e4f3a2b1c0d»&state=1#id_token=«x»",
        "{user: 'ann', token: '«x12»', session: {region: 'eu'}}",
        "Authorization: Bearer «abc»\r\nX-Api-Key: «k-12345»\r\nCookie: a=«1»; b=«x%3Dy|x=y»\r\nAccept: */*",
        "Set-Cookie: sid=«abc»; Path=/; SameSite=Lax",
        "--b\r\nContent-Disposition: form-data; name=\"password\"\r\n\r\n«a b»\r\n--b--",
        r#"<input value="«abc»" type="hidden" name="_csrf"><meta name="csrf-token" content='«d»'><input value="x">"#,
        "<login><password>«hunter2»</password></login> DB_PASSWORD=«swordfish» done",
    ] {
        check(&redactor(), marked);
    }
}

#[test]
fn secrets_with_a_look_of_their_own_need_no_name() {
    check(&redactor(), "got «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln». Cut: «eyJhbGciOiJIUzI1NiJ9.eyJzd»…");
    check(&redactor(), "paid with «4242 4242 4242 4242|4242424242424242», «378282246310005» and Bearer «ab12cd34»");
}

#[test]
fn what_is_no_secret_stays_readable() {
    for text in [
        r#"{"token_count":1200,"max_tokens":4096,"tokenType":"Bearer","author":"ann-marie-1","nextPageToken":"a1b2c3"}"#,
        r#"{"session":{"region":"eu"},"password":["is too short"],"token":null,"secret":"","hasPassword":true}"#,
        r#"{"password":"is required","credentials":"include","label":"Password: ","id":"4242424242424242"}"#,
        r#"data: {"label":"Password: ","next":"x"}"#,
        r#"{"token":" the","session":"2026-01-01T10:00:00Z"}"#,
        r#"textbox "Search token" = "abc""#,
        "GET http://auth:8080/token: 401. We use cookies: see a=b",
        "Authorization: Bearer undefined",
        "SyntaxError: Unexpected token '<', \"<!DOCTYPE \"... is not valid JSON. Invalid token: expired",
        "const token = res.token; this.password=form.password; if (token===null) f({token: getToken()})",
        "at 1766682512345 and 1766682512345678, 0.4242424242424242, /orders/4242424242424242, 4242424242424241",
        "/search?key=name&code=SAVE10&cursor=eyJpZCI6MTIzNDV9 css=#password:focus",
    ] {
        assert_eq!(redactor().text(text), text);
    }
}

#[test]
fn a_name_that_only_hints_at_a_secret_hides_what_is_random() {
    let random = "q7Zx4Lm9".repeat(4);
    for marked in [
        r#"{"secret_key_base":"«@»","apiKeyLive":"«@»","token_v2":"«@»","imageKey":"@","token_id":"@"}"#,
        "X-Functions-Key: «@»\nX-Idempotency-Key: @\nSec-WebSocket-Key: @\nX-Tenant-Key: northwind-trading-europe",
        "MAILER_KEY=«@» AccountName=shop;AccountKey=«@==»;",
        "Sec-WebSocket-Protocol: bearer, «ab12cd34»\nSec-WebSocket-Protocol: graphql-transport-ws, auth.example.«@»",
        "https://hooks.slack.com/services/«T01/B02/@»",
    ] {
        check(&redactor(), &marked.replace('@', &random));
    }
}

#[test]
fn a_password_in_a_url_may_hold_a_slash_and_a_path_is_no_password() {
    check(&redactor(), "postgres://app:«ab/c#d»@db/x redis://:«/ab1»@cache https://ann:«ab/cd»@a.test");
    check(&redactor(), "http://localhost:3000/@vite/client http://[::1]:80/lib@2 http://a:${port}/lib@2 file://C:/a@b");
}

#[test]
fn an_ordinary_value_under_token_stays_and_a_credential_does_not() {
    check(&redactor(), r#"{"token":"PLUM","fromToken":"stETH","pin":"top","next":{"token":"identifier"}} ?token=USDC"#);
    check(&redactor(), r#"{"token":"«xkqjzpwmvt»","a":{"token":"«t0ken»"},"access_token":"«plum»","pin":"«1234»"}"#);
    let own = redactor().with(Masking { names: vec!["token".into()], ..Masking::default() });
    check(&own, r#"{"token":"«PLUM»"}"#);
}

#[test]
fn a_header_in_a_list_of_pairs_is_masked_and_two_names_are_not() {
    let mut value = json!([["Authorization", "Basic dXNlcjpwYXNzd29yZA=="], ["password", "email"]]);
    redactor().app_json(&mut value);
    assert!(!value.to_string().contains("dXNlcj"), "{value}");
    assert_eq!(value[1], json!(["password", "email"]));
}

#[test]
fn a_masked_number_leaves_json_valid() {
    let (redactor, json) = (redactor(), r#"{"cvv":123,"number":4242424242424242,"total":123}"#);
    let expected = json!({"cvv": redactor.mask("123"), "number": redactor.mask("4242424242424242"), "total": 123});
    assert_eq!(redactor.text(json), expected.to_string());
    assert_eq!(redactor.text(r#"{"pin":1234,"#), format!(r#"{{"pin":"{}","#, redactor.mask("1234")));
}

#[test]
fn only_distinct_secrets_are_masked_where_they_echo() {
    let redactor = redactor();
    assert!(["hunter2", "demo-session-token", "p@ss \"w\""].iter().all(|secret| redactor.remember(secret)));
    assert!(!["hunter2", "password", "default", "123456", "not_found"].iter().any(|word| redactor.remember(word)));
    check(&redactor, r#"«hunter2», hunter22, a%20«demo-session-token», /«p%40ss%20%22w%22|p@ss "w"», password"#);
    check(&redactor, r#"{"echo":"«p@ss \"w\"|p@ss "w"»"}"#);
}

#[test]
fn a_password_is_masked_within_base64_wherever_it_starts() {
    use base64::Engine;
    let (redactor, encode) = (redactor(), |text: String| base64::prelude::BASE64_STANDARD.encode(text));
    redactor.remember("tr0ub4dor-horse");
    for name in ["ada", "grace", "alan"] {
        let (secret, other) = (encode(format!("{name}:tr0ub4dor-horse")), encode(format!("{name}:another-word")));
        check(&redactor, &format!("sent «{secret}» and {other}"));
    }
}

#[test]
fn memory_is_bounded_and_traffic_cannot_push_out_a_password() {
    let redactor = redactor();
    redactor.remember("hunter2");
    for n in 0..=memory::SHELF {
        let data = format!(r#"{{"token":"once-{n}"}}"#);
        redactor.learn(&Entry::Message(Message { data, ..Message::default() }));
    }
    check(&redactor, "«hunter2» once-0 «once-10»");
}

fn exchange(secret: &str) -> Exchange {
    Exchange {
        resource: Resource::Fetch,
        url: format!("http://a.test/{secret}"),
        request_headers: Headers::from_iter([
            ("Authorization", format!("Bearer {secret}")),
            ("Cookie", "theme=default; tz=Europe/Berlin; sid=s-123456".to_owned()),
        ]),
        request_body: Body::keep(format!("note={secret}")),
        response: Some(Response {
            headers: Headers::from_iter([("x-echo", secret)]),
            body: Body::keep(json!({ secret: [secret], "password": "Mot de passe" }).to_string()),
            ..Response::default()
        }),
        ..Exchange::default()
    }
}

#[test]
fn credentials_are_learned_once_and_labels_never() {
    let (redactor, entry) = (redactor(), Entry::Request(Box::new(exchange("tok-12345"))));
    assert_eq!(redactor.learn(&entry), ["tok-12345", "s-123456"]);
    assert_eq!(redactor.learn(&entry), [""; 0]);
}

#[test]
fn a_sensitive_field_is_masked_even_if_it_holds_a_plain_word() {
    let element = json!({"role": "textbox", "name": "Code", "sensitive": true});
    let fields = json!([{"target": "e1", "value": "plain"}, {"target": "textbox \"Password\"", "value": "plain"}]);
    let touched = json!([{"element": element, "value": "plain"}]);
    let json = json!({"seq": 1, "at": 0, "action": {"id": "a1", "do": "fill", "fields": fields, "touched": touched}});
    let mut event: Event = serde_json::from_value(json).unwrap();
    let json = redactor().output(&event).unwrap();
    redactor().event(&mut event);
    assert!(!json.to_string().contains("plain"), "{json}");
    assert_eq!(serde_json::from_value::<Event>(json).unwrap(), event);
}

#[test]
fn a_masked_pattern_still_parses() {
    let mut json = json!({"url": "re:(a\\?token=ab1|b)"});
    redactor().json(&mut json);
    assert!(!serde_json::from_value::<UrlPattern>(json["url"].take()).unwrap().to_string().contains("token=ab1"));
}

#[test]
fn addresses_are_masked_on_request() {
    let (redactor, mut json) = (redactor(), json!(["ann@a.test", "?to=ann%40a.test", "logo@2x.png", "react@18.2.0"]));
    mask_emails(&redactor, &mut json);
    let mask = redactor.mask("ann@a.test");
    assert_eq!(json, json!([mask, format!("?to={mask}"), "logo@2x.png", "react@18.2.0"]));
}

const DEBRIS: &str =
    r#"(token|password|Cookie|name|value|Bearer |hunter2|%3D|%22|4242424242424242|[":=,&?'\\{}\[\] é\n1a]){0,14}"#;

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_planted_secret_survives_in_no_field(secret in "[g-z]{4}[0-9][A-Za-z0-9_-]{4,30}") {
        let redactor = redactor();
        let frame = json!({"url": secret, "function": secret, "code": format!("f('{secret}')")});
        let request = Entry::Request(Box::new(exchange(&secret)));
        redactor.learn(&request);
        let others = [
            json!({"console": {"text": format!("got {secret}"), "stack": [frame]}}),
            json!({"message": {"event": secret, "data": format!("42[\"{secret}\"]")}}),
            json!({"navigation": {"url": format!("/#{secret}")}}),
            json!({"dialog": {"type": "alert", "message": secret}}),
            json!({"tab_event": {"what": "opened", "url": secret}}),
            json!({"change": {"how": "added", "node": {"name": secret, "inline": [{"value": secret}]}}}),
            json!({"action": {"id": "a1", "do": "evaluate", "expression": secret, "target": format!("text \"{secret}\""),
                "error": {"code": "timeout", "message": secret, "hint": secret}}}),
        ];
        for entry in others.map(|json| serde_json::from_value(json).unwrap()).into_iter().chain([request]) {
            let mut event = Event::new(1, 0, None, entry);
            let mut json = serde_json::to_value(&event).unwrap();
            redactor.event(&mut event);
            redactor.json(&mut json);
            let both = format!("{event:?} {:?}", serde_json::from_value::<Event>(json).unwrap());
            prop_assert!(!both.contains(&secret), "{}", both);
        }
    }

    #[test]
    fn masking_is_idempotent_and_keeps_json_valid(texts in prop::collection::vec(DEBRIS, 16)) {
        let redactor = redactor();
        redactor.remember("hunter2");
        for text in texts {
            let once = redactor.text(&text);
            prop_assert_eq!(&redactor.text(&once), &once, "{:?}", text);
            let json = json!({"a": text, "token": [text]}).to_string();
            prop_assert!(serde_json::from_str::<Value>(&redactor.text(&json)).is_ok_and(|json| json["token"].is_array()));
        }
    }
}

#[test]
fn national_ids_are_masked_when_asked_for_and_their_lookalikes_never() {
    let asked = redactor().with(Masking { national_ids: true, ..Masking::default() });
    check(&asked, "«078-05-1120», «AB 12 34 56 C», «046 454 286», «529.982.247-25» and «12345678Z»");
    let others = "000-12-3456 123 456 789 529.982.247-26 12345678A 2026-12-26 1-078-05-1120";
    assert_eq!((&*asked.text(others), &*redactor().text("078-05-1120")), (others, "078-05-1120"));
}

#[test]
fn a_name_of_the_users_is_secret_in_every_spelling_but_not_as_a_field_of_ours() {
    let own = redactor().with(Masking { names: vec!["IBAN".into(), "id".into()], ..Masking::default() });
    check(&own, r#"{"iban":"«DE89370400»"}"#);
    check(&own, "/pay?iban=«DE89370400»&n=1");
    let mut rule = json!({ "id": "m1", "json": { "id": "u-77" } });
    own.json(&mut rule);
    assert_eq!(rule, json!({ "id": "m1", "json": { "id": own.mask("u-77") } }));
}

#[test]
fn a_kind_that_is_off_shows_and_the_others_do_not() {
    let jwt = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln";
    let without = |kind| redactor().with(Masking { off: [kind].into(), ..Masking::default() });
    check(&without(SecretKind::Cookies), &format!("Cookie: sid={jwt}\nAuthorization: Bearer «{jwt}»"));
    check(&without(SecretKind::Tokens), &format!("got {jwt}\nAuthorization: Bearer «{jwt}»"));
    check(&without(SecretKind::Cards), "4242424242424242 ?password=«hunter2-77x»");
    check(&without(SecretKind::All), &format!("4242424242424242 {jwt} ?password=hunter2-77x"));
}
