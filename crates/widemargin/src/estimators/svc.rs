//! The estimator that trains a [`Classifier`], and its choice of algorithm.

use widemargin_core::AsFeatures;
use widemargin_model::training::{Calibration, Objective, Sides, Trained};
use widemargin_primal::Method;

use super::linear::{LinearSettings, linear_setters};
use super::setters::setters;
use crate::calibrate::fit_sigmoid;
use crate::dual::Formulation;
use crate::problem::{ClassRows, Decomposition, Settings};
use crate::search::{GridPoint, Tunable};
use crate::train::{Algorithm, Plan, train, train_on_spool};
use crate::{
    Classifier, Error, Family, FitOptions, Kernel, Kind, Loss, Multiclass, Penalty, Scale, Solver,
    Spool,
};

const DEFAULT_SMALLEST_MARGIN: f64 = 1e-4;

/// The settings of a support vector classifier: C-SVC, or ν-SVC if ν is set.
///
/// Setters cannot fail. [`fit`](Self::fit) checks the settings, and refuses any that the solver
/// cannot honour. A fit runs in the caller's rayon pool, and its result is identical for any number
/// of threads.
///
/// ```
/// use widemargin::{Scale, Svc};
///
/// let model = Svc::new().scale(Scale::MinMax).fit(&[[3000.0], [5000.0]], &["light", "heavy"])?;
/// assert_eq!(model.scaling().unwrap().columns().next(), Some((0, 4000.0, 1000.0)));
/// assert_eq!(model.predict_one(&[4200.0])?, &"heavy");
/// # Ok::<(), widemargin::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Svc {
    settings: Settings,
    c: Option<f64>,
    nu: Option<f64>,
    smallest_margin: Option<f64>,
    linear: LinearSettings,
    penalty: Penalty,
    pub(crate) multiclass: Multiclass,
    accepts_single_class: bool,
}

impl Svc {
    setters!();
    linear_setters!();

    /// The penalty on margin violations: positive, 1 by default. A larger C fits the training rows
    /// more closely, with a narrower margin. Infinity is the [hard margin](Self::hard_margin).
    pub fn c(self, c: f64) -> Self {
        Self { c: Some(c), ..self }
    }

    /// Sets ν in place of C. In each machine, at most a share ν of the rows violates the margin,
    /// and at least that share are support vectors. Above 0 and at most 1, but the data narrows
    /// that range from both ends: see [`Error::NuTooLarge`] and [`Error::MarginCollapsed`].
    pub fn nu(self, nu: f64) -> Self {
        Self { nu: Some(nu), ..self }
    }

    /// Allows no row inside the margin, like setting C to infinity. The kernel must be positive
    /// semidefinite. If there is no such machine, the fit ends with [`Error::NotSeparable`].
    /// Weights then matter only where they are 0.
    pub fn hard_margin(self) -> Self {
        self.c(f64::INFINITY)
    }

    /// The hard margin and ν-SVC give up once they have proven that no margin is wider than this
    /// share of the data's radius in feature space: between 0 and 1, and 1e-4 by default. Below
    /// about 1e-6, the fit is likely to stall first, for lack of precision.
    pub fn smallest_margin(self, share: f64) -> Self {
        Self { smallest_margin: Some(share), ..self }
    }

