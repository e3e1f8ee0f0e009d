//! The `widemargin` command. Each module imports only from those that follow it here: `commands`,
//! `picture`, `estimator`, `input`, `report`, `output`, `args` and `given`.

mod args;
mod commands;
mod estimator;
mod given;
mod input;
mod output;
mod picture;
mod report;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use crate::args::{Cli, Command};
use crate::commands::{
    cv, evaluate, example, explain, export, importance, inspect, libsvm, plot, predict, train, tune,
};
use crate::output::{advice, interrupt};

fn run(cli: Cli) -> Result<()> {
    interrupt::set_handler()?;
    // Start the pool here, since rayon's lazy start would panic if memory had run out by then.
    if !matches!(cli.command, Command::Inspect(_) | Command::Export(_)) {
        let threads = cli.threads.map_or(0, usize::from);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        pool.build_global().context("cannot start the threads (see --threads)")?;
    }
    match cli.command {
        Command::Train(args) => train::run(args),
        Command::Tune(args) => tune::run(&args),
        Command::Cv(args) => cv::run(&args),
        Command::Plot(args) => plot::run(&args),
        Command::Predict(args) => predict::run(&args),
        Command::Evaluate(args) => evaluate::run(&args),
        Command::Importance(args) => importance::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Export(args) => export::run(&args),
        Command::SvmTrain(args) => libsvm::train::run(&args),
        Command::SvmPredict(args) => libsvm::predict::run(&args),
        Command::Example(args) => example::run(&args),
    }
}

fn main() -> ExitCode {
    let (words, is_libsvm) = args::libsvm::normalise(std::env::args_os().collect());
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
            let advice = advice::for_error(&error).filter(|_| !is_libsvm);
            let advice = advice.map(|advice| format!(" ({advice})")).unwrap_or_default();
            // If stderr is closed too, only the exit code can report the failure.
            let _ = writeln!(io::stderr(), "error: {error:#}{advice}");
            ExitCode::FAILURE
        }
    }
}
