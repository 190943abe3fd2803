//! Samples the ranks of this node from outside, and adds their hotspots to readings.
//!
//! A thread of its own finds new ranks and empties the kernel's buffers, since readings may be far
//! apart. Addresses are named only for a reading.

mod maps;
mod process;
mod ring;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use spc_layout::snapshot::{Code, Hotspot, Hotspots, Rank, State};

use crate::symbols::MappedFiles;
use process::{Process, Tally};

const ROUND: Duration = Duration::from_millis(100);
/// Of one rank. Its other lines are summed by function.
const MAX_LINES: usize = 256;
/// A recorder that runs for months forgets the processes before these.
const MAX_PROCESSES: usize = 4096;

#[derive(Default)]
struct Processes {
    by_instance: HashMap<u64, Process>,
    oldest_first: VecDeque<u64>,
}

impl Processes {
    fn watch(&mut self, rank: &Rank) {
        let instance = rank.identity.instance;
        let is_new = rank.state == State::Running && !self.by_instance.contains_key(&instance);
        let Some(pid) = rank.identity.pid.filter(|_| is_new) else { return };
        if self.oldest_first.len() >= MAX_PROCESSES
            && let Some(at) = self.oldest_first.iter().position(|it| self.by_instance[it].has_ended)
        {
            self.oldest_first.remove(at).map(|ended| self.by_instance.remove(&ended));
        }
        self.by_instance.insert(instance, Process::attach(pid, instance));
        self.oldest_first.push_back(instance);
    }
}

/// Sampling ends when this is dropped.
pub struct Sampler {
    processes: Arc<Mutex<Processes>>,
    files: MappedFiles,
    /// Each is told once.
    refusals: Vec<String>,
    told: usize,
}

fn lock(processes: &Mutex<Processes>) -> MutexGuard<'_, Processes> {
    processes.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sampler {
    /// `arrivals` is asked often for ranks that may be new.
    pub fn start(mut arrivals: impl FnMut() -> Vec<Arc<Rank>> + Send + 'static) -> Self {
        let processes = Arc::default();
        let shared: Weak<Mutex<Processes>> = Arc::downgrade(&processes);
        thread::spawn(move || {
            while let Some(shared) = shared.upgrade() {
                let (ranks, mut processes) = (arrivals(), lock(&shared));
                processes.by_instance.values_mut().for_each(Process::collect);
                ranks.iter().for_each(|rank| processes.watch(rank));
                drop(processes);
                thread::sleep(ROUND);
            }
        });
        Self { processes, files: MappedFiles::default(), refusals: Vec::new(), told: 0 }
    }

    /// For ranks of this node, which are sampled from now on if they were not.
    pub fn watch(&self, ranks: &[Arc<Rank>]) {
        ranks.iter().for_each(|rank| lock(&self.processes).watch(rank));
    }

    pub fn fill(&mut self, ranks: &mut [Arc<Rank>]) {
        for rank in ranks {
            if let Some(hotspots) = self.hotspots(rank) {
                let refusal = hotspots.refusal.clone();
                self.refusals.extend(refusal.filter(|it| !self.refusals.contains(it)));
                Arc::make_mut(rank).hotspots = Some(hotspots);
            }
        }
    }

    fn hotspots(&mut self, rank: &Rank) -> Option<Hotspots> {
        let instance = rank.identity.instance;
        let unnamed = lock(&self.processes).by_instance.get_mut(&instance).map(|process| {
            process.collect();
            std::mem::take(&mut process.tally.unnamed_ns)
        })?;
        // Debug information takes long to load, and the buffers must be emptied meanwhile.
        let pid = rank.identity.pid.filter(|_| rank.state == State::Running);
        let name = |((path, offset), ns)| (self.files.code(&path, offset, pid), ns);
        let named: Vec<_> = unnamed.into_iter().map(name).collect();

        let mut processes = lock(&self.processes);
        let Tally { named_ns, mpi_ns, lost_ns, refusal, .. } =
            &mut processes.by_instance.get_mut(&instance)?.tally;
        named.into_iter().for_each(|(code, ns)| *named_ns.entry(code).or_default() += ns);
        let rows = rows(named_ns);
        Some(Hotspots { rows, mpi_ns: *mpi_ns, lost_ns: *lost_ns, refusal: refusal.clone() })
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        let new = &self.refusals[std::mem::replace(&mut self.told, self.refusals.len())..];
        new.iter().map(|refusal| format!("cannot sample hotspots: {refusal}")).collect()
    }
}

/// In the order of their code, which changes little from one frame of a recording to the next.
fn rows(named_ns: &BTreeMap<Code, u64>) -> Vec<Hotspot> {
    let mut lines: Vec<_> = named_ns.iter().filter(|(code, _)| code.line.is_some()).collect();
    let busiest_left_out = lines.len().checked_sub(MAX_LINES + 1).map(|at| {
        let (_, &mut (code, &ns), _) =
            lines.select_nth_unstable_by_key(at, |&(code, ns)| (ns, code));
        (ns, code)
    });
    let mut rows: Vec<Hotspot> = Vec::new();
    // A function's row without a line sorts before its lines, so it is known where it goes.
    let mut function_at = 0;
    for (code, &ns) in named_ns {
        let is_same = |row: &Hotspot| {
            (&row.code.module, &row.code.function) == (&code.module, &code.function)
        };
        if !rows.get(function_at).is_some_and(is_same) {
            function_at = rows.len();
            rows.push(Hotspot { code: Code { line: None, ..code.clone() }, ns: 0 });
        }
        if code.line.is_some() && Some((ns, code)) > busiest_left_out {
            rows.push(Hotspot { code: code.clone(), ns });
        } else {
            rows[function_at].ns += ns;
        }
    }
    rows.retain(|row| row.ns > 0);
    rows
}

/// What a rank saves itself has no hotspots, so it gets those of the latest reading that has.
pub fn pass_on(ranks: &mut [Arc<Rank>]) {
    let mut sampled: Vec<_> = ranks.iter().filter(|it| it.hotspots.is_some()).cloned().collect();
    sampled.sort_by_key(|rank| rank.taken_unix_ns);
    let latest: HashMap<_, _> = sampled.iter().map(|it| (it.identity.instance, it)).collect();
    for rank in ranks.iter_mut().filter(|rank| rank.hotspots.is_none()) {
        if let Some(sampled) = latest.get(&rank.identity.instance) {
            Arc::make_mut(rank).hotspots.clone_from(&sampled.hotspots);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_without_room_stay_in_their_functions_total() {
        let code = |line| Code { line: Some(("a.c".into(), line)), ..Code::default() };
        let rows = rows(&(1..=1000).map(|line| (code(line), line.into())).collect());
        assert_eq!(rows.len(), MAX_LINES + 1);
        assert_eq!(rows.iter().map(|row| row.ns).sum::<u64>(), 500_500);
        assert_eq!(rows.last(), Some(&Hotspot { code: code(1000), ns: 1000 }));
    }
}
