//! The rows of a command that fits, with their labels, weights and groups.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use widemargin::io::Table;
use widemargin::{Error, FitOptions, Folds, Label, Progress};

use crate::args::{ClassWeight, Fitting, KindName, Layout, Roles};
use crate::estimator::trainer::Given;
use crate::estimator::warnings::{self as targets, ClassSizes};
use crate::input::{ClassNames, Data};

pub struct Training {
    pub data: Data,
    /// Empty unless it is for a classifier.
    pub classes: Vec<Label>,
    pub class_weights: ClassWeights,
    /// Drawn only for groups.
    folds: Option<Folds>,
}

impl Training {
    pub fn read(
        path: &Path,
        args: &Fitting,
        (layout, roles): (&Layout, &Roles),
        folds: usize,
    ) -> Result<Self> {
        ensure!(
            args.kind != KindName::OneClass || roles.group.is_none(),
            "--group has no meaning for --type one-class"
        );
        let data = Data::to_train(path, layout, roles, args.kind != KindName::OneClass)?;
        let classes = if matches!(args.kind, KindName::Svc | KindName::NuSvc) {
            data.classes()?
        } else {
            Vec::new()
        };
        let grouped = |groups: &[String]| {
            let strata: Vec<_> = (0..groups.len()).map(|row| classes.get(row)).collect();
            Folds::grouped(groups, &strata, folds, args.seed)
        };
        let folds = data.table().and_then(Table::groups).map(grouped).transpose()?;
        Ok(Self {
            class_weights: ClassWeights::new(&args.class_weight, &classes),
            data,
            classes,
            folds,
        })
    }

    /// `folds` are those of a search.
    pub fn warn_of_classes(&self, folds: Option<usize>) {
        let mut sizes = BTreeMap::new();
        for (row, class) in
            self.classes.iter().enumerate().filter(|&(row, _)| self.weight(row) > 0.0)
        {
            *sizes.entry(class).or_default() += self.weight(row).max(1.0);
        }
        sizes.retain(|class, _| !self.class_weights.leaves_out(class));
        ClassSizes { sizes, column: self.label_column() }.warn(folds);
    }

    /// `epsilon` is one that was set, and not one that ν has found.
    pub fn warn_of_wide_tube(&self, epsilon: Option<f64>) {
        let Some(epsilon) = epsilon else { return };
        let all = self.data.targets().unwrap_or_default().iter().enumerate();
        let weighted = all.filter(|&(row, _)| self.weight(row) > 0.0).map(|(_, &target)| target);
        targets::warn_of_wide_tube(weighted, epsilon, self.label_column());
    }

    fn label_column(&self) -> Option<&str> {
        self.data.table()?.schema().label()
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row])
    }

    pub fn weights(&self) -> Option<&[f64]> {
        self.data.table().and_then(Table::weights)
    }

    /// All but the class weights.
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

pub struct ClassWeights {
    factors: Vec<(Label, f64)>,
    is_balanced: bool,
}

impl ClassWeights {
    /// With no labels to go by, as for a stream, they are taken to be numbers.
    pub fn new(flags: &[ClassWeight], labels: &[Label]) -> Self {
        let names = ClassNames::new(labels.iter().filter(|_| !flags.is_empty()));
        let number = |text: &str| {
            text.parse().ok().filter(|x: &f64| x.fract() == 0.0).map(|x| Label::Integer(x as i64))
        };
        let factor = |flag: &ClassWeight| match flag {
            ClassWeight::Of(text, factor) => Some((
                names.find(text).or_else(|| number(text)).unwrap_or_else(|| text.into()),
                *factor,
            )),
            ClassWeight::Balanced => None,
        };
        Self {
            factors: flags.iter().filter_map(factor).collect(),
            is_balanced: flags.contains(&ClassWeight::Balanced),
        }
    }

    pub fn leaves_out(&self, class: &Label) -> bool {
        self.factors.iter().any(|(label, factor)| label == class && *factor == 0.0)
    }

    /// Adds the weights to the options of `fit`, and names the one that it refuses.
    pub fn apply<'a, T>(
        &'a self,
        options: FitOptions<'a, Label>,
        fit: impl FnOnce(FitOptions<'a, Label>) -> Result<T, Error>,
    ) -> Result<T> {
        let options = if self.is_balanced { options.balanced() } else { options };
        fit(options.class_weights(&self.factors)).map_err(|error| match error {
            Error::ClassWeight { position } => {
                let label = &self.factors[position].0;
                let is_repeated =
                    self.factors[..position].iter().any(|(earlier, _)| earlier == label);
                anyhow!(
                    "--class-weight names the label {label}{}",
                    if is_repeated { " twice" } else { ", which no row has" }
                )
            }
            other => other.into(),
        })
    }
}
