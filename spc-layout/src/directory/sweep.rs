//! Removes the files of ranks that are gone.

use std::collections::HashMap;
use std::fs::{self, DirEntry, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use super::{Owner, files, names};
use crate::error::{At, Error};
use crate::reader::{Cache, RankReader, read_descriptor};
use crate::snapshot::{Detail, State};

#[derive(Debug, Default)]
pub struct Swept {
    /// Ranks whose files were removed.
    pub ranks: usize,
    /// Other files removed: the pieces left by a rank that was killed as it started or ended.
    pub leftovers: usize,
    /// Files that could not be understood or removed. They stay.
    pub warnings: Vec<Error>,
}

/// Removes the files of ranks whose last sign of life is at least `older_than` ago. A running rank's
/// are never touched. Open MPI's own files don't say whether their writer lives, and stay.
pub fn sweep(dir: &Path, owner: Owner, older_than: Duration) -> Result<Swept, Error> {
    let age = |metadata: &Metadata| metadata.modified().ok()?.elapsed().ok();
    let mut candidates = Vec::new();
    for entry in fs::read_dir(dir).at(dir)?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if (names::is_descriptor(&name) || names::instance_of(&name).is_some())
            && let Ok(metadata) = entry.metadata()
            && owner.for_removal().includes(metadata.uid())
        {
            candidates.push((entry, name, age(&metadata).unwrap_or_default()));
        }
    }
    let mut sweep = Sweep { older_than, ..Sweep::default() };
    if candidates.iter().all(|(.., age)| *age < older_than) {
        return Ok(sweep.swept);
    }
    // Descriptors come first, since they tell which data files are spoken for.
    candidates.sort_by_key(|(_, name, _)| !names::is_descriptor(name));
    for (entry, name, age) in candidates {
        let outcome = match names::instance_of(&name) {
            None => sweep.descriptor(&entry, age),
            Some(instance) if age >= older_than => sweep.leftover(dir, &entry, instance),
            Some(_) => Ok(()),
        };
        sweep.swept.warnings.extend(outcome.err().filter(|error| !error.is_not_found()));
    }
    Ok(sweep.swept)
}

#[derive(Default)]
struct Sweep {
    older_than: Duration,
    cache: Cache,
    /// The owners of the instances that a descriptor speaks for.
    described: HashMap<u64, u32>,
    swept: Swept,
}

impl Sweep {
    fn descriptor(&mut self, entry: &DirEntry, age: Duration) -> Result<(), Error> {
        let path = entry.path();
        let (descriptor, metadata) = read_descriptor(&path, &mut self.cache)?;
        let Some(instance) = descriptor.instance else { return Ok(()) };
        self.described.insert(instance, metadata.uid());
        if age < self.older_than {
            return Ok(());
        }
        let mut reader = match RankReader::open_with(&path, &mut self.cache) {
            Err(error) if error.is_not_found() => {
                self.swept.leftovers += 1;
                return files::remove_same(&path, metadata.ino()).at(&path);
            }
            other => other?,
        };
        let rank = reader.read_with(&mut self.cache, Detail::Counters)?;
        // The descriptor dates from the rank's start, and a job may run for days.
        let lifetime = Duration::from_nanos(rank.elapsed_ns.unwrap_or(0));
        if rank.state != State::Running && age.saturating_sub(lifetime) >= self.older_than {
            reader.remove_files()?;
            self.swept.ranks += 1;
        }
        Ok(())
    }

    /// A data file or a draft.
    fn leftover(&mut self, dir: &Path, entry: &DirEntry, instance: u64) -> Result<(), Error> {
        let path = entry.path();
        let metadata = entry.metadata().at(&path)?;
        let data = dir.join(names::data(instance));
        if path == data && self.described.get(&instance) == Some(&metadata.uid()) {
            return Ok(());
        }
        let data = files::open_plain(&data).ok();
        if data.as_ref().is_none_or(|(file, _)| files::lock_as_sweeper(file)) {
            files::remove_same(&path, metadata.ino()).at(&path)?;
            self.swept.leftovers += 1;
        }
        Ok(())
    }
}
