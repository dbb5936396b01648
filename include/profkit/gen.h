/* Making sample profiles from perf recordings of a binary. Include <profkit.h>. */
#ifndef PROFKIT_GEN_H
#define PROFKIT_GEN_H

#include "core.h"
#include "sample.h"

/* A number whose default is not zero. */
typedef struct pk_gen_setting {
    uint32_t value;
    bool is_set;
} pk_gen_setting;

/* The pre-inliner keeps the contexts that the compiler is likely to inline, and merges the rest. */
typedef struct pk_gen_inliner_options {
    bool disabled;
    bool replays;         /* decide as the compiler did for the recorded binary */
    bool sizes_by_lines;  /* a function's size is its number of lines, not of bytes */
    bool unsorted_cycles; /* do not order mutually recursive functions by their hottest calls */
    pk_gen_setting hot_threshold, cold_threshold; /* 1500 and 0 */
    pk_gen_setting inlined_factor;                /* 100, for calls that were inlined before */
    pk_gen_setting growth, min_size, max_size;    /* a function's budget: 12 times, 100, 50000 */
} pk_gen_inliner_options;

typedef enum pk_gen_choice { PK_GEN_DEFAULT, PK_GEN_NO, PK_GEN_YES } pk_gen_choice;

typedef struct pk_gen_options {
    size_t size;

    /* The binary. Paths may be NULL. */
    const char *debug_file;  /* by default found by build id or .gnu_debuglink */
    const char *dwp;         /* by default BINARY.dwp */
    bool kernel;             /* implied by code in the upper half of the address space */
    bool ignore_probes;      /* use DWARF lines even if it has pseudo-probes */
    bool only_dwarf_symbols; /* with probes: ignore functions that only the symbol table has */
    bool for_gcc;            /* use no probes or stacks, and keep GCC's own discriminators */

    /* The inputs. */
    pk_gen_setting pid;
    const char *data_accesses; /* `perf report -D` text, whose loads from vtables are counted */
    bool ignore_stacks;
    bool absolute_addresses; /* in unsymbolized profiles; else offsets from the first code */
    bool offsets_from_start; /* or offsets from the first segment of any kind */
    bool detailed_warnings;
    /* May be NULL. It hears of each mmap event, on one thread at a time. */
    void (*on_mapping)(void *user, const char *path, uint64_t address);
    void *user;

    /* Calling contexts. The four settings are unlimited by default. */
    pk_gen_setting max_recursion; /* the longest sequence of frames whose repeats are dropped */
    pk_gen_setting max_context_depth, max_stack_depth, max_tail_calls;
    bool no_tail_call_frames;
    pk_gen_inliner_options inliner;
    pk_gen_choice merge_cold_contexts; /* by default only without the pre-inliner */
    uint32_t cold_context_frames;      /* what is left of a merged context; 0 means 1 */
    bool keep_contexts;                /* do not nest them as inlinees */
    bool copy_nested_to_base;

    /* The profile. */
    pk_hotness hotness;
    bool trim_cold;
    bool zero_all_functions; /* list the lines of functions without samples too */
    bool totals_from_lines;  /* totals add up lines, not instructions */
    bool symbol_list;
    pk_gen_setting density_cutoff; /* parts per million of the samples; 990000 */

    bool skip_missing_dwo; /* else a sample in the code of a missing .dwo file is an error */
    bool unused[3];

    /* Beside `pid` and `data_accesses`. */
    const uint32_t *more_pids;
    size_t more_pid_count;
    const char *const *more_data_accesses;
    size_t more_data_access_count;
    bool ignore_periods;          /* all samples count alike, as in llvm-profgen */
    bool skip_unsampled_binaries; /* a binary without samples gives a warning and no profile */
    bool reserved[6];
} pk_gen_options;

typedef enum pk_gen_mode {
    PK_GEN_BRANCHES,  /* counts are exact between the recorded branches */
    PK_GEN_CONTEXTS,  /* the same, by calling context */
    PK_GEN_ADDRESSES, /* no branch records: counts are estimated for each basic block */
    PK_GEN_PROFILE,   /* the input was a sample profile already */
} pk_gen_mode;

typedef struct pk_gen_report {
    pk_gen_mode mode;
    uint64_t samples, samples_in_binary; /* in the recordings */
    double density; /* the least mean count per line among the functions up to density_cutoff */
} pk_gen_report;

/*
 * Makes one profile of an ELF binary from inputs that are told apart by content: perf.data files
 * or directories, `perf script` text and unsymbolized profiles, or else sample profiles. Inputs
 * that give no count for the binary, or do not fit its code, are an error. `options` and `report`
 * may be NULL. The caller frees *profile with pk_sample_free(). Calls share nothing, so any number
 * may run at once.
 */
PK_API pk_error *pk_gen(const pk_env *env, const char *binary, const pk_input *inputs, size_t count,
                        const pk_gen_options *options, pk_sample_profile **profile,
                        pk_gen_report *report);

/* The last two may be NULL, and are as in pk_gen_options. */
typedef struct pk_gen_binary {
    const char *path, *debug_file, *dwp;
} pk_gen_binary;

/*
 * Gives each of several binaries, such as a program and its libraries, its own profile, and reads
 * each recording once. `profiles`, and `reports` unless it is NULL, have an item for each binary.
 * After an error all profiles are NULL. With skip_unsampled_binaries, some but not all may be.
 */
PK_API pk_error *pk_gen_each(const pk_env *env, const pk_gen_binary *binaries, size_t binary_count,
                             const pk_input *inputs, size_t count, const pk_gen_options *options,
                             pk_sample_profile **profiles, pk_gen_report *reports);

/* Fails unless each binary can be read and has debug information. Call it before a long recording.
 */
PK_API pk_error *pk_gen_check_binaries(const pk_env *env, const pk_gen_binary *binaries,
                                       size_t count, const pk_gen_options *options);

/* Like pk_gen(), but writes the counts by address, as text that pk_gen() reads. The caller commits.
 */
PK_API pk_error *pk_gen_unsymbolized(const pk_env *env, const char *binary, const pk_input *inputs,
                                     size_t count, const pk_gen_options *options, pk_output *output,
                                     pk_gen_report *report);

#endif
