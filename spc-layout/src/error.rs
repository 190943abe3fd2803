use std::io;
use std::path::{Path, PathBuf};

/// A file or directory that could not be used, and why.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display().to_string().escape_debug())]
pub struct Error {
    pub path: PathBuf,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not well-formed XML: {}", .0.to_string().escape_debug())]
    Xml(#[from] quick_xml::Error),
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// The file is gone, which happens whenever a rank finishes.
    pub fn is_not_found(&self) -> bool {
        matches!(&self.cause, Cause::Io(error) if error.kind() == io::ErrorKind::NotFound)
    }
}

impl From<nix::Error> for Cause {
    fn from(errno: nix::Error) -> Self {
        Self::Io(errno.into())
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> Cause {
    Cause::Invalid(message.into())
}

/// Names the file that a failure concerns.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<Cause>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error { path: path.to_owned(), cause: cause.into() })
    }
}
