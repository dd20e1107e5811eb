//! The language server behind `gfxasm lsp`. This crate is internal.
//!
//! It speaks the protocol and knows nothing of assembly: every answer comes from [`gfxasm::unstable::editor`].
//!
//! - One thread works. Changes that arrive while it does are taken together, so it never falls behind the typing.
//! - Findings go out before any request is answered.
//! - Every request gets one answer, even if it is malformed or meets a bug.

mod actions;
mod colours;
mod limits;
mod places;
mod questions;
mod server;
mod stdio;

use gfxasm::unstable::editor::Workspace;
use gfxasm::{CheckOptions, Loader};
pub use lsp_server::Connection;

/// Why a session has ended other than by `shutdown` and `exit`.
#[derive(Debug)]
pub enum SessionError {
    /// The editor has closed the connection.
    Disconnected,
    /// What came does not follow the protocol.
    Protocol(String),
}

impl std::fmt::Display for SessionError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let why = if let SessionError::Protocol(why) = self { why } else { "the connection was closed" };
        write!(formatter, "{why}; `gfxasm lsp` is for an editor to start, and speaks the Language Server Protocol")
    }
}

impl std::error::Error for SessionError {}

/// Serves one editor until it says `exit`. Sources are read as `loader` says.
pub fn serve(connection: Connection, loader: Loader, options: CheckOptions) -> Result<(), SessionError> {
    server::Server::start(connection, Workspace::new(loader, options))?.run()
}

/// The same on standard input and output.
pub fn serve_stdio(loader: Loader, options: CheckOptions) -> Result<(), SessionError> {
    /// lsp-server quotes all of a message that it cannot read.
    const QUOTED: usize = 200;
    let (connection, [reader, writer]) = stdio::connect();
    let outcome = serve(connection, loader, options);
    // After a fault of the protocol, the reader may still be waiting for input.
    let is_reading = matches!(outcome, Err(SessionError::Protocol(_)));
    for thread in [Some(writer), Some(reader).filter(|_| !is_reading)].into_iter().flatten() {
        if let Ok(Err(error)) = thread.join() {
            return Err(SessionError::Protocol(error.to_string().chars().take(QUOTED).collect()));
        }
    }
    outcome
}
