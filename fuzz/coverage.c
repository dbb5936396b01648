/* A program's coverage mapping, through every writer. The profile and the source stay the same. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINES = 100000 };

static const pk_env env = {.threads = 1};
static const char counts[] = "f\n7\n3\n5\n2\n3\n$1\n0x7\n";
static char directory[] = "/tmp/profkit-fuzz-XXXXXX";
static char source[sizeof directory + sizeof "/f.c"];

static void remove_source(void)
{
    unlink(source);
    rmdir(directory);
}

static void make_source(void)
{
    if (!mkdtemp(directory) || atexit(remove_source))
        abort();
    (void)snprintf(source, sizeof source, "%s/f.c", directory);
    FILE *file = fopen(source, "w");
    if (!file || fputs("#define M\nf {\n  if (a && b)\n\n  return 0;\r\n}", file) < 0 ||
        fclose(file))
        abort();
}

static bool stays_in_directory(void *user, const char *path, const char *local_path)
{
    return strncmp(local_path, directory, strlen(directory)) == 0;
}

/* Gives the number of lines of code. */
static uint64_t check_listings(const pk_coverage *coverage)
{
    uint64_t lines = 0;
    for (size_t file = 0; file < pk_coverage_file_count(coverage); file++) {
        pk_listing *listing;
        if (!succeeds(pk_coverage_list(coverage, file, &listing)))
            abort();
        for (size_t i = 1; i < listing->line_run_count; i++)
            if (listing->lines[i].first <= listing->lines[i - 1].last)
                abort();
        lines += listing->totals.lines.count;
        pk_listing_free(listing);
    }
    return lines;
}

static void write_all(const pk_coverage *coverage)
{
    for (unsigned format = PK_COVERAGE_TABLE; format <= PK_COVERAGE_TEXT; format++) {
        pk_output *output;
        const pk_coverage_write_options options = PK_OPTIONS(
            pk_coverage_write_options, .format = format, .branches = PK_BRANCHES_PERCENT,
            .colors = true, .region_counts = true, .expansions = true, .decisions = true);
        if (succeeds(pk_output_open_memory(&output)))
            pk_error_free(pk_coverage_write(&env, coverage, &options, output));
        pk_output_free(output);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static pk_instr_profile *profile;
    if (!profile) {
        make_source();
        if (!succeeds(
                pk_instr_load(&env, &(pk_input){"counts", counts, strlen(counts), 0}, &profile)))
            abort();
    }
    const pk_coverage_options options = PK_OPTIONS(
        pk_coverage_options, .programs = &(pk_input){"program", data, size, 0}, .program_count = 1,
        .profile = profile, .path_pairs = &(pk_path_pair){".", directory}, .path_pair_count = 1,
        .keeps_file = stays_in_directory);
    pk_coverage *coverage;
    if (succeeds(pk_coverage_open(&env, &options, &coverage)) &&
        check_listings(coverage) < MOST_LINES)
        write_all(coverage);
    pk_coverage_free(coverage);
    return 0;
}
