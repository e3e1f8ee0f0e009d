//! `widemargin cv`

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use widemargin::Scale;

use crate::args::{Cv, KindName};
use crate::estimator::settings;
use crate::estimator::trainer::Trainer;
use crate::estimator::training_set::Training;
use crate::output::advice;
use crate::output::terminal::{self, FitBar};
use crate::report::grid as cells;

pub const NO_SCORE: &str = "a one-class machine has no labels to be scored by";

pub fn run(args: &Cv) -> Result<()> {
    let trainer =
        settings::trainer(&args.fitting, &args.setting.lists(), Scale::None)?.checked()?;
    ensure!(args.fitting.kind != KindName::OneClass, NO_SCORE);
    let folds = args.scoring.folds as usize;
    let training = Training::read(&args.data, &args.fitting, (&args.layout, &args.roles), folds)?;
    training.warn_of_classes(Some(folds));
    let (x, grid) = (training.data.features(), cells::grid(&args.scoring));
    if args.fitting.scale.is_none() {
        advice::warn_of_ranges(x, training.weights());
    }

    let (start, bar) = (Instant::now(), FitBar::for_search()?);
    let observer = |progress: &_| bar.count(progress);
    let scores = match &trainer {
        Trainer::Svc(svc) => {
            training.class_weights.apply(training.options(&observer), |options| {
                svc.cross_validate(&x, &training.classes, &grid, options)
            })?
        }
        Trainer::Svr(svr) => {
            svr.cross_validate(&x, training.data.targets()?, &grid, training.options(&observer))?
        }
        Trainer::OneClass(_) => bail!(NO_SCORE),
    };
    drop(bar);

    let cell = &scores.cells()[0];
    training.warn_of_wide_tube(cell.epsilon());
    if args.scoring.json {
        let mut json = cells::json(cell);
        json["metric"] = scores.metric().name().into();
        json["folds"] = folds.into();
        json["rows"] = x.rows().into();
        json["search_seconds"] = start.elapsed().as_secs_f64().into();
        terminal::print_json(&json)?;
    } else if cell.mean().is_some() {
        let each: Vec<String> =
            cell.scores().iter().map(|score| score.map_or("-".to_owned(), cells::score)).collect();
        terminal::print(&format!(
            "{}\nby fold: {}\n",
            cells::verdict(&scores, cell),
            each.join(" ")
        ))?;
    }
    match cell.failure() {
        Some(failure) if cell.mean().is_none() => {
            bail!("there is no score: in some fold, {failure}")
        }
        Some(failure) => terminal::warn(&format!("in some fold, {failure}")),
        None => {}
    }
    Ok(())
}
