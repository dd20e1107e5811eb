//! Messages on standard input and output. lsp-server's own reader would allocate whatever length a header claims.

use std::io::{self, BufRead, Read};
use std::thread::{self, JoinHandle};

use lsp_server::{Connection, Message};

use crate::limits::{HEADER_BYTES, MESSAGE_BYTES};

/// The server's end, and the threads that read and write for it.
pub fn connect() -> (Connection, [JoinHandle<io::Result<()>>; 2]) {
    let (connection, Connection { sender, receiver }) = Connection::memory();
    let reader = thread::spawn(move || {
        while let Some(message) = read(&mut io::stdin().lock())? {
            let is_last = matches!(&message, Message::Notification(it) if it.method == "exit");
            if sender.send(message).is_err() || is_last {
                break;
            }
        }
        Ok(())
    });
    let writer = thread::spawn(move || receiver.iter().try_for_each(|message| message.write(&mut io::stdout().lock())));
    (connection, [reader, writer])
}

fn read(input: &mut impl BufRead) -> io::Result<Option<Message>> {
    let (mut header, mut start) = (String::new(), input.take(HEADER_BYTES));
    // It ends in an empty line, and each other has a colon.
    while start.read_line(&mut header)? != 0 && header.lines().next_back().is_some_and(|line| line.contains(": ")) {}
    if start.limit() == 0 {
        return Err(io::Error::other(format!("a message's header is past the limit of {HEADER_BYTES} bytes")));
    }
    let mut lengths = header.lines().filter_map(|line| line.split_once(": ")?.1.parse::<u64>().ok());
    if let Some(length) = lengths.find(|&length| length > MESSAGE_BYTES) {
        return Err(io::Error::other(format!(
            "a message has {length} bytes (the limit is {} MiB)",
            MESSAGE_BYTES >> 20
        )));
    }
    Message::read(&mut header.as_bytes().chain(input))
}
