//! The kernel that a caller chooses: its family, its parameters and their checks.

use std::fmt;
use std::sync::Arc;

use widemargin_core::{AsFeatures, AsRow, Features, Row, Schema};

use crate::Error;
use crate::compute::one_row::{self, Panels};
use crate::evaluator::{Custom, Evaluator};
use crate::families::{Family, Formula};
use crate::function::{auto_gamma::auto_gamma, cutoff::Cutoff, definition::Parameters};

/// The γ of a kernel. A plain number converts to it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Gamma {
    /// `1 / (columns × variance of all values)`, so that the units of the data do not matter;
    /// 1 if all values are equal. That is one over the mean squared distance of a row from the point whose
    /// every coordinate is the mean of all values. The Laplacian and χ² kernels put their own distance there.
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
    function: Option<Custom>,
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

    /// `exp(−γ ‖x − z‖₁)`
    pub fn laplacian(gamma: impl Into<Gamma>) -> Self {
        Self::bare(Family::Laplacian).with_gamma(gamma)
    }

    /// `exp(−γ Σ (xᵢ − zᵢ)² / (xᵢ + zᵢ))`, in which `0/0` is 0. It suits histograms, and refuses
    /// [negative](Error::Negative) values.
    pub fn chi2(gamma: impl Into<Gamma>) -> Self {
        Self::bare(Family::Chi2).with_gamma(gamma)
    }

    /// `x·z / (‖x‖² + ‖z‖² − x·z)`, which on bits is the share of those set in either row that are set in both.
    /// Two zero rows give 1, as any row does with itself. A row shorter than about 1e-154 counts as zero.
    pub fn tanimoto() -> Self {
        Self::bare(Family::Tanimoto)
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
        Self { function: Some(Custom::Pair(Arc::new(function))), ..Self::bare(Family::Custom) }
    }

    /// Your own symmetric function, which computes up to some 200,000 values at a call. `fill(x, z, out)` must write
    /// the value of `x.row(i)` and `z.row(j)` to `out[i * z.rows() + j]`. Several threads may call it at once.
    ///
    /// ```
    /// use widemargin_kernel::Kernel;
    ///
    /// let cosine = Kernel::custom_block(|x, z, out| {
    ///     let lengths: Vec<f64> = z.iter().map(|z| z.dot(z).sqrt()).collect();
    ///     for (x, out) in x.iter().zip(out.chunks_mut(z.rows())) {
    ///         let length = x.dot(x).sqrt();
    ///         out.iter_mut().enumerate().for_each(|(j, k)| *k = x.dot(z.row(j)) / length / lengths[j]);
    ///     }
    /// });
    /// assert_eq!(cosine.evaluate(&[3.0, 4.0], &[2.0, 0.0])?, 0.6);
    /// # Ok::<(), widemargin_kernel::Error>(())
    /// ```
    pub fn custom_block(
        fill: impl Fn(Features<'_>, Features<'_>, &mut [f64]) + Send + Sync + 'static,
    ) -> Self {
        Self { function: Some(Custom::Block(Arc::new(fill))), ..Self::bare(Family::Custom) }
    }

    /// The kernel of this family, which ignores the parameters that it does not have.
    ///
    /// # Panics
    /// If the family is [`Family::Custom`].
    #[doc(hidden)]
    pub fn from_family(family: Family, gamma: impl Into<Gamma>, degree: u32, coef0: f64) -> Self {
        assert!(family != Family::Custom, "a custom kernel needs its function");
        let definition = family.definition();
        let degree = definition.filter(|it| it.has_degree).map(|_| degree);
        let coef0 = definition.filter(|it| it.has_coef0).map(|_| coef0);
        Self { degree, coef0, ..Self::bare(family) }.with_gamma(gamma)
    }

    /// The same kernel with another γ, if it has one.
    #[doc(hidden)]
    pub fn with_gamma(self, gamma: impl Into<Gamma>) -> Self {
        Self { gamma: self.family.has_gamma().then(|| gamma.into()), sigma: None, ..self }
    }

    /// The same kernel with another degree, if it has one.
    #[doc(hidden)]
    pub fn with_degree(self, degree: u32) -> Self {
        Self { degree: self.degree.map(|_| degree), ..self }
    }

    /// Declares that this kernel is positive semidefinite, without which a duality gap and a margin
    /// have no meaning. The claim is not checked.
    pub fn assume_positive_semidefinite(self) -> Self {
        Self { is_assumed_psd: true, ..self }
    }

    /// Whether the kernel is known or assumed to be positive semidefinite.
    pub fn is_positive_semidefinite(&self) -> bool {
        let definition = self.family.definition();
        self.is_assumed_psd
            || definition.is_some_and(|it| (it.is_positive_semidefinite)(self.parameters()))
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

    /// Checks that the kernel is defined on these rows, if they are finite.
    #[doc(hidden)]
    pub fn check_features(&self, x: Features<'_>) -> Result<(), Error> {
        self.check_rows(x, x.schema())
    }

    /// The same, with the columns named by this schema.
    #[doc(hidden)]
    pub fn check_rows(&self, x: Features<'_>, schema: Option<&Schema>) -> Result<(), Error> {
        if !self.family.refuses_negative() {
            return Ok(());
        }
        x.iter().enumerate().try_for_each(|(i, row)| self.check_row(row, i, schema))
    }

    /// The same for row number `i` of some table.
    #[doc(hidden)]
    #[inline]
    pub fn check_row(&self, row: Row<'_>, i: usize, schema: Option<&Schema>) -> Result<(), Error> {
        let refuses_negative = self.family.refuses_negative();
        let negative = refuses_negative.then(|| row.iter().find(|&(_, value)| value < 0.0));
        let Some((column, value)) = negative.flatten() else { return Ok(()) };
        let feature = match (schema.and_then(|it| it.features().nth(column)), row.index_base()) {
            (Some((named, _)), _) => format!("the column {:?}", named.name()),
            (None, Some(base)) => format!("feature {}", column + base as usize),
            (None, None) => format!("column {column}"),
        };
        Err(Error::Negative { row: i, column, feature, value })
    }

    /// Checks this kernel, and returns it with an automatic γ replaced by its value on `x`.
    /// A row of weight `k` counts as `k` copies.
    pub fn fitted(
        &self,
        x: &(impl AsFeatures + ?Sized),
        weights: Option<&[f64]>,
    ) -> Result<Self, Error> {
        self.check()?;
        let Some(statistic) = self.family.statistic().filter(|_| self.gamma == Some(Gamma::Auto))
        else {
            return Ok(self.clone());
        };
        let x = x.as_features()?;
        self.check_features(x)?;
        Ok(self.clone().with_gamma(auto_gamma(statistic.distance(), x, weights)?))
    }

    /// The kernel's value on two rows, in plain `f64`.
    pub fn evaluate(
        &self,
        x: &(impl AsRow + ?Sized),
        z: &(impl AsRow + ?Sized),
    ) -> Result<f64, Error> {
        let (x, z) = (x.as_row(), z.as_row());
        self.check_row(x, 0, None).and(self.check_row(z, 1, None))?;
        match &self.function {
            Some(function) => Ok(function.evaluate(x, z)),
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
        visit: impl FnMut(usize, f64),
    ) -> Result<(), Error> {
        self.check_row(x, 0, None)?;
        match (&self.function, panels) {
            (Some(function), _) => function.evaluate_each(x, z, visit),
            (None, Some(panels)) => panels.evaluate_each(self.formula()?, x, visit),
            (None, None) => one_row::evaluate_each(self.formula()?, x, z, visit),
        }
        Ok(())
    }

    fn parameters(&self) -> Parameters {
        let (coef0, degree) = (self.coef0.unwrap_or(0.0), self.degree.unwrap_or(1));
        Parameters { gamma: self.gamma().unwrap_or(1.0), coef0, degree, cutoff: Cutoff::DEEPEST }
    }

    /// The statistic and the function of a built-in kernel.
    #[doc(hidden)]
    pub fn formula(&self) -> Result<Formula, Error> {
        self.check()?;
        if self.gamma == Some(Gamma::Auto) {
            return Err(Error::NotFitted);
        }
        Formula::new(self.family, self.parameters()).ok_or(Error::NoFormula)
    }

    pub(crate) fn evaluator(&self, cutoff: Cutoff) -> Result<Evaluator, Error> {
        Ok(match &self.function {
            Some(function) => Evaluator::Custom(function.clone()),
            None if self.family == Family::Precomputed => Evaluator::Precomputed,
            None => Evaluator::Formula(self.formula()?.with_cutoff(cutoff)),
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
