//! A model and its rows, as the pictures see them.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use plotters::style::Color;
use widemargin::{Classifier, Features, Label, Model, Multiclass, Stop};

use super::canvas::{Canvas, INK, PALE, Point, Stroke, Symbol};
use super::marks::MAX_CLASSES;
use crate::input::Data;
use crate::output::files;
use crate::output::table::printable;
use crate::report::grid as cells;

/// More marks than this would hide each other.
const MOST_MARKS: usize = 3000;
/// More rings than this would hide the marks.
const MOST_RINGS: usize = 500;

/// How far a point is on one class's side, in units of the margin.
#[derive(Clone, Copy)]
pub struct Standing {
    /// Positive where the class wins.
    pub lead: f64,
    /// The least `y·f(x)` of any machine that trains on the class: 1 on the margin's edge.
    pub clearance: f64,
}

pub struct Row {
    pub number: usize,
    pub class: usize,
    /// Its own class's clearance, or `f(x)` if there are no classes.
    pub value: f64,
    /// A regression's target.
    pub target: f64,
    pub is_support: bool,
}

pub struct Scene<'a> {
    pub model: &'a Model,
    pub x: Features<'a>,
    pub classes: Vec<String>,
    pub rows: Vec<Row>,
    /// Whether the rows are those that the model's support vectors are counted among.
    pub is_training: bool,
}

impl<'a> Scene<'a> {
    pub fn new(model: &'a Model, data: &'a Data) -> Result<Self> {
        let x = data.features();
        ensure!(x.rows() > 0, "there is no row to draw");
        let row = |(number, (class, value, target))| Row {
            number,
            class,
            value,
            target,
            is_support: false,
        };
        let (classes, figures): (Vec<String>, Vec<(usize, f64, f64)>) = match model {
            Model::Classifier(classifier) => (
                classifier.classes().iter().map(printable).collect(),
                classified(classifier, data)?,
            ),
            Model::Regressor(regressor) => {
                let pairs = regressor.predict(&x)?.into_iter().zip(data.targets()?);
                (vec!["row".to_owned()], pairs.map(|(f, &y)| (0, f, y)).collect())
            }
            Model::Detector(detector) => {
                let figures = |f: f64| (usize::from(!detector.is_inlier(f)), f, 0.0);
                (
                    ["inlier", "outlier"].map(String::from).to_vec(),
                    detector.decision_values(&x)?.into_iter().map(figures).collect(),
                )
            }
            _ => bail!(files::UNKNOWN_KIND),
        };
        let mut scene = Self {
            model,
            x,
            classes,
            rows: figures.into_iter().enumerate().map(row).collect(),
            is_training: false,
        };
        scene.is_training = model.report().stop() != Stop::Given
            && model
                .support_rows()
                .iter()
                .all(|&row| scene.rows.get(row).is_some_and(|row| scene.may_support(row)));
        model
            .support_rows()
            .iter()
            .filter(|_| scene.is_training)
            .for_each(|&row| scene.rows[row].is_support = true);
        Ok(scene)
    }

    /// Takes the rows' own labels for their classes, if there are few enough. Returns whether it has.
    pub fn group_by(&mut self, labels: &[Label]) -> bool {
        let classes = Vec::from_iter(BTreeSet::from_iter(labels));
        let can_group = labels.len() == self.rows.len() && classes.len() <= MAX_CLASSES;
        if can_group {
            for (row, label) in self.rows.iter_mut().zip(labels) {
                row.class = classes.partition_point(|&class| class < label);
            }
            self.classes = classes.into_iter().map(printable).collect();
        }
        can_group
    }

    fn may_support(&self, row: &Row) -> bool {
        let slack = 10.0 * self.model.tolerance();
        match self.model {
            Model::Classifier(_) => row.value <= 1.0 + slack,
            Model::Regressor(_) => {
                (row.target - row.value).abs() >= self.epsilon().unwrap_or(0.0) - slack
            }
            _ => row.value <= slack,
        }
    }

    pub fn epsilon(&self) -> Option<f64> {
        if let Model::Regressor(regressor) = self.model { regressor.epsilon() } else { None }
    }

    pub fn has_margin(&self) -> bool {
        self.model.kind().is_classification()
    }

    /// For each class, its standing at each of these rows. A model without classes has just its `f(x)`.
    pub fn standings(&self, x: Features<'_>) -> Result<Vec<Vec<Standing>>> {
        let values = match self.model {
            Model::Classifier(classifier) => return standings(classifier, x),
            Model::Regressor(regressor) => regressor.predict(&x)?,
            Model::Detector(detector) => detector.decision_values(&x)?,
            _ => bail!(files::UNKNOWN_KIND),
        };
        Ok(vec![values.into_iter().map(|f| Standing { lead: f, clearance: f }).collect()])
    }

    /// With two classes, `f(x)` is the second's clearance.
    pub fn decision_value(&self, row: &Row) -> f64 {
        if self.has_margin() && self.classes.len() == 2 && row.class == 0 {
            -row.value
        } else {
            row.value
        }
    }

