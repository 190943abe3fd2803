/* classic_reader TAG: reads its own counters as strictly as the readers written for Open MPI do,
 * by line numbers, with lines of 126 characters and a mapping of 8192 bytes.
 *
 * Rank 0 sends rank 1 three small messages and a large one. Each rank then writes what it sees to
 * classic.RANK: a line a counter, with its name and value, then its rules and bins if it has any. */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>

#include "common.h"

enum { BLOCK_BYTES = 8192 };
static FILE *xml;

static char *next_line(void) {
    static char line[128];
    CHECK(fgets(line, sizeof line, xml) && strchr(line, '\n'));
    return line;
}

/* The text of the next line, which must be this element. */
static char *element(const char *name) {
    char *tag = strchr(next_line(), '<');
    CHECK(tag && !strncmp(tag + 1, name, strlen(name)));
    char *text = strchr(tag, '>') + 1;
    text[strcspn(text, "<\n")] = 0;
    return text;
}

static void print_counter(FILE *out, const char *block, int index) {
    element("counter");
    fprintf(out, "%s", element("name"));
    int value = atoi(element("value_offset"));
    int rules = atoi(element("rules_offset")), bins = atoi(element("bin_offset"));
    element("/counter");
    CHECK(value == 8 * index && value < BLOCK_BYTES);
    fprintf(out, " %ld", *(const int64_t *)(block + value));
    if (rules == -1) {
        CHECK(bins == -1);
    } else {
        const int32_t *rule = (const int32_t *)(block + rules);
        CHECK(rules + 4 * rule[0] <= BLOCK_BYTES && bins + 8 * rule[0] <= BLOCK_BYTES);
        CHECK(bins % 8 == 0);
        for (int i = 0; i < rule[0]; i++) fprintf(out, " %d", rule[i]);
        for (int i = 0; i < rule[0]; i++) fprintf(out, " %ld", ((const int64_t *)(block + bins))[i]);
    }
    fprintf(out, "\n");
}

int main(int argc, char **argv) {
    MPI_Init(NULL, NULL);
    int rank = rank_in(WORLD);
    char host[128], path[512];
    gethostname(host, sizeof host);
    host[strcspn(host, ".")] = 0;
    snprintf(path, sizeof path, "%s/spc_data.%s.%s.%d.xml", getenv("SPC_DIR"), host, argv[1], rank);
    CHECK((xml = fopen(path, "r")));

    element("?xml");
    element("SPC");
    int data = open(element("filename"), O_RDONLY);
    const char *block = mmap(NULL, BLOCK_BYTES, PROT_READ, MAP_SHARED, data, 0);
    CHECK(block != MAP_FAILED);
    CHECK(atol(element("file_size")) == lseek(data, 0, SEEK_END));
    int counters = atoi(element("num_counters"));
    CHECK(atoi(element("freq_mhz")) > 0);
    /* Closing a descriptor of the file must not release the rank's lock. */
    close(data);

    static char message[20000];
    for (int i = 0; i < 4; i++) {
        int bytes = i < 3 ? 100 : sizeof message;
        if (rank == 0) MPI_Send(message, bytes, MPI_BYTE, 1, 0, WORLD);
        if (rank == 1) MPI_Recv(message, sizeof message, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }

    snprintf(path, sizeof path, "classic.%d", rank);
    FILE *out = fopen(path, "w");
    for (int index = 0; index < counters; index++) print_counter(out, block, index);
    CHECK(!strstr(next_line(), "<counter>"));
    fclose(out);
    gate("go");
    MPI_Finalize();
    return 0;
}
