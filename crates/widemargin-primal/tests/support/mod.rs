//! What the property tests share.

use proptest::prelude::*;
use widemargin_primal::SimdLevel;

pub fn levels() -> impl Strategy<Value = SimdLevel> {
    prop::sample::select(SimdLevel::available().collect::<Vec<_>>())
}
