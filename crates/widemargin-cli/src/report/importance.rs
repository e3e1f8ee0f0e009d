//! The columns in order of their permutation importance.

use std::io::{self, Write};

use serde_json::{Value, json};
use widemargin::{Importance, Metric, Model};

use super::grid::metric_name;
use crate::output::{feature_name, printable, rough, score, write_table};

pub struct ImportanceReport {
    pub metric: Metric,
    /// The score with nothing shuffled.
    pub baseline: f64,
    pub rows: usize,
    pub repeats: usize,
    /// Each column's name and figures, the most important first.
    pub ranking: Vec<(String, Importance)>,
}

/// A column's heading, or else its index in a sparse file.
pub fn column_name(model: &Model, column: usize) -> String {
    match model.schema() {
        Some(schema) => schema.columns()[column].name().to_owned(),
        None => feature_name(None, model.index_base(), column),
    }
}

impl ImportanceReport {
    /// What an importance measures, such as `fall in accuracy`.
    pub fn quantity(&self) -> String {
        let change = if self.metric.is_maximised() { "fall" } else { "rise" };
        format!("{change} in {}", metric_name(self.metric))
    }

    pub fn basis(&self) -> String {
        let (metric, Self { rows, repeats, .. }) = (metric_name(self.metric), self);
        format!(
            "{metric} {} on {rows} rows; each column was shuffled {repeats} times",
            score(self.baseline)
        )
    }

    pub fn json(&self) -> Value {
        let column = |(name, it): &(String, Importance)| json!({ "name": name, "importance": it.mean(), "spread": it.spread() });
        json!({
            "metric": self.metric.name(),
            "score": self.baseline,
            "rows": self.rows,
            "repeats": self.repeats,
            "columns": self.ranking.iter().map(column).collect::<Value>(),
        })
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let row = |(name, it): &(String, Importance)| {
            vec![printable(name), score(it.mean()), rough(it.spread())]
        };
        write_table(out, &["column", &self.quantity(), "spread"], || self.ranking.iter().map(row))?;
        writeln!(out, "\n{}", self.basis())
    }
}
