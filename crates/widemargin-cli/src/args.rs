//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::compat::args::{SvmPredict, SvmTrain};

/// Support vector machines whose every fit proves how near the optimum it is.
#[derive(Parser)]
#[command(name = "widemargin", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Threads to use; never changes a result [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Train a model and save it
    Train(Train),
    /// Print one prediction for each row
    Predict(Predict),
    /// Compare predictions with a file's labels
    Evaluate(Evaluate),
    /// Place each row against the margin, the tube or the boundary
    Explain(Explain),
    /// Describe a saved model
    Inspect(Inspect),
    /// Write a model in another program's format
    Export(Export),
    /// LIBSVM's svm-train; a link of that name does the same
    SvmTrain(SvmTrain),
    /// LIBSVM's svm-predict; a link of that name does the same
    SvmPredict(SvmPredict),
    /// Generate a small data set, then train and evaluate on it
    Example(Example),
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Train {
    /// Training data: LIBSVM text, plain or gzipped, or - for standard input
    pub data: PathBuf,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    pub output: PathBuf,
    /// The kind of machine
    #[arg(long = "type", value_name = "TYPE", default_value = "svc", ignore_case = true)]
    pub kind: KindName,
    /// The kernel function
    #[arg(long, default_value = "rbf", ignore_case = true)]
    pub kernel: KernelName,
    /// The penalty on violations in svc, svr and nu-svr; for svc, `inf` is the hard margin [default: 1]
    #[arg(long, short, value_name = "X", allow_hyphen_values = true)]
    pub c: Option<f64>,
    /// In nu-svc, nu-svr and one-class, the largest share of rows that may violate [default: 0.5]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    pub nu: Option<f64>,
    /// The error that costs nothing in svr [default: 0.1]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    pub epsilon: Option<f64>,
    /// Also calibrate the model, for `predict --probabilities`
    #[arg(long)]
    pub probabilities: bool,
    /// Allow no row inside the margin, or prove that this is impossible
    #[arg(long, conflicts_with = "c")]
    pub hard_margin: bool,
    /// Give up on a hard margin, or that of nu-svc, below this share of the data's radius [default: 0.0001]
    #[arg(long, value_name = "X")]
    pub smallest_margin: Option<f64>,
    /// What a row pays for falling short of its margin [default: hinge]
    #[arg(long, ignore_case = true)]
    pub loss: Option<LossName>,
    /// Fix the bias at 0
    #[arg(long)]
    pub no_bias: bool,
    /// γ of rbf, poly or sigmoid [default: 1 / (features × variance)]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    pub gamma: Option<f64>,
    /// The width of rbf, for γ = 1 / (2σ²)
    #[arg(long, value_name = "X", conflicts_with = "gamma")]
    pub sigma: Option<f64>,
    /// The degree of poly [default: 3]
    #[arg(long, value_name = "N")]
    pub degree: Option<u32>,
    /// The offset of poly or sigmoid [default: 0]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    pub coef0: Option<f64>,
    /// How to minimise; never changes the objective
    #[arg(long, default_value = "auto", ignore_case = true)]
    pub solver: SolverName,
    /// The largest KKT violation to accept [default: 0.001]
    #[arg(long, value_name = "X")]
    pub tolerance: Option<f64>,
    /// The largest relative duality gap to accept [default: 0.01 for smo, 0.00001 for newton and coordinate]
    #[arg(long, value_name = "X")]
    pub gap: Option<f64>,
    /// The subgradient solver's passes over the data [default: from 10 to 1000, by the number of rows]
    #[arg(long, value_name = "N")]
    pub epochs: Option<u64>,
    /// The rows in each of the subgradient solver's steps [default: 1]
    #[arg(long, value_name = "N")]
    pub batch: Option<usize>,
    /// Learn in constant memory, from a temporary copy on disk, by the subgradient solver
    #[arg(long, conflicts_with = "memory_mb")]
    pub stream: bool,
    /// Decides whatever is drawn at random
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How to split more than two classes [default: ovo]
    #[arg(long, ignore_case = true)]
    pub multiclass: Option<Scheme>,
    /// `balanced`, or LABEL=WEIGHT to multiply a class's C; repeat, or separate by commas
    #[arg(long, value_name = "WEIGHTS", value_delimiter = ',', allow_hyphen_values = true, value_parser = class_weight)]
    pub class_weight: Vec<ClassWeight>,
    /// Mebibytes that may hold kernel values or Newton's matrices, taken only as needed
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(1..))]
    pub memory_mb: u32,
    /// Stop the fit after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<Duration>,
    /// Save the model even if the fit stops before it converges
    #[arg(long)]
    pub accept_unfinished: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Predict {
    /// A model file, ours or LIBSVM's
    pub model: PathBuf,
    /// LIBSVM text, with or without labels, or - for standard input
    pub data: PathBuf,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// After each label, print a score for each class, in sorted order
    #[arg(long)]
    pub scores: bool,
    /// After each label, print each class's probability, in sorted order; after a regression's value, its Laplace scale
    #[arg(long, conflicts_with = "scores")]
    pub probabilities: bool,
}

#[derive(Args)]
pub struct Evaluate {
    /// A model file, ours or LIBSVM's
    pub model: PathBuf,
    /// Labelled LIBSVM text, or - for standard input
    pub data: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Explain {
    /// A model file, ours or LIBSVM's
    pub model: PathBuf,
    /// Labelled LIBSVM text, or - for standard input
    pub data: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Inspect {
    /// A model file, ours or LIBSVM's
    pub model: PathBuf,
    /// List every weight and support vector, as the JSON always does
    #[arg(long)]
    pub all: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Export {
    /// A model file, ours or LIBSVM's
    pub model: PathBuf,
    /// The format to write
    #[arg(long, ignore_case = true)]
    pub format: Format,
    /// Where to write it
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct Example {
    /// Also write the data to this folder, replacing any spirals.train and spirals.test
    #[arg(long, value_name = "FOLDER")]
    pub save: Option<PathBuf>,
}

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

#[derive(Clone, Copy, PartialEq)]
pub enum ClassWeight {
    Balanced,
    Of(i64, f64),
}

fn class_weight(text: &str) -> Result<ClassWeight, &'static str> {
    if text.trim().eq_ignore_ascii_case("balanced") {
        return Ok(ClassWeight::Balanced);
    }
    let numbers = text
        .split_once(['=', ':'])
        .map(|(label, weight)| (label.trim().parse::<f64>(), weight.trim().parse()));
    match numbers {
        Some((Ok(label), Ok(weight))) if label.fract() == 0.0 => {
            Ok(ClassWeight::Of(label as i64, weight))
        }
        _ => Err("expected `balanced`, or a label and a weight such as `-1=5`"),
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds >= 0.0);
    let limit =
        seconds.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    limit.ok_or("expected a number of seconds that is not negative")
}
