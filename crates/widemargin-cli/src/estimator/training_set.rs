//! The rows to train on, with their labels, weights and groups.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use widemargin::io::Table;
use widemargin::{Family, FitOptions, Folds, Kind, Label, Model, Progress};

use super::class_weights::ClassWeights;
use super::test_set;
use super::warnings::{self, ClassSizes};
use crate::args::{TestFlags, TrainingFlags};
use crate::given::Given;
use crate::input::{ClassNames, Data};

/// The folds that calibrate probabilities, if the command has no `--folds`.
const CALIBRATION_FOLDS: usize = 5;

/// What the rows are for.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Fit { calibrates: bool, like: Option<&'a Model> },
    Search { folds: usize },
}

pub struct TrainingSet {
    pub data: Data,
    /// Each row's class. It is empty unless a classifier is being trained.
    pub labels: Vec<Label>,
    /// Under `--normal`, whether each row has another label.
    pub is_outlier: Vec<bool>,
    pub class_weights: ClassWeights,
    /// Under `--normal`, the rows' weights with 0 for the outliers.
    normal_weights: Option<Vec<f64>>,
    /// The folds under `--group`. Without that flag, the library draws its own.
    folds: Option<Folds>,
    pub test: Option<Data>,
}

impl TrainingSet {
    /// Reads the data, sets the test rows aside, and warns if the classes look like a mistake.
    pub fn read(
        flags: &TrainingFlags,
        testing: &TestFlags,
        kernel: Family,
        purpose: Purpose<'_>,
    ) -> Result<Self> {
        let (fit, seed) = (&flags.fit, flags.fit.seed.unwrap_or(0));
        let is_labelled = fit.kind != Kind::OneClass || fit.normal.is_some();
        ensure!(
            is_labelled || flags.roles.group.is_none(),
            "--group has no meaning for --type one-class"
        );
        let (like, search_folds, fold_count) = match purpose {
            Purpose::Fit { calibrates, like } => (
                like,
                None,
                (calibrates && fit.kind != Kind::OneClass).then_some(CALIBRATION_FOLDS),
            ),
            Purpose::Search { folds } => (None, Some(folds), Some(folds)),
        };
        let is_precomputed = kernel == Family::Precomputed;
        ensure!(
            !is_precomputed || testing.holdout.is_none(),
            "--holdout cannot take rows out of a precomputed kernel: give their values to --test"
        );
        let mut data = Data::for_training(flags, is_labelled, is_precomputed, like)?;
        let mut labels =
            if is_labelled && !fit.kind.is_regression() { data.classes()? } else { Vec::new() };
        let normal = fit
            .normal
            .as_ref()
            .map(|it| ClassNames::new(&labels).require("--normal", it))
            .transpose()?;
        let (mut test, has_header) = (None, data.has_header());
        if testing.holdout.is_some() || normal.is_some() {
            fit.kind.is_regression().then(|| data.targets()).transpose()?;
            let (rows, held_out) = hold_out(&data, &labels, testing.holdout, seed)?;
            let is_learnt =
                |&row: &usize| normal.as_ref().is_none_or(|normal| labels[row] == *normal);
            let learnt_from = Vec::from_iter(rows.iter().copied().filter(is_learnt));
            test = testing.holdout.map(|_| data.select(&held_out, &learnt_from)).transpose()?;
            if test.is_some() {
                warnings::warn_of_untested_classes(&labels, &held_out);
            }
            data = data.select(&rows, &learnt_from)?;
            labels = rows.iter().filter_map(|&row| labels.get(row).cloned()).collect();
        }
        if let Some(path) = &testing.test {
            test = Some(test_set::read(path, &data, [has_header, is_precomputed], flags)?);
        }

        let grouped = |(groups, count): (&[String], _)| {
            Folds::grouped(groups, &strata(&data, &labels), count, seed)
        };
        let folds =
            data.table().and_then(Table::groups).zip(fold_count).map(grouped).transpose()?;
        let is_outlier = Vec::from_iter(
            normal.iter().flat_map(|normal| labels.iter().map(move |it| it != normal)),
        );
        let weights = data.table().and_then(Table::weights);
        let weight =
            |row: usize| if is_outlier[row] { 0.0 } else { weights.map_or(1.0, |all| all[row]) };
        let normal_weights = normal.map(|_| (0..labels.len()).map(weight).collect());
        labels.retain(|_| fit.kind.is_classification());
        let class_weights = ClassWeights::new(&fit.class_weight, &labels);
        let set = Self { data, labels, is_outlier, class_weights, normal_weights, folds, test };
        set.class_sizes().warn(search_folds);
        Ok(set)
    }

