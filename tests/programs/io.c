/* Does I/O, and writes its own books of it to the file "books": a name, calls and bytes a line. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "plain.h"

static int books;
/* The compiler cannot know these, so fortified builds call the checking forms. */
static volatile int seven = 7, for_reading = O_RDONLY;
static const char *volatile word = "word";

static void book(const char *name, long calls, long bytes) {
    char line[80];
    syscall(SYS_write, books, line, sprintf(line, "%s %ld %ld\n", name, calls, bytes));
}

/* Makes a call, which is known to move this many bytes. */
#define DO(bytes, name, ...) (book(#name, 1, bytes), name(__VA_ARGS__))

static void posix(void) {
    char data[100] = "";
    struct iovec parts[] = {{data, 3}, {data, 8}};
    struct stat status;
    int waiting;
    umask(0);
    CHECK(!DO(0, close, DO(0, creat, "empty", 0600)));
    int file = DO(0, open, "data", O_RDWR | O_CREAT | O_TRUNC, 0641);
    CHECK(!fstat(file, &status) && (status.st_mode & 0777) == 0641);
    CHECK(DO(100, write, file, data, 100) == 100 && DO(9, pwrite, file, data, 9, 1) == 9);
    CHECK(DO(11, writev, file, parts, 2) == 11 && DO(3, pwritev, file, parts, 1, 0) == 3);
    CHECK(DO(0, lseek, file, 107, SEEK_SET) == 107 && DO(4, read, file, data, seven) == 4);
    CHECK(DO(7, pread, file, data, seven, 0) == 7 && DO(11, preadv, file, parts, 2, 0) == 11);
    CHECK(DO(0, readv, file, parts, 2) == 0 && !DO(0, fsync, file) && !DO(0, fdatasync, file));
    CHECK(!DO(0, ftruncate, file, 5) && !DO(0, truncate, "data", 200) && !DO(0, flock, file, LOCK_SH));
    CHECK(DO(0, fcntl, file, F_DUPFD, 50) == 50);
    CHECK(!DO(0, ioctl, file, FIONREAD, &waiting) && waiting == 89);
    CHECK(DO(0, open, "absent", for_reading) == -1 && errno == ENOENT);
    CHECK(DO(0, write, -1, data, 5) == -1 && errno == EBADF);
    CHECK(DO(0, openat, AT_FDCWD, "data", for_reading) > 0 && errno == EBADF);
}

static int print_list(FILE *file, const char *format, ...) {
    va_list list;
    va_start(list, format);
    int bytes = DO(2, vfprintf, file, format, list);
    va_end(list);
    return bytes;
}

static void stdio(void) {
    char data[100] = "", *line = NULL;
    const char *expected = "1 2 3 4 5 6 7 word 1 2 3 4 5 6 7 8 9 10\n";
    size_t room;
    fpos_t place;
    FILE *file = DO(0, fopen, "text", "w+");
    DO(40, fprintf, file, "%d %d %d %d %d %d %d %s %g %g %g %g %g %g %g %g %g %Lg\n", 1, 2, 3, 4, 5, 6, 7,
       word, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.L);
    CHECK(DO(4, fputs, word, file) >= 0 && print_list(file, "%d\n", seven) == 2);
    CHECK(DO(21, fwrite, data, 3, seven, file) == 7 && DO(1, fputc, 255, file) == 255);
    CHECK(DO(1, putc, 'b', file) == 'b' && !DO(0, fflush, file) && DO(0, ftell, file) == 69);
    DO(0, rewind, file);
    CHECK(DO(40, fgets, data, seven * 10, file) && !strcmp(data, expected));
    CHECK(DO(6, getline, &line, &room, file) == 6 && !DO(0, fgetpos, file, &place));
    CHECK(DO(14, fread, data, 2, seven, file) == 7 && !DO(0, fsetpos, file, &place));
    CHECK(!DO(0, fseek, file, -2, SEEK_END) && DO(1, fgetc, file) == 255);
    CHECK(DO(1, getc, file) == 'b' && DO(0, getc, file) == EOF && DO(0, ungetc, 'c', file) == 'c');
    CHECK(!DO(0, fclose, DO(0, freopen, "text", "r", file)) && DO(0, fdopen, 0, "r"));
    CHECK(DO(5, puts, word) > 0 && DO(9, printf, "%s %.1f\n", word, 0.5) == 9);
}

static int sink;
static volatile long handled;

static void *write_often(void *unused) {
    for (int i = 0; i < 50000; i++) CHECK(write(sink, "abc", 3) == 3);
    return unused;
}

static void *wait_for_input(void *ends) {
    char byte;
    return (void *)read(*(int *)ends, &byte, 1);
}

static void handle(int number) { handled += write(sink, "a", 1); }

static void concurrent(void) {
    pthread_t ids[8];
    int ends[2], status;
    void *result;
    sink = DO(0, open, "/dev/null", O_WRONLY);
    signal(SIGALRM, handle);
    ualarm(50, 50);
    write_often(NULL);
    ualarm(0, 0);
    for (int i = 0; i < 8; i++) pthread_create(&ids[i], NULL, write_often, NULL);
    for (int i = 0; i < 8; i++) pthread_join(ids[i], NULL);
    book("write", 9 * 50000 + handled, 27 * 50000 + handled);

    if (!vfork()) _exit(write(sink, "child", 5) != 5);
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(!pipe(ends) && !pthread_create(ids, NULL, wait_for_input, ends) && !pthread_cancel(*ids));
    CHECK(!pthread_join(*ids, &result) && result == PTHREAD_CANCELED);

    /* The first use of a hook must leave the loader's message alone. */
    CHECK(!dlopen("/absent.so", RTLD_NOW) && DO(0, fsync, -1) == -1 && dlerror());
}

#ifdef WITH_MPI
#include <mpi.h>

static void rank(void) {
    MPI_File file;
    static char data[1 << 20];
    sink = DO(0, open, "/dev/null", O_WRONLY);
    DO(5, write, sink, data, 5);
    MPI_Init(NULL, NULL);
    MPI_Bcast(data, sizeof data, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_File_open(MPI_COMM_WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write(file, data, 100, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    DO(6, write, sink, data, 6);
    syscall(SYS_write, 1, "go\n", 3);
    while (access("go", F_OK)) usleep(5000);
    MPI_Finalize();
}
#endif

int main(int argc, char **argv) {
    books = syscall(SYS_openat, AT_FDCWD, "books", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    CASE(posix);
    CASE(stdio);
    CASE(concurrent);
#ifdef WITH_MPI
    CASE(rank);
#endif
}
