//! WireMock's command line: the flags that are taken, those that mean nothing here, and those that are refused.

use std::net::{Ipv4Addr, ToSocketAddrs};
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use tapline_model::{Code, Context, Error, Result};
use tapline_wiremock::{Chunking, Keeping, Options, Templating};

/// Each with the name of its value, if it takes one.
const TAKEN: [(&str, &str, &str); 21] = [
    ("port", "PORT", "The HTTP port (8080); 0 takes any that is free"),
    ("https-port", "PORT", "Also serve HTTPS on this port"),
    ("https-cert", "PATH", "Its certificate chain as PEM, in place of one from tapline's own authority"),
    ("https-key", "PATH", "That certificate's key as PEM, unless it is in the same file"),
    ("disable-http", "", "Serve HTTPS only"),
    ("bind-address", "ADDRESS", "The address to listen on (127.0.0.1); 0.0.0.0 in a container"),
    ("root-dir", "PATH", "The folder with mappings/, __files/ and tapline/rules.yaml (.)"),
    ("verbose", "", "Print a line for each request"),
    ("global-response-templating", "", "Treat every mapping's response as a template"),
    ("disable-response-templating", "", "Treat none as a template"),
    ("permitted-system-keys", "REGEXES", "The variables that systemValue may read, between commas (wiremock.*)"),
    ("enable-stub-cors", "", "Answer preflights and add CORS headers, but never for /__admin"),
    ("disable-gzip", "", "Never compress a response"),
    ("use-chunked-encoding", "WHEN", "Which responses go in chunks: always, never or body_file (always)"),
    ("proxy-all", "URL", "Pass each request that nothing matches to this URL"),
    ("record-mappings", "", "Write a mapping file for each new proxied request"),
    ("match-headers", "NAMES", "The request headers that such a mapping also matches, between commas"),
    ("max-request-journal-entries", "N", "Keep, and count, only the latest so many requests"),
    ("no-request-journal", "", "Keep no journal"),
    ("admin-api-basic-auth", "USER:PASSWORD", "Have /__admin ask for these credentials"),
    ("admin-api-require-https", "", "Have /__admin answer over HTTPS only"),
];

/// They tune Java, or ask for what is so already.
const IGNORED: &str = "async-response-enabled async-response-threads container-threads disable-banner \
    disable-connection-reuse disable-extensions-scanning disable-optimize-xml-factories-loading disable-request-logging \
    disable-strict-http-headers jetty-accept-queue-size jetty-acceptor-threads jetty-header-buffer-size \
    jetty-header-request-size jetty-header-response-size jetty-idle-timeout jetty-stop-timeout local-response-templating \
    logged-response-body-size-limit max-http-client-connections max-template-cache-entries \
    preserve-user-agent-proxy-header proxy-pass-through proxy-timeout timeout trust-all-proxy-targets trust-proxy-target \
    webhook-threadpool-size";

const REFUSED: [(&str, &str); 8] = [
    ("extensions load-resources-from-classpath", "tapline cannot load Java extensions or resources"),
    (
        "https-keystore keystore-password keystore-type key-manager-password",
        "tapline reads no Java keystore; give PEM files with --https-cert and --https-key",
    ),
    (
        "https-require-client-cert https-truststore truststore-password truststore-type",
        "the mock server asks for no client certificate",
    ),
    (
        "enable-browser-proxying ca-keystore ca-keystore-password ca-keystore-type",
        "the mock server is not a forward proxy",
    ),
    (
        "proxy-via allow-proxy-targets deny-proxy-targets preserve-host-header supported-proxy-encodings",
        "a proxied request goes straight to the URL that its mapping names, with that host",
    ),
    ("disable-http2-plain disable-http2-tls", "HTTP/2 is always offered"),
    ("print-all-network-traffic", "use --verbose, or `tapline server start`, whose timeline has every body"),
    ("filename-template", "a saved mapping's file is always named NAME-ID.json"),
];

