//! Runs the binary in a scratch folder.

use std::fs;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_widemargin");
/// The smallest training file: one row of each class, in LIBSVM text.
pub const TWO_POINTS: &str = "-1 1:-1\n+1 1:1\n";

/// A scratch folder to run commands in.
pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| fs::write(folder.0.path().join(name), text).unwrap());
        folder
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.piped(BINARY, arguments.split_whitespace())
    }

    /// A script in which `$0` is the binary.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Command {
        self.piped("sh", ["-c", script, BINARY])
    }

    fn piped<'a>(&self, program: &str, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// Standard output and standard error of a command that succeeds.
    pub fn both(&self, arguments: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.run(arguments);
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "{arguments}: {stderr}");
        (stdout, stderr)
    }

    /// Standard output of a command that succeeds and warns of nothing.
    pub fn text(&self, arguments: &str) -> String {
        let (stdout, stderr) = self.both(arguments);
        assert!(stderr.lines().all(is_note), "{arguments}: {stderr}");
        stdout
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json"))).unwrap()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// The texts in `p.svg`, which must be well formed.
    pub fn picture_texts(&self) -> Vec<String> {
        let svg = String::from_utf8(self.read("p.svg")).unwrap();
        let document = roxmltree::Document::parse(&svg).unwrap();
        let texts = document.descendants().filter(|node| node.has_tag_name("text"));
        texts.map(|node| node.text().unwrap_or_default().trim().to_owned()).collect()
    }

    pub fn files(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }
}

/// A folder with `spirals.csv` and `spirals-test.csv`.
pub fn spirals() -> Folder {
    let folder = Folder::with(&[]);
    folder.text("example --save .");
    folder
}

fn is_note(line: &str) -> bool {
    line.starts_with("note: ")
}

/// The one line that a failed command prints, after any notes on a table.
pub fn message(output: Output) -> String {
    let said = String::from_utf8(output.stderr).unwrap();
    let message: String = said.split_inclusive('\n').skip_while(|line| is_note(line)).collect();
    assert!(
        !output.status.success() && message.starts_with("error: ") && message.lines().count() == 1,
        "{message}"
    );
    message
}
