//! Which names of headers, keys and fields announce a secret.

/// What a name says of its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    /// Secret, whatever it looks like.
    Secret,
    /// Secret unless it is a word: `token` also holds a currency's symbol, or a piece of a sentence.
    Token,
    /// Secret only if it is long and random: the name merely hints at a secret.
    Hinted,
    /// A WebSocket's subprotocols, the only header in which a page can send it a credential.
    Protocols,
    /// Secret unless it is an ordinary word: `session` and `auth` also hold "morning" and "basic".
    Doubtful,
    /// A scheme, which stays, and then a credential.
    Authorization,
    Cookie,
    SetCookie,
}

const LONGEST: usize = 80;

/// Endings that count even where words are run together, as in `csrfmiddlewaretoken` and `PHPSESSID`.
const ENDINGS: &[&str] = &["password", "passwd", "passphrase", "secret", "token", "apikey", "sessid", "privatekey"];
const SECRET: &[&str] = &["pwd", "passcode", "jwt", "bearer", "cvv", "cvc", "otp", "totp", "ssn", "csrf", "xsrf"];
const DOUBTFUL: &[&str] = &[
    "auth",
    "authentication",
    "session",
    "sessionid",
    "jsessionid",
    "sid",
    "credential",
    "credentials",
    "signature",
    "sig",
    "pass",
    "pw",
    "passwords",
    "secrets",
    "assertion",
];
const KEY_KINDS: &[&str] = &[
    "api",
    "access",
    "secret",
    "private",
    "auth",
    "session",
    "signing",
    "encryption",
    "license",
    "client",
    "master",
    "subscription",
    "app",
    "admin",
    "service",
];
/// Words before `key` that often make it a secret, and as often an identifier.
const HINTED_KEY_KINDS: &[&str] =
    &["account", "consumer", "function", "functions", "hmac", "server", "shared", "webhook"];
/// Words before `key` that make it none.
const OPEN_KEY_KINDS: &[&str] = &[
    "idempotency",
    "public",
    "publishable",
    "site",
    "cache",
    "partition",
    "routing",
    "primary",
    "surrogate",
    "object",
];
/// Words before `token` that make it a credential, however plain its value.
const TOKEN_KINDS: &[&str] = &[
    "access",
    "refresh",
    "id",
    "auth",
    "oauth",
    "api",
    "session",
    "bearer",
    "csrf",
    "xsrf",
    "authenticity",
    "security",
    "secret",
    "private",
    "reset",
    "verification",
    "admin",
    "bot",
    "x",
];
/// Last words that make a name say something about a secret, as `token_id` does.
const ABOUT: &[&str] = &[
    "id", "ids", "type", "name", "url", "uri", "endpoint", "address", "path", "file", "ref", "arn", "mint", "account",
];
const CODE_KINDS: &[&str] = &["auth", "authorization", "verification", "security", "recovery", "otp", "mfa"];
/// Words after a secret's name that leave it a secret.
const TRAILERS: &[&str] = &["confirmation", "confirm", "again", "repeat", "hash", "value", "new", "old", "current"];
/// Words before it that make it a flag, a label or a place in a list.
const HARMLESS: &[&str] = &[
    "is",
    "has",
    "show",
    "hide",
    "use",
    "require",
    "requires",
    "forgot",
    "max",
    "min",
    "num",
    "per",
    "page",
    "next",
    "continuation",
    "pagination",
    "sync",
    "unexpected",
    "design",
    "cancel",
];

/// Whether values under this header, key or field name are masked.
pub fn is_secret_name(name: &str) -> bool {
    classify(name).is_some_and(|class| !matches!(class, Class::Hinted | Class::Protocols))
}

pub(super) fn classify(name: &str) -> Option<Class> {
    if name.len() > LONGEST {
        return None;
    }
    let spaced = spaced(name);
    let mut words = spaced.split_ascii_whitespace().rev().skip_while(|word| TRAILERS.contains(word));
    let (last, before) = (words.next()?, words.next().unwrap_or_default());
    Some(match (before, last) {
        ("set", "cookie") => Class::SetCookie,
        // Session libraries call their cookie `next-auth.session-token`, so only the nearest word counts.
        _ if HARMLESS.contains(&before) => return None,
        (_, "cookie" | "cookies") => Class::Cookie,
        (_, "authorization") => Class::Authorization,
        ("socket" | "websocket", "protocol") => Class::Protocols,
        (_, "key") if KEY_KINDS.contains(&before) => Class::Secret,
        (_, "key") if HINTED_KEY_KINDS.contains(&before) => Class::Hinted,
        (_, "key") if is_header_or_variable(name) && !OPEN_KEY_KINDS.contains(&before) => Class::Hinted,
        ("key", "base") | ("password", "digest") => Class::Secret,
        (_, "token") if !TOKEN_KINDS.contains(&before) => Class::Token,
        (_, "pin") => Class::Token,
        (_, "code") if CODE_KINDS.contains(&before) => Class::Secret,
        ("card" | "cc", "number" | "num" | "no") | ("code", "verifier") | (_, "cardnumber") => Class::Secret,
        ("session", "id") | ("api", "keys") => Class::Doubtful,
        _ if SECRET.contains(&last) || ENDINGS.iter().any(|ending| last.ends_with(ending)) => Class::Secret,
        _ if DOUBTFUL.contains(&last) => Class::Doubtful,
        _ if !ABOUT.contains(&last) && mentions_secret(&spaced) => Class::Hinted,
        _ => return None,
    })
}

/// `X-Service-Key` or `MAILER_KEY`. A field such as `imageKey` mostly identifies something.
fn is_header_or_variable(name: &str) -> bool {
    name.starts_with("x-") || name.starts_with("X-") || (name.contains('_') && !name.contains(char::is_lowercase))
}

/// `api key live`, `token v`.
fn mentions_secret(spaced: &str) -> bool {
    let is_open = |word: &str| HARMLESS.contains(&word) || word == "public";
    (spaced.contains("api key") || spaced.split_ascii_whitespace().any(|word| ENDINGS.contains(&word)))
        && !spaced.split_ascii_whitespace().any(is_open)
}

/// The name ends in `id`, so a long number under it is no card.
pub(super) fn is_id_name(name: &str) -> bool {
    name.len() <= LONGEST && matches!(spaced(name).split_ascii_whitespace().next_back(), Some("id" | "ids"))
}

/// `user[newAPIKey2]` as `user new api key`.
fn spaced(name: &str) -> String {
    let bytes = name.as_bytes();
    let mut spaced = String::with_capacity(bytes.len() + 4);
    for (at, byte) in bytes.iter().enumerate() {
        let follows_lower = at > 0 && bytes[at - 1].is_ascii_lowercase();
        if byte.is_ascii_uppercase() && (follows_lower || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase)) {
            spaced.push(' ');
        }
        spaced.push(if byte.is_ascii_alphabetic() { char::from(byte.to_ascii_lowercase()) } else { ' ' });
    }
    spaced
}
