//! The flags that take one word out of a few, and the library's value for each word.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Command, Error, ValueEnum};
use widemargin::io::{DecimalMark, Format};
use widemargin::{Family, Kind, Loss, Metric, Missing, Multiclass, Penalty, Scale, Solver};

/// A flag's parser. Each entry has a value, its name followed by any aliases, and its help.
#[derive(Clone)]
pub struct Choices<T: 'static>(&'static [(T, &'static [&'static str], &'static str)]);

pub const KINDS: Choices<Kind> = Choices(&[
    (Kind::Svc, &["svc", "c-svc", "c_svc"], "Classification, by C"),
    (Kind::NuSvc, &["nu-svc", "nu_svc"], "Classification, by ν"),
    (Kind::Svr, &["svr", "epsilon-svr", "epsilon_svr"], "Regression, by C and ε"),
    (Kind::NuSvr, &["nu-svr", "nu_svr"], "Regression, by C and ν"),
    (
        Kind::OneClass,
        &["one-class", "one_class"],
        "Outlier detection, by ν; labels are used only with --normal",
    ),
]);

pub const KERNELS: Choices<Family> = Choices(&[
    (Family::Rbf, &["rbf"], "exp(−γ‖x − z‖²)"),
    (Family::Linear, &["linear"], "x·z"),
    (Family::Polynomial, &["poly", "polynomial"], "(γ x·z + coef0)^degree"),
    (Family::Sigmoid, &["sigmoid"], "tanh(γ x·z + coef0)"),
    (Family::Laplacian, &["laplacian"], "exp(−γ‖x − z‖₁)"),
    (Family::Chi2, &["chi2"], "exp(−γ Σ (x − z)² / (x + z)), for histograms"),
    (Family::Tanimoto, &["tanimoto"], "x·z / (‖x‖² + ‖z‖² − x·z), for fingerprints"),
    (
        Family::Precomputed,
        &["precomputed"],
        "Each row holds its kernel values against the training rows",
    ),
]);

pub const LOSSES: Choices<Loss> = Choices(&[
    (
        Loss::Hinge,
        &["hinge", "epsilon-insensitive", "epsilon_insensitive"],
        "max(0, 1 − y·f(x)), or in svr max(0, |y − f(x)| − ε)",
    ),
    (
        Loss::SquaredHinge,
        &[
            "squared-hinge",
            "squared_hinge",
            "squared-epsilon-insensitive",
            "squared_epsilon_insensitive",
        ],
        "Its square; for the linear kernel",
    ),
]);

pub const PENALTIES: Choices<Penalty> = Choices(&[
    (Penalty::L2, &["l2"], "½‖w‖²"),
    (
        Penalty::L1,
        &["l1"],
        "‖w‖₁, which makes many weights zero; for svc with the linear kernel and the squared hinge",
    ),
]);

pub const SOLVERS: Choices<Solver> = Choices(&[
    (Solver::Auto, &["auto"], "newton or coordinate for the linear kernel, and otherwise smo"),
    (Solver::Smo, &["smo"], "The dual, for any kernel and for the hard margin"),
    (Solver::Subgradient, &["subgradient"], "Linear and rough; can stream"),
    (Solver::Newton, &["newton"], "Linear, for tall data"),
    (Solver::Coordinate, &["coordinate"], "Linear, for wide sparse data"),
]);

pub const MULTICLASS_SCHEMES: Choices<Multiclass> = Choices(&[
    (Multiclass::OneVsOne, &["ovo"], "One machine for each pair of classes"),
    (Multiclass::OneVsRest, &["ovr"], "One machine for each class against the rest"),
]);

pub const SCALES: Choices<Scale> = Choices(&[
    (Scale::None, &["none"], "As they are"),
    (Scale::Standard, &["standard"], "Mean 0 and variance 1"),
    (Scale::MinMax, &["min-max", "minmax", "min_max"], "From −1 to 1"),
    (
        Scale::MaxAbs,
        &["max-abs", "maxabs", "max_abs"],
        "At most 1 in size; sparse data stays sparse",
    ),
    (Scale::Auto, &["auto"], "max-abs for sparse data, chi2 and tanimoto, and otherwise min-max"),
]);

pub const METRICS: Choices<Metric> = Choices(&[
    (Metric::Accuracy, &["accuracy"], "The share of rows that get their own class"),
    (
        Metric::BalancedAccuracy,
        &["balanced-accuracy", "balanced_accuracy", "balanced"],
        "The mean of that share within each class",
    ),
    (
        Metric::MacroF1,
        &["macro-f1", "macro_f1", "f1", "f1_macro", "f1-macro"],
        "The mean of the classes' F1",
    ),
    (
        Metric::RocAuc,
        &["roc-auc", "roc_auc", "auc"],
        "The area under the ROC curve, for each class against the rest",
    ),
    (Metric::BinaryF1, &["binary-f1", "binary_f1"], "The F1 of the positive one of two classes"),
    (
        Metric::Matthews,
        &["matthews", "mcc", "matthews-corrcoef", "matthews_corrcoef"],
        "Matthews' correlation between the true and the predicted classes",
    ),
    (
        Metric::AveragePrecision,
        &["average-precision", "average_precision"],
        "The area under the precision-recall curve: of the positive one of two classes, or else the mean of all",
    ),
    (
        Metric::LogLoss,
        &["log-loss", "log_loss"],
        "The mean of −ln p for a calibrated model; not for a search",
    ),
    (Metric::Rmse, &["rmse"], "A regression's root mean squared error"),
    (Metric::Mae, &["mae"], "A regression's mean absolute error"),
    (Metric::R2, &["r2"], "The share of the variance that a regression explains"),
]);

pub const MISSING_POLICIES: Choices<Missing> = Choices(&[
    (Missing::Refuse, &["refuse", "error"], "Fail, naming the cell"),
    (Missing::Drop, &["drop"], "Leave the row out"),
    (Missing::Mean, &["mean"], "Take the column's mean in the training file"),
]);

pub const DECIMAL_MARKS: Choices<DecimalMark> = Choices(&[
    (DecimalMark::Point, &["point", "."], "1,234.5"),
    (DecimalMark::Comma, &["comma", ","], "1.234,5"),
]);

pub const INPUT_FORMATS: Choices<Format> = Choices(&[
    (Format::Table, &["csv", "tsv", "table"], "A table: CSV or TSV"),
    (Format::Libsvm, &["libsvm"], "Rows of `label index:value ...`"),
]);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ExportFormat {
    /// A text file for LIBSVM's svm-predict
    Libsvm,
    /// A graph for onnxruntime and others, with the model's scaling, text columns and probabilities
    Onnx,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Precision {
    /// Predicts as widemargin does, up to rounding
    F64,
    /// Half the size and several times as fast, with errors of up to about 1e-4
    F32,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum PredictionFormat {
    /// A line for each row, with spaces between its figures
    Text,
    /// A table with a header
    Csv,
}

impl<T: PartialEq> Choices<T> {
    /// The value whose first name this is.
    pub fn find(&self, name: &str) -> Option<&T> {
        self.0.iter().find(|entry| entry.1[0] == name).map(|entry| &entry.0)
    }

    /// The names of these values, separated by commas, for a message.
    pub fn names(&self, values: &[T]) -> String {
        let name = |value: &T| Some(self.0.iter().find(|entry| entry.0 == *value)?.1[0]);
        values.iter().filter_map(name).collect::<Vec<_>>().join(", ")
    }
}

impl<T: Copy + Send + Sync> TypedValueParser for Choices<T> {
    type Value = T;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, word: &OsStr) -> Result<T, Error> {
        // clap checks the word, so that an unknown one gets its usual error and suggestions.
        let checker = PossibleValuesParser::new(self.possible_values().into_iter().flatten());
        let word = checker.parse_ref(command, arg, OsStr::new(&*word.to_string_lossy()))?;
        let word = word.to_ascii_lowercase();
        let entry = self.0.iter().find(|(_, names, _)| names.contains(&word.as_str()));
        Ok(entry.expect("clap accepts only the listed names").0)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let describe = |&(_, names, help): &(T, &[&'static str], &'static str)| {
            PossibleValue::new(names[0]).aliases(&names[1..]).help(help)
        };
        Some(Box::new(self.0.iter().map(describe)))
    }
}
