/* Calls every MPI-IO function that touches a file, on two ranks, and keeps books. */
#include "books.h"

enum { ROOM = 64, FILE_BYTES = 1 << 14 };
static int data[ROOM];
static MPI_File file;
static MPI_Request request;
static MPI_Status status;

#define DATA(n) data, n, MPI_INT
#define WAIT CALL(Wait, &request, MPI_STATUS_IGNORE)

/* Every access in one direction: `sent` and `received` are the bytes of one element. */
#define ACCESSES(verb, sent, received)                                                     \
    do {                                                                                   \
        CALL(File_seek, file, 0, MPI_SEEK_SET);                                            \
        CALL(File_seek_shared, file, 0, MPI_SEEK_SET);                                     \
        BIG(File_##verb, sent, received, file, DATA(1), &status);                          \
        BIG(File_##verb##_all, 2 * sent, 2 * received, file, DATA(2), MPI_STATUS_IGNORE);  \
        BIG(File_##verb##_at, 3 * sent, 3 * received, file, 8, DATA(3), MPI_STATUS_IGNORE); \
        BIG(File_##verb##_at_all, 4 * sent, 4 * received, file, 8, DATA(4), &status);      \
        BIG(File_##verb##_shared, 5 * sent, 5 * received, file, DATA(5), &status);         \
        BIG(File_##verb##_ordered, 6 * sent, 6 * received, file, DATA(6), &status);        \
        BIG(File_i##verb, 7 * sent, 7 * received, file, DATA(7), &request);                \
        WAIT;                                                                              \
        BIG(File_i##verb##_all, 8 * sent, 8 * received, file, DATA(8), &request);          \
        WAIT;                                                                              \
        BIG(File_i##verb##_at, 9 * sent, 9 * received, file, 8, DATA(9), &request);        \
        WAIT;                                                                              \
        BIG(File_i##verb##_at_all, 10 * sent, 10 * received, file, 8, DATA(10), &request); \
        WAIT;                                                                              \
        BIG(File_i##verb##_shared, 11 * sent, 11 * received, file, DATA(11), &request);    \
        WAIT;                                                                              \
        BIG(File_##verb##_all_begin, 12 * sent, 12 * received, file, DATA(12));            \
        CALL(File_##verb##_all_end, file, data, &status);                                  \
        BIG(File_##verb##_at_all_begin, 13 * sent, 13 * received, file, 8, DATA(13));      \
        CALL(File_##verb##_at_all_end, file, data, &status);                               \
        BIG(File_##verb##_ordered_begin, 14 * sent, 14 * received, file, DATA(14));        \
        CALL(File_##verb##_ordered_end, file, data, &status);                              \
    } while (0)

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = rank_in(WORLD);
    CALL(File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    CALL(File_preallocate, file, FILE_BYTES / 2);
    CALL(File_set_size, file, FILE_BYTES);
    MPI_Offset size;
    MPI_Info info;
    MPI_Info_create(&info);
    CALL(File_get_size, file, &size);
    CALL(File_set_info, file, info);
    CALL(File_set_view, file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    CALL(File_set_atomicity, file, 0);
    ACCESSES(write, INT, 0);
    CALL(File_sync, file);
    CALL(Barrier, WORLD);
    ACCESSES(read, 0, INT);
    /* The file ends before the buffer is full. */
    BIG(File_read_at, 0, 2 * INT, file, FILE_BYTES - 2 * INT, DATA(ROOM), MPI_STATUS_IGNORE);
    CALL(File_close, &file);
    CALL(Barrier, WORLD);
    if (rank == 0) CALL(File_delete, "data", MPI_INFO_NULL);
    save_books(rank);
    MPI_Finalize();
    return 0;
}
