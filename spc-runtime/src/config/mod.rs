//! The settings, from `SPC_*` variables and Open MPI's `mpi_spc_*` parameters. Ours win.

pub mod launch;
mod tools;
pub mod trace;

use std::path::PathBuf;
use std::sync::LazyLock;

use spc_layout::classic::MAX_SIZE_EDGES;
use spc_layout::directory::{self, names};
use spc_layout::snapshot::Level;

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    Settings::read(&|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
});

#[derive(Debug)]
pub struct Settings {
    pub level: Level,
    pub tag: Option<String>,
    pub run_id: String,
    pub dir: PathBuf,
    pub output: Option<PathBuf>,
    pub keep: bool,
    /// Inclusive upper edges, ascending.
    pub size_edges: Vec<i32>,
    pub collective_message_edge: i32,
    pub collective_communicator_edge: i32,
    pub tools: tools::Tools,
    pub trace: Option<trace::Trace>,
    /// What was wrong with them. One rank of the job says so.
    pub warnings: Vec<String>,
}

/// Open MPI's defaults.
const MESSAGE_EDGE: i32 = 12288;
const COMMUNICATOR_EDGE: i32 = 64;

impl Settings {
    fn read(variable: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut source = Source { variable, warnings: Vec::new() };
        let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
        let level = source.get(&["SPC_LEVEL"], parse_level);
        let attached = source.get(&["OMPI_MCA_mpi_spc_attach"], |list| Ok(level_to_attach(list)));
        let tag = source.get(&["SPC_TAG", "OMPI_MCA_mpi_spc_xml_string"], |tag| Ok(tag.to_owned()));
        let clean_tag = tag.as_deref().map(names::clean_tag);
        if let (Some(tag), Some(clean)) = (&tag, &clean_tag)
            && tag != clean
        {
            source
                .warnings
                .push(format!("the tag {tag:?} is too long or has odd characters; using {clean}"));
        }
        let mut edge = |ours, parameter, default| {
            source.get(&[ours, parameter], parse_edge).unwrap_or(default)
        };
        Self {
            level: level.or(attached).unwrap_or(Level::Profile),
            tag: clean_tag,
            collective_message_edge: edge(
                "SPC_COLLECTIVE_MESSAGE_EDGE",
                "OMPI_MCA_mpi_spc_collective_message_boundary",
                MESSAGE_EDGE,
            ),
            collective_communicator_edge: edge(
                "SPC_COLLECTIVE_COMM_EDGE",
                "OMPI_MCA_mpi_spc_collective_comm_boundary",
                COMMUNICATOR_EDGE,
            ),
            size_edges: source
                .get(&["SPC_P2P_EDGES", "OMPI_MCA_mpi_spc_p2p_message_boundary"], parse_edges)
                .unwrap_or_else(|| vec![MESSAGE_EDGE]),
            run_id: source.get(&["SPC_RUN_ID"], |id| Ok(names::clean_tag(id))).unwrap_or_default(),
            dir: absolute(directory::default_dir()),
            output: std::env::var_os("SPC_OUTPUT")
                .filter(|dir| !dir.is_empty())
                .map(|dir| absolute(dir.into())),
            keep: source
                .get(&["SPC_KEEP", "OMPI_MCA_mpi_spc_mmap_enabled"], parse_switch)
                .unwrap_or(false),
            tools: tools::Tools::read(&mut source),
            trace: trace::Trace::read(
                &mut source,
                level.unwrap_or(Level::Profile),
                variable("SPC_OUTPUT").is_some(),
            ),
            warnings: source.warnings,
        }
    }
}

struct Source<'a> {
    variable: &'a dyn Fn(&str) -> Option<String>,
    warnings: Vec<String>,
}

