//! Who may read the files that this process makes: its user, and one group if that is asked for.
//!
//! Like the umask, the choice holds for the whole process. Nobody else may ever write, so the owner
//! of a file is the only one who can have filled it, or hold the lock that says "running".

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;
use std::sync::OnceLock;

use nix::unistd::{self, getegid, geteuid, getgroups};

use super::files;

static SHARED_WITH: OnceLock<Group> = OnceLock::new();

/// A group to which this process may give files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group(u32);

impl Group {
    /// By its number, or its name in `/etc/group`. This is for ranks: a name service may hang,
    /// load libraries and open sockets, and a large job would swamp it.
    pub fn local(name: &str) -> Option<Self> {
        let listed = || {
            let (file, _) = files::open_plain(&fs::canonicalize("/etc/group").ok()?).ok()?;
            number_in(BufReader::new(file), name)
        };
        Self::own(name.parse().ok().or_else(listed)?)
    }

    /// As [`local`](Self::local), or else by the name service.
    pub fn look_up(name: &str) -> Option<Self> {
        Self::local(name).or_else(|| Self::own(unistd::Group::from_name(name).ok()??.gid.as_raw()))
    }

    fn own(number: u32) -> Option<Self> {
        let mut groups = getgroups().unwrap_or_default().into_iter().chain([getegid()]);
        let is_allowed = geteuid().is_root() || groups.any(|group| group.as_raw() == number);
        // To `chown`, the last number means "leave the group as it is".
        (is_allowed && number != u32::MAX).then_some(Self(number))
    }

    pub fn number(self) -> u32 {
        self.0
    }

    /// Lets the group read what this process makes from now on. The first call decides.
    pub fn admit(self) {
        _ = SHARED_WITH.set(self);
    }
}

fn number_in(groups: impl BufRead, name: &str) -> Option<u32> {
    groups.split(b'\n').map_while(Result::ok).find_map(|line| {
        let mut fields = line.split(|&byte| byte == b':');
        fields.next().filter(|found| *found == name.as_bytes())?;
        str::from_utf8(fields.nth(1)?).ok()?.parse().ok()
    })
}

/// Where the group cannot be set the file stays private, since it belongs to some other group.
fn grant(file: &File, mode: u32) {
    if let Some(group) = SHARED_WITH.get()
        && fchown(file, None, Some(group.0)).is_ok()
    {
        _ = file.set_permissions(Permissions::from_mode(mode));
    }
}

pub(crate) fn share(file: &File) {
    grant(file, 0o640);
}

/// A file that did not exist.
pub fn create(path: &Path) -> io::Result<File> {
    files::create_private(path).inspect(share)
}

/// Opens a file to append to, and makes it if need be. If it seems to be another user's, a new one
/// is made instead, with a suffix that nobody can have guessed.
pub fn append(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.append(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    match options.clone().create_new(true).open(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        created => return created.inspect(share),
    }
    let is_mine = |file: &File| file.metadata().is_ok_and(|it| it.uid() == geteuid().as_raw());
    options.open(path).ok().filter(is_mine).map(Ok).unwrap_or_else(|| {
        let mut spare = path.as_os_str().to_owned();
        spare.push(format!(".{:016x}", crate::writer::random_id()));
        create(spare.as_ref())
    })
}

/// Directories that exist already stay as they are.
pub fn create_dir_all(path: &Path) -> io::Result<()> {
    if SHARED_WITH.get().is_none() {
        return fs::create_dir_all(path);
    }
    let missing: Vec<_> =
        path.ancestors().take_while(|dir| !dir.as_os_str().is_empty() && !dir.is_dir()).collect();
    for dir in missing.into_iter().rev() {
        match DirBuilder::new().mode(0o700).create(dir) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && dir.is_dir() => continue,
            made => made?,
        }
        let flags = libc::O_NOFOLLOW | libc::O_DIRECTORY;
        grant(&OpenOptions::new().read(true).custom_flags(flags).open(dir)?, 0o750);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_only_as_a_whole_first_field() {
        let groups = b"hpc-admin:x:7:hpc\n\xff\nbroken\nhpc:x:1200:a,b\n+:::";
        let found = ["hpc", "hp", "broken", "+", "x"].map(|name| number_in(&groups[..], name));
        assert_eq!(found, [Some(1200), None, None, None, None]);
    }
}
