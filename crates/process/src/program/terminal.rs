//! A pseudo-terminal for the program's output alone.
//!
//! The program keeps the real terminal for its input and stays in the foreground process group, so keys, password
//! prompts, Ctrl-C and Ctrl-Z work with no help from us. It only has to find a terminal where it writes.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{
    InputModes, LocalModes, OptionalActions, OutputModes, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize,
};

/// The end that we read, and the end that the program writes to.
pub(super) fn open_like(real: &File) -> io::Result<(File, OwnedFd)> {
    let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
    grantpt(&ours)?;
    unlockpt(&ours)?;
    let theirs =
        rustix::fs::open(ptsname(&ours, Vec::new())?, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    let mut modes = tcgetattr(real)?;
    // The real terminal does that, to the bytes as they were written.
    modes.output_modes.remove(OutputModes::OPOST);
    tcsetattr(&theirs, OptionalActions::Now, &modes)?;
    tcsetwinsize(&theirs, tcgetwinsize(real)?)?;
    Ok((ours.into(), theirs))
}

/// Says whether the size had changed.
pub(super) fn copy_size(real: &File, ours: &File) -> bool {
    match (tcgetwinsize(real), tcgetwinsize(ours)) {
        (Ok(size), Ok(old)) if (size.ws_row, size.ws_col) != (old.ws_row, old.ws_col) => {
            tcsetwinsize(ours, size).is_ok()
        }
        _ => false,
    }
}

/// curses sets how keys are read on the terminal that it writes to.
pub(super) struct KeyModes(Option<(InputModes, LocalModes)>);

impl KeyModes {
    pub(super) fn of(ours: &File) -> Self {
        Self(tcgetattr(ours).ok().map(|modes| (modes.input_modes, modes.local_modes)))
    }

    pub(super) fn pass_on(&mut self, ours: &File, real: &File) {
        let Some(Ok(mut modes)) = self.0.map(|_| tcgetattr(ours)) else { return };
        if self.0.replace((modes.input_modes, modes.local_modes)) != self.0
            && let Ok(before) = tcgetattr(real)
        {
            modes.output_modes = before.output_modes;
            let _ = tcsetattr(real, OptionalActions::Now, &modes);
        }
    }
}
