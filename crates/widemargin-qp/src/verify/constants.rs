//! The constants that the proof rests on. A wrong value here can make the solver claim what is
//! false, so never change one for speed. The thresholds that only affect speed are in `tuning.rs`.

/// The error that an update in `f64` may add to `Qx`, relative to the diagonal of `Q` and to the step.
pub(super) const F64_UPDATE_ERROR: f64 = 512.0 * f64::EPSILON;
/// Updates in `f64` whose total length is within this multiple of `‖x‖₁` have rounded hardly more
/// than one fresh product would, so their result needs no check.
pub(super) const MAX_DIRECT_PATH: f64 = 1.25;
/// If the rounding error of `Qx` exceeds the tolerance, the audit is still reported while that
/// error is within this share of the largest `|pᵢ|`. Beyond it, the figures would be a false proof.
pub(crate) const MAX_AUDIT_ROUNDING: f64 = 1e-6;
/// In a ray that shows a problem unbounded, a value below this share of the length counts as zero.
pub(super) const RAY_TOLERANCE: f64 = 1e-6;
/// Such a ray counts as flat if its curvature is within this share of the largest `|Qᵢᵢ|`.
pub(super) const MAX_RAY_CURVATURE: f64 = 1e-12;
