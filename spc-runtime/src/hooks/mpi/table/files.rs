//! MPI-IO.

use crate::hooks::mpi::functions;
use crate::hooks::mpi::shapes::Plain;
use crate::hooks::mpi::shapes::collective::Synchronises;
use crate::hooks::mpi::shapes::file::{FileAccess, Io};
use crate::hooks::mpi::shapes::objects::{At, Duplicates, Frees};
use crate::mpi::args::*;
use crate::mpi::communicators::Object;

functions! {
    cold File_open(comm: Comm, name: Ptr, mode: Int, info: Info, file: FilePtr)
        => Duplicates::new(comm, At::File(file), None);
    cold File_close(file: FilePtr) => Frees::new(At::File(file), true);
    cold File_delete(name: Ptr, info: Info) => Plain;
    cold File_set_size(file: File, size: Long) => Synchronises(Object::File(file));
    cold File_preallocate(file: File, size: Long) => Synchronises(Object::File(file));
    cold File_get_size(file: File, size: Ptr) => Plain;
    cold File_set_info(file: File, info: Info) => Synchronises(Object::File(file));
    cold File_set_view(
        file: File, displacement: Long, etype: Datatype, filetype: Datatype, datarep: Ptr,
        info: Info
    ) => Synchronises(Object::File(file));
    cold File_set_atomicity(file: File, flag: Int) => Synchronises(Object::File(file));
    cold File_sync(file: File) => Synchronises(Object::File(file));
    cold File_seek(file: File, offset: Long, whence: Int) => Plain;
    cold File_seek_shared(file: File, offset: Long, whence: Int)
        => Synchronises(Object::File(file));

    cold File_read + large (file: File, buf: Ptr, count: Count, datatype: Datatype, status: Status)
        => FileAccess::alone(Io::Read(status));
    cold File_iread + large (
        file: File, buf: Ptr, count: Count, datatype: Datatype, request: Handles
    ) => FileAccess::alone(Io::StartRead(request));
    cold File_read_at + large (
        file: File, offset: Long, buf: Ptr, count: Count, datatype: Datatype, status: Status
    ) => FileAccess::alone(Io::Read(status));
    cold File_iread_at + large (
        file: File, offset: Long, buf: Ptr, count: Count, datatype: Datatype, request: Handles
    ) => FileAccess::alone(Io::StartRead(request));
    cold File_read_shared + large (
        file: File, buf: Ptr, count: Count, datatype: Datatype, status: Status
    ) => FileAccess::alone(Io::Read(status));
    cold File_iread_shared + large (
        file: File, buf: Ptr, count: Count, datatype: Datatype, request: Handles
    ) => FileAccess::alone(Io::StartRead(request));
    cold File_read_all + large (
        file: File, buf: Ptr, count: Count, datatype: Datatype, status: Status
    ) => FileAccess::together(file, Io::Read(status));
    cold File_iread_all + large (
        file: File, buf: Ptr, count: Count, datatype: Datatype, request: Handles
    ) => FileAccess::together(file, Io::StartRead(request));
    cold File_read_all_begin + large (file: File, buf: Ptr, count: Count, datatype: Datatype)
        => FileAccess::together(file, Io::BeginRead(file));
    cold File_read_all_end(file: File, buf: Ptr, status: Status)
        => FileAccess::alone(Io::EndRead(file, status));
    cold File_read_at_all + large (
        file: File, offset: Long, buf: Ptr, count: Count, datatype: Datatype, status: Status
    ) => FileAccess::together(file, Io::Read(status));
    cold File_iread_at_all + large (
        file: File, offset: Long, buf: Ptr, count: Count, datatype: Datatype, request: Handles
    ) => FileAccess::together(file, Io::StartRead(request));
    cold File_read_at_all_begin + large (
        file: File, offset: Long, buf: Ptr, count: Count, datatype: Datatype
    ) => FileAccess::together(file, Io::BeginRead(file));
    cold File_read_at_all_end(file: File, buf: Ptr, status: Status)
        => FileAccess::alone(Io::EndRead(file, status));
    cold File_read_ordered + large (
        file: File, buf: Ptr, count: Count, datatype: Datatype, status: Status
    ) => FileAccess::together(file, Io::Read(status));
    cold File_read_ordered_begin + large (file: File, buf: Ptr, count: Count, datatype: Datatype)
        => FileAccess::together(file, Io::BeginRead(file));
    cold File_read_ordered_end(file: File, buf: Ptr, status: Status)
        => FileAccess::alone(Io::EndRead(file, status));

    cold File_write + large (file: File, buf: Ptr, count: Count, datatype: Datatype, status: Status)
        => FileAccess::alone(Io::Write(count, datatype));
    cold File_iwrite + large (
        file: File, buf: Ptr, count: Count, datatype: Datatype, request: Handles
    ) => FileAccess::alone(Io::StartWrite(count, datatype, request));
    cold File_write_at + large (
        file: File, offset: Long, buf: Ptr, count: Count, datatype: Datatype, status: Status
    ) => FileAccess::alone(Io::Write(count, datatype));
    cold File_iwrite_at + large (
        file: File, offset: Long, buf: Ptr, count: Count, datatype: Datatype, request: Handles
    ) => FileAccess::alone(Io::StartWrite(count, datatype, request));
    cold File_write_shared + large (
        file: File, buf: Ptr, count: Count, datatype: Datatype, status: Status
    ) => FileAccess::alone(Io::Write(count, datatype));
    cold File_iwrite_shared + large (
        file: File, buf: Ptr, count: Count, datatype: Datatype, request: Handles
    ) => FileAccess::alone(Io::StartWrite(count, datatype, request));
    cold File_write_all + large (
        file: File, buf: Ptr, count: Count, datatype: Datatype, status: Status
    ) => FileAccess::together(file, Io::Write(count, datatype));
    cold File_iwrite_all + large (
        file: File, buf: Ptr, count: Count, datatype: Datatype, request: Handles
    ) => FileAccess::together(file, Io::StartWrite(count, datatype, request));
    cold File_write_all_begin + large (file: File, buf: Ptr, count: Count, datatype: Datatype)
        => FileAccess::together(file, Io::Write(count, datatype));
    cold File_write_all_end(file: File, buf: Ptr, status: Status) => Plain;
    cold File_write_at_all + large (
        file: File, offset: Long, buf: Ptr, count: Count, datatype: Datatype, status: Status
    ) => FileAccess::together(file, Io::Write(count, datatype));
    cold File_iwrite_at_all + large (
        file: File, offset: Long, buf: Ptr, count: Count, datatype: Datatype, request: Handles
    ) => FileAccess::together(file, Io::StartWrite(count, datatype, request));
    cold File_write_at_all_begin + large (
        file: File, offset: Long, buf: Ptr, count: Count, datatype: Datatype
    ) => FileAccess::together(file, Io::Write(count, datatype));
    cold File_write_at_all_end(file: File, buf: Ptr, status: Status) => Plain;
    cold File_write_ordered + large (
        file: File, buf: Ptr, count: Count, datatype: Datatype, status: Status
    ) => FileAccess::together(file, Io::Write(count, datatype));
    cold File_write_ordered_begin + large (file: File, buf: Ptr, count: Count, datatype: Datatype)
        => FileAccess::together(file, Io::Write(count, datatype));
    cold File_write_ordered_end(file: File, buf: Ptr, status: Status) => Plain;
}