pub fn command(command: Command) -> Command {
    let taken = TAKEN.map(|(name, value, help)| {
        let flag = Arg::new(name).long(name).help(help);
        match value {
            "" => flag.action(ArgAction::SetTrue),
            "PORT" => flag.value_name(value).value_parser(value_parser!(u16)),
            "N" => flag.value_name(value).value_parser(value_parser!(usize)),
            _ => flag.value_name(value),
        }
    });
    let others = REFUSED.iter().map(|(names, _)| *names).chain([IGNORED]).flat_map(str::split_whitespace);
    command
        .args_override_self(true)
        .args(taken)
        .args(others.map(|name| Arg::new(name).long(name).num_args(0..=1).hide(true)))
}

pub fn is_verbose(matches: &ArgMatches) -> bool {
    matches.get_flag("verbose")
}

pub fn options(matches: &ArgMatches) -> Result<Options> {
    let (text, is_set) = (|name| matches.get_one::<String>(name).map(String::as_str), |name| matches.get_flag(name));
    let list = |name| text(name).into_iter().flat_map(|items| items.split(',')).map(str::trim);
    for (names, why) in REFUSED {
        if let Some(name) = names.split(' ').find(|name| matches.contains_id(name)) {
            let given =
                text(name).filter(|_| name == "extensions").map(|value| format!(" {value}")).unwrap_or_default();
            return Err(Error::invalid(format!("--{name}{given} is not supported: {why}")));
        }
    }
    let https_port = matches.get_one::<u16>("https-port").copied();
    let needs_https = ["disable-http", "admin-api-require-https"].into_iter().find(|name| is_set(name));
    if let Some(name) = needs_https.or(text("https-cert").map(|_| "https-cert")).filter(|_| https_port.is_none()) {
        return Err(Error::invalid(format!("--{name} needs --https-port")));
    }
    let tls = || match (text("https-cert").map(Path::new), text("https-key").map(Path::new)) {
        (Some(chain), key) => tapline_net::tls::server_with(chain, key.unwrap_or(chain)),
        (None, Some(_)) => Err(Error::invalid("--https-key needs --https-cert")),
        (None, None) => Ok(super::home()?.authority()?.0.server("localhost")),
    };
    let resolve = |host: &str| {
        let first = (host, 0).to_socket_addrs().ok().and_then(|all| all.min_by_key(|found| found.is_ipv6()));
        first.map(|found| found.ip()).ok_or_else(|| Error::invalid(format!("--bind-address: {host} is not an address")))
    };
    let root = Path::new(text("root-dir").unwrap_or("."));
    let chunking = match text("use-chunked-encoding").map(str::to_ascii_lowercase).as_deref() {
        None | Some("always") => Chunking::Always,
        Some("body_file") => Chunking::BodyFile,
        Some("never") => Chunking::Never,
        Some(other) => {
            return Err(Error::invalid(format!(
                "--use-chunked-encoding takes always, never or body_file, not {other}"
            )));
        }
    };
    let mut options = Options {
        address: text("bind-address").map_or(Ok(Ipv4Addr::LOCALHOST.into()), resolve)?,
        port: (!is_set("disable-http")).then(|| matches.get_one("port").copied().unwrap_or(8080)),
        https: https_port.map(|port| tls().map(|tls| (port, tls))).transpose()?,
        templating: match (is_set("disable-response-templating"), is_set("global-response-templating")) {
            (true, _) => Templating::Off,
            (false, true) => Templating::All,
            (false, false) => Templating::Asked,
        },
        chunking,
        cors: is_set("enable-stub-cors"),
        gzip: !is_set("disable-gzip"),
        proxy_all: text("proxy-all").map(str::to_owned),
        record_mappings: is_set("record-mappings").then(|| list("match-headers").map(str::to_owned).collect()),
        journal: Keeping::of(is_set("no-request-journal"), matches.get_one("max-request-journal-entries").copied()),
        admin_credentials: text("admin-api-basic-auth").map(str::to_owned),
        admin_needs_https: is_set("admin-api-require-https"),
        // WireMock makes a root folder that is missing, which a first recording relies on.
        ..Options::new(
            std::fs::create_dir_all(root)
                .and_then(|()| dunce::canonicalize(root))
                .or_code(Code::Storage, root.display())?,
        )
    };
    list("permitted-system-keys").try_for_each(|regex| options.permit_system_keys(regex))?;
    Ok(options)
}
