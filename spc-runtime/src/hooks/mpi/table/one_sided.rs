//! Windows and their accesses.

use crate::hooks::mpi::functions;
use crate::hooks::mpi::shapes::Plain;
use crate::hooks::mpi::shapes::collective::Synchronises;
use crate::hooks::mpi::shapes::completion::Poll;
use crate::hooks::mpi::shapes::objects::{At, Duplicates, Frees};
use crate::hooks::mpi::shapes::one_sided::Access;
use crate::mpi::args::*;
use crate::mpi::communicators::Object;

functions! {
    cold Win_create + large (
        base: Ptr, size: Long, unit: Count, info: Info, comm: Comm, win: Handles
    ) => Duplicates::new(comm, At::Win(win), None);
    cold Win_allocate + large (
        size: Long, unit: Count, info: Info, comm: Comm, base: Ptr, win: Handles
    ) => Duplicates::new(comm, At::Win(win), None);
    cold Win_allocate_shared + large (
        size: Long, unit: Count, info: Info, comm: Comm, base: Ptr, win: Handles
    ) => Duplicates::new(comm, At::Win(win), None);
    cold Win_create_dynamic(info: Info, comm: Comm, win: Handles)
        => Duplicates::new(comm, At::Win(win), None);
    cold Win_free(win: Handles) => Frees::new(At::Win(win), true);

    hot Put + large (
        buf: Ptr, count: Count, datatype: Datatype, target: Int, displacement: Long,
        target_count: Count, target_type: Datatype, win: Win
    ) => Access::put(win, target, count, datatype);
    warm Rput + large (
        buf: Ptr, count: Count, datatype: Datatype, target: Int, displacement: Long,
        target_count: Count, target_type: Datatype, win: Win, request: Handles
    ) => Access::put(win, target, count, datatype).with(request);
    hot Get + large (
        buf: Ptr, count: Count, datatype: Datatype, target: Int, displacement: Long,
        target_count: Count, target_type: Datatype, win: Win
    ) => Access::get(win, target, count, datatype);
    warm Rget + large (
        buf: Ptr, count: Count, datatype: Datatype, target: Int, displacement: Long,
        target_count: Count, target_type: Datatype, win: Win, request: Handles
    ) => Access::get(win, target, count, datatype).with(request);
    warm Accumulate + large (
        buf: Ptr, count: Count, datatype: Datatype, target: Int, displacement: Long,
        target_count: Count, target_type: Datatype, op: Op, win: Win
    ) => Access::put(win, target, count, datatype);
    warm Raccumulate + large (
        buf: Ptr, count: Count, datatype: Datatype, target: Int, displacement: Long,
        target_count: Count, target_type: Datatype, op: Op, win: Win, request: Handles
    ) => Access::put(win, target, count, datatype).with(request);
    warm Get_accumulate + large (
        buf: Ptr, count: Count, datatype: Datatype, result: Ptr, result_count: Count,
        result_type: Datatype, target: Int, displacement: Long, target_count: Count,
        target_type: Datatype, op: Op, win: Win
    ) => Access::put(win, target, count, datatype).and_get(result_count, result_type, Some(op));
    warm Rget_accumulate + large (
        buf: Ptr, count: Count, datatype: Datatype, result: Ptr, result_count: Count,
        result_type: Datatype, target: Int, displacement: Long, target_count: Count,
        target_type: Datatype, op: Op, win: Win, request: Handles
    ) => Access::put(win, target, count, datatype).and_get(result_count, result_type, Some(op))
        .with(request);
    warm Fetch_and_op(
        buf: Ptr, result: Ptr, datatype: Datatype, target: Int, displacement: Long, op: Op, win: Win
    ) => Access::put(win, target, Count(1), datatype).and_get(Count(1), datatype, Some(op));
    warm Compare_and_swap(
        buf: Ptr, compare: Ptr, result: Ptr, datatype: Datatype, target: Int, displacement: Long,
        win: Win
    ) => Access::put(win, target, Count(1), datatype).and_get(Count(1), datatype, None);

    warm Win_fence(assertion: Int, win: Win) => Synchronises(Object::Win(win));
    warm Win_start(group: Group, assertion: Int, win: Win) => Plain;
    warm Win_complete(win: Win) => Plain;
    warm Win_post(group: Group, assertion: Int, win: Win) => Plain;
    warm Win_wait(win: Win) => Plain;
    warm Win_test(win: Win, flag: Ints) => Poll::new(None, flag);
    warm Win_lock(kind: Int, rank: Int, assertion: Int, win: Win) => Plain;
    warm Win_unlock(rank: Int, win: Win) => Plain;
    warm Win_lock_all(assertion: Int, win: Win) => Plain;
    warm Win_unlock_all(win: Win) => Plain;
    hot Win_flush(rank: Int, win: Win) => Plain;
    hot Win_flush_local(rank: Int, win: Win) => Plain;
    warm Win_flush_all(win: Win) => Plain;
    warm Win_flush_local_all(win: Win) => Plain;
    hot Win_sync(win: Win) => Plain;
}
