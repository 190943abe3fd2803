//! The rows of a data file. Each is declared once, and that gives the writer's struct of
//! [`Word`](crate::word::Word)s, the reader's struct of integers and the descriptor's field list.
//!
//! A later version may add fields at the end of a row; readers take the stride from the file.

mod application;
mod header;
mod thread;
mod totals;

pub use application::{EventRow, IoRow, MAX_EVENTS, SectionRow, ValueRow, stopwatch};
pub use header::{Header, Phase, TableEntry};
pub use thread::{Activity, CallId, ThreadRow, WaitKind, WaitRow};
pub use totals::{
    CommunicatorRow, FunctionRow, HistogramKind, HistogramRow, LinkRow, ModuleRow, PeerRow,
    SiteRow, TextRow,
};

/// In a field that holds a rank or an index: there is none.
pub const NONE: u64 = u32::MAX as u64;

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    /// `int`, `cycles`, `stopwatch`, `text` or `float`.
    pub kind: &'static str,
    pub words: usize,
}

/// A row as a reader holds it.
pub trait Record: Sized {
    const FIELDS: &[Field];

    /// Fields that lie beyond `words` are zero.
    fn decode(words: &[u64]) -> Self;
}

macro_rules! record {
    (@type $word:ty) => { $word };
    (@type $word:ty, $len:expr) => { [$word; $len] };
    (@words) => { 1 };
    (@words $len:expr) => { $len };
    (@take $next:ident) => { $next() };
    (@take $next:ident, $len:expr) => { std::array::from_fn(|_| $next()) };
    ($(#[$doc:meta])* $name:ident {
        $($(#[$field_doc:meta])* $field:ident: $kind:ident $([$len:expr])?,)*
    }) => {
        $(#[$doc])*
        #[repr(C)]
        pub struct $name<W = $crate::word::Word> {
            $($(#[$field_doc])* pub $field: record!(@type W $(, $len)?),)*
        }

        impl $crate::records::Record for $name<u64> {
            const FIELDS: &[$crate::records::Field] = &[$($crate::records::Field {
                name: stringify!($field),
                kind: stringify!($kind),
                words: record!(@words $($len)?),
            },)*];

            fn decode(words: &[u64]) -> Self {
                let mut words = words.iter();
                let mut next = || words.next().copied().unwrap_or(0);
                Self { $($field: record!(@take next $(, $len)?),)* }
            }
        }
    };
}
use record;
