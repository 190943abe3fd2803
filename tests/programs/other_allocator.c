/* An allocator that, like the real ones, does I/O under its lock as it starts. If a hook of that
 * I/O allocates, the process deadlocks. */
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

void *__libc_malloc(size_t size);

static void start(void) {
    char byte;
    int file = open("/proc/self/maps", O_RDONLY);
    if (read(file, &byte, 1) != 1 || close(file) != 0) _exit(99);
}

void *malloc(size_t size) {
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start);
    return __libc_malloc(size);
}
