//! File accesses. Writes count as bytes sent. Reads count as bytes received, by their status, since
//! the file may end early.

use spc_layout::records::WaitRow;

use super::{Call, Shape};
use crate::mpi::abi::SUCCESS;
use crate::mpi::args::{Count, Datatype, File, Handles, Status};
use crate::mpi::communicators::Object;
use crate::mpi::requests::Work;

#[derive(Clone, Copy)]
pub enum Io {
    Write(Count, Datatype),
    StartWrite(Count, Datatype, Handles),
    Read(Status),
    StartRead(Handles),
    /// The halves of a split read, whose bytes go to the first.
    BeginRead(File),
    EndRead(File, Status),
}

pub struct FileAccess {
    /// Set if the access is collective.
    together: Option<File>,
    io: Io,
    wait: WaitRow<u64>,
}

impl FileAccess {
    pub fn alone(io: Io) -> Self {
        Self { together: None, io, wait: WaitRow::OTHER }
    }

    pub fn together(file: File, io: Io) -> Self {
        Self { together: Some(file), ..Self::alone(io) }
    }
}

impl Shape for FileAccess {
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        match self.together {
            Some(file) => self.wait = call.enter_collective(Object::File(file)),
            None => call.wait_for(self.wait),
        }
        let (Io::Read(status) | Io::EndRead(_, status)) = &mut self.io else { return None };
        // A library may leave the status of an empty read alone.
        call.spare_status.clear();
        call.need(status)
    }

    fn after(&mut self, call: &mut Call, code: i32) {
        if code != SUCCESS {
            return;
        }
        if let Io::StartWrite(.., request) = self.io {
            call.posted(request, self.wait);
        }
        match (self.io, call.counted()) {
            (Io::StartRead(request), account) => {
                let request = call.state.abi.handle_at(request, 0);
                call.state.posted(request, Work::ReadFile, Some(self.wait), account);
            }
            (Io::BeginRead(file), account) => {
                if let Some(file) = call.state.known(Object::File(file)) {
                    file.split_read = account;
                }
            }
            (Io::EndRead(file, status), _) => {
                if let Some(account) =
                    call.state.known(Object::File(file)).and_then(|file| file.split_read.take())
                {
                    call.state.read_file(account, status);
                }
            }
            (Io::Read(status), Some(account)) => call.state.read_file(account, status),
            (Io::Write(count, datatype) | Io::StartWrite(count, datatype, _), Some(account)) => {
                let bytes = call.state.bytes(count, datatype);
                account.add_size(bytes);
                account.add_bytes(bytes, 0, true);
            }
            (_, None) => {}
        }
    }

    fn moves_data(&self) -> bool {
        true
    }
}
