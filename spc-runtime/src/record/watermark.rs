//! The built-in watermarks.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use spc_layout::classic as at;

use super::classic;

/// The positions of a level and of its highest value, in the classic block.
#[derive(Clone, Copy)]
pub struct Watermark {
    pub level: usize,
    pub highest: usize,
    /// The highest level since someone last lowered this. It lets MPI_T handles have watermarks of
    /// their own, at no cost to the hot path.
    pub recent: &'static AtomicU64,
}

macro_rules! watermark {
    ($level:expr, $highest:expr) => {{
        static RECENT: AtomicU64 = AtomicU64::new(0);
        Watermark { level: $level, highest: $highest, recent: &RECENT }
    }};
}

pub const POSTED_RECEIVES: Watermark = watermark!(at::POSTED_RECEIVES, at::MAX_POSTED_RECEIVES);
pub const MESSAGE_SIZE: Watermark = watermark!(at::LAST_MESSAGE_SIZE, at::MAX_MESSAGE_SIZE);
pub const CALL_TIME: Watermark = watermark!(at::LAST_CALL_TIME, at::MAX_CALL_TIME);

impl Watermark {
    #[inline(always)]
    pub fn level(self) -> u64 {
        classic(self.level).get()
    }

    #[inline(always)]
    pub fn set(self, level: u64) {
        classic(self.level).set(level);
        if level > self.recent.load(Relaxed) {
            crate::sys::rarely();
            self.recent.store(level, Relaxed);
            classic(self.highest).set(classic(self.highest).get().max(level));
        }
    }

    #[inline(always)]
    pub fn lower(self) {
        classic(self.level).add(u64::MAX);
    }
}
