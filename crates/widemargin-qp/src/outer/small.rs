//! A first attempt at a small problem: one block of all variables in `f64`, with all of `Q` in memory.
//!
//! The outer loop's set-up would take longer than the steps. Here `Qx` is computed afresh after each round, so it needs
//! neither an error bound nor a check. Whatever is not done in a few rounds is left to the outer loop.

use super::state::Run;
use crate::block::Block;
use crate::error::Halt;
use crate::problem::Extremes;
use crate::{Audit, tuning};

/// Returns the audit if the stopping rule holds. `block` keeps `Q` for the next run.
pub(super) fn attempt(
    run: &mut Run<'_>,
    block: &mut Block<'_, f64>,
) -> Result<Option<Audit>, Halt> {
    let Run { settings, iterate, diagonal, rule, monitor, work, .. } = run;
    let all = 0..iterate.x().len();
    let rows = block.arrange(iterate.problem, all.clone().collect());
    block.columns.open_whole(rows, iterate.problem.matrix, monitor)?;
    block.restart(settings.level);
    for _ in 0..tuning::MAX_SMALL_ROUNDS {
        block.compute_product(iterate);
        let Ok(extremes) = iterate.extremes(all.clone()) else { break };
        let violation = Extremes::max_violation(&extremes);
        monitor.report_violation(violation, rule.target);
        if violation <= rule.target {
            if iterate.snap_to_bounds().is_some() {
                continue;
            }
            let audit = Audit::new(iterate)?;
            if rule.accept_or_lower_target(iterate, &audit, violation) {
                return Ok(Some(audit));
            }
        }

        monitor.poll()?;
        let target = (tuning::WHOLE_BLOCK_REDUCTION * violation)
            .max(tuning::BLOCK_TARGET_SHARE * rule.target);
        let max_steps = settings.control.iterations_left(work.iterations);
        block.copy_in(iterate, diagonal, &extremes);
        let Ok(progress) = block.solve(target, max_steps, tuning::MAX_NEWTON_TIME) else { break };
        block.values().for_each(|(i, x)| iterate.set(i, x));
        work.add_round(progress, false);
        monitor.progress.iterations = work.iterations;
    }
    Ok(None)
}
