/*
 * The text of `llvm-cov show`. A view is a stretch of source with its counts: a file, an instance,
 * or a macro's expansion. Beneath a line come its attachments: the views of its macros and of the
 * instances that end there, then its branches, then its MC/DC decisions.
 */
#include "ops/coverage/html/page_paths.h"
#include "ops/coverage/llvm/text_lines.h"

/* In the order in which they follow a line. */
enum attachment_kind { MACRO, INSTANCE, BRANCH, DECISION };

struct attachment {
    enum attachment_kind kind;
    uint32_t line, function;
    uint32_t index;  /* among the body's regions, branches or decisions */
    bool starts_box; /* neighbors in the mapping that share a line also share a box */
};

/* What the view at one depth of nesting works in. */
struct frame {
    struct cov_segments segments;
    VEC(struct attachment) attachments;
    VEC(struct keyed) order;
    uint32_t latest_lines[2]; /* of the branches and of the decisions */
    struct frame *inner;
};

struct text_worker {
    struct frame frame;
    struct buffer page;
    struct arena arena;
};

struct showing {
    struct writing *job;
    const uint32_t *files;
    struct str *pages; /* for each of those, if they go to a directory */
    PER_WORKER(struct text_worker) workers;
};

struct view {
    struct frame *frame;
    const struct cov_segments *segments;
    const struct cov_source *source;
    const line_runs *excluded;
    unsigned depth;
    bool is_whole_file;
};

struct page {
    struct writing *job;
    struct printer printer;
    struct arena *arena;
    const struct cov_source *source;
    const line_runs *excluded;
    struct turn *turn; /* NULL for a page in a directory */
};

static pk_error *put_scope(struct page *page, struct frame *frame, uint32_t function,
                           uint32_t scope, const struct cov_source *source, unsigned depth);

static void frame_free(struct frame *frame)
{
    cov_segments_free(&frame->segments);
    vec_free(&frame->attachments);
    vec_free(&frame->order);
    if (frame->inner)
        frame_free(frame->inner);
    free(frame->inner);
}

static void text_worker_free(struct text_worker *worker)
{
    frame_free(&worker->frame);
    buffer_free(&worker->page);
    arena_free(&worker->arena);
}

static const struct cov_body *body_of(const struct page *page, uint32_t function)
{
    return page->job->coverage->map->functions.items[function].body;
}

static void start_frame(struct frame *frame)
{
    frame->attachments.count = frame->order.count = 0;
    frame->latest_lines[0] = frame->latest_lines[1] = NO_INDEX;
}

static pk_error *attach(struct frame *frame, struct attachment item, uint32_t column)
{
    item.starts_box = item.kind < BRANCH || frame->latest_lines[item.kind - BRANCH] != item.line;
    if (item.kind >= BRANCH)
        frame->latest_lines[item.kind - BRANCH] = item.line;
    uint64_t key = (uint64_t)item.line << 34 | (uint64_t)item.kind << 32 | column;
    TRY_ALLOC(vec_push(&frame->order, (struct keyed){key, frame->attachments.count}) &&
              vec_push(&frame->attachments, item));
    return NULL;
}

static pk_error *attach_macros(struct page *page, struct frame *frame, uint32_t function,
                               uint32_t scope)
{
    const struct cov_body *body = body_of(page, function);
    FOR_EACH_REGION (region, body, scope) {
        const struct cov_scope *inner = &body->scopes[region->expanded];
        if (!cov_region_expands(body, region) || inner[1].first_region == inner->first_region)
            continue;
        const struct cov_source *source;
        TRY(shared_source(page->job, cov_scope_file(page->job->coverage->map, inner), &source));
        struct attachment item = {MACRO, line_of(region->start), function,
                                  (uint32_t)(region - body->regions), true};
        if (source)
            TRY(attach(frame, item, column_of(region->start)));
    }
    return NULL;
}

static pk_error *attach_branches(struct page *page, struct frame *frame, uint32_t function,
                                 uint32_t scope)
{
    const struct cov_body *body = body_of(page, function);
    FOR_EACH_BRANCH (branch, body, scope)
        TRY(attach(frame,
                   (struct attachment){BRANCH, line_of(branch->start), function,
                                       (uint32_t)(branch - body->branches), true},
                   0));
    return NULL;
}