    /// The penalty on `w`. [`Penalty::L1`] selects features, by making the other weights exactly zero. It needs the
    /// linear kernel and the [squared hinge](Self::loss), and is solved by Newton's method.
    ///
    /// ```
    /// use widemargin::{Kernel, Loss, Penalty, Svc};
    ///
    /// let svc = Svc::new().kernel(Kernel::linear()).loss(Loss::SquaredHinge).penalty(Penalty::L1);
    /// let model = svc.fit(&[[-1.0, -0.5], [1.0, 0.5]], &["no", "yes"])?;
    /// let w = model.machine(0).weights().unwrap();
    /// assert!((w[0] - 0.75).abs() < 1e-4 && w[1] == 0.0);
    /// # Ok::<(), widemargin::Error>(())
    /// ```
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self { penalty, ..self }
    }

    /// How to handle more than two classes. The default is one-vs-one.
    pub fn multiclass(self, multiclass: Multiclass) -> Self {
        Self { multiclass, ..self }
    }

    /// Whether data of one class gives a model that always predicts it, and has no machines,
    /// instead of [`Error::TooFewClasses`]. Off by default.
    pub fn accept_single_class(self, accept: bool) -> Self {
        Self { accepts_single_class: accept, ..self }
    }

    /// Whether the model also gives [probabilities](Classifier::probabilities). Off by default.
    ///
    /// Each machine's decision values are cross-validated, on five stratified folds or on
    /// [yours](FitOptions::folds), and a sigmoid is fitted to them. A machine with fewer than five
    /// rows on one side uses the decision values of its own training rows instead.
    pub fn probabilities(mut self, calibrate: bool) -> Self {
        self.settings.has_probabilities = calibrate;
        self
    }

    /// Trains on the rows of `x`, with one label for each.
    pub fn fit<L: Ord + Clone>(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
    ) -> Result<Classifier<L>, Error> {
        self.fit_with(x, y, FitOptions::new())
    }

    /// Trains with weights, folds or an observer.
    ///
    /// ```
    /// use widemargin::{FitOptions, Kernel, Svc};
    ///
    /// let options = FitOptions::new().sample_weights(&[2.0, 2.0]);
    /// let svc = Svc::new().kernel(Kernel::linear()).c(0.1);
    /// let model = svc.fit_with(&[[-1.0], [1.0]], &[false, true], options)?;
    /// assert!((model.machine(0).weights().unwrap()[0] - 0.4).abs() < 1e-9);
    /// # Ok::<(), widemargin::Error>(())
    /// ```
    pub fn fit_with<L: Ord + Clone>(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
        options: FitOptions<'_, L>,
    ) -> Result<Classifier<L>, Error> {
        let (plan, x) = (self.plan()?, x.as_features()?);
        Error::require_length("labels", y, x.rows())?;
        options.check(x.rows(), &self.settings)?;
        let (classes, labels) = ClassRows::new(y, plan.penalty(), &options)?;
        let is_weighted = options.sample_weights.is_some() || classes.penalties.contains(&0.0);
        let weights = is_weighted.then(|| classes.sample_weights(&options));
        let decomposition = Decomposition::Classes(classes, self.sides(labels.len())?);
        decomposition.check_nu(self.nu)?;

        // The penalties include the class weights, so training need not know the labels' type.
        let FitOptions { folds, observer, .. } = options;
        let options =
            FitOptions { folds, observer, sample_weights: weights.as_deref(), ..FitOptions::new() };
        let (mut trained, sigmoids) = train(&plan, x, &decomposition, options, fit_sigmoid)?;
        trained.calibration = sigmoids.map(Calibration::Sigmoids);
        self.classifier(labels, trained)
    }

    /// Trains on rows that need not fit in memory, with the subgradient solver and the linear
    /// kernel. The model lists no support vectors, but has a certificate like any other.
    pub fn fit_spool<L: Ord + Clone>(
        &self,
        spool: &mut Spool<L>,
        options: FitOptions<'_, L>,
    ) -> Result<Classifier<L>, Error> {
        let chosen = self.linear.solver;
        let solver = if chosen == Solver::Auto { Solver::Subgradient } else { chosen };
        Error::refuse([
            (self.penalty != Penalty::L2, "a stream can have only the L2 penalty"),
            (self.settings.scale != Scale::None, "a stream cannot be scaled"),
            (options.sample_weights.is_some(), "a spool's sample weights are given with its rows"),
            (
                self.settings.has_probabilities || options.folds.is_some(),
                "probabilities need cross-validation, which a stream does not allow",
            ),
        ])?;
        let streaming = self.clone().solver(solver);
        let sides = |classes| self.sides(classes);
        let (labels, trained) = train_on_spool(&streaming.plan()?, spool, &options, sides)?;
        self.classifier(labels, trained)
    }

    /// The sides of each machine, for this many classes.
    fn sides(&self, classes: usize) -> Result<Vec<Sides>, Error> {
        match classes {
            1 if self.accepts_single_class => Ok(Vec::new()),
            0 | 1 => Err(Error::TooFewClasses(classes)),
            _ => Ok(self.multiclass.sides(classes)),
        }
    }

    fn classifier<L>(&self, labels: Vec<L>, trained: Trained) -> Result<Classifier<L>, Error> {
        self.settings.check_finished(trained.report())?;
        Ok(Classifier::new(labels, Trained { multiclass: self.multiclass, ..trained }))
    }

    fn refuse_conflicts(&self, method: Option<Method>) -> Result<(), Error> {
        let LinearSettings { loss, lacks_bias, .. } = self.linear;
        let (is_hard, is_nu) = (self.c == Some(f64::INFINITY), self.nu.is_some());
        let is_l1 = self.penalty == Penalty::L1;
        let conflict = if is_nu && self.c.is_some() {
            "a classifier has C or nu, not both"
        } else if is_l1 && self.settings.kernel.family() != Family::Linear {
            "the L1 penalty needs the linear kernel"
        } else if is_l1 && loss != Loss::SquaredHinge {
            "the L1 penalty needs the squared hinge"
        } else if is_l1 && (is_hard || is_nu) {
            "the L1 penalty needs a finite C"
        } else if is_l1 && !matches!(method, Some(Method::Auto | Method::Newton)) {
            "the L1 penalty needs Newton's method, which the automatic solver takes: no dual or subgradient solver, and no stream"
        } else if method.is_some() && (is_hard || is_nu) {
            "the subgradient, Newton and coordinate solvers need a finite C: only SMO finds the hard margin, or takes nu"
        } else if is_hard && loss != Loss::Hinge {
            "the hard margin has no loss to choose"
        } else if is_hard && lacks_bias {
            "the hard margin needs a bias"
        } else if is_nu && lacks_bias {
            "a fit by nu needs a bias"
        } else if is_hard && !self.settings.kernel.is_positive_semidefinite() {
            "the hard margin needs a kernel that is known to be positive semidefinite, or one that you vouch for (assume_psd)"
        } else if !is_hard && !is_nu && self.smallest_margin.is_some() {
            "only the hard margin and a fit by nu have a smallest margin"
        } else {
            return self.linear.check(&self.settings, method.is_some());
        };
        Err(Error::Conflict(conflict))
    }
}

