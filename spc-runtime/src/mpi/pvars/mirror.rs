//! Copies pvars of the MPI library into counters, from within MPI calls and at a bounded rate.
//!
//! In Open MPI, `MPI_T_init_thread` loads every component, overwrites the program's thread level,
//! and makes the program's own call of it a no-op. So in the tested series we never call it: the
//! interface counts as initialised only while we look the pvars up, and we read below it.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};

use spc_layout::catalog;
use spc_layout::classic::Block;
use spc_layout::clock::Clock;
use spc_layout::snapshot::{Kind, Unit};

use super::PREFIX;
use super::codes::{Class, Codes, Type};
use super::info::Info;
use crate::mpi::abi::SUCCESS;
use crate::mpi::library::{Library, ask};
use crate::mpi::open_mpi::{Series, own_counters};
use crate::record::{SEGMENT, classic};
use crate::sys::KeepErrno;

const REFRESHES_PER_SECOND: u64 = 100;

type ReadDirectly = unsafe extern "C" fn(usize, *mut u64) -> c_int;
type Progress = unsafe extern "C" fn(extern "C" fn() -> c_int) -> c_int;

struct Mirror {
    session: usize,
    /// Open MPI's function below `MPI_T_pvar_read`.
    read_directly: Option<ReadDirectly>,
    clock: Clock,
    pvars: Vec<Pvar>,
}

struct Pvar {
    handle: usize,
    datatype: Type,
    /// Room for its values, of any type.
    buffer: Vec<u64>,
    kind: Kind,
    /// What the counter holds for a 1 in the pvar.
    scale: f64,
    position: usize,
}

static MIRROR: Mutex<Option<Mirror>> = Mutex::new(None);
/// The clock's reading at which the next refresh is due.
static DUE: AtomicU64 = AtomicU64::new(0);

fn mirror() -> MutexGuard<'static, Option<Mirror>> {
    MIRROR.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Adds a counter for each name: one of Open MPI's counters, or else a pvar's own. Returns the
/// names that cannot be mirrored, each with the reason. No other thread is in MPI yet.
pub fn open<'a>(
    library: &Library,
    block: &mut Block,
    clock: Clock,
    names: &[&'a str],
) -> Vec<(&'a str, String)> {
    let refuse_all =
        || names.iter().map(|&name| (name, "MPI_T could not be started".into())).collect();
    let Some(codes) = Codes::of(library).filter(|_| !names.is_empty()) else { return refuse_all() };
    let internal = |name| Series::of(library).and_then(|_| library.find(name));
    let direct =
        internal(c"ompi_mpit_init_count").zip(internal(c"mca_base_pvar_handle_read_value"));
    // SAFETY: the first is a 32-bit count, and the second a function of this type.
    let (init_count, read_directly) = unsafe {
        let count = |(count, _)| AtomicU32::from_ptr(count as *mut u32);
        (
            direct.map(count),
            direct.map(|(_, read)| std::mem::transmute::<usize, ReadDirectly>(read)),
        )
    };
    let (mut level, mut provided, mut session) = (0i32, 0i32, 0usize);
    if let Some(count) = init_count {
        count.fetch_add(1, Relaxed);
    } else if !(ask!(library, Query_thread(&raw mut level))
        && ask!(library, T_init_thread(level, &raw mut provided)))
    {
        return refuse_all();
    }
    ask!(library, T_pvar_session_create(&raw mut session));
    let (mut pvars, mut refused) = (Vec::new(), Vec::new());
    for &name in names {
        match Pvar::open(library, &codes, session, name, block) {
            Ok(pvar) => pvars.push(pvar),
            Err(reason) => refused.push((name, reason)),
        }
    }
    init_count.inspect(|count| _ = count.fetch_sub(1, Relaxed));
    if !pvars.is_empty() {
        set_progress(library, c"opal_progress_register_lp");
    }
    mirror().insert(Mirror { session, read_directly, clock, pvars }).refresh();
    refused
}

/// Open MPI calls us while a rank waits, too, which is when its queues are of most interest.
fn set_progress(library: &Library, function: &std::ffi::CStr) {
    extern "C" fn progress() -> c_int {
        refresh_if_due();
        0
    }
    if let Some(function) = Series::of(library).and_then(|_| library.find(function)) {
        // SAFETY: both functions have this type.
        unsafe { std::mem::transmute::<usize, Progress>(function)(progress) };
    }
}

/// Takes the last values, while MPI still works.
pub fn close(library: &Library) {
    let Some(mut mirror) = mirror().take() else { return };
    mirror.refresh();
    set_progress(library, c"opal_progress_unregister");
    if mirror.read_directly.is_none() {
        ask!(library, T_pvar_session_free(&raw mut mirror.session));
        ask!(library, T_finalize());
    }
}

pub fn refresh_if_due() {
    if let Ok(mut mirror) = MIRROR.try_lock()
        && let Some(mirror) = mirror.as_mut()
        && mirror.clock.now() >= DUE.load(Relaxed)
    {
        mirror.refresh();
    }
}

