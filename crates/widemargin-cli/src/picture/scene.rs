//! A model together with its predictions on the rows to draw.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use plotters::style::Color;
use widemargin::{Classifier, Features, Label, Model, Multiclass, Regressor, Stop};

use super::canvas::{Canvas, INK, PALE, Point, Stroke, Symbol};
use super::marks::MAX_DRAWN_CLASSES;
use crate::input::{Data, UNKNOWN_KIND};
use crate::output::{parameter, printable};
use crate::report::summary::regressor;

/// More marks than this would hide each other.
const MAX_MARKS: usize = 3000;
/// More rings than this would hide the marks.
const MAX_RINGS: usize = 500;

/// How far a point lies on one class's side, in units of the margin.
#[derive(Clone, Copy)]
pub struct ClassValue {
    /// The class's score less the best of the others, which is positive where the class wins.
    pub advantage: f64,
    /// The least `y·f(x)` of any machine that trains on the class: 1 on the margin's edge.
    pub margin: f64,
}

impl ClassValue {
    /// A function that is zero on the boundary for a solid line, and on the margin for a dashed one.
    pub fn level(self, stroke: Stroke) -> f64 {
        if matches!(stroke, Stroke::Solid) { self.advantage } else { self.margin - 1.0 }
    }
}

pub struct Row {
    pub number: usize,
    pub class: usize,
    /// The [`ClassValue::margin`] of its own class, or `f(x)` if the model has no classes.
    pub value: f64,
    /// A regression's target.
    pub target: f64,
    pub is_support: bool,
}

impl Row {
    fn new(number: usize, class: usize, value: f64) -> Self {
        Self { number, class, value, target: 0.0, is_support: false }
    }
}

pub struct Scene<'a> {
    pub model: &'a Model,
    pub x: Features<'a>,
    pub classes: Vec<String>,
    pub rows: Vec<Row>,
    /// Whether these seem to be the training rows, so that the model's support rows refer to them.
    pub is_training: bool,
}

impl<'a> Scene<'a> {
    pub fn new(model: &'a Model, data: &'a Data) -> Result<Self> {
        let x = data.features();
        ensure!(x.rows() > 0, "there is no row to draw");
        let (classes, rows) = match model {
            Model::Classifier(model) => {
                (model.classes().iter().map(printable).collect(), classifier_rows(model, data)?)
            }
            Model::Regressor(model) => {
                let pairs = model.predict(&x)?.into_iter().zip(data.targets()?).enumerate();
                let rows = pairs.map(|(row, (f, &target))| Row { target, ..Row::new(row, 0, f) });
                (vec!["row".to_owned()], rows.collect())
            }
            Model::Detector(model) => {
                let values = model.decision_values(&x)?.into_iter().enumerate();
                let rows = values.map(|(row, f)| Row::new(row, (!model.is_inlier(f)).into(), f));
                (["inlier", "outlier"].map(String::from).to_vec(), rows.collect())
            }
            _ => bail!(UNKNOWN_KIND),
        };
        let mut scene = Self { model, x, classes, rows, is_training: false };
        let fits = |&row: &usize| scene.rows.get(row).is_some_and(|row| scene.may_be_support(row));
        if model.report().stop() != Stop::Given && model.support_rows().iter().all(fits) {
            scene.is_training = true;
            model.support_rows().iter().for_each(|&row| scene.rows[row].is_support = true);
        }
        Ok(scene)
    }

    /// Groups the rows by these labels, if they have few enough values, and tells whether it did.
    pub fn group_by(&mut self, labels: &[Label]) -> bool {
        let classes = Vec::from_iter(BTreeSet::from_iter(labels));
        let can_group = labels.len() == self.rows.len() && classes.len() <= MAX_DRAWN_CLASSES;
        if can_group {
            for (row, label) in self.rows.iter_mut().zip(labels) {
                row.class = classes.partition_point(|&class| class < label);
            }
            self.classes = classes.into_iter().map(printable).collect();
        }
        can_group
    }

