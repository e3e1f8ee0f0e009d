//! The one error type of training, prediction and model files, and the checks that return it.

use std::io;
use std::path::PathBuf;

use widemargin_core::memory::OutOfMemory;
use widemargin_core::{DataError, IndexBase, Stop};

use crate::{Failure, KernelError, Kind, MAX_CLASSES, Report, Witness};

/// Everything that can go wrong in fitting, predicting, saving or loading.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The features are malformed.
    #[error(transparent)]
    Data(#[from] DataError),
    /// The kernel does not suit this data: it overflows, say, or a precomputed one is not square.
    #[error(transparent)]
    Kernel(KernelError),
    /// A setting, a kernel's parameter or a weight is out of range.
    #[error("{name} must be {allowed}, not {value:?}")]
    Setting {
        /// The setting's name.
        name: &'static str,
        /// The value that was given.
        value: f64,
        /// The values that are allowed, in words.
        allowed: &'static str,
    },
    /// A setting cannot be honoured along with the others. The text says why.
    #[error("{0}")]
    Conflict(&'static str),
    /// There is not one label, target or weight for each row.
    #[error("there are {found} {what} for {rows} rows")]
    Length {
        /// `labels`, `targets` or `weights`.
        what: &'static str,
        /// How many there are.
        found: usize,
        /// How many rows there are.
        rows: usize,
    },
    /// There are no rows, or all of them have weight 0.
    #[error("there is no row to train on, or none with any weight")]
    NoRows,
    /// Fewer than two classes have a row of positive weight.
    #[error("a classifier needs at least two classes, and the rows that count have {0}")]
    TooFewClasses(usize),
    /// There are more than [`MAX_CLASSES`] classes.
    #[error(
        "the data has more than the limit of {MAX_CLASSES} classes: are the labels ids, or a target for regression?"
    )]
    TooManyClasses,
    /// A class weight names a label that no row has, or that an earlier class weight names.
    #[error("class weight number {} names a label that is repeated or not in the data", position + 1)]
    ClassWeight {
        /// Its position in the list, from 0.
        position: usize,
    },
    /// The rows were read with another numbering of columns than the training file.
    #[error("the model's training file counts indices from {}; read this file with the same index base", *expected as u8)]
    IndexBase {
        /// The numbering to read with.
        expected: IndexBase,
    },
    /// The rows come from a table that was not read with the model's [schema](crate::Classifier::schema).
    #[error("the table's columns are not the model's; read it with the model's schema")]
    Schema,
    /// The kernel gave NaN or an infinity, or a sum of its values overflowed.
    #[error(
        "a kernel value is not finite, or a sum overflows: look for huge features or targets, and scale them"
    )]
    NotFinite,
    /// The fit stopped before it converged. An estimator's `accept_unfinished` allows such a model.
    #[error("the fit {}{}", .0.stop(), progress_and_remedy(.0))]
    Unfinished(Report),
    /// The classes have no hard margin, or none wider than the estimator's `smallest_margin`.
    #[error("the classes are not separable: {0}; use a finite C")]
    NotSeparable(Witness),
    /// In some binary problem, the smaller class has too small a share of the rows for this ν.
    #[error(
        "nu is {nu}, and these classes allow at most {limit}: twice the share of the smaller side in the least balanced machine"
    )]
    NuTooLarge {
        /// The ν that was given.
        nu: f64,
        /// The largest ν that these classes allow.
        limit: f64,
    },
    /// At this ν some machine has no margin, or none wider than the estimator's `smallest_margin`.
    #[error(
        "the margin collapses at this nu: two classes overlap, or come nearer than the smallest margin; raise nu, scale the features, or use C instead"
    )]
    MarginCollapsed,
    /// The cross-validation folds are malformed, or do not suit the data. The text says why.
    #[error("the folds cannot be used: {0}")]
    Folds(&'static str),
    /// No combination of settings in a grid search gave a model. This is why the first one failed.
    #[error("no cell of the grid gives a model; in the first, {0}")]
    NoCell(Failure),
    /// A search ran out of time before any combination of settings had a score on all folds.
    #[error("no setting finished all its folds within the search's time")]
    SearchTime,
    /// Too few training rows lie on one side of a one-class boundary to estimate probabilities.
    #[error(
        "too few rows for one-class probabilities: they need 5 on each side of the boundary, and there are {inside} inside and {outside} outside"
    )]
    TooFewRows {
        /// How many rows are inside.
        inside: usize,
        /// How many rows are outside.
        outside: usize,
    },
    /// The model was trained without probabilities.
    #[error("the model was trained without probabilities")]
    NoProbabilities,
    /// A row to [explain](crate::Classifier::explain) has a label that is none of the model's classes.
    #[error("the label of row {row} is none of the model's classes")]
    UnknownLabel {
        /// The first such row, from 0.
        row: usize,
    },
    /// A data file is malformed.
    #[cfg(feature = "io")]
    #[error(transparent)]
    Read(#[from] widemargin_io::Error),
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// Which file.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
    /// The bytes are not a whole, consistent model. The text says what is wrong.
    #[error("not a valid model: {0}")]
    Corrupt(String),
    /// The model is in a format version that this release does not know.
    #[error("the model has format version {0}, which needs a newer widemargin")]
    Version(u64),
    /// The file holds another kind of model than was asked for. [`Model`](crate::Model) loads any.
    #[error("the model is of another kind: {}", .0.name())]
    OtherKind(Kind),
    /// LIBSVM's format cannot hold the model. The text says why.
    #[error("LIBSVM's format cannot hold this model: {0}")]
    Export(String),
    /// An ONNX file cannot hold the model. The text says why.
    #[error("ONNX cannot hold this model: {0}")]
    Onnx(String),
    /// A label cannot be stored in a model file, or a stored one does not convert to the type asked for.
    #[error("{0}")]
    Label(String),
    /// A buffer that grows with the data could not be allocated.
    #[error("{OutOfMemory}")]
    OutOfMemory,
}

impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

/// The rest of the message of [`Error::Unfinished`]: how far the fit got, and what may help.
fn progress_and_remedy(report: &Report) -> String {
    let reached = report.kkt_violation().map(|kkt| format!(" at a KKT violation of {kkt:.1e}"));
    let link = if reached.is_some() { "and" } else { "at" };
    let gap = report.relative_gap().map(|gap| format!(" {link} a relative gap of {gap:.1e}"));
    let remedy = match report.stop() {
        Stop::Stalled => {
            ": centre and scale the features; where they apply, a lower C or degree, or a looser tolerance or gap, may also help"
        }
        Stop::Vanished => {
            ": the rows surround the origin of the kernel's feature space, so w is zero; use the RBF kernel, or a larger nu"
        }
        _ => "",
    };
    format!("{}{}{remedy}", reached.unwrap_or_default(), gap.unwrap_or_default())
}

impl From<KernelError> for Error {
    fn from(error: KernelError) -> Self {
        match error {
            KernelError::Data(error) => Self::Data(error),
            KernelError::Parameter { name, value, allowed } => {
                Self::Setting { name, value, allowed }
            }
            KernelError::OutOfMemory => Self::OutOfMemory,
            other => Self::Kernel(other),
        }
    }
}

/// Checks of settings and arguments, which this crate and `widemargin` share.
#[doc(hidden)]
impl Error {
    /// Fails with [`Error::Setting`] unless `holds`. Callers test for what is allowed, so that NaN fails.
    pub fn require(
        holds: bool,
        name: &'static str,
        value: f64,
        allowed: &'static str,
    ) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Setting { name, value, allowed }) }
    }

    pub fn require_positive(name: &'static str, value: f64) -> Result<(), Self> {
        Self::require(value > 0.0 && value.is_finite(), name, value, "positive and finite")
    }

    pub fn require_non_negative(name: &'static str, value: f64) -> Result<(), Self> {
        Self::require(value >= 0.0 && value.is_finite(), name, value, "finite and not negative")
    }

    pub fn require_sample_weights(weights: &[f64], rows: usize) -> Result<(), Self> {
        Self::require_length("weights", weights, rows)?;
        weights.iter().try_for_each(|&weight| Self::require_non_negative("a sample weight", weight))
    }

    /// Checks one row's `Cᵢ`, which can overflow or underflow although each of its factors is valid.
    pub fn require_penalty(value: f64) -> Result<(), Self> {
        Self::require_positive("C times a row's weights", value)
    }

    pub fn require_nu(nu: f64) -> Result<(), Self> {
        Self::require(0.0 < nu && nu <= 1.0, "nu", nu, "above 0 and at most 1")
    }

    /// Fails with [`Error::Conflict`] and the reason of the first condition that is true.
    pub fn refuse<const N: usize>(conflicts: [(bool, &'static str); N]) -> Result<(), Self> {
        let first = conflicts.into_iter().find(|&(holds, _)| holds);
        first.map_or(Ok(()), |(_, reason)| Err(Self::Conflict(reason)))
    }

    pub fn require_length<T>(what: &'static str, values: &[T], rows: usize) -> Result<(), Self> {
        let found = values.len();
        if found == rows { Ok(()) } else { Err(Self::Length { what, found, rows }) }
    }

    /// Fails if two files number their columns differently. `None`, for rows from no such file, always passes.
    pub fn require_index_base(
        expected: Option<IndexBase>,
        found: Option<IndexBase>,
    ) -> Result<(), Self> {
        match expected.zip(found) {
            Some((expected, found)) if expected != found => Err(Self::IndexBase { expected }),
            _ => Ok(()),
        }
    }
}
