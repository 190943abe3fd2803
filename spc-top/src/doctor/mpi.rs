//! Finds a launcher, and the MPI library that belongs to it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::{Finding, child};
use crate::launch::inspect;

const OPEN_MPI: &[&str] = &["libmpi.so.40"];
/// Most of the family, Debian's MPICH, and Cray's.
const MPICH: &[&str] = &["libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"];
const NAME_IT: &str = "name the library that your programs use with --libmpi; `ldd PROGRAM` \
                       shows it. spc knows Open MPI, MPICH, MVAPICH, Intel MPI and the standard ABI.";

pub struct Mpi {
    /// With the user's options.
    pub launcher: Vec<OsString>,
    /// A path, or a name for the loader.
    pub library: PathBuf,
}

pub fn find(
    mut launcher: Vec<OsString>,
    chosen: Option<PathBuf>,
    limit: Duration,
) -> Result<(Mpi, Finding), Finding> {
    let names = match &launcher[..] {
        [] => &["mpiexec".into(), "mpirun".into()],
        words => &words[inspect::launcher_index(words).unwrap_or(0)..][..1],
    };
    let program = names.iter().find_map(|name| inspect::find(name)).ok_or_else(|| {
        Finding::failure(
            format!("there is no {}", names.join(" or ".as_ref()).display()),
            "load your MPI's module, or name its launcher, as in `spc-top doctor -- srun`.",
        )
    })?;
    if launcher.is_empty() {
        launcher.push(program.clone().into());
    }
    let candidates = chosen.map_or_else(|| candidates(&program, limit), |chosen| vec![chosen]);
    let mut complaints = String::new();
    for library in candidates {
        let mut probe = child::own();
        probe.args(["probe", "version"]).arg(&library).env("SPC_LEVEL", "off");
        let (end, output) = child::run(&mut probe, limit);
        if end.is_success() {
            let version = output.lines().last().unwrap_or_default();
            let finding = Finding::ok(format!("{version}, launched by {}", program.display()));
            return Ok((Mpi { launcher, library }, finding));
        }
        complaints += &match output.trim() {
            "" => format!("loading {} {end}\n", library.display()),
            output => format!("{}\n", output.trim_start_matches("spc-top: ")),
        };
    }
    let seen = format!("found no usable MPI library for {}", program.display());
    Err(Finding::failure(seen, NAME_IT).quoting(&complaints))
}

/// Those in the launcher's own installation come first, since a machine often has several.
fn candidates(launcher: &Path, limit: Duration) -> Vec<PathBuf> {
    let (_, version) = child::run(Command::new(launcher).arg("--version"), limit);
    let says = |words: [&str; 2]| words.iter().any(|word| version.contains(word));
    let names = if says(["Open MPI", "OpenRTE"]) {
        OPEN_MPI.to_vec()
    } else if says(["HYDRA", "Intel(R) MPI"]) {
        MPICH.to_vec()
    } else {
        [OPEN_MPI, MPICH, &["libmpi_abi.so.1", "libmpi.so"]].concat()
    };
    let real = launcher.canonicalize().unwrap_or_default();
    let prefix = real.ancestors().nth(2).unwrap_or(Path::new("/"));
    let beside = ["lib", "lib64", "lib/release"]
        .iter()
        .flat_map(|lib| names.iter().map(move |name| prefix.join(lib).join(name)));
    beside.filter(|path| path.is_file()).chain(names.iter().map(PathBuf::from)).collect()
}
