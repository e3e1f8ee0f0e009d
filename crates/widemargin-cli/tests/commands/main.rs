//! The binary, as a script sees it.

mod basics;
mod compat;
mod family;
mod folder;
#[cfg(unix)]
mod interop;
mod linear;
mod pictures;
#[cfg(target_os = "linux")]
mod process;
mod tables;
mod tuning;
mod warnings;
