//! `libspc.so`, the library that is preloaded into each rank.
