//! Limits and cancellation.

use std::ops::ControlFlow;
use std::time::Duration;

use widemargin_core::{Control, Progress, Stop};

#[test]
fn each_limit_gives_its_own_reason() {
    let progress = Progress::default();
    assert_eq!(Control::new().deadline_in(Duration::MAX).poll(&progress), Ok(()));

    let expired = Control::new().deadline_in(Duration::ZERO);
    assert_eq!(expired.poll(&progress), Err(Stop::TimeLimit));
    assert_eq!(expired.extended_by(Duration::from_secs(3600)).poll(&progress), Ok(()));
    assert_eq!(expired.observer(&|_| ControlFlow::Break(())).poll(&progress), Err(Stop::Cancelled));

    let limited = Control::new().max_iterations(10);
    assert_eq!([3, 10, 12].map(|done| limited.iterations_left(done)), [7, 0, 0]);
}
