//! The estimators' methods that search a grid.

use widemargin_core::{AsFeatures, Features};

use crate::problem::{CalibrationFold, ClassRows, Subproblem};
use crate::search::{Cells, Labels, Search, Targets, Tunable};
use crate::{
    Classifier, Climb, Detector, Error, FitOptions, Grid, OneClass, Regressor, Scores, Svc, Svr,
    Tuned,
};

impl Svc {
    /// Cross-validates each cell of the grid, and trains the [best](Scores::best) on all rows.
    ///
    /// Each fold is fitted on its training rows alone, with its own scaling, automatic γ and class
    /// balance. The [time limit](Self::time_limit) applies to each such fit, with its machines'
    /// times added up. The memory budget applies to the whole search. A cell whose fit fails, in a
    /// fold or on all rows, is [marked](crate::Cell::failure) and skipped. Only the final fit is
    /// [calibrated](Self::probabilities).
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
        let search = self.search(x.as_features()?, y, grid, options)?;
        search.tune(|svc, options| svc.fit_with(x, y, options))
    }

    /// The scores of [`tune`](Self::tune), without the final fit.
    pub fn cross_validate<L: Ord + Clone>(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
        grid: &Grid,
        options: FitOptions<'_, L>,
    ) -> Result<Scores, Error> {
        self.search(x.as_features()?, y, grid, options)?.scores()
    }

    /// The climb of a quick or a timed [`tune`](Self::tune), for a caller that runs the fits itself.
    #[doc(hidden)]
    pub fn climb<L: Ord + Clone>(
        &self,
        x: Features<'_>,
        y: &[L],
        grid: &Grid,
        options: FitOptions<'_, L>,
    ) -> Result<Climb, Error> {
        self.search(x, y, grid, options)?.climb(true)
    }

    fn search<'a, L: Ord + Clone>(
        &self,
        x: Features<'a>,
        y: &[L],
        grid: &'a Grid,
        options: FitOptions<'a, L>,
    ) -> Result<Search<'a, Self, L>, Error> {
        let cells = Cells::new(self, grid)?;
        Error::require_length("labels", y, x.rows())?;
        options.check_lengths(x.rows())?;
        let (classes, labels) = ClassRows::new(y, 1.0, &options)?;
        if labels.len() < 2 {
            return Err(Error::TooFewClasses(labels.len()));
        }
        if let Some(folds) = options.folds.filter(|_| self.settings().has_probabilities) {
            // The final fit would find this out only after the whole search.
            for sides in self.multiclass.sides(labels.len()) {
                CalibrationFold::all(folds, &classes.subproblem(sides), true)?;
            }
        }
        let number = |label: &L| labels.binary_search(label).ok();
        let numbered = |(label, weight): &(L, f64)| Some((number(label)?, *weight));
        let labels = Labels::Classes {
            y: y.iter().map(|label| number(label).unwrap_or(0)).collect(),
            count: labels.len(),
            class_weights: options.class_weights.iter().filter_map(numbered).collect(),
            balanced: options.balanced,
            multiclass: self.multiclass,
        };
        let targets = Targets { labels, weights: classes.sample_weights(&options) };
        Search::new(x, cells, targets, &classes.rows, options)
    }
}

impl Svr {
    /// Cross-validates each cell of the grid and trains the best on all rows, like [`Svc::tune`].
    pub fn tune(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[f64],
        grid: &Grid,
        options: FitOptions<'_>,
    ) -> Result<Tuned<Regressor>, Error> {
        let search = self.search(x.as_features()?, y, grid, options)?;
        search.tune(|svr, options| svr.fit_with(x, y, options))
    }

    /// The scores of [`tune`](Self::tune), without the final fit.
    pub fn cross_validate(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[f64],
        grid: &Grid,
        options: FitOptions<'_>,
    ) -> Result<Scores, Error> {
        self.search(x.as_features()?, y, grid, options)?.scores()
    }

    #[doc(hidden)]
    pub fn climb(
        &self,
        x: Features<'_>,
        y: &[f64],
        grid: &Grid,
        options: FitOptions<'_>,
    ) -> Result<Climb, Error> {
        self.search(x, y, grid, options)?.climb(true)
    }

    fn search<'a>(
        &self,
        x: Features<'a>,
        y: &[f64],
        grid: &'a Grid,
        options: FitOptions<'a>,
    ) -> Result<Search<'a, Self, ()>, Error> {
        let cells = Cells::new(self, grid)?;
        Error::require_length("targets", y, x.rows())?;
        options.check_lengths(x.rows())?;
        let rows = Subproblem::regression(y, 1.0, &options)?.rows;
        let weights = (0..y.len()).map(|row| options.weight(row)).collect();
        let targets = Targets { labels: Labels::Regression(y.to_vec()), weights };
        Search::new(x, cells, targets, &[rows], options)
    }
}

impl OneClass {
    /// Like [`Svc::tune`], for rows of which some are known to be outliers. Each fit trains on the
    /// normal rows alone, and is scored as a classifier whose positive class is the outliers.
    ///
    /// ```
    /// use widemargin::{FitOptions, Grid, OneClass};
    ///
    /// let x: Vec<[f64; 1]> = (0..100).map(|i| [f64::from(if i < 90 { i } else { 3 * i })]).collect();
    /// let is_outlier: Vec<bool> = (0..100).map(|i| i >= 90).collect();
    /// let grid = Grid::new().nu([0.05, 0.5]).gamma([1e-4, 10.0]);
    /// let tuned = OneClass::new().tune(&x, &is_outlier, &grid, FitOptions::new())?;
    /// assert_eq!(tuned.model().predict(&[[45.5], [280.0]])?, [true, false]);
    /// # Ok::<(), widemargin::Error>(())
    /// ```
    pub fn tune(
        &self,
        x: &(impl AsFeatures + ?Sized),
        is_outlier: &[bool],
        grid: &Grid,
        options: FitOptions<'_>,
    ) -> Result<Tuned<Detector>, Error> {
        let search = self.search(x.as_features()?, is_outlier, grid, options)?;
        let weights = search.targets().training_weights();
        search.tune(|one_class, options| {
            one_class.fit_with(x, FitOptions { folds: None, ..options.sample_weights(&weights) })
        })
    }

    /// The scores of [`tune`](Self::tune), without the final fit.
    pub fn cross_validate(
        &self,
        x: &(impl AsFeatures + ?Sized),
        is_outlier: &[bool],
        grid: &Grid,
        options: FitOptions<'_>,
    ) -> Result<Scores, Error> {
        self.search(x.as_features()?, is_outlier, grid, options)?.scores()
    }

    fn search<'a>(
        &self,
        x: Features<'a>,
        is_outlier: &[bool],
        grid: &'a Grid,
        options: FitOptions<'a>,
    ) -> Result<Search<'a, Self, ()>, Error> {
        let cells = Cells::new(self, grid)?;
        Error::require_length("labels", is_outlier, x.rows())?;
        options.check_lengths(x.rows())?;
        let rows = Subproblem::without_classes(x.rows(), 1.0, &options, |_| 1.0)?.rows;
        let (outliers, normal): (Vec<usize>, _) =
            rows.into_iter().partition(|&row| is_outlier[row]);
        let lacks_a_side = outliers.is_empty() || normal.is_empty();
        Error::refuse([(
            lacks_a_side,
            "scoring a one-class model needs both normal rows and outliers",
        )])?;
        let weights = (0..x.rows()).map(|row| options.weight(row)).collect();
        let targets = Targets { labels: Labels::Outliers(is_outlier.to_vec()), weights };
        Search::new(x, cells, targets, &[normal, outliers], options)
    }
}
