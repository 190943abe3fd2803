//! Hooks in ob1, the layer that matches messages and picks their protocol.
//!
//! They run inside `MPI_Init` too, where the first messages may arrive. Each passes its arguments on
//! unchanged, as the registers that they came in.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_int};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use spc_layout::classic::Block;

use super::layout::{self, Header, Layout, Segment, read};
use super::tally::{self, Tally};
use super::unexpected::Queues;
use super::{Real, Series};
use crate::mpi::abi::SUCCESS;
use crate::mpi::library::Library;
use crate::sys::loader::{Object, Scope};
use crate::sys::redirect::References;

static LAYOUT: OnceLock<Layout> = OnceLock::new();
/// ob1 is there, but not all of the hooks could be set.
static REFUSED: AtomicBool = AtomicBool::new(false);
/// Open MPI has chosen ob1.
static CHOSEN: AtomicBool = AtomicBool::new(false);

/// What one hook tells another that runs inside it or around it.
struct Notes {
    /// Changes with each attempt to send.
    attempts: Cell<u32>,
    /// The send request that was last counted.
    counted: Cell<usize>,
    /// The receive request that is searching the queues.
    searching: Cell<usize>,
    /// ob1's part of the communicator that is being made, and its number of peers.
    made: Cell<(usize, usize)>,
}

thread_local! {
    static NOTES: Notes = const {
        Notes {
            attempts: Cell::new(0),
            counted: Cell::new(0),
            searching: Cell::new(0),
            made: Cell::new((0, 0)),
        }
    };
}

/// Each row is `<function, without mca_pml_ob1_> (<arguments>) => <handler>`. A handler gets the
/// layout, the arguments, and a closure that makes the real call.
macro_rules! hooks {
    ($($name:ident($($argument:ident),*) => $handler:expr;)*) => {
        fn for_each_hook(mut visit: impl FnMut(&str, &'static Real, *const ())) {$({
            static REAL: Real = Real::new();
            unsafe extern "C-unwind" fn hook($($argument: usize),*) -> c_int {
                type Function = unsafe extern "C-unwind" fn($(hooks!(@word $argument)),*) -> c_int;
                // SAFETY: the same call goes on. A function without a result leaves one unread.
                let real = || unsafe { REAL.get::<Function>()($($argument),*) };
                let Some(layout) = LAYOUT.get() else { return real() };
                // SAFETY: each handler is for the arguments of its function in the tested series.
                unsafe { $handler(layout, [$($argument),*], real) }
            }
            visit(stringify!($name), &REAL, hook as _);
        })*}
    };
    (@word $argument:ident) => { usize };
}

hooks! {
    enable(on) => enable;
    add_comm(comm) => add_comm;
    comm_init_size(part, size) => size_comm;
    del_comm(comm) => delete_comm;
    recv_frag_callback_match(btl, a, b, c) => arrive::<0>;
    recv_frag_callback_rndv(btl, a, b, c) => arrive::<0>;
    recv_frag_callback_rget(btl, a, b, c) => arrive::<0>;
    recv_frag_callback_cid(btl, a, b, c) => arrive::<{ layout::CONTEXT_PREFIX_BYTES }>;
    recv_req_start(request) => search;
    recv_request_progress_match(request, btl, segments, count) => found::<false>;
    recv_request_progress_rndv(request, btl, segments, count) => found::<false>;
    recv_request_progress_rget(request, btl, segments, count) => found::<false>;
    recv_request_matched_probe(request, btl, segments, count) => found::<true>;
    send(buffer, count, datatype, peer, tag, mode, comm) => send;
    isend(buffer, count, datatype, peer, tag, mode, comm, request) => send;
    send_request_start_copy(request, btl, size, flags) => start::<true>;
    send_request_start_prepare(request, btl, size, flags) => start::<true>;
    send_request_start_buffered(request, btl, size, flags) => start::<false>;
    send_request_start_rdma(request, btl, size, flags) => start::<false>;
    send_request_start_rndv(request, btl, size, flags) => start::<false>;
}

/// Sets all of the hooks or, in effect, none: without a layout they only pass calls on.
pub fn hook(library: &Library, objects: &[Object]) {
    const PREFIX: &str = "mca_pml_ob1_";
    let component = objects.iter().find(|object| object.file_name().starts_with(b"mca_pml_ob1"));
    let scope = component.and_then(Object::scope);
    let find = |name: &CStr| {
        let elsewhere = || library.find(name).or_else(|| scope?.find(name));
        Scope::DEFAULT.find(name).or_else(elsewhere)
    };
    let (Some(series), Some(_)) = (Series::of(library), find(c"mca_pml_ob1")) else { return };
    // A build for mixed architectures has longer headers, and its ob1 never uses this name.
    const HOMOGENEOUS: &str = "ompi_proc_local_proc";
    let references = References::of(objects, &[PREFIX, HOMOGENEOUS]);
    let layout = Layout::find(series, find).filter(|_| references.has(HOMOGENEOUS.as_bytes()));
    let mut complete = layout.is_some();
    for_each_hook(|name, real, hook| {
        if complete && (series, name) != (Series::V4_1, "recv_frag_callback_cid") {
            let symbol = CString::new([PREFIX, name].concat()).unwrap_or_default();
            complete = find(&symbol).is_some_and(|address| {
                real.set(address);
                // SAFETY: the hook passes the call on.
                unsafe { references.redirect(symbol.as_bytes(), hook) }
            });
        }
    });
    match layout.filter(|_| complete) {
        Some(layout) => _ = LAYOUT.set(layout),
        None => REFUSED.store(true, Relaxed),
    }
}

