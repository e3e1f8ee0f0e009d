//! The estimator that trains a [`Detector`].

use widemargin_core::{AsFeatures, Stop, defaults};
use widemargin_model::training::{Calibration, Objective, Unlisted};

use super::setters::setters;
use crate::calibrate::density_marks;
use crate::dual::Formulation;
use crate::problem::{Decomposition, HeldOutRow, Settings, Subproblem};
use crate::search::{GridPoint, Tunable};
use crate::train::{Algorithm, Plan, train};
use crate::{Detector, Error, FitOptions, Kernel, Kind};

/// The settings of a one-class machine, which draws a boundary around most of its training rows.
/// They work like those of [`Svc`](crate::Svc).
///
/// ```
/// let x: Vec<[f64; 1]> = (0..100).map(|i| [f64::from(i) / 100.0]).collect();
/// let model = widemargin::OneClass::new().nu(0.1).fit(&x)?;
/// assert_eq!(model.predict(&[[0.5], [3.0]])?, [true, false]);
/// # Ok::<(), widemargin::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct OneClass {
    settings: Settings,
    nu: Option<f64>,
}

impl OneClass {
    setters!();

    /// At most a share ν of the rows lies outside the boundary, and at least that share are
    /// support vectors. Above 0 and at most 1; 0.5 by default.
    pub fn nu(self, nu: f64) -> Self {
        Self { nu: Some(nu), ..self }
    }

    /// Whether the model also gives [probabilities](Detector::probabilities), which needs five
    /// training rows on each side of the boundary. A fit cut short gives none. Off by default.
    pub fn probabilities(mut self, calibrate: bool) -> Self {
        self.settings.has_probabilities = calibrate;
        self
    }

    /// Trains on the rows of `x`.
    pub fn fit(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Detector, Error> {
        self.fit_with(x, FitOptions::new())
    }

    /// Trains with sample weights, or with an observer.
    pub fn fit_with(
        &self,
        x: &(impl AsFeatures + ?Sized),
        options: FitOptions<'_>,
    ) -> Result<Detector, Error> {
        let (plan, x) = (self.plan()?, x.as_features()?);
        Error::refuse([(options.folds.is_some(), "a one-class fit has no folds")])?;
        options.check(x.rows(), &self.settings)?;
        let subproblem = Subproblem::without_classes(x.rows(), plan.penalty(), &options, |_| 1.0)?;
        let first_row = x.row(subproblem.rows[0]);
        let decomposition = Decomposition::Single(subproblem);
        let keep_values = |rows: &[HeldOutRow]| rows.iter().map(|it| (it.f, it.weight)).collect();
        let (mut trained, values) = train(&plan, x, &decomposition, options, keep_values)?;
        // A column that was constant in training must not be dropped: a new row that differs there
        // may be an outlier. It is 0 in every scaled training row, so it does not affect the fit.
        if let Some(scaling) = trained.scaling.take() {
            trained.scaling = Some(scaling.with_constants(first_row));
            trained.unlisted = Unlisted::Kept;
        }
        self.settings.check_finished(trained.report())?;

        let has_boundary = matches!(trained.report().stop(), Stop::Converged | Stop::Stalled);
        if let Some(mut values) = values.filter(|_| has_boundary) {
            trained.calibration = Some(Calibration::DensityMarks(density_marks(values.remove(0))?));
        }
        Ok(Detector::new(trained))
    }
}

impl Tunable for OneClass {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn scaled_by(self, scale: crate::Scale) -> Self {
        self.scale(scale)
    }

    fn at(&self, kernel: Kernel, GridPoint { c, nu, epsilon }: GridPoint) -> Result<Self, Error> {
        Error::refuse([(c.or(epsilon).is_some(), "a one-class model has neither C nor epsilon")])?;
        Ok(Self { nu: nu.or(self.nu), ..self.clone().kernel(kernel) })
    }

    fn plan(&self) -> Result<Plan<'_>, Error> {
        let nu = self.nu.unwrap_or(defaults::NU);
        self.settings.check()?;
        Error::require_nu(nu)?;
        let objective = Objective { nu: Some(nu), ..Objective::default() };
        let algorithm = Algorithm::SoftMargin(Formulation::OneClass { nu });
        Ok(Plan::new(&self.settings, Kind::OneClass, objective, algorithm))
    }
}
