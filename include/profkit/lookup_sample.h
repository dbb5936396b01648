/*
 * Look-ups in a sample profile. Include <profkit.h>.
 *
 * Readers and modules are immutable, so any number of threads may share them. No look-up allocates.
 * Nodes and names belong to the module and live until it is freed. Wherever a node is taken, NULL
 * stands for no samples, so look-ups can be chained.
 */
#ifndef PROFKIT_LOOKUP_SAMPLE_H
#define PROFKIT_LOOKUP_SAMPLE_H

#include "remap.h"
#include "symbol.h"

/* ---- Opening a profile, and loading what one module needs ---- */

typedef struct pk_sample_reader pk_sample_reader;
typedef struct pk_sample_module pk_sample_module;

/*
 * An ext-binary file is read only as far as modules need it. Other formats have no index and are
 * read whole. `pass` matters only with flow-sensitive discriminators. A file stays open, and bytes
 * in memory stay borrowed, until *reader is freed with pk_sample_reader_free(), which accepts NULL.
 */
PK_API pk_error *pk_sample_reader_open(const pk_env *env, const pk_input *input,
                                       pk_sample_pass pass, pk_sample_reader **reader);
PK_API void pk_sample_reader_free(pk_sample_reader *reader);
/* The summary of the whole profile. It belongs to the reader. */
PK_API const pk_summary *pk_sample_reader_summary(const pk_sample_reader *reader);

/* What is cut from the names that the caller passes, before they are looked up. */
typedef enum pk_suffix_policy {
    PK_STRIP_KNOWN_SUFFIXES, /* .llvm.N, .part.N, and .__uniq.N unless the profile may have it */
    PK_STRIP_ALL_SUFFIXES,   /* everything from the first dot */
    PK_STRIP_NO_SUFFIXES,
} pk_suffix_policy;

typedef struct pk_sample_module_options {
    size_t size;
    const pk_symbol *functions; /* those that the module defines; NULL loads all */
    size_t function_count;
    const pk_remapper *remapper; /* must outlive the module */
    pk_hotness hotness;
    pk_suffix_policy suffixes;
    bool skip_flat;          /* leave out the functions that a split layout set apart */
    bool ignore_symbol_list; /* for a list that is known to be out of date */
    bool reserved[2];
} pk_sample_module_options;

/*
 * Loads the module's functions: of a context-sensitive profile, each context that ends in one and
 * all contexts beneath it. The caller frees *module, before or after the reader.
 */
PK_API pk_error *pk_sample_module_load(const pk_env *env, const pk_sample_reader *reader,
                                       const pk_sample_module_options *options,
                                       pk_sample_module **module);
/* Accepts NULL. */
PK_API void pk_sample_module_free(pk_sample_module *module);

/* What was loaded, for pk_sample_describe(), pk_sample_flags() and iteration. */
PK_API const pk_sample_profile *pk_sample_module_profile(const pk_sample_module *module);

/* ---- Finding samples ---- */

/* A function's own samples, or NULL. For a context-sensitive profile, see pk_contexts. */
PK_API const pk_sample_node *pk_sample_find(const pk_sample_module *module, pk_symbol function);

/* In place of a callee's name, for an indirect call: whichever callee has the most samples. */
#define PK_HOTTEST pk_named("")

/* The callee that was inlined at a call site, or NULL. */
PK_API const pk_sample_node *pk_sample_callee_at(const pk_sample_module *module,
                                                 const pk_sample_node *caller,
                                                 pk_sample_location site, pk_symbol callee);

typedef struct pk_call {
    pk_sample_location site; /* in the caller */
    pk_symbol callee;
} pk_call;

/* The samples at the end of an inline stack, outermost call first, or NULL. */
PK_API const pk_sample_node *pk_sample_follow(const pk_sample_module *module,
                                              const pk_sample_node *function, const pk_call *calls,
                                              size_t count);

/* ---- Reading them ---- */

/* False, with *count 0, if the location has no record, which is not the same as a count of 0. */
PK_API bool pk_sample_count_at(const pk_sample_node *node, pk_sample_location location,
                               uint64_t *count);
/* Stores the `capacity` hottest call targets, hottest first. Returns how many there are in all. */
PK_API size_t pk_sample_targets_at(const pk_sample_module *module, const pk_sample_node *node,
                                   pk_sample_location location, pk_sample_record *targets,
                                   size_t capacity);
/* How often the node was entered, estimated from its first location where need be. */
PK_API uint64_t pk_sample_entry_estimate(const pk_sample_module *module,
                                         const pk_sample_node *node);
/*
 * Whether an inlined callee's call site is hot. With a symbol list, all that is not cold counts as
 * hot, as in clang.
 */
PK_API bool pk_sample_is_hot(const pk_sample_module *module, const pk_sample_node *callee);
/* Whether pseudo-probe samples were taken from code with this control-flow checksum. */
PK_API bool pk_sample_checksum_matches(const pk_sample_node *node, uint64_t checksum);
/*
 * Whether the symbol list has exactly this name. If so, having no samples means that the function
 * is cold, not new. Asking by MD5 takes a pass over the list.
 */
PK_API bool pk_sample_is_listed(const pk_sample_module *module, pk_symbol function);

/* ---- How much of a profile was applied. One tracker is for one thread at a time ---- */

typedef struct pk_usage pk_usage;

typedef struct pk_usage_report {
    uint64_t used_records, records;
    uint64_t used_samples, samples;
} pk_usage_report;

/* The module must outlive *usage. Free it with pk_usage_free(), which accepts NULL. */
PK_API pk_error *pk_usage_new(const pk_sample_module *module, pk_usage **usage);
PK_API void pk_usage_free(pk_usage *usage);
/* Notes that a location's count was applied. Repeats and locations without a record are ignored. */
PK_API pk_error *pk_usage_mark(pk_usage *usage, const pk_sample_node *node,
                               pk_sample_location location);
/* Counts the function's own records and those of its hot inlined callees. */
PK_API pk_usage_report pk_usage_of(const pk_usage *usage, const pk_sample_node *function);

#endif
