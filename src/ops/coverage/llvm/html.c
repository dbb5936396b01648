/* `llvm-cov show -format=html`: LLVM's options and totals, for our own pages. */
#include "ops/coverage/html/page_paths.h"
#include "ops/coverage/html/site.h"
#include "ops/coverage/llvm/writing.h"

enum { USUAL_TAB_SIZE = 2, USUAL_HIGH = 100, USUAL_LOW = 80 };

struct publishing {
    struct writing *job;
    struct html_site *site;
};

static struct str whole_text(const struct cov_source *source)
{
    if (!source || !source->line_starts.count)
        return (struct str){0};
    return (struct str){source->text, source->line_starts.items[source->line_starts.count - 1]};
}

static pk_error *read_macro_source(void *context, uint32_t file, struct str *text)
{
    const struct cov_source *source;
    TRY(shared_source(context, file, &source));
    *text = whole_text(source);
    return NULL;
}

static pk_error *add_file(void *context, size_t index, unsigned worker)
{
    const struct publishing *publishing = context;
    struct writing *job = publishing->job;
    struct cov_lister *lister = per_worker_at(&job->listers, worker);
    uint32_t file = job->coverage->files.items[index];
    if (!cov_file_is_visible(job->coverage, file))
        return NULL;
    struct html_file page = {.listing = &lister->listing};
    if (job->options->totals == PK_TOTALS_LLVM)
        TRY(cov_llvm_totals(&lister->listing, job->coverage, file, &page.totals));
    TRY(cov_list(lister, job->coverage, file, true));
    if (job->options->totals == PK_TOTALS_LISTING)
        page.totals = lister->listing.data.totals;
    job->source_states[file] = (uint8_t)lister->state;
    page.source = whole_text(&lister->source);
    return html_site_add(publishing->site, index, worker, &page);
}

/* LLVM's layout has an index in each directory. Ours shows the whole tree, so each leads there. */
static pk_error *write_signpost(struct writing *job, struct str page)
{
    SCOPED(buffer_free) struct buffer up = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t i = 0; i < page.size; i++)
        buffer_c_str(&up, page.data[i] == '/' ? "../" : "");
    TRY(buffer_check(&up));
    buffer_printf(&text,
                  "<!doctype html>\n<html lang=\"en\"><title>Coverage Report</title>"
                  "<meta http-equiv=\"refresh\" content=\"0; url=%.*sindex.html\">"
                  "<a href=\"%.*sindex.html\">Coverage Report</a></html>\n",
                  STR_ARG(buffer_text(&up)), STR_ARG(buffer_text(&up)));
    return write_page(job, page, &text);
}

/* The paths are sorted, so a directory is new if the page before is not in it. */
static pk_error *write_signposts(struct writing *job, const char *const *paths)
{
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(buffer_free) struct buffer index = {0};
    struct str *pages = ARENA_ARRAY(&arena, struct str, job->file_count);
    TRY_ALLOC(pages);
    TRY(name_pages(paths, job->file_count, &arena, pages));
    for (size_t i = 0; i < job->file_count; i++) {
        for (size_t size = 1; size <= pages[i].size; size++) {
            struct str directory = str_before(pages[i], size);
            if (!str_ends_with(directory, STR("/")) ||
                (i && str_starts_with(pages[i - 1], directory)))
                continue;
            index.size = 0;
            buffer_printf(&index, "%.*sindex.html", STR_ARG(directory));
            TRY(buffer_check(&index));
            TRY(write_signpost(job, buffer_text(&index)));
        }
    }
    return NULL;
}

pk_error *write_html(struct writing *job)
{
    const pk_coverage_write_options *options = job->options;
    bool has_marks = options->high_percent != 0 || options->low_percent != 0;
    const struct html_style style = {
        .directory = options->directory,
        .stream = options->directory ? NULL : job->output,
        .title = options->title,
        .created = options->created,
        .tab_size = options->tab_size ? options->tab_size : USUAL_TAB_SIZE,
        .high = has_marks ? options->high_percent : USUAL_HIGH,
        .low = has_marks ? options->low_percent : USUAL_LOW,
        .line_counts = !options->no_line_counts,
        .region_counts = options->region_counts,
        .binary_counts = options->binary_counts || job->coverage->is_boolean,
        .branch_percentages = options->branches == PK_BRANCHES_PERCENT,
        .opens_branches = options->branches != PK_BRANCHES_HIDDEN,
        .opens_decisions = options->decisions,
        .instances = !options->no_instances,
        .region_totals = !options->no_region_totals,
        .branch_totals = !options->no_branch_totals,
        .condition_totals = options->condition_totals,
        .instance_totals = options->instance_totals,
        .read_source = options->expansions ? read_macro_source : NULL,
        .context = job,
    };
    AUTO_FREE const char **paths = NEW_ARRAY(const char *, job->file_count);
    TRY_ALLOC(paths);
    for (size_t i = 0; i < job->file_count; i++)
        paths[i] = pk_coverage_file_path(job->coverage, i);
    SCOPED(html_site_release) struct html_site *site = NULL;
    TRY(html_site_open(job->env, job->coverage, &style, paths, job->file_count, &site));
    if (options->directory && options->directory_totals)
        TRY(write_signposts(job, paths));
    TRY(parallel_for(job->env, job->file_count, add_file, &(struct publishing){job, site}));
    return html_site_finish(site);
}