    /// Whether the row meets the KKT conditions of a support vector, with a generous tolerance.
    fn may_be_support(&self, row: &Row) -> bool {
        let slack = 10.0 * self.model.tolerance();
        match self.model {
            Model::Classifier(_) => row.value <= 1.0 + slack,
            Model::Regressor(_) => (row.target - row.value).abs() >= self.tube_half_width() - slack,
            _ => row.value <= slack,
        }
    }

    pub fn tube_half_width(&self) -> f64 {
        regressor(self.model).and_then(Regressor::epsilon).unwrap_or(0.0)
    }

    /// The lines that a class has: its boundary, and for a classifier the edge of its margin.
    pub fn strokes(&self) -> &'static [Stroke] {
        if self.has_margin() { &[Stroke::Solid, Stroke::Dashed] } else { &[Stroke::Solid] }
    }

    pub fn has_margin(&self) -> bool {
        self.model.kind().is_classification()
    }

    /// Each class's values at these rows. A model without classes has one list, which holds `f(x)`.
    pub fn class_values(&self, x: Features<'_>) -> Result<Vec<Vec<ClassValue>>> {
        let values = match self.model {
            Model::Classifier(classifier) => return class_values(classifier, x),
            Model::Regressor(regressor) => regressor.predict(&x)?,
            Model::Detector(detector) => detector.decision_values(&x)?,
            _ => bail!(UNKNOWN_KIND),
        };
        Ok(vec![values.into_iter().map(|f| ClassValue { advantage: f, margin: f }).collect()])
    }

    /// The value to plot for a row. With two classes it is `f(x)`, which is the second's margin.
    pub fn decision_value(&self, row: &Row) -> f64 {
        let is_negative = self.has_margin() && self.classes.len() == 2 && row.class == 0;
        if is_negative { -row.value } else { row.value }
    }

    pub fn decision_title(&self) -> &'static str {
        if self.has_margin() && self.classes.len() > 2 {
            "least y·f(x) among the class's machines"
        } else {
            "decision value f(x)"
        }
    }

    pub fn label_name(&self, otherwise: &str) -> String {
        printable(self.model.schema().and_then(|schema| schema.label()).unwrap_or(otherwise))
    }

    /// The model's settings, and then `remark`.
    pub fn subtitle(&self, remark: Option<&str>) -> String {
        let (model, kernel) = (self.model, self.model.kernel());
        // Four significant digits are enough, but a power of two is kept exact to be shown as one.
        let short = |number: f64| {
            let rounded = format!("{number:.3e}").parse().unwrap_or(number);
            parameter(if number.log2().fract() == 0.0 { number } else { rounded })
        };
        let epsilon = regressor(model).and_then(Regressor::epsilon);
        let named = [("γ", kernel.gamma()), ("C", model.c()), ("ν", model.nu()), ("ε", epsilon)];
        let setting = |(name, value): (_, Option<_>)| Some(format!(", {name} = {}", short(value?)));
        let settings: String = named.into_iter().filter_map(setting).collect();
        let calibrated = (self.has_margin() && model.has_probabilities())
            .then_some("calibration moves the boundary off f(x) = 0");
        let remarks: String =
            calibrated.into_iter().chain(remark).map(|remark| format!("; {remark}")).collect();
        format!("{} kernel{settings}; {} rows{remarks}", kernel.family().name(), self.rows.len())
    }

    /// Marks the rows, or a random sample of them. Support vectors are ringed, unless they are so
    /// many that they stand out better if the other rows are pale.
    pub fn scatter(&self, canvas: &mut Canvas<'_>, at: impl Fn(&Row) -> Point) -> Result<()> {
        let mut shown = sample(self.rows.iter().collect(), MAX_MARKS);
        let vectors = shown.iter().filter(|row| row.is_support).count();
        let has_rings = vectors <= MAX_RINGS;
        let is_pale = |row: &Row| !has_rings && !row.is_support;
        shown.sort_by_key(|row| !is_pale(row));
        let mark = |row: &Row| {
            if is_pale(row) { Symbol::PaleMark(row.class) } else { Symbol::Mark(row.class) }
        };
        let marks = shown.iter().map(|row| (mark(row), at(row)));
        let ringed = shown.iter().filter(|row| has_rings && row.is_support);
        let rings = ringed.map(|row| (Symbol::Ring, at(row)));
        canvas.scatter(&marks.chain(rings).collect::<Vec<_>>())?;

        for (class, name) in self.classes.iter().enumerate() {
            canvas.add_legend(Symbol::Mark(class), name);
        }
        if !has_rings {
            canvas.add_legend(Symbol::Dot(INK.mix(0.9)), "solid: support vector");
            canvas.add_legend(Symbol::Dot(INK.mix(PALE)), "pale: other row");
        } else if vectors > 0 {
            canvas.add_legend(Symbol::Ring, "support vector");
        }
        if shown.len() < self.rows.len() {
            canvas.add_legend(Symbol::Note, format!("{MAX_MARKS} rows are shown"));
        }
        Ok(())
    }

    pub fn add_line_legend(&self, canvas: &mut Canvas<'_>) {
        canvas.add_legend(Symbol::Line(Stroke::Solid), "boundary");
        if self.has_margin() {
            canvas.add_legend(Symbol::Line(Stroke::Dashed), "edge of the margin");
        }
    }
}