/* Those in any scope of the file, or with NO_INDEX those of the main scope. */
static pk_error *attach_decisions(struct page *page, struct frame *frame, uint32_t function,
                                  uint32_t file)
{
    const struct cov_body *body = body_of(page, function);
    for (uint32_t i = 0; i < body->decision_count; i++) {
        const struct cov_decision *decision = &body->decisions[i];
        if (file == NO_INDEX
                ? decision->scope == body->main_scope
                : cov_scope_file(page->job->coverage->map, &body->scopes[decision->scope]) == file)
            TRY(attach(frame,
                       (struct attachment){DECISION, line_of(decision->end), function, i, true},
                       0));
    }
    return NULL;
}

static void put_name(const struct page *page, struct str name, bool is_path)
{
    struct buffer *to = page->printer.to;
    enum color color = color_if(page->job, true, CYAN);
    start_color(to, color);
    if (is_path || str_find(name, '/') < name.size)
        put_path(to, name);
    else
        buffer_str(to, name);
    buffer_c_str(to, ":\n");
    end_color(to, color);
}

static pk_error *put_instance(struct page *page, struct frame *frame, uint32_t function,
                              unsigned depth)
{
    struct buffer *to = page->printer.to;
    struct str name = cov_shown_name(page->job->coverage, function);
    put_indent(&page->printer, depth);
    buffer_char(to, ' ');
    if (cov_entry_count(page->job->coverage, function)) {
        put_name(page, name, false);
        return put_scope(page, frame, function, body_of(page, function)->main_scope, page->source,
                         depth);
    }
    enum color color = color_if(page->job, true, RED);
    start_color(to, color);
    buffer_c_str(to, "Unexecuted instantiation: ");
    buffer_str(to, name);
    buffer_char(to, '\n');
    end_color(to, color);
    return NULL;
}

static pk_error *put_attachment(struct page *page, const struct view *view,
                                const struct attachment *item)
{
    const struct cov_body *body = body_of(page, item->function);
    const struct cov_counts *counts = &page->job->coverage->counts[item->function];
    struct buffer *trace = page->printer.trace;
    if (item->kind == BRANCH) {
        if (trace && item->starts_box)
            buffer_printf(trace, "Branch at line %u\n", item->line);
        put_branch(&page->printer, view->depth + 1, &body->branches[item->index], counts);
        return NULL;
    }
    if (item->kind == DECISION) {
        pk_decision decision;
        arena_reset(page->arena);
        TRY(cov_decide(body, &body->decisions[item->index], counts, page->arena, &decision));
        put_decision(&page->printer, view->depth + 1, &decision);
        return NULL;
    }
    if (!view->frame->inner)
        TRY_ALLOC(view->frame->inner = NEW_ZEROED(struct frame, 1));
    if (item->kind == INSTANCE)
        return put_instance(page, view->frame->inner, item->function, view->depth + 1);
    const struct cov_region *site = &body->regions[item->index];
    if (trace)
        buffer_printf(trace, "Expansion at line %u, %u -> %u\n", item->line, column_of(site->start),
                      column_of(site->end));
    const struct cov_source *source;
    TRY(shared_source(page->job,
                      cov_scope_file(page->job->coverage->map, &body->scopes[site->expanded]),
                      &source));
    return put_scope(page, view->frame->inner, item->function, site->expanded, source,
                     view->depth + 2);
}

static const struct attachment *attachment_on(const struct frame *frame, size_t next, uint32_t line)
{
    return next < frame->order.count && frame->order.items[next].key >> 34 == line
               ? &frame->attachments.items[frame->order.items[next].value]
               : NULL;
}

static uint32_t macro_column(const struct page *page, const struct attachment *item)
{
    return item && item->kind == MACRO
               ? column_of(body_of(page, item->function)->regions[item->index].start)
               : 0;
}

