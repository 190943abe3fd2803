//! The life of the library and of its communicators.

use crate::hooks::mpi::functions;
use crate::hooks::mpi::shapes::lifetime::{Abort, Finalize, Init, Pcontrol};
use crate::hooks::mpi::shapes::objects::{At, Creates, Duplicates, Frees, FreesType};
use crate::mpi::args::*;

functions! {
    cold Init(argc: Ptr, argv: Ptr) => Init(None);
    cold Init_thread(argc: Ptr, argv: Ptr, required: Int, provided: Ints) => Init(None);
    cold Session_init(info: Info, errhandler: Errhandler, session: Handles) => Init(Some(session));
    cold Finalize() => Finalize::new(None);
    cold Session_finalize(session: Handles) => Finalize::new(Some(session));
    cold Abort(comm: Comm, code: Int) => Abort;
    // It is variadic, and another tool may have a use for the other registers.
    cold Pcontrol(
        level: Int, a: Ptr, b: Ptr, c: Ptr, d: Ptr, e: Ptr
    ) => Pcontrol(level);
    cold Type_free(datatype: Handles) => FreesType(datatype);

    cold Comm_dup(comm: Comm, newcomm: Handles) => Duplicates::new(comm, At::Comm(newcomm), None);
    cold Comm_dup_with_info(comm: Comm, info: Info, newcomm: Handles)
        => Duplicates::new(comm, At::Comm(newcomm), None);
    cold Comm_idup(comm: Comm, newcomm: Handles, request: Handles)
        => Duplicates::new(comm, At::Comm(newcomm), Some(request));
    cold Comm_idup_with_info(comm: Comm, info: Info, newcomm: Handles, request: Handles)
        => Duplicates::new(comm, At::Comm(newcomm), Some(request));
    cold Comm_create(comm: Comm, group: Group, newcomm: Handles) => Creates::child(comm, newcomm);
    cold Comm_split(comm: Comm, color: Int, key: Int, newcomm: Handles)
        => Creates::child(comm, newcomm);
    cold Comm_split_type(comm: Comm, kind: Int, key: Int, info: Info, newcomm: Handles)
        => Creates::child(comm, newcomm);
    cold Comm_create_group(comm: Comm, group: Group, tag: Int, newcomm: Handles)
        => Creates::among(None, newcomm);
    cold Comm_create_from_group(
        group: Group, tag: Ptr, info: Info, errhandler: Errhandler, newcomm: Handles
    ) => Creates::among(None, newcomm);
    cold Intercomm_create(
        comm: Comm, leader: Int, peer_comm: Comm, remote_leader: Int, tag: Int, newcomm: Handles
    ) => Creates::among(Some(comm), newcomm);
    cold Intercomm_create_from_groups(
        local: Group, leader: Int, remote: Group, remote_leader: Int, tag: Ptr, info: Info,
        errhandler: Errhandler, newcomm: Handles
    ) => Creates::among(None, newcomm);
    cold Intercomm_merge(comm: Comm, high: Int, newcomm: Handles) => Creates::child(comm, newcomm);
    cold Comm_free(comm: Handles) => Frees::new(At::Comm(comm), false);

    cold Cart_create(
        comm: Comm, dimensions: Int, sizes: Ints, periods: Ints, reorder: Int, newcomm: Handles
    ) => Creates::child(comm, newcomm);
    cold Cart_sub(comm: Comm, remain: Ints, newcomm: Handles) => Creates::child(comm, newcomm);
    cold Graph_create(
        comm: Comm, nodes: Int, index: Ints, edges: Ints, reorder: Int, newcomm: Handles
    ) => Creates::child(comm, newcomm);
    cold Dist_graph_create(
        comm: Comm, count: Int, sources: Ints, degrees: Ints, destinations: Ints, weights: Ints,
        info: Info, reorder: Int, newcomm: Handles
    ) => Creates::child(comm, newcomm);
    cold Dist_graph_create_adjacent(
        comm: Comm, indegree: Int, sources: Ints, source_weights: Ints, outdegree: Int,
        destinations: Ints, destination_weights: Ints, info: Info, reorder: Int, newcomm: Handles
    ) => Creates::child(comm, newcomm);

    cold Comm_spawn(
        command: Ptr, argv: Ptr, processes: Int, info: Info, root: Int, comm: Comm,
        newcomm: Handles, codes: Ints
    ) => Creates::among(Some(comm), newcomm);
    cold Comm_spawn_multiple(
        count: Int, commands: Ptr, argvs: Ptr, processes: Ints, infos: Handles, root: Int,
        comm: Comm, newcomm: Handles, codes: Ints
    ) => Creates::among(Some(comm), newcomm);
    cold Comm_accept(port: Ptr, info: Info, root: Int, comm: Comm, newcomm: Handles)
        => Creates::among(Some(comm), newcomm);
    cold Comm_connect(port: Ptr, info: Info, root: Int, comm: Comm, newcomm: Handles)
        => Creates::among(Some(comm), newcomm);
    cold Comm_join(socket: Int, newcomm: Handles) => Creates::among(None, newcomm);
    cold Comm_disconnect(comm: Handles) => Frees::new(At::Comm(comm), true);
}
