//! From a fold's machines to its scores. All the cells of a kernel predict together, as the machines of one
//! model, so that each held-out kernel value is computed once.

use widemargin_core::Features;
use widemargin_kernel::Kernel;
use widemargin_model::training::{Scorer, Trained};

use super::Metric;
use super::fold::{Fold, Problems, Task};
use super::metric::Tally;
use crate::problem::solved::Solved;
use crate::train::plan::Plan;
use crate::{Error, Failure, Report};

/// How one cell fared in one fold.
#[derive(Clone, Default)]
pub(super) struct Verdict {
    pub(super) failure: Option<Failure>,
    pub(super) is_void: bool,
    pub(super) score: Option<f64>,
    pub(super) tallies: Vec<Tally>,
    pub(super) values: Option<Vec<f64>>,
}

impl Verdict {
    pub(super) fn void(failure: Failure) -> Self {
        Self { failure: Some(failure), is_void: true, ..Self::default() }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Judge<'a> {
    pub(super) task: &'a Task,
    pub(super) metric: Metric,
    pub(super) keeps_values: bool,
}

impl Judge<'_> {
    /// Whether the metric is defined on these rows, which depends on no prediction.
    pub(super) fn can_score(&self, rows: &[usize]) -> bool {
        let figures = vec![0.0; rows.len() * self.metric.figures_per_row(self.task.classes())];
        self.metric.score(&self.task.truth(rows), &figures, self.task.classes()).is_some()
    }

    /// `paths` has each machine's outcome in each cell.
    pub(super) fn verdicts(
        &self,
        x: Features<'_>,
        (plan, kernel): (&Plan<'_>, &Kernel),
        fold: &Fold,
        paths: Vec<Vec<Result<Solved, Failure>>>,
    ) -> Result<Vec<Verdict>, Error> {
        let (machines, mut verdicts) = (paths.len(), vec![Verdict::default(); paths[0].len()]);
        let mut paths: Vec<_> = paths.into_iter().map(Vec::into_iter).collect();
        let (mut solved, mut standing) = (Vec::new(), Vec::new());
        for (cell, verdict) in verdicts.iter_mut().enumerate() {
            let outcomes: Vec<_> = paths.iter_mut().filter_map(Iterator::next).collect();
            match outcomes.into_iter().collect::<Result<Vec<Solved>, _>>() {
                Err(failure) => *verdict = Verdict::void(failure),
                Ok(own) => {
                    solved.extend(own);
                    standing.push(cell);
                }
            }
        }

        let model = plan.assemble(x, kernel.clone(), solved)?;
        let (mut figures, mut values) =
            (vec![Vec::new(); standing.len()], vec![Vec::new(); standing.len()]);
        let (mut reader, test) = (self.reader(fold, &model), x.select(&fold.test));
        model.decide(test, &mut |row| {
            for ((own, figures), values) in row.chunks(machines).zip(&mut figures).zip(&mut values)
            {
                reader(own, figures);
                values.extend(own.iter().filter(|_| self.keeps_values));
            }
        })?;

        let truth = self.task.truth(&fold.test);
        for (((cell, fits), figures), values) in
            standing.into_iter().zip(model.fits.chunks(machines)).zip(figures).zip(values)
        {
            let stop = Report::stop_of(fits);
            let failure = stop.filter(|stop| !stop.is_finished()).map(Failure::Unfinished);
            let score = self.metric.score(&truth, &figures, self.task.classes());
            verdicts[cell] = match failure {
                Some(failure) if !plan.settings.accepts_unfinished => Verdict::void(failure),
                _ if score.is_some_and(|score| !score.is_finite()) => {
                    Verdict::void(Failure::Overflow)
                }
                _ => Verdict {
                    failure,
                    is_void: false,
                    tallies: self.metric.tallies(&truth, &figures, self.task.classes()),
                    score,
                    values: self.keeps_values.then_some(values),
                },
            };
        }
        Ok(verdicts)
    }

    /// Appends what the metric takes of a row, from its decision values.
    fn reader<'a>(
        &'a self,
        fold: &'a Fold,
        model: &'a Trained,
    ) -> impl FnMut(&[f64], &mut Vec<f64>) {
        let mut scores = Vec::new();
        move |values, figures| {
            let Problems::Classes { numbers, sides, .. } = &fold.problems else {
                return figures.extend(values);
            };
            scores.resize(numbers.len(), 0.0);
            Scorer::new(model, sides, numbers.len()).score(values, &mut scores);
            if self.metric != Metric::RocAuc {
                return figures.push(numbers[model.rule.winner(&scores)] as f64);
            }
            // A class that the fold never saw has the same score in every row.
            let first = figures.len();
            figures.resize(first + self.task.classes(), 0.0);
            numbers.iter().zip(&scores).for_each(|(class, &score)| figures[first + class] = score);
        }
    }
}
