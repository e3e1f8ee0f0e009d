//! Matches `--class-weight` to the classes of the data.

use anyhow::{Result, anyhow};
use widemargin::{Error, FitOptions, Label};

use crate::args::ClassWeight;
use crate::input::ClassNames;

pub struct ClassWeights {
    factors: Vec<(Label, f64)>,
    is_balanced: bool,
}

impl ClassWeights {
    /// A typed name that is not among the `labels` is tried as an integer.
    pub fn new<'a>(flags: &[ClassWeight], labels: impl IntoIterator<Item = &'a Label>) -> Self {
        let names = ClassNames::new(labels.into_iter().filter(|_| !flags.is_empty()));
        let class = |text: &str| {
            let whole = text.parse().ok().filter(|x: &f64| x.fract() == 0.0);
            names.find(text).unwrap_or_else(|| whole.map_or(text.into(), |x| (x as i64).into()))
        };
        let factors = flags.iter().filter_map(|flag| match flag {
            ClassWeight::Of(text, factor) => Some((class(text), *factor)),
            ClassWeight::Inherited(text, factor) => Some((names.find(text)?, *factor)),
            ClassWeight::Balanced => None,
        });
        Self { factors: factors.collect(), is_balanced: flags.contains(&ClassWeight::Balanced) }
    }

    pub fn leaves_out(&self, class: &Label) -> bool {
        self.factors.iter().any(|(label, factor)| label == class && *factor == 0.0)
    }

    /// Calls `fit` with the weights added to `options`, and names the label of any that it refuses.
    pub fn apply<'a, T>(
        &'a self,
        options: FitOptions<'a, Label>,
        fit: impl FnOnce(FitOptions<'a, Label>) -> Result<T, Error>,
    ) -> Result<T> {
        let options = if self.is_balanced { options.balanced() } else { options };
        fit(options.class_weights(&self.factors)).map_err(|error| {
            let Error::ClassWeight { position } = error else { return error.into() };
            let label = &self.factors[position].0;
            let is_repeated = self.factors[..position].iter().any(|(other, _)| other == label);
            let fault = if is_repeated { " twice" } else { ", which no row has" };
            anyhow!("--class-weight names the label {label}{fault}")
        })
    }
}
