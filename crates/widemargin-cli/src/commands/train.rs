//! `widemargin train`

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use serde_json::json;
use widemargin::{Error, FitOptions, Label, Model, Scale, Solver, Spool, Stop, Witness};

use crate::args::{KernelName, KindName, SolverName, Train};
use crate::estimator::settings;
use crate::estimator::trainer::{Trainer, adjusted};
use crate::estimator::training_set::{ClassWeights, Training};
use crate::estimator::warnings::ClassSizes;
use crate::input::Source;
use crate::output::advice;
use crate::output::files;
use crate::output::json::extended;
use crate::output::table::printable;
use crate::output::terminal::{self, FitBar};
use crate::report::summary::{self as describe, label_json};

/// Beyond this relative gap, finishing the epochs is no assurance.
const ROUGH_GAP: f64 = 0.25;
const CALIBRATION_FOLDS: usize = 5;

/// A model, the rows that it was trained on, and the seconds that took.
type Fitted = (Model, u64, f64);

pub fn run(args: &Train) -> Result<()> {
    let trainer = trainer(args)?;
    let destination = files::destination(&args.output, &[&args.data])?;
    terminal::keep_clear_of(&destination);
    let (model, rows, seconds) =
        if args.stream { stream(args, &trainer)? } else { fit(args, &trainer)? };

    let report = model.report();
    let is_kept = report.stop().is_finished() || args.fitting.accept_unfinished;
    if is_kept {
        files::save(&destination, &model.to_bytes()?)?;
    }
    if args.json {
        terminal::print_json(&extended(
            describe::json(&model, false),
            "fit_seconds",
            Some(seconds),
        ))?;
    } else if is_kept {
        let saved =
            format!("trained on {rows} rows in {seconds:.3} s, saved to {}", args.output.display());
        terminal::print(&format!("{}{saved}\n", describe::summary(&model)))?;
    }
    if report.stop() == Stop::Completed && report.relative_gap().is_some_and(|gap| gap > ROUGH_GAP)
    {
        terminal::warn(
            "this fit may be far from the optimum: scale the features, or use more --epochs or a smaller --batch",
        );
    }
    advice::warn_of_rounding(&report, "--scale standard");
    if !is_kept {
        bail!("{}; no model was saved (--accept-unfinished saves it)", Error::Unfinished(report));
    }
    Ok(())
}

fn trainer(args: &Train) -> Result<Trainer> {
    ensure!(
        args.probabilities || args.roles.group.is_none(),
        "--group serves only the folds of --probabilities; --ignore leaves a column out"
    );
    let trainer = match settings::trainer(&args.fitting, &args.setting.lists(), Scale::None)? {
        Trainer::Svc(svc) if args.stream && args.fitting.kind == KindName::Svc => {
            let can_stream =
                matches!(args.fitting.solver, SolverName::Auto | SolverName::Subgradient);
            ensure!(
                args.setting.kernel == KernelName::Linear,
                "--stream needs the linear kernel: add --kernel linear"
            );
            ensure!(
                !args.probabilities,
                "--probabilities needs cross-validation, which --stream does not allow"
            );
            ensure!(can_stream, "only --solver subgradient can learn with --stream");
            Trainer::Svc(svc.solver(Solver::Subgradient))
        }
        _ if args.stream => bail!("--stream has no meaning for this --type, only for svc"),
        trainer => trainer,
    };
    // An unfinished fit is still reported, so the refusal to save it is made here.
    Ok(adjusted!(trainer, |settings| settings
        .probabilities(args.probabilities)
        .accept_unfinished(true))
    .checked()?)
}

fn stream(args: &Train, trainer: &Trainer) -> Result<Fitted> {
    let Trainer::Svc(svc) = trainer else { bail!("only a classifier can learn from a stream") };
    ensure!(args.layout.index_base.is_none(), "--index-base cannot be used with --stream");
    let source = Source::open(&args.data, &args.layout, &args.roles, false)?;
    ensure!(
        !source.is_table,
        "--stream reads LIBSVM text, and {} is a table, whose columns are known only at its end",
        source.name
    );
    let mut spool = Spool::from_libsvm(source.text, &source.name)?;
    let weights = ClassWeights::new(&args.fitting.class_weight, &[]);
    let sizes = spool.classes().filter(|(class, _)| !weights.leaves_out(class)).collect();
    ClassSizes { sizes, column: None }.warn(None);

    let (start, bar) = (Instant::now(), FitBar::new(true)?);
    let observer = |progress: &_| bar.show(progress);
    let model = weights.apply(FitOptions::new().observer(&observer), |options| {
        svc.fit_spool(&mut spool, options)
    })?;
    Ok((Model::Classifier(model), spool.rows(), start.elapsed().as_secs_f64()))
}

fn fit(args: &Train, trainer: &Trainer) -> Result<Fitted> {
    let training =
        Training::read(&args.data, &args.fitting, (&args.layout, &args.roles), CALIBRATION_FOLDS)?;
    training.warn_of_classes(None);
    let x = training.data.features();
    if args.fitting.scale.is_none() {
        advice::warn_of_ranges(x, training.weights());
    }

    let (start, bar) = (Instant::now(), FitBar::new(true)?);
    let observer = |progress: &_| bar.show(progress);
    let outcome = match trainer {
        Trainer::Svc(svc) => {
            let fit = |options| svc.fit_with(&x, &training.classes, options);
            training.class_weights.apply(training.options(&observer), fit).map(Model::Classifier)
        }
        Trainer::Svr(svr) => Ok(Model::Regressor(svr.fit_with(
            &x,
            training.data.targets()?,
            training.options(&observer),
        )?)),
        Trainer::OneClass(one_class) => {
            Ok(Model::Detector(one_class.fit_with(&x, training.options(&observer))?))
        }
    };
    let seconds = start.elapsed().as_secs_f64();
    drop(bar);
    if let Some(Error::NotSeparable(witness)) =
        outcome.as_ref().err().and_then(|error| error.downcast_ref())
    {
        refuse(witness, &training.classes, args.json.then_some(seconds))?;
    }
    if let Ok(Model::Regressor(model)) = &outcome {
        training.warn_of_wide_tube(model.epsilon().filter(|_| model.nu().is_none()));
    }
    Ok((outcome?, x.rows() as u64, seconds))
}

/// Fails with the proof that there is no hard margin. With the fit's seconds, prints it as JSON too.
fn refuse(witness: &Witness, labels: &[Label], seconds: Option<f64>) -> Result<()> {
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
    let (verdict, remedy) = if witness.width() == 0.0 {
        ("", "")
    } else {
        (
            " by the smallest margin allowed",
            ", or else scale the features or lower --smallest-margin",
        )
    };
    bail!(
        "{positive} and {negative} are not separable{verdict}: {witness}; use a finite C, such as --c 1{remedy}"
    )
}
