//! The settings, from `SPC_*` variables, the variables of the tools that spc replaces, the file
//! that `SPC_CONFIG` names, and selFIe's file. An earlier one wins.

pub mod events;
pub mod launch;
mod source;
pub mod summary;
mod tools;
pub mod trace;
pub mod voice;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use spc_layout::classic::MAX_SIZE_EDGES;
use spc_layout::directory::access::Group;
use spc_layout::directory::{self, names};
use spc_layout::snapshot::Level;

use self::events::Event;
use self::source::Source;
use self::summary::Summary;
use crate::sys::{environment, warn};

/// Read at the first use of MPI or the API, so a program may still set variables before that,
/// unless one [matters at load](matters_at_load).
pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    // A setuid program must not write where its caller says.
    let settings = Settings::read(&|name| match environment::is_privileged() {
        true => (name == "SPC_LEVEL").then(|| "off".into()),
        false => std::env::var_os(name),
    });
    settings.group.into_iter().for_each(Group::admit);
    settings
});

/// Whether anything asks for more or less than counting I/O in a process that never uses MPI.
/// Every preloaded process comes here, so it does not allocate.
pub fn matters_at_load() -> bool {
    const PREFIXES: &str = "SPC_LEVEL= SPC_CONFIG= SPC_SUMMARY= SPC_PUBLISH= SPC_EVENTS= SELFIE_ \
                            HWPC_CHOOSER=";
    let mut home = None;
    let is_set = environment::any(|entry| {
        home = home.or(entry.strip_prefix(b"HOME="));
        matches!(entry.first(), Some(b'S' | b'H'))
            && PREFIXES.split(' ').any(|prefix| entry.starts_with(prefix.as_bytes()))
    });
    is_set
        || environment::exists(&[summary::SYSTEM_FILE.as_bytes()])
        || home
            .is_some_and(|home| environment::exists(&[home, b"/", summary::HOME_FILE.as_bytes()]))
}

#[derive(Debug)]
pub struct Settings {
    pub level: Level,
    pub tag: Option<String>,
    pub run_id: String,
    pub dir: PathBuf,
    pub output: Option<PathBuf>,
    pub keep: bool,
    group: Option<Group>,
    /// Inclusive upper edges, ascending.
    pub size_edges: Vec<i32>,
    pub collective_message_edge: i32,
    pub collective_communicator_edge: i32,
    pub tools: tools::Tools,
    pub trace: Option<trace::Trace>,
    /// This process publishes from its start, with or without MPI.
    pub publish: bool,
    pub summary: Option<Summary>,
    pub events: Vec<Event>,
    /// What was wrong with them. One rank of the job says so.
    warnings: Vec<String>,
    warnings_are_done: AtomicBool,
}

/// Open MPI's defaults.
const MESSAGE_EDGE: i32 = 12288;
const COMMUNICATOR_EDGE: i32 = 64;

impl Settings {
    pub fn has_unsaid_mistakes(&self) -> bool {
        !self.warnings.is_empty() && !self.warnings_are_done.load(Relaxed)
    }

    pub fn warn_of_mistakes(&self) {
        if !self.warnings_are_done.swap(true, Relaxed) {
            self.warnings.iter().for_each(warn);
        }
    }

    /// Another process has warned.
    pub fn leave_mistakes_unsaid(&self) {
        self.warnings_are_done.store(true, Relaxed);
    }

    fn read(variable: &dyn Fn(&str) -> Option<OsString>) -> Self {
        let mut source = Source::new(variable);
        let selfie_file = summary::selfie_file(&source);
        let own_file = source.variable("SPC_CONFIG").map(PathBuf::from);
        own_file.iter().chain(&selfie_file).for_each(|path| source.add_file(path));
        // `spc-top run` asks only its own child to publish, not all that a script starts.
        let is_asked = source
            .variable("SPC_RUN_PID")
            .is_none_or(|run| run == std::os::unix::process::parent_id().to_string().as_str());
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
        let output = source.path("SPC_OUTPUT");
        let has_output = output.is_some();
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
            run_id: names::clean_tag(
                source.variable("SPC_RUN_ID").unwrap_or_default().to_string_lossy().trim(),
            ),
            dir: source.path("SPC_DIR").unwrap_or_else(|| directory::USUAL_DIR.into()),
            output,
            keep: source
                .get(&["SPC_KEEP", "OMPI_MCA_mpi_spc_mmap_enabled"], parse_switch)
                .unwrap_or(false),
            group: source.get(&["SPC_GROUP"], parse_group),
            tools: tools::Tools::read(&mut source),
            trace: trace::Trace::read(&mut source, level.unwrap_or(Level::Profile), has_output),
            publish: source.get(&["SPC_PUBLISH"], parse_switch) == Some(true) && is_asked,
            summary: Summary::read(&mut source, selfie_file.is_some()),
            events: events::read(&mut source),
            warnings: source.finish(),
            warnings_are_done: AtomicBool::new(false),
        }
    }
}

fn parse_level(text: &str) -> Result<Level, String> {
    let level = Level::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(text));
    level.ok_or_else(|| "off, counts, profile or deep".into())
}

fn parse_group(text: &str) -> Result<Group, String> {
    Group::local(text)
        .ok_or_else(|| "one of your groups, by number or as /etc/group names it".into())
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