/// Brings the counter at this word up to date, if it is a mirror. It does not wait for a refresh
/// that is under way, since a sampling tool's signal handler may have interrupted that.
pub fn refresh_for(position: usize) {
    let has_it = |mirror: &&mut Mirror| mirror.pvars.iter().any(|pvar| pvar.position == position);
    if let Ok(mut mirror) = MIRROR.try_lock()
        && let Some(mirror) = mirror.as_mut().filter(has_it)
    {
        mirror.refresh();
    }
}

impl Mirror {
    fn refresh(&mut self) {
        let (Some(library), _errno) = (Library::get(), KeepErrno::new()) else { return };
        for pvar in &mut self.pvars {
            let buffer = pvar.buffer.as_mut_ptr();
            let was_read = match self.read_directly {
                // SAFETY: the handle is never freed, and the buffer has room for its values.
                Some(read) => (unsafe { read(pvar.handle, buffer) }) == SUCCESS,
                None => ask!(library, T_pvar_read(self.session, pvar.handle, buffer)),
            };
            if was_read {
                pvar.publish();
            }
        }
        DUE.store(self.clock.now() + SEGMENT.header.hz.get() / REFRESHES_PER_SECOND, Relaxed);
    }
}

impl Pvar {
    fn open(
        library: &Library,
        codes: &Codes,
        session: usize,
        name: &str,
        block: &mut Block,
    ) -> Result<Self, String> {
        let is_built_in = own_counters::MIRRORED.contains(&name);
        let pvar_name = if is_built_in { [PREFIX, name].concat() } else { name.to_owned() };
        let Some(((class, info), abi)) = Info::find(library, codes, &pvar_name).zip(library.abi)
        else {
            let nearest = Info::nearest(library, name);
            let hint = nearest.map(|info| format!("; did you mean {}?", info.name));
            return Err(format!("the MPI library has no such pvar{}", hint.unwrap_or_default()));
        };
        let is_it = |&datatype: &Type| abi.same(codes.datatype(datatype), info.datatype);
        let datatype = Type::ALL.iter().copied().find(is_it).filter(|&found| found != Type::Char);
        let datatype = datatype.ok_or("the pvar is not a number")?;
        if ![codes.no_object, codes.communicator].contains(&info.bind) {
            return Err("the pvar belongs to an object other than a communicator".into());
        }
        if info.bind == codes.communicator && !library.has_world() {
            return Err(
                "the pvar needs MPI_COMM_WORLD, which this program does not initialise".into()
            );
        }
        let (world, mut handle, mut count) = (abi.comm_world.0, 0usize, 0i32);
        let out = (&raw mut handle, &raw mut count);
        if !ask!(library, T_pvar_handle_alloc(session, info.index, &raw const world, out.0, out.1))
            || !info.continuous && !ask!(library, T_pvar_start(session, handle))
        {
            return Err("the MPI library could not start the pvar".into());
        }

        let hz = SEGMENT.header.hz.get() as f64;
        let kind = match class {
            Class::Counter | Class::Aggregate | Class::Timer => Kind::Sum,
            Class::HighWatermark => Kind::Watermark,
            _ => Kind::Gauge,
        };
        let (kind, unit, scale) = match (catalog::kind_and_unit(name), datatype, class) {
            ((kind, Unit::Time), ..) if is_built_in => (kind, Unit::Time, hz / 1e6),
            ((kind, unit), ..) if is_built_in => (kind, unit, 1.0),
            (_, Type::Double, Class::Timer) => (kind, Unit::Time, hz),
            (_, Type::Double, _) => (kind, Unit::Other("millionths".into()), 1e6),
            _ => (kind, Unit::Count, 1.0),
        };
        let slot = block.add(name.into(), kind, unit, None).ok_or("the classic block is full")?;
        let buffer = vec![0; count.max(1) as usize];
        Ok(Self { handle, datatype, buffer, kind, scale, position: slot.value_offset / 8 })
    }

    /// An array becomes its sum or, for a watermark, its maximum.
    fn publish(&self) {
        let fold = |total: i64, value: i64| match self.kind {
            Kind::Watermark => total.max(value),
            _ => total.wrapping_add(value),
        };
        let scaled = |value: f64| (value * self.scale).ceil() as i64;
        // The half of the buffer that narrow values leave alone stays zero.
        let narrow = bytemuck::cast_slice::<u64, u32>(&self.buffer).iter();
        let wide = self.buffer.iter();
        let value = match self.datatype {
            Type::Int => narrow.map(|&value| i64::from(value as i32)).fold(0, fold),
            Type::Unsigned => narrow.map(|&value| i64::from(value)).fold(0, fold),
            Type::Double => wide.map(|&bits| scaled(f64::from_bits(bits))).fold(0, fold),
            _ if self.scale != 1.0 => wide.map(|&value| scaled(value as f64)).fold(0, fold),
            _ => wide.map(|&value| value as i64).fold(0, fold),
        } as u64;
        let word = classic(self.position);
        // Open MPI lowers its watermarks when they are read.
        word.set(if self.kind == Kind::Watermark { value.max(word.get()) } else { value });
    }
}
