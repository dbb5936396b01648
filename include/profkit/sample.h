/*
 * Sample (AutoFDO) profiles: load, iterate, build, merge, transform and write. Include <profkit.h>.
 *
 * Any number of threads may use one profile through const pointers. Whatever a profile hands out
 * lives until the profile is transformed or freed. Options may be NULL for the defaults.
 */
#ifndef PROFKIT_SAMPLE_H
#define PROFKIT_SAMPLE_H

#include "core.h"

typedef struct pk_sample_profile pk_sample_profile;
/* The samples of a function, of one of its calling contexts, or of an inlined copy of it. */
typedef struct pk_sample_node pk_sample_node;

/* The deepest nesting of inlined callees beneath a function. */
enum { PK_SAMPLE_MAX_DEPTH = 1000 };

typedef enum pk_sample_flag {
    PK_SAMPLE_CONTEXTS = 1,       /* functions are keyed by calling context */
    PK_SAMPLE_PROBES = 2,         /* locations are pseudo-probes, and nodes have checksums */
    PK_SAMPLE_FLOW_SENSITIVE = 4, /* discriminators have bits for late passes */
    PK_SAMPLE_PRE_INLINED = 8,
    PK_SAMPLE_PARTIAL = 16, /* a function that is absent is unknown, not cold */
    PK_SAMPLE_MD5 = 32,     /* names are stored as their MD5 */
} pk_sample_flag;

typedef enum pk_sample_attribute {
    PK_SAMPLE_WAS_INLINED = 1,
    PK_SAMPLE_SHOULD_INLINE = 2,
    PK_SAMPLE_COPIED_TO_BASE = 4,
} pk_sample_attribute;

typedef enum pk_sample_format {
    PK_SAMPLE_EXT_BINARY,
    PK_SAMPLE_BINARY,
    PK_SAMPLE_TEXT,
    PK_SAMPLE_GCC,
    PK_SAMPLE_COMPACT, /* can only be read */
} pk_sample_format;

/* ---- Loading and merging ---- */

/* How much of a flow-sensitive discriminator is kept. */
typedef enum pk_sample_pass {
    PK_SAMPLE_PASS_LAST,
    PK_SAMPLE_PASS_BASE,
    PK_SAMPLE_PASS_1,
    PK_SAMPLE_PASS_2,
    PK_SAMPLE_PASS_3,
} pk_sample_pass;

typedef struct pk_sample_read_options {
    size_t size;
    const pk_name_map *renames;
    const pk_merge_events *events;
    uint64_t max_symbols; /* of each input's symbol list, if limit_symbols is set */
    pk_sample_pass pass;
    pk_failure_mode failure_mode; /* only in a merge */
    bool limit_symbols;
    bool flow_sensitive; /* for the formats that cannot say so: text and binary */
    bool reserved[6];
} pk_sample_read_options;

/* Reads any format. The caller frees *profile with pk_sample_free(); the input may go at once. */
PK_API pk_error *pk_sample_read(const pk_env *env, const pk_input *input,
                                const pk_sample_read_options *options, pk_sample_profile **profile);
/* The same for the weighted sum of the inputs, each of which counts whole or not at all. */
PK_API pk_error *pk_sample_merge(const pk_env *env, const pk_input *inputs, size_t count,
                                 const pk_sample_read_options *options,
                                 pk_sample_profile **profile);
/* Accepts NULL. */
PK_API void pk_sample_free(pk_sample_profile *profile);

/* ---- Iterating: an index must be below its count, and nothing here allocates ---- */

/* Not NUL-terminated. The text of a name that is known only by its MD5 is that, in decimal. */
typedef struct pk_sample_name {
    const char *text;
    size_t size;
    uint64_t md5;
} pk_sample_name;

/* Lines count from the start of the function. With pseudo-probes, `line` is the probe. */
typedef struct pk_sample_location {
    uint32_t line, discriminator;
} pk_sample_location;

typedef enum pk_sample_record_kind {
    PK_SAMPLE_LINE,   /* how often a location ran; it has no name */
    PK_SAMPLE_CALL,   /* how often it called the named function */
    PK_SAMPLE_VTABLE, /* how often it used the named vtable */
} pk_sample_record_kind;

