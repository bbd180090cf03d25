//! Running a program behind the proxy, with its output and all that its preloads tell on the timeline.

mod link;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use clap::{Arg, ArgMatches};
use serde::de::IgnoredAny;
use serde_json::json;
use tapline_model::{Code, Context, Error, Result};
use tapline_net::proxy::Front;
use tapline_net::{Listener, Serving};
use tapline_process::environment::has_own_otlp_endpoint;
use tapline_process::{CheckedPaths, Ended, OtlpReceiver, Program, Setup, Watcher};
use tokio::task::JoinHandle;

use self::link::Link;
use crate::platform::linger;
use crate::session::Session;
use crate::settings::Resolved;

const LOOK_FOR_SURVIVORS: Duration = Duration::from_millis(500);

/// A program that is running, with all that watches it.
pub struct Watched {
    program: Program,
    link: JoinHandle<()>,
    /// A copy of the front's socket, for whatever outlasts the program.
    socket: std::net::TcpListener,
    _listening: (Serving, Option<OtlpReceiver>),
}

pub fn command(command: clap::Command) -> clap::Command {
    let words = Arg::new("command").value_name("COMMAND").required(true).num_args(1..).trailing_var_arg(true);
    command.arg(words.value_parser(clap::value_parser!(OsString)).help("The program and its arguments, after --"))
}

/// Ends this process as the program ends.
pub async fn run(resolved: Resolved, matches: &ArgMatches) -> Result<()> {
    let session = Arc::new(Session::new(resolved));
    if let Some((socket, pids)) = linger::taken_over() {
        return serve_survivors(session, &socket.or_code(Code::Internal, "cannot take over the port")?, &pids).await;
    }
    let mut words = matches.get_many::<OsString>("command").into_iter().flatten();
    let mut command = tapline_engine::typed_program(words.next().expect("clap requires one"));
    command.args(words);
    let program = command.get_program().to_owned();
    let watched = match Watched::start(&session, Setup { command, is_quiet: false }, None).await? {
        Ok(watched) => watched,
        Err(error) => {
            eprintln!("! cannot run {}: {error}", program.display());
            session.close().await;
            // As a shell has them.
            std::process::exit(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
        }
    };
    let (ended, socket) = watched.wait().await?;
    session.close().await;
    linger::start(socket, &ended.survivors);
    tapline_process::end_like(ended.status)
}

/// Until the processes that a program left running have ended.
async fn serve_survivors(session: Arc<Session>, socket: &std::net::TcpListener, pids: &[u32]) -> Result<()> {
    let has_daemon = !session.resolved.no_daemon;
    let attachment = if has_daemon { session.attach().await.ok().flatten() } else { None };
    let (front, _serving) = front(&session, socket, "program".into(), None)?;
    let (mut link, (_nothing, batches)) = (Link::new(session, front, None), tokio::sync::mpsc::unbounded_channel());
    if let Some(attachment) = attachment {
        link.take_up(attachment);
    }
    if has_daemon {
        tokio::spawn(link.run(batches));
    }
    while tapline_process::are_running(pids) {
        tokio::time::sleep(LOOK_FOR_SURVIVORS).await;
    }
    Ok(())
}

impl Watched {
    /// The inner error is the system's, for a program that it cannot start.
    /// `proving` has the changed lines, if it is started for a proof.
    pub async fn start(
        session: &Arc<Session>,
        mut setup: Setup,
        proving: Option<CheckedPaths>,
    ) -> Result<std::io::Result<Self>> {
        let Resolved { home, identity, .. } = &session.resolved;
        // As an operation, so that policy and the audit log apply. It starts the daemon too.
        session.ask::<IgnoredAny>("proxy_start", json!({})).await?;
        let attachment = session.attach().await?;
        let attachment = attachment.ok_or_else(|| Error::new(Code::Daemon, "the daemon stopped").hint("try again"))?;
        let flows = if proving.is_some() { identity.project.clone() } else { identity.project.join("tapline") };
        let checked = proving.unwrap_or_else(|| attachment.checked.clone());
        let (watcher, batches) =
            Watcher::start(&home.folder("run")?, &identity.project, &identity.working_directory, checked)
                .or_code(Code::Storage, "cannot make a folder for the program's reports")?;

        let socket = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).or_code(Code::Internal, "cannot listen")?;
        let has_own_endpoint = has_own_otlp_endpoint(&identity.variables, &identity.working_directory);
        let otlp = (!has_own_endpoint).then(|| OtlpReceiver::start(&watcher)).transpose()?;
        let name = Path::new(setup.command.get_program()).file_stem().unwrap_or_default();
        let (front, serving) =
            front(session, &socket, name.to_string_lossy().into_owned(), otlp.as_ref().map(OtlpReceiver::port))?;

        let mut variables = identity.proxy_variables(home, &serving.url("http"))?;
        variables.report_to(watcher.spool());
        variables.cover_if_exists(&flows);
        if let Some(otlp) = &otlp {
            variables.export_to(&otlp.url(), &identity.variables);
        }
        variables.apply(&mut setup.command, &identity.variables);
        let mut link = Link::new(session.clone(), front, Some(watcher.clone()));
        link.take_up(attachment);
        let program = match Program::start(setup, &watcher) {
            Ok(program) => program,
            Err(error) => return Ok(Err(error)),
        };
        Ok(Ok(Self { program, link: tokio::spawn(link.run(batches)), socket, _listening: (serving, otlp) }))
    }

    pub fn pid(&self) -> Option<u32> {
        self.program.pid()
    }

    /// Returns once its end is on the timeline.
    pub async fn wait(self) -> Result<(Ended, std::net::TcpListener)> {
        let ended = self.program.wait().await.or_code(Code::Internal, "cannot wait for the program")?;
        let _ = self.link.await;
        Ok((ended, self.socket))
    }
}

fn front(
    session: &Session,
    socket: &std::net::TcpListener,
    command: String,
    otlp_port: Option<u16>,
) -> Result<(Arc<Front>, Serving)> {
    let listener = socket.try_clone().and_then(Listener::adopt).or_code(Code::Internal, "cannot listen")?;
    let (home, identity) = (session.resolved.home.clone(), session.resolved.identity.clone());
    Ok(Front::start(listener, command, otlp_port, move |host| identity.own_proxy(&home, host).ok()))
}