/// At most `limit` items, in a random order, so that a sorted file's last class is not drawn on top.
pub fn sample<T>(mut all: Vec<T>, limit: usize) -> Vec<T> {
    fastrand::Rng::with_seed(0).shuffle(&mut all);
    all.truncate(limit);
    all
}

fn classifier_rows(model: &Classifier<Label>, data: &Data) -> Result<Vec<Row>> {
    let classes = model.classes();
    ensure!(
        (2..=MAX_DRAWN_CLASSES).contains(&classes.len()),
        "a picture needs from 2 to {MAX_DRAWN_CLASSES} classes, and the model has {}",
        classes.len()
    );
    let values = class_values(model, data.features())?;
    let row = |(row, label): (usize, Label)| {
        let Some(class) = classes.iter().position(|class| *class == label) else {
            let (row, label) = (data.file_row(row), printable(label));
            bail!("row {row}, counted from 0, has the label {label}, which the model does not know")
        };
        Ok(Row::new(row, class, values[class][row].margin))
    };
    data.labels_matching(classes)?.into_iter().enumerate().map(row).collect()
}

fn class_values(model: &Classifier<Label>, x: Features<'_>) -> Result<Vec<Vec<ClassValue>>> {
    let (classes, machines) = (model.classes(), model.machines().len());
    let (values, scores) = (model.decision_values(&x)?, model.scores(&x)?);
    let margins = |class: &Label| {
        let sign = |machine| match model.sides(machine) {
            (_, positive) if positive == class => Some((machine, 1.0)),
            (Some(negative), _) if negative != class => None,
            _ => Some((machine, -1.0)),
        };
        let signs: Vec<(usize, f64)> = (0..machines).filter_map(sign).collect();
        let least = |values: &[f64]| {
            signs.iter().map(|&(machine, y)| y * values[machine]).fold(f64::MAX, f64::min)
        };
        values.chunks(machines).map(least).collect()
    };
    let margins: Vec<Vec<f64>> = classes.iter().map(margins).collect();

    // Votes jump at a boundary, so clamp them by the best margin, which passes smoothly through zero.
    let counts_votes = model.multiclass() == Multiclass::OneVsOne && !model.has_probabilities();
    let class_value = |class: usize, (row, scores): (usize, &[f64])| {
        let others = (0..classes.len()).filter(|&other| other != class).map(|other| scores[other]);
        let advantage = scores[class] - others.fold(f64::MIN, f64::max);
        let best = margins.iter().map(|class| class[row]).fold(f64::MIN, f64::max);
        let advantage =
            if counts_votes { advantage.clamp(-best.abs(), best.abs()) } else { advantage };
        ClassValue { advantage, margin: margins[class][row] }
    };
    let of_class = |class| {
        scores.chunks(classes.len()).enumerate().map(|row| class_value(class, row)).collect()
    };
    Ok((0..classes.len()).map(of_class).collect())
}
