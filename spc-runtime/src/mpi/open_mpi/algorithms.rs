//! Counts the runs of Open MPI's collective algorithms, binned by message and communicator size.

use std::ffi::{CStr, CString, c_int};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use spc_layout::catalog::{self, ALGORITHM_PREFIX, ALGORITHMS};
use spc_layout::classic::Block;
use spc_layout::records::Phase;
use spc_layout::snapshot::Rules;

use super::layout::{self, read};
use super::{Real, is_paused};
use crate::config::SETTINGS;
use crate::mpi::abi::OPEN_MPI;
use crate::mpi::library::{Library, ask};
use crate::record::{SEGMENT, classic};
use crate::sys::loader::Object;
use crate::sys::redirect::References;

/// Indexed like [`ALGORITHMS`].
static HOOKS: [Hook; ALGORITHMS.len()] = [const { Hook::new() }; ALGORITHMS.len()];

struct Hook {
    real: Real,
    is_set: AtomicBool,
    counter: OnceLock<Counter>,
}

impl Hook {
    const fn new() -> Self {
        Self { real: Real::new(), is_set: AtomicBool::new(false), counter: OnceLock::new() }
    }
}

struct Counter {
    position: usize,
    /// The word of the first bin. A barrier has none.
    bins: Option<(usize, Signature)>,
}

/// Which arguments give the message's size, as the collective's own bins define it.
#[derive(Clone, Copy)]
struct Signature {
    count: usize,
    datatype: usize,
    comm: usize,
    extent: Extent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Count,
    /// The count is for each rank.
    CountForAll,
    /// This rank's entry of an array of counts.
    OwnCount,
    AllCounts,
    /// The buffer before the count may be `MPI_IN_PLACE`. Then the count and type are at this index.
    CountOr(usize),
}

fn signature(function: &str, algorithm: &str) -> Option<Signature> {
    let (count, datatype, comm, extent) = match (function, algorithm) {
        ("MPI_Bcast", _) => (1, 2, 4, Extent::Count),
        ("MPI_Reduce", _) => (2, 3, 6, Extent::Count),
        ("MPI_Allreduce" | "MPI_Scan" | "MPI_Exscan" | "MPI_Reduce_scatter_block", _) => {
            (2, 3, 5, Extent::Count)
        }
        ("MPI_Reduce_scatter", _) => (2, 3, 5, Extent::OwnCount),
        ("MPI_Gather", _) => (1, 2, 7, Extent::CountOr(4)),
        ("MPI_Scatter", _) => (4, 5, 7, Extent::CountOr(1)),
        ("MPI_Allgather", _) => (4, 5, 6, Extent::Count),
        ("MPI_Allgatherv", _) => (4, 6, 7, Extent::OwnCount),
        ("MPI_Alltoall", "inplace") => (1, 2, 3, Extent::CountForAll),
        ("MPI_Alltoall", _) => (4, 5, 6, Extent::CountForAll),
        ("MPI_Alltoallv", "inplace") => (1, 3, 4, Extent::AllCounts),
        ("MPI_Alltoallv", _) => (5, 7, 8, Extent::AllCounts),
        _ => return None,
    };
    Some(Signature { count, datatype, comm, extent })
}

/// A counter's name, its function's, and its algorithm in words.
fn describe(index: usize) -> (String, String, String) {
    let name = [ALGORITHM_PREFIX, ALGORITHMS[index]].concat();
    let (function, algorithm) = catalog::algorithm(&name).unwrap_or_default();
    (name, function, algorithm)
}

fn symbol(function: &str, algorithm: &str) -> CString {
    let operation = function.trim_start_matches("MPI_").to_ascii_lowercase();
    let (project, rest) = match (&*operation, algorithm) {
        (_, "inplace") => ("mca", "intra_basic_inplace".into()),
        ("reduce_scatter_block", "linear") => ("ompi", "basic_linear".into()),
        ("scan" | "exscan", "linear") => ("ompi", "intra_linear".into()),
        (_, "linear" | "default") | ("reduce_scatter", "recursive halving") => {
            ("ompi", format!("intra_basic_{}", algorithm.replace(' ', "")))
        }
        (_, "in order bintree") => ("ompi", "intra_in_order_binary".into()),
        (_, "recursive doubling" | "recursive halving" | "neighbor exchange" | "double ring") => {
            ("ompi", format!("intra_{}", algorithm.replace(' ', "")))
        }
        _ => ("ompi", format!("intra_{}", algorithm.replace(' ', "_"))),
    };
    CString::new(format!("{project}_coll_base_{operation}_{rest}")).unwrap_or_default()
}

/// No algorithm takes more, and all are integers or pointers. For one that takes fewer, the rest are
/// whatever lies in the caller's frame.
type Arguments = [usize; 11];

#[rustfmt::skip]
unsafe extern "C-unwind" fn run<const TENS: usize, const ONES: usize>(
    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize, i: usize,
    j: usize, k: usize,
) -> c_int {
    // SAFETY: these are the algorithm's arguments.
    unsafe { count_and_run(10 * TENS + ONES, [a, b, c, d, e, f, g, h, i, j, k]) }
}

