//! How near a regression's predictions are to their targets.

use serde_json::{Value, json};

use crate::output::text::figure;

pub struct Residuals {
    rows: usize,
    pub mean_squared: f64,
    mean_absolute: f64,
    /// The variance of the targets, the variance of the predictions, and their covariance.
    moments: [f64; 3],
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
        Self {
            rows: targets.len(),
            mean_squared: mean(&|y, f| (y - f).powi(2)),
            mean_absolute: mean(&|y, f| (y - f).abs()),
            moments: [
                mean(&|y, _| dy(y).powi(2)),
                mean(&|_, f| df(f).powi(2)),
                mean(&|y, f| dy(y) * df(f)),
            ],
        }
    }

    /// The share of the targets' variance that is explained, or `None` if they are constant.
    fn r2(&self) -> Option<f64> {
        Some(1.0 - self.mean_squared / self.moments[0]).filter(|r2| r2.is_finite())
    }

    /// It is NaN if the targets or the predictions are constant.
    pub fn squared_correlation(&self) -> f64 {
        let [targets, predictions, covariance] = self.moments;
        (covariance / targets) * (covariance / predictions)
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
