//! `widemargin evaluate`

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use widemargin::io::Reader;
use widemargin::{Label, MAX_CLASSES};

use crate::args::Evaluate;
use crate::describe::label_json;
use crate::table::{printable, table};
use crate::{files, terminal};

pub fn run(args: &Evaluate) -> Result<()> {
    let model = files::load_model(&args.model)?;
    let data = files::read_data_for(&model, &args.data, Reader::new())?;
    let number = |label: Label| {
        i64::try_from(label)
            .context("the model's classes are not numbers, as a LIBSVM file's labels are")
    };
    let numbers = |labels: Vec<Label>| labels.into_iter().map(number).collect::<Result<Vec<_>>>();
    let (known, truth) = (numbers(model.classes().to_vec())?, data.class_labels()?);

    let classes: BTreeSet<i64> = known.iter().chain(&truth).copied().collect();
    let unseen = classes.len() - known.len();
    ensure!(
        unseen <= MAX_CLASSES,
        "the data has {unseen} labels that the model does not know; the limit is {MAX_CLASSES}"
    );
    if unseen > 0 {
        let unknown = classes.iter().filter(|label| !known.contains(label));
        let shown: Vec<String> = unknown.take(10).map(i64::to_string).collect();
        let more = if unseen > shown.len() { ", ..." } else { "" };
        terminal::warn(&format!(
            "rows count as errors if the model does not know their label: {}{more}",
            shown.join(", ")
        ));
    }

    let confusion =
        Confusion::new(classes.into_iter().collect(), &truth, &numbers(model.predict(&data)?)?);
    if args.json {
        terminal::print_json(&confusion.json())
    } else {
        terminal::print(&confusion.text())
    }
}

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
    pub fn new(classes: Vec<i64>, truth: &[i64], predicted: &[i64]) -> Self {
        let mut counts = vec![vec![0; classes.len()]; classes.len()];
        let position = |label: &i64| classes.partition_point(|class| class < label);
        truth
            .iter()
            .zip(predicted)
            .for_each(|(truth, predicted)| counts[position(truth)][position(predicted)] += 1);
        Self { classes: classes.into_iter().map(Label::Integer).collect(), counts }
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

    fn json(&self) -> Value {
        let (correct, rows) = self.correct_and_rows();
        let per_class = self.per_class().map(|(class, ClassFigures { rows, precision, recall, f1 })| {
            json!({ "class": label_json(class), "rows": rows, "precision": precision, "recall": recall, "f1": f1 })
        });
        json!({
            "accuracy": share(correct, rows),
            "correct": correct,
            "rows": rows,
            "classes": self.classes.iter().map(label_json).collect::<Value>(),
            "per_class": per_class.collect::<Value>(),
            "confusion": self.counts,
        })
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
