#include "ops/coverage/html/site.h"

#include "base/output.h"
#include "base/per_worker.h"
#include "ops/coverage/html/assets.h"
#include "ops/coverage/html/listing_data.h"
#include "ops/coverage/html/page_paths.h"
#include "os/file.h"

#include <inttypes.h>

/* What the index says of a file. */
struct entry {
    pk_coverage_totals totals;
    pk_tally changed_lines;
    uint64_t excluded_lines;
    bool is_added, has_page;
    struct buffer section; /* kept until the end if all go to one stream */
};

struct worker {
    struct listing_scratch scratch;
    struct buffer page;
};

struct html_site {
    const pk_coverage *coverage;
    const struct html_style *style;
    const char *const *paths;
    struct str *pages;
    struct entry *entries;
    size_t count;
    PER_WORKER(struct worker) workers;
    struct arena arena;
};

static void worker_free(struct worker *worker)
{
    listing_scratch_free(&worker->scratch);
    buffer_free(&worker->page);
}

void html_site_release(struct html_site **site)
{
    if (!*site)
        return;
    for (size_t i = 0; (*site)->entries && i < (*site)->count; i++)
        buffer_free(&(*site)->entries[i].section);
    per_worker_free(&(*site)->workers, worker_free);
    arena_free(&(*site)->arena);
    free((*site)->entries);
    free((*site)->pages);
    free(*site);
}

pk_error *html_site_open(const pk_env *env, const pk_coverage *coverage,
                         const struct html_style *style, const char *const *paths, size_t count,
                         struct html_site **site)
{
    TRY_ALLOC(*site = NEW_ZEROED(struct html_site, 1));
    struct html_site *new = *site;
    *new = (struct html_site){
        coverage,      style, paths, NEW_ARRAY(struct str, count), NEW_ZEROED(struct entry, count),
        .count = count};
    TRY_ALLOC(new->pages && new->entries && per_worker_reserve(&new->workers, env));
    return name_pages(paths, count, &new->arena, new->pages);
}

/* ---- Markup ---- */

/* For text between tags. An HTML parser would drop a NUL, and so move the columns after it. */
static void append_text(struct buffer *to, struct str text)
{
    static const char *const escapes[UINT8_MAX + 1] = {['<'] = "&lt;", ['&'] = "&amp;", [0] = " "};
    size_t done = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *escape = escapes[(uint8_t)text.data[i]];
        if (LIKELY(!escape))
            continue;
        buffer_bytes(to, text.data + done, i - done);
        buffer_c_str(to, escape);
        done = i + 1;
    }
    buffer_str(to, str_from(text, done));
}

