use std::fmt;

use widemargin_core::{AsFeatures, AsRow, Features, IndexBase, Stop};
use widemargin_kernel::{Family, Kernel};
use widemargin_primal::Loss;

use crate::machine::{Fit, Solved};
use crate::multiclass::{Sides, winner};
use crate::support::Support;
use crate::{Error, Machine, Multiclass, Report};

/// How near 1 a row on the edge of a given machine must be: little more than rounding.
const GIVEN_TOLERANCE: f64 = 1e-9;

/// A trained classifier with labels of type `L`. It owns all that it needs.
///
/// Rows to predict must be finite and as wide as the training rows, unless they come from a sparse
/// text file. Under a precomputed kernel a row holds its kernel values against the training rows,
/// of which only the [support rows](Self::support_rows) are used.
#[derive(Clone)]
pub struct Classifier<L> {
    pub(crate) classes: Vec<L>,
    pub(crate) model: Model,
}

/// All of a classifier that does not depend on the label type.
#[derive(Clone)]
pub(crate) struct Model {
    pub(crate) kernel: Kernel,
    /// `None` if the machine was given.
    pub(crate) objective: Option<Objective>,
    pub(crate) tolerance: f64,
    pub(crate) multiclass: Multiclass,
    pub(crate) index_base: Option<IndexBase>,
    pub(crate) support: Support,
    pub(crate) sides: Vec<Sides>,
    pub(crate) fits: Vec<Fit>,
}

#[derive(Clone, Copy)]
pub(crate) struct Objective {
    pub(crate) c: f64,
    pub(crate) loss: Loss,
    pub(crate) has_bias: bool,
}

impl<L> Classifier<L> {
    /// The linear machine `f(x) = w·x + b`, which predicts the second class where `f(x) ≥ 0`. It has no
    /// support vectors and no certificate.
    ///
    /// ```
    /// let model = widemargin::Classifier::from_hyperplane(&[3.0, 4.0], -2.0, ["no", "yes"])?;
    /// assert_eq!((model.machine(0).margin(), model.predict_one(&[1.0, 0.0])?), (Some(0.4), &"yes"));
    /// # Ok::<(), widemargin::Error>(())
    /// ```
    pub fn from_hyperplane(w: &[f64], b: f64, classes: [L; 2]) -> Result<Self, Error>
    where
        L: PartialEq,
    {
        w.iter()
            .chain([&b])
            .try_for_each(|&value| Error::require(value.is_finite(), "w and b", value, "finite"))?;
        if classes[0] == classes[1] {
            return Err(Error::TooFewClasses(1));
        }
        let margin = Fit::margin_of(w.iter().map(|w| w * w).sum());
        let fit = Fit { bias: b, margin, ..Fit::unstarted(Stop::Given) };
        let weights = w.iter().copied().enumerate().filter(|&(_, weight)| weight != 0.0).collect();
        let (solved, multiclass) =
            (Solved { fit, terms: Vec::new(), weights }, Multiclass::default());
        let model = Model {
            support: Support::gather(
                Features::dense::<f64>(&[], 0, w.len())?,
                &[solved],
                Family::Linear,
            ),
            kernel: Kernel::linear(),
            objective: None,
            tolerance: GIVEN_TOLERANCE,
            multiclass,
            index_base: None,
            sides: multiclass.sides(2),
            fits: vec![fit],
        };
        Ok(Self { classes: classes.into(), model })
    }

