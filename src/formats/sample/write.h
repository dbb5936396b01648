/* Writing a normalized sample profile in one of the formats. */
#ifndef FORMATS_SAMPLE_WRITE_H
#define FORMATS_SAMPLE_WRITE_H

#include "formats/sample/rope.h"
#include "model/sample/transform.h"

/* The options have been checked against the profile, and say exactly what to write. */
struct sample_writing {
    const pk_env *env;
    const pk_sample_profile *profile;
    const sample_functions *functions; /* the profile's, or the hottest of them */
    const uint32_t *order;             /* by sample_order_by_total() */
    const struct sample_usage *usage;  /* with a summary, except for text */
    pk_sample_write_options options;   /* exactly one of drop_vtables and force_vtables is set */
    bool with_attributes, has_unique_names;
    pk_output *output;
};

MUST_USE pk_error *sample_write_text(const struct sample_writing *writing);
MUST_USE pk_error *sample_write_binary(const struct sample_writing *writing);
MUST_USE pk_error *sample_write_ext(const struct sample_writing *writing);
MUST_USE pk_error *sample_write_gcc(const struct sample_writing *writing);

/*
 * Functions by total lie all over memory. `left` is how many follow the one that `listed` points
 * to.
 */
static ALWAYS_INLINE void sample_prefetch_listed(const struct sample_writing *writing,
                                                 const uint32_t *listed, size_t left)
{
    enum { TREE_AHEAD = 3, FUNCTION_AHEAD = 8 };
    if (left >= FUNCTION_AHEAD) {
        __builtin_prefetch(&writing->functions->items[listed[FUNCTION_AHEAD]]);
        __builtin_prefetch(&writing->functions->items[listed[FUNCTION_AHEAD]].frame_count);
    }
    if (left >= TREE_AHEAD)
        sample_prefetch(&writing->functions->items[listed[TREE_AHEAD]].node);
}

/* The first release of LLVM that reads each feature. */
enum {
    LLVM_WITH_EXT_BINARY = 10,
    LLVM_WITH_MD5 = 11,
    LLVM_WITH_FIXED_MD5 = 12,
    LLVM_WITH_SPLIT_SECTIONS = 12,
    LLVM_WITH_FLOW_SENSITIVE = 13,
    LLVM_WITH_CONTEXT_TEXT = 13, /* checksums and attributes too, but none of inlinees */
    LLVM_WITH_METADATA = 14, /* contexts, checksums and attributes, as they are laid out today */
    LLVM_WITH_COMPRESSED_FIXED_MD5 = 17, /* earlier ones check it against the wrong buffer */
    LLVM_WITH_FLAT_LINES = 20,
    LLVM_WITH_VTABLES = 22,
};

static inline bool sample_target_reads(const pk_sample_write_options *options, uint32_t since)
{
    return !options->target_llvm || options->target_llvm >= since;
}

/* ---- What the writers of binary formats share ---- */

/* The names that are used, numbered from `first` on. {0} is empty. */
struct written_names {
    uint32_t *index_of; /* by id */
    VEC(name_id) ids;
    size_t text_size; /* with a NUL for each */
};

MUST_USE pk_error *written_names_init(struct written_names *names,
                                      const struct sample_writing *writing, uint32_t first);
void written_names_free(struct written_names *names);

void binary_encode_header(struct buffer *to, uint64_t magic);
void binary_encode_summary(const pk_summary *summary, struct buffer *to);
/* The NUL-terminated names, into the rope or, for NULL, straight to the output. */
MUST_USE pk_error *binary_encode_names(const struct sample_writing *writing,
                                       const struct written_names *names, struct rope *to);

/* The index that a file refers to a function by: of its context, or else of its name. */
static inline uint64_t binary_function_index(const struct sample_writing *writing,
                                             const struct written_names *names, uint32_t function)
{
    const struct sample_function *item = &writing->functions->items[function];
    return item->frame_count ? function : names->index_of[item->node.name];
}

/* Encodes the listed functions into an empty rope, and gives each one's offset in it. */
MUST_USE pk_error *binary_encode_functions(const struct sample_writing *writing,
                                           const struct written_names *names,
                                           const uint32_t *listed, size_t count, struct rope *to,
                                           uint64_t *offsets);

#endif
