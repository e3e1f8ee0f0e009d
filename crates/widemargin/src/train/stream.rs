//! Trains on a spool. Each batch is read once in each pass, and serves all the machines.

use rayon::prelude::*;
use widemargin_core::{Control, Progress, Stop};
use widemargin_model::training::{Sides, Trained};
use widemargin_primal::Stream;

use crate::data::spool::Batch;
use crate::problem::classes::{Classes, class_penalties};
use crate::train::memory_shares::Schedule;
use crate::train::plan::{Plan, Route};
use crate::{Error, FitOptions, Spool, primal};

/// A machine that is still learning.
struct Pupil<'a> {
    machine: usize,
    sides: Sides,
    stream: Stream<'a>,
}

/// `arrange` gives the machines for so many classes. Returns the classes, too.
pub(crate) fn train<L: Ord + Clone>(
    plan: &Plan<'_>,
    spool: &mut Spool<L>,
    options: &FitOptions<'_, L>,
    arrange: impl Fn(usize) -> Result<Vec<Sides>, Error>,
) -> Result<(Vec<L>, Trained), Error> {
    let Route::Primal(solver) = plan.route else {
        return Err(Error::Conflict("only the subgradient solver can learn from a stream"));
    };
    let totals = spool.classes.iter().map(|(label, &(_, total))| (label, total)).collect();
    let penalties =
        class_penalties(&totals, |label| totals.contains_key(label), plan.penalty(), options)?;
    // By a label's number in the spool: its class, and that class's C.
    let mut class_of = vec![None; spool.classes.len()];
    // To a constant, a class is one row with all of its weight.
    let mut lumped = Classes { members: Vec::new(), penalties: Vec::new() };
    for (class, &(label, c)) in penalties.iter().enumerate() {
        let (number, total) = spool.classes[label];
        class_of[number as usize] = Some((class, c));
        lumped.members.push(vec![class]);
        lumped.penalties.push(c * total);
    }
    let labels: Vec<L> = penalties.into_iter().map(|(label, _)| label.clone()).collect();

    let sides = arrange(labels.len())?;
    let schedule = Schedule::new(sides.len(), plan.limits, options.observer);
    let relay = |progress: &Progress| schedule.relay(progress);
    let control = plan.limits.observer(&relay);
    let solver = solver.control(control);
    let pupil = |(machine, &sides)| {
        Ok(Pupil { machine, sides, stream: solver.stream().map_err(primal::error)? })
    };
    let mut pupils: Vec<Pupil<'_>> =
        sides.iter().enumerate().map(pupil).collect::<Result<_, Error>>()?;

    let mut solved = vec![None; sides.len()];
    let (mut is_survey, mut halt) = (true, Stop::Completed);
    'passes: while !pupils.is_empty() {
        for number in 0..spool.batches() {
            if let Some(stop) = abandonment(control, is_survey) {
                halt = stop;
                break 'passes;
            }
            if pupils.iter().all(|pupil| pupil.stream.is_interrupted()) {
                break;
            }
            let batch = spool.batch(number)?;
            let (x, classes) =
                (batch.x.view(spool.shape().columns()), classes(&batch, &class_of, labels.len())?);
            pupils.par_iter_mut().try_for_each(|Pupil { sides, stream, .. }| {
                primal::with_problem(x, &classes.members_of(*sides), plan.objective, |batch| {
                    stream.feed(batch)
                })
            })?;
        }
        for Pupil { machine, stream, .. } in &mut pupils {
            solved[*machine] =
                stream.end_pass().map_err(primal::error)?.as_ref().map(primal::solved);
        }
        pupils
            .extract_if(.., |pupil| solved[pupil.machine].is_some())
            .for_each(|_| schedule.count_done(1));
        is_survey = false;
    }
    let constant = |&sides| plan.constant(&lumped.members_of(sides), halt);
    let solved = solved.into_iter().zip(&sides);
    let solved = solved.map(|(solved, sides)| solved.unwrap_or_else(|| constant(sides))).collect();
    Ok((labels, plan.assemble(spool.shape(), plan.settings.kernel.clone(), solved)?))
}

/// Why to leave at once. Past the time limit, what has been learnt is still worth a pass to certify.
fn abandonment(control: Control<'_>, is_survey: bool) -> Option<Stop> {
    control.poll(&Progress::default()).err().filter(|&stop| is_survey || stop == Stop::Cancelled)
}

fn classes(
    batch: &Batch,
    class_of: &[Option<(usize, f64)>],
    count: usize,
) -> Result<Classes, Error> {
    let mut classes =
        Classes { members: vec![Vec::new(); count], penalties: vec![0.0; batch.labels.len()] };
    for (row, &(label, weight)) in batch.labels.iter().enumerate() {
        if let Some((class, c)) = class_of[label].filter(|_| weight > 0.0) {
            classes.add(class, row, c * weight)?;
        }
    }
    Ok(classes)
}
