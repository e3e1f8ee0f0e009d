//! `widemargin importance`: ranks the columns by how much a score suffers when each is shuffled.

use anyhow::{Context, Result, ensure};
use widemargin::{Error, Family, Features, Metric, permutation_importance};

use super::plot;
use crate::args::{Importance, ModelAndData};
use crate::estimator::settings;
use crate::input::{Data, Truth, load_model};
use crate::output::{ProgressDisplay, files, terminal};
use crate::picture::bar_chart;
use crate::report::grid::metric_name;
use crate::report::importance::{ImportanceReport, column_name};

pub fn run(args: &Importance) -> Result<()> {
    let ModelAndData { model, data, json, reading } = &args.input;
    let plot = plot::beside_report(args.plot.as_deref(), &[model, data])?;
    let (model, normal, positive) =
        (load_model(model)?, args.normal.as_deref(), args.score.positive.as_deref());
    let metric = settings::metric(&args.score, model.kind(), false)?;
    Truth::check_flags(&model, normal, positive)?;
    ensure!(
        model.kernel().family() != Family::Precomputed,
        "a precomputed kernel has no columns to rank"
    );
    ensure!(
        metric != Metric::LogLoss || model.has_probabilities() && model.kind().is_classification(),
        "log loss needs a classifier that was trained with --probabilities"
    );
    let data = Data::for_model(&model, data, reading, true)?;
    let (x, truth) = (data.features(), Truth::new(&model, &data, normal, positive)?);

    let score = |x: Features<'_>| {
        Ok::<_, Error>(truth.evaluate(&model, x, metric.needs_scores())?.score(metric))
    };
    let repeats = usize::from(args.repeats);
    let shuffles = repeats * widemargin::Importance::varying_columns(x)?.len();
    let baseline = score(x)?.with_context(|| {
        format!("{} is undefined for this model on these rows (see --metric)", metric_name(metric))
    })?;
    let (bar, mut done) = (ProgressDisplay::for_shuffles()?, 0);
    let ranking = permutation_importance(&x, repeats, args.seed, |x| {
        bar.show_count(done, shuffles + 1);
        done += 1;
        // Only binary F1 can become undefined, once no row is predicted to be positive.
        Ok(metric.merit(score(x)?.unwrap_or(0.0)))
    })?;
    drop(bar);

    let ranking = ranking.into_iter().map(|it| (column_name(&model, it.column()), it)).collect();
    let report = ImportanceReport { metric, baseline, rows: x.rows(), repeats, ranking };
    if let Some(plot) = plot {
        files::save(&plot, bar_chart::draw(&report)?.as_bytes())?;
    }
    if *json {
        terminal::print_json(&report.json())
    } else {
        terminal::print_with(|out| Ok(report.write_text(out)?))
    }
}
