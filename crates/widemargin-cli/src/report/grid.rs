//! The cells of a grid and their scores, as `tune` and `cv` report them.

use std::io::{self, Write};
use std::iter::once;

use serde_json::{Value, json};
use widemargin::{Cell, Failure, Metric, Scores};

use crate::output::{or_dash, parameter, rough, score, write_table};

/// How many of the best cells are listed.
const LISTED_CELLS: usize = 5;

pub fn metric_name(metric: Metric) -> &'static str {
    match metric {
        Metric::BalancedAccuracy => "balanced accuracy",
        Metric::MacroF1 => "macro F1",
        Metric::RocAuc => "ROC AUC",
        Metric::Rmse => "RMSE",
        Metric::R2 => "R²",
        Metric::BinaryF1 => "binary F1",
        Metric::Matthews => "Matthews' correlation",
        Metric::AveragePrecision => "average precision",
        Metric::LogLoss => "log loss",
        Metric::Mae => "MAE",
        other => other.name(),
    }
}

/// A hyperparameter that a grid can vary.
#[derive(Clone, Copy)]
pub struct GridAxis {
    pub name: &'static str,
    /// A cell's value on this axis, if it has one. Kernels are numbered by their family.
    value: fn(&Cell) -> Option<f64>,
}

/// A heat map takes the first two of these that vary.
const AXES: [GridAxis; 6] = [
    GridAxis { name: "C", value: Cell::c },
    GridAxis { name: "nu", value: Cell::nu },
    GridAxis { name: "gamma", value: |cell| cell.kernel().gamma() },
    GridAxis { name: "epsilon", value: Cell::epsilon },
    GridAxis { name: "degree", value: |cell| cell.kernel().degree().map(f64::from) },
    GridAxis { name: "kernel", value: |cell| Some(f64::from(cell.kernel().family() as u8)) },
];

impl GridAxis {
    /// The axes along which the cells differ or, if there are none, the first that the cells have.
    pub fn varied(cells: &[Cell]) -> Vec<Self> {
        let mut axes = Vec::from(AXES);
        axes.retain(|axis| axis.distinct_values(cells).len() > 1);
        if axes.is_empty() {
            axes.extend(AXES.into_iter().find(|axis| axis.of(&cells[0]).is_some()));
        }
        axes
    }

    /// The values in increasing order, after `None` if some cell has no value on this axis.
    pub fn distinct_values(self, cells: &[Cell]) -> Vec<Option<f64>> {
        let mut values: Vec<_> = cells.iter().map(self.value).collect();
        values.sort_by(|a, b| a.unwrap_or(f64::MIN).total_cmp(&b.unwrap_or(f64::MIN)));
        values.dedup();
        values
    }

    pub fn of(self, cell: &Cell) -> Option<f64> {
        (self.value)(cell)
    }

    pub fn text(self, cell: &Cell) -> String {
        match self.name {
            "kernel" => cell.kernel().family().name().to_owned(),
            _ => or_dash(self.of(cell).map(parameter)),
        }
    }
}

/// A cell's mean score, negated if lower is better, so that the best cell has the greatest.
pub fn signed_score(scores: &Scores, cell: &Cell) -> Option<f64> {
    cell.mean().map(|mean| scores.metric().merit(mean))
}

pub fn cell_json(cell: &Cell) -> Value {
    let kernel = cell.kernel();
    json!({
        "kernel": kernel.family().name(),
        "c": cell.c().filter(|c| c.is_finite()),
        "gamma": kernel.gamma(),
        "degree": kernel.degree(),
        "nu": cell.nu(),
        "epsilon": cell.epsilon(),
        "score": cell.mean(),
        "spread": cell.spread(),
        "scores": cell.scores(),
        "failure": cell.failure().map(Failure::name),
        "folds": cell.folds(),
    })
}

/// A line such as `accuracy 0.9910 ± 0.007 over 5 folds`.
pub fn score_line(scores: &Scores, cell: &Cell) -> String {
    let (metric, [mean, spread]) = (metric_name(scores.metric()), mean_and_spread(cell));
    format!("{metric} {mean} ± {spread} over {} folds", cell.scores().iter().flatten().count())
}

/// A line such as `accuracy 0.9910 on 1 of 5 folds, at C 8, gamma 0.5`.
pub fn progress_line(metric: Metric, cell: &Cell) -> String {
    let setting =
        |axis: &GridAxis| axis.of(cell).map(|_| format!("{} {}", axis.name, axis.text(cell)));
    format!(
        "{} {} on {} of {} folds, at {}",
        metric_name(metric),
        or_dash(cell.mean().map(score)),
        cell.folds(),
        cell.scores().len(),
        Vec::from_iter(AXES.iter().filter_map(setting)).join(", ")
    )
}

fn mean_and_spread(cell: &Cell) -> [String; 2] {
    [cell.mean().map(score), cell.spread().map(rough)].map(Option::unwrap_or_default)
}

/// Writes a table of the best few complete cells, with the chosen one first, and then that cell's score.
pub fn write_ranking(out: &mut dyn Write, scores: &Scores, best: &Cell) -> io::Result<()> {
    let (cells, axes) = (scores.cells(), GridAxis::varied(scores.cells()));
    let mut others: Vec<_> =
        cells.iter().filter_map(|c| Some((signed_score(scores, c)?, c))).collect();
    others.retain(|(_, cell)| {
        cell.is_complete() && axes.iter().any(|axis| axis.of(cell) != axis.of(best))
    });
    others.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut header: Vec<_> = axes.iter().map(|axis| axis.name).collect();
    header.extend([metric_name(scores.metric()), "spread"]);
    let row = |cell| axes.iter().map(|axis| axis.text(cell)).chain(mean_and_spread(cell)).collect();
    let ranked = || once(best).chain(others.iter().map(|&(_, cell)| cell));
    write_table(out, &header, || ranked().take(LISTED_CELLS).map(row))?;
    writeln!(out, "\nthe best of {} settings has {}", cells.len(), score_line(scores, best))?;
    let complete = cells.iter().filter(|cell| cell.is_complete()).count();
    if complete < cells.len() {
        writeln!(out, "{complete} of them had all the folds, and only those could win")?;
    }
    Ok(())
}
