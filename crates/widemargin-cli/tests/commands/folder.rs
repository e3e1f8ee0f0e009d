//! Runs the binary in a scratch folder.

use std::fs;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

pub const T: &str = "-1 1:-1\n+1 1:1\n";

/// A scratch folder to run commands in.
pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| fs::write(folder.0.path().join(name), text).unwrap());
        folder
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_widemargin"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// Standard output of a command that succeeds and says nothing else.
    pub fn text(&self, arguments: &str) -> String {
        let Output { status, stdout, stderr } = self.run(arguments);
        assert!(
            status.success() && stderr.is_empty(),
            "{arguments}: {}",
            String::from_utf8_lossy(&stderr)
        );
        String::from_utf8(stdout).unwrap()
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json"))).unwrap()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn files(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }
}

/// The one line that a failed command prints.
pub fn message(output: Output) -> String {
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        !output.status.success() && message.starts_with("error: ") && message.lines().count() == 1,
        "{message}"
    );
    message
}
