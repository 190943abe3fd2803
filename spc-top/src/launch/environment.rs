//! Gets the library and the settings to every rank.
//!
//! Ranks on this node inherit them, and Hydra and `srun` copy the environment to other nodes
//! unless told not to. Open MPI copies only what it is asked to.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use super::inspect::{self, Launcher};

const ENV_LIST: &str = "mca_base_env_list";
const OMPI5_PATTERNS: &str = "PMIX_MCA_pmdl_ompi_include_envars";

pub type Environment = BTreeMap<OsString, OsString>;

/// `words` with the library preloaded and `settings` on top of the `inherited` environment.
pub fn command(
    words: &[OsString],
    library: &Path,
    settings: Vec<(&str, OsString)>,
    inherited: Environment,
) -> Command {
    let mut launch = Launch { words: words.to_vec(), env: inherited };
    let preload = with_library(launch.get("LD_PRELOAD").unwrap_or_default(), library);
    for (name, value) in settings.into_iter().chain([("LD_PRELOAD", preload)]) {
        launch.set(name, value);
    }
    let names: Vec<_> = (launch.env.keys().filter_map(|name| name.to_str()))
        .filter(|name| is_setting(name))
        .map(str::to_owned)
        .collect();
    let launcher = inspect::launcher(words);
    if launcher.is_some() || Path::new(&words[0]).ends_with("env") {
        launch.join_own_preload(library);
    }
    launch.through_open_mpi(&names);
    launch.through_slurm(&names, launcher == Some(Launcher::Srun));
    if launcher == Some(Launcher::Mpiexec) {
        launch.through_hydra(&names);
    }
    let mut command = Command::new(&launch.words[0]);
    command.args(&launch.words[1..]).envs(launch.env);
    command
}

fn is_setting(name: &str) -> bool {
    const PREFIXES: [&str; 3] = ["SPC_", "SELFIE_", "PMLIB_"];
    const NAMES: [&str; 4] = ["LD_PRELOAD", "HWPC_CHOOSER", "BYPASS_PMLIB", "OTF_TRACING"];
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_plain && (NAMES.contains(&name) || PREFIXES.iter().any(|start| name.starts_with(start)))
}

/// Ours goes last, since sanitizers insist on being first.
fn with_library(preload: &OsStr, library: &Path) -> OsString {
    let mut entries = preload.as_bytes().split(|byte| b": ".contains(byte));
    // Two copies of the library would count everything twice.
    if entries.any(|entry| Path::new(OsStr::from_bytes(entry)).ends_with("libspc.so")) {
        return preload.to_owned();
    }
    joined(preload, ":", library)
}

fn joined(list: &OsStr, separator: &str, more: impl AsRef<OsStr>) -> OsString {
    let separator = if list.is_empty() { "" } else { separator };
    OsString::from_iter([list, separator.as_ref(), more.as_ref()])
}

struct Launch {
    words: Vec<OsString>,
    env: Environment,
}