    /// The class of each row.
    pub fn predict(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Vec<L>, Error>
    where
        L: Clone,
    {
        let (mut labels, mut scores) = (Vec::new(), Vec::new());
        self.model.decide(x.as_features()?, &mut |values| {
            scores.clear();
            self.score(values, &mut scores);
            labels.push(self.classes[winner(&scores)].clone());
        })?;
        Ok(labels)
    }

    /// The class of one row.
    pub fn predict_one(&self, row: &(impl AsRow + ?Sized)) -> Result<&L, Error> {
        Ok(&self.classes[winner(&self.scores_one(row)?)])
    }

    /// A score for each class, row after row. The top score is the predicted class; of equal ones,
    /// the last. Two classes score `−f(x)` and `f(x)`; for more see [`Multiclass`].
    pub fn scores(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Vec<f64>, Error> {
        let mut scores = Vec::new();
        self.model.decide(x.as_features()?, &mut |values| self.score(values, &mut scores))?;
        Ok(scores)
    }

    /// The [scores](Self::scores) of one row.
    pub fn scores_one(&self, row: &(impl AsRow + ?Sized)) -> Result<Vec<f64>, Error> {
        let mut scores = Vec::new();
        self.score(&self.decision_values_one(row)?, &mut scores);
        Ok(scores)
    }

    /// The class that one row's [scores](Self::scores) predict; `None` if they are not one for each
    /// class.
    pub fn class_of(&self, scores: &[f64]) -> Option<&L> {
        (scores.len() == self.classes.len()).then(|| &self.classes[winner(scores)])
    }

    /// `f(x)` of each [machine](Self::machines), row after row: with two classes, one value a row.
    pub fn decision_values(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Vec<f64>, Error> {
        let mut all = Vec::new();
        self.model.decide(x.as_features()?, &mut |values| all.extend(values))?;
        Ok(all)
    }

    /// The [decision values](Self::decision_values) of one row.
    pub fn decision_values_one(&self, row: &(impl AsRow + ?Sized)) -> Result<Vec<f64>, Error> {
        self.model.decide_one(row.as_row())
    }

    fn score(&self, values: &[f64], scores: &mut Vec<f64>) {
        self.model.multiclass.score(self.classes.len(), values, scores);
    }

    /// The classes: in the sorted order of the type that they were trained as, or as they were given.
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// The binary machines, in the order that [`Multiclass`] gives.
    pub fn machines(&self) -> impl ExactSizeIterator<Item = Machine<'_, L>> {
        (0..self.model.fits.len()).map(|index| Machine { classifier: self, index })
    }

    /// One of the [machines](Self::machines). Number 0 always exists.
    ///
    /// # Panics
    /// If there is no such machine.
    pub fn machine(&self, index: usize) -> Machine<'_, L> {
        assert!(index < self.model.fits.len(), "there is no machine {index}");
        Machine { classifier: self, index }
    }

    /// Why the fit stopped, and how near the optimum.
    pub fn report(&self) -> Report {
        Report::new(&self.model)
    }

    /// The kernel, with the γ that it was trained with.
    pub fn kernel(&self) -> &Kernel {
        &self.model.kernel
    }

    /// The C that it was trained with, which is infinite for the hard margin. `None` if it was
    /// [given](Self::from_hyperplane), as are the next two.
    pub fn c(&self) -> Option<f64> {
        self.model.objective.map(|objective| objective.c)
    }

    /// The loss that it was trained with.
    pub fn loss(&self) -> Option<Loss> {
        self.model.objective.map(|objective| objective.loss)
    }

    /// Whether it was trained with a bias.
    pub fn has_bias(&self) -> Option<bool> {
        self.model.objective.map(|objective| objective.has_bias)
    }

    /// How near 1 a row's `y·f(x)` must be to lie on the margin's edge: the tolerance that it was trained
    /// with, 1e-3 after the subgradient solver, and 1e-9 if it was given.
    pub fn tolerance(&self) -> f64 {
        self.model.tolerance
    }

    /// How its machines are arranged.
    pub fn multiclass(&self) -> Multiclass {
        self.model.multiclass
    }

    /// The width of the training rows.
    pub fn features(&self) -> usize {
        self.model.support.width
    }

    /// The numbering of the sparse text file that it was trained on, if it was. Later files must be
    /// read with the same.
    pub fn index_base(&self) -> Option<IndexBase> {
        self.model.index_base
    }

    /// The training rows that are a support vector of any machine, increasing.
    pub fn support_rows(&self) -> &[usize] {
        &self.model.support.rows
    }

    /// The features of the [support rows](Self::support_rows); `None` under a precomputed kernel,
    /// and for a linear model, which keeps only `w`.
    pub fn support_vectors(&self) -> Option<Features<'_>> {
        self.model.support.view()
    }
}

impl<L: fmt::Debug> fmt::Debug for Classifier<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Classifier")
            .field("classes", &self.classes)
            .field("kernel", self.kernel())
            .field("report", &self.report())
            .finish_non_exhaustive()
    }
}
