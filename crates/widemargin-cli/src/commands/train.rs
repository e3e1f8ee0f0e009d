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
use crate::estimator::{ClassWeights, Purpose, TrainingSet, like, settings, test_set};
use crate::given::Given;
use crate::input::{Data, Recipe, Source, load_model};
use crate::output::{ProgressDisplay, extended, files, label_json, printable, terminal};
use crate::report::summary;

/// The subgradient solver gets a warning if it ends its epochs with a relative gap above this.
const ROUGH_GAP: f64 = 0.25;

struct Fitted {
    model: Model,
    rows: u64,
    seconds: f64,
    test: Option<Data>,
}

pub fn run(mut args: Train) -> Result<()> {
    let like = args.like.as_deref().map(load_model).transpose()?;
    let unused_group = match &like {
        Some(model) => like::take_settings(&mut args, model)?,
        None => None,
    };
    let (args, trainer) = (&args, trainer(&args)?);
    let destination =
        files::destination(&args.output, &test_set::inputs(&args.testing, &args.training)?)?;
    terminal::reserve_stdout_for(&destination);
    let Fitted { mut model, rows, seconds, test } = if args.stream {
        fit_stream(args, &trainer)?
    } else {
        fit_in_memory(args, &trainer, like.as_ref())?
    };
    Recipe::store(&mut model, &args.training, unused_group)?;

    let report = model.report();
    let is_saved = report.stop().is_finished() || args.training.fit.accept_unfinished;
    if is_saved {
        files::save(&destination, &model.to_bytes()?)?;
    }
    let test = test
        .filter(|_| is_saved)
        .map(|data| test_set::evaluate(&model, &data, None, args.positive.as_deref()))
        .transpose()?;
    if args.json {
        let summary = extended(summary::json(&model, false), "fit_seconds", Some(seconds));
        terminal::print_json(&extended(summary, "test", test.map(|test| test.json())))?;
    } else if is_saved {
        terminal::print_with(|out| {
            let (summary, path) = (summary::text(&model), args.output.display());
            writeln!(out, "{summary}trained on {rows} rows in {seconds:.3} s, saved to {path}")?;
            Ok(test_set::write_text(out, test.as_ref())?)
        })?;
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
    let fit = &args.training.fit;
    ensure!(
        args.probabilities || args.testing.holdout.is_some() || args.training.roles.group.is_none(),
        "--group serves only the folds of --probabilities, and --holdout; --ignore leaves a column out"
    );
    ensure!(
        args.positive.is_none() || args.testing.is_given() && fit.kind.is_classification(),
        "--positive has no meaning but for a classifier's --holdout or --test"
    );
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
    let weights =
        ClassWeights::new(&args.fit.class_weight, spool.classes().map(|(class, _)| class));
    let sizes = spool.classes().filter(|(class, _)| !weights.leaves_out(class)).collect();
    ClassSizes { sizes, column: None }.warn(None);

    let (start, bar) = (Instant::now(), ProgressDisplay::for_fit()?);
    let observer = |progress: &_| bar.show_fit(progress);
    let options = FitOptions::new().observer(&observer);
    let model = weights.apply(options, |options| svc.fit_spool(&mut spool, options))?;
    let seconds = start.elapsed().as_secs_f64();
    Ok(Fitted { model: Model::Classifier(model), rows: spool.rows(), seconds, test: None })
}

fn fit_in_memory(args: &Train, trainer: &Trainer, like: Option<&Model>) -> Result<Fitted> {
    let purpose = Purpose::Fit { calibrates: args.probabilities, like };
    let training = TrainingSet::read(&args.training, &args.testing, args.machine.kernel, purpose)?;
    training.positive_class(args.positive.as_deref())?;
    let x = training.data.features();
    if args.training.fit.scale.is_none() && args.machine.kernel != Family::Precomputed {
        warnings::warn_of_ranges(x, training.fit_weights());
    }

    let (start, bar) = (Instant::now(), ProgressDisplay::for_fit()?);
    let observer = |progress: &_| bar.show_fit(progress);
    let options =
        training.options(&observer).given(training.fit_weights(), FitOptions::sample_weights);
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
    Ok(Fitted { model: outcome?, rows: training.rows() as u64, seconds, test: training.test })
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
