//! The objectives of the five machines in double-double arithmetic, with none of the library's code.

use std::ops::{Add, Mul, Neg, Sub};

use widemargin::{Family, Kernel};

use super::reference::Polytope;

/// The sum of two `f64`, good to about 32 digits (Dekker 1971).
#[derive(Clone, Copy, Debug, Default)]
pub struct Exact(f64, f64);

impl Exact {
    pub fn rounded(self) -> f64 {
        self.0 + self.1
    }

    fn of_sum(a: f64, b: f64) -> Self {
        let (large, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
        Self(large + small, small - ((large + small) - large))
    }

    /// Splits `a` into two parts of 26 bits each, whose products are exact in `f64`.
    fn halves(a: f64) -> [f64; 2] {
        let scaled = 134_217_729.0 * a;
        let upper = scaled - (scaled - a);
        [upper, a - upper]
    }
}

impl From<f64> for Exact {
    fn from(value: f64) -> Self {
        Self(value, 0.0)
    }
}

impl Neg for Exact {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0, -self.1)
    }
}

impl<T: Into<Exact>> Add<T> for Exact {
    type Output = Self;
    fn add(self, other: T) -> Self {
        let other = other.into();
        let leading = Self::of_sum(self.0, other.0);
        Self::of_sum(leading.0, leading.1 + (self.1 + other.1))
    }
}

impl<T: Into<Exact>> Sub<T> for Exact {
    type Output = Self;
    fn sub(self, other: T) -> Self {
        self + -other.into()
    }
}

impl<T: Into<Exact>> Mul<T> for Exact {
    type Output = Self;
    fn mul(self, other: T) -> Self {
        let other = other.into();
        let ([a, b], [c, d]) = (Self::halves(self.0), Self::halves(other.0));
        Self::of_sum(a * c, a * d + b * c) + b * d + (self.0 * other.1 + self.1 * other.0)
    }
}

pub fn sum(terms: impl IntoIterator<Item = Exact>) -> Exact {
    terms.into_iter().fold(Exact::default(), Add::add)
}

pub fn dot(x: &[Exact], z: &[Exact]) -> Exact {
    sum(x.iter().zip(z).map(|(&x, &z)| x * z))
}

/// An RBF value is only as accurate as `exp` in `f64`.
pub fn kernel_value(kernel: &Kernel, x: &[Exact], z: &[Exact]) -> Exact {
    match (kernel.family(), kernel.gamma()) {
        (Family::Linear, _) => dot(x, z),
        (Family::Polynomial, Some(gamma)) => {
            let base = dot(x, z) * gamma + kernel.coef0().unwrap();
            (1..kernel.degree().unwrap()).fold(base, |power, _| power * base)
        }
        (Family::Rbf, Some(gamma)) => {
            let difference: Vec<Exact> = x.iter().zip(z).map(|(&x, &z)| x - z).collect();
            (-gamma * dot(&difference, &difference).rounded()).exp().into()
        }
        other => panic!("no reference for {other:?}"),
    }
}

/// What is minimised, with the same penalty `c` on each row.
#[derive(Clone, Copy, Debug)]
pub enum Objective {
    Hinge {
        c: f64,
        has_bias: bool,
    },
    SquaredHinge {
        c: f64,
        has_bias: bool,
    },
    /// Scaled so that it equals the C-SVC machine with this `c`.
    NuSvc {
        c: f64,
        nu: f64,
    },
    Svr {
        c: f64,
        epsilon: f64,
    },
    NuSvr {
        c: f64,
        nu: f64,
    },
    OneClass {
        nu: f64,
    },
}

/// A machine's `‖w‖²`, and its decision values on the training rows.
pub struct ExactMachine {
    pub squared_norm: Exact,
    pub values: Vec<Exact>,
    pub bias: Exact,
    /// Half the width of the margin or of the tube, which is a variable in a fit by ν.
    pub width: f64,
}

impl ExactMachine {
    pub fn constant(bias: Exact, width: f64, rows: usize) -> Self {
        Self { squared_norm: Exact::default(), values: vec![bias; rows], bias, width }
    }

    /// `Σ uⱼK(xⱼ, ·) + bias`
    pub fn of_vectors(gram: &[Vec<Exact>], u: &[Exact], bias: Exact, width: f64) -> Self {
        let products: Vec<Exact> = gram.iter().map(|row| dot(row, u)).collect();
        let square = dot(u, &products);
        let values = products.iter().map(|&product| product + bias).collect();
        Self {
            squared_norm: if square.rounded() > 0.0 { square } else { 0.0.into() },
            values,
            bias,
            width,
        }
    }
}

