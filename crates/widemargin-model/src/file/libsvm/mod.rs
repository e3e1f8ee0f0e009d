//! LIBSVM's model files: a header of `key values` lines, then `SV`, then a line for each support vector.
//!
//! Its classes have *places*, in the order of the `label` line. Its machines are the pairs of places
//! (0, 1), (0, 2), …, (1, 2), …, and each is `Σ coefficient·K − rho`, positive for the earlier place. A
//! vector is listed under its class, with a coefficient against each other class. A model without
//! classes is laid out as one pair, with every vector in the first place.
//!
//! Our machines are pairs of sorted classes, positive for the greater. So each of LIBSVM's is one of
//! ours or its negative, and nothing is rounded in either direction.

mod header;
mod read;
mod write;

use widemargin_kernel::Family;

pub(super) use self::header::is_model;
pub(super) use self::read::read;
pub(crate) use self::write::write;
use crate::Kind;

const KINDS: [(Kind, &str); 5] = [
    (Kind::Svc, "c_svc"),
    (Kind::NuSvc, "nu_svc"),
    (Kind::OneClass, "one_class"),
    (Kind::Svr, "epsilon_svr"),
    (Kind::NuSvr, "nu_svr"),
];
const FAMILIES: [(Family, &str); 5] = [
    (Family::Linear, "linear"),
    (Family::Polynomial, "polynomial"),
    (Family::Rbf, "rbf"),
    (Family::Sigmoid, "sigmoid"),
    (Family::Precomputed, "precomputed"),
];

/// One of LIBSVM's machines.
#[derive(Clone, Copy)]
struct Pair {
    places: [usize; 2],
    /// Which of ours it is, and whether that has the opposite sign.
    machine: usize,
    is_mirrored: bool,
}

impl Pair {
    /// The one machine of a model without classes.
    const LONE: Self = Self { places: [0, 1], machine: 0, is_mirrored: false };

    /// `order` has the class in each place.
    fn of_places(order: &[usize], earlier: usize, later: usize) -> Self {
        let (first, second) = (order[earlier], order[later]);
        let (lesser, greater) = (first.min(second), first.max(second));
        let machine = lesser * (2 * order.len() - lesser - 1) / 2 + (greater - lesser - 1);
        Self { places: [earlier, later], machine, is_mirrored: first < second }
    }

    /// All of them, in LIBSVM's order. Without classes, `order` is empty.
    fn all(order: &[usize]) -> impl Iterator<Item = Self> {
        let k = order.len();
        let from = move |earlier| {
            (earlier + 1..k).map(move |later| Self::of_places(order, earlier, later))
        };
        (0..k).flat_map(from).chain(order.is_empty().then_some(Self::LONE))
    }

    /// A coefficient or a bias of ours as LIBSVM's, or the reverse.
    fn convert(self, value: f64) -> f64 {
        if self.is_mirrored { 0.0 - value } else { value }
    }
}
