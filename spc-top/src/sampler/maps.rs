//! The code that a process has mapped, and whose it is.

use std::ops::Range;

use spc_layout::snapshot::Name;

use crate::model::sites::file_name;

/// The starts of the file names of MPI libraries, of what only they call, and of our own.
const MPI: &str = "libmpi. libmpi_ libmpifort libmpicxx libmpich libfmpich libopen-pal libopen-rte \
    mca_ libmca_ libpmi libevent_ libhwloc libucp. libuct libucs libucm libucc libhcoll libsharp \
    libfabric libpsm libibverbs librdmacm libmlx libcxi libxpmem libspc";
/// These work for MPI and the program alike.
const SHARED: &str = "libc. libc- libpthread librt ld- [vdso]";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Owner {
    Program,
    Mpi,
    Shared,
}

struct Mapping {
    addresses: Range<u64>,
    file_offset: u64,
    path: Name,
    owner: Owner,
}

/// Sorted by address.
#[derive(Default)]
pub struct Maps(Vec<Mapping>);

#[derive(Debug, PartialEq, Eq)]
pub enum Place {
    Mpi,
    /// A path, and an offset in that file.
    Program(Name, u64),
}

impl Maps {
    /// From the text of `/proc/<pid>/maps`.
    pub fn parse(text: &str) -> Self {
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let mappings = text.lines().filter_map(|line| {
            let mut fields = line.splitn(6, ' ');
            let (start, end) = fields.next()?.split_once('-')?;
            fields.next().filter(|permissions| permissions.contains('x'))?;
            let file_offset = hex(fields.next()?)?;
            let path = fields.nth(2).map(str::trim_start).filter(|path| !path.is_empty());
            let path = path.unwrap_or("[anonymous]");
            let addresses = hex(start)?..hex(end)?;
            Some(Mapping { addresses, file_offset, path: path.into(), owner: owner(path) })
        });
        Self(mappings.collect())
    }

    fn at(&self, address: u64) -> Option<&Mapping> {
        let index = self.0.partition_point(|mapping| mapping.addresses.end <= address);
        self.0.get(index).filter(|mapping| mapping.addresses.contains(&address))
    }

    /// Shared code works for the nearest other code that has an address on the stack.
    pub fn place(&self, address: u64, stack: &[u64]) -> Option<Place> {
        let mapping = self.at(address)?;
        let callers = stack.iter().filter_map(|&word| self.at(word));
        let mut owners = [mapping].into_iter().chain(callers).map(|mapping| mapping.owner);
        if owners.find(|&owner| owner != Owner::Shared) == Some(Owner::Mpi) {
            return Some(Place::Mpi);
        }
        let offset = address - mapping.addresses.start + mapping.file_offset;
        Some(Place::Program(mapping.path.clone(), offset))
    }
}

fn owner(path: &str) -> Owner {
    let name = file_name(path);
    let is_among = |starts: &str| starts.split(' ').any(|start| name.starts_with(start));
    // libfabric's providers are `lib<name>-fi.so`.
    if name.contains(".so") && is_among(MPI) || name.ends_with("-fi.so") {
        Owner::Mpi
    } else if is_among(SHARED) {
        Owner::Shared
    } else {
        Owner::Program
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_c_library_works_for_its_caller() {
        let maps = Maps::parse(
            "1000-2000 r-xp 00003000 08:01 5    /my apps/mca_solver\n\
             2000-3000 rw-p 00000000 00:00 0 \n\
             3000-4000 r-xp 00000000 08:01 6    /lib/libc.so.6\n\
             4000-5000 r-xp 00000000 08:01 7    /lib/libmpi.so.40\n",
        );
        let program = |path: &str, offset| Some(Place::Program(path.into(), offset));
        assert_eq!(maps.place(0x1010, &[0x4000]), program("/my apps/mca_solver", 0x3010));
        assert_eq!(maps.place(0x3010, &[7, 0x3020, 0x4000, 0x1000]), Some(Place::Mpi));
        assert_eq!(maps.place(0x3010, &[0x1000, 0x4000]), program("/lib/libc.so.6", 0x10));
        assert_eq!(maps.place(0x2000, &[]), None);
    }
}