typedef struct pk_sample_record {
    pk_sample_record_kind kind;
    pk_sample_location location;
    pk_sample_name name;
    uint64_t count;
} pk_sample_record;

/* A function in a calling context, and where it calls the next. The leaf's location is zero. */
typedef struct pk_sample_frame {
    pk_sample_name name;
    pk_sample_location location;
} pk_sample_frame;

typedef struct pk_sample_node_info {
    pk_sample_name name;
    pk_sample_location call_site; /* of an inlinee, in its parent */
    uint64_t total, head, checksum;
    uint32_t attributes; /* pk_sample_attribute */
    size_t record_count, inlinee_count;
} pk_sample_node_info;

/* A set of pk_sample_flag. */
PK_API uint32_t pk_sample_flags(const pk_sample_profile *profile);
/* Functions are in order of name, or of context. */
PK_API size_t pk_sample_function_count(const pk_sample_profile *profile);
PK_API const pk_sample_node *pk_sample_function_at(const pk_sample_profile *profile, size_t index);
/* The calling context of a function, outermost first. 0 frames without PK_SAMPLE_CONTEXTS. */
PK_API size_t pk_sample_frame_count(const pk_sample_profile *profile, size_t function);
PK_API pk_sample_frame pk_sample_frame_at(const pk_sample_profile *profile, size_t function,
                                          size_t index);
/* A NULL node has an empty name, and all else is zero. */
PK_API pk_sample_node_info pk_sample_describe(const pk_sample_profile *profile,
                                              const pk_sample_node *node);
/*
 * Records are in order of location, kind and name; inlinees of call site and name. Past the end, or
 * for a NULL node, these give a line with count 0, and NULL.
 */
PK_API pk_sample_record pk_sample_record_at(const pk_sample_profile *profile,
                                            const pk_sample_node *node, size_t index);
PK_API const pk_sample_node *pk_sample_inlinee_at(const pk_sample_node *node, size_t index);
/* The symbol list, sorted: the functions that the profiled binary had, sampled or not. */
PK_API size_t pk_sample_symbol_count(const pk_sample_profile *profile);
PK_API pk_bytes pk_sample_symbol_at(const pk_sample_profile *profile, size_t index);

/* Computes the summary that pk_sample_write() would store. */
PK_API pk_error *pk_sample_summarize(const pk_env *env, const pk_sample_profile *profile,
                                     pk_summary *summary);

/* ---- Building: one builder is for one thread at a time, and it copies every name ---- */

typedef struct pk_sample_builder pk_sample_builder;
/* A node of one builder, valid until that builder finishes. */
typedef uint32_t pk_sample_handle;

typedef struct pk_sample_call {
    const char *function;
    pk_sample_location location; /* ignored for the leaf */
} pk_sample_call;

/* `flags` is a set of pk_sample_flag. Free with pk_sample_builder_free(), which accepts NULL. */
PK_API pk_error *pk_sample_builder_new(uint32_t flags, pk_sample_builder **builder);
PK_API void pk_sample_builder_free(pk_sample_builder *builder);
/* Functions, inlinees and records may come in any order. Repeated ones add up, saturating. */
PK_API pk_error *pk_sample_add_function(pk_sample_builder *builder, const char *name,
                                        pk_sample_handle *function);
/* Outermost first. More than one call needs PK_SAMPLE_CONTEXTS. */
PK_API pk_error *pk_sample_add_context(pk_sample_builder *builder, const pk_sample_call *calls,
                                       size_t count, pk_sample_handle *function);
PK_API pk_error *pk_sample_add_inlinee(pk_sample_builder *builder, pk_sample_handle parent,
                                       pk_sample_location call_site, const char *name,
                                       pk_sample_handle *inlinee);
/* `name` is ignored for PK_SAMPLE_LINE. A line's count also adds to the totals above it. */
PK_API pk_error *pk_sample_add_record(pk_sample_builder *builder, pk_sample_handle node,
                                      pk_sample_record_kind kind, pk_sample_location location,
                                      const char *name, uint64_t count);
/* Adds to the node's count of entries, and to its own total beyond what its lines gave. */
PK_API pk_error *pk_sample_add_counts(pk_sample_builder *builder, pk_sample_handle node,
                                      uint64_t head, uint64_t extra_total);
