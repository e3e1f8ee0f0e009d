//! This crate has no code, and nothing that users build depends on it.
//!
//! Cargo builds a dependency again for each set of features that it is asked for, and `cargo run`,
//! `cargo test` and the Python wheel would each ask for their own set. The manifest here asks for the
//! union, so that all three share one build of faer and of this workspace's crates.
//!
//! `.ci/run` fails if `cargo build` compiles anything after `cargo test`. To find the feature that
//! is missing here, compare `cargo tree -f '{p} {f}'` with and without `-e no-dev`.
