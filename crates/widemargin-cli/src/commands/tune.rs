//! `widemargin tune`

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use widemargin::{Cell, Grid, Kernel, Model, Scale, Scaling, Scores, Tuned};

use crate::args::{KernelName, KindName, Lists, Numbers, Tune};
use crate::commands::cv::NO_SCORE;
use crate::commands::plot;
use crate::estimator::settings;
use crate::estimator::trainer::{Given, Trainer, adjusted};
use crate::estimator::training_set::Training;
use crate::output::advice;
use crate::output::files;
use crate::output::json::extended;
use crate::output::table::table;
use crate::output::terminal::{self, FitBar};
use crate::picture::heat_map;
use crate::report::grid::{self as cells, Axis, merit};
use crate::report::summary as describe;

const USUAL_NU: [f64; 7] = [0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7];
/// How many of the best cells are listed.
const LEADERS: usize = 5;

pub struct Found {
    pub model: Model,
    pub scores: Scores,
    pub best: Cell,
}

impl Found {
    pub fn new<M>(tuned: Tuned<M>, erase: fn(M) -> Model) -> Self {
        let best = tuned.best().clone();
        let (model, scores) = tuned.into_parts();
        Self { model: erase(model), scores, best }
    }

    /// The best few cells, and the model.
    pub fn text(&self) -> String {
        let Self { model, scores, best } = self;
        let axes = Axis::varied(scores.cells());
        let mut others: Vec<_> =
            scores.cells().iter().filter_map(|cell| Some((merit(scores, cell)?, cell))).collect();
        others.retain(|(_, cell)| axes.iter().any(|axis| axis.place(cell) != axis.place(best)));
        others.sort_by(|a, b| b.0.total_cmp(&a.0));

        let header = axes
            .iter()
            .map(|axis| axis.name)
            .chain([cells::metric_name(scores.metric()), "spread"]);
        let line = |cell: &Cell| {
            let figures = [cell.mean().map(cells::score), cell.spread().map(cells::rough)]
                .into_iter()
                .flatten();
            axes.iter().map(|axis| axis.text(cell)).chain(figures).collect()
        };
        let leaders =
            [best].into_iter().chain(others.into_iter().map(|(_, cell)| cell)).take(LEADERS);
        let lines: Vec<Vec<String>> =
            [header.map(String::from).collect()].into_iter().chain(leaders.map(line)).collect();
        format!(
            "{}\nthe best of {} settings has {}\n{}",
            table(&lines),
            scores.cells().len(),
            cells::verdict(scores, best),
            describe::summary(model)
        )
    }
}

pub fn run(args: &Tune) -> Result<()> {
    let trainer = settings::trainer(&args.fitting, &args.lists, Scale::Auto)?;
    let trainer =
        adjusted!(trainer, |settings| settings.probabilities(args.probabilities)).checked()?;
    ensure!(args.fitting.kind != KindName::OneClass, NO_SCORE);
    let destination = files::destination(&args.output, &[&args.data])?;
    let plot =
        args.plot.as_deref().map(|path| plot::destination(path, &[&args.data])).transpose()?;
    plot.iter().chain([&destination]).for_each(terminal::keep_clear_of);
    let same_place = |plot: &std::path::Path| {
        std::path::absolute(plot).ok() == std::path::absolute(&args.output).ok()
    };
    ensure!(!args.plot.as_deref().is_some_and(same_place), "--plot and -o name the same file");
    let folds = args.scoring.folds as usize;
    let training = Training::read(&args.data, &args.fitting, (&args.layout, &args.roles), folds)?;
    training.warn_of_classes(Some(folds));

    let unit =
        if matches!(trainer, Trainer::Svr(_)) { unit(training.data.targets()?) } else { 1.0 };
    let start = Instant::now();
    let found = search(&trainer, &training, &grid(args, unit))?;
    let (seconds, rows) = (start.elapsed().as_secs_f64(), training.data.features().rows());
    let model = found.model.to_bytes()?;
    match plot {
        Some(plot) => {
            let picture = heat_map::heat_map(&found.scores, &found.best)?;
            files::save_all(&[(&destination, &model), (&plot, picture.as_bytes())])?;
        }
        None => files::save(&destination, &model)?,
    }

    warn_of_failures(&found.scores);
    warn_of_edges(&found, &args.lists);
    advice::warn_of_rounding(&found.model.report(), "--scale standard");
    training.warn_of_wide_tube(found.best.epsilon());
    if args.scoring.json {
        let json = json!({
            "metric": found.scores.metric().name(),
            "folds": folds,
            "rows": rows,
            "search_seconds": seconds,
            "best": cells::json(&found.best),
            "cells": found.scores.cells().iter().map(cells::json).collect::<Value>(),
        });
        terminal::print_json(&extended(json, "model", Some(describe::json(&found.model, false))))
    } else {
        terminal::print(&format!(
            "{}tuned on {rows} rows in {seconds:.3} s, saved to {}\n",
            found.text(),
            args.output.display()
        ))
    }
}