impl Launch {
    fn get(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    fn set(&mut self, name: &str, value: OsString) {
        self.env.insert(name.into(), value);
    }

    /// The index of the word after the first that is one of `options`.
    fn value_of(&self, options: &[&str]) -> Option<usize> {
        let at = self.words.iter().position(|word| options.iter().any(|option| word == option))?;
        (at + 1 < self.words.len()).then_some(at + 1)
    }

    /// `-x LD_PRELOAD=…`, `-genv LD_PRELOAD …` and `env LD_PRELOAD=…` would replace ours.
    fn join_own_preload(&mut self, library: &Path) {
        for at in 1..self.words.len() {
            let word = &self.words[at];
            let is_hydra_value = at >= 2
                && self.words[at - 1] == "LD_PRELOAD"
                && ["-genv", "-env", "--genv", "--env"].iter().any(|o| self.words[at - 2] == *o);
            if is_hydra_value {
                self.words[at] = with_library(word, library);
            } else if let Some(value) = word.as_bytes().strip_prefix(b"LD_PRELOAD=") {
                let value = with_library(OsStr::from_bytes(value), library);
                self.words[at] = joined("LD_PRELOAD=".as_ref(), "", value);
            }
        }
    }

    /// By variables, which also reach an `mpirun` inside a script.
    fn through_open_mpi(&mut self, names: &[String]) {
        let patterns = self.get(OMPI5_PATTERNS).unwrap_or("OMPI_*,OPAL_*".as_ref());
        self.set(OMPI5_PATTERNS, joined(patterns, ",", names.join(",")));

        let variable = format!("OMPI_MCA_{ENV_LIST}");
        let delimiter =
            (self.value_of(&[&format!("{ENV_LIST}_delimiter")]).map(|at| &*self.words[at]))
                .or(self.get(&format!("{variable}_delimiter")))
                .map_or(";".into(), |delimiter| delimiter.to_string_lossy().into_owned());
        // A later entry wins, so one of the user's own is not repeated.
        let extended = |list: &OsStr| {
            let text = list.to_string_lossy();
            let is_listed =
                |name| text.split(&delimiter).any(|e| e.split('=').next() == Some(name));
            let new = names.iter().filter(|name| !is_listed(name.as_str()));
            new.fold(list.to_owned(), |list, name| joined(&list, &delimiter, name))
        };
        if let Some(at) = self.value_of(&[ENV_LIST]) {
            self.words[at] = extended(&self.words[at]);
        } else if let Some(list) = self.get(&variable) {
            self.set(&variable, extended(list));
        } else if !inspect::has_open_mpi_variable_list(&self.words, &self.env) {
            // Where Open MPI 4 keeps the `-x` lines of a tuning file. Unlike the public list it
            // may be combined with `-x`.
            self.set(&format!("{variable}_internal"), names.join(";").into());
        }
    }

    /// `sbatch --export=NONE` leaves `SLURM_EXPORT_ENV` for the `srun` inside.
    fn through_slurm(&mut self, names: &[String], is_srun: bool) {
        let extended = |list: &OsStr| match list.to_str() {
            Some(list) if list.eq_ignore_ascii_case("ALL") => list.into(),
            Some(list) if list.eq_ignore_ascii_case("NONE") => names.join(",").into(),
            _ => joined(list, ",", names.join(",")),
        };
        for variable in ["SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"] {
            if let Some(list) = self.get(variable) {
                self.set(variable, extended(list));
            }
        }
        let attached = self.words.iter().position(|word| word.as_bytes().starts_with(b"--export="));
        match (attached, self.value_of(&["--export"])) {
            _ if !is_srun => {}
            (Some(at), _) => {
                let list = OsStr::from_bytes(&self.words[at].as_bytes()["--export=".len()..]);
                self.words[at] = joined("--export=".as_ref(), "", extended(list));
            }
            (None, Some(at)) => self.words[at] = extended(&self.words[at]),
            (None, None) => {}
        }
    }

    /// Only Hydra has these options, so their presence tells that it is the launcher.
    fn through_hydra(&mut self, names: &[String]) {
        let restricts = |word: &OsString| {
            let option = word.to_str().and_then(|word| word.strip_prefix('-')).unwrap_or_default();
            ["genvnone", "envnone", "genvlist", "envlist"].contains(&option.trim_start_matches('-'))
        };
        let Some(at) = self.words.iter().position(restricts) else { return };
        let launcher = inspect::launcher_index(&self.words[..at]).unwrap_or(0);
        let is_given = |name: &str| self.words.windows(2).any(|w| w[0] == "-genv" && w[1] == name);
        let options: Vec<OsString> = (names.iter().filter(|name| !is_given(name)))
            .flat_map(|name| {
                ["-genv".into(), name.into(), self.get(name).unwrap_or_default().into()]
            })
            .collect();
        self.words.splice(launcher + 1..launcher + 1, options);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words and one variable of the command that `line` becomes.
    fn launched(line: &str, env: &[(&str, &str)], variable: &str) -> (String, Option<String>) {
        let words: Vec<_> = line.split(' ').map(OsString::from).collect();
        let env = env.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let command = command(&words, "/libspc.so".as_ref(), vec![("SPC_TAG", "t".into())], env);
        let words: Vec<_> = command.get_args().map(|word| word.to_str().unwrap()).collect();
        let value = command.get_envs().find(|(name, _)| *name == variable).and_then(|env| env.1);
        (words.join(" "), value.map(|value| value.to_str().unwrap().to_owned()))
    }

    #[test]
    fn options_that_would_drop_our_variables_are_extended() {
        for (line, arguments) in [
            ("mpirun -n 2 a", "-n 2 a"),
            ("mpirun -x LD_PRELOAD=/m.so a", "-x LD_PRELOAD=/m.so:/libspc.so a"),
            (
                "mpirun --mca mca_base_env_list A a",
                "--mca mca_base_env_list A;LD_PRELOAD;SPC_TAG a",
            ),
            ("mpiexec -genv LD_PRELOAD /m.so a", "-genv LD_PRELOAD /m.so:/libspc.so a"),
            ("mpiexec -genvnone a", "-genv LD_PRELOAD /libspc.so -genv SPC_TAG t -genvnone a"),
            ("srun --export=NONE a", "--export=LD_PRELOAD,SPC_TAG a"),
            ("srun --export A=1 a", "--export A=1,LD_PRELOAD,SPC_TAG a"),
            ("srun --export=ALL a", "--export=ALL a"),
            ("echo --export=NONE LD_PRELOAD=x", "--export=NONE LD_PRELOAD=x"),
        ] {
            assert_eq!(launched(line, &[], "").0, arguments);
        }
    }

    #[test]
    fn variables_keep_what_the_user_put_in_them() {
        for (name, before, after) in [
            ("LD_PRELOAD", "/m.so", "/m.so:/libspc.so"),
            ("LD_PRELOAD", "", "/libspc.so"),
            ("LD_PRELOAD", "/m.so /site/libspc.so", "/m.so /site/libspc.so"),
            ("SLURM_EXPORT_ENV", "NONE", "LD_PRELOAD,SPC_TAG"),
            ("OMPI_MCA_mca_base_env_list", "SPC_TAG=u", "SPC_TAG=u;LD_PRELOAD"),
        ] {
            assert_eq!(launched("job.sh", &[(name, before)], name).1.unwrap(), after);
        }
    }

    #[test]
    fn a_tuning_file_keeps_its_variables() {
        let internal = "OMPI_MCA_mca_base_env_list_internal";
        assert_eq!(launched("mpirun a", &[], internal).1.unwrap(), "LD_PRELOAD;SPC_TAG");
        assert_eq!(launched("mpirun --tune mine a", &[], internal).1, None);
    }
}
