//! Finding the keys that their issuers mark with a prefix.
//!
//! The prefixes, alphabets and lengths follow the rules of the gitleaks scanner, with some newer ones. Most lengths
//! are set below the real ones, so that a key that was cut short, or a later and shorter kind, is still found.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::SecretKind;
use super::memory::starts_token;
use super::pass::Span;
use super::values::is_slug;

/// What may follow a prefix.
#[derive(Clone, Copy)]
enum Alphabet {
    Hex,
    Capitals,
    Alphanumeric,
    /// With `-` and `_`.
    UrlSafe,
    /// The same, in parts that dots join.
    Dotted,
    /// Either kind of Base64.
    Base64,
}

struct Format {
    issuer: &'static str,
    prefixes: &'static [&'static str],
    alphabet: Alphabet,
    /// Of what follows the prefix.
    length: RangeInclusive<usize>,
}

const fn at_least(issuer: &'static str, prefixes: &'static [&'static str], alphabet: Alphabet, least: usize) -> Format {
    Format { issuer, prefixes, alphabet, length: least..=usize::MAX }
}

/// For a prefix that ordinary text has too.
const fn exactly(issuer: &'static str, prefixes: &'static [&'static str], alphabet: Alphabet, length: usize) -> Format {
    Format { issuer, prefixes, alphabet, length: length..=length }
}

#[rustfmt::skip]
static FORMATS: &[Format] = {
    use Alphabet::{Alphanumeric, Base64, Capitals, Dotted, Hex, UrlSafe};
    &[
        at_least("1Password", &["ops_eyJ"], Base64, 40),
        exactly("Adobe", &["p8e-"], Alphanumeric, 32),
        at_least("age", &["AGE-SECRET-KEY-1"], Capitals, 20),
        exactly("Alibaba", &["LTAI"], Alphanumeric, 20),
        at_least("Anthropic", &["sk-ant-"], UrlSafe, 20),
        at_least("Atlassian", &["ATATT3"], Base64, 40),
        exactly("AWS", &["AKIA", "ASIA", "ABIA", "ACCA"], Capitals, 16),
        at_least("AWS", &["ABSK", "bedrock-api-key-"], Base64, 100),
        at_least("Brevo", &["xkeysib-"], UrlSafe, 40),
        at_least("Clojars", &["CLOJARS_"], Alphanumeric, 40),
        exactly("Databricks", &["dapi"], Hex, 32),
        at_least("DigitalOcean", &["doo_v1_", "dop_v1_", "dor_v1_"], Hex, 20),
        at_least("Docker", &["dckr_pat_", "dckr_oat_"], UrlSafe, 20),
        at_least("Doppler", &["dp.pt.", "dp.st.", "dp.sa.", "dp.ct."], Dotted, 40),
        at_least("Duffel", &["duffel_test_", "duffel_live_"], UrlSafe, 30),
        at_least("Dynatrace", &["dt0c01."], Dotted, 40),
        exactly("EasyPost", &["EZAK", "EZTK"], Alphanumeric, 54),
        at_least("Facebook", &["EAAM", "EAAC"], Alphanumeric, 100),
        at_least("Figma", &["figd_"], UrlSafe, 30),
        at_least("Flutterwave", &["FLWSECK_TEST-", "FLWSECK-"], UrlSafe, 12),
        at_least("Fly.io", &["fo1_", "fm1a_", "fm1r_", "fm2_"], Base64, 40),
        at_least("Frame.io", &["fio-u-"], UrlSafe, 40),
        at_least("GitHub", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], UrlSafe, 20),
        at_least("GitLab", &["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", "glft-", "glffct-"], Dotted, 20),
        at_least("GitLab", &["glimt-", "glagent-", "gloas-", "glsoat-", "GR1348941"], Dotted, 20),
        at_least("Google", &["AIza"], UrlSafe, 30),
        at_least("Google", &["GOCSPX-", "ya29."], Dotted, 20),
        at_least("Grafana", &["glc_", "glsa_", "eyJrIjoi"], Base64, 32),
        at_least("Groq", &["gsk_"], Alphanumeric, 40),
        at_least("Heroku", &["HRKU-"], UrlSafe, 30),
        at_least("Hugging Face", &["hf_", "api_org_"], Alphanumeric, 30),
        at_least("Linear", &["lin_api_"], Alphanumeric, 30),
        exactly("Mailgun", &["key-"], Hex, 32),
        at_least("New Relic", &["NRAK-", "NRII-"], UrlSafe, 25),
        at_least("Notion", &["ntn_"], Alphanumeric, 40),
        at_least("npm", &["npm_"], Alphanumeric, 30),
        // Several other providers of language models use the same prefix.
        at_least("OpenAI", &["sk-"], UrlSafe, 20),
        at_least("OpenShift", &["sha256~"], UrlSafe, 40),
        at_least("Perplexity", &["pplx-"], Alphanumeric, 40),
        at_least("Plaid", &["access-sandbox-", "access-development-", "access-production-"], UrlSafe, 36),
        at_least("PlanetScale", &["pscale_tkn_", "pscale_oauth_", "pscale_pw_"], Dotted, 30),
        at_least("Postman", &["PMAK-"], UrlSafe, 40),
        at_least("Prefect", &["pnu_"], Alphanumeric, 36),
        at_least("Pulumi", &["pul-"], Hex, 40),
        at_least("PyPI", &["pypi-AgE"], UrlSafe, 40),
        at_least("ReadMe", &["rdme_"], Alphanumeric, 40),
        at_least("Replicate", &["r8_"], Alphanumeric, 36),
        at_least("RubyGems", &["rubygems_"], Hex, 40),
        at_least("SendGrid", &["SG."], Dotted, 60),
        at_least("Sentry", &["sntrys_", "sntryu_"], Base64, 40),
        at_least("Shippo", &["shippo_live_", "shippo_test_"], Hex, 30),
        at_least("Shopify", &["shpat_", "shpca_", "shppa_", "shpss_"], Alphanumeric, 20),
        at_least("Slack", &["xoxa-", "xoxb-", "xoxe-", "xoxo-", "xoxp-", "xoxr-", "xoxs-", "xapp-"], UrlSafe, 20),
        at_least("Sourcegraph", &["sgp_"], UrlSafe, 40),
        at_least("Square", &["sq0atp-", "sq0csp-"], UrlSafe, 22),
        at_least("Stripe", &["sk_live_", "sk_test_", "sk_prod_", "rk_live_", "rk_test_", "rk_prod_"], UrlSafe, 10),
        at_least("Stripe", &["whsec_"], Base64, 20),
        at_least("Supabase", &["sbp_", "sb_secret_"], UrlSafe, 20),
        at_least("Tailscale", &["tskey-"], UrlSafe, 20),
        exactly("Twilio", &["SK"], Hex, 32),
        at_least("Typeform", &["tfp_"], Dotted, 40),
        at_least("Vault", &["hvs.", "hvb."], UrlSafe, 24),
        at_least("xAI", &["xai-"], Alphanumeric, 40),
    ]
};

/// Every prefix, and the format of each.
static PREFIXES: LazyLock<(AhoCorasick, Vec<&Format>)> = LazyLock::new(|| {
    let each = FORMATS.iter().flat_map(|format| format.prefixes.iter().map(move |prefix| (*prefix, format)));
    let (prefixes, formats): (Vec<&str>, Vec<&Format>) = each.unzip();
    let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(prefixes);
    (finder.expect("a few short prefixes"), formats)
});

/// No key is longer. It bounds the work on a text that is nothing but prefixes.
const LONGEST: usize = 2048;

impl Alphabet {
    fn has(self, byte: u8) -> bool {
        match self {
            Self::Hex | Self::Capitals | Self::Alphanumeric => byte.is_ascii_alphanumeric(),
            Self::UrlSafe => byte.is_ascii_alphanumeric() || b"-_".contains(&byte),
            Self::Dotted => byte.is_ascii_alphanumeric() || b"-_.".contains(&byte),
            Self::Base64 => byte.is_ascii_alphanumeric() || b"-_+/=".contains(&byte),
        }
    }

    /// The part of `text` that is in this alphabet, unless that would end in the middle of a word.
    fn start_of(self, text: &str) -> Option<&str> {
        let length = text.bytes().take(LONGEST).take_while(|byte| self.has(*byte)).count();
        let body = text[..length].trim_end_matches('.');
        let fits = match self {
            Self::Hex => body.bytes().all(|byte| byte.is_ascii_hexdigit()),
            Self::Capitals => !body.bytes().any(|byte| byte.is_ascii_lowercase()),
            _ => true,
        };
        fits.then_some(body)
    }
}

pub(super) fn find(text: &str) -> Vec<Span> {
    let (finder, formats) = &*PREFIXES;
    let mut spans = Vec::new();
    let mut done = 0;
    for prefix in finder.find_iter(text) {
        if prefix.start() < done || !starts_token(text, prefix.start()) {
            continue;
        }
        let format = formats[prefix.pattern().as_usize()];
        let Some(body) = format.alphabet.start_of(&text[prefix.end()..]) else { continue };
        // `sk-fading-circle-bounce-delay` is a CSS class.
        if format.length.contains(&body.len()) && !is_slug(body) {
            done = prefix.end() + body.len();
            let name = format!("a key of {}", format.issuer);
            spans.push(Span::shape(text, prefix.start()..done, SecretKind::Tokens, &name));
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_of_each_format_is_found_whole() {
        for format in FORMATS {
            let sample = match format.alphabet {
                Alphabet::Hex => "3f9a",
                Alphabet::Capitals => "Q7ZX",
                _ => "q7Zx",
            };
            let body: String = sample.chars().cycle().take(*format.length.start()).collect();
            for prefix in format.prefixes {
                let key = format!("{prefix}{body}");
                let found: Vec<_> =
                    find(&format!("bad key {key}. Try again")).into_iter().map(|it| it.secret).collect();
                assert_eq!(found, [key]);
            }
        }
    }

    #[test]
    fn words_that_start_like_a_key_are_not_one() {
        for text in [
            "sk-fading-circle-bounce-delay-12",
            "task-q7Zxq7Zxq7Zxq7Zxq7Zxq7Zx",
            "hf_hub_download_with_retries_and_a_cache npm_config_user_agent_of_this_process",
            "ASIAPACIFIC SKU12345 key-value SG.Components.Navigation.Sidebar.Items.Selected.Background.Color.Dark",
        ] {
            assert!(find(text).is_empty(), "{text}");
        }
    }
}
