//! The library's three estimators as one type, since the flags choose among them at run time.

use widemargin::{Error, Kind, OneClass, Svc, Svr};

use crate::given::Given;

/// LIBSVM's defaults, which our own commands share.
pub const DEFAULT_NU: f64 = 0.5;
pub const DEFAULT_DEGREE: u32 = 3;

pub enum Trainer {
    Svc(Svc),
    Svr(Svr),
    OneClass(OneClass),
}

/// Applies setters that all three estimators have, whichever one the trainer holds.
macro_rules! configure {
    ($trainer:expr, |$estimator:ident| $body:expr) => {
        match $trainer {
            Trainer::Svc($estimator) => Trainer::Svc($body),
            Trainer::Svr($estimator) => Trainer::Svr($body),
            Trainer::OneClass($estimator) => Trainer::OneClass($body),
        }
    };
}
pub(crate) use configure;

impl Trainer {
    /// Ignores the parameters that this kind does not have. A classifier starts from `svc`.
    pub fn new(
        kind: Kind,
        svc: Svc,
        c: Option<f64>,
        nu: Option<f64>,
        epsilon: Option<f64>,
    ) -> Self {
        let nu = nu.unwrap_or(DEFAULT_NU);
        match kind {
            Kind::Svc => Self::Svc(svc.given(c, Svc::c)),
            Kind::NuSvc => Self::Svc(svc.nu(nu)),
            Kind::Svr => Self::Svr(Svr::new().given(c, Svr::c).given(epsilon, Svr::epsilon)),
            Kind::NuSvr => Self::Svr(Svr::new().given(c, Svr::c).nu(nu)),
            _ => Self::OneClass(OneClass::new().nu(nu)),
        }
    }

    /// Fails if a setting is out of range, so that a command can say so before it reads any data.
    pub fn checked(self) -> Result<Self, Error> {
        match &self {
            Self::Svc(estimator) => estimator.check(),
            Self::Svr(estimator) => estimator.check(),
            Self::OneClass(estimator) => estimator.check(),
        }
        .map(|()| self)
    }
}
