//! The binary, as a script sees it.

mod basics;
mod compat;
mod export;
mod family;
mod folder;
mod held_out;
#[cfg(unix)]
mod interop;
mod kernels;
mod linear;
mod pictures;
#[cfg(target_os = "linux")]
mod process;
mod reports;
mod tables;
mod tuning;
mod warnings;
