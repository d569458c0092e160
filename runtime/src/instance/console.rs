//! The buffer behind the `.tare` language's `print!`.

use crate::Stop;
use crate::sys::{flush_c_output, write_c_output};
use crate::wasi::Output;
use std::io::{ErrorKind, IsTerminal};

const BUFFER: usize = 8192;

pub(super) struct Console {
    output: Output,
    pending: Vec<u8>,
    /// While this is set, prints go here: they are making a `str`.
    pub gathered: Option<Vec<u8>>,
    /// Whether the program calls C. Nothing is flushed before such a call, so output stays in order
    /// only if each print goes into C's own buffer.
    shared_with_c: bool,
    is_terminal: bool,
}

impl Console {
    pub fn new(output: Output, shared_with_c: bool) -> Console {
        let is_terminal = matches!(output, Output::Inherit) && std::io::stdout().is_terminal();
        Console { output, pending: Vec::new(), gathered: None, shared_with_c, is_terminal }
    }

    pub fn print(
        &mut self,
        write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>,
    ) -> Result<(), Stop> {
        write(self.gathered.as_mut().unwrap_or(&mut self.pending))
            .expect("a vector takes any bytes");
        if self.gathered.is_some() {
            return Ok(());
        }
        if self.shared_with_c {
            // Each line is written out, for C code that writes to the descriptor itself.
            return self.pass_on(self.pending.contains(&b'\n'));
        }
        let is_due =
            self.pending.len() >= BUFFER || self.is_terminal && self.pending.contains(&b'\n');
        if is_due { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<(), Stop> {
        // A call can be interrupted in the middle of a `format!`.
        self.gathered = None;
        let written = self.pass_on(true);
        if self.shared_with_c {
            flush_c_output();
        }
        written
    }

    fn pass_on(&mut self, flush: bool) -> Result<(), Stop> {
        let written = match self.output {
            Output::Inherit if self.shared_with_c => write_c_output(&self.pending, flush),
            _ if self.pending.is_empty() => Ok(()),
            _ => self.output.write_all(&self.pending),
        };
        self.pending.clear();
        written.map_err(|error| match error.kind() {
            ErrorKind::BrokenPipe => Stop::BrokenPipe,
            _ => Stop::Host(format!("cannot write the program's output: {error}")),
        })
    }
}
