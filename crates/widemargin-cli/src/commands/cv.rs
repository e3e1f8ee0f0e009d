//! `widemargin cv`: scores one setting by cross-validation.

use std::time::Instant;

use anyhow::{Result, ensure};
use widemargin::{Scale, Trainer};

use crate::args::{Cv, TestFlags};
use crate::estimator::{Purpose, TrainingSet, settings, warnings};
use crate::output::{ProgressDisplay, or_dash, score, terminal};
use crate::report::grid::{cell_json, score_line};

pub fn run(args: &Cv) -> Result<()> {
    let (fit, folds) = (&args.training.fit, args.scoring.folds as usize);
    let trainer = settings::trainer(fit, &args.machine.to_grid(), Scale::None)?.checked()?;
    let metric = settings::search_metric(&args.scoring, fit, false)?;
    let training = TrainingSet::read(
        &args.training,
        &TestFlags::default(),
        args.machine.kernel,
        Purpose::Search { folds },
    )?;
    let positive = training.positive_class(args.scoring.score.positive.as_deref())?;
    let grid = settings::base_grid(folds, metric, positive);
    let x = training.data.features();
    if fit.scale.is_none() {
        warnings::warn_of_ranges(x, training.fit_weights());
    }

    let (start, bar) = (Instant::now(), ProgressDisplay::for_search()?);
    let observer = |progress: &_| bar.show_search(progress);
    let scores = match &trainer {
        Trainer::Svc(svc) => {
            let run = |options| svc.cross_validate(&x, &training.labels, &grid, options);
            training.class_weights.apply(training.options(&observer), run)?
        }
        Trainer::Svr(svr) => {
            svr.cross_validate(&x, training.data.targets()?, &grid, training.options(&observer))?
        }
        Trainer::OneClass(one_class) => one_class.cross_validate(
            &x,
            &training.is_outlier,
            &grid,
            training.options(&observer),
        )?,
    };
    drop(bar);

    let cell = &scores.cells()[0];
    training.warn_of_wide_tube(cell.epsilon());
    if args.scoring.json {
        let mut json = cell_json(cell);
        json["metric"] = scores.metric().name().into();
        json["folds"] = folds.into();
        json["rows"] = x.rows().into();
        json["search_seconds"] = start.elapsed().as_secs_f64().into();
        terminal::print_json(&json)?;
    } else if cell.mean().is_some() {
        let each: Vec<_> = cell.scores().iter().map(|fold| or_dash(fold.map(score))).collect();
        terminal::print(&format!("{}\nby fold: {}\n", score_line(&scores, cell), each.join(" ")))?;
    }
    if let Some(failure) = cell.failure() {
        ensure!(cell.mean().is_some(), "there is no score: in some fold, {failure}");
        terminal::warn(&format!("in some fold, {failure}"));
    }
    Ok(())
}
