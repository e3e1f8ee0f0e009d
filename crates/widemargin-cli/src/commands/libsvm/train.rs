//! `widemargin svm-train`: trains or cross-validates with LIBSVM's options, and writes its format.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use widemargin::{
    Error, Family, Folds, Kernel, Kind, Model, Svc, Svr, Trainer, configure, defaults,
};

use super::predictions::{Predictions, accuracy, regression_scores};
use super::training_file::TrainingFile;
use super::{log, nu};
use crate::args::libsvm::SvmTrain;
use crate::estimator::warnings;
use crate::output::{ProgressDisplay, files, terminal};

pub fn run(args: &SvmTrain) -> Result<()> {
    warn_of_ignored_options(args);
    ensure!(args.folds.is_none_or(|folds| folds >= 2), "-v needs at least 2 folds");
    ensure!(args.memory > 0.0, "-m must be positive");
    // Check the settings before any file is opened. The default γ needs the data, so it is 1 here.
    trainer(args, 1)?;
    let mut default_name = args.data.file_name().unwrap_or_default().to_owned();
    default_name.push(".model");
    let path = args.model.clone().unwrap_or(default_name.into());
    let destination =
        args.folds.is_none().then(|| files::destination(&path, &[&args.data])).transpose()?;
    destination.iter().for_each(terminal::reserve_stdout_for);

    let data = TrainingFile::read(&args.data, args.family() == Family::Precomputed)?;
    let trainer = trainer(args, data.largest_index())?;
    let classes = matches!(trainer, Trainer::Svc(_)).then(|| data.classes()).transpose()?;
    let class_weights = class_weights(args, classes.as_deref().unwrap_or_default())?;
    let wanted_nu = args.nu.unwrap_or(defaults::NU);
    let fit = |lines: &[usize]| {
        let bar = if args.quiet { ProgressDisplay::hidden() } else { ProgressDisplay::for_fit()? };
        let attempt = |trainer: &Trainer| {
            data.fit(trainer, lines, &class_weights, &|progress| bar.show_fit(progress))
        };
        let model = match &trainer {
            Trainer::Svc(svc) if args.kind() == Kind::NuSvc => {
                let at = |nu| attempt(&Trainer::Svc(svc.clone().nu(nu)));
                nu::fit_at_nearest_feasible(wanted_nu, args.folds.is_some(), at)?
            }
            _ => attempt(&trainer)?,
        };
        drop(bar);
        warn_of_poor_fit(&model);
        if !args.quiet {
            terminal::print(&log::text(&model, &data, lines, &class_weights)?)?;
        }
        Ok(model)
    };

    match destination {
        Some(destination) => {
            let model = fit(&(0..data.file.labels().len()).collect::<Vec<_>>())?;
            files::save(&destination, model.to_libsvm()?.as_bytes())
        }
        None => cross_validate(args, &data, classes.as_deref(), fit),
    }
}

fn trainer(args: &SvmTrain, largest_index: usize) -> Result<Trainer> {
    let gamma =
        args.gamma.filter(|&gamma| gamma != 0.0).unwrap_or(1.0 / largest_index.max(1) as f64);
    let (degree, coef0) = (args.degree.unwrap_or(defaults::DEGREE), args.coef0.unwrap_or(0.0));
    let kernel = Kernel::from_family(args.family(), gamma, degree, coef0);
    let svc = Svc::new().accept_single_class(true);
    let trainer = Trainer::new(args.kind(), (svc, Svr::new()), args.c, args.nu, args.epsilon);
    // Only a classifier's probabilities change its cross-validated predictions.
    let calibrates =
        args.probabilities == 1 && (args.folds.is_none() || args.kind().is_classification());
    let trainer = configure!(trainer, |settings| {
        settings
            .kernel(kernel)
            .keep_support_vectors(true)
            .probabilities(calibrates)
            .tolerance(args.tolerance)
            .memory((args.memory * f64::from(1 << 20)) as usize)
            .shrinking(args.shrinking == 1)
            .accept_unfinished(true)
    });
    Ok(trainer.checked()?)
}

