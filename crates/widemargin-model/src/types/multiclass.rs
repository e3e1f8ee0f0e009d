//! How binary machines make a classifier of several classes.

/// The most classes that a classifier may have.
pub const MAX_CLASSES: usize = 1000;

/// How to split more than two classes into binary problems. Two classes always make one machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Multiclass {
    /// A machine for each pair of classes, in the order (0, 1), (0, 2), …, (1, 2), …, with the
    /// greater class positive. A class's score is its number of votes, plus a term between −⅓ and ⅓
    /// from its decision values, which breaks ties.
    #[default]
    OneVsOne,
    /// A machine for each class against all others. Its decision value is the class's score.
    OneVsRest,
}

/// The classes that one machine separates, by index. Under one-vs-rest, `negative` is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Sides {
    pub negative: Option<usize>,
    pub positive: usize,
}

impl Sides {
    /// Those of all `classes` that this machine trains on, in increasing order.
    pub fn classes(self, classes: usize) -> impl Iterator<Item = usize> + Clone {
        match self.negative {
            Some(negative) => (negative..self.positive + 1).step_by(self.positive - negative),
            None => (0..classes).step_by(1),
        }
    }

    /// The label `y` that this machine gives to a class, if it trains on it.
    pub fn sign(self, class: usize) -> Option<f64> {
        if class == self.positive {
            Some(1.0)
        } else {
            self.negative.is_none_or(|negative| negative == class).then_some(-1.0)
        }
    }
}

impl Multiclass {
    /// A stable name for scripts and files: `ovo` or `ovr`.
    pub fn name(self) -> &'static str {
        match self {
            Self::OneVsOne => "ovo",
            Self::OneVsRest => "ovr",
        }
    }

    /// The classes of each machine, in the order of the machines.
    #[doc(hidden)]
    pub fn sides(self, classes: usize) -> Vec<Sides> {
        if !self.is_pairwise(classes) {
            return (0..classes).map(|positive| Sides { negative: None, positive }).collect();
        }
        let against = |lesser: usize| {
            (lesser + 1..classes).map(move |positive| Sides { negative: Some(lesser), positive })
        };
        (0..classes).flat_map(against).collect()
    }

    /// The length of [`sides`](Self::sides), without allocating them.
    pub(crate) fn machines(self, classes: usize) -> usize {
        if self.is_pairwise(classes) { classes * (classes - 1) / 2 } else { classes }
    }

    /// Whether there is one machine for each pair of classes. With two classes, that is so in either scheme.
    pub(crate) fn is_pairwise(self, classes: usize) -> bool {
        self == Self::OneVsOne || classes <= 2
    }
}
