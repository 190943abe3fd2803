/* An application's own counters and sections, shown live by spc-top. For C99 and C++.
 *
 * There is nothing to link, except -ldl before glibc 2.34. Where libspc.so is not preloaded, handles
 * are null and every call does nothing. docs/api.md is the manual. */
#ifndef SPC_H
#define SPC_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct spc_counter_ *spc_counter;
typedef struct spc_section_ *spc_section;

/* Names that end in an underscore are not for applications. */
#define SPC_INLINE_ static inline __attribute__((no_instrument_function))

struct spc_api_ {
    spc_counter (*counter)(const char *, size_t, int32_t, const char *, size_t, const int64_t *, size_t);
    void (*add)(spc_counter, int64_t);
    void (*set)(spc_counter, int64_t);
    void (*observe)(spc_counter, int64_t);
    void (*add_seconds)(spc_counter, double);
    uint64_t (*now)(void);
    void (*add_since)(spc_counter, uint64_t);
    spc_section (*section)(const char *, size_t);
    void (*start)(spc_section);
    void (*stop)(spc_section);
    void (*begin)(const char *, size_t);
    void (*end)(const char *, size_t);
    void (*declare)(double, double);
};

/* Looks a table up once. The cache holds its own address where there is none. */
SPC_INLINE_ const void *spc_table_(const void **cache, const char *symbol) {
    const void *table = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (__builtin_expect(!table, 0)) {
        table = dlsym(NULL /* RTLD_DEFAULT */, symbol);
        if (!table) dlerror(), table = cache;
        __atomic_store_n(cache, table, __ATOMIC_RELAXED);
    }
    return table == cache ? NULL : table;
}

SPC_INLINE_ const struct spc_api_ *spc_(void) {
    static const void *cache;
    return (const struct spc_api_ *)spc_table_(&cache, "spc_api_v1");
}

#define SPC_CALL_(condition, call)                                 \
    do {                                                           \
        const struct spc_api_ *api_ = (condition) ? spc_() : NULL; \
        if (api_) api_->call;                                      \
    } while (0)

SPC_INLINE_ size_t spc_length_(const char *text) { return text ? strlen(text) : 0; }

SPC_INLINE_ spc_counter spc_counter_new_(const char *name, int32_t kind, const char *unit,
                                           const int64_t *edges, size_t count) {
    const struct spc_api_ *api = spc_();
    return api ? api->counter(name, spc_length_(name), kind, unit, spc_length_(unit), edges, count) : NULL;
}

/* Counters. Any thread may make and use one at any time, and the same arguments give the same
 * counter again. A unit is NULL, "bytes" or a word of your own. */

/* Only grows: spc_add. */
SPC_INLINE_ spc_counter spc_sum(const char *name, const char *unit) {
    return spc_counter_new_(name, 0, unit, NULL, 0);
}

/* A level that rises and falls: spc_set, spc_add. */
SPC_INLINE_ spc_counter spc_gauge(const char *name, const char *unit) {
    return spc_counter_new_(name, 1, unit, NULL, 0);
}

/* The highest value so far: spc_observe. */
SPC_INLINE_ spc_counter spc_watermark(const char *name, const char *unit) {
    return spc_counter_new_(name, 2, unit, NULL, 0);
}

/* A sum of times: spc_add_seconds, or spc_timer_start and spc_timer_stop. */
SPC_INLINE_ spc_counter spc_timer(const char *name) { return spc_counter_new_(name, 3, NULL, NULL, 0); }

/* A bin for each inclusive upper edge, ascending, and one for the rest: spc_observe. */
SPC_INLINE_ spc_counter spc_histogram(const char *name, const char *unit, const int64_t *edges,
                                        size_t count) {
    return spc_counter_new_(name, 4, unit, edges, count);
}

SPC_INLINE_ void spc_add(spc_counter counter, int64_t amount) { SPC_CALL_(counter, add(counter, amount)); }
SPC_INLINE_ void spc_set(spc_counter gauge, int64_t level) { SPC_CALL_(gauge, set(gauge, level)); }

SPC_INLINE_ void spc_observe(spc_counter counter, int64_t value) {
    SPC_CALL_(counter, observe(counter, value));
}

SPC_INLINE_ void spc_add_seconds(spc_counter timer, double seconds) {
    SPC_CALL_(timer, add_seconds(timer, seconds));
}

/* Returns what to pass to spc_timer_stop. */
SPC_INLINE_ uint64_t spc_timer_start(spc_counter timer) {
    const struct spc_api_ *api = timer ? spc_() : NULL;
    return api ? api->now() : 0;
}

SPC_INLINE_ void spc_timer_stop(spc_counter timer, uint64_t start) {
    SPC_CALL_(timer, add_since(timer, start));
}

/* Sections. They nest, and each thread has its own. */

SPC_INLINE_ void spc_begin(const char *name) { SPC_CALL_(1, begin(name, spc_length_(name))); }
SPC_INLINE_ void spc_end(const char *name) { SPC_CALL_(1, end(name, spc_length_(name))); }

/* A handle saves looking the name up. */
SPC_INLINE_ spc_section spc_section_named(const char *name) {
    const struct spc_api_ *api = spc_();
    return api ? api->section(name, spc_length_(name)) : NULL;
}

SPC_INLINE_ void spc_start(spc_section section) { SPC_CALL_(section, start(section)); }
SPC_INLINE_ void spc_stop(spc_section section) { SPC_CALL_(section, stop(section)); }

/* Adds work to the thread's innermost section. */
SPC_INLINE_ void spc_declare(double flops, double bytes) { SPC_CALL_(1, declare(flops, bytes)); }

#ifdef __cplusplus
}

extern "C++" {
#include <string>

namespace spc {
/* Keeps a section open for as long as it exists. */
class Scope {
  public:
    explicit Scope(spc_section section) : section_(section) { spc_start(section_); }
    explicit Scope(const char *name) : Scope(spc_section_named(name)) {}
    explicit Scope(const std::string &name) : Scope(name.c_str()) {}
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() { spc_stop(section_); }

  private:
    spc_section section_;
};
} // namespace spc
}
#endif

#endif
