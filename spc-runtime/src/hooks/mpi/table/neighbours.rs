//! Neighbourhood collectives.

use crate::hooks::mpi::functions;
use crate::hooks::mpi::shapes::collective::Collective;
use crate::hooks::mpi::shapes::collective::Form::{Blocking, Nonblocking, Persistent};
use crate::hooks::mpi::shapes::volume::Blocks::{Counted, Same, Typed};
use crate::hooks::mpi::shapes::volume::Volume::{NeighborAllgather, NeighborAlltoall};
use crate::mpi::args::*;

functions! {
    warm Neighbor_allgather + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        NeighborAllgather(Same(sendcount, sendtype), Same(recvcount, recvtype)),
    );
    warm Ineighbor_allgather + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        NeighborAllgather(Same(sendcount, sendtype), Same(recvcount, recvtype)),
    );
    cold Neighbor_allgather_init + large + extension (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, comm: Comm, info: Info, request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        NeighborAllgather(Same(sendcount, sendtype), Same(recvcount, recvtype)),
    );

    warm Neighbor_allgatherv + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcounts: Counts,
        rdispls: Counts, recvtype: Datatype, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        NeighborAllgather(Same(sendcount, sendtype), Counted(recvcounts, recvtype)),
    );
    warm Ineighbor_allgatherv + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcounts: Counts,
        rdispls: Counts, recvtype: Datatype, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        NeighborAllgather(Same(sendcount, sendtype), Counted(recvcounts, recvtype)),
    );
    cold Neighbor_allgatherv_init + large + extension (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcounts: Counts,
        rdispls: Counts, recvtype: Datatype, comm: Comm, info: Info, request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        NeighborAllgather(Same(sendcount, sendtype), Counted(recvcounts, recvtype)),
    );

    warm Neighbor_alltoall + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        NeighborAlltoall(Same(sendcount, sendtype), Same(recvcount, recvtype)),
    );
    warm Ineighbor_alltoall + large (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        NeighborAlltoall(Same(sendcount, sendtype), Same(recvcount, recvtype)),
    );
    cold Neighbor_alltoall_init + large + extension (
        sendbuf: Ptr, sendcount: Count, sendtype: Datatype, recvbuf: Ptr, recvcount: Count,
        recvtype: Datatype, comm: Comm, info: Info, request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        NeighborAlltoall(Same(sendcount, sendtype), Same(recvcount, recvtype)),
    );

    warm Neighbor_alltoallv + large (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Counts, sendtype: Datatype, recvbuf: Ptr,
        recvcounts: Counts, rdispls: Counts, recvtype: Datatype, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        NeighborAlltoall(Counted(sendcounts, sendtype), Counted(recvcounts, recvtype)),
    );
    warm Ineighbor_alltoallv + large (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Counts, sendtype: Datatype, recvbuf: Ptr,
        recvcounts: Counts, rdispls: Counts, recvtype: Datatype, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        NeighborAlltoall(Counted(sendcounts, sendtype), Counted(recvcounts, recvtype)),
    );
    cold Neighbor_alltoallv_init + large + extension (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Counts, sendtype: Datatype, recvbuf: Ptr,
        recvcounts: Counts, rdispls: Counts, recvtype: Datatype, comm: Comm, info: Info,
        request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        NeighborAlltoall(Counted(sendcounts, sendtype), Counted(recvcounts, recvtype)),
    );

    warm Neighbor_alltoallw + large (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Ptr, sendtypes: Handles, recvbuf: Ptr,
        recvcounts: Counts, rdispls: Ptr, recvtypes: Handles, comm: Comm
    ) => Collective::new(
        comm, Blocking,
        NeighborAlltoall(Typed(sendcounts, sendtypes), Typed(recvcounts, recvtypes)),
    );
    warm Ineighbor_alltoallw + large (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Ptr, sendtypes: Handles, recvbuf: Ptr,
        recvcounts: Counts, rdispls: Ptr, recvtypes: Handles, comm: Comm, request: Handles
    ) => Collective::new(
        comm, Nonblocking(request),
        NeighborAlltoall(Typed(sendcounts, sendtypes), Typed(recvcounts, recvtypes)),
    );
    cold Neighbor_alltoallw_init + large + extension (
        sendbuf: Ptr, sendcounts: Counts, sdispls: Ptr, sendtypes: Handles, recvbuf: Ptr,
        recvcounts: Counts, rdispls: Ptr, recvtypes: Handles, comm: Comm, info: Info,
        request: Handles
    ) => Collective::new(
        comm, Persistent(request),
        NeighborAlltoall(Typed(sendcounts, sendtypes), Typed(recvcounts, recvtypes)),
    );
}
