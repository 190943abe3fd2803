//! Follows the ranks of a directory as they come and go.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Owner, files, names};
use crate::error::{At, Error};
use crate::reader::{Cache, RankReader};
use crate::snapshot::{Detail, Rank, State};

/// Keeps each rank's data file open, so it still reads the final values of a rank that has removed
/// its files. That takes one file descriptor for each rank that has not ended.
#[derive(Debug)]
pub struct Monitor {
    dir: PathBuf,
    owner: Owner,
    detail: Detail,
    /// A part that the name of every wanted descriptor has.
    name_part: String,
    cache: Cache,
    /// By the inode of the data file, which outlasts any renaming of the descriptor, and instance.
    ranks: BTreeMap<(u64, u64), Box<Watched>>,
    /// The descriptors that need no second look, by name. A file system may give a new run's
    /// descriptor the inode of the old one, and Open MPI writes its own in place, so the inode goes
    /// with the size and the time of the last change.
    seen: HashMap<String, (u64, u64, i64, i64)>,
    warnings: Vec<Error>,
}

#[derive(Debug)]
struct Watched {
    reader: RankReader,
    latest: Option<Arc<Rank>>,
}

impl Monitor {
    pub fn new(dir: impl Into<PathBuf>, owner: Owner) -> Self {
        let (detail, name_part, cache, ranks, seen, warnings) = Default::default();
        Self { dir: dir.into(), owner, detail, name_part, cache, ranks, seen, warnings }
    }

    pub fn with_detail(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    /// Opens only the files that are named after this tag, so that other jobs cost next to nothing.
    /// Whether a rank really has the tag is still for its identity to say.
    pub fn narrowed_to(self, tag: &str) -> Self {
        Self { name_part: format!(".{tag}."), ..self }
    }

    /// Reads every rank anew. One that has ended stays in the list with its last values until
    /// [`retain`](Self::retain) drops it. A bad file gives one warning and is skipped.
    pub fn refresh(&mut self) -> Result<Vec<Arc<Rank>>, Error> {
        self.refresh_with(|_| ())
    }

    /// `finish` may add to each new reading, such as the locations of its sites.
    pub fn refresh_with(
        &mut self,
        mut finish: impl FnMut(&mut Rank),
    ) -> Result<Vec<Arc<Rank>>, Error> {
        self.attach_new()?;
        self.ranks.retain(|_, watched| {
            let state = watched.latest.as_ref().map(|rank| rank.state);
            if matches!(state, Some(State::Finished | State::Dead)) {
                return true;
            }
            match watched.reader.read_with(&mut self.cache, self.detail) {
                Ok(mut rank) => {
                    finish(&mut rank);
                    watched.latest = Some(Arc::new(rank));
                }
                Err(error) => {
                    self.warnings.push(error);
                    return false;
                }
            }
            true
        });
        Ok(self.ranks.values().filter_map(|watched| watched.latest.clone()).collect())
    }

    fn attach_new(&mut self) -> Result<(), Error> {
        let earlier = std::mem::take(&mut self.seen);
        for entry in fs::read_dir(&self.dir).at(&self.dir)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if !names::is_descriptor(&name) || !name.contains(&self.name_part) {
                continue;
            }
            let Ok(metadata) = entry.metadata() else { continue };
            let version = (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
            if earlier.get(&name) != Some(&version) && self.owner.includes(metadata.uid()) {
                match RankReader::open_with(&entry.path(), &mut self.cache) {
                    Ok(reader) => self.watch(reader),
                    Err(error) if error.is_not_found() && !entry.path().exists() => {}
                    // Most users share nothing.
                    Err(error)
                        if files::is_denied(&error) && !Owner::Me.includes(metadata.uid()) => {}
                    Err(error) => self.warnings.push(error),
                }
            }
            self.seen.insert(name, version);
        }
        Ok(())
    }

    fn watch(&mut self, reader: RankReader) {
        match self.ranks.get_mut(&reader.key()) {
            Some(watched) => watched.reader.follow(reader),
            None => _ = self.ranks.insert(reader.key(), Box::new(Watched { reader, latest: None })),
        }
    }

    /// The bad files met since the last call.
    pub fn take_warnings(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.warnings)
    }

    /// Stops watching the ranks that `keep` turns down. Their files stay, and are not read again.
    pub fn retain(&mut self, mut keep: impl FnMut(&Rank) -> bool) {
        self.ranks.retain(|_, watched| watched.latest.as_deref().is_none_or(&mut keep));
    }

    /// Deletes the files of the ranks that `pick` chooses and that were not running at the last
    /// refresh, and stops watching them. Failures become warnings.
    pub fn remove(&mut self, mut pick: impl FnMut(&Rank) -> bool) {
        self.ranks.retain(|_, watched| {
            let picked = |rank: &Rank| {
                let is_allowed = self.owner.for_removal().includes(rank.identity.uid);
                is_allowed && rank.state != State::Running && pick(rank)
            };
            if !watched.latest.as_deref().is_some_and(picked) {
                return true;
            }
            self.warnings.extend(watched.reader.remove_files().err());
            false
        });
    }
}
