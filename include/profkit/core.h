/* Errors, inputs and outputs: what every operation shares. Include <profkit.h>. */
#ifndef PROFKIT_CORE_H
#define PROFKIT_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A DLL exports the names that start with pk_, and its functions need no mark to be imported. */
#if defined(__GNUC__) && !defined(_WIN32)
#define PK_VISIBLE __attribute__((visibility("default")))
#else
#define PK_VISIBLE
#endif
#ifdef __cplusplus
#define PK_API extern "C" PK_VISIBLE
#else
#define PK_API PK_VISIBLE
#endif

#define PK_VERSION "0.2.0"

/* Starts an options struct in C: pk_x_options options = PK_OPTIONS(pk_x_options, .flag = true); */
#define PK_OPTIONS(type, ...) {.size = sizeof(type), __VA_ARGS__}

/* The version of the library in use, as a static string. */
PK_API const char *pk_version(void);

/* ---- Errors ---- */

typedef enum pk_code {
    PK_NO_MEMORY = 1,
    PK_IO,               /* the system refused; the cause has its reason */
    PK_UNRECOGNIZED,     /* not a profile, or not of the kind asked for */
    PK_UNSUPPORTED,      /* a version or feature that cannot be read or written */
    PK_TRUNCATED,        /* the input ends early */
    PK_MALFORMED,        /* the input contradicts its format */
    PK_INCOMPATIBLE,     /* inputs that do not belong together */
    PK_LIMIT,            /* past a limit in docs/limits.md */
    PK_INVALID_ARGUMENT, /* the call or its options are wrong */
    PK_NOT_FOUND,
    PK_EMPTY,     /* the input holds nothing */
    PK_CONFLICT,  /* two records claim one function and only one can be kept */
    PK_OVERFLOW,  /* a count saturated */
    PK_NOTICE,    /* any other warning */
    PK_INFO,      /* no fault: a line that LLVM prints too */
    PK_CANCELLED, /* the is_cancelled callback asked for it */
} pk_code;

/* An error or a warning. It is immutable, and the strings below live as long as it does. */
typedef struct pk_error pk_error;

PK_API pk_code pk_error_code(const pk_error *error);
/* File, place, cause and remedy on one line, starting with LLVM's words where it has any. */
PK_API const char *pk_error_message(const pk_error *error);
/* The file at fault, or NULL. */
PK_API const char *pk_error_file(const pk_error *error);
/* A second line, as LLVM prints it after this error, or NULL. */
PK_API const char *pk_error_note(const pk_error *error);
/* The errno value behind it, or 0. */
PK_API int pk_error_errno(const pk_error *error);
/* Whether a warning tells of counts or samples that are left out of the result, or cut. */
PK_API bool pk_error_loses_counts(const pk_error *error);
/* Accepts NULL. */
PK_API void pk_error_free(pk_error *error);

/*
 * A remedy may name a field of an options struct, such as skip_missing_dwo, or a function, such as
 * pk_gen. A speller writes the words that your own users know for that name, as snprintf() would.
 */
typedef void pk_speller(const char *name, char *words, size_t size);

/* A copy in the speller's words, which the caller frees. `spell` may be NULL. */
PK_API pk_error *pk_error_spell(const pk_error *error, pk_speller *spell);

/* ---- How an operation runs ---- */

/*
 * Every function that takes a pk_env also takes NULL: all cores, and warnings go unheard.
 * Callbacks may run on any thread, but never two at once within one call, and what they are
 * passed lives only until they return. Start one from an initialiser, such as {.threads = 4}.
 */
typedef struct pk_env {
    uint32_t threads; /* 0: one per core. Results never depend on it. */
    void (*on_warning)(void *user, const pk_error *warning);
    void (*on_progress)(void *user, uint64_t done, uint64_t total);
    void *user;
    /*
     * Asked between units of work, by several threads at once. Once it gives true, the call ends
     * with PK_CANCELLED, and the object that it was changing can only be freed.
     */
    bool (*is_cancelled)(void *user);
    pk_speller *spell; /* for the messages that become a part of a report */
    void *reserved[6]; /* room to grow; must be NULL */
} pk_env;

/* ---- Inputs ---- */

/*
 * A file, or bytes in memory. gzip, zstd and xz are decompressed, and text may start with a byte
 * order mark. Bytes in memory must outlive whatever is opened from them.
 */
typedef struct pk_input {
    const char *path; /* "-" is standard input; with data, only a name for messages */
    const void *data; /* NULL: read the file */
    size_t size;
    uint64_t weight; /* multiplies the counts in a merge; 0 means 1 */
} pk_input;

/* A list of inputs that owns their paths. */
typedef struct pk_inputs pk_inputs;

/* The caller frees *inputs with pk_inputs_free(), which accepts NULL. */
PK_API pk_error *pk_inputs_new(pk_inputs **inputs);
PK_API void pk_inputs_free(pk_inputs *inputs);
/*
 * Adds a file, or every file beneath a directory in bytewise order. A pipe is read to its end
 * now, so that each entry can be opened more than once. A missing file is added as it is.
 */
PK_API pk_error *pk_inputs_add(pk_inputs *inputs, const char *path, uint64_t weight);
/* Adds "WEIGHT,PATH". */
PK_API pk_error *pk_inputs_add_weighted(pk_inputs *inputs, const char *weight_and_path);
/* Adds each "[WEIGHT,]PATH" line of a list file. Blank lines and # comments are skipped. */
PK_API pk_error *pk_inputs_add_list(pk_inputs *inputs, const char *list_path);
PK_API size_t pk_inputs_count(const pk_inputs *inputs);
/* The entries, valid until the list changes or is freed. */
PK_API const pk_input *pk_inputs_items(const pk_inputs *inputs);
/* The directories that were named but held no file, by index. NULL after the last. */
PK_API const char *pk_inputs_empty_directory(const pk_inputs *inputs, size_t index);

