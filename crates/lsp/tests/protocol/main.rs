//! The server as an editor meets it: every test speaks the protocol.

mod editor;
mod findings;
mod hover;
mod laws;
mod names;
mod random_edits;
mod session;
mod views;

const TARGET: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n";
const SAXPY: &str = include_str!("../../../../examples/saxpy.s");
/// A kernel with constants, a macro and a loop, and no findings.
const SUMS: &str = include_str!("sums.s");
