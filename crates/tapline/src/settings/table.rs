//! Every setting, once. Its flag, its variable, its key in a file and its row in the manual all come from here.

use std::fmt::Write;

pub struct Setting {
    pub name: &'static str,
    pub kind: Kind,
    pub project: Project,
    pub help: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Switch,
    /// From and to.
    Number(u32, u32),
    Text,
    Path,
    /// A list, with commas between.
    Words,
    /// A list, split as a shell would.
    Arguments,
    /// A list, one to a line.
    Lines,
    /// A list, split as `PATH` is.
    Paths,
}

/// What a project's `tapline.toml` may do with a setting. An agent can write that file, so it grants nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum Project {
    Sets,
    SwitchesOn,
    /// The list is that of all layers together.
    Adds,
    Never,
    /// Nor may a flag or a variable, which a project's MCP configuration can hold.
    OwnConfigOnly,
}

const fn setting(name: &'static str, kind: Kind, project: Project, help: &'static str) -> Setting {
    Setting { name, kind, project, help }
}

#[rustfmt::skip]
pub const SETTINGS: &[Setting] = {
    use Kind::*;
    use Project::*;
    &[
        setting("namespace", Text, Sets, "A name that keeps this client's tabs, rules and timeline apart from others in the project"),
        setting("base_url", Text, Sets, "Where `navigate` takes a path from"),
        setting("tools", Words, Sets, "More MCP tools to list: `all`, groups or operations"),
        setting("readonly", Switch, SwitchesOn, "Refuse every operation that does more than read"),
        setting("approve", Switch, SwitchesOn, "Ask the user before anything that does more than read"),
        setting("approval_seconds", Number(1, 3600), Never, "How long a question waits for the user before it counts as a no (40)"),
        setting("allow_host", Words, Never, "The only hosts that the browser, the proxy and replays may reach"),
        setting("block_host", Words, Adds, "Hosts that they may not reach"),
        setting("no_daemon", Switch, Never, "Run the engine in this process, on a private store that ends with it"),
        setting("headless", Switch, Sets, "Launch the browser with no window (the default when there is no display)"),
        setting("browser", Text, Never, "The browser to launch: a path, or chrome, canary, chromium, edge, brave or vivaldi"),
        setting("profile", Text, Never, "The name of a profile that keeps cookies and storage between launches"),
        setting("browser_flag", Arguments, Never, "Another flag for the browser's command line"),
        setting("browser_proxy", Text, Never, "A proxy for the browser, such as http://127.0.0.1:8080"),
        setting("ignore_certificate_errors", Switch, Never, "Let the browser accept any certificate"),
        setting("attach", Text, Never, "Use a running browser: its DevTools URL or port, or `auto` to look for one"),
        setting("port_file", Path, Never, "Use the running browser that wrote this DevToolsActivePort file (also `CDP_PORT_FILE`)"),
        setting("grid", Text, Never, "The URL of a Selenium Grid that starts the browsers"),
        setting("flow_endpoint", Words, Never, "DevTools URLs of browsers that `flow_verify` and `flow_sweep` spread their runs over"),
        setting("attach_header", Lines, Never, "A header for those DevTools URLs and that Grid, as `Name: value`"),
        setting("extension", Switch, Never, "Use the tabs that you enable in your own browser, through tapline's extension"),
        setting("extension_port", Number(1, 65_535), Never, "The loopback port that the extension connects to (18275)"),
        setting("extension_id", Words, Never, "The id of another build of the extension to let in, such as a store's"),
        setting("capture_off", Words, Never, "Categories not to capture; `capture` lists them"),
        setting("retention_hours", Number(1, 87_600), Never, "How long the timeline is kept (24)"),
        setting("retention_mb", Number(1, 10_000_000), Never, "How large the namespace's timeline may grow, in MiB (1024)"),
        setting("first_party", Words, Sets, "More sites that are the app's own, beside those that a tab has been at"),
        setting("mute", Lines, Adds, "A filter for a known noise, which replies count and do not show"),
        setting("mmdb", Path, Never, "A database in MaxMind's format that gives each server's country"),
        setting("mask_emails", Switch, SwitchesOn, "Mask e-mail addresses as well as secrets"),
        setting("mask_national_ids", Switch, SwitchesOn, "Mask national id numbers too"),
        setting("redact_headers", Words, Adds, "More headers whose values are masked"),
        setting("redact_keys", Words, Adds, "More JSON, form and query keys whose values are masked"),
        setting("mask_off", Words, OwnConfigOnly, "Kinds not to mask: authorization, cookies, keys, tokens, cards, passwords, echoes, or all"),
        setting("unmask_host", Words, Never, "Hosts whose requests `request` shows unmasked without asking"),
        setting("allow_file_root", Paths, Never, "Another folder that agents may read"),
        setting("allow_file_write_root", Paths, Never, "Another folder that agents may write in"),
        setting("allow_file_access", Switch, Never, "Let agents read any file"),
        setting("allow_source_context", Switch, Never, "Let agents see lines of local files in `source_resolve`"),
        setting("runtime_source_root", Words, Sets, "The folder that scripts under a URL are served from, as URL=FOLDER; it grants no access"),
        setting("allow_test_run_root", Paths, Never, "A folder whose Playwright tests `test_run` may run"),
        setting("allow_env", Words, Never, "Variables that agents may use as `${NAME}` in steps"),
        setting("allow_pattern", Words, Never, "The only URL patterns that this client may write, change or delete rules for"),
        setting("allow_breakpoints", Switch, Never, "Let agents answer held requests"),
        setting("lighthouse", Path, Never, "The `lighthouse` program, if it is not on PATH"),
        setting("ffmpeg", Path, Never, "The `ffmpeg` program, if it is not on PATH"),
        setting("cdp_block", Words, Never, "More methods that `cdp` refuses, such as `Emulation.*`"),
        setting("cdp_allow", Words, Never, "Methods to take off the built-in block list of `cdp`"),
        setting("no_preload", Switch, Never, "Load nothing into Node and Python under `exec`, which then sees only their output"),
        setting("no_inside", Switch, Never, "Never pause a page for the variables at a throw, and read no component during an action"),
        setting("proxy_exclude", Words, Never, "Hosts whose connections the proxy relays untouched"),
        setting("upstream_proxy", Text, Never, "A proxy to reach servers through, as http://USER:PASSWORD@HOST:PORT, or `none` (that of `HTTPS_PROXY`)"),
        setting("upstream_ca", Paths, Never, "A PEM file of further certificates to trust for servers"),
        setting("upstream_client_cert", Words, Never, "A certificate to show to some servers, as HOST=FILE, where the PEM file has the key too"),
        setting("upstream_insecure", Switch, Never, "Accept any certificate from a server"),
        setting("otlp_endpoint", Text, Never, "The OpenTelemetry collector that `otlp_export` sends to (that of `OTEL_EXPORTER_OTLP_ENDPOINT`, or http://localhost:4318)"),
        setting("otlp_header", Lines, Never, "A header for that collector, as `Name: value` (those of `OTEL_EXPORTER_OTLP_HEADERS`)"),
        setting("wiremock_url", Text, Never, "The WireMock server to manage (also `WIREMOCK_URL`; http://localhost:8080)"),
        setting("wiremock_authorization", Text, Never, "The Authorization header for that server"),
        setting("wiremock_instance", Words, Never, "Another WireMock server, as NAME=URL"),
        setting("wiremock_instance_authorization", Words, Never, "The Authorization header for one of those, as NAME=VALUE"),
        setting("wiremock_ca", Path, Never, "A PEM file of further certificates to trust for WireMock servers"),
        setting("wiremock_namespace", Text, Never, "The owner of the mappings that this client creates (also `WIREMOCK_MCP_NAMESPACE`)"),
        setting("wiremock_allow_global_destructive", Switch, Never, "Allow reset and clear in spite of a namespace (also `WIREMOCK_MCP_ALLOW_GLOBAL_DESTRUCTIVE`)"),
        setting("reply_seconds", Number(1, 86_400), Sets, "How long an MCP call runs before it goes on as a job (45)"),
        setting("idle_seconds", Number(1, 31_536_000), Never, "How long the daemon stays with no client and no job (1800)"),
    ]
};