    pub fn decision_title(&self) -> &'static str {
        if self.has_margin() && self.classes.len() > 2 {
            "least y·f(x) among the class's machines"
        } else {
            "decision value f(x)"
        }
    }

    pub fn label_name(&self, otherwise: &str) -> String {
        printable(
            &self.model.schema().and_then(|schema| schema.label()).unwrap_or(otherwise).into(),
        )
    }

    /// The model's settings, and then `remark`.
    pub fn subtitle(&self, remark: Option<&str>) -> String {
        let (model, kernel) = (self.model, self.model.kernel());
        let short = |number: f64| {
            cells::value(
                format!("{number:.3e}")
                    .parse()
                    .ok()
                    .filter(|_| number.log2().fract() != 0.0)
                    .unwrap_or(number),
            )
        };
        let named =
            [("γ", kernel.gamma()), ("C", model.c()), ("ν", model.nu()), ("ε", self.epsilon())];
        let settings: String = named
            .iter()
            .filter_map(|(name, number)| Some(format!(", {name} = {}", short((*number)?))))
            .collect();
        let calibrated = (self.has_margin() && model.has_probabilities())
            .then_some("calibration moves the boundary off f(x) = 0");
        let remarks: String =
            calibrated.into_iter().chain(remark).map(|remark| format!("; {remark}")).collect();
        format!("{} kernel{settings}; {} rows{remarks}", kernel.family().name(), self.rows.len())
    }

    /// Marks the rows, or a fair sample of them. Support vectors are ringed, unless they are so many that they stand out
    /// better if the other rows are pale.
    pub fn scatter(&self, canvas: &mut Canvas<'_, '_>, at: impl Fn(&Row) -> Point) -> Result<()> {
        let mut shown = sample(self.rows.iter().collect(), MOST_MARKS);
        let vectors = shown.iter().filter(|row| row.is_support).count();
        let has_rings = vectors <= MOST_RINGS;
        let is_pale = |row: &Row| !has_rings && !row.is_support;
        shown.sort_by_key(|row| !is_pale(row));
        let mark = |row: &Row| {
            if is_pale(row) { Symbol::PaleMark(row.class) } else { Symbol::Mark(row.class) }
        };
        let marks = shown.iter().map(|row| (mark(row), at(row)));
        let ringed = shown.iter().filter(|row| has_rings && row.is_support);
        let rings = ringed.map(|row| (Symbol::Ring, at(row)));
        canvas.scatter(&marks.chain(rings).collect::<Vec<_>>())?;

        self.classes
            .iter()
            .enumerate()
            .for_each(|(class, name)| canvas.explain(Symbol::Mark(class), name));
        if !has_rings {
            canvas.explain(Symbol::Dot(INK.mix(0.9)), "solid: support vector");
            canvas.explain(Symbol::Dot(INK.mix(PALE)), "pale: other row");
        } else if vectors > 0 {
            canvas.explain(Symbol::Ring, "support vector");
        }
        if shown.len() < self.rows.len() {
            canvas.remark(format!("{MOST_MARKS} rows are shown"));
        }
        Ok(())
    }

    pub fn explain_lines(&self, canvas: &mut Canvas<'_, '_>) {
        canvas.explain(Symbol::Line(Stroke::Solid), "boundary");
        if self.has_margin() {
            canvas.explain(Symbol::Line(Stroke::Dashed), "edge of the margin");
        }
    }
}

/// At most so many, in a random order. That also keeps the last class of a sorted file from lying on top of the others.
pub fn sample<T>(mut all: Vec<T>, most: usize) -> Vec<T> {
    fastrand::Rng::with_seed(0).shuffle(&mut all);
    all.truncate(most);
    all
}

fn classified(model: &Classifier<Label>, data: &Data) -> Result<Vec<(usize, f64, f64)>> {
    let classes = model.classes();
    ensure!(
        (2..=MAX_CLASSES).contains(&classes.len()),
        "a picture needs from 2 to {MAX_CLASSES} classes, and the model has {}",
        classes.len()
    );
    let standings = standings(model, data.features())?;
    let figures =
        |(row, label): (usize, Label)| match classes.iter().position(|class| *class == label) {
            Some(class) => Ok((class, standings[class][row].clearance, 0.0)),
            None => bail!(
                "row {}, counted from 0, has the label {}, which the model does not know",
                data.place(row),
                printable(&label)
            ),
        };
    data.classes_among(classes)?.into_iter().enumerate().map(figures).collect()
}

fn standings(model: &Classifier<Label>, x: Features<'_>) -> Result<Vec<Vec<Standing>>> {
    let (classes, machines) = (model.classes(), model.machines().len());
    let (values, scores) = (model.decision_values(&x)?, model.scores(&x)?);
    let clearances = |class: &Label| {
        let sign = |machine| match model.sides(machine) {
            (_, positive) if positive == class => Some((machine, 1.0)),
            (negative, _) => {
                negative.is_none_or(|negative| negative == class).then_some((machine, -1.0))
            }
        };
        let signs: Vec<(usize, f64)> = (0..machines).filter_map(sign).collect();
        let least = |values: &[f64]| {
            signs.iter().map(|&(machine, y)| y * values[machine]).fold(f64::MAX, f64::min)
        };
        values.chunks(machines).map(least).collect()
    };
    let clearances: Vec<Vec<f64>> = classes.iter().map(clearances).collect();

    // Votes jump at a boundary, where the best clearance passes smoothly through zero.
    let counts_votes = model.multiclass() == Multiclass::OneVsOne && !model.has_probabilities();
    let standing = |class: usize, (row, scores): (usize, &[f64])| {
        let others = (0..classes.len()).filter(|&other| other != class).map(|other| scores[other]);
        let lead = scores[class] - others.fold(f64::MIN, f64::max);
        let best = clearances.iter().map(|class| class[row]).fold(f64::MIN, f64::max);
        let lead = if counts_votes { lead.clamp(-best.abs(), best.abs()) } else { lead };
        Standing { lead, clearance: clearances[class][row] }
    };
    let of_class =
        |class| scores.chunks(classes.len()).enumerate().map(|row| standing(class, row)).collect();
    Ok((0..classes.len()).map(of_class).collect())
}
