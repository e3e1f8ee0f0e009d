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
        /// Which one.
        name: &'static str,
        /// What it was.
        value: f64,
        /// What it may be.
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
    /// No row has any weight.
    #[error("there is no row to train on, or none with any weight")]
    NoRows,
    /// Fewer than two classes have any weight.
    #[error("a classifier needs at least two classes, and the rows that count have {0}")]
    TooFewClasses(usize),
    /// There are more than [`MAX_CLASSES`] classes.
    #[error(
        "the data has more than the limit of {MAX_CLASSES} classes: are the labels ids, or a target for regression?"
    )]
    TooManyClasses,
    /// A class weight names a label that no row has, or one that has a weight already.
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
    /// The fit ended before it converged, and the caller has not
    /// accepted (`Svc::accept_unfinished`) that.
    #[error("the fit {}{}", .0.stop(), advice(.0))]
    Unfinished(Report),
    /// There is no hard margin, or none above the smallest (`Svc::smallest_margin`).
    #[error("the classes are not separable: {0}; use a finite C")]
    NotSeparable(Witness),
    /// The smaller side of some machine is too small for this ν (`Svc::nu`).
    #[error(
        "nu is {nu}, and these classes allow at most {limit}: twice the share of the smaller side in the least balanced machine"
    )]
    NuTooLarge {
        /// What it was.
        nu: f64,
        /// The most that it may be.
        limit: f64,
    },
    /// At this ν (`Svc::nu`) some machine has no margin, or none above the
    /// smallest (`Svc::smallest_margin`).
    #[error(
        "the margin collapses at this nu: two classes overlap, or come nearer than the smallest margin; raise nu, scale the features, or use C instead"
    )]
    MarginCollapsed,
    /// The folds (`Folds`) are malformed, or do not suit the data. The text says why.
    #[error("the folds cannot be used: {0}")]
    Folds(&'static str),
    /// Every cell of a grid (`Grid`) has failed: the first in this way.
    #[error("no cell of the grid gives a model; in the first, {0}")]
    NoCell(Failure),
    /// A one-class machine leaves too few training rows on one side for its probabilities.
    #[error(
        "too few rows for one-class probabilities: they need 5 on each side of the boundary, and there are {inside} inside and {outside} outside"
    )]
    TooFewRows {
        /// The rows inside.
        inside: usize,
        /// The rows outside.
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
        /// Why.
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
    /// A label has no form on disk, or a stored one does not convert to the type asked for.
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

fn advice(report: &Report) -> String {
    let reached =
        report.kkt_violation().map(|violation| format!(" at a KKT violation of {violation:.1e}"));
    let joint = if reached.is_some() { "and" } else { "at" };
    let gap = report.relative_gap().map(|gap| format!(" {joint} a relative gap of {gap:.1e}"));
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

#[doc(hidden)]
impl Error {
    /// Callers test for what is allowed, so that NaN fails.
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

    pub fn require_weight(name: &'static str, value: f64) -> Result<(), Self> {
        Self::require(value >= 0.0 && value.is_finite(), name, value, "finite and not negative")
    }

    pub fn require_sample_weights(weights: &[f64], rows: usize) -> Result<(), Self> {
        Self::require_length("weights", weights, rows)?;
        weights.iter().try_for_each(|&weight| Self::require_weight("a sample weight", weight))
    }

    pub fn require_penalty(value: f64) -> Result<(), Self> {
        Self::require_positive("C times a row's weights", value)
    }

    pub fn require_nu(nu: f64) -> Result<(), Self> {
        Self::require(0.0 < nu && nu <= 1.0, "nu", nu, "above 0 and at most 1")
    }

    /// Fails with the reason of the first conflict that holds.
    pub fn refuse<const N: usize>(conflicts: [(bool, &'static str); N]) -> Result<(), Self> {
        let first = conflicts.into_iter().find(|&(holds, _)| holds);
        first.map_or(Ok(()), |(_, reason)| Err(Self::Conflict(reason)))
    }

    pub fn require_length<T>(what: &'static str, values: &[T], rows: usize) -> Result<(), Self> {
        if values.len() == rows {
            Ok(())
        } else {
            Err(Self::Length { what, found: values.len(), rows })
        }
    }

    pub fn require_base(expected: Option<IndexBase>, found: Option<IndexBase>) -> Result<(), Self> {
        match expected.zip(found) {
            Some((expected, found)) if expected != found => Err(Self::IndexBase { expected }),
            _ => Ok(()),
        }
    }
}
