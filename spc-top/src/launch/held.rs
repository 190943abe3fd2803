//! Holds the command's output back while the dashboard has the terminal.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Command, Stdio};

/// A file instead of a pipe, so that the command neither blocks nor dies if this process does.
pub struct HeldOutput {
    file: File,
    shown_bytes: u64,
}

impl HeldOutput {
    /// If the user has redirected standard error, it stays so.
    pub fn divert(command: &mut Command, directory: &Path) -> io::Result<Self> {
        let file = tempfile::Builder::new().append(true).tempfile_in(directory)?.into_file();
        command.stdout(file.try_clone()?);
        if io::stderr().is_terminal() {
            command.stderr(file.try_clone()?);
        }
        // The keys are the dashboard's.
        command.stdin(Stdio::null());
        Ok(Self { file, shown_bytes: 0 })
    }

    /// Prints what has not been printed yet.
    pub fn show(&mut self) -> io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        let mut out = io::stdout().lock();
        while let length @ 1.. = self.file.read_at(&mut buffer, self.shown_bytes)? {
            out.write_all(&buffer[..length])?;
            self.shown_bytes += length as u64;
        }
        out.flush()
    }
}
