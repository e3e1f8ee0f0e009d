//! The flags of the commands that fit machines.

use std::time::Duration;

use clap::Args;
use widemargin::{Family, Kind, Loss, Multiclass, Penalty, Scale, Solver};

use super::choices::{KERNELS, KINDS, LOSSES, MULTICLASS_SCHEMES, PENALTIES, SCALES, SOLVERS};
use super::values::{ClassWeight, Numbers, class_weight, number, numbers, seconds};

/// The hyperparameters of `train` and `cv`, with one value each.
#[derive(Args)]
#[command(next_help_heading = "The machine")]
pub struct MachineFlags {
    /// The kernel function
    #[arg(long, default_value = "rbf", value_parser = KERNELS, ignore_case = true)]
    pub kernel: Family,
    /// The penalty on violations in svc, svr and nu-svr; for svc, `inf` is the hard margin [default: 1]
    #[arg(long, short, value_name = "X", value_parser = number, allow_hyphen_values = true)]
    pub c: Option<f64>,
    /// Allow no row inside the margin, or prove that this is impossible
    #[arg(long, conflicts_with = "c")]
    pub hard_margin: bool,
    /// γ of rbf, poly, sigmoid, laplacian or chi2 [default: 1 / (features × variance), or its like in the last two's distances]
    #[arg(long, value_name = "X", value_parser = number, allow_hyphen_values = true)]
    pub gamma: Option<f64>,
    /// The width of rbf, for γ = 1 / (2σ²)
    #[arg(long, value_name = "X", value_parser = number, conflicts_with = "gamma")]
    pub sigma: Option<f64>,
    /// The degree of poly [default: 3]
    #[arg(long, value_name = "N")]
    pub degree: Option<u32>,
    /// In nu-svc, nu-svr and one-class, the largest share of rows that may violate [default: 0.5]
    #[arg(long, value_name = "X", value_parser = number, allow_hyphen_values = true)]
    pub nu: Option<f64>,
    /// The error that costs nothing in svr [default: 0.1]
    #[arg(long, value_name = "X", value_parser = number, allow_hyphen_values = true)]
    pub epsilon: Option<f64>,
}

/// The hyperparameters of `tune`, with a list of values each.
#[derive(Args)]
#[command(next_help_heading = "The grid (a LIST is like 0.1,1,10 or 2^-3..2^4)")]
pub struct GridFlags {
    /// The kernels
    #[arg(long, value_name = "KERNELS", default_value = "rbf", value_delimiter = ',', value_parser = KERNELS, ignore_case = true)]
    pub kernel: Vec<Family>,
    /// The penalties on violations [default: 2^-5, 2^-3, … 2^15, scaled to the spread of a regression's targets]
    #[arg(long, short, value_name = "LIST", value_delimiter = ',', value_parser = numbers)]
    pub c: Vec<Numbers>,
    /// The values of γ [default: 2^-15, 2^-13, … 2^3 for rbf, eight around the default of train for laplacian and chi2, and otherwise 1 / (features × variance)]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = numbers)]
    pub gamma: Vec<Numbers>,
    /// The widths of rbf, in place of γ
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = numbers, conflicts_with = "gamma")]
    pub sigma: Vec<Numbers>,
    /// The degrees of poly [default: 3]
    #[arg(long, value_name = "DEGREES", value_delimiter = ',')]
    pub degree: Vec<u32>,
    /// The values of ν [default: 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7 for nu-svc and one-class, and 0.5 for nu-svr]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = numbers)]
    pub nu: Vec<Numbers>,
    /// The errors that cost nothing in svr [default: 0.1, scaled to the spread of the targets]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = numbers)]
    pub epsilon: Vec<Numbers>,
}

impl MachineFlags {
    /// The grid whose only cell has these values.
    pub fn to_grid(&self) -> GridFlags {
        let list = |value: Option<f64>| Vec::from_iter(value.map(|value| Numbers(vec![value])));
        GridFlags {
            kernel: vec![self.kernel],
            c: list(self.c.or(self.hard_margin.then_some(f64::INFINITY))),
            gamma: list(self.gamma),
            sigma: list(self.sigma),
            degree: Vec::from_iter(self.degree),
            nu: list(self.nu),
            epsilon: list(self.epsilon),
        }
    }
}

/// The settings that are the same in every cell of a grid.
#[derive(Args)]
#[command(next_help_heading = "The fit")]
pub struct FitFlags {
    /// The kind of machine
    #[arg(long = "type", value_name = "TYPE", default_value = "svc", value_parser = KINDS, ignore_case = true)]
    pub kind: Kind,
    /// How to scale the features; alone, it means auto [default: auto for tune, and otherwise none]
    #[arg(long, value_name = "HOW", num_args = 0..=1, default_missing_value = "auto", value_parser = SCALES, ignore_case = true)]
    pub scale: Option<Scale>,
    /// `balanced`, or LABEL=WEIGHT to multiply a class's C; repeat, or separate by commas
    #[arg(long, value_name = "WEIGHTS", value_delimiter = ',', allow_hyphen_values = true, value_parser = class_weight)]
    pub class_weight: Vec<ClassWeight>,
    /// For one-class: train on the rows with this label, and score against the others as outliers
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub normal: Option<String>,
    /// How to split more than two classes [default: ovo]
    #[arg(long, value_parser = MULTICLASS_SCHEMES, ignore_case = true)]
    pub multiclass: Option<Multiclass>,
    /// The offset of poly or sigmoid [default: 0]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    pub coef0: Option<f64>,
    /// For the hard margin and nu-svc, give up if the margin is below this share of the data's radius [default: 0.0001]
    #[arg(long, value_name = "X")]
    pub smallest_margin: Option<f64>,
    /// The loss of a row that violates the margin [default: hinge, or squared-hinge under --penalty l1]
    #[arg(long, value_parser = LOSSES, ignore_case = true)]
    pub loss: Option<Loss>,
    /// The penalty on a linear classifier's weights [default: l2]
    #[arg(long, value_parser = PENALTIES, ignore_case = true)]
    pub penalty: Option<Penalty>,
    /// Vouch that a precomputed kernel is positive semidefinite, so that the fit proves a gap
    #[arg(long)]
    pub assume_psd: bool,
    /// Fix the bias at 0
    #[arg(long)]
    pub no_bias: bool,
    /// How to minimise; never changes the objective
    #[arg(long, default_value = "auto", value_parser = SOLVERS, ignore_case = true)]
    pub solver: Solver,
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
    /// The seed of every random choice, such as the folds [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Mebibytes that may hold kernel values or Newton's matrices, taken only as needed
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(1..))]
    pub memory_mb: u32,
    /// Stop a fit after this long; in a search, the limit applies to each setting on each fold
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<Duration>,
    /// Use a fit even if it stops before it converges
    #[arg(long)]
    pub accept_unfinished: bool,
}
