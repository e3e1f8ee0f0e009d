//! The binary, as a script sees it.

mod basics;
mod folder;
mod linear;
