//! Compiles the instruction description into static tables. It runs in the build script of `gfxasm-isa`.
//!
//! `read` turns the text into statements. Then, for each variant (an instruction set in one mode), `rows` works out what
//! each row says there, `forms` and `slots` give it its encodings and `facts` its attributes, and `decoding` and `tables`
//! index them. `emit` writes the result, with the operations' `summaries` and with `formulas` as Rust methods.
//!
//! - Whatever is equal between variants is stored once, in `store`.
//! - A mistake in the description is an error with its file and line, never a wrong table.

mod decoding;
mod emit;
mod expr;
mod facts;
mod forms;
mod formulas;
mod layout;
mod read;
mod rows;
mod slots;
mod store;
mod summaries;
mod tables;
#[cfg(test)]
mod tests;

pub use emit::Generated;

/// A message that starts with the file and line at fault.
pub type Error = String;
type Result<T> = std::result::Result<T, Error>;

/// Compiles the description's files, given as name and text. Their order matters only where rows or names compete.
pub fn compile(files: &[(String, String)]) -> Result<Generated> {
    let description = read::read(files)?;
    let tables = tables::build(&description)?;
    emit::emit(&description, &tables)
}