/// The instance of [`run`] for an algorithm.
fn run_of(index: usize) -> *const () {
    macro_rules! instances {
        ($($tens:literal)*) => { [$(instances!(@row $tens 0 1 2 3 4 5 6 7 8 9)),*] };
        (@row $tens:literal $($ones:literal)*) => { [$(run::<$tens, $ones> as *const ()),*] };
    }
    const _: () = assert!(ALGORITHMS.len() <= 70);
    instances!(0 1 2 3 4 5 6)[index / 10][index % 10]
}

#[inline(never)]
unsafe fn count_and_run(index: usize, arguments: Arguments) -> c_int {
    #[rustfmt::skip]
    type Algorithm = unsafe extern "C-unwind" fn(
        usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
    ) -> c_int;
    let hook = &HOOKS[index];
    // MPI may be asked about a communicator only between its start and its end.
    if let Some(counter) = hook.counter.get()
        && SEGMENT.header.phase.get() == Phase::Running as u64
        && !is_paused()
    {
        classic(counter.position).atomic().fetch_add(1, Relaxed);
        if let Some((first, signature)) = counter.bins {
            // SAFETY: the signature is this algorithm's.
            let bin = unsafe { signature.bin(&arguments) };
            classic(first + bin).atomic().fetch_add(1, Relaxed);
        }
    }
    let [a, b, c, d, e, f, g, h, i, j, k] = arguments;
    // SAFETY: the same call goes on.
    unsafe { hook.real.get::<Algorithm>()(a, b, c, d, e, f, g, h, i, j, k) }
}

impl Signature {
    unsafe fn bin(self, arguments: &Arguments) -> usize {
        let (mut rank, mut ranks) = (0i32, 0i32);
        if let Some(library) = Library::get() {
            ask!(library, Comm_size(arguments[self.comm], &raw mut ranks));
            if self.extent == Extent::OwnCount {
                ask!(library, Comm_rank(arguments[self.comm], &raw mut rank));
            }
        }
        let (count, datatype) = (arguments[self.count], arguments[self.datatype]);
        let int = |register: usize| (register as i32).max(0) as usize;
        // SAFETY: for these extents the count is an array with an entry for each rank.
        let entry = |rank: i32| int(unsafe { read::<i32>(count + 4 * rank as usize) } as usize);
        let (count, datatype) = match self.extent {
            Extent::CountOr(other) if arguments[self.count - 1] == OPEN_MPI.in_place.0 => {
                (int(arguments[other]), arguments[other + 1])
            }
            Extent::Count | Extent::CountOr(_) => (int(count), datatype),
            Extent::CountForAll => (int(count) * ranks as usize, datatype),
            Extent::OwnCount => (entry(rank), datatype),
            Extent::AllCounts => ((0..ranks).map(entry).sum(), datatype),
        };
        // SAFETY: the algorithm is about to use this datatype.
        let bytes = unsafe { layout::bytes(count, datatype) };
        2 * usize::from(bytes > SETTINGS.collective_message_edge as u64)
            + usize::from(ranks > SETTINGS.collective_communicator_edge)
    }
}

pub fn hook(library: &Library, objects: &[Object]) {
    if !layout::is_optimised(|name: &CStr| library.find(name)) {
        return;
    }
    let references = References::of(objects, &["ompi_coll_base_", "mca_coll_base_"]);
    for (index, hook) in HOOKS.iter().enumerate() {
        let (_, function, algorithm) = describe(index);
        let symbol = symbol(&function, &algorithm);
        if let Some(real) = library.find(&symbol) {
            hook.real.set(real);
            // SAFETY: the hook passes the call on.
            let is_set = unsafe { references.redirect(symbol.as_bytes(), run_of(index)) };
            hook.is_set.store(is_set, Relaxed);
        }
    }
}

pub fn add_counters(library: &Library, block: &mut Block) {
    let rules = Rules::Collective {
        message_edge: SETTINGS.collective_message_edge,
        communicator_edge: SETTINGS.collective_communicator_edge,
    };
    let (mut absent, mut out_of_reach) = (Vec::new(), Vec::new());
    for (index, hook) in HOOKS.iter().enumerate() {
        let (name, function, algorithm) = describe(index);
        let signature = signature(&function, &algorithm);
        if !hook.is_set.load(Relaxed) {
            let exists = library.find(&symbol(&function, &algorithm)).is_some();
            if exists { &mut out_of_reach } else { &mut absent }.push(name);
        } else if let Some(slot) = block.add_built_in(&name, signature.and(Some(&rules))) {
            let bins = slot.bins.map(|bins| bins.bins_offset / 8).zip(signature);
            _ = hook.counter.set(Counter { position: slot.value_offset / 8, bins });
        }
    }
    block.mark_unavailable("this version of Open MPI has no such algorithm", absent);
    let reason = "coll/tuned is not loaded, or this build (debug, -Bsymbolic) cannot be hooked";
    block.mark_unavailable(reason, out_of_reach);
}