static pk_error *put_line(struct page *page, const struct view *view, struct shown_line *line,
                          size_t *next)
{
    const struct printer *printer = &page->printer;
    while (*next < view->frame->order.count &&
           view->frame->order.items[*next].key >> 34 < line->number)
        ++*next;
    const struct attachment *item = attachment_on(view->frame, *next, line->number);
    line->macro_column = page->job->options->colors ? macro_column(page, item) : 0;
    put_source_line(printer, view->depth, line);
    if (!item)
        return NULL;
    for (bool is_first = true; item;
         item = attachment_on(view->frame, ++*next, line->number), is_first = false) {
        if (item->starts_box)
            put_divider(printer, view->depth);
        if (item->kind == MACRO && !is_first) {
            line->macro_column = macro_column(page, item);
            put_macro_site(printer, view->depth, line);
            put_divider(printer, view->depth);
        }
        TRY(put_attachment(page, view, item));
    }
    put_divider(printer, view->depth);
    return NULL;
}

static pk_error *put_view(struct page *page, const struct view *view)
{
    TRY_ALLOC(sort_keyed(view->frame->order.items, view->frame->order.count));
    struct line_cursor cursor = line_cursor_over(view->segments);
    while (cursor.next != cursor.end && !cursor.next->line)
        cursor.next++;
    size_t line_count = cov_source_line_count(view->source);
    size_t next = 0;
    uint32_t first = view->is_whole_file || cursor.next == cursor.end ? 1 : cursor.next->line;
    for (uint32_t number = first;
         number <= line_count && (view->is_whole_file || cursor.next != cursor.end); number++) {
        struct shown_line line = {number, cov_source_line(view->source, number),
                                  line_cursor_take(&cursor, number), 0};
        if (view->excluded && view->excluded->count && line_runs_contain(view->excluded, number))
            line.counts = (struct cov_line){0};
        if (page->turn)
            TRY(offer_text(page->turn, page->printer.to));
        TRY(put_line(page, view, &line, &next));
    }
    return buffer_check(page->printer.to);
}

static pk_error *put_scope(struct page *page, struct frame *frame, uint32_t function,
                           uint32_t scope, const struct cov_source *source, unsigned depth)
{
    const pk_coverage_write_options *options = page->job->options;
    const struct cov_body *body = body_of(page, function);
    start_frame(frame);
    TRY(cov_scope_segments(&frame->segments, body, &page->job->coverage->counts[function], scope));
    if (options->expansions)
        TRY(attach_macros(page, frame, function, scope));
    if (options->branches != PK_BRANCHES_HIDDEN)
        TRY(attach_branches(page, frame, function, scope));
    if (options->decisions && scope == body->main_scope)
        TRY(attach_decisions(page, frame, function, NO_INDEX));
    const line_runs *excluded = source == page->source ? page->excluded : NULL;
    return put_view(page, &(struct view){frame, &frame->segments, source, excluded, depth, false});
}

static pk_error *attach_to_file(struct page *page, struct frame *frame, uint32_t file,
                                uint32_t function)
{
    const pk_coverage_write_options *options = page->job->options;
    const struct cov_map *map = page->job->coverage->map;
    const struct cov_body *body = body_of(page, function);
    if (options->expansions && map->functions.items[function].file == file)
        TRY(attach_macros(page, frame, function, body->main_scope));
    for (uint32_t scope = 0; options->branches != PK_BRANCHES_HIDDEN && scope < body->scope_count;
         scope++)
        if (cov_scope_file(map, &body->scopes[scope]) == file)
            TRY(attach_branches(page, frame, function, scope));
    return options->decisions ? attach_decisions(page, frame, function, file) : NULL;
}

static void put_title(const struct page *page)
{
    const pk_coverage_write_options *options = page->job->options;
    const char *const lines[] = {options->title, "Coverage Report", options->created};
    enum color color = color_if(page->job, true, CYAN);
    for (size_t i = 0; options->directory && i < COUNT_OF(lines); i++) {
        if (!lines[i] || !*lines[i])
            continue;
        start_color(page->printer.to, color);
        buffer_printf(page->printer.to, "%s\n", lines[i]);
        end_color(page->printer.to, color);
    }
}

