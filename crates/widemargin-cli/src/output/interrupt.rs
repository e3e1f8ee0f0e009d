//! Ends the process on Ctrl-C, without leaving a temporary or half-written file behind.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;

use super::{progress, terminal};

/// The exit code that shells report for a command that SIGINT ended.
const INTERRUPTED: i32 = 130;
/// Once its files are replaced, a command has this long to print its report and succeed.
const TIME_TO_FINISH: Duration = Duration::from_secs(1);

pub struct Saving {
    /// The files that Ctrl-C removes.
    pub temporaries: Vec<PathBuf>,
    /// Whether a saved file has taken the place of its destination.
    pub has_replaced: bool,
    /// What Ctrl-C prints, so that the work so far is not lost.
    pub note: Option<String>,
}

static SAVING: Mutex<Saving> =
    Mutex::new(Saving { temporaries: Vec::new(), has_replaced: false, note: None });

/// Delays the handling of Ctrl-C until the guard is dropped.
pub fn defer() -> MutexGuard<'static, Saving> {
    SAVING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes Ctrl-C end the process. If the parent has set SIGINT to be ignored, as a script does for
/// its background jobs, it stays ignored.
pub fn set_handler() -> Result<()> {
    match ctrlc::try_set_handler(exit) {
        Err(ctrlc::Error::MultipleHandlers) => Ok(()),
        outcome => Ok(outcome?),
    }
}

fn exit() {
    let saving = defer();
    for path in &saving.temporaries {
        let _ = std::fs::remove_file(path);
    }
    if saving.has_replaced {
        std::thread::sleep(TIME_TO_FINISH);
    }
    progress::clear();
    if let Some(note) = saving.note.as_ref().filter(|_| !saving.has_replaced) {
        terminal::note(note);
    }
    let remark = if saving.has_replaced { ", after the files were saved" } else { "" };
    let _ = writeln!(io::stderr(), "error: interrupted{remark}");
    std::process::exit(INTERRUPTED);
}
