use std::fmt;

use pulp::{Arch, WithSimd};

/// An instruction set that this processor has. The default is the best of them.
///
/// Levels differ in speed and in the last bits of a result.
#[derive(Clone, Copy)]
pub struct SimdLevel {
    arch: Arch,
    name: &'static str,
}

impl SimdLevel {
    /// Every level that this processor has, the best first and `scalar` last.
    pub fn available() -> impl Iterator<Item = Self> {
        let candidates = [
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            (pulp::x86::V4::try_new().map(Arch::V4), "avx512"),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            (pulp::x86::V3::try_new().map(Arch::V3), "avx2"),
            #[cfg(target_arch = "aarch64")]
            (pulp::aarch64::Neon::try_new().map(Arch::Neon), "neon"),
            (Some(Arch::Scalar), "scalar"),
        ];
        candidates.into_iter().filter_map(|(arch, name)| Some(Self { arch: arch?, name }))
    }

    /// `avx512`, `avx2`, `neon` or `scalar`.
    pub fn name(self) -> &'static str {
        self.name
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn dispatch<Op: WithSimd>(self, operation: Op) -> Op::Output {
        self.arch.dispatch(operation)
    }
}

impl Default for SimdLevel {
    fn default() -> Self {
        Self::available().next().expect("the scalar level is always there")
    }
}

impl fmt::Debug for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
