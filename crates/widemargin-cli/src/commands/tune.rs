//! `widemargin tune`: searches a grid by cross-validation, and saves the best model.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::absolute;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use widemargin::{
    Cell, Family, Grid, Kernel, Kind, Model, Scale, Scaling, Scores, Trainer, Tuned, configure,
};

use super::cv::ONE_CLASS_HAS_NO_SCORE;
use super::plot;
use crate::args::{GridFlags, Numbers, Tune};
use crate::estimator::{TrainingSet, settings, warnings};
use crate::given::Given;
use crate::output::{ProgressDisplay, extended, files, terminal};
use crate::picture::heat_map;
use crate::report::grid::{GridAxis, cell_json, signed_score, write_ranking};
use crate::report::summary;

const DEFAULT_NU_GRID: [f64; 7] = [0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7];

pub struct SearchResult {
    pub model: Model,
    scores: Scores,
    best: Cell,
}

impl SearchResult {
    pub fn new<M>(tuned: Tuned<M>, into_model: fn(M) -> Model) -> Self {
        let best = tuned.best().clone();
        let (model, scores) = tuned.into_parts();
        Self { model: into_model(model), scores, best }
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        write_ranking(out, &self.scores, &self.best)?;
        write!(out, "{}", summary::text(&self.model))
    }
}

pub fn run(args: &Tune) -> Result<()> {
    let trainer = settings::trainer(&args.training.fit, &args.grid, Scale::Auto)?;
    let trainer =
        configure!(trainer, |settings| settings.probabilities(args.probabilities)).checked()?;
    ensure!(args.training.fit.kind != Kind::OneClass, ONE_CLASS_HAS_NO_SCORE);
    let destination = files::destination(&args.output, &[&args.training.data])?;
    let open_plot = |path| plot::destination(path, &[&args.training.data]);
    let plot = args.plot.as_deref().map(open_plot).transpose()?;
    plot.iter().chain([&destination]).for_each(terminal::reserve_stdout_for);
    let is_output = |plot| absolute(plot).ok() == absolute(&args.output).ok();
    ensure!(!args.plot.as_ref().is_some_and(is_output), "--plot and -o name the same file");
    let folds = args.scoring.folds as usize;
    let training = TrainingSet::read(&args.training, Some(folds))?;

    let is_regression = args.training.fit.kind.is_regression();
    let unit = if is_regression { target_unit(training.data.targets()?) } else { 1.0 };
    let start = Instant::now();
    let result = search(&trainer, &training, &grid(args, unit))?;
    let (seconds, rows) = (start.elapsed().as_secs_f64(), training.data.features().rows());
    let model = result.model.to_bytes()?;
    match plot {
        Some(plot) => {
            let picture = heat_map::draw(&result.scores, &result.best)?;
            files::save_all(&[(&destination, &model), (&plot, picture.as_bytes())])?;
        }
        None => files::save(&destination, &model)?,
    }

    warn_of_failures(&result.scores);
    warn_of_edges(&result, &args.grid);
    warnings::warn_of_rounding(&result.model.report(), "--scale standard");
    training.warn_of_wide_tube(result.best.epsilon());
    if args.scoring.json {
        let json = json!({
            "metric": result.scores.metric().name(),
            "folds": folds,
            "rows": rows,
            "search_seconds": seconds,
            "best": cell_json(&result.best),
            "cells": result.scores.cells().iter().map(cell_json).collect::<Value>(),
        });
        terminal::print_json(&extended(json, "model", Some(summary::json(&result.model, false))))
    } else {
        terminal::print_with(|out| {
            result.write_text(out)?;
            let path = args.output.display();
            Ok(writeln!(out, "tuned on {rows} rows in {seconds:.3} s, saved to {path}")?)
        })
    }
}

/// The power of four by which to multiply the default C and ε of a regression, which are in the
/// targets' units. It is about 1 if their standard deviation is between 0.5 and 16.
fn target_unit(targets: &[f64]) -> f64 {
    let spread = Scaling::new(Scale::Standard, targets.as_chunks::<1>().0, None).ok().flatten();
    let spread = spread.and_then(|scaling| scaling.columns().next()).map_or(1.0, |(.., unit)| unit);
    4_f64.powf((spread / spread.clamp(0.5, 16.0)).log(4.0).round())
}

