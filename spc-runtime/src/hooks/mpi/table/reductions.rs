//! The collectives that combine data.

use crate::hooks::mpi::functions;
use crate::hooks::mpi::shapes::collective::Collective;
use crate::hooks::mpi::shapes::collective::Form::{Blocking, Nonblocking, Persistent};
use crate::hooks::mpi::shapes::volume::Blocks::{Counted, Same};
use crate::hooks::mpi::shapes::volume::Volume::{Allreduce, Exscan, Reduce, ReduceScatter};
use crate::mpi::args::*;

functions! {
    hot Reduce + large (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, root: Int, comm: Comm
    ) => Collective::new(comm, Blocking, Reduce(count, datatype, root));
    warm Ireduce + large (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, root: Int, comm: Comm,
        request: Handles
    ) => Collective::new(comm, Nonblocking(request), Reduce(count, datatype, root));
    cold Reduce_init + large + extension (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, root: Int, comm: Comm,
        info: Info, request: Handles
    ) => Collective::new(comm, Persistent(request), Reduce(count, datatype, root));

    hot Allreduce + large (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, comm: Comm
    ) => Collective::new(comm, Blocking, Allreduce(count, datatype));
    hot Iallreduce + large (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, comm: Comm,
        request: Handles
    ) => Collective::new(comm, Nonblocking(request), Allreduce(count, datatype));
    cold Allreduce_init + large + extension (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, comm: Comm,
        info: Info, request: Handles
    ) => Collective::new(comm, Persistent(request), Allreduce(count, datatype));

    warm Scan + large (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, comm: Comm
    ) => Collective::new(comm, Blocking, Allreduce(count, datatype));
    warm Iscan + large (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, comm: Comm,
        request: Handles
    ) => Collective::new(comm, Nonblocking(request), Allreduce(count, datatype));
    cold Scan_init + large + extension (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, comm: Comm,
        info: Info, request: Handles
    ) => Collective::new(comm, Persistent(request), Allreduce(count, datatype));

    warm Exscan + large (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, comm: Comm
    ) => Collective::new(comm, Blocking, Exscan(count, datatype));
    warm Iexscan + large (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, comm: Comm,
        request: Handles
    ) => Collective::new(comm, Nonblocking(request), Exscan(count, datatype));
    cold Exscan_init + large + extension (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, comm: Comm,
        info: Info, request: Handles
    ) => Collective::new(comm, Persistent(request), Exscan(count, datatype));

    warm Reduce_scatter + large (
        sendbuf: Ptr, recvbuf: Ptr, counts: Counts, datatype: Datatype, op: Op, comm: Comm
    ) => Collective::new(comm, Blocking, ReduceScatter(Counted(counts, datatype)));
    warm Ireduce_scatter + large (
        sendbuf: Ptr, recvbuf: Ptr, counts: Counts, datatype: Datatype, op: Op, comm: Comm,
        request: Handles
    ) => Collective::new(comm, Nonblocking(request), ReduceScatter(Counted(counts, datatype)));
    cold Reduce_scatter_init + large + extension (
        sendbuf: Ptr, recvbuf: Ptr, counts: Counts, datatype: Datatype, op: Op, comm: Comm,
        info: Info, request: Handles
    ) => Collective::new(comm, Persistent(request), ReduceScatter(Counted(counts, datatype)));

    warm Reduce_scatter_block + large (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, comm: Comm
    ) => Collective::new(comm, Blocking, ReduceScatter(Same(count, datatype)));
    warm Ireduce_scatter_block + large (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, comm: Comm,
        request: Handles
    ) => Collective::new(comm, Nonblocking(request), ReduceScatter(Same(count, datatype)));
    cold Reduce_scatter_block_init + large + extension (
        sendbuf: Ptr, recvbuf: Ptr, count: Count, datatype: Datatype, op: Op, comm: Comm,
        info: Info, request: Handles
    ) => Collective::new(comm, Persistent(request), ReduceScatter(Same(count, datatype)));
}
