//! The `widemargin` command.

mod advice;
mod args;
mod cells;
mod compat;
mod confusion;
mod cv;
mod data;
mod describe;
mod evaluate;
mod example;
mod explain;
mod export;
mod files;
mod inspect;
mod interrupt;
mod json;
mod picture;
mod predict;
mod residuals;
mod settings;
mod table;
mod targets;
mod terminal;
mod train;
mod trainer;
mod training;
mod tune;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use crate::args::{Cli, Command};

fn run(cli: Cli) -> Result<()> {
    interrupt::set_handler()?;
    // Left to start when it is first needed, the pool would panic if memory had run out by then.
    if !matches!(cli.command, Command::Inspect(_) | Command::Export(_)) {
        let threads = cli.threads.map_or(0, usize::from);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        pool.build_global().context("cannot start the threads (see --threads)")?;
    }
    match cli.command {
        Command::Train(args) => train::run(&args),
        Command::Tune(args) => tune::run(&args),
        Command::Cv(args) => cv::run(&args),
        Command::Plot(args) => picture::run(&args),
        Command::Predict(args) => predict::run(&args),
        Command::Evaluate(args) => evaluate::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Export(args) => export::run(&args),
        Command::SvmTrain(args) => compat::train::run(&args),
        Command::SvmPredict(args) => compat::predict::run(&args),
        Command::Example(args) => example::run(&args),
    }
}

fn main() -> ExitCode {
    let (words, is_libsvm) = compat::args::translated(std::env::args_os().collect());
    let cli = match Cli::try_parse_from(words) {
        Ok(cli) => cli,
        // LIBSVM has one exit code for every failure.
        Err(error) if is_libsvm && error.use_stderr() => {
            let _ = error.print();
            return ExitCode::FAILURE;
        }
        Err(error) => error.exit(),
    };
    match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let advice = advice::for_error(&error)
                .filter(|_| !is_libsvm)
                .map(|advice| format!(" ({advice})"));
            // If stderr is gone too, the exit code is all that can be said.
            let _ = writeln!(io::stderr(), "error: {error:#}{}", advice.unwrap_or_default());
            ExitCode::FAILURE
        }
    }
}
