//! `widemargin train`: fits one model, saves it and prints its summary.

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use serde_json::json;
use widemargin::{
    Error, Family, FitOptions, Kind, Label, Model, Scale, Solver, Spool, Stop, Trainer, Witness,
    configure,
};

use crate::args::Train;
use crate::estimator::warnings::{self, ClassSizes};
use crate::estimator::{ClassWeights, TrainingSet, settings};
use crate::input::Source;
use crate::output::{ProgressDisplay, extended, files, label_json, printable, terminal};
use crate::report::summary;

/// The subgradient solver gets a warning if it ends its epochs with a relative gap above this.
const ROUGH_GAP: f64 = 0.25;

/// A model, the number of rows that it was trained on, and the seconds that the fit took.
type Fitted = (Model, u64, f64);

pub fn run(args: &Train) -> Result<()> {
    let trainer = trainer(args)?;
    let destination = files::destination(&args.output, &[&args.training.data])?;
    terminal::reserve_stdout_for(&destination);
    let (model, rows, seconds) =
        if args.stream { fit_stream(args, &trainer)? } else { fit_in_memory(args, &trainer)? };

    let report = model.report();
    let is_saved = report.stop().is_finished() || args.training.fit.accept_unfinished;
    if is_saved {
        files::save(&destination, &model.to_bytes()?)?;
    }
    if args.json {
        let summary = summary::json(&model, false);
        terminal::print_json(&extended(summary, "fit_seconds", Some(seconds)))?;
    } else if is_saved {
        let saved =
            format!("trained on {rows} rows in {seconds:.3} s, saved to {}", args.output.display());
        terminal::print(&format!("{}{saved}\n", summary::text(&model)))?;
    }
    let is_rough = report.relative_gap().is_some_and(|gap| gap > ROUGH_GAP);
    if report.stop() == Stop::Completed && is_rough {
        terminal::warn(
            "this fit may be far from the optimum: scale the features, or use more --epochs or a smaller --batch",
        );
    }
    warnings::warn_of_rounding(&report, "--scale standard");
    if !is_saved {
        bail!("{}; no model was saved (--accept-unfinished saves it)", Error::Unfinished(report));
    }
    Ok(())
}

fn trainer(args: &Train) -> Result<Trainer> {
    ensure!(
        args.probabilities || args.training.roles.group.is_none(),
        "--group serves only the folds of --probabilities; --ignore leaves a column out"
    );
    let fit = &args.training.fit;
    let trainer = match settings::trainer(fit, &args.machine.to_grid(), Scale::None)? {
        Trainer::Svc(svc) if args.stream && fit.kind == Kind::Svc => {
            let is_linear = args.machine.kernel == Family::Linear;
            ensure!(is_linear, "--stream needs the linear kernel: add --kernel linear");
            ensure!(
                !args.probabilities,
                "--probabilities needs cross-validation, which --stream does not allow"
            );
            let can_stream = matches!(fit.solver, Solver::Auto | Solver::Subgradient);
            ensure!(can_stream, "only --solver subgradient can learn with --stream");
            Trainer::Svc(svc.solver(Solver::Subgradient))
        }
        _ if args.stream => bail!("--stream has no meaning for this --type, only for svc"),
        trainer => trainer,
    };
    // An unfinished fit must still be reported, so `run` refuses it in the library's place.
    let trainer =
        configure!(trainer, |it| it.probabilities(args.probabilities).accept_unfinished(true));
    Ok(trainer.checked()?)
}

fn fit_stream(Train { training: args, .. }: &Train, trainer: &Trainer) -> Result<Fitted> {
    let Trainer::Svc(svc) = trainer else { bail!("only a classifier can learn from a stream") };
    ensure!(args.reading.index_base.is_none(), "--index-base cannot be used with --stream");
    let source =
        Source::open(&args.data, true)?.detect_format(&args.reading, &args.roles, false)?;
    ensure!(
        !source.is_table,
        "--stream reads LIBSVM text, and {} is a table, whose columns are known only at its end",
        source.name
    );
    let mut spool = Spool::from_libsvm(source.text, &source.name)?;
    let weights = ClassWeights::new(&args.fit.class_weight, &[]);
    let sizes = spool.classes().filter(|(class, _)| !weights.leaves_out(class)).collect();
    ClassSizes { sizes, column: None }.warn(None);

    let (start, bar) = (Instant::now(), ProgressDisplay::for_fit()?);
    let observer = |progress: &_| bar.show_fit(progress);
    let options = FitOptions::new().observer(&observer);
    let model = weights.apply(options, |options| svc.fit_spool(&mut spool, options))?;
    Ok((Model::Classifier(model), spool.rows(), start.elapsed().as_secs_f64()))
}

fn fit_in_memory(args: &Train, trainer: &Trainer) -> Result<Fitted> {
    let training = TrainingSet::read(&args.training, None)?;
    let x = training.data.features();
    if args.training.fit.scale.is_none() {
        warnings::warn_of_ranges(x, training.weights());
    }

    let (start, bar) = (Instant::now(), ProgressDisplay::for_fit()?);
    let observer = |progress: &_| bar.show_fit(progress);
    let options = training.options(&observer);
    let outcome = match trainer {
        Trainer::Svc(svc) => {
            let fit = |options| svc.fit_with(&x, &training.labels, options);
            training.class_weights.apply(training.options(&observer), fit).map(Model::Classifier)
        }
        Trainer::Svr(svr) => {
            Ok(Model::Regressor(svr.fit_with(&x, training.data.targets()?, options)?))
        }
        Trainer::OneClass(one_class) => Ok(Model::Detector(one_class.fit_with(&x, options)?)),
    };
    let seconds = start.elapsed().as_secs_f64();
    drop(bar);
    let error = outcome.as_ref().err().and_then(|error| error.downcast_ref());
    if let Some(Error::NotSeparable(witness)) = error {
        report_not_separable(witness, &training.labels, args.json.then_some(seconds))?;
    }
    if let Ok(Model::Regressor(model)) = &outcome {
        training.warn_of_wide_tube(model.epsilon().filter(|_| model.nu().is_none()));
    }
    Ok((outcome?, x.rows() as u64, seconds))
}

/// Fails with the proof that no hard margin exists. Given `seconds`, it also prints that as JSON.
fn report_not_separable(witness: &Witness, labels: &[Label], seconds: Option<f64>) -> Result<()> {
    // Each side of the witness is a mix of rows. In one-vs-rest, one side may have several classes.
    let label = |point: &[(usize, f64)]| {
        let first = &labels[point.first()?.0];
        point.iter().all(|&(row, _)| labels[row] == *first).then_some(first)
    };
    let classes = [witness.negative(), witness.positive()].map(label);
    if let Some(seconds) = seconds {
        terminal::print_json(&json!({
            "stop": "not_separable",
            "classes": classes.into_iter().flatten().map(label_json).collect::<Vec<_>>(),
            "width": witness.width(),
            "witness": { "negative": witness.negative(), "positive": witness.positive() },
            "fit_seconds": seconds,
        }))?;
    }
    let [negative, positive] = classes.map(|label| {
        label.map_or("the rest".to_owned(), |label| format!("class {}", printable(label)))
    });
    let (mut qualifier, mut remedy) = ("", "");
    if witness.width() != 0.0 {
        qualifier = " by the smallest margin allowed";
        remedy = ", or else scale the features or lower --smallest-margin";
    }
    bail!(
        "{positive} and {negative} are not separable{qualifier}: {witness}; use a finite C, such as --c 1{remedy}"
    )
}
