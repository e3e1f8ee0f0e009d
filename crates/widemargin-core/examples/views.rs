//! A loop of your own over any layout, which its caller can watch, limit and cancel.

use std::ops::ControlFlow;
use std::time::Duration;

use widemargin_core::{AsFeatures, Control, Features, Progress, Stop};

/// The largest distance between two samples.
fn diameter(samples: Features<'_>, control: Control<'_>) -> Result<f64, Stop> {
    let (mut progress, mut largest) = (Progress::default(), 0.0_f64);
    for x in samples.iter() {
        control.poll(&progress)?;
        largest = samples.iter().map(|z| x.squared_distance(z)).fold(largest, f64::max);
        progress.iterations += 1;
    }
    Ok(largest.sqrt())
}

fn main() -> Result<(), widemargin_core::DataError> {
    let dense = [[0.0_f32, 0.0], [3.0, 0.0], [0.0, 4.0]];
    let sparse = Features::csr(&[0_u32, 0, 1, 2], &[0, 1], &[3.0, 4.0], 2)?;

    let one_second = Control::new().deadline_in(Duration::from_secs(1));
    println!("dense:     {:?}", diameter(dense.as_features()?, one_second));
    println!("sparse:    {:?}", diameter(sparse, one_second));

    let cancel = |_: &Progress| ControlFlow::Break(());
    println!("cancelled: {:?}", diameter(sparse, Control::new().observer(&cancel)));
    Ok(())
}
