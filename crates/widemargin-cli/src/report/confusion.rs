//! How a classifier's predictions compare with the true labels.

use std::io::{self, Write};
use std::iter::once;

use serde::Serialize;
use serde_json::{Value, json};
use widemargin::Label;

use crate::output::{extended, label_json, or_dash, printable, write_table};

/// A confusion matrix, indexed as `counts[true class][predicted class]`.
pub struct Confusion {
    classes: Vec<Label>,
    counts: Vec<Vec<usize>>,
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Confusion {
    /// `classes` must be sorted, and have every label that occurs.
    pub fn new(classes: Vec<Label>, truth: &[Label], predicted: &[Label]) -> Self {
        let mut counts = vec![vec![0; classes.len()]; classes.len()];
        let position = |label: &Label| classes.partition_point(|class| class < label);
        for (truth, predicted) in truth.iter().zip(predicted) {
            counts[position(truth)][position(predicted)] += 1;
        }
        Self { classes, counts }
    }

    fn correct_and_rows(&self) -> (usize, usize) {
        let correct = (0..self.classes.len()).map(|k| self.counts[k][k]).sum();
        (correct, self.counts.iter().flatten().sum())
    }

    /// Each class with its number of rows, and its precision, recall and F1.
    fn per_class(&self) -> impl Iterator<Item = (&Label, usize, [Option<f64>; 3])> {
        self.classes.iter().enumerate().map(|(k, class)| {
            let (correct, rows) = (self.counts[k][k], self.counts[k].iter().sum());
            let predicted = self.counts.iter().map(|row| row[k]).sum();
            let f1 = share(2 * correct, rows + predicted);
            (class, rows, [share(correct, predicted), share(correct, rows), f1])
        })
    }

    pub fn json(&self) -> impl Serialize {
        let (correct, rows) = self.correct_and_rows();
        let per_class = self.per_class().map(|(class, rows, [precision, recall, f1])| {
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

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let percent = |share: Option<f64>| or_dash(share.map(|it| format!("{:.2}%", 100.0 * it)));
        let (correct, rows) = self.correct_and_rows();
        writeln!(out, "accuracy {} ({correct} of {rows})\n", percent(share(correct, rows)))?;
        write_table(out, &["class", "rows", "precision", "recall", "F1"], || {
            self.per_class().map(|(class, rows, shares)| {
                [&[printable(class), rows.to_string()][..], &shares.map(percent)].concat()
            })
        })?;
        writeln!(out)?;
        let names = || self.classes.iter().map(printable);
        let header: Vec<_> = once(r"true \ predicted".to_owned()).chain(names()).collect();
        let row = |(name, counts): (String, &Vec<usize>)| {
            once(name).chain(counts.iter().map(usize::to_string)).collect()
        };
        write_table(out, &header, || names().zip(&self.counts).map(row))
    }
}