impl Source<'_> {
    /// The value of the first of `names` that is set. A bad one gives a warning and `None`.
    fn get<T>(&mut self, names: &[&str], parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        let set = |name: &&str| (self.variable)(name).filter(|value| !value.trim().is_empty());
        let (name, value) = names.iter().find_map(|name| Some((name, set(name)?)))?;
        let complain = |expected| format!("{name}={value:?} is ignored: expected {expected}");
        parse(value.trim()).map_err(|expected| self.warnings.push(complain(expected))).ok()
    }
}

fn parse_level(text: &str) -> Result<Level, String> {
    let level = Level::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(text));
    level.ok_or_else(|| "off, counts, profile or deep".into())
}

/// The least level that has all the counters of an `mpi_spc_attach` list.
fn level_to_attach(list: &str) -> Level {
    let names = |wanted: &str| list.split(',').any(|name| name.trim().eq_ignore_ascii_case(wanted));
    if names("all") || spc_layout::catalog::internal_names().any(|name| names(&name)) {
        Level::Deep
    } else if list.eq_ignore_ascii_case("none") {
        Level::Off
    } else {
        Level::Profile
    }
}

/// Takes the spellings that Open MPI takes.
fn parse_switch(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "enabled" => Ok(true),
        "false" | "f" | "no" | "n" | "off" | "disabled" => Ok(false),
        number => number.parse::<i64>().map(|number| number != 0).map_err(|_| "1 or 0".into()),
    }
}

/// As in Open MPI's parameters, `k`, `m` and `g` multiply by powers of 1024.
fn parse_edge(text: &str) -> Result<i32, String> {
    let text = text.trim().to_ascii_lowercase();
    let scaled =
        [("k", 10), ("m", 20), ("g", 30), ("", 0)].into_iter().find_map(|(suffix, shift)| {
            text.strip_suffix(suffix)?.parse::<i32>().ok()?.checked_mul(1 << shift)
        });
    scaled.filter(|&edge| edge >= 0).ok_or_else(|| "a whole number from 0 to 2147483647".into())
}

fn parse_edges(text: &str) -> Result<Vec<i32>, String> {
    let edges = text.split(',').map(parse_edge).collect::<Result<Vec<_>, _>>().ok();
    edges
        .filter(|edges| edges.len() <= MAX_SIZE_EDGES && edges.is_sorted_by(|a, b| a < b))
        .ok_or_else(|| {
            format!("up to {MAX_SIZE_EDGES} ascending sizes under 2 GiB, with commas between")
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> Settings {
        Settings::read(&|name| variables.iter().find(|set| set.0 == name).map(|set| set.1.into()))
    }

    #[test]
    fn our_variables_win_over_open_mpi_parameters() {
        let settings = read(&[
            ("SPC_LEVEL", " Counts\r"),
            ("OMPI_MCA_mpi_spc_attach", "all"),
            ("SPC_P2P_EDGES", "64, 4k"),
            ("OMPI_MCA_mpi_spc_p2p_message_boundary", "7"),
            ("OMPI_MCA_mpi_spc_mmap_enabled", "true"),
        ]);
        assert_eq!(
            (settings.level, settings.size_edges, settings.keep),
            (Level::Counts, vec![64, 4096], true)
        );
        assert!(settings.warnings.is_empty());
    }

    #[test]
    fn a_bad_value_gives_the_default_and_a_warning_that_names_it() {
        for (name, value) in
            [("SPC_LEVEL", "full"), ("SPC_P2P_EDGES", "9,3"), ("SPC_P2P_EDGES", "2g")]
        {
            let settings = read(&[(name, value)]);
            assert_eq!((settings.level, settings.size_edges), (Level::Profile, vec![12288]));
            assert!(settings.warnings[0].starts_with(&format!("{name}=\"{value}\" is ignored")));
        }
    }

    #[test]
    fn an_internal_counter_asks_for_level_deep() {
        assert_eq!(level_to_attach("OMPI_SPC_SEND,OMPI_SPC_UNEXPECTED"), Level::Deep);
        assert_eq!(level_to_attach("OMPI_SPC_SEND"), Level::Profile);
    }
}
