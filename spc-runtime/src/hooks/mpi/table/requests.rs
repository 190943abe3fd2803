//! Starting and completing requests.

use crate::hooks::mpi::functions;
use crate::hooks::mpi::shapes::Starts;
use crate::hooks::mpi::shapes::completion::{Cancel, Free, One, Start};
use crate::hooks::mpi::shapes::many::{Many, Which};
use crate::mpi::args::*;

functions! {
    hot Start(request: Handles) => Start(1, request);
    hot Startall(count: Int, requests: Handles) => Start(count, requests);
    cold Cancel(request: Handles) => Cancel(request);
    hot Request_free(request: Handles) => Free(request);
    cold Grequest_start(query: Ptr, free: Ptr, cancel: Ptr, state: Ptr, request: Handles)
        => Starts(request);

    hot Wait(request: Handles, status: Status) => One::new(request, None, status);
    hot Waitall(count: Int, requests: Handles, statuses: Status)
        => Many::new(count, requests, Which::All { flag: None }, statuses);
    hot Waitany(count: Int, requests: Handles, index: Ints, status: Status)
        => Many::new(count, requests, Which::Any { index, flag: None }, status);
    hot Waitsome(len: Int, requests: Handles, count: Ints, indices: Ints, statuses: Status)
        => Many::new(len, requests, Which::Some { count, indices, is_poll: false }, statuses);

    hot Test(request: Handles, flag: Ints, status: Status) => One::new(request, Some(flag), status);
    hot Testall(count: Int, requests: Handles, flag: Ints, statuses: Status)
        => Many::new(count, requests, Which::All { flag: Some(flag) }, statuses);
    hot Testany(count: Int, requests: Handles, index: Ints, flag: Ints, status: Status)
        => Many::new(count, requests, Which::Any { index, flag: Some(flag) }, status);
    hot Testsome(len: Int, requests: Handles, count: Ints, indices: Ints, statuses: Status)
        => Many::new(len, requests, Which::Some { count, indices, is_poll: true }, statuses);

    warm Request_get_status(request: Request, flag: Ints, status: Status)
        => One::by_value(request, Some(flag), status);
    cold Request_get_status_all(count: Int, requests: Handles, flag: Ints, statuses: Status)
        => Many::new(count, requests, Which::All { flag: Some(flag) }, statuses);
    cold Request_get_status_any(
        count: Int, requests: Handles, index: Ints, flag: Ints, status: Status
    ) => Many::new(count, requests, Which::Any { index, flag: Some(flag) }, status);
    cold Request_get_status_some(
        len: Int, requests: Handles, count: Ints, indices: Ints, statuses: Status
    ) => Many::new(len, requests, Which::Some { count, indices, is_poll: true }, statuses);
}
