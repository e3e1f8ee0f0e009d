//! `widemargin tune`: searches a grid by cross-validation, and saves the best model.

use std::io::{self, Write};
use std::path::absolute;
use std::sync::Once;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use widemargin::{Cell, Grid, Metric, Model, Progress, Scale, Scores, Trainer, Tuned, configure};

use super::plot;
use crate::args::Tune;
use crate::args::train_command::TrainCommand;
use crate::estimator::{Purpose, TrainingSet, grid, settings, test_set, warnings};
use crate::input::Recipe;
use crate::output::{ProgressDisplay, extended, files, interrupt, terminal};
use crate::picture::heat_map;
use crate::report::grid::{cell_json, progress_line, write_ranking};
use crate::report::summary;

/// A climb tries about this many settings, so it would not speed up a smaller grid by much.
const MIN_CELLS_TO_CLIMB: usize = 10;
const LONG_SEARCH: &str = "this search will be long: --quick finds about as good a setting many times faster, and --search-time SECONDS sets a limit";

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
    let metric =
        settings::search_metric(&args.scoring, &args.training.fit, args.testing.is_given())?;
    let inputs = test_set::inputs(&args.testing, &args.training)?;
    let destination = files::destination(&args.output, &inputs)?;
    let plot = plot::beside_report(args.plot.as_deref(), &inputs)?;
    terminal::reserve_stdout_for(&destination);
    let is_output = |plot| absolute(plot).ok() == absolute(&args.output).ok();
    ensure!(!args.plot.as_ref().is_some_and(is_output), "--plot and -o name the same file");
    let folds = args.scoring.folds as usize;
    let training = TrainingSet::read(
        &args.training,
        &args.testing,
        args.grid.kernel[0],
        Purpose::Search { folds },
    )?;
    let positive = args.scoring.score.positive.as_deref();
    let grid = settings::base_grid(folds, metric, training.positive_class(positive)?);
    let grid = grid::of_flags(grid, args, &training)?;

    let start = Instant::now();
    let mut result = search(args, &trainer, &training, grid, metric)?;
    let (seconds, rows) = (start.elapsed().as_secs_f64(), training.data.features().rows());
    Recipe::store(&mut result.model, &args.training, None)?;
    let model = result.model.to_bytes()?;
    match plot {
        Some(plot) => {
            let picture = heat_map::draw(&result.scores, &result.best)?;
            files::save_all(&[(&destination, &model), (&plot, picture.as_bytes())])?;
        }
        None => files::save(&destination, &model)?,
    }

    grid::warn_of_failures(&result.scores);
    grid::warn_of_edges(&result.scores, &result.best, &args.grid);
    warnings::warn_of_rounding(&result.model.report(), "--scale standard");
    training.warn_of_wide_tube(result.best.epsilon());
    let evaluate = |data| test_set::evaluate(&result.model, data, None, positive);
    let test = training.test.as_ref().map(evaluate).transpose()?;
    if args.scoring.json {
        let json = json!({
            "metric": result.scores.metric().name(),
            "folds": folds,
            "rows": rows,
            "search_seconds": seconds,
            "cut_short": result.scores.is_cut_short(),
            "best": cell_json(&result.best),
            "cells": result.scores.cells().iter().map(cell_json).collect::<Value>(),
        });
        let json = extended(json, "model", Some(summary::json(&result.model, false)));
        terminal::print_json(&extended(json, "test", test.map(|test| test.json())))
    } else {
        terminal::print_with(|out| {
            result.write_text(out)?;
            let path = args.output.display();
            writeln!(out, "tuned on {rows} rows in {seconds:.3} s, saved to {path}")?;
            Ok(test_set::write_text(out, test.as_ref())?)
        })
    }
}

/// Shows the progress and the best cell so far, which Ctrl-C prints as a command.
fn search(
    args: &Tune,
    trainer: &Trainer,
    training: &TrainingSet,
    grid: Grid,
    metric: Metric,
) -> Result<SearchResult> {
    let is_plain = !args.quick && args.search_time.is_none();
    let bar = if is_plain { ProgressDisplay::for_search()? } else { ProgressDisplay::for_climb()? };
    let (may_advise, advice) = (is_plain && grid.most_cells() >= MIN_CELLS_TO_CLIMB, Once::new());
    let observer = |progress: &Progress| {
        if may_advise && bar.will_be_long(progress) {
            advice.call_once(|| bar.note(LONG_SEARCH));
        }
        bar.show_search(progress)
    };
    let (show, command) = (bar.second_line(), TrainCommand::from_arguments());
    let grid = &grid.on_best(move |cell| {
        let best = format!("the best so far has {}", progress_line(metric, cell));
        interrupt::defer().note = Some(format!("{best}; to train it:\n{}", command.for_cell(cell)));
        show(best);
    });
    let x = training.data.features();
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
        Trainer::OneClass(one_class) => {
            let tuned =
                one_class.tune(&x, &training.is_outlier, grid, training.options(&observer))?;
            SearchResult::new(tuned, Model::Detector)
        }
    })
}
