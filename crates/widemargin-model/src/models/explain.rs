//! Where labelled rows lie relative to a classifier's margins.

use std::collections::BTreeMap;

use widemargin_core::{AsFeatures, Loss, memory};

use crate::{Classifier, Error};

/// Where a row lies relative to a machine's margin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// `y·f(x) > 1`. The machine would be the same without this row.
    Outside,
    /// `y·f(x) = 1`, within the model's [tolerance](Classifier::tolerance).
    Edge,
    /// `y·f(x) < 1`, but on its own side of the boundary.
    Inside,
    /// The machine gives it the other label. A row of the negative class that is exactly on the boundary is one.
    Misclassified,
}

impl Role {
    /// A stable name for scripts: `outside`, `edge`, `inside` or `misclassified`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Outside => "outside",
            Self::Edge => "edge",
            Self::Inside => "inside",
            Self::Misclassified => "misclassified",
        }
    }
}

/// One labelled row's position relative to one machine's margin. See [`Classifier::explain`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    row: usize,
    machine: usize,
    functional_margin: f64,
    role: Role,
}

impl Placement {
    /// The row, from 0.
    pub fn row(self) -> usize {
        self.row
    }

    /// The [machine](Classifier::machine)'s index.
    pub fn machine(self) -> usize {
        self.machine
    }

    /// `y·f(x)`, where `y` is +1 for the machine's positive class and −1 otherwise.
    pub fn functional_margin(self) -> f64 {
        self.functional_margin
    }

    /// `max(0, 1 − y·f(x))`, the hinge loss.
    pub fn slack(self) -> f64 {
        Loss::Hinge.value(self.functional_margin)
    }

    /// Where it lies relative to the margin.
    pub fn role(self) -> Role {
        self.role
    }
}

impl<L: Ord> Classifier<L> {
    /// Locates each labelled row relative to the margin of each machine that trains on its class, row after
    /// row. With two classes, that is one placement for each row.
    pub fn explain(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
    ) -> Result<Vec<Placement>, Error> {
        let (x, model) = (x.as_features()?, &self.trained);
        Error::require_length("labels", y, x.rows())?;
        let indices: BTreeMap<&L, usize> = self.classes.iter().zip(0..).collect();
        let mut classes = memory::with_capacity(y.len())?;
        for (row, label) in y.iter().enumerate() {
            classes.push(*indices.get(label).ok_or(Error::UnknownLabel { row })?);
        }

        let per_row = self.sides.iter().filter(|sides| sides.sign(0).is_some()).count();
        let mut placements = memory::with_capacity(x.rows().saturating_mul(per_row))?;
        let mut row = 0;
        model.decide(x, &mut |values| {
            for (machine, (sides, &f)) in self.sides.iter().zip(values).enumerate() {
                let Some(y) = sides.sign(classes[row]) else { continue };
                // Adding 0 turns −0 into 0.
                let functional_margin = y * f + 0.0;
                let role = match functional_margin {
                    _ if model.rule.votes_positive(f, *sides) != (y > 0.0) => Role::Misclassified,
                    margin if (margin - 1.0).abs() <= model.tolerance => Role::Edge,
                    ..1.0 => Role::Inside,
                    _ => Role::Outside,
                };
                placements.push(Placement { row, machine, functional_margin, role });
            }
            row += 1;
        })?;
        Ok(placements)
    }
}
