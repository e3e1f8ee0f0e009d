//! What `tune` and `cv` both say about a grid's cells.

use serde_json::{Value, json};
use widemargin::{Cell, Failure, Grid, Metric, Scores};

use crate::args::{MetricName, Scoring};
use crate::estimator::trainer::Given;

pub fn grid(args: &Scoring) -> Grid {
    let metric = args.metric.map(|metric| match metric {
        MetricName::Accuracy => Metric::Accuracy,
        MetricName::BalancedAccuracy => Metric::BalancedAccuracy,
        MetricName::MacroF1 => Metric::MacroF1,
        MetricName::RocAuc => Metric::RocAuc,
        MetricName::Rmse => Metric::Rmse,
        MetricName::R2 => Metric::R2,
    });
    Grid::new().folds(args.folds as usize).given(metric, Grid::metric)
}

pub fn metric_name(metric: Metric) -> &'static str {
    match metric {
        Metric::BalancedAccuracy => "balanced accuracy",
        Metric::MacroF1 => "macro F1",
        Metric::RocAuc => "ROC AUC",
        Metric::Rmse => "RMSE",
        Metric::R2 => "R²",
        other => other.name(),
    }
}

/// A setting's value: a long power of two as one.
pub fn value(value: f64) -> String {
    let (plain, exponent) = (gpoint::GPoint(value).to_string(), value.log2());
    if exponent.fract() == 0.0 && exponent.abs() > 3.0 && plain.len() > 5 {
        format!("2^{exponent}")
    } else {
        plain
    }
}

pub fn score(score: f64) -> String {
    format!("{:#.4}", gpoint::GPoint(score)).trim_end_matches('.').to_owned()
}

/// A figure that is itself rough, to two digits.
pub fn rough(figure: f64) -> String {
    gpoint::GPoint(format!("{figure:.1e}").parse().unwrap_or(figure)).to_string()
}

/// Something that a grid can vary.
#[derive(Clone, Copy)]
pub struct Axis {
    pub name: &'static str,
    /// A cell's place along it, and the text for that.
    pub of: fn(&Cell) -> Option<(f64, String)>,
}

fn numbered(number: Option<f64>) -> Option<(f64, String)> {
    number.map(|number| (number, value(number)))
}

/// In the order that a picture prefers them.
const AXES: [Axis; 6] = [
    Axis { name: "C", of: |cell| numbered(cell.c()) },
    Axis { name: "nu", of: |cell| numbered(cell.nu()) },
    Axis { name: "gamma", of: |cell| numbered(cell.kernel().gamma()) },
    Axis { name: "epsilon", of: |cell| numbered(cell.epsilon()) },
    Axis { name: "degree", of: |cell| numbered(cell.kernel().degree().map(f64::from)) },
    Axis {
        name: "kernel",
        of: |cell| {
            Some((cell.kernel().family() as u8 as f64, cell.kernel().family().name().to_owned()))
        },
    },
];

impl Axis {
    /// Those along which the cells differ, or else the first that they have.
    pub fn varied(cells: &[Cell]) -> Vec<Self> {
        let varied: Vec<Self> =
            AXES.into_iter().filter(|axis| axis.places(cells).len() > 1).collect();
        if varied.is_empty() {
            Vec::from_iter(AXES.into_iter().find(|axis| (axis.of)(&cells[0]).is_some()))
        } else {
            varied
        }
    }

    /// The distinct places of the cells, increasing from those that have none.
    pub fn places(self, cells: &[Cell]) -> Vec<Option<f64>> {
        let mut places: Vec<_> = cells.iter().map(|cell| self.place(cell)).collect();
        places.sort_by(|a, b| a.unwrap_or(f64::MIN).total_cmp(&b.unwrap_or(f64::MIN)));
        places.dedup();
        places
    }

    pub fn place(self, cell: &Cell) -> Option<f64> {
        (self.of)(cell).map(|(place, _)| place)
    }

    pub fn text(self, cell: &Cell) -> String {
        (self.of)(cell).map_or("-".to_owned(), |(_, text)| text)
    }
}

/// A cell's mean, with its sign such that more is better.
pub fn merit(scores: &Scores, cell: &Cell) -> Option<f64> {
    cell.mean().map(|mean| if scores.metric().is_maximised() { mean } else { -mean })
}

pub fn json(cell: &Cell) -> Value {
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
    })
}

/// Such as `accuracy 0.9910 ± 0.007 over 5 folds`.
pub fn verdict(scores: &Scores, cell: &Cell) -> String {
    let [mean, spread] =
        [cell.mean().map(score), cell.spread().map(rough)].map(Option::unwrap_or_default);
    format!(
        "{} {mean} ± {spread} over {} folds",
        metric_name(scores.metric()),
        cell.scores().iter().flatten().count()
    )
}
