//! Rewrites the running `tune` command as the `train` command that fits one of its cells.

use clap::parser::ValueSource;
use clap::{Args, CommandFactory};
use widemargin::Cell;

use super::{Cli, MachineFlags, Train};

pub struct TrainCommand {
    /// The words of each flag that the two commands share, with the flag's name.
    flags: Vec<(String, Vec<String>)>,
}

impl TrainCommand {
    pub fn from_arguments() -> Self {
        let matches = Cli::command().get_matches();
        let Some(tune) = matches.subcommand_matches("tune") else {
            return Self { flags: Vec::new() };
        };
        let blank = || clap::Command::new("train");
        let (train, from_cell) =
            (Train::augment_args(blank()), MachineFlags::augment_args(blank()));
        let is_given = |id: &str| {
            tune.ids().any(|it| it == id) && tune.value_source(id) == Some(ValueSource::CommandLine)
        };
        let mut flags = Vec::new();
        for arg in train.get_arguments() {
            let id = arg.get_id().as_str();
            let is_only_for_metric = id == "positive" && !is_given("holdout") && !is_given("test");
            if !is_given(id)
                || is_only_for_metric
                || from_cell.get_arguments().any(|it| it.get_id() == id)
            {
                continue;
            }
            let word = |value: &std::ffi::OsStr| match arg.get_long() {
                None => value.display().to_string(),
                // Without folds to draw, `train` takes no groups, and must only leave their column out.
                Some("group") if !is_given("probabilities") && !is_given("holdout") => {
                    format!("--ignore={}", value.display())
                }
                Some(long) if arg.get_action().takes_values() => {
                    format!("--{long}={}", value.display())
                }
                Some(long) => format!("--{long}"),
            };
            flags.push((id.to_owned(), tune.get_raw(id).into_iter().flatten().map(word).collect()));
        }
        flags.sort_by_key(|(id, _)| id != "data");
        flags.extend(
            (!is_given("scale")).then(|| ("scale".to_owned(), vec!["--scale=auto".to_owned()])),
        );
        Self { flags }
    }

    /// The command, quoted for a shell.
    pub fn for_cell(&self, cell: &Cell) -> String {
        let kernel = cell.kernel();
        let shared = self.flags.iter().filter(|(id, _)| id != "coef0" || kernel.coef0().is_some());
        let settings = [
            ("c", cell.c()),
            ("nu", cell.nu()),
            ("epsilon", cell.epsilon()),
            ("gamma", kernel.gamma()),
            ("degree", kernel.degree().map(f64::from)),
        ];
        let own =
            settings.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
        let words = (shared.flat_map(|(_, words)| words.clone()))
            .chain([format!("--kernel={}", kernel.family().name())])
            .chain(own);
        words.fold("widemargin train".to_owned(), |command, word| {
            format!("{command} {}", quoted(&word))
        })
    }
}

/// Quotes only a flag's value, and only if it needs that.
fn quoted(word: &str) -> String {
    let quote = |text: &str| shlex::try_quote(text).map_or_else(|_| text.to_owned(), String::from);
    match word.split_once('=').filter(|(flag, _)| flag.starts_with("--")) {
        Some((flag, value)) if value.starts_with('-') => format!("{flag}={}", quote(value)),
        Some((flag, value)) => format!("{flag} {}", quote(value)),
        None => quote(word),
    }
}
