//! Sessions, and the handles of our pvars in them.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use spc_layout::snapshot::Kind;

use super::index::Entry;
use super::out::{self, put};
use super::{Outcome, Real, Tools};
use crate::mpi::abi::SUCCESS;
use crate::mpi::pvars::codes::Error;
use crate::mpi::pvars::handle::{Sample, View};
use crate::mpi::pvars::variables::{DESCRIPTOR, Source, Variable};

pub struct Handle {
    session: usize,
    variable: &'static Variable,
    view: View,
    /// The elements that the caller was told to make room for.
    count: usize,
}

/// The library's handles are aligned pointers. Ours are numbers that never come again, with this
/// remainder by 8, so even a freed one is not passed on.
const OURS: usize = 5;
/// The handles of watermarks start here, so that they are found without going through the rest.
const WATERMARKS: usize = 1 << 62;

/// The room for a path that is not known yet.
const PATH_BYTES: usize = libc::PATH_MAX as usize;

/// A level is what it is.
pub fn is_writable(variable: &Variable) -> bool {
    variable.kind != Kind::Gauge && !matches!(variable.source, Source::Descriptor)
}

impl Tools {
    /// Reads a variable. A watermark's peak can be had only once, so all its handles get it now.
    fn take_sample(&mut self, variable: &Variable) {
        let sample = &mut self.sample;
        sample.values.clear();
        let Some(watermark) = variable.watermark() else {
            sample.peak = 0;
            return variable.sample(&mut sample.values);
        };
        sample.peak = watermark.recent.swap(0, Relaxed);
        sample.values.push(watermark.level());
        let handles = self.handles.range_mut(WATERMARKS..).map(|(_, handle)| handle);
        handles
            .filter(|handle| std::ptr::eq(handle.variable, variable))
            .for_each(|handle| handle.view.advance(sample));
    }

    fn check_session(&self, session: usize) -> Result<(), Error> {
        self.sessions.contains_key(&session).then_some(()).ok_or(Error::Session)
    }

    /// One of our handles, brought up to the sample that comes with it.
    fn current(&mut self, session: usize, id: usize) -> Result<(&mut Handle, &Sample), Error> {
        self.check_session(session)?;
        let handle = self.handles.get(&id).filter(|handle| handle.session == session);
        self.take_sample(handle.ok_or(Error::Handle)?.variable);
        let handle = self.handles.get_mut(&id).ok_or(Error::Handle)?;
        handle.view.advance(&self.sample);
        Ok((handle, &self.sample))
    }

    /// Runs an operation that also takes `MPI_T_PVAR_ALL_HANDLES`, which skips what it cannot do.
    fn on_handles(
        &mut self,
        arguments @ [session, id]: [usize; 2],
        real: Real<2>,
        operation: fn(&mut Handle, &Sample) -> Result<(), Error>,
    ) -> Outcome {
        if id % 8 == OURS {
            let (handle, sample) = self.current(session, id)?;
            return operation(handle, sample).map(|()| SUCCESS);
        }
        if id == self.codes.all_handles {
            let own = self.handles.iter().filter(|(_, handle)| handle.session == session);
            for id in own.map(|(&id, _)| id).collect::<Vec<_>>() {
                let (handle, sample) = self.current(session, id)?;
                _ = operation(handle, sample);
            }
            // MPICH 5 crashes on this constant, so it gets it only when it has something to do.
            if self.sessions.get(&session) == Some(&false) {
                return Ok(SUCCESS);
            }
        }
        Ok(real(arguments))
    }
}

pub unsafe fn create(tools: &mut Tools, [session]: [usize; 1], real: Real<1>) -> Outcome {
    let code = real([session]);
    if code == SUCCESS {
        // SAFETY: the library has just written it.
        tools.sessions.insert(unsafe { out::get(session) }?, false);
    }
    Ok(code)
}

pub unsafe fn free(tools: &mut Tools, [place]: [usize; 1], real: Real<1>) -> Outcome {
    // SAFETY: the caller passes a session's address.
    let session = unsafe { out::get(place) }?;
    tools.sessions.remove(&session);
    tools.handles.retain(|_, handle| handle.session != session);
    Ok(real([place]))
}