impl Setting {
    pub fn flag(&self) -> String {
        self.name.replace('_', "-")
    }

    /// The variable by which the users of another tool know it.
    pub fn alias(&self) -> Option<&'static str> {
        self.help.split_once("(also `")?.1.split('`').next()
    }

    pub fn variable(&self) -> String {
        format!("TAPLINE_{}", self.name.to_uppercase())
    }
}

/// The settings' part of the reference.
pub fn reference() -> String {
    let mut page = String::from(
        "\n## Settings\n\nSee [Settings](settings.md) for where they are read from.\n\n\
         | Setting | Takes | In `tapline.toml` | |\n| --- | --- | --- | --- |\n",
    );
    for Setting { name, kind, project, help } in SETTINGS {
        let takes = match kind {
            Kind::Switch => "true or false".to_owned(),
            Kind::Number(least, most) => format!("{least} to {most}"),
            Kind::Text => "text".to_owned(),
            Kind::Path => "a path".to_owned(),
            Kind::Words | Kind::Arguments | Kind::Lines => "a list".to_owned(),
            Kind::Paths => "a list of paths".to_owned(),
        };
        let project = match project {
            Project::Sets => "yes",
            Project::SwitchesOn => "only to switch on",
            Project::Adds => "only to add to it",
            Project::Never => "no",
            Project::OwnConfigOnly => "no, nor as a flag or a variable",
        };
        writeln!(page, "| `{name}` | {takes} | {project} | {help} |").expect("a String takes any write");
    }
    page
}