/// The grid of the flags, with the default list for each hyperparameter that they leave out.
fn grid(args: &Tune, unit: f64) -> Grid {
    let (flags, fit) = (&args.grid, &args.training.fit);
    let given = |list: &[Numbers]| (!list.is_empty()).then(|| settings::values(list));
    let kernels = |&family: &Family| match family {
        Family::Rbf if flags.gamma.is_empty() && flags.sigma.is_empty() => {
            Grid::USUAL_GAMMA.map(Kernel::rbf).to_vec()
        }
        _ => vec![settings::kernel(family, fit, flags)],
    };
    let default_c = (fit.kind != Kind::NuSvc).then(|| Grid::USUAL_C.map(|c| unit * c).to_vec());
    let default_nu = (fit.kind == Kind::NuSvc).then(|| DEFAULT_NU_GRID.to_vec());
    let default_epsilon = (fit.kind == Kind::Svr).then(|| vec![unit / 10.0]);
    settings::base_grid(&args.scoring)
        .kernels(flags.kernel.iter().flat_map(kernels))
        .given(given(&flags.c).or(default_c), Grid::c)
        .given(given(&flags.nu).or(default_nu), Grid::nu)
        .given(given(&flags.gamma), Grid::gamma)
        .given(given(&flags.sigma), Grid::sigma)
        .given(given(&flags.epsilon).or(default_epsilon), Grid::epsilon)
        .given((!flags.degree.is_empty()).then(|| flags.degree.clone()), Grid::degree)
}

fn search(trainer: &Trainer, training: &TrainingSet, grid: &Grid) -> Result<SearchResult> {
    let (x, bar) = (training.data.features(), ProgressDisplay::for_search()?);
    let observer = |progress: &_| bar.show_search(progress);
    Ok(match trainer {
        Trainer::Svc(svc) => {
            let tune = |options| svc.tune(&x, &training.labels, grid, options);
            let tuned = training.class_weights.apply(training.options(&observer), tune)?;
            SearchResult::new(tuned, Model::Classifier)
        }
        Trainer::Svr(svr) => {
            let tuned =
                svr.tune(&x, training.data.targets()?, grid, training.options(&observer))?;
            SearchResult::new(tuned, Model::Regressor)
        }
        Trainer::OneClass(_) => bail!(ONE_CLASS_HAS_NO_SCORE),
    })
}

fn warn_of_failures(scores: &Scores) {
    let mut counts: BTreeMap<(String, bool), usize> = BTreeMap::new();
    for (failure, cell) in scores.cells().iter().filter_map(|cell| Some((cell.failure()?, cell))) {
        *counts.entry((failure.to_string(), cell.mean().is_some())).or_default() += 1;
    }
    for ((failure, has_score), count) in counts {
        let fate = if has_score { "scored all the same" } else { "passed over" };
        let cells = scores.cells().len();
        terminal::warn(&format!("in {count} of the {cells} settings {failure}: {fate}"));
    }
}

/// Warns if the best cell is at the end of an axis, and better than every cell before that end.
fn warn_of_edges(SearchResult { scores, best, .. }: &SearchResult, flags: &GridFlags) {
    for axis in GridAxis::varied(scores.cells()).into_iter().filter(|axis| axis.name != "kernel") {
        let Some(best_value) = axis.of(best) else { continue };
        let values: Vec<f64> = axis.distinct_values(scores.cells()).into_iter().flatten().collect();
        let is_largest = match values[..] {
            [least, _, ..] if best_value == least => false,
            [_, .., most] if best_value == most => true,
            _ => continue,
        };
        let is_at_limit = matches!(
            (axis.name, best_value),
            ("C", f64::INFINITY) | ("epsilon", 0.0) | ("nu" | "degree", 1.0)
        );
        let is_as_good = |cell: &Cell| {
            axis.of(cell) != Some(best_value)
                && signed_score(scores, cell) >= signed_score(scores, best)
        };
        if is_at_limit || scores.cells().iter().any(is_as_good) {
            continue;
        }
        // σ falls as γ rises.
        let (name, is_largest) = match axis.name {
            "gamma" if !flags.sigma.is_empty() => ("sigma", !is_largest),
            name => (name, is_largest),
        };
        terminal::warn(&format!(
            "the best {name} is at the end of its list, so a better one may lie beyond (add {} values to --{})",
            if is_largest { "larger" } else { "smaller" },
            name.to_lowercase()
        ));
    }
}