impl Objective {
    /// The primal objective, after `allowance` is subtracted from each row's slack.
    pub fn primal(self, y: &[f64], machine: &ExactMachine, allowance: f64) -> Exact {
        let ExactMachine { squared_norm, ref values, bias, width } = *machine;
        let slacks = |shortfall: &dyn Fn(Exact, f64) -> Exact| -> Vec<Exact> {
            let slack = |(&f, &y)| (shortfall(f, y).rounded() - allowance).max(0.0).into();
            values.iter().zip(y).map(slack).collect()
        };
        let margin = |width: f64| slacks(&|f, y| -(f * y) + width);
        let tube = |width: f64| slacks(&|f, y| (f - y) * (f - y).rounded().signum() - width);
        let rows = y.len() as f64;
        squared_norm * 0.5
            + match self {
                Self::Hinge { c, .. } => sum(margin(1.0)) * c,
                Self::SquaredHinge { c, .. } => dot(&margin(1.0), &margin(1.0)) * c,
                Self::NuSvc { c, nu } => (sum(margin(width)) - nu * rows * width) * c,
                Self::Svr { c, epsilon } => sum(tube(epsilon)) * c,
                Self::NuSvr { c, nu } => (sum(tube(width)) + nu * rows * width) * c,
                Self::OneClass { nu } => sum(slacks(&|f, _| -f)) + bias * (nu * rows),
            }
    }

    /// Clarabel's machine for this kernel matrix, from the dual. However inexact it is, its primal objective is no less
    /// than the optimum.
    pub fn oracle(self, gram: &[Vec<Exact>], y: &[f64]) -> ExactMachine {
        let (n, rows) = (y.len(), y.len() as f64);
        let centre = if matches!(self, Self::Svr { .. } | Self::NuSvr { .. }) { y[0] } else { 0.0 };
        // Each variable's row and sign, and then the dual: its linear term, its bound, and its sums.
        let variables: Vec<(usize, f64)> = match self {
            Self::Svr { .. } | Self::NuSvr { .. } => {
                (0..n).flat_map(|i| [(i, -1.0), (i, 1.0)]).collect()
            }
            Self::OneClass { .. } => (0..n).map(|i| (i, 1.0)).collect(),
            _ => y.iter().copied().enumerate().collect(),
        };
        let linear = |&(i, sign): &(usize, f64)| match self {
            Self::Hinge { .. } | Self::SquaredHinge { .. } => -1.0,
            Self::Svr { epsilon, .. } => epsilon - sign * (y[i] - centre),
            Self::NuSvr { .. } => -sign * (y[i] - centre),
            _ => 0.0,
        };
        let (bound, ridge, signed_sum, total) = match self {
            Self::Hinge { c, has_bias } => (c, 0.0, has_bias.then_some(0.0), None),
            Self::SquaredHinge { c, has_bias } => {
                (4.0 * c * rows, 0.5 / c, has_bias.then_some(0.0), None)
            }
            Self::Svr { c, .. } => (c, 0.0, Some(0.0), None),
            Self::NuSvc { c, nu } | Self::NuSvr { c, nu } => {
                (c, 0.0, Some(0.0), Some(nu * rows * c))
            }
            Self::OneClass { nu } => (1.0, 0.0, Some(nu * rows), None),
        };

        let m = variables.len();
        let entry = |k: usize, l: usize| {
            let [(i, s), (j, t)] = [variables[k], variables[l]];
            s * t * gram[i][j].rounded() + if k == l { ridge } else { 0.0 }
        };
        let q: Vec<Vec<f64>> = (0..m).map(|k| (0..m).map(|l| entry(k, l)).collect()).collect();
        let mut sums: Vec<(Vec<f64>, f64)> = Vec::new();
        sums.extend(signed_sum.map(|sum| (variables.iter().map(|v| v.1).collect(), sum)));
        sums.extend(total.map(|sum| (vec![1.0; m], sum)));
        let p = Vec::from_iter(variables.iter().map(linear));
        let (x, multipliers) =
            Polytope { sums: &sums, upper: &vec![bound; m] }.minimise(&q, &p, 1e-8);

        let mut u = vec![Exact::default(); n];
        variables.iter().zip(x).for_each(|(&(i, sign), x)| u[i] = u[i] + sign * x);
        let bias = Exact::from(signed_sum.map_or(0.0, |_| multipliers[0])) + centre;
        let width =
            if matches!(self, Self::NuSvc { .. }) { -multipliers[1] } else { multipliers[1] };
        ExactMachine::of_vectors(gram, &u, bias, width.max(0.0))
    }
}
