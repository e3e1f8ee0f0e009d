//! The kernel that a caller chooses: its family, its parameters and their checks.

use std::fmt;
use std::sync::Arc;

use widemargin_core::{AsFeatures, AsRow, Features, Row};

use crate::auto_gamma::auto_gamma;
use crate::formula::{CustomFunction, Evaluator, Formula};
use crate::{Error, Panels, one_row};

/// The γ of a polynomial, RBF or sigmoid kernel. A plain number converts to it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Gamma {
    /// `1 / (columns × variance of all values)`, so that the units of the data do not matter;
    /// 1 if all values are equal.
    #[default]
    Auto,
    /// A positive, finite value.
    Value(f64),
}

impl From<f64> for Gamma {
    fn from(value: f64) -> Self {
        Self::Value(value)
    }
}

/// The kinds of [`Kernel`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// `x·z`
    Linear,
    /// `(γ x·z + coef0)^degree`
    Polynomial,
    /// `exp(−γ ‖x − z‖²)`
    Rbf,
    /// `tanh(γ x·z + coef0)`
    Sigmoid,
    /// The data is the kernel matrix.
    Precomputed,
    /// The caller's own function of two rows.
    Custom,
}

impl Family {
    /// A stable name for scripts and files: `linear`, `poly`, `rbf`, `sigmoid`, `precomputed` or
    /// `custom`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::Polynomial => "poly",
            Self::Rbf => "rbf",
            Self::Sigmoid => "sigmoid",
            Self::Precomputed => "precomputed",
            Self::Custom => "custom",
        }
    }

    /// The family with this [name](Self::name). `custom` gives `None`, as a name cannot supply its
    /// function.
    #[doc(hidden)]
    pub fn from_name(name: &str) -> Option<Self> {
        let named = [Self::Linear, Self::Polynomial, Self::Rbf, Self::Sigmoid, Self::Precomputed];
        named.into_iter().find(|family| family.name() == name)
    }
}

/// A kernel function. The default is RBF with an automatic γ.
///
/// Constructors cannot fail: parameters are checked when the kernel is first used.
#[derive(Clone)]
#[must_use]
pub struct Kernel {
    family: Family,
    gamma: Option<Gamma>,
    /// Kept only so that an error can name the parameter that the caller gave.
    sigma: Option<f64>,
    degree: Option<u32>,
    coef0: Option<f64>,
    function: Option<Arc<CustomFunction>>,
    is_assumed_psd: bool,
}

impl Kernel {
    /// A kernel with no parameters set.
    fn bare(family: Family) -> Self {
        Self {
            family,
            gamma: None,
            sigma: None,
            degree: None,
            coef0: None,
            function: None,
            is_assumed_psd: false,
        }
    }

    /// `x·z`
    pub fn linear() -> Self {
        Self::bare(Family::Linear)
    }

    /// `(γ x·z + coef0)^degree`, for a degree from 1 to 1000.
    pub fn polynomial(degree: u32, gamma: impl Into<Gamma>, coef0: f64) -> Self {
        let gamma = Some(gamma.into());
        Self { degree: Some(degree), gamma, coef0: Some(coef0), ..Self::bare(Family::Polynomial) }
    }

    /// `exp(−γ ‖x − z‖²)`
    pub fn rbf(gamma: impl Into<Gamma>) -> Self {
        Self { gamma: Some(gamma.into()), ..Self::bare(Family::Rbf) }
    }

    /// The RBF kernel of width σ, so that `γ = 1 / (2σ²)`.
    pub fn rbf_sigma(sigma: f64) -> Self {
        Self { sigma: Some(sigma), ..Self::rbf(0.5 / (sigma * sigma)) }
    }

    /// `tanh(γ x·z + coef0)`, which is not positive semidefinite.
    pub fn sigmoid(gamma: impl Into<Gamma>, coef0: f64) -> Self {
        Self { gamma: Some(gamma.into()), coef0: Some(coef0), ..Self::bare(Family::Sigmoid) }
    }

    /// The data is itself the kernel: column `j` of a row is its value against training sample `j`.
    ///
    /// With [`Features::from_fn`](crate::Features::from_fn) the values are computed on demand from
    /// two sample indices, which serves samples that are not vectors, such as strings or graphs.
    pub fn precomputed() -> Self {
        Self::bare(Family::Precomputed)
    }

    /// Your own symmetric function of two rows.
    pub fn custom(function: impl Fn(Row<'_>, Row<'_>) -> f64 + Send + Sync + 'static) -> Self {
        Self { function: Some(Arc::new(function)), ..Self::bare(Family::Custom) }
    }

    /// The kernel of this family, which ignores the parameters that it does not have.
    ///
    /// # Panics
    /// If the family is [`Family::Custom`].
    #[doc(hidden)]
    pub fn from_family(family: Family, gamma: impl Into<Gamma>, degree: u32, coef0: f64) -> Self {
        match family {
            Family::Linear | Family::Precomputed => Self::bare(family),
            Family::Polynomial => Self::polynomial(degree, gamma, coef0),
            Family::Rbf => Self::rbf(gamma),
            Family::Sigmoid => Self::sigmoid(gamma, coef0),
            Family::Custom => panic!("a custom kernel needs its function"),
        }
    }

