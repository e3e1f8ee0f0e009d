use widemargin_core::AsFeatures;
use widemargin_model::training::{Calibration, Objective, Trained};

use crate::calibrate::density_marks::laplace_scale;
use crate::dual::formulation::Formulation;
use crate::problem::scaled_input::Input;
use crate::problem::settings::{Settings, setters};
use crate::problem::subproblem::Members;
use crate::search::{Point, Tunable};
use crate::train::plan::{Plan, Route};
use crate::train::run::Tasks;
use crate::{Error, FitOptions, Kernel, Kind, Regressor};

/// The settings of support vector regression, by ε or by ν. They behave as those of [`Svc`](crate::Svc).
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
}

impl Svr {
    setters!();

    /// The penalty on errors beyond ε: positive and finite, 1 by default.
    pub fn c(self, c: f64) -> Self {
        Self { c: Some(c), ..self }
    }

    /// The error that costs nothing, in the targets' units: not negative, 0.1 by default.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon: Some(epsilon), ..self }
    }

    /// In place of ε, which the fit then [finds](Regressor::epsilon): at most a share ν of the rows has a
    /// larger error and, unless ε is 0, at least that share are support vectors. Above 0, and at most 1.
    pub fn nu(self, nu: f64) -> Self {
        Self { nu: Some(nu), ..self }
    }

    /// Whether the model also gives the [spread of its errors](Regressor::laplace_scale), from five folds
    /// or from [yours](FitOptions::folds). With fewer than five rows it comes from the training errors.
    /// Off by default.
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
        let (plan, x, weights) = (self.plan()?, x.as_features()?, options.sample_weights);
        Error::require_length("targets", y, x.rows())?;
        options.check(x.rows(), &self.settings)?;
        let members = Members::of_targets(y, plan.penalty(), &options)?;

        let input = Input::new(x, &self.settings, weights)?;
        let x = input.view();
        let kernel = self.settings.kernel.fitted(&x, weights)?;
        let folds = options.folds_or_dealt([&members.rows], x.rows(), &self.settings);
        let tasks = Tasks {
            plan: &plan,
            x,
            kernel: &kernel,
            largest: members.rows.len(),
            folds: folds.as_deref(),
        };
        let (solved, scales) = tasks.run(
            1,
            options.observer,
            |_| members.clone(),
            |values| laplace_scale(values, weights),
        )?;
        let calibration = folds.map(|_| Calibration::Laplace(scales[0]));
        let trained = Trained { calibration, ..plan.assemble(x, kernel, solved)? };
        let model = Regressor::new(input.front(trained));
        self.settings.accept(model.report()).map(|()| model)
    }
}

impl Tunable for Svr {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn at(&self, kernel: Kernel, Point { c, nu, epsilon }: Point) -> Result<Self, Error> {
        let cell = self.clone().kernel(kernel);
        Ok(Self { c: c.or(self.c), nu: nu.or(self.nu), epsilon: epsilon.or(self.epsilon), ..cell })
    }

    fn plan(&self) -> Result<Plan<'_>, Error> {
        let (c, epsilon) = (self.c.unwrap_or(1.0), self.epsilon.unwrap_or(0.1));
        self.settings.check()?;
        Error::require_positive("C", c)?;
        Error::require_weight("epsilon", epsilon)?;
        self.nu.map_or(Ok(()), Error::require_nu)?;
        Error::refuse([(
            self.nu.is_some() && self.epsilon.is_some(),
            "regression has epsilon or nu, not both",
        )])?;
        let (kind, formulation, epsilon) = match self.nu {
            Some(nu) => (Kind::NuSvr, Formulation::NuSvr { nu }, None),
            None => (Kind::Svr, Formulation::Svr { epsilon }, Some(epsilon)),
        };
        let objective = Objective { c: Some(c), nu: self.nu, epsilon, ..Objective::default() };
        Ok(Plan::new(&self.settings, kind, objective, Route::Dual(formulation)))
    }
}
