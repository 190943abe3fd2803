//! The hooked functions. Large-file, fortified and unlocked forms count as the plain one.

use super::{Bytes, hooks};
use crate::hooks::ours;
use crate::lifecycle::summary;

hooks! {
    open, Bytes::None => open open64 __open_2 __open64_2;
    openat, Bytes::None => openat openat64 __openat_2 __openat64_2;
    creat, Bytes::None => creat creat64;
    close, Bytes::None, before_close => close;
    read, Bytes::Returned => read __read_chk;
    write, Bytes::Returned => write;
    pread, Bytes::Returned => pread pread64 __pread_chk __pread64_chk;
    pwrite, Bytes::Returned => pwrite pwrite64;
    readv, Bytes::Returned => readv;
    writev, Bytes::Returned => writev;
    preadv, Bytes::Returned => preadv preadv64 preadv2 preadv64v2;
    pwritev, Bytes::Returned => pwritev pwritev64 pwritev2 pwritev64v2;
    lseek, Bytes::None => lseek lseek64;
    fsync, Bytes::None => fsync;
    fdatasync, Bytes::None => fdatasync;
    truncate, Bytes::None => truncate truncate64;
    ftruncate, Bytes::None => ftruncate ftruncate64;
    fcntl, Bytes::None => fcntl fcntl64;
    flock, Bytes::None => flock;
    ioctl, Bytes::None => ioctl;

    fopen, Bytes::None => fopen fopen64;
    fdopen, Bytes::None => fdopen;
    freopen, Bytes::None => freopen freopen64;
    fclose, Bytes::None, before_fclose => fclose;
    fflush, Bytes::None => fflush fflush_unlocked;
    fread, Bytes::Items(1) => fread fread_unlocked;
    fread, Bytes::Items(2) => __fread_chk __fread_unlocked_chk;
    fwrite, Bytes::Items(1) => fwrite fwrite_unlocked;
    fseek, Bytes::None => fseek fseeko fseeko64;
    ftell, Bytes::None => ftell ftello ftello64;
    fgetpos, Bytes::None => fgetpos fgetpos64;
    fsetpos, Bytes::None => fsetpos fsetpos64;
    rewind, Bytes::None => rewind;
    fgets, Bytes::Line => fgets fgets_unlocked __fgets_chk __fgets_unlocked_chk;
    getline, Bytes::Returned => getline getdelim __getdelim;
    fputs, Bytes::Text(0) => fputs fputs_unlocked;
    puts, Bytes::Text(1) => puts;
    vprintf, Bytes::Printed => vprintf __vprintf_chk;
    vfprintf, Bytes::Printed => vfprintf __vfprintf_chk;
    fgetc, Bytes::Character => fgetc;
    getc, Bytes::Character => getc _IO_getc;
    getchar, Bytes::Character => getchar;
    ungetc, Bytes::None => ungetc;
    fputc, Bytes::Character => fputc;
    putc, Bytes::Character => putc _IO_putc;
    putchar, Bytes::Character => putchar;
}

fn before_close(descriptor: usize) {
    if descriptor as i32 == libc::STDERR_FILENO {
        ours(summary::stderr_is_gone);
    }
}

fn before_fclose(stream: usize) {
    unsafe extern "C" {
        static mut stderr: usize;
    }
    // SAFETY: it is the C library's pointer, and is only compared.
    if stream == unsafe { stderr } {
        ours(summary::before_stderr_is_closed);
    }
}
