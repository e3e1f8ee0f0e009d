//! The estimators' methods that search a grid.

use widemargin_core::{AsFeatures, Features};

use crate::problem::calibration_folds::Split;
use crate::problem::classes::Classes;
use crate::problem::subproblem::Members;
use crate::search::{Goal, Search, Task, Tunable, cells};
use crate::{Classifier, Error, FitOptions, Grid, Regressor, Scores, Svc, Svr, Tuned};

impl Svc {
    /// Scores each cell of the grid by cross-validation, and trains the [best](Scores::best) on all rows.
    ///
    /// Each fold is fitted as if its training rows were all that there are, with its own scaling, automatic γ
    /// and balance. The [time limit](Self::time_limit) is for each such fit, its machines' times added up, and the memory budget for the whole
    /// search. A cell whose fit fails, in a fold or on all rows, is [marked](Cell::failure) and passed over.
    /// Only the last fit is [calibrated](Self::probabilities).
    ///
    /// ```
    /// use widemargin::{FitOptions, Grid, Scale, Svc};
    ///
    /// let x: Vec<[f64; 1]> = (0..90).map(|i| [f64::from(i / 30 * 1000 + i)]).collect();
    /// let y: Vec<bool> = (0..90).map(|i| i / 30 == 1).collect();
    /// let grid = Grid::new().c(Grid::USUAL_C).gamma(Grid::USUAL_GAMMA);
    /// let tuned = Svc::new().scale(Scale::MinMax).tune(&x, &y, &grid, FitOptions::new())?;
    /// assert_eq!((tuned.scores().cells().len(), tuned.best().mean()), (110, Some(1.0)));
    /// assert_eq!(tuned.model().predict_one(&[1045.0])?, &true);
    /// # Ok::<(), widemargin::Error>(())
    /// ```
    pub fn tune<L: Ord + Clone>(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
        grid: &Grid,
        options: FitOptions<'_, L>,
    ) -> Result<Tuned<Classifier<L>>, Error> {
        let search = self.search(x.as_features()?, y, grid, &options)?;
        search.tune(|svc, observer| svc.fit_with(x, y, options.for_refit(svc.settings(), observer)))
    }

    /// The scores of [`tune`](Self::tune), without the last fit.
    pub fn cross_validate<L: Ord + Clone>(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
        grid: &Grid,
        options: FitOptions<'_, L>,
    ) -> Result<Scores, Error> {
        Ok(self.search(x.as_features()?, y, grid, &options)?.scores(0)?.0)
    }

    fn search<'a, L: Ord + Clone>(
        &self,
        x: Features<'a>,
        y: &[L],
        grid: &'a Grid,
        options: &FitOptions<'a, L>,
    ) -> Result<Search<'a, Self>, Error> {
        let cells = cells(self, grid)?;
        cells.iter().flatten().try_for_each(|svc| svc.check_class_weights(options))?;
        Error::require_length("labels", y, x.rows())?;
        options.check_lengths(x.rows())?;
        let (classes, labels) = Classes::new(y, 1.0, options)?;
        if labels.len() < 2 {
            return Err(Error::TooFewClasses(labels.len()));
        }
        if let Some(folds) = options.folds.filter(|_| self.settings().has_probabilities) {
            // The last fit would find this out only after the whole search.
            let mut machines = self.multiclass.sides(labels.len()).into_iter();
            machines.try_for_each(|sides| {
                Split::all(folds, &classes.members_of(sides), true).map(drop)
            })?;
        }
        let number = |label: &L| labels.binary_search(label).ok();
        let goal = Goal::Classes {
            y: y.iter().map(|label| number(label).unwrap_or(0)).collect(),
            count: labels.len(),
            factors: options
                .class_weights
                .iter()
                .filter_map(|(label, factor)| Some((number(label)?, *factor)))
                .collect(),
            is_balanced: options.balanced,
            multiclass: self.multiclass,
        };
        let task = Task { goal, weights: classes.kept(options.sample_weights) };
        Search::new(x, cells, task, &classes.members, grid, (options.folds, options.observer))
    }
}

impl Svr {
    /// Scores each cell of the grid by cross-validation, and trains the best on all rows, as
    /// [`Svc::tune`] does.
    pub fn tune(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[f64],
        grid: &Grid,
        options: FitOptions<'_>,
    ) -> Result<Tuned<Regressor>, Error> {
        let search = self.search(x.as_features()?, y, grid, &options)?;
        search.tune(|svr, observer| svr.fit_with(x, y, options.for_refit(svr.settings(), observer)))
    }

    /// The scores of [`tune`](Self::tune), without the last fit.
    pub fn cross_validate(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[f64],
        grid: &Grid,
        options: FitOptions<'_>,
    ) -> Result<Scores, Error> {
        Ok(self.search(x.as_features()?, y, grid, &options)?.scores(0)?.0)
    }

    fn search<'a>(
        &self,
        x: Features<'a>,
        y: &[f64],
        grid: &'a Grid,
        options: &FitOptions<'a>,
    ) -> Result<Search<'a, Self>, Error> {
        let cells = cells(self, grid)?;
        Error::require_length("targets", y, x.rows())?;
        options.check_lengths(x.rows())?;
        let members = Members::of_targets(y, 1.0, options)?;
        let task = Task {
            goal: Goal::Targets(y.to_vec()),
            weights: (0..y.len()).map(|row| options.weight(row)).collect(),
        };
        Search::new(x, cells, task, &[members.rows], grid, (options.folds, options.observer))
    }
}