pub fn add_counters(block: &mut Block) {
    if CHOSEN.load(Relaxed) {
        return tally::move_to(block);
    }
    let reason = if REFUSED.load(Relaxed) {
        "this build of Open MPI (debug, or linked with -Bsymbolic) cannot be hooked"
    } else {
        "it needs Open MPI's ob1 layer, and this run uses another (--mca pml ob1)"
    };
    block.mark_unavailable(reason, tally::NAMES.map(String::from));
}

unsafe fn enable(_: &Layout, _: [usize; 1], real: impl FnOnce() -> c_int) -> c_int {
    CHOSEN.store(true, Relaxed);
    real()
}

unsafe fn size_comm(_: &Layout, [part, size]: [usize; 2], real: impl FnOnce() -> c_int) -> c_int {
    NOTES.with(|notes| notes.made.set((part, size)));
    real()
}

unsafe fn add_comm(layout: &Layout, [comm]: [usize; 1], real: impl FnOnce() -> c_int) -> c_int {
    let code = real();
    let (part, size) = NOTES.with(|notes| notes.made.take());
    if code == SUCCESS
        && part != 0
        && let Some(context) = layout.context_of(comm)
    {
        // SAFETY: ob1 has just made the array, and frees it in `del_comm`.
        unsafe { Queues::lock().open(layout, (comm, context), (read(part + layout.peers), size)) };
    }
    code
}

unsafe fn delete_comm(_: &Layout, [comm]: [usize; 1], real: impl FnOnce() -> c_int) -> c_int {
    Queues::lock().close(comm);
    real()
}

/// A transport delivers a message whose header follows `PREFIX` bytes. It owns the memory until we
/// return, and the library makes the header native meanwhile.
unsafe fn arrive<const PREFIX: usize>(
    layout: &Layout,
    arguments: [usize; 4],
    real: impl FnOnce() -> c_int,
) -> c_int {
    let code = real();
    let delivery = arguments[if layout.series == Series::V4_1 { 2 } else { 1 }] + layout.segments;
    // SAFETY: see above.
    let segments: &[Segment] =
        unsafe { std::slice::from_raw_parts(read(delivery), read(delivery + 8)) };
    let header_end = PREFIX + layout::MATCH_HEADER_BYTES;
    let Some(first) = segments.first().filter(|first| first.len >= header_end) else { return code };
    // SAFETY: the segment is long enough.
    let header: Header = unsafe { read(first.address + PREFIX) };
    Queues::lock().update(layout, header, false);
    if header.tag < 0 {
        let bytes = if header.kind == layout::MATCH_KIND {
            segments.iter().map(|segment| segment.len).sum::<usize>() - header_end
        } else {
            // SAFETY: the longer kinds of header have this field.
            unsafe { read(first.address + PREFIX + layout::MESSAGE_LENGTH) }
        };
        Tally::BytesReceived.add(bytes as u64);
    }
    code
}

unsafe fn search(_: &Layout, [request]: [usize; 1], real: impl FnOnce() -> c_int) -> c_int {
    NOTES.with(|notes| {
        notes.searching.set(request);
        let code = real();
        notes.searching.set(0);
        code
    })
}

/// A request has its message, which came from a queue if the request was searching. A plain probe
/// leaves it there.
unsafe fn found<const PROBE: bool>(
    layout: &Layout,
    [request, _, segments, _]: [usize; 4],
    real: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the request is live, and the first segment starts with the header.
    unsafe {
        if NOTES.with(|notes| notes.searching.take()) == request
            && (!PROBE || layout::MATCHING_PROBES.contains(&read(request + layout.request_kind)))
        {
            Queues::lock().update(layout, read(read::<Segment>(segments).address), true);
        }
    }
    real()
}

#[inline(always)]
fn count_send(notes: &Notes, protocol: Tally, tag: i32, bytes: impl FnOnce() -> u64) {
    notes.attempts.set(notes.attempts.get().wrapping_add(1));
    protocol.add(1);
    if tag < 0 {
        Tally::BytesSent.add(bytes());
    }
}

/// The shortest messages go out at once, with no request to start.
unsafe fn send<const N: usize>(
    _: &Layout,
    arguments: [usize; N],
    real: impl FnOnce() -> c_int,
) -> c_int {
    NOTES.with(|notes| {
        let (attempts, code) = (notes.attempts.get(), real());
        if code == SUCCESS && notes.attempts.get() == attempts {
            // SAFETY: the caller still holds the datatype.
            let bytes = || unsafe { layout::bytes(arguments[1], arguments[2]) };
            count_send(notes, Tally::Eager, arguments[4] as i32, bytes);
        }
        code
    })
}

/// A start that fails is tried again later, and one protocol may hand its request to another.
unsafe fn start<const EAGER: bool>(
    layout: &Layout,
    [request, ..]: [usize; 4],
    real: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the request is live until it has been started.
    let (tag, bytes) =
        unsafe { (read(request + layout.request_tag), read(request + layout.send_bytes)) };
    NOTES.with(|notes| {
        notes.attempts.set(notes.attempts.get().wrapping_add(1));
        notes.counted.set(0);
        let code = real();
        if code == SUCCESS && notes.counted.replace(request) != request {
            count_send(notes, if EAGER { Tally::Eager } else { Tally::NotEager }, tag, || bytes);
        }
        code
    })
}
