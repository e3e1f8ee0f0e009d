//! Trains a linear classifier on a spool. Each pass reads each batch once, for all the machines.

use rayon::prelude::*;
use widemargin_core::{Progress, Stop};
use widemargin_model::training::{Sides, Trained};

use super::{Algorithm, Plan, SharedProgress, assemble};
use crate::problem::{ClassRows, class_penalties};
use crate::{Error, FitOptions, Spool, primal};

/// Returns the classes' labels and the model. `sides_for` gives the machines of so many classes.
pub(crate) fn train_on_spool<L: Ord + Clone>(
    plan: &Plan<'_>,
    spool: &mut Spool<L>,
    options: &FitOptions<'_, L>,
    sides_for: impl Fn(usize) -> Result<Vec<Sides>, Error>,
) -> Result<(Vec<L>, Trained), Error> {
    let Algorithm::Primal(solver) = plan.algorithm else {
        return Err(Error::Conflict("only the subgradient solver can learn from a stream"));
    };
    let (classes, labels) = SpoolClasses::new(spool, plan.penalty(), options)?;
    let sides = sides_for(labels.len())?;
    let shared = SharedProgress::new(sides.len(), options.observer);
    let observer = |progress: &Progress| shared.report(progress);
    let control = plan.limits.observer(&observer);
    let solver = solver.control(control);
    let streams = (0..sides.len()).map(|machine| Ok((machine, solver.stream()?)));
    let mut unfinished: Vec<_> = streams.collect::<Result<_, _>>().map_err(primal::error)?;

    let (mut solved, mut stop) = (vec![None; sides.len()], Stop::Completed);
    let mut is_first_pass = true;
    'passes: while !unfinished.is_empty() {
        for number in 0..spool.batches() {
            // After the first pass, the time limit still allows one to certify what was learnt.
            match control.poll(&Progress::default()) {
                Err(reason) if is_first_pass || reason == Stop::Cancelled => {
                    stop = reason;
                    break 'passes;
                }
                _ if unfinished.iter().all(|(_, stream)| stream.is_interrupted()) => break,
                _ => {}
            }
            let (rows, row_labels) = spool.batch(number)?;
            let (x, by_class) = (rows.view(spool.shape().columns()), classes.of_rows(&row_labels)?);
            unfinished.par_iter_mut().try_for_each(|(machine, stream)| {
                let subproblem = by_class.subproblem(sides[*machine]);
                primal::with_problem(x, &subproblem, plan.objective, |rows| stream.feed(rows))
            })?;
        }
        for (machine, stream) in &mut unfinished {
            let solution = stream.end_pass().map_err(primal::error)?;
            solved[*machine] = solution.as_ref().map(primal::hyperplane);
        }
        let finished = unfinished.extract_if(.., |(machine, _)| solved[*machine].is_some());
        shared.add_done(finished.count());
        is_first_pass = false;
    }
    let constant = |&sides| plan.best_constant(&classes.totals.subproblem(sides), stop);
    let solved = solved.into_iter().zip(&sides);
    let solved = solved.map(|(solved, sides)| solved.unwrap_or_else(|| constant(sides))).collect();
    Ok((labels, assemble(plan, spool.shape(), plan.settings.kernel.clone(), solved)?))
}

/// The model's classes, which leave out those of the spool's labels that have no weight.
struct SpoolClasses {
    /// The class and the C of each label, by its number in the spool.
    by_label: Vec<Option<(usize, f64)>>,
    /// Each class as one row with its total penalty, which is all that the best constant needs.
    totals: ClassRows,
}

impl SpoolClasses {
    /// Also returns the classes' labels, in increasing order.
    fn new<L: Ord + Clone>(
        spool: &Spool<L>,
        c: f64,
        options: &FitOptions<'_, L>,
    ) -> Result<(Self, Vec<L>), Error> {
        let weights = spool.classes().collect();
        let kept = class_penalties(&weights, |label| weights.contains_key(label), c, options)?;
        let mut by_label = vec![None; spool.classes.len()];
        let mut totals = ClassRows::empty(kept.len(), kept.len());
        for (class, &(label, c)) in kept.iter().enumerate() {
            let (number, weight) = spool.classes[label];
            by_label[number as usize] = Some((class, c));
            (totals.rows[class], totals.penalties[class]) = (vec![class], c * weight);
        }
        Ok((Self { by_label, totals }, kept.into_iter().map(|(label, _)| label.clone()).collect()))
    }

    /// Sorts a batch's rows into classes, from each one's label number and weight.
    fn of_rows(&self, labels: &[(usize, f64)]) -> Result<ClassRows, Error> {
        let mut classes = ClassRows::empty(self.totals.rows.len(), labels.len());
        for (row, &(label, weight)) in labels.iter().enumerate() {
            if let Some((class, c)) = self.by_label[label].filter(|_| weight > 0.0) {
                classes.add(class, row, c * weight)?;
            }
        }
        Ok(classes)
    }
}
