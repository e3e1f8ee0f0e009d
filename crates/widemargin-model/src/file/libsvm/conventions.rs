//! How LIBSVM's names, class order and signs map to ours.
//!
//! LIBSVM numbers the classes in the order of the `label` line; we call that number a class's *rank*. It has a
//! machine for each pair of ranks (0, 1), (0, 2), …, (1, 2), …, which computes `Σ coefficient·K − rho` and is
//! positive for the earlier rank. A vector is listed under its class, with one coefficient for each other class. A
//! model without classes is laid out as one pair, with every vector under rank 0.
//!
//! Our machines are pairs of sorted classes, positive for the greater. So each of LIBSVM's machines is one of ours
//! or its negative, and converting rounds nothing in either direction.

use crate::{Family, Kind};

pub(super) const KINDS: [(Kind, &str); 5] = [
    (Kind::Svc, "c_svc"),
    (Kind::NuSvc, "nu_svc"),
    (Kind::OneClass, "one_class"),
    (Kind::Svr, "epsilon_svr"),
    (Kind::NuSvr, "nu_svr"),
];
pub(super) const FAMILIES: [(Family, &str); 5] = [
    (Family::Linear, "linear"),
    (Family::Polynomial, "polynomial"),
    (Family::Rbf, "rbf"),
    (Family::Sigmoid, "sigmoid"),
    (Family::Precomputed, "precomputed"),
];

/// The number of ranks. LIBSVM counts two classes in a model that has none.
pub(super) fn nr_class(order: &[usize]) -> usize {
    if order.is_empty() { 2 } else { order.len() }
}

/// One of LIBSVM's machines.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub(super) ranks: [usize; 2],
    /// The index of our machine for the same classes, and whether ours has the opposite sign.
    pub(super) machine: usize,
    is_mirrored: bool,
}

impl Pair {
    /// The machine between two ranks. `order` gives the class of each rank, and is empty without classes.
    pub(super) fn of_ranks(order: &[usize], earlier: usize, later: usize) -> Self {
        if order.is_empty() {
            return Self { ranks: [0, 1], machine: 0, is_mirrored: false };
        }
        let (first, second) = (order[earlier], order[later]);
        let (lesser, greater) = (first.min(second), first.max(second));
        let machine = lesser * (2 * order.len() - lesser - 1) / 2 + (greater - lesser - 1);
        Self { ranks: [earlier, later], machine, is_mirrored: first < second }
    }

    /// All of them, in LIBSVM's order.
    pub(super) fn all(order: &[usize]) -> impl Iterator<Item = Self> {
        let k = nr_class(order);
        (0..k).flat_map(move |i| (i + 1..k).map(move |j| Self::of_ranks(order, i, j)))
    }

    /// Converts a coefficient or a bias from our sign to LIBSVM's, or back.
    pub(super) fn convert(self, value: f64) -> f64 {
        if self.is_mirrored { 0.0 - value } else { value }
    }
}
