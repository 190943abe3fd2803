//! The OTF2 library, loaded when it is needed, so that `spc-top` runs without it.

use std::ffi::{CStr, OsString, c_char, c_int, c_void};

use anyhow::{Result, anyhow, ensure};

/// Version 3, under its own name and under Debian's.
const NAMES: [&str; 2] = ["libotf2.so.10", "libopen-trace-format2.so.10"];

pub type Handle = *mut c_void;

#[repr(C)]
pub struct FlushCallbacks {
    pub before: extern "C" fn(Handle, u8, u64, Handle, bool) -> u8,
    pub after: Option<extern "C" fn(Handle, u8, u64) -> u64>,
}

#[repr(C)]
pub struct MemoryCallbacks {
    pub allocate: unsafe extern "C" fn(Handle, u8, u64, *mut Handle, u64) -> Handle,
    pub free_all: unsafe extern "C" fn(Handle, u8, u64, *mut Handle, bool),
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        /// Each is `OTF2_<name>`.
        #[allow(non_snake_case, clippy::type_complexity)]
        pub struct Library {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> $result,)*
            _loaded: libloading::Library,
        }

        impl Library {
            #[allow(non_snake_case)]
            fn bind(loaded: libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of the headers of version 3, which the first symbol
                // is new in. The library stays loaded for as long as they can be called.
                unsafe {
                    loaded.get::<Handle>(b"OTF2_GlobalDefWriter_WriteInterComm")?;
                    $(let $name = *loaded.get(concat!("OTF2_", stringify!($name)).as_bytes())?;)*
                    Ok(Self { $($name,)* _loaded: loaded })
                }
            }
        }
    };
}

functions! {
    Error_GetDescription(c_int) -> *const c_char;
    Archive_Open(*const c_char, *const c_char, u8, u64, u64, u8, u8) -> Handle;
    Archive_Close(Handle) -> c_int;
    Archive_SetCreator(Handle, *const c_char) -> c_int;
    Archive_SetFlushCallbacks(Handle, *const FlushCallbacks, Handle) -> c_int;
    Archive_SetMemoryCallbacks(Handle, *const MemoryCallbacks, Handle) -> c_int;
    Archive_SetSerialCollectiveCallbacks(Handle) -> c_int;
    Archive_OpenEvtFiles(Handle) -> c_int;
    Archive_CloseEvtFiles(Handle) -> c_int;
    Archive_GetEvtWriter(Handle, u64) -> Handle;
    Archive_CloseEvtWriter(Handle, Handle) -> c_int;
    Archive_OpenDefFiles(Handle) -> c_int;
    Archive_CloseDefFiles(Handle) -> c_int;
    Archive_GetDefWriter(Handle, u64) -> Handle;
    Archive_CloseDefWriter(Handle, Handle) -> c_int;
    Archive_GetGlobalDefWriter(Handle) -> Handle;
    EvtWriter_GetNumberOfEvents(Handle, *mut u64) -> c_int;
    EvtWriter_Enter(Handle, Handle, u64, u32) -> c_int;
    EvtWriter_Leave(Handle, Handle, u64, u32) -> c_int;
    EvtWriter_MeasurementOnOff(Handle, Handle, u64, u8) -> c_int;
    EvtWriter_MpiSend(Handle, Handle, u64, u32, u32, u32, u64) -> c_int;
    EvtWriter_MpiRecv(Handle, Handle, u64, u32, u32, u32, u64) -> c_int;
    EvtWriter_MpiIrecv(Handle, Handle, u64, u32, u32, u32, u64, u64) -> c_int;
    EvtWriter_MpiIrecvRequest(Handle, Handle, u64, u64) -> c_int;
    EvtWriter_MpiRequestCancelled(Handle, Handle, u64, u64) -> c_int;
    EvtWriter_MpiCollectiveBegin(Handle, Handle, u64) -> c_int;
    EvtWriter_MpiCollectiveEnd(Handle, Handle, u64, u8, u32, u32, u64, u64) -> c_int;
    GlobalDefWriter_WriteClockProperties(Handle, u64, u64, u64, u64) -> c_int;
    GlobalDefWriter_WriteString(Handle, u32, *const c_char) -> c_int;
    GlobalDefWriter_WriteRegion(Handle, u32, u32, u32, u32, u8, u8, u32, u32, u32, u32) -> c_int;
    GlobalDefWriter_WriteSystemTreeNode(Handle, u32, u32, u32, u32) -> c_int;
    GlobalDefWriter_WriteLocationGroup(Handle, u32, u32, u8, u32, u32) -> c_int;
    GlobalDefWriter_WriteLocation(Handle, u64, u32, u8, u64, u32) -> c_int;
    GlobalDefWriter_WriteGroup(Handle, u32, u32, u8, u8, u32, u32, *const u64) -> c_int;
    GlobalDefWriter_WriteComm(Handle, u32, u32, u32, u32, u32) -> c_int;
}

impl Library {
    pub fn load() -> Result<Self> {
        let chosen = spc_layout::settings::value("SPC_OTF2_LIBRARY");
        let mut causes = Vec::new();
        for name in chosen.map_or(NAMES.map(OsString::from).to_vec(), |path| vec![path]) {
            // SAFETY: loading runs the initialisers of a library that the user has installed.
            match unsafe { libloading::Library::new(name) }.and_then(Self::bind) {
                Ok(library) => return Ok(library),
                Err(error) => causes.push(error.to_string()),
            }
        }
        Err(anyhow!(
            "this format needs version 3 of the OTF2 library (on Debian, libopen-trace-format2-10); \
             SPC_OTF2_LIBRARY may give its path: {}",
            causes.join("; ")
        ))
    }

    pub fn check(&self, code: c_int) -> Result<()> {
        // SAFETY: it returns a static string for any code.
        let cause = || unsafe { CStr::from_ptr((self.Error_GetDescription)(code)) };
        ensure!(code == 0, "OTF2: {}", cause().to_string_lossy());
        Ok(())
    }
}

/// Calls a function that returns an error code.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr),*)) => {
        // SAFETY: handles come from the library, which refuses null ones, and are not used once
        // closed. Other pointers are to data that outlives the call or, for callbacks, the archive.
        $library.check(unsafe { ($library.$name)($($argument),*) })
    };
}
pub(super) use call;
