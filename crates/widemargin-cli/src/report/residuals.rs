//! How near a regression's predictions are to their targets.

use serde_json::{Value, json};

use crate::output::figure;

pub struct Residuals {
    rows: usize,
    pub mean_squared: f64,
    mean_absolute: f64,
    target_variance: f64,
    /// It is NaN if the targets or the predictions are constant.
    pub squared_correlation: f64,
}

impl Residuals {
    pub fn new(targets: &[f64], predicted: &[f64]) -> Self {
        let mean = |term: &dyn Fn(f64, f64) -> f64| {
            targets.iter().zip(predicted).map(|(&y, &f)| term(y, f)).sum::<f64>()
                / targets.len() as f64
        };
        // Measuring from the first row makes the variance of equal values exactly zero.
        let (y0, f0) = (targets[0], predicted[0]);
        let (y_mean, f_mean) = (mean(&|y, _| y - y0), mean(&|_, f| f - f0));
        let (dy, df) = (|y: f64| y - y0 - y_mean, |f: f64| f - f0 - f_mean);
        let (y_variance, f_variance) = (mean(&|y, _| dy(y).powi(2)), mean(&|_, f| df(f).powi(2)));
        let covariance = mean(&|y, f| dy(y) * df(f));
        Self {
            rows: targets.len(),
            mean_squared: mean(&|y, f| (y - f).powi(2)),
            mean_absolute: mean(&|y, f| (y - f).abs()),
            target_variance: y_variance,
            squared_correlation: (covariance / y_variance) * (covariance / f_variance),
        }
    }

    /// The share of the targets' variance that is explained, or `None` if they are constant.
    fn r2(&self) -> Option<f64> {
        Some(1.0 - self.mean_squared / self.target_variance).filter(|r2| r2.is_finite())
    }

    pub fn json(&self) -> Value {
        json!({ "rmse": self.mean_squared.sqrt(), "mae": self.mean_absolute, "r2": self.r2(), "rows": self.rows })
    }

    pub fn text(&self) -> String {
        let [rmse, mae, r2] =
            [Some(self.mean_squared.sqrt()), Some(self.mean_absolute), self.r2()].map(figure);
        format!("RMSE {rmse}\nMAE  {mae}\nR²   {r2}\nover {} rows\n", self.rows)
    }
}