    /// Declares that this kernel is positive semidefinite, without which a duality gap and a margin
    /// have no meaning. The claim is not checked.
    pub fn assume_positive_semidefinite(self) -> Self {
        Self { is_assumed_psd: true, ..self }
    }

    /// Whether the kernel is known or assumed to be positive semidefinite.
    pub fn is_positive_semidefinite(&self) -> bool {
        self.is_assumed_psd
            || match self.family {
                Family::Linear | Family::Rbf => true,
                Family::Polynomial => self.coef0 >= Some(0.0),
                Family::Sigmoid | Family::Precomputed | Family::Custom => false,
            }
    }

    /// Which kind of kernel this is.
    pub fn family(&self) -> Family {
        self.family
    }

    /// γ, if this kernel has one and it is not still automatic.
    pub fn gamma(&self) -> Option<f64> {
        if let Gamma::Value(gamma) = self.gamma? { Some(gamma) } else { None }
    }

    /// The degree of a polynomial kernel.
    pub fn degree(&self) -> Option<u32> {
        self.degree
    }

    /// The offset of a polynomial or sigmoid kernel.
    pub fn coef0(&self) -> Option<f64> {
        self.coef0
    }

    /// Checks that every parameter is in range.
    pub fn check(&self) -> Result<(), Error> {
        let require = |name, value: Option<f64>, allowed, holds: fn(f64) -> bool| {
            let invalid = value.filter(|&value| !holds(value));
            invalid.map_or(Ok(()), |value| Err(Error::Parameter { name, value, allowed }))
        };
        require("sigma", self.sigma, "from 1e-150 to 1e150", |x| (1e-150..=1e150).contains(&x))?;
        require("gamma", self.gamma(), "positive and at most 1e300", |x| x > 0.0 && x <= 1e300)?;
        require("coef0", self.coef0, "finite", f64::is_finite)?;
        let degree = self.degree.map(f64::from);
        require("degree", degree, "from 1 to 1000", |x| (1.0..=1e3).contains(&x))
    }

    /// Checks this kernel, and returns it with an automatic γ replaced by its value on `x`.
    /// A row of weight `k` counts as `k` copies.
    pub fn fitted(
        &self,
        x: &(impl AsFeatures + ?Sized),
        weights: Option<&[f64]>,
    ) -> Result<Self, Error> {
        self.check()?;
        let mut fitted = self.clone();
        if self.gamma == Some(Gamma::Auto) {
            fitted.gamma = Some(auto_gamma(x.as_features()?, weights)?.into());
        }
        Ok(fitted)
    }

    /// The kernel's value on two rows, in plain `f64`.
    pub fn evaluate(
        &self,
        x: &(impl AsRow + ?Sized),
        z: &(impl AsRow + ?Sized),
    ) -> Result<f64, Error> {
        let (x, z) = (x.as_row(), z.as_row());
        match &self.function {
            Some(function) => Ok(function(x, z)),
            None => Ok(self.formula()?.evaluate(x, z)),
        }
    }

    /// Calls `visit(k, K(x, zₖ))` for each row of `z`, without allocating. `panels`, if given, must
    /// have been made from `z`. This serves the prediction of one row, and is not public API.
    #[doc(hidden)]
    pub fn evaluate_each(
        &self,
        x: Row<'_>,
        (z, panels): (Features<'_>, Option<&Panels>),
        mut visit: impl FnMut(usize, f64),
    ) -> Result<(), Error> {
        match (&self.function, panels) {
            (Some(function), _) => z.iter().enumerate().for_each(|(k, z)| visit(k, function(x, z))),
            (None, Some(panels)) => panels.evaluate_each(self.formula()?, x, visit),
            (None, None) => one_row::evaluate_each(self.formula()?, x, z, visit),
        }
        Ok(())
    }

    fn formula(&self) -> Result<Formula, Error> {
        self.check()?;
        let gamma = self.gamma().ok_or(Error::NotFitted);
        let (coef0, degree) = (self.coef0.unwrap_or(0.0), self.degree.unwrap_or(1));
        Ok(match self.family {
            Family::Linear => Formula::Linear,
            Family::Polynomial => Formula::Polynomial { gamma: gamma?, coef0, degree },
            Family::Rbf => Formula::Rbf { gamma: gamma? },
            Family::Sigmoid => Formula::Sigmoid { gamma: gamma?, coef0 },
            Family::Precomputed | Family::Custom => return Err(Error::NoFormula),
        })
    }

    pub(crate) fn evaluator(&self) -> Result<Evaluator, Error> {
        Ok(match &self.function {
            Some(function) => Evaluator::Custom(function.clone()),
            None if self.family == Family::Precomputed => Evaluator::Precomputed,
            None => Evaluator::Formula(self.formula()?),
        })
    }
}

impl Default for Kernel {
    fn default() -> Self {
        Self::rbf(Gamma::Auto)
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.family.name())?;
        if let Some(degree) = self.degree {
            write!(f, ", degree {degree}")?;
        }
        match self.gamma {
            Some(Gamma::Value(gamma)) => write!(f, ", gamma {gamma:?}")?,
            Some(Gamma::Auto) => f.write_str(", automatic gamma")?,
            None => {}
        }
        self.coef0.map_or(Ok(()), |coef0| write!(f, ", coef0 {coef0:?}"))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({self})")
    }
}
