//! Where commands write: standard output, a file that appears whole or not at all, and messages.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::text;

const BUFFER_BYTES: usize = 64 << 10;

/// Writes to `path`, or to standard output if there is none or it is `-`. A reader that closes
/// the pipe has seen enough, so that is no error.
pub fn write<E: Into<anyhow::Error>>(
    path: Option<&Path>,
    content: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<()> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else {
        return stream(io::stdout().lock(), content);
    };
    let context = || format!("cannot write {}", path.display());
    // A device or a pipe must not be replaced by a file.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return stream(File::create(path).with_context(context)?, content).with_context(context);
    }
    replace(path, |file| stream(file.as_file_mut(), content))
}

/// Has `fill` write a temporary file, which then takes the place of `path`. Writes go through
/// `as_file_mut`, or errors would name a file that the user has never heard of.
pub fn replace(path: &Path, fill: impl FnOnce(&mut NamedTempFile) -> Result<()>) -> Result<()> {
    let attempt = || {
        // Through a symbolic link, it is the target that is replaced.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let directory = path.parent().context("it is a directory")?;
        let create = |path: &Path| File::create_new(path);
        let mut file = tempfile::Builder::new().prefix(".spc-").make_in(directory, create)?;
        if let Ok(old) = fs::metadata(&path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        fill(&mut file)?;
        file.persist(&path).map_err(|failure| failure.error)?;
        anyhow::Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Prints a message on standard error. Messages quote names from other people's files, so control
/// characters are escaped.
pub fn note(message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.split('\n').map(text::safe).collect();
    let line = format!("spc-top: {}\n", lines.join("\n"));
    // With standard error gone there is nobody left to tell.
    let _ = io::stderr().write_all(line.as_bytes());
}

pub fn warn(warnings: impl IntoIterator<Item = impl Display>) {
    for warning in warnings {
        note(format_args!("warning: {warning}"));
    }
}

fn stream<E: Into<anyhow::Error>>(
    sink: impl Write,
    content: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, Pipe { sink, closed: false });
    let result = content(&mut out).map_err(Into::into).and_then(|()| Ok(out.flush()?));
    if out.get_ref().closed { Ok(()) } else { result }
}

/// Notices a closed pipe here, since encoders wrap the error beyond recognition.
struct Pipe<W> {
    sink: W,
    closed: bool,
}

impl<W: Write> Write for Pipe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes).inspect_err(|e| self.closed |= e.kind() == ErrorKind::BrokenPipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush().inspect_err(|e| self.closed |= e.kind() == ErrorKind::BrokenPipe)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("report");
        write(Some(&path), |out| out.write_all(b"old")).unwrap();
        let failed = write(Some(&path), |out| {
            out.write_all(b"half")?;
            Err(io::Error::other("disk full"))
        });
        assert!(format!("{:#}", failed.unwrap_err()).ends_with("report: disk full"));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_closed_pipe_is_no_error() {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        stream(writer, |out| out.write_all(b"unread")).unwrap();
    }
}
