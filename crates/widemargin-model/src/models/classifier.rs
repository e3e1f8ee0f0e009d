//! The model of C-SVC and ν-SVC.

use std::fmt;

use widemargin_core::{AsFeatures, AsRow, Csr, Features, Stop, memory};
use widemargin_kernel::Kernel;

use super::accessors::accessors;
use crate::parts::{Support, Trained, Vectors, Weights};
use crate::predict::Scorer;
use crate::types::{Fit, Sides};
use crate::{Error, Kind, Multiclass, Rule};

/// The tolerance of a model made from a hyperplane. No solver ran, so it allows only for rounding.
const HYPERPLANE_TOLERANCE: f64 = 1e-9;

/// A trained classifier with labels of type `L`. It borrows nothing from the training data.
///
/// Rows to predict must be finite and as wide as the training rows, unless they come from a sparse
/// text file. Under a precomputed kernel a row holds its kernel values against the training rows,
/// of which only the [support rows](Self::support_rows) are used.
#[derive(Clone)]
pub struct Classifier<L> {
    pub(super) classes: Vec<L>,
    pub(super) sides: Vec<Sides>,
    pub(super) trained: Trained,
}

impl<L> Classifier<L> {
    #[doc(hidden)]
    pub fn new(classes: Vec<L>, trained: Trained) -> Self {
        Self { sides: trained.multiclass.sides(classes.len()), classes, trained }
    }

    /// The linear machine `f(x) = w·x + b`, which predicts the second class where `f(x) ≥ 0`. It has no
    /// support vectors and no certificate.
    ///
    /// ```
    /// let model = widemargin_model::Classifier::from_hyperplane(&[3.0, 4.0], -2.0, ["no", "yes"])?;
    /// assert_eq!((model.machine(0).margin(), model.predict_one(&[1.0, 0.0])?), (Some(0.4), &"yes"));
    /// # Ok::<(), widemargin_model::Error>(())
    /// ```
    pub fn from_hyperplane(w: &[f64], b: f64, classes: [L; 2]) -> Result<Self, Error>
    where
        L: PartialEq,
    {
        for &value in w.iter().chain([&b]) {
            Error::require(value.is_finite(), "w and b", value, "finite")?;
        }
        if classes[0] == classes[1] {
            return Err(Error::TooFewClasses(1));
        }
        let squared_norm = Some(w.iter().map(|w| w * w).sum::<f64>()).filter(|sum| sum.is_finite());
        let fit = Fit { bias: b, squared_norm, ..Fit::without_solution(Stop::Given) };
        let non_zeros = w.iter().copied().enumerate().filter(|&(_, weight)| weight != 0.0);
        let vectors = Vectors::Summed(Weights::new(Csr::from_rows([non_zeros])));
        let support = Support::new(Vec::new(), w.len(), vectors, Csr::from_rows([[]]));
        let trained = Trained::new(Kind::Svc, Kernel::linear(), support, vec![fit]);
        Ok(Self::new(classes.into(), Trained { tolerance: HYPERPLANE_TOLERANCE, ..trained }))
    }

    /// The same machines under another rule. LIBSVM's needs one-vs-one machines, and an order with each class once.
    pub fn with_rule(mut self, rule: Rule) -> Result<Self, Error> {
        let is_pairwise = self.multiclass().is_pairwise(self.classes.len());
        let is_valid = rule.has_valid_order(self.classes.len());
        Error::refuse([
            (rule != Rule::Native && !is_pairwise, "LIBSVM's rule needs one-vs-one machines"),
            (!is_valid, "the rule's order must have each class once"),
        ])?;
        self.trained.rule = rule;
        Ok(self)
    }