fn warn_of_ignored_options(args: &SvmTrain) {
    let (kernel, kind) = (('t', args.kernel), ('s', args.kind));
    for (flag, is_given, (setting, value), applies_to) in [
        ('d', args.degree.is_some(), kernel, &[1][..]),
        ('g', args.gamma.is_some(), kernel, &[1, 2, 3]),
        ('r', args.coef0.is_some(), kernel, &[1, 3]),
        ('c', args.c.is_some(), kind, &[0, 3, 4]),
        ('n', args.nu.is_some(), kind, &[1, 2, 4]),
        ('p', args.epsilon.is_some(), kind, &[3]),
        ('w', !args.weights.is_empty(), kind, &[0]),
    ] {
        if is_given && !applies_to.contains(&value) {
            let warning = format!("-{flag} has no effect with -{setting} {value}, and is ignored");
            terminal::warn(&warning);
        }
    }
    if args.folds.is_some() && args.model.is_some() {
        terminal::warn("-v writes no model, so the model's name is ignored");
    }
}

/// Each class's factor on C. If `-w` names a class several times, its factors multiply.
fn class_weights(args: &SvmTrain, classes: &[i64]) -> Result<BTreeMap<i64, f64>> {
    let mut factors = BTreeMap::new();
    for &[label, weight] in args.weights.as_chunks().0.iter().filter(|_| args.kind() == Kind::Svc) {
        ensure!(weight >= 0.0, "-w{label} must not be negative, and is {weight}");
        if weight == 0.0 {
            terminal::warn(&format!("-w{label} 0 leaves that class out of the model"));
        }
        let Some(&class) = classes.iter().find(|&&class| class as f64 == label) else {
            terminal::warn(&format!("no row has the label {label}, so -w{label} is ignored"));
            continue;
        };
        *factors.entry(class).or_insert(1.0) *= weight;
    }
    Ok(factors)
}

/// These are warnings and not errors, since LIBSVM writes a model too and a script expects one.
fn warn_of_poor_fit(model: &Model) {
    if !model.report().stop().is_finished() {
        terminal::warn(&Error::Unfinished(model.report()).to_string());
    }
    warnings::warn_of_rounding(&model.report(), "svm-scale");
    if model.machines().len() == 0 {
        terminal::warn("only one class has any weight, which the model always predicts");
    }
}

fn cross_validate(
    args: &SvmTrain,
    data: &TrainingFile,
    classes: Option<&[i64]>,
    fit: impl Fn(&[usize]) -> Result<Model>,
) -> Result<()> {
    let (x, labels) = (data.file.features(), data.file.labels());
    let wanted = args.folds.unwrap_or_default() as usize;
    if wanted > labels.len() {
        terminal::warn("there are more folds than rows, so each row is a fold");
    }
    let count = wanted.min(labels.len());
    let folds = match classes {
        Some(classes) => Folds::stratified(classes, count, 0)?,
        None => Folds::shuffled(labels.len(), count, 0)?,
    };

    if let Some(classes) = classes.filter(|_| args.kind() == Kind::NuSvc) {
        nu::require_feasible(args.nu.unwrap_or(defaults::NU), classes)?;
    }

    let mut predicted = vec![f64::NAN; labels.len()];
    for (training, test) in folds.iter() {
        let model = match fit(&training) {
            Err(error) if matches!(error.downcast_ref(), Some(Error::MarginCollapsed)) => {
                terminal::warn("a fold has no margin at any nu, so its rows count as errors");
                continue;
            }
            outcome => outcome?,
        };
        let predictions = Predictions::new(&model, x.select(&test), model.has_probabilities())?;
        test.iter().zip(predictions.values).for_each(|(&line, value)| predicted[line] = value);
    }
    terminal::print(&if args.kind().is_regression() {
        let [error, correlation] = regression_scores(labels, &predicted)?;
        format!(
            "Cross Validation Mean squared error = {error}\nCross Validation Squared correlation coefficient = {correlation}\n"
        )
    } else {
        format!("Cross Validation Accuracy = {}%\n", accuracy(labels, &predicted).1)
    })
}
