#include "ops/coverage/llvm/writing.h"

#include "base/path.h"
#include "os/file.h"
#include "os/thread.h"

#include <inttypes.h>

struct shared_source {
    struct os_mutex lock;
    bool is_read;
    struct cov_source source;
};

pk_error *shared_source(struct writing *job, uint32_t file, const struct cov_source **source)
{
    struct shared_source *shared = &job->shared[file];
    os_lock(&shared->lock);
    pk_error *error =
        shared->is_read ? NULL : cov_source_read(&shared->source, &job->coverage->map->files[file]);
    if (error && !error_is_shortage(error)) {
        pk_error_free(error);
        error = NULL;
    }
    shared->is_read = !error;
    *source = shared->source.text ? &shared->source : NULL;
    os_unlock(&shared->lock);
    return error;
}

pk_error *write_page(const struct writing *job, struct str page, struct buffer *text)
{
    SCOPED(buffer_free) struct buffer path = {0};
    buffer_printf(&path, "%s/%.*s.%s%c", job->options->directory,
                  STR_ARG(str_before(page, str_find_last(page, '.'))),
                  job->options->format == PK_COVERAGE_HTML ? "html" : "txt", '\0');
    TRY(buffer_check(&path));
    char *slash = strrchr(path.data, '/');
    *slash = '\0';
    TRY(os_check(os_make_directories(path.data), path.data, "create the output directory"));
    *slash = '/';
    SCOPED(output_release) pk_output *output = NULL;
    TRY(pk_output_open(path.data, &output));
    TRY(output_drain(output, text));
    return pk_output_commit(output);
}

void put_colored(struct buffer *to, enum color color, struct str text)
{
    start_color(to, color);
    buffer_str(to, text);
    end_color(to, color);
}

static void use_decimal_point(struct buffer *to, size_t start)
{
    for (size_t i = start; i < to->size; i++)
        to->data[i] = to->data[i] == ',' ? '.' : to->data[i];
}

void put_fixed(struct buffer *to, size_t width, double value)
{
    size_t start = to->size;
    buffer_printf(to, "%*.2f", (int)width, value);
    use_decimal_point(to, start);
}

void put_exact(struct buffer *to, double value)
{
    size_t start = to->size;
    if (value == (double)(uint64_t)value)
        buffer_decimal(to, (uint64_t)value);
    else
        buffer_printf(to, "%.17g", value);
    use_decimal_point(to, start);
}

void put_path(struct buffer *to, struct str path)
{
    SCOPED(buffer_free) struct buffer normal = {0};
    path_join_normalized(&normal, STR(""), path);
    for (size_t i = 0; i < normal.size; i++)
        normal.data[i] = normal.data[i] == '\\' ? '/' : normal.data[i];
    buffer_str(to, buffer_text(&normal));
    to->failed |= normal.failed;
}

static void writing_free(struct writing *job)
{
    per_worker_free(&job->listers, cov_lister_free);
    for (size_t i = 0;
         job->shared && job->options->expansions && i < job->coverage->map->file_count; i++)
        cov_source_free(&job->shared[i].source);
    free(job->shared);
    free(job->source_states);
}

static pk_error *put_in_order(const pk_coverage *coverage, const size_t *order, uint32_t *files)
{
    AUTO_FREE bool *is_taken = NEW_ZEROED(bool, coverage->files.count);
    TRY_ALLOC(is_taken);
    for (size_t i = 0; i < coverage->files.count; i++) {
        size_t next = order ? order[i] : i;
        if (next >= coverage->files.count || is_taken[next])
            return error_new(PK_INVALID_ARGUMENT, SETTING(order) " must name each file once");
        is_taken[next] = true;
        files[i] = coverage->files.items[next];
    }
    return NULL;
}

