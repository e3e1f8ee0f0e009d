//! The command line, as clap parses it. The doc comment on a command or a flag is its `--help`.

mod choices;
mod fit;
pub mod libsvm;
mod reading;
pub mod train_command;
mod values;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use widemargin::Metric;

pub use self::choices::{
    ExportFormat, KERNELS, KINDS, METRICS, Precision, PredictionFormat, SOLVERS,
};
pub use self::fit::{FitFlags, GridFlags, MachineFlags};
use self::libsvm::{SvmPredict, SvmTrain};
pub use self::reading::{ColumnRoles, ReadFlags};
pub use self::values::{ClassWeight, Numbers};

/// Support vector machines whose fits, with a few exceptions, prove how near the optimum they are.
#[derive(Parser)]
#[command(name = "widemargin", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Threads to use; never changes a result [default: all cores]
    #[arg(long, global = true, help_heading = "Options", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find the best settings by cross-validation, then train with them and save the model
    Tune(Tune),
    /// Train a model and save it
    Train(Train),
    /// Score one setting by cross-validation
    Cv(Cv),
    /// Print one prediction for each row
    Predict(Predict),
    /// Compare predictions with a file's labels
    Evaluate(Evaluate),
    /// Rank the columns by how much a model's score suffers when each is shuffled
    Importance(Importance),
    /// Show where each row lies relative to the margin, the tube or the boundary
    Explain(ModelAndData),
    /// Draw a model with its data, as SVG
    Plot(Plot),
    /// Describe a saved model
    Inspect(Inspect),
    /// Write a model in another program's format
    Export(Export),
    /// LIBSVM's svm-train; a link of that name does the same
    SvmTrain(SvmTrain),
    /// LIBSVM's svm-predict; a link of that name does the same
    SvmPredict(SvmPredict),
    /// Generate a small CSV file, then tune and evaluate on it
    Example(Example),
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Train {
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    pub output: PathBuf,
    /// Also calibrate the model, for `predict --probabilities`
    #[arg(long)]
    pub probabilities: bool,
    /// Learn from LIBSVM text in constant memory, through a temporary copy on disk, by the subgradient solver
    #[arg(long, conflicts_with_all = ["memory_mb", "scale", "holdout", "test"])]
    pub stream: bool,
    /// Take the settings, the kind of scaling and the columns from this model, to train it again on new rows
    #[arg(long, value_name = "MODEL", conflicts_with_all = [
        "kind", "kernel", "c", "hard_margin", "gamma", "sigma", "degree", "coef0", "nu", "epsilon",
        "scale", "multiclass", "loss", "penalty", "no_bias", "text", "ignore",
    ])]
    pub like: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub testing: TestFlags,
    /// Which of two classes a test's average precision is about [default: the last in sorted order]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
    #[command(flatten)]
    pub machine: MachineFlags,
    #[command(flatten)]
    pub training: TrainingFlags,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Tune {
    /// Where to save the best model
    #[arg(short, long, value_name = "MODEL")]
    pub output: PathBuf,
    /// Climb to the best setting instead of trying them all, which is many times faster
    #[arg(long)]
    pub quick: bool,
    /// End the whole search, with its last fit, in about this time
    #[arg(long, value_name = "SECONDS", value_parser = values::search_time)]
    pub search_time: Option<Duration>,
    /// Also draw the scores over C and γ, as SVG
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// Also calibrate the model, for `predict --probabilities`
    #[arg(long)]
    pub probabilities: bool,
    #[command(flatten)]
    pub scoring: CvFlags,
    #[command(flatten)]
    pub testing: TestFlags,
    #[command(flatten)]
    pub grid: GridFlags,
    #[command(flatten)]
    pub training: TrainingFlags,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Cv {
    #[command(flatten)]
    pub scoring: CvFlags,
    #[command(flatten)]
    pub machine: MachineFlags,
    #[command(flatten)]
    pub training: TrainingFlags,
}

/// The flags that `train`, `tune` and `cv` share.
#[derive(Args)]
pub struct TrainingFlags {
    /// Training data: CSV, TSV or LIBSVM text, plain or gzipped, or - for standard input
    #[arg(help_heading = None)]
    pub data: PathBuf,
    #[command(flatten)]
    pub fit: FitFlags,
    #[command(flatten)]
    pub reading: ReadFlags,
    #[command(flatten)]
    pub roles: ColumnRoles,
}

/// The rows that `train` and `tune` test their model on.
#[derive(Args, Default)]
pub struct TestFlags {
    /// Keep this share of the rows out of every step, and test the model on them
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    pub holdout: Option<f64>,
    /// Test the model on this file's rows
    #[arg(long, value_name = "FILE", conflicts_with = "holdout")]
    pub test: Option<PathBuf>,
}

impl TestFlags {
    pub fn is_given(&self) -> bool {
        self.holdout.is_some() || self.test.is_some()
    }
}

#[derive(Args)]
pub struct CvFlags {
    /// How many folds to split the rows into
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(2..))]
    pub folds: u32,
    #[command(flatten)]
    pub score: ScoreFlags,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ScoreFlags {
    /// How to score predictions [default: accuracy; rmse for a regression; balanced-accuracy for one-class]
    #[arg(long, value_parser = METRICS, ignore_case = true)]
    pub metric: Option<Metric>,
    /// Which of two classes binary-f1 and average-precision are about [default: the last in sorted order]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
}

