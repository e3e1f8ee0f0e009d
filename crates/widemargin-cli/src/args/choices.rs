//! The words that flags take.

use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// A text file for LIBSVM's svm-predict
    Libsvm,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum KindName {
    /// Classification, by C
    #[value(aliases = ["c-svc", "c_svc"])]
    Svc,
    /// Classification, by ν
    #[value(alias = "nu_svc")]
    NuSvc,
    /// Regression, by C and ε
    #[value(aliases = ["epsilon-svr", "epsilon_svr"])]
    Svr,
    /// Regression, by C and ν
    #[value(alias = "nu_svr")]
    NuSvr,
    /// Outlier detection, by ν; labels are not used
    #[value(alias = "one_class")]
    OneClass,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum KernelName {
    /// exp(−γ‖x − z‖²)
    Rbf,
    /// x·z
    Linear,
    /// (γ x·z + coef0)^degree
    #[value(alias = "polynomial")]
    Poly,
    /// tanh(γ x·z + coef0)
    Sigmoid,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LossName {
    /// max(0, 1 − y·f(x))
    Hinge,
    /// Its square; for the linear kernel
    #[value(alias = "squared_hinge")]
    SquaredHinge,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SolverName {
    /// newton or coordinate for the linear kernel, and otherwise smo
    Auto,
    /// The dual, for any kernel and for the hard margin
    Smo,
    /// Linear and rough; can stream
    Subgradient,
    /// Linear, for tall data
    Newton,
    /// Linear, for wide sparse data
    Coordinate,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Scheme {
    /// One machine for each pair of classes
    Ovo,
    /// One machine for each class against the rest
    Ovr,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ScaleName {
    /// As they are
    None,
    /// Mean 0 and variance 1
    Standard,
    /// From −1 to 1
    #[value(aliases = ["minmax", "min_max"])]
    MinMax,
    /// At most 1 in size; sparse data stays sparse
    #[value(aliases = ["maxabs", "max_abs"])]
    MaxAbs,
    /// max-abs for sparse data, and otherwise min-max
    Auto,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum MetricName {
    /// The share of rows that get their own class
    Accuracy,
    /// The mean of that share within each class
    #[value(aliases = ["balanced_accuracy", "balanced"])]
    BalancedAccuracy,
    /// The mean of the classes' F1
    #[value(aliases = ["macro_f1", "f1", "f1_macro", "f1-macro"])]
    MacroF1,
    /// The area under the ROC curve, for each class against the rest
    #[value(aliases = ["roc_auc", "auc"])]
    RocAuc,
    /// A regression's root mean squared error
    Rmse,
    /// The share of the variance that a regression explains
    R2,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum MissingName {
    /// Fail, naming the cell
    #[value(alias = "error")]
    Refuse,
    /// Leave the row out
    Drop,
    /// Take the column's mean in the training file
    Mean,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DecimalName {
    /// 1,234.5
    #[value(alias = ".")]
    Point,
    /// 1.234,5
    #[value(alias = ",")]
    Comma,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum InputName {
    /// A table: CSV or TSV
    #[value(aliases = ["tsv", "table"])]
    Csv,
    /// Rows of `label index:value ...`
    Libsvm,
}
