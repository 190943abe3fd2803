//! Names the code at an offset in a file that a process has mapped.

use std::collections::HashMap;
use std::path::Path;

use object::{Object, ObjectSegment};
use spc_layout::snapshot::{Code, Module, Name};

use super::image::{Image, hex, stamp, with_elf};

/// By path. `None` for what cannot be read.
#[derive(Default)]
pub struct MappedFiles(HashMap<Name, Option<File>>);

struct File {
    image: Image,
    /// Each segment's offset in the file, its length, and its address.
    segments: Vec<(u64, u64, u64)>,
    known: HashMap<u64, Code>,
}

impl MappedFiles {
    pub fn code(&mut self, path: &Name, offset: u64, pid: Option<u32>) -> Code {
        let unknown = Code { module: path.clone(), ..Code::default() };
        let file = self.0.entry(path.clone()).or_insert_with(|| File::open(path, pid));
        let Some(File { image, segments, known }) = file else { return unknown };
        let find = || {
            let holds = |&&(start, len, _): &&(u64, u64, u64)| offset.wrapping_sub(start) < len;
            let (start, _, address) =
                segments.iter().find(holds).filter(|_| image.is_unchanged())?;
            let at = image.locate(address.wrapping_add(offset - start))?;
            let line = at.file.map(Name::from).zip(at.line);
            Some(Code { module: path.clone(), function: at.caller.map(Name::from), line })
        };
        known.entry(offset).or_insert_with(|| find().unwrap_or(unknown)).clone()
    }
}

impl File {
    /// The kernel marks the path of a file that has been replaced, so that is not found.
    fn open(path: &str, pid: Option<u32>) -> Option<Self> {
        let seen_by_process = pid.map(|pid| format!("/proc/{pid}/root{path}"));
        let found = seen_by_process.as_deref().filter(|it| Path::new(it).exists()).unwrap_or(path);
        let stamp = stamp(found.as_ref()).filter(|_| path.starts_with('/'))?;
        let (build_id, segments) = with_elf(found.as_ref(), |elf| {
            let segments =
                elf.segments().map(|it| (it.file_range().0, it.file_range().1, it.address()));
            Some((elf.build_id().ok()?.map(hex).unwrap_or_default(), segments.collect()))
        })?;
        let (size_bytes, modified_unix_ns) = (stamp.size_bytes, stamp.modified_unix_ns);
        let module = Module { path: path.into(), build_id, size_bytes, modified_unix_ns };
        Some(Self { image: Image::find(&module, pid)?, segments, known: HashMap::new() })
    }
}
