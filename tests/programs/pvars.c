/* pvars CASE: checks spc's pvars against the standard and against what it does itself. Every case
 * starts before MPI_Init, with the tool interface not initialised. */
#include "pvars.h"

#define SEND "runtime_spc_OMPI_SPC_SEND"

static char buffer[20000];

static void send_to_self(int bytes) {
    static char received[sizeof buffer];
    MPI_Request request;
    MPI_Irecv(received, bytes, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Lists the pvars and the categories with their members, and checks that lookups agree. */
static void list_all(const char *file) {
    FILE *out = fopen(file, "w");
    int count, found, members[4096];
    Info info;
    OK(MPI_T_pvar_get_num(&count));
    for (int index = 0; index < count; index++) {
        if (get_info(index, &info) != MPI_SUCCESS) continue;
        fprintf(out, "pvar %d %s\n", index, info.name);
        OK(MPI_T_pvar_get_index(info.name, info.class, &found));
        CHECK(found == index);
    }
    OK(MPI_T_category_get_num(&count));
    for (int index = 0; index < count; index++) {
        char name[256], child[256];
        int len = sizeof name, none = 0, cvars, pvars, children, other;
        if (MPI_T_category_get_info(index, name, &len, NULL, &none, &cvars, &pvars, &children)) continue;
        fprintf(out, "category %d %s %d", index, name, cvars);
        if (MPI_T_category_get_index(name, &found) == MPI_SUCCESS) CHECK(found == index);
        OK(MPI_T_category_get_cvars(index, cvars, members));
        OK(MPI_T_category_get_pvars(index, pvars, members));
        for (int i = 0; i < pvars; i++)
            if (get_info(members[i], &info) == MPI_SUCCESS) fprintf(out, " %s", info.name);
        OK(MPI_T_category_get_categories(index, children, members));
        for (int i = 0; i < children; i++) {
            len = sizeof child, none = 0;
            if (!MPI_T_category_get_info(members[i], child, &len, NULL, &none, &other, &other, &other))
                fprintf(out, " %s", child);
        }
        fprintf(out, "\n");
    }
    fclose(out);
}

static void listing(void) {
    start_tools();
    list_all("before");
    MPI_Init(NULL, NULL);
    list_all("after");
}

static void descriptions(void) {
    const struct {
        const char *name;
        int class;
    } expected[] = {
        {SEND, MPI_T_PVAR_CLASS_COUNTER},
        {"runtime_spc_OMPI_SPC_BYTES_SENT_USER", MPI_T_PVAR_CLASS_AGGREGATE},
        {"runtime_spc_SPC_SEND_TIME", MPI_T_PVAR_CLASS_TIMER},
        {"runtime_spc_SPC_POSTED_RECEIVES", MPI_T_PVAR_CLASS_LEVEL},
        {"runtime_spc_SPC_MAX_MESSAGE_SIZE", MPI_T_PVAR_CLASS_HIGHWATERMARK},
    };
    MPI_Init(NULL, NULL);
    start_tools();
    for (int i = 0; i < 5; i++) {
        Info info;
        OK(get_info(index_of(expected[i].name), &info));
        CHECK(info.class == expected[i].class && info.type == MPI_UNSIGNED_LONG_LONG);
        CHECK(info.bind == MPI_T_BIND_NO_OBJECT && info.enumeration == MPI_T_ENUM_NULL);
        CHECK(info.verbosity == MPI_T_VERBOSITY_USER_BASIC && !info.continuous);
        CHECK(info.read_only == (info.class == MPI_T_PVAR_CLASS_LEVEL) && info.description[0]);
    }

    char name[] = "##########";
    int index = index_of(SEND), len = 0;
#define ASK(name, len) OK(MPI_T_pvar_get_info(index, name, len, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0))
    ASK(name, &len);
    CHECK(len == sizeof SEND && name[0] == '#');
    len = 5;
    ASK(NULL, &len);
    CHECK(len == sizeof SEND);
    len = 5;
    ASK(name, &len);
    CHECK(len == 5 && !strcmp(name, "runt") && name[5] == '#');
    ASK(name, NULL);

    Pvar file = watch("OMPI_SPC_XML_FILE");
    char *path = malloc(file.count);
    Info info;
    OK(get_info(index_of("runtime_spc_OMPI_SPC_XML_FILE"), &info));
    OK(MPI_T_pvar_read(file.session, file.handle, path));
    CHECK(info.type == MPI_CHAR && strlen(path) + 1 == (size_t)file.count);
    CHECK(strstr(path, ".0.xml") && access(path, R_OK) == 0);
}

static void errors(void) {
    int count, index;
    Info info;
    Value value;
    CHECK(MPI_T_pvar_get_num(&count) == MPI_T_ERR_NOT_INITIALIZED);
    start_tools();
    start_tools();
    MPI_Init(NULL, NULL);
    OK(MPI_T_pvar_get_num(&count));
    CHECK(get_info(count, &info) == MPI_T_ERR_INVALID_INDEX);
    CHECK(get_info(-1, &info) == MPI_T_ERR_INVALID_INDEX);
    CHECK(MPI_T_pvar_get_num(NULL) == MPI_T_ERR_INVALID);
    CHECK(MPI_T_pvar_get_index(SEND, MPI_T_PVAR_CLASS_TIMER, &index) == MPI_T_ERR_INVALID_NAME);
    CHECK(MPI_T_pvar_get_index(SEND "S", MPI_T_PVAR_CLASS_COUNTER, &index) == MPI_T_ERR_INVALID_NAME);

    Pvar sends = watch("OMPI_SPC_SEND"), level = watch("SPC_POSTED_RECEIVES"), freed = sends;
    CHECK(MPI_T_pvar_read(level.session, sends.handle, &value) == MPI_T_ERR_INVALID_HANDLE);
    CHECK(MPI_T_pvar_read(MPI_T_PVAR_SESSION_NULL, sends.handle, &value) == MPI_T_ERR_INVALID_SESSION);
    CHECK(MPI_T_pvar_read(sends.session, MPI_T_PVAR_ALL_HANDLES, &value) == MPI_T_ERR_INVALID_HANDLE);
    CHECK(MPI_T_pvar_reset(level.session, level.handle) == MPI_T_ERR_PVAR_NO_WRITE);
    CHECK(MPI_T_pvar_write(level.session, level.handle, &value) == MPI_T_ERR_PVAR_NO_WRITE);
    OK(MPI_T_pvar_reset(level.session, MPI_T_PVAR_ALL_HANDLES));
    OK(MPI_T_pvar_handle_free(sends.session, &sends.handle));
    CHECK(sends.handle == MPI_T_PVAR_HANDLE_NULL);
    CHECK(MPI_T_pvar_read(freed.session, freed.handle, &value) == MPI_T_ERR_INVALID_HANDLE);
    OK(MPI_T_pvar_session_free(&sends.session));
    CHECK(sends.session == MPI_T_PVAR_SESSION_NULL);

    OK(MPI_T_finalize());
    CHECK(value_of(level) == 0);
    OK(MPI_T_finalize());
    CHECK(MPI_T_pvar_read(level.session, level.handle, &value) == MPI_T_ERR_NOT_INITIALIZED);
}

/* Makes 7 sends. */
static void sums(void) {
    start_tools();
    Pvar early = watch("OMPI_SPC_SEND");
    MPI_Init(NULL, NULL);
    send_to_self(1);
    Pvar late = watch("OMPI_SPC_SEND"), sizes = watch("OMPI_SPC_P2P_MESSAGE_SIZE");
    send_to_self(12288);
    send_to_self(12289);
    CHECK(value_of(early) == 3 && value_of(late) == 2);

    Value value, bins[2];
    OK(MPI_T_pvar_readreset(late.session, late.handle, &value));
    CHECK(value == 2 && value_of(late) == 0 && value_of(early) == 3);
    OK(MPI_T_pvar_stop(early.session, early.handle));
    send_to_self(1);
    OK(MPI_T_pvar_start(early.session, MPI_T_PVAR_ALL_HANDLES));
    OK(MPI_T_pvar_stop(late.session, MPI_T_PVAR_ALL_HANDLES));
    send_to_self(1);
    CHECK(value_of(early) == 4 && value_of(late) == 1);
    OK(MPI_T_pvar_reset(early.session, MPI_T_PVAR_ALL_HANDLES));
    send_to_self(1);
    CHECK(value_of(early) == 1 && value_of(late) == 1);
    value = 100;
    OK(MPI_T_pvar_write(early.session, early.handle, &value));
    send_to_self(1);
    CHECK(value_of(early) == 101);
    OK(MPI_T_pvar_read(sizes.session, sizes.handle, bins));
    CHECK(sizes.count == 2 && bins[0] == 5 && bins[1] == 1);
}

static void watermarks(void) {
    MPI_Init(NULL, NULL);
    start_tools();
    send_to_self(9000);
    send_to_self(10);
    Pvar a = watch("SPC_MAX_MESSAGE_SIZE"), b = watch("SPC_MAX_MESSAGE_SIZE");
    send_to_self(500);
    send_to_self(20);
    CHECK(value_of(a) == 500);
    CHECK(value_of(a) == 20);
    send_to_self(300);
    send_to_self(30);
    CHECK(value_of(a) == 300 && value_of(b) == 500);
    OK(MPI_T_pvar_stop(b.session, b.handle));
    send_to_self(700);
    send_to_self(5);
    OK(MPI_T_pvar_start(b.session, b.handle));
    CHECK(value_of(b) == 30 && value_of(a) == 700);
}

/* Prints the microseconds of a barrier that takes a while. */
static void timer(void) {
    MPI_Init(NULL, NULL);
    start_tools();
    Pvar time = watch("SPC_BARRIER_TIME");
    if (rank_in(WORLD) == 1) usleep(50000);
    MPI_Barrier(WORLD);
    if (rank_in(WORLD) == 0) printf("%llu\n", value_of(time));
}

#ifdef OPEN_MPI
/* One of Open MPI's own, in a session with one of ours. */
static void mixed(void) {
    MPI_Init(NULL, NULL);
    start_tools();
    Pvar ours = watch("OMPI_SPC_SEND"), queue = ours;
    MPI_Comm self = MPI_COMM_SELF;
    unsigned length;
    int index = index_of("pml_ob1_unexpected_msgq_length");
    OK(MPI_T_pvar_handle_alloc(ours.session, index, &self, &queue.handle, &queue.count));
    for (int i = 0; i < 3; i++) MPI_Send(buffer, 1, MPI_BYTE, 0, 0, self);
    OK(MPI_T_pvar_read(queue.session, queue.handle, &length));
    CHECK(length == 3 && value_of(ours) == 3);
    CHECK(MPI_T_pvar_stop(queue.session, queue.handle) == MPI_T_ERR_PVAR_NO_STARTSTOP);
    for (int i = 0; i < 3; i++) MPI_Recv(buffer, 1, MPI_BYTE, 0, 0, self, MPI_STATUS_IGNORE);
    OK(MPI_T_pvar_handle_free(queue.session, &queue.handle));
}
#endif

/* Prints all that a program can see of its thread level and of the tool interface's state. */
static void thread_level(void) {
    int provided, queried, count, tools = -1;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Query_thread(&queried);
    printf("%d %d %s", provided, queried, getenv("OMPI_MCA_mpi_spc_attach") ?: "unset");
    OK(MPI_T_init_thread(MPI_THREAD_FUNNELED, &tools));
    MPI_Query_thread(&queried);
    send_to_self(1);
    OK(MPI_T_pvar_get_num(&count));
    printf(" %d %d %d\n", tools, queried, MPI_T_finalize());
    send_to_self(1);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    CASE(listing);
    CASE(descriptions);
    CASE(errors);
    CASE(sums);
    CASE(watermarks);
    CASE(timer);
    CASE(thread_level);
#ifdef OPEN_MPI
    CASE(mixed);
#endif
    return MPI_Finalize();
}
