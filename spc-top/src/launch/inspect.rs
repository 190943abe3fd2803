//! What can be told about a command from its words and the files that they name.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use object::elf::PT_INTERP;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ReadCache};
use spc_layout::settings::value as setting;

use super::environment::Environment;

/// Programs and scripts come early on a command line; a glob of inputs may follow.
const MAX_WORDS: usize = 128;
const MAX_SCRIPT_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    /// Open MPI's or Hydra: they go by the same names.
    Mpiexec,
    Srun,
}

/// It may follow a wrapper such as `timeout 60`.
pub fn launcher(words: &[OsString]) -> Option<Launcher> {
    words.iter().find_map(|word| named(word))
}

pub fn launcher_index(words: &[OsString]) -> Option<usize> {
    words.iter().position(|word| named(word).is_some())
}

fn named(word: &OsStr) -> Option<Launcher> {
    match Path::new(word).file_name()?.to_str()?.split('.').next()? {
        "mpirun" | "mpiexec" | "orterun" | "prterun" | "oshrun" => Some(Launcher::Mpiexec),
        "srun" => Some(Launcher::Srun),
        _ => None,
    }
}

/// Whether a script or a configuration file gives Open MPI a list of variables to copy. A list of
/// ours would then replace it, or make Open MPI 4 refuse to start.
pub fn has_open_mpi_variable_list(words: &[OsString], env: &Environment) -> bool {
    let mentions = |text: &str| {
        let mut lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        lines.any(|line| {
            line.contains("mca_base_env")
                || line.split_whitespace().any(|word| ["--tune", "-tune", "-am"].contains(&word))
        })
    };
    let programs: Vec<_> = words.iter().map(OsString::as_os_str).take(MAX_WORDS).collect();
    let mut files: Vec<_> = programs.iter().filter_map(|word| find(word)).collect();
    let prefixes: Vec<_> = (files.iter().cloned().chain(find("mpirun".as_ref())))
        .filter_map(|program| Some(program.canonicalize().ok()?.parent()?.parent()?.to_owned()))
        .collect();
    files.extend(prefixes.iter().map(|prefix| prefix.join("etc/openmpi-mca-params.conf")));
    files.push("/etc/openmpi/openmpi-mca-params.conf".into());
    files.extend(std::env::home_dir().map(|home| home.join(".openmpi/mca-params.conf")));
    files
        .retain(|file| fs::metadata(file).is_ok_and(|m| m.is_file() && m.len() < MAX_SCRIPT_BYTES));

    env.keys().any(|name| name.to_string_lossy().starts_with("OMPI_MCA_mca_base_envar"))
        || programs.iter().any(|word| mentions(&word.to_string_lossy()))
        || files.iter().any(|file| fs::read_to_string(file).is_ok_and(|text| mentions(&text)))
}

/// The likely reason why a command published no rank.
pub fn why_nothing(words: &[OsString], succeeded: bool) -> String {
    if setting("SPC_LEVEL").is_some_and(|level| level.eq_ignore_ascii_case("off")) {
        return "SPC_LEVEL is off".into();
    }
    let submits =
        ["sbatch", "qsub", "bsub"].iter().any(|name| Path::new(&words[0]).ends_with(name));
    if submits {
        return "it only submits a job. Put `spc-top run` inside the batch script".into();
    }
    let programs = words.iter().take(MAX_WORDS).filter(|word| named(word).is_none());
    if let Some(reason) = programs.filter_map(|word| find(word)).find_map(|path| bypass(&path)) {
        return reason;
    }
    if succeeded {
        "the program may not use MPI, or be linked to it statically, or call it through a dlopen \
         handle (as ctypes and MPI.jl do), or have run where the library or the results \
         directory is not visible"
    } else {
        "the command seems to have failed before MPI_Init"
    }
    .into()
}

fn bypass(path: &Path) -> Option<String> {
    // A shared library among the arguments may be marked executable too.
    if path.file_name()?.to_string_lossy().split('.').skip(1).any(|part| part == "so") {
        return None;
    }
    let mode = fs::metadata(path).ok()?.mode();
    let cache = ReadCache::new(File::open(path).ok().filter(|_| mode & 0o111 != 0)?);
    let elf = ElfFile64::<Endianness, _>::parse(&cache).ok()?;
    let has_loader = elf.elf_program_headers().iter().any(|h| h.p_type(elf.endian()) == PT_INTERP);
    let reason = if !has_loader && elf.entry() != 0 {
        "is linked statically, so no library can be preloaded into it"
    } else if mode & 0o6000 != 0 {
        "is setuid or setgid, so it ignores LD_PRELOAD"
    } else if elf
        .symbol_by_name("MPI_Init")
        .is_some_and(|s| object::ObjectSymbol::is_definition(&s))
    {
        "has MPI linked into it statically, so its calls cannot be intercepted"
    } else {
        return None;
    };
    Some(format!("{} {reason}", path.display()))
}

/// The regular file that a word names, here or in `PATH`.
pub fn find(word: &OsStr) -> Option<PathBuf> {
    let search = setting("PATH").unwrap_or_default();
    let candidates = std::env::split_paths(&search).map(|directory| directory.join(word));
    [PathBuf::from(word)].into_iter().chain(candidates).find(|path| path.is_file())
}