    /// The number of the class that `--positive` names.
    pub fn positive_class(&self, positive: Option<&str>) -> Result<Option<usize>> {
        let Some(name) = positive else { return Ok(None) };
        let classes = Vec::from_iter(self.class_sizes().sizes.into_keys());
        ensure!(
            classes.len() == 2,
            "--positive has no meaning but for a classifier of two classes"
        );
        let label = ClassNames::new(classes.iter().copied()).require("--positive", name)?;
        Ok(Some(classes.partition_point(|&class| *class < label)))
    }

    /// How many rows a model is trained on.
    pub fn rows(&self) -> usize {
        self.data.features().rows() - self.is_outlier.iter().filter(|&&it| it).count()
    }

    fn class_sizes(&self) -> ClassSizes<'_> {
        let mut sizes = BTreeMap::new();
        for (class, weight) in self.weighted(&self.labels) {
            *sizes.entry(class).or_default() += weight.max(1.0);
        }
        sizes.retain(|class, _| !self.class_weights.leaves_out(class));
        ClassSizes { sizes, column: self.label_column() }
    }

    /// `epsilon` must be one that the user or the grid chose, and not one that ν-SVR found.
    pub fn warn_of_wide_tube(&self, epsilon: Option<f64>) {
        let Some(epsilon) = epsilon else { return };
        let targets = self.weighted(self.data.targets().unwrap_or_default()).map(|(&y, _)| y);
        warnings::warn_of_wide_tube(targets, epsilon, self.label_column());
    }

    fn label_column(&self) -> Option<&str> {
        self.data.table()?.schema().label()
    }

    /// Pairs each row's value with its weight, and skips the rows that have no weight.
    fn weighted<'a, T>(&'a self, values: &'a [T]) -> impl Iterator<Item = (&'a T, f64)> {
        let weights = (0..).map(|row: usize| self.weights().map_or(1.0, |weights| weights[row]));
        values.iter().zip(weights).filter(|&(_, weight)| weight > 0.0)
    }

    pub fn weights(&self) -> Option<&[f64]> {
        self.data.table().and_then(Table::weights)
    }

    /// The weights of a fit. A search takes the plain [weights](Self::weights), since it also scores the outliers.
    pub fn fit_weights(&self) -> Option<&[f64]> {
        self.normal_weights.as_deref().or(self.weights())
    }

    /// The options of a fit, apart from the class weights, which [`ClassWeights::apply`] adds.
    pub fn options<'a, L>(
        &'a self,
        observer: &'a (impl Fn(&Progress) -> ControlFlow<()> + Sync),
    ) -> FitOptions<'a, L> {
        FitOptions::new()
            .observer(observer)
            .given(self.weights(), FitOptions::sample_weights)
            .given(self.folds.as_ref(), FitOptions::folds)
    }
}

/// Each row's label, or `None` for all if there are no classes.
fn strata<'a>(data: &Data, labels: &'a [Label]) -> Vec<Option<&'a Label>> {
    (0..data.features().rows()).map(|row| labels.get(row)).collect()
}

/// The rows to train on, and the rows to test on.
fn hold_out(
    data: &Data,
    labels: &[Label],
    share: Option<f64>,
    seed: u64,
) -> Result<(Vec<usize>, Vec<usize>)> {
    let strata = strata(data, labels);
    let split = match (share, data.table().and_then(Table::groups)) {
        (None, _) => return Ok(((0..strata.len()).collect(), Vec::new())),
        (Some(share), None) => Folds::holdout(&strata, share, seed)?,
        (Some(share), Some(groups)) => Folds::grouped_holdout(groups, &strata, share, seed)?,
    };
    Ok(split.iter().next().unwrap_or_default())
}