static pk_error *check_options(const pk_coverage *coverage,
                               const pk_coverage_write_options *options, const pk_output *output)
{
    bool has_pages = options->format == PK_COVERAGE_TEXT || options->format == PK_COVERAGE_HTML;
    bool is_export = options->format == PK_COVERAGE_JSON || options->format == PK_COVERAGE_LCOV;
    bool needs_names = options->totals == PK_TOTALS_LISTING ||
                       (is_export ? !options->summary_only && !options->skip_functions
                                  : options->format != PK_COVERAGE_TABLE || options->trace);
    if ((unsigned)options->format > PK_COVERAGE_HTML ||
        (unsigned)options->totals > PK_TOTALS_LISTING ||
        (unsigned)options->branches > PK_BRANCHES_PERCENT)
        return error_new(PK_INVALID_ARGUMENT, "an option has a value that does not exist");
    if (options->directory ? !has_pages : !output)
        return error_new(PK_INVALID_ARGUMENT, "give an output, or for text and HTML a directory");
    if (needs_names && !coverage->map->has_names)
        return error_new(PK_INVALID_ARGUMENT,
                         "this output needs names, so do not set " SETTING(skip_names));
    if (coverage->excludes_marked && options->totals == PK_TOTALS_LLVM)
        return error_new(PK_INVALID_ARGUMENT,
                         SETTING(exclude_markers) " needs the totals of the listing");
    return NULL;
}

static pk_error *trace_mismatches(const pk_coverage *coverage, pk_output *trace)
{
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t i = 0; i < coverage->suspects.count; i++) {
        struct cov_suspect suspect = coverage->suspects.items[i];
        if (coverage->counts[suspect.function].match == COV_MISMATCHED)
            buffer_printf(
                &text,
                "hash-mismatch: No profile record found for '%.*s' with hash = 0x%" PRIx64 "\n",
                STR_ARG(suspect.name), coverage->map->functions.items[suspect.function].hash);
    }
    return output_drain(trace, &text);
}

static pk_error *judge_sources(const pk_env *env, struct writing *job)
{
    size_t missing = 0;
    /* The files rise, so no state is overwritten before it has moved. */
    for (size_t i = 0; i < job->file_count; i++) {
        job->source_states[i] = job->source_states[job->coverage->files.items[i]];
        missing += job->source_states[i] == SOURCE_IS_MISSING;
    }
    TRY(cov_warn_of_sources(env, job->coverage, job->source_states));
    if (!missing || missing < job->file_count)
        return NULL;
    return error_remedy(error_new(PK_NOT_FOUND, "no source file could be read"),
                        "say where they are with " SETTING(path_pairs));
}

pk_error *pk_coverage_write(const pk_env *env, const pk_coverage *coverage,
                            const pk_coverage_write_options *options, pk_output *output)
{
    static pk_error *(*const writers[])(struct writing *job) = {
        [PK_COVERAGE_TABLE] = write_table, [PK_COVERAGE_FUNCTION_TABLE] = write_function_table,
        [PK_COVERAGE_JSON] = write_json,   [PK_COVERAGE_LCOV] = write_lcov,
        [PK_COVERAGE_TEXT] = write_text,   [PK_COVERAGE_HTML] = write_html,
    };
    pk_coverage_write_options own = {0};
    TRY(OPTIONS_LOAD(&own, options));
    TRY(check_options(coverage, &own, output));
    AUTO_FREE uint32_t *files = NEW_ARRAY(uint32_t, coverage->files.count);
    SCOPED(writing_free)
    struct writing job = {
        .env = cov_threads(env, coverage),
        .coverage = coverage,
        .options = &own,
        .output = output,
        .files = files,
        .file_count = coverage->files.count,
        .source_states = NEW_ZEROED(uint8_t, coverage->map->file_count),
        .shared = NEW_ZEROED(struct shared_source, own.expansions ? coverage->map->file_count : 0)};
    TRY_ALLOC(files && job.source_states && job.shared &&
              per_worker_reserve(&job.listers, job.env));
    TRY(put_in_order(coverage, own.format == PK_COVERAGE_JSON ? NULL : own.order, files));
    if (own.trace)
        TRY(trace_mismatches(coverage, own.trace));
    TRY(writers[own.format](&job));
    return judge_sources(env, &job);
}