static void append_url(struct buffer *to, struct str path)
{
    for (size_t i = 0; i < path.size; i++) {
        char byte = path.data[i];
        if ((byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
            (byte >= '-' && byte <= '9') || byte == '_')
            buffer_char(to, byte);
        else
            buffer_printf(to, "%%%02X", (uint8_t)byte);
    }
}

/* Writes `before`, the way from a page up to the site's directory, and `after`. */
static void append_from_root(struct buffer *to, struct str page, const char *before,
                             const char *after)
{
    buffer_c_str(to, before);
    for (size_t i = 0; i < page.size; i++)
        if (page.data[i] == '/')
            buffer_c_str(to, "../");
    buffer_c_str(to, after);
}

static struct json open_data(struct buffer *to, const char *kind)
{
    buffer_printf(to, "<script type=\"application/json\" class=\"%s\">", kind);
    struct json json = {.to = to, .compact = true, .in_html = true};
    json_object(&json, NULL);
    return json;
}

static void close_data(struct json *json)
{
    json_end_object(json);
    buffer_c_str(json->to, "</script>\n");
}

static void append_settings(struct buffer *to, const struct html_style *style)
{
    struct json json = open_data(to, "settings");
    json_c_str(&json, "title", style->title);
    json_c_str(&json, "created", style->created);
#define SETTING_AS(type, field) json_##type(&json, #field, style->field)
    SETTING_AS(u64, tab_size);
    SETTING_AS(real, high);
    SETTING_AS(real, low);
    SETTING_AS(u64, test_count);
    SETTING_AS(bool, line_counts);
    SETTING_AS(bool, region_counts);
    SETTING_AS(bool, binary_counts);
    SETTING_AS(bool, branch_percentages);
    SETTING_AS(bool, opens_branches);
    SETTING_AS(bool, opens_decisions);
    SETTING_AS(bool, region_totals);
    SETTING_AS(bool, branch_totals);
    SETTING_AS(bool, condition_totals);
    SETTING_AS(bool, instance_totals);
    SETTING_AS(bool, has_changes);
#undef SETTING_AS
    json_bool(&json, "expands_macros", style->read_source != NULL);
    close_data(&json);
}

static void start_page(struct buffer *to, const struct html_style *style, struct str page,
                       const char *heading)
{
    buffer_c_str(to, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                     "<title>");
    append_text(to, str_of(heading));
    buffer_c_str(to, "</title>\n");
    if (style->stream)
        buffer_printf(to, "<style>\n%s</style>\n", coverage_style);
    else
        append_from_root(to, page, "<link rel=\"stylesheet\" href=\"", "style.css\">\n");
    buffer_c_str(to, "<header>");
    if (page.size)
        append_from_root(to, page, "<a id=\"index\" href=\"", "index.html\">All files</a>");
    buffer_c_str(to, "<h1>");
    append_text(to, str_of(heading));
    buffer_c_str(to, "</h1><p id=\"subtitle\"></p><div id=\"facts\"></div></header>\n");
    append_settings(to, style);
}

static void end_page(struct buffer *to, const struct html_style *style, struct str page)
{
    if (style->stream)
        buffer_printf(to, "<script>\n%s</script>\n", coverage_script);
    else
        append_from_root(to, page, "<script src=\"", "control.js\"></script>\n");
    buffer_c_str(to, "</html>\n");
}

static void write_entry(struct json *json, const char *path, const struct entry *entry)
{
    const pk_coverage_totals *of = &entry->totals;
    const pk_tally tallies[] = {of->lines,    of->functions,  of->instances,       of->regions,
                                of->branches, of->conditions, entry->changed_lines};
    json_c_str(json, "path", path);
    json_array(json, "totals");
    for (size_t i = 0; i < COUNT_OF(tallies); i++)
        JSON_NUMBERS(json, tallies[i].covered, tallies[i].count);
    json_end_array(json);
    json_u64(json, "excluded_lines", entry->excluded_lines);
}

/* ---- Files ---- */

static pk_error *save(const struct html_style *style, const char *name, struct buffer *content)
{
    AUTO_FREE char *path = os_format("%s/%s", style->directory, name);
    TRY_ALLOC(path);
    char *slash = strrchr(path, '/');
    *slash = '\0';
    TRY(os_check(os_make_directories(path), path, "make the directory"));
    *slash = '/';
    SCOPED(output_release) pk_output *output = NULL;
    TRY(pk_output_open(path, &output));
    TRY(output_drain(output, content));
    return pk_output_commit(output);
}

pk_error *html_site_add(struct html_site *site, size_t path, unsigned worker,
                        const struct html_file *file)
{
    const struct html_style *style = site->style;
    struct entry *entry = &site->entries[path];
    *entry =
        (struct entry){file->totals, file->changed_lines, file->listing->data.excluded.lines.count,
                       true, .has_page = file->source.data != NULL};
    if (!entry->has_page)
        return NULL;
    struct worker *own = per_worker_at(&site->workers, worker);
    struct buffer *to = style->stream ? &entry->section : &own->page;
    if (!style->stream)
        start_page(to, style, site->pages[path], site->paths[path]);
    /* A parser drops the line break that follows <pre>. */
    buffer_c_str(to, "<section><pre>\n");
    append_text(to, file->source);
    buffer_c_str(to, "</pre>\n");
    struct json json = open_data(to, "file");
    write_entry(&json, site->paths[path], entry);
    TRY(render_listing_data(site->coverage, style, file, &own->scratch, &json));
    close_data(&json);
    buffer_c_str(to, "</section>\n");
    if (style->stream)
        return NULL;
    end_page(to, style, site->pages[path]);
    return save(style, site->pages[path].data, to);
}

/* The links serve without JavaScript, and the script takes the pages' addresses from them. */
static void append_index(struct buffer *to, const struct html_site *site)
{
    buffer_c_str(to, "<ul id=\"files\">\n");
    for (size_t i = 0; i < site->count; i++) {
        const struct entry *entry = &site->entries[i];
        if (!entry->is_added)
            continue;
        buffer_c_str(to, entry->has_page ? "<li><a href=\"" : "<li><a");
        if (entry->has_page)
            append_url(to, site->pages[i]);
        buffer_c_str(to, entry->has_page ? "\">" : ">");
        append_text(to, str_of(site->paths[i]));
        buffer_printf(to, "</a> %" PRIu64 "/%" PRIu64 " lines\n", entry->totals.lines.covered,
                      entry->totals.lines.count);
    }
    buffer_c_str(to, "</ul>\n");
    struct json json = open_data(to, "index");
    json_array(&json, "files");
    for (size_t i = 0; i < site->count; i++) {
        if (!site->entries[i].is_added)
            continue;
        json_object(&json, NULL);
        write_entry(&json, site->paths[i], &site->entries[i]);
        json_end_object(&json);
    }
    json_end_array(&json);
    close_data(&json);
}

static pk_error *save_assets(const struct html_style *style, struct buffer *scratch)
{
    buffer_c_str(scratch, (const char *)coverage_style);
    TRY(save(style, "style.css", scratch));
    struct json json = {.to = scratch, .compact = true};
    buffer_c_str(scratch, (const char *)coverage_script);
    buffer_c_str(scratch, "Object.assign(testNames, ");
    json_array(&json, NULL);
    for (size_t i = 0; i < style->test_count; i++)
        json_c_str(&json, NULL, style->tests[i]);
    json_end_array(&json);
    buffer_c_str(scratch, ");\n");
    return save(style, "control.js", scratch);
}

pk_error *html_site_finish(struct html_site *site)
{
    const struct html_style *style = site->style;
    SCOPED(buffer_free) struct buffer page = {0};
    if (!style->stream)
        TRY(save_assets(style, &page));
    start_page(&page, style, STR(""), style->title ? style->title : "Coverage report");
    for (size_t i = 0; style->stream && i < site->count; i++) {
        TRY(output_drain(style->stream, &page));
        TRY(output_drain(style->stream, &site->entries[i].section));
    }
    if (!style->stream)
        append_index(&page, site);
    end_page(&page, style, STR(""));
    return style->stream ? output_drain(style->stream, &page) : save(style, "index.html", &page);
}
