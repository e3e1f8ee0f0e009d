//! The binary, as a script sees it.

mod basics;
mod compat;
mod family;
mod folder;
#[cfg(unix)]
mod interop;
mod linear;
mod pictures;
mod tables;
mod tuning;