static pk_error *put_file(struct page *page, struct frame *frame, struct cov_view *view,
                          uint32_t file)
{
    const pk_coverage *coverage = page->job->coverage;
    const struct cov_file *entry = &coverage->map->files[file];
    TRY(cov_view_file(view, coverage, file));
    if (!view->segments.list.count)
        return NULL;
    start_frame(frame);
    for (uint32_t i = 0; i < entry->function_count; i++)
        if (cov_is_visible(coverage, entry->functions[i]))
            TRY(attach_to_file(page, frame, file, entry->functions[i]));
    for (size_t first = 0, end; !page->job->options->no_instances && first < view->instances.count;
         first = end) {
        end = cov_group_end(view, first);
        for (size_t i = first; i < end && end - first > 1; i++) {
            uint32_t id = (uint32_t)view->instances.items[i].value;
            TRY(attach(frame,
                       (struct attachment){INSTANCE, line_of(body_of(page, id)->end), id, 0, true},
                       0));
        }
    }
    put_title(page);
    if (page->job->file_count != 1 || page->job->options->directory)
        put_name(page, entry->path, true);
    return put_view(page,
                    &(struct view){frame, &view->segments, page->source, page->excluded, 0, true});
}

static pk_error *put_functions(struct page *page, struct frame *frame, uint32_t file)
{
    const pk_coverage *coverage = page->job->coverage;
    const struct cov_file *entry = &coverage->map->files[file];
    for (uint32_t i = 0; i < entry->function_count; i++) {
        uint32_t id = entry->functions[i];
        if (coverage->map->functions.items[id].file != file || !cov_is_visible(coverage, id))
            continue;
        if (!page->printer.to->size)
            put_title(page);
        put_name(page, cov_shown_name(coverage, id), false);
        TRY(put_scope(page, frame, id, body_of(page, id)->main_scope, page->source, 0));
    }
    return NULL;
}

static pk_error *render_file(void *context, size_t index, unsigned number, struct buffer *to,
                             struct turn *turn)
{
    struct showing *showing = context;
    struct writing *job = showing->job;
    struct text_worker *worker = per_worker_at(&showing->workers, number);
    struct cov_lister *lister = per_worker_at(&job->listers, number);
    uint32_t file = showing->files[index];
    if (!cov_file_is_visible(job->coverage, file))
        return NULL;
    TRY(cov_lister_read(lister, job->coverage, file));
    job->source_states[file] = (uint8_t)lister->state;
    if (lister->state == SOURCE_IS_MISSING)
        return NULL;
    SCOPED(buffer_free) struct buffer trace = {0};
    struct page page = {job,
                        {job, to, job->options->trace ? &trace : NULL,
                         job->options->binary_counts || job->coverage->is_boolean},
                        &worker->arena,
                        &lister->source,
                        &lister->listing.exclusions.lines,
                        turn};
    TRY(job->coverage->is_filtered ? put_functions(&page, &worker->frame, file)
                                   : put_file(&page, &worker->frame, &lister->listing.view, file));
    buffer_repeat(to, '\n', to->size != 0);
    return job->options->trace ? output_drain(job->options->trace, &trace) : NULL;
}

static pk_error *write_file(void *context, size_t index, unsigned number)
{
    struct showing *showing = context;
    struct buffer *page = &per_worker_at(&showing->workers, number)->page;
    TRY(render_file(showing, index, number, page, NULL));
    return page->size ? write_page(showing->job, showing->pages[index], page) : buffer_check(page);
}

static pk_error *name_files(struct showing *showing, struct arena *arena)
{
    size_t count = showing->job->file_count;
    const char **paths = ARENA_ARRAY(arena, const char *, count);
    TRY_ALLOC(paths && (showing->pages = ARENA_ARRAY(arena, struct str, count)));
    for (size_t i = 0; i < count; i++)
        paths[i] = showing->job->coverage->map->files[showing->files[i]].path.data;
    return name_pages(paths, count, arena, showing->pages);
}

pk_error *write_text(struct writing *job)
{
    const pk_coverage_write_options *options = job->options;
    bool is_sorted = job->coverage->is_filtered || options->directory;
    struct showing showing = {job, is_sorted ? job->coverage->files.items : job->files, NULL, {0}};
    SCOPED(arena_free) struct arena arena = {0};
    if (options->directory) {
        TRY(write_text_index(job));
        TRY(name_files(&showing, &arena));
    }
    TRY_ALLOC(per_worker_reserve(&showing.workers, job->env));
    const pk_env *env = threads_if(!options->trace, job->env);
    pk_error *error = options->directory ? parallel_for(env, job->file_count, write_file, &showing)
                                         : write_in_order(env, job->output, job->file_count,
                                                          render_file, &showing);
    per_worker_free(&showing.workers, text_worker_free);
    return error;
}
