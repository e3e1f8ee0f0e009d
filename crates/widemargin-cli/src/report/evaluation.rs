//! How a model's predictions compare with the truth, as `evaluate` and a test set report it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::iter::once;

use serde::Serialize;
use serde_json::{Value, json};
use widemargin::{Evaluation, Label, Metric};

use super::grid::metric_name;
use crate::output::{extended, figure, label_json, percent, printable, score, write_table};

/// What a classifier is judged by beside its accuracy, where they apply.
const CLASS_METRICS: [Metric; 5] = [
    Metric::BalancedAccuracy,
    Metric::MacroF1,
    Metric::RocAuc,
    Metric::AveragePrecision,
    Metric::LogLoss,
];

pub struct EvaluationReport {
    pub evaluation: Evaluation,
    /// As the evaluation numbers them. A regression has none.
    pub classes: Vec<Label>,
    /// Under `--normal`, each of the file's labels with its rows, and how many of those are taken for outliers.
    detection: Option<BTreeMap<Label, [usize; 2]>>,
}

impl EvaluationReport {
    /// `original` has each row's label, if the classes are only the normal rows and the outliers.
    pub fn new(evaluation: Evaluation, classes: Vec<Label>, original: Option<Vec<Label>>) -> Self {
        let detection = original.map(|labels| {
            let mut counts: BTreeMap<Label, [usize; 2]> = BTreeMap::new();
            for (label, &class) in labels.into_iter().zip(evaluation.predicted()) {
                let [rows, flagged] = counts.entry(label).or_default();
                (*rows, *flagged) = (*rows + 1, *flagged + class as usize);
            }
            counts
        });
        Self { evaluation, classes, detection }
    }

    pub fn rows(&self) -> usize {
        self.evaluation.predicted().len()
    }

    fn correct(&self) -> usize {
        self.evaluation.class_counts().iter().map(|class| class.correct as usize).sum()
    }

    /// RMSE, MAE and R².
    fn regression_scores(&self) -> [Option<f64>; 3] {
        let [rmse, mae, r2] =
            [Metric::Rmse, Metric::Mae, Metric::R2].map(|it| self.evaluation.score(it));
        [rmse, mae, r2.filter(|r2| r2.is_finite())]
    }

    /// Each class with its number of rows, and its precision, recall and F1.
    fn per_class(&self) -> impl Iterator<Item = (&Label, usize, [Option<f64>; 3])> {
        let counts = self.classes.iter().zip(self.evaluation.class_counts());
        counts
            .map(|(class, it)| (class, it.actual as usize, [it.precision(), it.recall(), it.f1()]))
    }

    /// Each label with its rows, how many are taken for outliers, and their share.
    fn detection(&self) -> impl Iterator<Item = (&Label, usize, usize, f64)> {
        let labels = self.detection.iter().flatten();
        labels.map(|(label, &[rows, flagged])| (label, rows, flagged, flagged as f64 / rows as f64))
    }

    pub fn json(&self) -> impl Serialize + use<> {
        if self.classes.is_empty() {
            let [rmse, mae, r2] = self.regression_scores();
            let figures = json!({ "rmse": rmse, "mae": mae, "r2": r2, "rows": self.rows() });
            return extended(figures, "confusion", None);
        }
        let per_class = self.per_class().map(|(class, rows, [precision, recall, f1])| {
            json!({ "class": label_json(class), "rows": rows, "precision": precision, "recall": recall, "f1": f1 })
        });
        let mut figures = json!({
            "accuracy": self.evaluation.score(Metric::Accuracy),
            "correct": self.correct(),
            "rows": self.rows(),
            "classes": self.classes.iter().map(label_json).collect::<Value>(),
            "per_class": per_class.collect::<Value>(),
        });
        for metric in CLASS_METRICS {
            figures[metric.name()] = self.evaluation.score(metric).into();
        }
        figures["positive"] = self.positive().map(label_json).into();
        if self.detection.is_some() {
            let label = |(label, rows, flagged, rate)| json!({ "label": label_json(label), "rows": rows, "flagged": flagged, "detection_rate": rate });
            figures["per_label"] = self.detection().map(label).collect();
        }
        extended(figures, "confusion", Some(self.evaluation.confusion()))
    }

    fn positive(&self) -> Option<&Label> {
        self.evaluation.positive().map(|class| &self.classes[class])
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.classes.is_empty() {
            let [rmse, mae, r2] = self.regression_scores().map(figure);
            return writeln!(out, "RMSE {rmse}\nMAE  {mae}\nR²   {r2}\nover {} rows", self.rows());
        }
        let accuracy = percent(self.evaluation.score(Metric::Accuracy));
        writeln!(out, "accuracy {accuracy} ({} of {})\n", self.correct(), self.rows())?;
        write_table(out, &["class", "rows", "precision", "recall", "F1"], || {
            self.per_class().map(|(class, rows, shares)| {
                [&[printable(class), rows.to_string()][..], &shares.map(percent)].concat()
            })
        })?;
        writeln!(out)?;
        self.write_confusion(out)?;
        writeln!(out)?;
        if self.detection.is_some() {
            write_table(out, &["label", "rows", "flagged", "detection rate"], || {
                self.detection().map(|(label, rows, flagged, rate)| {
                    vec![
                        printable(label),
                        rows.to_string(),
                        flagged.to_string(),
                        percent(Some(rate)),
                    ]
                })
            })?;
            writeln!(out)?;
        }
        let described = |metric| {
            let of = self.positive().filter(|_| metric == Metric::AveragePrecision);
            let of = of.map(|class| format!(" for class {}", printable(class))).unwrap_or_default();
            Some(format!("{} {}{of}", metric_name(metric), score(self.evaluation.score(metric)?)))
        };
        writeln!(
            out,
            "{}",
            Vec::from_iter(CLASS_METRICS.into_iter().filter_map(described)).join(", ")
        )
    }

    fn write_confusion(&self, out: &mut dyn Write) -> io::Result<()> {
        let (names, counts) = (|| self.classes.iter().map(printable), self.evaluation.confusion());
        let header: Vec<_> = once(r"true \ predicted".to_owned()).chain(names()).collect();
        let row = |(name, counts): (String, &Vec<usize>)| {
            once(name).chain(counts.iter().map(usize::to_string)).collect()
        };
        write_table(out, &header, || names().zip(&counts).map(row))
    }
}
