use crate::scene::*;

const SECRET: &str = "[masked:3fa91c]";
const BEARER: &str = "Bearer [masked:3fa91c]";

fn to(id: u64, url: &str) -> Exchange {
    Exchange { url: format!("https://{url}"), ..get(id, "", "") }
}

fn backend(exchange: Exchange) -> Exchange {
    Exchange { source: Source::Proxy, ..exchange }
}

fn typed(label: &str) -> Scene {
    let element = json!({"role": "textbox", "name": label, "sensitive": true});
    Scene::of(json!({"do": "fill", "fields": [{"value": SECRET}], "touched": [{"element": element}]}))
}

fn signed_in() -> Scene {
    Scene::click().request(get(1, "/me", "").header("Authorization", BEARER))
}

#[test]
fn a_password_or_a_credential_goes_to_another_site() {
    (typed("Password").request(to(2, "ads.test/collect").posting(SECRET)))
        .says("secret-to-third-party r2 to ads.test has in its body the password typed in a1");
    (signed_in().request(to(2, "ads.test/a").header("Authorization", BEARER)).request(to(3, &format!("ads.test/?{SECRET}"))))
        .says("secret-to-third-party r2 to ads.test has in its Authorization header the Authorization that r1 sent to app.test");
    let pays = Scene::click().request(backend(to(1, "api.pay.test/v1").header("x-api-key", SECRET)));
    (pays.request(backend(to(2, &format!("logs.test/?k={SECRET}")))))
        .says("secret-to-third-party r2 to logs.test has in its URL the x-api-key that r1 sent to api.pay.test");
}

#[test]
fn a_session_cookie_counts_only_if_the_server_set_it() {
    let (mut sets, leak) = (get(1, "/", ""), || to(2, "ads.test/collect").posting(SECRET));
    sets.response.as_mut().unwrap().headers.push("Set-Cookie", format!("sid={SECRET}; Path=/"));
    (Scene::click().request(sets).request(leak()))
        .says("secret-to-third-party r2 to ads.test has in its body the sid cookie that app.test set in r1");
    Scene::click().request(get(1, "/", "").header("Cookie", &format!("sid={SECRET}"))).request(leak()).is_silent();
}

#[test]
fn silent_where_the_secret_goes_where_it_belongs() {
    typed("Password").request(to(2, "api.app.test/x").posting(SECRET)).is_silent();
    typed("Password").request(to(2, "id.test/v1/accounts:signInWithPassword").posting(SECRET)).is_silent();
    typed("Card number").request(to(2, "pay.test/v1").posting(SECRET)).is_silent();
    signed_in().request(to(2, "10.0.0.7/x").posting(SECRET)).is_silent();
    signed_in().request(to(2, "ads.test/x").posting("[masked:000001]")).is_silent();
    signed_in().request(backend(to(2, "orders.test/x").header("Authorization", BEARER))).is_silent();
    signed_in().request(to(2, "ads.test/x").posting(SECRET).failing(Cause::Blocked)).is_silent();
    let pays = |id, url| backend(to(id, url).header("x-api-key", SECRET));
    Scene::click().request(pays(1, "api.pay.test/a")).request(pays(2, "files.pay.test/b").posting(SECRET)).is_silent();
}

#[test]
fn silent_when_a_token_returns_to_the_site_that_issued_it() {
    let issues = Exchange { url: "https://id.test/issue".into(), ..get(1, "", SECRET) };
    let scene = Scene::click().request(issues).request(get(2, "/me", "").header("Authorization", BEARER));
    scene.request(to(3, "id.test/userinfo").header("Authorization", BEARER)).is_silent();
}
