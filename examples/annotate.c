/*
 * A toy compiler pass: annotates the blocks of one function from a profile of either kind.
 * Usage: annotate PROFILE HASH, where HASH stands for the function's present control flow.
 */
#include <profkit.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 3 };

static const char function[] = "collatz";
static const struct block {
    const char *label;
    pk_sample_location location;
} blocks[BLOCKS] = {{"entry", {1, 0}}, {"loop", {2, 0}}, {"odd", {3, 0}}};

static void check(pk_error *error)
{
    if (error) {
        (void)fprintf(stderr, "%s\n", pk_error_message(error));
        exit(EXIT_FAILURE);
    }
}

static void annotate(const struct block *block, uint64_t count, const pk_summary *summary)
{
    uint64_t hot;
    uint64_t cold;
    check(pk_summary_thresholds(summary, NULL, &hot, &cold));
    printf("%s: %" PRIu64 "%s\n", block->label, count, count >= hot ? " hot" : "");
}

static void annotate_from_counters(const pk_input *input, uint64_t hash)
{
    pk_instr_reader *reader;
    pk_instr_counts counts;
    check(pk_instr_reader_open(NULL, input, NULL, &reader));
    check(pk_instr_find(reader, pk_named(function), hash, BLOCKS, &counts));
    if (counts.match == PK_MATCH)
        for (size_t i = 0; i < BLOCKS; i++)
            annotate(&blocks[i], counts.counters[i], pk_instr_reader_describe(reader).summary);
    else if (counts.match == PK_UNKNOWN_FUNCTION)
        printf("%s has no profile\n", function);
    else
        printf("%s has changed: its profile is stale\n", function);
    pk_instr_reader_free(reader);
}

static void annotate_from_samples(const pk_input *input, uint64_t hash)
{
    pk_symbol defined = pk_named(function);
    pk_sample_module_options options =
        PK_OPTIONS(pk_sample_module_options, .functions = &defined, .function_count = 1);
    pk_sample_reader *reader;
    pk_sample_module *module;
    check(pk_sample_reader_open(NULL, input, PK_SAMPLE_PASS_BASE, &reader));
    check(pk_sample_module_load(NULL, reader, &options, &module));

    const pk_sample_node *samples = pk_sample_find(module, defined);
    bool has_checksums = pk_sample_flags(pk_sample_module_profile(module)) & PK_SAMPLE_PROBES;
    uint64_t count;
    if (!samples)
        printf("%s %s\n", function,
               pk_sample_is_listed(module, defined) ? "is cold" : "has no profile");
    else if (has_checksums && !pk_sample_checksum_matches(samples, hash))
        printf("%s has changed: its profile is stale\n", function);
    else
        for (size_t i = 0; i < BLOCKS; i++)
            if (pk_sample_count_at(samples, blocks[i].location, &count))
                annotate(&blocks[i], count, pk_sample_reader_summary(reader));
    pk_sample_module_free(module);
    pk_sample_reader_free(reader);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fprintf(stderr, "usage: annotate PROFILE HASH\n");
        return EXIT_FAILURE;
    }
    pk_input input = {.path = argv[1]};
    uint64_t hash = strtoull(argv[2], NULL, 0);
    pk_kind kind;
    check(pk_input_identify(&input, &kind));
    if (kind == PK_KIND_SAMPLE)
        annotate_from_samples(&input, hash);
    else
        annotate_from_counters(&input, hash);
    return EXIT_SUCCESS;
}