/// A regression's C and ε are in the targets' units. This is the power of four that the usual ones need.
fn unit(targets: &[f64]) -> f64 {
    let spread = Scaling::new(Scale::Standard, targets.as_chunks::<1>().0, None).ok().flatten();
    let spread = spread.and_then(|scaling| scaling.columns().next()).map_or(1.0, |(.., unit)| unit);
    4_f64.powf((spread / spread.clamp(0.5, 16.0)).log(4.0).round())
}

fn grid(Tune { scoring, lists, fitting, .. }: &Tune, unit: f64) -> Grid {
    let given = |list: &[Numbers]| (!list.is_empty()).then(|| settings::values(list));
    let is_by_nu = fitting.kind == KindName::NuSvc;
    let kernels = |&name: &KernelName| match name {
        KernelName::Rbf if lists.gamma.is_empty() && lists.sigma.is_empty() => {
            Grid::USUAL_GAMMA.map(Kernel::rbf).to_vec()
        }
        _ => vec![settings::kernel(name, fitting, lists)],
    };
    cells::grid(scoring)
        .kernels(lists.kernel.iter().flat_map(kernels))
        .given(
            given(&lists.c).or((!is_by_nu).then(|| Grid::USUAL_C.map(|c| unit * c).to_vec())),
            Grid::c,
        )
        .given(given(&lists.nu).or(is_by_nu.then(|| USUAL_NU.to_vec())), Grid::nu)
        .given(given(&lists.gamma), Grid::gamma)
        .given(given(&lists.sigma), Grid::sigma)
        .given(
            given(&lists.epsilon).or((fitting.kind == KindName::Svr).then(|| vec![unit / 10.0])),
            Grid::epsilon,
        )
        .given((!lists.degree.is_empty()).then(|| lists.degree.clone()), Grid::degree)
}

fn search(trainer: &Trainer, training: &Training, grid: &Grid) -> Result<Found> {
    let (x, bar) = (training.data.features(), FitBar::for_search()?);
    let observer = |progress: &_| bar.count(progress);
    Ok(match trainer {
        Trainer::Svc(svc) => {
            let tune = |options| svc.tune(&x, &training.classes, grid, options);
            Found::new(
                training.class_weights.apply(training.options(&observer), tune)?,
                Model::Classifier,
            )
        }
        Trainer::Svr(svr) => Found::new(
            svr.tune(&x, training.data.targets()?, grid, training.options(&observer))?,
            Model::Regressor,
        ),
        Trainer::OneClass(_) => bail!(NO_SCORE),
    })
}

fn warn_of_failures(scores: &Scores) {
    let mut counts: BTreeMap<(String, bool), usize> = BTreeMap::new();
    for (failure, cell) in scores.cells().iter().filter_map(|cell| Some((cell.failure()?, cell))) {
        *counts.entry((failure.to_string(), cell.mean().is_some())).or_default() += 1;
    }
    for ((failure, has_score), count) in counts {
        let fate = if has_score { "scored all the same" } else { "passed over" };
        terminal::warn(&format!(
            "in {count} of the {} settings {failure}: {fate}",
            scores.cells().len()
        ));
    }
}

/// Warns where the score is still rising as the grid ends.
fn warn_of_edges(Found { scores, best, .. }: &Found, lists: &Lists) {
    for axis in Axis::varied(scores.cells()).into_iter().filter(|axis| axis.name != "kernel") {
        let Some(own) = axis.place(best) else { continue };
        let places: Vec<f64> = axis.places(scores.cells()).into_iter().flatten().collect();
        let is_largest = match places[..] {
            [least, _, ..] if own == least => false,
            [_, .., most] if own == most => true,
            _ => continue,
        };
        let has_no_beyond = matches!(
            (axis.name, own),
            ("C", f64::INFINITY) | ("epsilon", 0.0) | ("nu" | "degree", 1.0)
        );
        let is_matched = |cell: &Cell| {
            axis.place(cell) != Some(own) && merit(scores, cell) >= merit(scores, best)
        };
        if has_no_beyond || scores.cells().iter().any(is_matched) {
            continue;
        }
        // σ falls as γ rises.
        let (name, is_largest) = match axis.name {
            "gamma" if !lists.sigma.is_empty() => ("sigma", !is_largest),
            name => (name, is_largest),
        };
        terminal::warn(&format!(
            "the best {name} is at the end of its list, so a better one may lie beyond (add {} values to --{})",
            if is_largest { "larger" } else { "smaller" },
            name.to_lowercase()
        ));
    }
}
