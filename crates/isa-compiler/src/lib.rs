//! Compiles the instruction description into static tables.
//!
//! `read` turns the text into statements, `rows` works out each row for one variant, `forms` gives each row its
//! forms, `decoding` and `tables` index them, and `emit` writes the result.

mod decoding;
mod emit;
mod expr;
mod facts;
mod forms;
mod layout;
mod read;
mod rows;
mod slots;
mod store;
mod tables;
#[cfg(test)]
mod tests;

pub use emit::Output;

/// A message that starts with the file and line at fault.
pub type Error = String;
type Result<T> = std::result::Result<T, Error>;

/// Compiles the description's files, given as name and text. Their order matters only where rows or names compete.
pub fn compile(files: &[(String, String)]) -> Result<Output> {
    let description = read::read(files)?;
    let tables = tables::build(&description)?;
    Ok(emit::emit(&description, &tables))
}
