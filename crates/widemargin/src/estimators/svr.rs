//! The estimator that trains a [`Regressor`].

use widemargin_core::AsFeatures;
use widemargin_model::training::{Calibration, Objective};

use super::linear::{LinearSettings, linear_setters};
use super::setters::setters;
use crate::calibrate::laplace_scale;
use crate::dual::Formulation;
use crate::problem::{Decomposition, Settings, Subproblem};
use crate::search::{GridPoint, Tunable};
use crate::train::{Algorithm, Plan, train};
use crate::{Error, FitOptions, Kernel, Kind, Loss, Regressor, Solver};

/// The settings of ε- or ν-support vector regression. They work like those of [`Svc`](crate::Svc).
///
/// ```
/// use widemargin::{Kernel, Svr};
///
/// let model = Svr::new().kernel(Kernel::linear()).epsilon(0.5).fit(&[[0.0], [4.0]], &[1.0, 6.0])?;
/// // The flattest line that passes within ε of both.
/// assert_eq!((model.machine(0).weights(), model.predict_one(&[2.0])?), (Some(vec![1.0]), 3.5));
/// # Ok::<(), widemargin::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Svr {
    settings: Settings,
    c: Option<f64>,
    epsilon: Option<f64>,
    nu: Option<f64>,
    linear: LinearSettings,
}

impl Svr {
    setters!();
    linear_setters!();

    /// The penalty on errors beyond ε: positive and finite, 1 by default.
    pub fn c(self, c: f64) -> Self {
        Self { c: Some(c), ..self }
    }

    /// The largest error that costs nothing, in the targets' units: not negative, 0.1 by default.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon: Some(epsilon), ..self }
    }

    /// Sets ν in place of ε, which the fit then [finds](Regressor::epsilon). At most a share ν of
    /// the rows has a larger error and, unless ε is 0, at least that share are support vectors.
    /// Above 0, and at most 1.
    pub fn nu(self, nu: f64) -> Self {
        Self { nu: Some(nu), ..self }
    }

    /// Whether the model also gives the [spread of its errors](Regressor::laplace_scale), measured
    /// on five folds or on [yours](FitOptions::folds). With fewer than five rows it comes from the
    /// training errors. Off by default.
    pub fn probabilities(mut self, calibrate: bool) -> Self {
        self.settings.has_probabilities = calibrate;
        self
    }

    /// Trains on the rows of `x`, with one finite target for each.
    pub fn fit(&self, x: &(impl AsFeatures + ?Sized), y: &[f64]) -> Result<Regressor, Error> {
        self.fit_with(x, y, FitOptions::new())
    }

    /// Trains with sample weights, folds or an observer.
    pub fn fit_with(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[f64],
        options: FitOptions<'_>,
    ) -> Result<Regressor, Error> {
        let (plan, x) = (self.plan()?, x.as_features()?);
        Error::require_length("targets", y, x.rows())?;
        options.check(x.rows(), &self.settings)?;
        let decomposition =
            Decomposition::Single(Subproblem::regression(y, plan.penalty(), &options)?);
        let (mut trained, scales) = train(&plan, x, &decomposition, options, laplace_scale)?;
        trained.calibration = scales.map(|scales| Calibration::Laplace(scales[0]));
        self.settings.check_finished(trained.report())?;
        Ok(Regressor::new(trained))
    }
}

impl Tunable for Svr {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn scaled_by(self, scale: crate::Scale) -> Self {
        self.scale(scale)
    }

    fn at(&self, kernel: Kernel, GridPoint { c, nu, epsilon }: GridPoint) -> Result<Self, Error> {
        let cell = self.clone().kernel(kernel);
        Ok(Self { c: c.or(self.c), nu: nu.or(self.nu), epsilon: epsilon.or(self.epsilon), ..cell })
    }

    fn plan(&self) -> Result<Plan<'_>, Error> {
        let (c, epsilon) = (self.c.unwrap_or(1.0), self.epsilon.unwrap_or(0.1));
        self.settings.check()?;
        Error::require_positive("C", c)?;
        Error::require_non_negative("epsilon", epsilon)?;
        self.nu.map_or(Ok(()), Error::require_nu)?;
        let has_both = self.nu.is_some() && self.epsilon.is_some();
        Error::refuse([(has_both, "regression has epsilon or nu, not both")])?;
        let (kind, formulation, epsilon) = match self.nu {
            Some(nu) => (Kind::NuSvr, Formulation::NuSvr { nu }, None),
            None => (Kind::Svr, Formulation::Svr { epsilon }, Some(epsilon)),
        };
        let LinearSettings { solver, loss, lacks_bias, .. } = self.linear;
        let objective = Objective {
            c: Some(c),
            nu: self.nu,
            epsilon,
            loss,
            has_bias: !lacks_bias,
            ..Objective::default()
        };

        let method = self.linear.method(&self.settings, self.nu.is_some());
        self.linear.check(&self.settings, method.is_some())?;
        Error::refuse([
            (method.is_some() && self.nu.is_some(), "only SMO takes nu"),
            (
                method.is_none() && lacks_bias,
                "a regression without a bias needs the linear kernel, epsilon, and a solver other than SMO",
            ),
        ])?;
        let by_smo = Plan::new(&self.settings, kind, objective, Algorithm::SoftMargin(formulation));
        let Some(method) = method else { return Ok(by_smo) };
        let suits_smo = solver == Solver::Auto && loss == Loss::Hinge && !lacks_bias;
        let algorithm = Algorithm::Primal(self.linear.solver(&self.settings, method)?);
        Ok(Plan { algorithm, fallback: suits_smo.then_some(formulation), ..by_smo })
    }
}