impl Tunable for Svc {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn scaled_by(self, scale: crate::Scale) -> Self {
        self.scale(scale)
    }

    fn at(&self, kernel: Kernel, GridPoint { c, nu, epsilon }: GridPoint) -> Result<Self, Error> {
        Error::refuse([(epsilon.is_some(), "only a regression has epsilon")])?;
        Ok(Self { c: c.or(self.c), nu: nu.or(self.nu), ..self.clone().kernel(kernel) })
    }

    fn plan(&self) -> Result<Plan<'_>, Error> {
        let (c, has_bias) = (self.c.unwrap_or(1.0), !self.linear.lacks_bias);
        let smallest_margin = self.smallest_margin.unwrap_or(DEFAULT_SMALLEST_MARGIN);
        self.settings.check()?;
        Error::require(c > 0.0, "C", c, "positive")?;
        self.nu.map_or(Ok(()), Error::require_nu)?;
        let is_share = 0.0 < smallest_margin && smallest_margin < 1.0;
        Error::require(is_share, "the smallest margin", smallest_margin, "between 0 and 1")?;

        let method = self.linear.method(&self.settings, c.is_infinite() || self.nu.is_some());
        self.refuse_conflicts(method)?;
        let algorithm = match (method, self.nu) {
            (Some(method), _) => Algorithm::Primal(self.linear.solver(&self.settings, method)?),
            (None, Some(nu)) => Algorithm::SoftMargin(Formulation::NuSvc { nu, smallest_margin }),
            (None, None) if c.is_infinite() => Algorithm::HardMargin { smallest_margin },
            (None, None) => Algorithm::SoftMargin(Formulation::Svc { has_bias }),
        };
        let (kind, c) = if self.nu.is_some() { (Kind::NuSvc, None) } else { (Kind::Svc, Some(c)) };
        let (loss, penalty) = (self.linear.loss, self.penalty);
        let objective = Objective { c, nu: self.nu, epsilon: None, loss, penalty, has_bias };
        Ok(Plan::new(&self.settings, kind, objective, algorithm))
    }
}
