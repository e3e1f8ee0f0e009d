//! The rows to train on, with their labels, weights and groups.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use widemargin::io::Table;
use widemargin::{FitOptions, Folds, Kind, Label, Progress};

use super::class_weights::ClassWeights;
use super::warnings::{self, ClassSizes};
use crate::args::TrainingFlags;
use crate::given::Given;
use crate::input::Data;

/// The folds that calibrate probabilities, if the command has no `--folds`.
const CALIBRATION_FOLDS: usize = 5;

pub struct TrainingSet {
    pub data: Data,
    /// Each row's class. It is empty unless a classifier is being trained.
    pub labels: Vec<Label>,
    pub class_weights: ClassWeights,
    /// The folds under `--group`. Without that flag, the library draws its own.
    folds: Option<Folds>,
}

impl TrainingSet {
    /// Reads the data, and warns if its classes look like a mistake.
    pub fn read(flags: &TrainingFlags, search_folds: Option<usize>) -> Result<Self> {
        let (fit, is_labelled) = (&flags.fit, flags.fit.kind != Kind::OneClass);
        let is_grouped = flags.roles.group.is_some();
        ensure!(is_labelled || !is_grouped, "--group has no meaning for --type one-class");
        let data = Data::for_training(flags, is_labelled)?;
        let labels = if fit.kind.is_classification() { data.classes()? } else { Vec::new() };
        let grouped = |groups: &[String]| {
            let strata: Vec<_> = (0..groups.len()).map(|row| labels.get(row)).collect();
            Folds::grouped(groups, &strata, search_folds.unwrap_or(CALIBRATION_FOLDS), fit.seed)
        };
        let folds = data.table().and_then(Table::groups).map(grouped).transpose()?;
        let class_weights = ClassWeights::new(&fit.class_weight, &labels);
        let set = Self { data, labels, class_weights, folds };
        set.class_sizes().warn(search_folds);
        Ok(set)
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