/* Reads an input as UTF-8 text that ends in a NUL. The caller frees *text with pk_free(). */
PK_API pk_error *pk_input_read_text(const pk_input *input, char **text);
/* The library's free(). Only on Windows may the caller's own be another. */
PK_API void pk_free(void *block);

typedef enum pk_kind {
    PK_KIND_UNKNOWN,
    PK_KIND_EMPTY,
    PK_KIND_INSTR, /* raw, indexed or text */
    PK_KIND_SAMPLE,
    PK_KIND_MEMPROF, /* raw or YAML */
} pk_kind;

/* Tells the kind from the first bytes. This consumes a pipe, unless a pk_inputs has read it. */
PK_API pk_error *pk_input_identify(const pk_input *input, pk_kind *kind);
/* Whether it can be opened and starts as a raw instrumentation profile. It consumes a pipe too. */
PK_API bool pk_input_is_raw(const pk_input *input);

/* ---- Outputs ---- */

/* Where a profile or a listing goes. Any number of operations may append before the commit. */
typedef struct pk_output pk_output;

/*
 * A regular file, or the target of a symlink, is replaced in one step by pk_output_commit() and is
 * untouched until then; where a rename cannot do that, the commit copies over it. "-" (standard
 * output), pipes and devices are written as data arrives. The caller frees *output with
 * pk_output_free().
 */
PK_API pk_error *pk_output_open(const char *path, pk_output **output);
PK_API pk_error *pk_output_open_memory(pk_output **output);
PK_API pk_error *pk_output_write(pk_output *output, const void *data, size_t size);
PK_API pk_error *pk_output_commit(pk_output *output);
/* What a memory output holds, valid until its next write or free. */
PK_API const void *pk_output_data(const pk_output *output, size_t *size);
/* Discards a file that was not committed. Accepts NULL. */
PK_API void pk_output_free(pk_output *output);

/* ---- Summaries ---- */

enum { PK_CUTOFF_SCALE = 1000000, PK_MAX_CUTOFFS = 128 };

/* The `counts` largest counts, each at least `min_count`, hold `cutoff` millionths of the total. */
typedef struct pk_cutoff {
    uint64_t cutoff, min_count, counts;
} pk_cutoff;

typedef struct pk_summary {
    uint64_t total_count; /* saturating */
    uint64_t max_count, max_internal_count, max_function_count;
    uint64_t counts, functions;
    size_t cutoff_count;
    pk_cutoff cutoffs[PK_MAX_CUTOFFS]; /* rising */
} pk_summary;

/* Where hot ends and cold begins, if not at LLVM's 99% and 99.9999% of the total. */
typedef struct pk_hotness {
    uint64_t hot_count, cold_count; /* these override the cutoffs */
    uint32_t hot_cutoff, cold_cutoff;
    bool has_hot_count, has_cold_count, has_hot_cutoff, has_cold_cutoff;
} pk_hotness;

/*
 * A count is hot if it is at least *hot, and cold if it is at most *cold. `hotness` may be NULL.
 * Fails if the summary has no cutoff as high as one that is needed.
 */
PK_API pk_error *pk_summary_thresholds(const pk_summary *summary, const pk_hotness *hotness,
                                       uint64_t *hot, uint64_t *cold);

/* ---- What merges of both kinds share ---- */

/* New names for functions and call targets. */
typedef struct pk_name_map pk_name_map;

/* The caller frees *map with pk_name_map_free(), which accepts NULL. */
PK_API pk_error *pk_name_map_new(pk_name_map **map);
PK_API void pk_name_map_free(pk_name_map *map);
/* Copies both names. If a name is added twice, its first new name counts. */
PK_API pk_error *pk_name_map_add(pk_name_map *map, const char *old_name, size_t old_size,
                                 const char *new_name, size_t new_size);
/* Adds each "OLD NEW" line of a file. Blank lines and # comments are skipped. */
PK_API pk_error *pk_name_map_read(pk_name_map *map, const pk_input *input);

typedef enum pk_failure_mode {
    PK_FAIL_IF_ANY, /* one bad input fails the merge */
    PK_FAIL_IF_ALL, /* bad inputs are skipped with a warning, unless all are bad */
    PK_FAIL_NEVER,
} pk_failure_mode;

typedef struct pk_bytes {
    const uint8_t *data;
    size_t size;
} pk_bytes;

/* What became of one input of a merge. */
typedef struct pk_input_outcome {
    size_t index; /* among the inputs */
    const char *path;
    uint64_t weight;
    const pk_error *skipped; /* why it added nothing, or NULL; if set, all below is zero */
    const char *format;      /* "raw", "indexed", "text", "ext-binary"... */
    const char *kind;        /* "front-end", "IR", "line-based"... */
    uint64_t version;        /* of the format; 0 if it has none */
    uint64_t total_count;    /* before weighting, saturating */
    const pk_bytes *binary_ids;
    size_t binary_id_count;
} pk_input_outcome;

/*
 * A merge's account of itself, under the callback rules of pk_env. Each input is reported once,
 * in any order. Each conflict and overflow is reported here as well as to on_warning.
 */
typedef struct pk_merge_events {
    void (*on_input)(void *user, const pk_input_outcome *outcome);
    void (*on_loss)(void *user, const char *function, const pk_error *conflict_or_overflow);
    void *user;
    bool skip_totals; /* total_count may stay 0, which saves a pass over each input */
} pk_merge_events;

#endif
