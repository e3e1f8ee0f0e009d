//! How a classifier's predictions compare with the true labels.

use serde::Serialize;
use serde_json::{Value, json};
use widemargin::Label;

use crate::output::json::extended;
use crate::output::table::{printable, table};
use crate::report::summary::label_json;

/// `counts[true class][predicted class]`
pub struct Confusion {
    classes: Vec<Label>,
    counts: Vec<Vec<usize>>,
}

/// A share is absent where it would be of nothing.
struct ClassFigures {
    rows: usize,
    precision: Option<f64>,
    recall: Option<f64>,
    f1: Option<f64>,
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Confusion {
    /// `classes` is sorted, and has every label that occurs.
    pub fn new(classes: Vec<Label>, truth: &[Label], predicted: &[Label]) -> Self {
        let mut counts = vec![vec![0; classes.len()]; classes.len()];
        let position = |label: &Label| classes.partition_point(|class| class < label);
        truth
            .iter()
            .zip(predicted)
            .for_each(|(truth, predicted)| counts[position(truth)][position(predicted)] += 1);
        Self { classes, counts }
    }

    fn correct_and_rows(&self) -> (usize, usize) {
        (
            (0..self.classes.len()).map(|k| self.counts[k][k]).sum(),
            self.counts.iter().flatten().sum(),
        )
    }

    fn per_class(&self) -> impl Iterator<Item = (&Label, ClassFigures)> {
        self.classes.iter().enumerate().map(|(k, class)| {
            let (correct, rows) = (self.counts[k][k], self.counts[k].iter().sum());
            let predicted = self.counts.iter().map(|row| row[k]).sum();
            let (precision, recall, f1) = (
                share(correct, predicted),
                share(correct, rows),
                share(2 * correct, rows + predicted),
            );
            (class, ClassFigures { rows, precision, recall, f1 })
        })
    }

    pub fn json(&self) -> impl Serialize {
        let (correct, rows) = self.correct_and_rows();
        let per_class = self.per_class().map(|(class, ClassFigures { rows, precision, recall, f1 })| {
            json!({ "class": label_json(class), "rows": rows, "precision": precision, "recall": recall, "f1": f1 })
        });
        let figures = json!({
            "accuracy": share(correct, rows),
            "correct": correct,
            "rows": rows,
            "classes": self.classes.iter().map(label_json).collect::<Value>(),
            "per_class": per_class.collect::<Value>(),
        });
        extended(figures, "confusion", Some(&self.counts))
    }

    pub fn text(&self) -> String {
        let percent = |share: Option<f64>| {
            share.map_or("-".to_owned(), |share| format!("{:.2}%", 100.0 * share))
        };
        let mut figures =
            vec![["class", "rows", "precision", "recall", "F1"].map(String::from).to_vec()];
        for (class, ClassFigures { rows, precision, recall, f1 }) in self.per_class() {
            figures.push(vec![
                printable(class),
                rows.to_string(),
                percent(precision),
                percent(recall),
                percent(f1),
            ]);
        }
        let mut matrix = vec![
            [r"true \ predicted".to_owned()]
                .into_iter()
                .chain(self.classes.iter().map(printable))
                .collect(),
        ];
        for (class, counts) in self.classes.iter().zip(&self.counts) {
            matrix.push(
                [printable(class)].into_iter().chain(counts.iter().map(usize::to_string)).collect(),
            );
        }
        let (correct, rows) = self.correct_and_rows();
        format!(
            "accuracy {} ({correct} of {rows})\n\n{}\n{}",
            percent(share(correct, rows)),
            table(&figures),
            table(&matrix)
        )
    }
}