    /// The class of each row. It is the one that [`scores`](Self::scores) would give, but often takes half the time.
    pub fn predict(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Vec<L>, Error>
    where
        L: Clone,
    {
        let classes = self.trained.classify(x.as_features()?, &self.scorer())?;
        Ok(memory::collect(classes.into_iter().map(|class| self.classes[class].clone()))?)
    }

    /// The class of one row. This allocates nothing, with up to 64 classes and, if the model scales, 4,096 features.
    pub fn predict_one(&self, row: &(impl AsRow + ?Sized)) -> Result<&L, Error> {
        Ok(&self.classes[self.trained.classify_one(row.as_row(), &self.scorer())?])
    }

    /// A score for each class, row after row. The top score is the predicted class; the [`Rule`] decides
    /// between equal ones. Two classes score `−f(x)` and `f(x)`; for more see [`Multiclass`].
    ///
    /// Under the native rule a calibrated model's scores are its probabilities. Under LIBSVM's, more than
    /// two classes are scored by their votes.
    pub fn scores(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Vec<f64>, Error> {
        let scorer = self.scorer();
        self.by_class(x.as_features()?, |values, scores| scorer.score(values, scores))
    }

    /// The [scores](Self::scores) of one row.
    pub fn scores_one(&self, row: &(impl AsRow + ?Sized)) -> Result<Vec<f64>, Error> {
        let mut scores = vec![0.0; self.classes.len()];
        self.trained.decide_one(row.as_row(), |values| self.scorer().score(values, &mut scores))?;
        Ok(scores)
    }

    /// The class that one row's [scores](Self::scores) predict; `None` unless there is one for each class.
    pub fn class_of(&self, scores: &[f64]) -> Option<&L> {
        (scores.len() == self.classes.len()).then(|| &self.classes[self.rule().winner(scores)])
    }

    /// The probability of each class, row after row, if the model was trained with probabilities.
    /// Those of one row are positive, and sum to 1.
    pub fn probabilities(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Vec<f64>, Error> {
        let scorer = self.scorer();
        let sigmoids = scorer.sigmoids.ok_or(Error::NoProbabilities)?;
        self.by_class(x.as_features()?, |values, out| scorer.probabilities(sigmoids, values, out))
    }

    /// The [probabilities](Self::probabilities) of one row.
    pub fn probabilities_one(&self, row: &(impl AsRow + ?Sized)) -> Result<Vec<f64>, Error> {
        let (scorer, mut out) = (self.scorer(), vec![0.0; self.classes.len()]);
        let sigmoids = scorer.sigmoids.ok_or(Error::NoProbabilities)?;
        let write = |values: &[f64]| scorer.probabilities(sigmoids, values, &mut out);
        self.trained.decide_one(row.as_row(), write)?;
        Ok(out)
    }

    /// The most probable class by one row's [probabilities](Self::probabilities); `None` unless there is
    /// one for each class. Under LIBSVM's rule it may differ from the prediction.
    pub fn most_probable(&self, probabilities: &[f64]) -> Option<&L> {
        (probabilities.len() == self.classes.len())
            .then(|| &self.classes[self.rule().argmax(probabilities)])
    }

    /// `f(x)` of each [machine](Self::machines), row after row: with two classes, one value a row.
    pub fn decision_values(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Vec<f64>, Error> {
        self.trained.decision_values(x.as_features()?)
    }

    /// The [decision values](Self::decision_values) of one row.
    pub fn decision_values_one(&self, row: &(impl AsRow + ?Sized)) -> Result<Vec<f64>, Error> {
        self.trained.decide_one(row.as_row(), <[f64]>::to_vec)
    }

    /// Collects one number for each class, row after row. `write` computes them from a row's decision values.
    fn by_class(
        &self,
        x: Features<'_>,
        write: impl Fn(&[f64], &mut [f64]),
    ) -> Result<Vec<f64>, Error> {
        let mut all = memory::with_capacity(x.rows().saturating_mul(self.classes.len()))?;
        self.trained.decide(x, &mut |values| {
            let first = all.len();
            all.resize(first + self.classes.len(), 0.0);
            write(values, &mut all[first..]);
        })?;
        Ok(all)
    }

    fn scorer(&self) -> Scorer<'_> {
        Scorer::new(&self.trained, &self.sides, self.classes.len())
    }

    /// The classes: in the sorted order of the type that they were trained as, or as they were given.
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// The classes that a [machine](Self::machine)'s negative and positive values stand for. Under
    /// one-vs-rest the negative class is `None`, which means all the others.
    ///
    /// # Panics
    /// If there is no such machine.
    pub fn sides(&self, machine: usize) -> (Option<&L>, &L) {
        let Sides { negative, positive } = self.sides[machine];
        (negative.map(|class| &self.classes[class]), &self.classes[positive])
    }

    /// Whether its machines are one-vs-one or one-vs-rest.
    pub fn multiclass(&self) -> Multiclass {
        self.trained.multiclass
    }

    pub(super) fn trained(&self) -> &Trained {
        &self.trained
    }

    accessors!();
}

impl<L: fmt::Debug> fmt::Debug for Classifier<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.trained.finish_debug(f.debug_struct("Classifier").field("classes", &self.classes))
    }
}
