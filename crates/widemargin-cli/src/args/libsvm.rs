//! The options of LIBSVM's `svm-train` and `svm-predict`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{ArgAction, Args};
use widemargin::Family::{self, Linear, Polynomial, Precomputed, Rbf, Sigmoid};
use widemargin::Kind::{self, NuSvc, NuSvr, OneClass, Svc, Svr};

const PROGRAMS: [&str; 2] = ["svm-train", "svm-predict"];

#[derive(Args)]
#[command(disable_help_flag = true, args_override_self = true, arg_required_else_help = true)]
pub struct SvmTrain {
    /// Training data: LIBSVM text
    pub data: PathBuf,
    /// Where to write the model [default: the data file's name with .model added, in this folder]
    pub model: Option<PathBuf>,
    /// 0 C-SVC, 1 ν-SVC, 2 one-class, 3 ε-SVR, 4 ν-SVR
    #[arg(short = 's', value_name = "TYPE", default_value_t = 0, value_parser = whole::<4>)]
    pub kind: u32,
    /// 0 linear, 1 polynomial, 2 RBF, 3 sigmoid, 4 precomputed
    #[arg(short = 't', value_name = "KERNEL", default_value_t = 2, value_parser = whole::<4>)]
    pub kernel: u32,
    /// The polynomial's degree [default: 3]
    #[arg(short, value_parser = whole::<{ u32::MAX }>)]
    pub degree: Option<u32>,
    /// γ [default, and for 0: 1 / the largest index]
    #[arg(short, allow_hyphen_values = true)]
    pub gamma: Option<f64>,
    /// The offset of a polynomial or sigmoid [default: 0]
    #[arg(short = 'r', allow_hyphen_values = true)]
    pub coef0: Option<f64>,
    /// C of C-SVC and of regression [default: 1]
    #[arg(short, allow_hyphen_values = true)]
    pub c: Option<f64>,
    /// ν of ν-SVC, one-class and ν-SVR [default: 0.5]
    #[arg(short, allow_hyphen_values = true)]
    pub nu: Option<f64>,
    /// ε of ε-SVR [default: 0.1]
    #[arg(short = 'p', allow_hyphen_values = true)]
    pub epsilon: Option<f64>,
    /// Mebibytes that may hold kernel values
    #[arg(short, default_value_t = 100.0, allow_hyphen_values = true)]
    pub memory: f64,
    /// The largest KKT violation to accept
    #[arg(short = 'e', default_value_t = 0.001, allow_hyphen_values = true)]
    pub tolerance: f64,
    /// Whether to shrink
    #[arg(short = 'h', value_name = "0|1", default_value_t = 1, value_parser = whole::<1>)]
    pub shrinking: u32,
    /// Whether to train for probabilities
    #[arg(short = 'b', value_name = "0|1", default_value_t = 0, value_parser = whole::<1>)]
    pub probabilities: u32,
    /// Multiply a class's C, as in `-w1 5` or `-w-1 5`; may be repeated
    #[arg(short, num_args = 2, value_names = ["LABEL", "WEIGHT"], allow_hyphen_values = true)]
    pub weights: Vec<f64>,
    /// Cross-validate on this many folds, and write no model
    #[arg(short = 'v', value_parser = whole::<{ u32::MAX }>)]
    pub folds: Option<u32>,
    /// Print nothing about the fit
    #[arg(short)]
    pub quiet: bool,
    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,
}

impl SvmTrain {
    pub fn kind(&self) -> Kind {
        [Svc, NuSvc, OneClass, Svr, NuSvr][self.kind as usize]
    }

    pub fn family(&self) -> Family {
        [Linear, Polynomial, Rbf, Sigmoid, Precomputed][self.kernel as usize]
    }
}

#[derive(Args)]
#[command(args_override_self = true, arg_required_else_help = true)]
pub struct SvmPredict {
    /// Labelled LIBSVM text
    pub data: PathBuf,
    /// A model of LIBSVM's, or of ours
    pub model: PathBuf,
    /// Where to write the predictions
    pub output: PathBuf,
    /// Whether to give probabilities
    #[arg(short = 'b', value_name = "0|1", default_value_t = 0, value_parser = whole::<1>)]
    pub probabilities: u32,
    /// Print nothing
    #[arg(short)]
    pub quiet: bool,
}

/// Parses a whole number up to `MAX`. It accepts `3.0`, which is how scripts often print one.
fn whole<const MAX: u32>(text: &str) -> Result<u32, String> {
    let is_allowed = |value: &f64| value.fract() == 0.0 && (0.0..=MAX.into()).contains(value);
    let value = text.parse().ok().filter(is_allowed).map(|value| value as u32);
    value.ok_or_else(|| format!("expected a whole number from 0 to {MAX}"))
}

/// Rewrites the command line so that clap can parse it, and tells whether it calls one of LIBSVM's
/// programs. A link with a program's name becomes that command, and `-w1 5` becomes `-w 1 5`.
pub fn normalise(mut words: Vec<OsString>) -> (Vec<OsString>, bool) {
    let link = words.first().and_then(|path| Path::new(path).file_stem());
    if let Some(program) = PROGRAMS.into_iter().find(|&program| link == Some(program.as_ref())) {
        words.splice(..1, ["widemargin".into(), program.into()]);
    }
    let is_option =
        |k: usize| words[k - 1] == "--threads" || words[k].as_encoded_bytes().starts_with(b"-");
    let command = (1..words.len()).find(|&k| !is_option(k));
    let Some(command) = command.filter(|&k| PROGRAMS.iter().any(|program| words[k] == *program))
    else {
        return (words, false);
    };
    let split = |word: OsString| match word.to_str().and_then(|text| text.strip_prefix("-w")) {
        Some(label) if !label.is_empty() => vec!["-w".into(), label.into()],
        _ => vec![word],
    };
    let options = words.split_off(command);
    words.extend(options.into_iter().flat_map(split));
    (words, true)
}
