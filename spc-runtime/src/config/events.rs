//! The kernel's generic events, by the names that `perf list` gives them.

use perf_event_open_sys::bindings::{PERF_TYPE_HARDWARE, PERF_TYPE_HW_CACHE, PERF_TYPE_SOFTWARE};
use spc_layout::records::MAX_EVENTS;

use super::Source;
use crate::sys::perf::Code;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub name: String,
    /// `None` for what PMlib can count and the kernel has no generic event for.
    pub code: Option<Code>,
}

// Each list is in the order of the kernel's numbers.
const HARDWARE: &str = "cycles instructions cache-references cache-misses branches branch-misses \
                        bus-cycles stalled-cycles-frontend stalled-cycles-backend ref-cycles";
const SOFTWARE: &str = "cpu-clock task-clock page-faults context-switches cpu-migrations \
                        minor-faults major-faults alignment-faults emulation-faults";
const CACHES: &str = "L1-dcache L1-icache LLC dTLB iTLB branch node";
const ACCESSES: &str = "loads load-misses stores store-misses prefetches prefetch-misses";

pub fn read(source: &mut Source) -> Vec<Event> {
    let ours = source.get(&["SPC_EVENTS"], parse_list);
    ours.or_else(|| source.get(&["HWPC_CHOOSER"], parse_chooser)).unwrap_or_default()
}

fn parse_list(text: &str) -> Result<Vec<Event>, String> {
    let mut events = Vec::new();
    for name in text.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        let unknown = || format!("generic events such as cycles, which {name:?} is not");
        let event = find(name).ok_or_else(unknown)?;
        if !events.contains(&event) {
            events.push(event);
        }
    }
    if events.len() > MAX_EVENTS { Err(format!("at most {MAX_EVENTS} events")) } else { Ok(events) }
}

fn parse_chooser(text: &str) -> Result<Vec<Event>, String> {
    let lacking = |name: &str| Ok(vec![Event { name: name.into(), code: None }]);
    match text.to_ascii_uppercase().as_str() {
        "CYCLE" => parse_list("cycles,instructions"),
        "CACHE" => parse_list("L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses"),
        "LOADSTORE" => parse_list("L1-dcache-loads,L1-dcache-stores"),
        "BANDWIDTH" => parse_list("cache-references,cache-misses"),
        "FLOPS" => lacking("flops"),
        "VECTOR" => lacking("vector-operations"),
        "USER" => Ok(Vec::new()),
        _ => Err("FLOPS, BANDWIDTH, VECTOR, LOADSTORE, CACHE, CYCLE or USER".into()),
    }
}

fn find(name: &str) -> Option<Event> {
    let name = match name.to_ascii_lowercase().as_str() {
        "cpu-cycles" => "cycles",
        "branch-instructions" => "branches",
        _ => name,
    };
    let numbered = |list: &'static str| (0u64..).zip(list.split_whitespace());
    let plain = |kind, list| numbered(list).map(move |(config, name)| (name.into(), kind, config));
    let caches = numbered(CACHES).flat_map(|(cache, prefix)| {
        numbered(ACCESSES).map(move |(access, suffix)| {
            let config = cache | (access / 2) << 8 | (access % 2) << 16;
            (format!("{prefix}-{suffix}"), PERF_TYPE_HW_CACHE, config)
        })
    });
    let mut all = plain(PERF_TYPE_HARDWARE, HARDWARE)
        .chain(plain(PERF_TYPE_SOFTWARE, SOFTWARE))
        .chain(caches);
    let (name, kind, config) = all.find(|known| known.0.eq_ignore_ascii_case(name))?;
    let in_kernel = ["context-switches", "cpu-migrations"].contains(&name.as_str());
    Some(Event { name, code: Some(Code { kind, config, in_kernel }) })
}

#[cfg(test)]
mod tests {
    use perf_event_open_sys::bindings as kernel;

    use super::*;

    #[test]
    fn names_have_the_kernels_numbers() {
        let store_misses = kernel::PERF_COUNT_HW_CACHE_DTLB
            | kernel::PERF_COUNT_HW_CACHE_OP_WRITE << 8
            | kernel::PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
        for (name, kind, config) in [
            ("CPU-cycles", PERF_TYPE_HARDWARE, kernel::PERF_COUNT_HW_CPU_CYCLES),
            ("cache-misses", PERF_TYPE_HARDWARE, kernel::PERF_COUNT_HW_CACHE_MISSES),
            ("ref-cycles", PERF_TYPE_HARDWARE, kernel::PERF_COUNT_HW_REF_CPU_CYCLES),
            ("emulation-faults", PERF_TYPE_SOFTWARE, kernel::PERF_COUNT_SW_EMULATION_FAULTS),
            ("node-loads", PERF_TYPE_HW_CACHE, kernel::PERF_COUNT_HW_CACHE_NODE),
            ("dtlb-store-misses", PERF_TYPE_HW_CACHE, store_misses),
        ] {
            let code = find(name).and_then(|event| event.code).unwrap();
            assert_eq!((code.kind, code.config), (kind, config.into()), "{name}");
        }
    }

    #[test]
    fn every_chooser_of_pmlib_is_understood() {
        let choosers = ["flops", "BANDWIDTH", "VECTOR", "LOADSTORE", "CACHE", "CYCLE", "USER"];
        assert_eq!(choosers.map(|name| parse_chooser(name).unwrap().len()), [1, 2, 1, 2, 4, 2, 0]);
    }
}
