use std::fmt;

use widemargin_core::{AsFeatures, AsRow, Features, IndexBase};
use widemargin_kernel::Kernel;

use crate::machine::Fit;
use crate::multiclass::{Sides, winner};
use crate::support::Support;
use crate::{Error, Machine, Multiclass, Report};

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
    pub(crate) c: f64,
    pub(crate) tolerance: f64,
    pub(crate) multiclass: Multiclass,
    pub(crate) index_base: Option<IndexBase>,
    pub(crate) support: Support,
    pub(crate) sides: Vec<Sides>,
    pub(crate) fits: Vec<Fit>,
}

impl<L> Classifier<L> {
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

    /// The classes, in the sorted order of the type that they were trained as.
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

    /// The C that it was trained with.
    pub fn c(&self) -> f64 {
        self.model.c
    }

    /// The tolerance that it was trained with.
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

    /// The features of the [support rows](Self::support_rows); `None` under a precomputed kernel.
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
