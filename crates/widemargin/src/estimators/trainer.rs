//! The three estimators as one type, for the command line and the Python package, which choose at run time.

use widemargin_core::defaults;

use crate::{Error, Kind, OneClass, Svc, Svr};

#[derive(Clone, Debug)]
pub enum Trainer {
    Svc(Svc),
    Svr(Svr),
    OneClass(OneClass),
}

/// Applies setters that all three estimators have, whichever one the trainer holds.
#[doc(hidden)]
#[macro_export]
macro_rules! configure {
    ($trainer:expr, |$estimator:ident| $body:expr) => {
        match $trainer {
            $crate::Trainer::Svc($estimator) => $crate::Trainer::Svc($body),
            $crate::Trainer::Svr($estimator) => $crate::Trainer::Svr($body),
            $crate::Trainer::OneClass($estimator) => $crate::Trainer::OneClass($body),
        }
    };
}

impl Trainer {
    /// Ignores the parameters that this kind does not have, and leaves the absent ones at their defaults. A
    /// classifier starts from `svc`, and a regression from `svr`.
    pub fn new(
        kind: Kind,
        (svc, svr): (Svc, Svr),
        c: Option<f64>,
        nu: Option<f64>,
        epsilon: Option<f64>,
    ) -> Self {
        let (svr, nu) = (c.into_iter().fold(svr, Svr::c), nu.unwrap_or(defaults::NU));
        match kind {
            Kind::Svc => Self::Svc(c.into_iter().fold(svc, Svc::c)),
            Kind::NuSvc => Self::Svc(svc.nu(nu)),
            Kind::Svr => Self::Svr(epsilon.into_iter().fold(svr, Svr::epsilon)),
            Kind::NuSvr => Self::Svr(svr.nu(nu)),
            Kind::OneClass => Self::OneClass(OneClass::new().nu(nu)),
            _ => unreachable!("a new kind needs its estimator here"),
        }
    }

    /// Fails if a setting is out of range, so that a caller can say so before it reads any data.
    pub fn checked(self) -> Result<Self, Error> {
        match &self {
            Self::Svc(estimator) => estimator.check(),
            Self::Svr(estimator) => estimator.check(),
            Self::OneClass(estimator) => estimator.check(),
        }
        .map(|()| self)
    }
}