#[derive(Args)]
pub struct Plot {
    /// A model file, ours or LIBSVM's
    pub model: PathBuf,
    /// Labelled data, ideally the training file, or - for standard input
    pub data: PathBuf,
    /// Where to write the SVG
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Draw a slice along these one or two features, with the others at typical values
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub features: Vec<String>,
    #[command(flatten)]
    pub reading: ReadFlags,
}

#[derive(Args)]
pub struct Predict {
    /// A model file, ours or LIBSVM's
    pub model: PathBuf,
    /// Data, with or without labels, or - for standard input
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
    /// Fail unless the model has this kernel, such as precomputed; the model knows its own
    #[arg(long, value_parser = KERNELS, ignore_case = true, hide_possible_values = true)]
    pub kernel: Option<widemargin::Family>,
    /// How to write the predictions
    #[arg(long, default_value = "text", ignore_case = true)]
    pub format: PredictionFormat,
    /// With --format csv, first copy these columns of the data; repeat, or separate by commas
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub keep: Vec<String>,
    #[command(flatten)]
    pub reading: ReadFlags,
}

#[derive(Args)]
pub struct Evaluate {
    /// Also draw the ROC and precision-recall curves, as SVG
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// Which of two classes the average precision and the curves are about [default: the last in sorted order]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
    /// For a one-class model: the label of the rows that are not outliers [default: the model's]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub normal: Option<String>,
    #[command(flatten)]
    pub input: ModelAndData,
}

#[derive(Args)]
pub struct Importance {
    #[command(flatten)]
    pub score: ScoreFlags,
    /// How often to shuffle each column
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub repeats: u16,
    /// The seed of the shuffles
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Also draw a bar chart, as SVG
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// For a one-class model: the label of the rows that are not outliers [default: the model's]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub normal: Option<String>,
    #[command(flatten)]
    pub input: ModelAndData,
}

/// The flags that `evaluate`, `importance` and `explain` share.
#[derive(Args)]
pub struct ModelAndData {
    /// A model file, ours or LIBSVM's
    pub model: PathBuf,
    /// Labelled data, or - for standard input
    pub data: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub reading: ReadFlags,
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
    pub format: ExportFormat,
    /// Where to write it
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// For ONNX: the type of the graph's numbers, and of its inputs [default: f64]
    #[arg(long, ignore_case = true)]
    pub precision: Option<Precision>,
    /// For LIBSVM: where to write the model's scaling, as a range file for `svm-scale -r`
    #[arg(long, value_name = "FILE")]
    pub range: Option<PathBuf>,
}

#[derive(Args)]
pub struct Example {
    /// Also write the data to this folder, replacing any spirals.csv and spirals-test.csv
    #[arg(long, value_name = "FOLDER")]
    pub save: Option<PathBuf>,
}
