use widemargin_core::{AsFeatures, Stop};
use widemargin_model::training::{Calibration, Objective, Unlisted};

use crate::calibrate::density_marks::density_marks;
use crate::dual::formulation::Formulation;
use crate::problem::scaled_input::Input;
use crate::problem::settings::{Settings, setters};
use crate::problem::subproblem::Members;
use crate::train::plan::{Plan, Route};
use crate::train::run::Tasks;
use crate::{Detector, Error, FitOptions, Folds, Kind};

/// The settings of a one-class machine, which draws a boundary around most of its training rows. They
/// behave as those of [`Svc`](crate::Svc).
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

    /// At most a share ν of the rows lies outside the boundary, and at least that share are support
    /// vectors. Above 0 and at most 1; 0.5 by default.
    pub fn nu(self, nu: f64) -> Self {
        Self { nu: Some(nu), ..self }
    }

    /// Whether the model also gives [probabilities](Detector::probabilities), which takes five training
    /// rows on each side of the boundary. A fit that is cut short has none. Off by default.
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
        let members = Members::weighted(x.rows(), plan.penalty(), &options, |_| 1.0)?;

        let input = Input::new(x, &self.settings, options.sample_weights)?;
        let (first, x) = (x.row(members.rows[0]), input.view());
        let kernel = self.settings.kernel.fitted(&x, options.sample_weights)?;
        let folds = self.settings.has_probabilities.then(|| Folds::in_sample(x.rows()));
        let tasks = Tasks {
            plan: &plan,
            x,
            kernel: &kernel,
            largest: members.rows.len(),
            folds: folds.as_ref(),
        };
        let (solved, mut values) = tasks.run(
            1,
            options.observer,
            |_| members.clone(),
            |values| values.iter().map(|value| (value.f, options.weight(value.row))).collect(),
        )?;
        let trained = plan.assemble(x, kernel, solved)?;
        let mut trained = input.front(trained);
        // A constant column is 0 in every scaled training row either way, and later rows may differ there.
        if let Some(scaling) = trained.scaling.take() {
            (trained.scaling, trained.unlisted) =
                (Some(scaling.with_constants(first)), Unlisted::Kept);
        }
        self.settings.accept(trained.report())?;

        let has_boundary = matches!(trained.report().stop(), Stop::Converged | Stop::Stalled);
        if self.settings.has_probabilities && has_boundary {
            trained.calibration = Some(Calibration::Marks(density_marks(values.remove(0))?));
        }
        Ok(Detector::new(trained))
    }

    fn plan(&self) -> Result<Plan<'_>, Error> {
        let nu = self.nu.unwrap_or(0.5);
        self.settings.check()?;
        Error::require_nu(nu)?;
        let objective = Objective { nu: Some(nu), ..Objective::default() };
        let route = Route::Dual(Formulation::OneClass { nu });
        Ok(Plan::new(&self.settings, Kind::OneClass, objective, route))
    }
}
