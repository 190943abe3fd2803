//! The barrier, and the collectives that copy data.

use crate::hooks::mpi::functions;
use crate::hooks::mpi::shapes::collective::Collective;
use crate::hooks::mpi::shapes::collective::Form::{Blocking, Nonblocking, Persistent};
use crate::hooks::mpi::shapes::volume::Blocks::{Counted, Same, Typed};
use crate::hooks::mpi::shapes::volume::Volume::{
    Allgather, Alltoall, Barrier, Bcast, Gather, Scatter,
};
use crate::mpi::args::*;

functions! {
    hot Barrier(comm: Comm) => Collective::new(comm, Blocking, Barrier);
    warm Ibarrier(comm: Comm, request: Handles)
        => Collective::new(comm, Nonblocking(request), Barrier);
    cold Barrier_init + extension (comm: Comm, info: Info, request: Handles)
        => Collective::new(comm, Persistent(request), Barrier);

    hot Bcast + large (buf: Ptr, count: Count, datatype: Datatype, root: Int, comm: Comm)
        => Collective::new(comm, Blocking, Bcast(count, datatype, root));
    warm Ibcast + large (
        buf: Ptr, count: Count, datatype: Datatype, root: Int, comm: Comm, request: Handles
    ) => Collective::new(comm, Nonblocking(request), Bcast(count, datatype, root));
    cold Bcast_init + large + extension (
        buf: Ptr, count: Count, datatype: Datatype, root: Int, comm: Comm, info: Info,
        request: Handles
    ) => Collective::new(comm, Persistent(request), Bcast(count, datatype, root));

    hot Gather + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, root: Int, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        Gather(sendbuf, Same(sendcount, sendtype), Same(recvcount, recvtype), root),
    );
    warm Igather + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, root: Int, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        Gather(sendbuf, Same(sendcount, sendtype), Same(recvcount, recvtype), root),
    );
    cold Gather_init + large + extension (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, root: Int, comm: Comm, info: Info, request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        Gather(sendbuf, Same(sendcount, sendtype), Same(recvcount, recvtype), root),
    );

    warm Gatherv + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcounts: Counts,
        rdispls: Counts, recvtype: Datatype, root: Int, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        Gather(sendbuf, Same(sendcount, sendtype), Counted(recvcounts, recvtype), root),
    );
    warm Igatherv + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcounts: Counts,
        rdispls: Counts, recvtype: Datatype, root: Int, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        Gather(sendbuf, Same(sendcount, sendtype), Counted(recvcounts, recvtype), root),
    );
    cold Gatherv_init + large + extension (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcounts: Counts,
        rdispls: Counts, recvtype: Datatype, root: Int, comm: Comm, info: Info, request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        Gather(sendbuf, Same(sendcount, sendtype), Counted(recvcounts, recvtype), root),
    );

    hot Scatter + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, root: Int, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        Scatter(Same(sendcount, sendtype), recvbuf, Same(recvcount, recvtype), root),
    );
    warm Iscatter + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, root: Int, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        Scatter(Same(sendcount, sendtype), recvbuf, Same(recvcount, recvtype), root),
    );
    cold Scatter_init + large + extension (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, root: Int, comm: Comm, info: Info, request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        Scatter(Same(sendcount, sendtype), recvbuf, Same(recvcount, recvtype), root),
    );

    warm Scatterv + large (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Counts, sendtype: Datatype, recvbuf: Ptr,
        recvcount: Count, recvtype: Datatype, root: Int, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        Scatter(Counted(sendcounts, sendtype), recvbuf, Same(recvcount, recvtype), root),
    );
    warm Iscatterv + large (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Counts, sendtype: Datatype, recvbuf: Ptr,
        recvcount: Count, recvtype: Datatype, root: Int, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        Scatter(Counted(sendcounts, sendtype), recvbuf, Same(recvcount, recvtype), root),
    );
    cold Scatterv_init + large + extension (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Counts, sendtype: Datatype, recvbuf: Ptr,
        recvcount: Count, recvtype: Datatype, root: Int, comm: Comm, info: Info, request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        Scatter(Counted(sendcounts, sendtype), recvbuf, Same(recvcount, recvtype), root),
    );

    hot Allgather + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        Allgather(sendbuf, Same(sendcount, sendtype), Same(recvcount, recvtype)),
    );
    warm Iallgather + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        Allgather(sendbuf, Same(sendcount, sendtype), Same(recvcount, recvtype)),
    );
    cold Allgather_init + large + extension (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, comm: Comm, info: Info, request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        Allgather(sendbuf, Same(sendcount, sendtype), Same(recvcount, recvtype)),
    );

    warm Allgatherv + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcounts: Counts,
        rdispls: Counts, recvtype: Datatype, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        Allgather(sendbuf, Same(sendcount, sendtype), Counted(recvcounts, recvtype)),
    );
    warm Iallgatherv + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcounts: Counts,
        rdispls: Counts, recvtype: Datatype, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        Allgather(sendbuf, Same(sendcount, sendtype), Counted(recvcounts, recvtype)),
    );
    cold Allgatherv_init + large + extension (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcounts: Counts,
        rdispls: Counts, recvtype: Datatype, comm: Comm, info: Info, request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        Allgather(sendbuf, Same(sendcount, sendtype), Counted(recvcounts, recvtype)),
    );

    hot Alltoall + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        Alltoall(sendbuf, Same(sendcount, sendtype), Same(recvcount, recvtype)),
    );
    warm Ialltoall + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        Alltoall(sendbuf, Same(sendcount, sendtype), Same(recvcount, recvtype)),
    );
    cold Alltoall_init + large + extension (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, comm: Comm, info: Info, request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        Alltoall(sendbuf, Same(sendcount, sendtype), Same(recvcount, recvtype)),
    );

    warm Alltoallv + large (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Counts, sendtype: Datatype, recvbuf: Ptr,
        recvcounts: Counts, rdispls: Counts, recvtype: Datatype, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        Alltoall(sendbuf, Counted(sendcounts, sendtype), Counted(recvcounts, recvtype)),
    );
    warm Ialltoallv + large (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Counts, sendtype: Datatype, recvbuf: Ptr,
        recvcounts: Counts, rdispls: Counts, recvtype: Datatype, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        Alltoall(sendbuf, Counted(sendcounts, sendtype), Counted(recvcounts, recvtype)),
    );
    cold Alltoallv_init + large + extension (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Counts, sendtype: Datatype, recvbuf: Ptr,
        recvcounts: Counts, rdispls: Counts, recvtype: Datatype, comm: Comm, info: Info,
        request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        Alltoall(sendbuf, Counted(sendcounts, sendtype), Counted(recvcounts, recvtype)),
    );

    warm Alltoallw + large (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Counts, sendtypes: Handles, recvbuf: Ptr,
        recvcounts: Counts, rdispls: Counts, recvtypes: Handles, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        Alltoall(sendbuf, Typed(sendcounts, sendtypes), Typed(recvcounts, recvtypes)),
    );
    warm Ialltoallw + large (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Counts, sendtypes: Handles, recvbuf: Ptr,
        recvcounts: Counts, rdispls: Counts, recvtypes: Handles, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        Alltoall(sendbuf, Typed(sendcounts, sendtypes), Typed(recvcounts, recvtypes)),
    );
    cold Alltoallw_init + large + extension (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Counts, sendtypes: Handles, recvbuf: Ptr,
        recvcounts: Counts, rdispls: Counts, recvtypes: Handles, comm: Comm, info: Info,
        request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        Alltoall(sendbuf, Typed(sendcounts, sendtypes), Typed(recvcounts, recvtypes)),
    );
}