/* A checksum needs PK_SAMPLE_PROBES. `attributes` is a set of pk_sample_attribute. */
PK_API pk_error *pk_sample_set_metadata(pk_sample_builder *builder, pk_sample_handle node,
                                        uint64_t checksum, uint32_t attributes);
/* The caller frees *profile with pk_sample_free(). The builder can then only be freed. */
PK_API pk_error *pk_sample_builder_finish(const pk_env *env, pk_sample_builder *builder,
                                          pk_sample_profile **profile);

/*
 * ---- Transforming: no other thread may use the profile. After an error it can only be freed ----
 */

typedef enum pk_sample_layout {
    PK_SAMPLE_LAYOUT_SAME,
    PK_SAMPLE_LAYOUT_NEST, /* contexts become inlinees of their callers */
    PK_SAMPLE_LAYOUT_FLAT, /* one profile per function, with no contexts or inlinees */
} pk_sample_layout;

/* The steps run in the order of the fields. */
typedef struct pk_sample_transform_options {
    size_t size;
    const pk_merge_events *events;
    pk_hotness hotness;       /* which contexts are cold */
    bool summary_by_context;  /* as in pk_sample_write_options */
    bool merge_cold_contexts; /* into their last `cold_context_frames` frames; 0 means 1 */
    bool trim_cold_contexts;
    uint32_t cold_context_frames;
    pk_sample_layout layout;
    bool copy_nested_to_base;           /* nested contexts also add to their function's profile */
    const char *function, *no_function; /* POSIX extended expressions to keep and to drop */
    bool reserved[8];
} pk_sample_transform_options;

PK_API pk_error *pk_sample_transform(const pk_env *env, pk_sample_profile *profile,
                                     const pk_sample_transform_options *options);
/* Copies each line of the input into the symbol list. */
PK_API pk_error *pk_sample_add_symbols(const pk_env *env, pk_sample_profile *profile,
                                       const pk_input *list);

/* ---- Writing and showing: one thread at a time may use an output ---- */

typedef struct pk_sample_write_options {
    size_t size;
    uint64_t size_limit; /* drop the coldest functions until the output fits; 0: no limit */
    pk_sample_format format;
    uint32_t gcov_version;   /* 1, 2, 3 or PK_GCOV_LEGACY; 0 means 2 */
    uint32_t target_llvm;    /* write only what this clang reads; 0: the newest */
    bool md5, compress;      /* ext-binary only */
    bool partial;            /* ext-binary only */
    bool split_layout;       /* set the functions without inlinees apart: ext-binary and text */
    bool drop_vtables;       /* ext-binary only: by default it has them if the profile does */
    bool force_vtables;      /* ext-binary only: use the layout with vtables even without any */
    bool summary_by_context; /* do not add up each function's contexts for the summary */
    bool reserved[5];
} pk_sample_write_options;

/* The version of the "*704" files, which LLVM reads too. */
#define PK_GCOV_LEGACY UINT32_C(0x3430372a)

/*
 * Fails if a compiler would misread the output. Warns of the extras, such as vtable counts, that
 * the chosen format or target has no place for. The caller commits the output.
 */
PK_API pk_error *pk_sample_write(const pk_env *env, const pk_sample_profile *profile,
                                 const pk_sample_write_options *options, pk_output *output);

typedef enum pk_sample_listing {
    PK_SAMPLE_LIST_TEXT,
    PK_SAMPLE_LIST_JSON,
    PK_SAMPLE_LIST_FOLDED,   /* stacks for flame-graph viewers */
    PK_SAMPLE_LIST_SECTIONS, /* only the section table of an ext-binary file */
} pk_sample_listing;

typedef struct pk_sample_show_options {
    size_t size;
    const pk_sample_read_options *reading;
    const char *function; /* only this function or context; if it is only inlined, where */
    pk_sample_listing listing;
    uint32_t top; /* list at most this many hot functions; 0: all */
    bool symbols, summary, hot_functions, summary_by_context;
    bool reserved[4];
} pk_sample_show_options;

/* Prints a profile as llvm-profdata does. The caller commits the output. */
PK_API pk_error *pk_sample_show(const pk_env *env, const pk_input *input,
                                const pk_sample_show_options *options, pk_output *output);

#endif