pub unsafe fn allocate(tools: &mut Tools, arguments: [usize; 5], real: Real<5>) -> Outcome {
    static NEXT: AtomicUsize = AtomicUsize::new(OURS);
    let [session, index, object, id_place, count_place] = arguments;
    let variable = match tools.index.update(tools.library).entry(index)? {
        Entry::Ours(variable) => variable,
        Entry::Library(index) => {
            tools.sessions.entry(session).and_modify(|has_own| *has_own = true);
            return Ok(real([session, index, object, id_place, count_place]));
        }
    };
    tools.check_session(session)?;
    tools.take_sample(variable);
    let view = View::new(variable.kind, &tools.sample);
    let count = match variable.source {
        Source::Descriptor => DESCRIPTOR.get().map_or(PATH_BYTES, |path| path.len() + 1),
        _ => view.values().len(),
    };
    let (id_place, count_place) = (out::required(id_place)?, out::required(count_place)?);
    let id =
        NEXT.fetch_add(8, Relaxed) + if variable.kind == Kind::Watermark { WATERMARKS } else { 0 };
    tools.handles.insert(id, Handle { session, variable, view, count });
    // SAFETY: the caller has room for both.
    unsafe {
        put(id_place, id);
        put(count_place, count as i32);
    }
    Ok(SUCCESS)
}

pub unsafe fn free_handle(
    tools: &mut Tools,
    [session, place]: [usize; 2],
    real: Real<2>,
) -> Outcome {
    // SAFETY: the caller passes a handle's address.
    let id: usize = unsafe { out::get(place) }?;
    if id % 8 != OURS {
        return Ok(real([session, place]));
    }
    tools.current(session, id)?;
    tools.handles.remove(&id);
    // SAFETY: as above. The null handle is 0 in every ABI.
    unsafe { put(place, 0usize) };
    Ok(SUCCESS)
}

pub fn start(tools: &mut Tools, arguments: [usize; 2], real: Real<2>) -> Outcome {
    tools.on_handles(arguments, real, |handle, now| {
        handle.view.start(now);
        Ok(())
    })
}

pub fn stop(tools: &mut Tools, arguments: [usize; 2], real: Real<2>) -> Outcome {
    tools.on_handles(arguments, real, |handle, _| {
        handle.view.stop();
        Ok(())
    })
}

pub fn reset(tools: &mut Tools, arguments: [usize; 2], real: Real<2>) -> Outcome {
    tools.on_handles(arguments, real, |handle, now| {
        is_writable(handle.variable).then(|| handle.view.reset(now)).ok_or(Error::NoWrite)
    })
}

/// Our handle for an operation on one handle, or `None` if it is the library's.
fn single(
    tools: &mut Tools,
    [session, id, buffer]: [usize; 3],
) -> Result<Option<(&mut Handle, &Sample)>, Error> {
    if id == 0 || id == tools.codes.all_handles {
        return tools.check_session(session).and(Err(Error::Handle));
    }
    if id % 8 != OURS {
        return Ok(None);
    }
    out::required(buffer)?;
    tools.current(session, id).map(Some)
}

pub unsafe fn read<const RESET: bool>(
    tools: &mut Tools,
    arguments @ [.., buffer]: [usize; 3],
    real: Real<3>,
) -> Outcome {
    let Some((handle, now)) = single(tools, arguments)? else { return Ok(real(arguments)) };
    let variable = handle.variable;
    if RESET && !is_writable(variable) {
        return Err(Error::NoWrite);
    }
    // SAFETY: the buffer has room for `count` elements.
    unsafe {
        if let Source::Descriptor = variable.source {
            let mut room = handle.count as i32;
            let path = DESCRIPTOR.get().map_or(&[][..], Vec::as_slice);
            out::put_string(buffer, &raw mut room as usize, path);
        }
        for (at, &value) in handle.view.values().iter().enumerate() {
            put(buffer + 8 * at, variable.outward(value));
        }
    }
    // As in Open MPI, a running watermark starts again from its level when it is read.
    if RESET || variable.kind == Kind::Watermark && handle.view.is_started() {
        handle.view.reset(now);
    }
    Ok(SUCCESS)
}

pub unsafe fn write(
    tools: &mut Tools,
    arguments @ [.., buffer]: [usize; 3],
    real: Real<3>,
) -> Outcome {
    let Some((handle, _)) = single(tools, arguments)? else { return Ok(real(arguments)) };
    let variable = handle.variable;
    if !is_writable(variable) {
        return Err(Error::NoWrite);
    }
    // SAFETY: the buffer holds `count` elements.
    let values = (0..handle.count).flat_map(|at| unsafe { out::get(buffer + 8 * at) });
    handle.view.write(values.map(|value| variable.inward(value)));
    Ok(SUCCESS)
}
