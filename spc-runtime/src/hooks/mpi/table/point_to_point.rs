//! Sends, receives and probes.

use crate::hooks::mpi::functions;
use crate::hooks::mpi::shapes::blocking::Blocking;
use crate::hooks::mpi::shapes::completion::Poll;
use crate::hooks::mpi::shapes::envelope::{from, to};
use crate::hooks::mpi::shapes::posting::{PostsBoth, PostsReceive, PostsSend, Prepares};
use crate::hooks::mpi::shapes::probes::{Matched, Outcome, Probe};
use crate::hooks::mpi::shapes::{Plain, Starts};
use crate::mpi::args::*;

functions! {
    hot Send + large (buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, comm: Comm)
        => Blocking::new(Some(to(count, datatype, dest, tag, comm)), None);
    warm Bsend + large (buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, comm: Comm)
        => Blocking::new(Some(to(count, datatype, dest, tag, comm)), None);
    hot Ssend + large (buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, comm: Comm)
        => Blocking::new(Some(to(count, datatype, dest, tag, comm)), None);
    warm Rsend + large (buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, comm: Comm)
        => Blocking::new(Some(to(count, datatype, dest, tag, comm)), None);
    hot Isend + large (
        buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, comm: Comm,
        request: Handles
    ) => PostsSend::new(to(count, datatype, dest, tag, comm), request);
    warm Ibsend + large (
        buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, comm: Comm,
        request: Handles
    ) => PostsSend::new(to(count, datatype, dest, tag, comm), request);
    hot Issend + large (
        buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, comm: Comm,
        request: Handles
    ) => PostsSend::new(to(count, datatype, dest, tag, comm), request);
    warm Irsend + large (
        buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, comm: Comm,
        request: Handles
    ) => PostsSend::new(to(count, datatype, dest, tag, comm), request);
    cold Send_init + large (
        buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, comm: Comm,
        request: Handles
    ) => Prepares::Send(to(count, datatype, dest, tag, comm), request);
    cold Bsend_init + large (
        buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, comm: Comm,
        request: Handles
    ) => Prepares::Send(to(count, datatype, dest, tag, comm), request);
    cold Ssend_init + large (
        buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, comm: Comm,
        request: Handles
    ) => Prepares::Send(to(count, datatype, dest, tag, comm), request);
    cold Rsend_init + large (
        buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, comm: Comm,
        request: Handles
    ) => Prepares::Send(to(count, datatype, dest, tag, comm), request);

    hot Recv + large (
        buf: Ptr, count: Count, datatype: Datatype, source: Int, tag: Int, comm: Comm,
        status: Status
    ) => Blocking::new(None, Some((from(source, tag, comm), status)));
    hot Irecv + large (
        buf: Ptr, count: Count, datatype: Datatype, source: Int, tag: Int, comm: Comm,
        request: Handles
    ) => PostsReceive::new(from(source, tag, comm), request);
    cold Recv_init + large (
        buf: Ptr, count: Count, datatype: Datatype, source: Int, tag: Int, comm: Comm,
        request: Handles
    ) => Prepares::Receive(from(source, tag, comm), request);

    hot Sendrecv + large (
        sendbuf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, recvbuf: Ptr,
        recvcount: Count, recvtype: Datatype, source: Int, recvtag: Int, comm: Comm, status: Status
    ) => Blocking::new(
        Some(to(count, datatype, dest, tag, comm)), Some((from(source, recvtag, comm), status)),
    );
    warm Sendrecv_replace + large (
        buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, source: Int, recvtag: Int,
        comm: Comm, status: Status
    ) => Blocking::new(
        Some(to(count, datatype, dest, tag, comm)), Some((from(source, recvtag, comm), status)),
    );
    cold Isendrecv + large (
        sendbuf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, recvbuf: Ptr,
        recvcount: Count, recvtype: Datatype, source: Int, recvtag: Int, comm: Comm,
        request: Handles
    ) => PostsBoth(
        to(count, datatype, dest, tag, comm), to(recvcount, recvtype, source, recvtag, comm), request,
    );
    cold Isendrecv_replace + large (
        buf: Ptr, count: Count, datatype: Datatype, dest: Int, tag: Int, source: Int, recvtag: Int,
        comm: Comm, request: Handles
    ) => PostsBoth(
        to(count, datatype, dest, tag, comm), to(count, datatype, source, recvtag, comm), request,
    );

    hot Probe(source: Int, tag: Int, comm: Comm, status: Status)
        => Probe::new(from(source, tag, comm), None, None);
    hot Iprobe(source: Int, tag: Int, comm: Comm, flag: Ints, status: Status)
        => Probe::new(from(source, tag, comm), Some(flag), None);
    hot Mprobe(source: Int, tag: Int, comm: Comm, message: Handles, status: Status)
        => Probe::new(from(source, tag, comm), None, Some((message, status)));
    hot Improbe(source: Int, tag: Int, comm: Comm, flag: Ints, message: Handles, status: Status)
        => Probe::new(from(source, tag, comm), Some(flag), Some((message, status)));
    hot Mrecv + large (buf: Ptr, count: Count, datatype: Datatype, message: Handles, status: Status)
        => Matched::new(message, Outcome::Now(status));
    warm Imrecv + large (
        buf: Ptr, count: Count, datatype: Datatype, message: Handles, request: Handles
    ) => Matched::new(message, Outcome::Later(request));

    cold Psend_init(
        buf: Ptr, partitions: Int, count: Long, datatype: Datatype, peer: Int, tag: Int, comm: Comm,
        info: Info, request: Handles
    ) => Prepares::PartitionedSend(
        to(Count(count.wrapping_mul(partitions.into())), datatype, peer, tag, comm), request,
    );
    cold Precv_init(
        buf: Ptr, partitions: Int, count: Long, datatype: Datatype, peer: Int, tag: Int, comm: Comm,
        info: Info, request: Handles
    ) => Prepares::PartitionedReceive(
        to(Count(count.wrapping_mul(partitions.into())), datatype, peer, tag, comm), request,
    );
    warm Pready(partition: Int, request: Request) => Plain;
    cold Pready_range(low: Int, high: Int, request: Request) => Plain;
    cold Pready_list(length: Int, partitions: Ints, request: Request) => Plain;
    warm Parrived(request: Request, partition: Int, flag: Ints) => Poll::new(Some(request), flag);

    cold Buffer_detach + large (buffer: Ptr, size: Counts) => Plain;
    cold Comm_detach_buffer + large (comm: Comm, buffer: Ptr, size: Counts) => Plain;
    cold Session_detach_buffer + large (session: Session, buffer: Ptr, size: Counts) => Plain;
    cold Buffer_flush() => Plain;
    cold Comm_flush_buffer(comm: Comm) => Plain;
    cold Session_flush_buffer(session: Session) => Plain;
    cold Buffer_iflush(request: Handles) => Starts(request);
    cold Comm_iflush_buffer(comm: Comm, request: Handles) => Starts(request);
    cold Session_iflush_buffer(session: Session, request: Handles) => Starts(request);
}
