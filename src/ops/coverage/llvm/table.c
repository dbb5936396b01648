/* The tables of `llvm-cov report`, which are also the index of a directory of text. */
#include "ops/coverage/html/page_paths.h"
#include "ops/coverage/llvm/writing.h"

enum { LEAST_NAME_WIDTH = 25, YELLOW_PERCENT = 80 };

enum figure { REGIONS, FUNCTIONS, INSTANCES, LINES, BRANCHES, CONDITIONS, FIGURES };

/* Each figure has three columns: how many, how many were missed, and the percentage. */
struct columns {
    const char *titles[3];
    uint8_t widths[3];
};

static const struct columns file_columns[FIGURES] = {
    [REGIONS] = {{"Regions", "Missed Regions", "Cover"}, {12, 18, 10}},
    [FUNCTIONS] = {{"Functions", "Missed Functions", "Executed"}, {12, 18, 10}},
    [INSTANCES] = {{"Instantiations", "Missed Insts.", "Executed"}, {16, 16, 10}},
    [LINES] = {{"Lines", "Missed Lines", "Cover"}, {12, 18, 10}},
    [BRANCHES] = {{"Branches", "Missed Branches", "Cover"}, {12, 18, 10}},
    [CONDITIONS] = {{"MC/DC Conditions", "Missed Conditions", "Cover"}, {20, 21, 10}},
};

static const struct columns function_columns[FIGURES] = {
    [REGIONS] = {{"Regions", "Miss", "Cover"}, {10, 8, 8}},
    [LINES] = {{"Lines", "Miss", "Cover"}, {10, 8, 8}},
    [BRANCHES] = {{"Branches", "Miss", "Cover"}, {10, 8, 8}},
    [CONDITIONS] = {{"MC/DC Conditions", "Miss", "Cover"}, {20, 8, 8}},
};

struct row {
    struct str name;
    pk_coverage_totals totals;
};

struct table {
    struct writing *job;
    const struct columns *columns;
    size_t name_width; /* it only grows, also from one table to the next */
    struct buffer text;
    struct row *rows; /* for each of the job's files */
};

static void table_free(struct table *table)
{
    buffer_free(&table->text);
    free(table->rows);
}

static bool is_shown(const struct table *table, enum figure figure)
{
    const pk_coverage_write_options *options = table->job->options;
    bool is_hidden =
        (figure == REGIONS && options->no_region_totals && table->columns == file_columns) ||
        (figure == INSTANCES && !options->instance_totals) ||
        (figure == BRANCHES && options->no_branch_totals) ||
        (figure == CONDITIONS && !options->condition_totals);
    return !is_hidden && table->columns[figure].widths[0];
}

static void put_rule(struct table *table)
{
    size_t width = table->name_width;
    for (enum figure figure = 0; figure < FIGURES; figure++)
        for (size_t i = 0; i < 3 && is_shown(table, figure); i++)
            width += table->columns[figure].widths[i];
    buffer_repeat(&table->text, '-', width);
    buffer_char(&table->text, '\n');
}

static void put_heading(struct table *table, const char *title)
{
    buffer_printf(&table->text, "%-*s", (int)table->name_width, title);
    for (enum figure figure = 0; figure < FIGURES; figure++)
        for (size_t i = 0; i < 3 && is_shown(table, figure); i++)
            buffer_printf(&table->text, "%*s", table->columns[figure].widths[i],
                          table->columns[figure].titles[i]);
    buffer_char(&table->text, '\n');
    put_rule(table);
}

static void put_number(struct buffer *to, enum color color, size_t width, uint64_t number)
{
    char digits[MAX_DECIMAL_SIZE];
    size_t size = (size_t)(put_decimal(digits, number) - digits);
    start_color(to, color);
    buffer_repeat(to, ' ', width - MIN(width, size));
    buffer_bytes(to, digits, size);
    end_color(to, color);
}

static enum color color_of(const struct table *table, pk_tally tally)
{
    enum color color = tally_percent(tally) >= YELLOW_PERCENT ? YELLOW : RED;
    return color_if(table->job, true, tally.covered == tally.count ? GREEN : color);
}

static void put_row(struct table *table, const struct row *row)
{
    struct buffer *to = &table->text;
    const pk_coverage_totals *totals = &row->totals;
    const pk_tally tallies[FIGURES] = {totals->regions, totals->functions, totals->instances,
                                       totals->lines,   totals->branches,  totals->conditions};
    bool of_files = table->columns == file_columns;
    size_t start = to->size;
    if (of_files) {
        put_path(to, row->name);
        buffer_repeat(to, '/', str_ends_with(row->name, STR("/")));
    } else {
        buffer_str(to, row->name);
    }
    buffer_repeat(to, ' ', table->name_width - MIN(table->name_width, to->size - start));
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        if (!is_shown(table, figure))
            continue;
        pk_tally tally = tallies[figure];
        const uint8_t *widths = table->columns[figure].widths;
        /* LLVM colors most of what follows the lines by the lines. */
        enum color color = color_of(table, tallies[MIN(figure, LINES)]);
        put_number(to, NO_COLOR, widths[0], tally.count);
        put_number(to, figure == FUNCTIONS || figure == INSTANCES ? NO_COLOR : color, widths[1],
                   tally.count - tally.covered);
        if (of_files && !tally.count) {
            buffer_printf(to, "%*s", widths[2], "-");
            continue;
        }
        color = of_files ? color : color_of(table, tally);
        start_color(to, color);
        put_fixed(to, widths[2] - 1U, tally_percent(tally));
        buffer_char(to, '%');
        end_color(to, color);
    }
    buffer_char(to, '\n');
}

/* Also sums the rows up. */
static void put_file_table(struct table *table, const struct row *rows, size_t count,
                           struct row *sum)
{
    bool has_empty = false;
    for (size_t i = 0; i < count; i++) {
        table->name_width = MAX(table->name_width, rows[i].name.size);
        has_empty |= !rows[i].totals.functions.count;
        cov_totals_add(&sum->totals, &rows[i].totals);
    }
    put_heading(table, "Filename");
    for (size_t i = 0; i < count; i++)
        if (rows[i].totals.functions.count)
            put_row(table, &rows[i]);
    if (has_empty && !table->job->coverage->is_filtered) {
        buffer_c_str(&table->text, "\nFiles which contain no functions:\n");
        for (size_t i = 0; i < count; i++)
            if (!rows[i].totals.functions.count)
                put_row(table, &rows[i]);
    }
    put_rule(table);
    put_row(table, sum);
}

static pk_error *fill_row(void *context, size_t index, unsigned worker)
{
    struct table *table = context;
    struct writing *job = table->job;
    struct cov_lister *lister = per_worker_at(&job->listers, worker);
    uint32_t file = job->files[index];
    table->rows[index].name = job->coverage->map->files[file].path;
    TRY(cov_file_totals(lister, job->coverage, file, job->options->totals,
                        &table->rows[index].totals));
    job->source_states[file] = (uint8_t)MAX(job->source_states[file], lister->state);
    return NULL;
}

static pk_error *fill_rows(struct table *table)
{
    TRY_ALLOC(table->rows = NEW_ARRAY(struct row, table->job->file_count));
    return parallel_for(table->job->env, table->job->file_count, fill_row, table);
}

/* The size of the directory, with its last slash, that all names are in. */
static size_t shared_directory(const struct row *rows, size_t count)
{
    struct str shared = count > 1 ? rows[0].name : STR("");
    for (size_t i = 1; i < count; i++) {
        size_t size = 0;
        while (size < MIN(shared.size, rows[i].name.size) &&
               shared.data[size] == rows[i].name.data[size])
            size++;
        shared.size = size;
    }
    size_t slash = str_find_last(shared, '/');
    return slash < shared.size ? slash + 1 : 0;
}

static void put_flat_table(struct table *table)
{
    size_t count = table->job->file_count;
    size_t shared = shared_directory(table->rows, count);
    for (size_t i = 0; i < count; i++)
        table->rows[i].name = str_from(table->rows[i].name, shared);
    put_file_table(table, table->rows, count, &(struct row){.name = STR("TOTAL")});
}

static pk_error *trace_groups(struct table *table, uint32_t file)
{
    const pk_coverage *coverage = table->job->coverage;
    struct cov_view *view = &per_worker_at(&table->job->listers, 0)->listing.view;
    TRY(cov_view_instances(view, coverage, file));
    for (size_t first = 0, end; first < view->instances.count; first = end) {
        end = cov_group_end(view, first);
        struct keyed instance = view->instances.items[first];
        buffer_c_str(&table->text, "InstantiationGroup: ");
        if (end - first == 1)
            buffer_str(&table->text, cov_shown_name(coverage, (uint32_t)instance.value));
        else
            buffer_printf(&table->text, "Definition at line %u, column %u", line_of(instance.key),
                          column_of(instance.key));
        buffer_printf(&table->text, " with size = %zu\n", end - first);
    }
    return NULL;
}

pk_error *write_table(struct writing *job)
{
    SCOPED(table_free) struct table table = {job, file_columns, LEAST_NAME_WIDTH, {0}, NULL};
    TRY(fill_rows(&table));
    for (size_t i = 0; i < job->file_count && job->options->trace; i++)
        TRY(trace_groups(&table, job->files[i]));
    put_flat_table(&table);
    return output_drain(job->output, &table.text);
}

static pk_error *put_functions(struct table *table, uint32_t file)
{
    const pk_coverage *coverage = table->job->coverage;
    const struct cov_file *entry = &coverage->map->files[file];
    struct cov_listing *scratch = &per_worker_at(&table->job->listers, 0)->listing;
    struct row sum = {.name = STR("TOTAL")};
    for (int pass = 0; pass < 2; pass++) {
        if (pass) {
            buffer_printf(&table->text, "File '%s':\n", entry->path.data);
            put_heading(table, "Name");
        }
        for (uint32_t i = 0; i < entry->function_count; i++) {
            uint32_t id = entry->functions[i];
            if (coverage->map->functions.items[id].file != file || !cov_is_visible(coverage, id))
                continue;
            struct row row = {.name = cov_shown_name(coverage, id)};
            table->name_width = MAX(table->name_width, row.name.size);
            if (!pass)
                continue;
            TRY(cov_instance_totals(scratch, coverage, id, &row.totals));
            cov_totals_add(&sum.totals, &row.totals);
            put_row(table, &row);
            TRY(output_drain(table->job->output, &table->text));
        }
    }
    if (sum.totals.functions.count) {
        put_rule(table);
        put_row(table, &sum);
    }
    return output_drain(table->job->output, &table->text);
}

pk_error *write_function_table(struct writing *job)
{
    if (job->options->totals != PK_TOTALS_LLVM)
        return error_new(
            PK_INVALID_ARGUMENT,
            "the table of functions lists single instances, so it has only LLVM's totals");
    SCOPED(table_free) struct table table = {job, function_columns, LEAST_NAME_WIDTH, {0}, NULL};
    for (size_t i = 0; i < job->file_count; i++) {
        buffer_repeat(&table.text, '\n', i != 0);
        TRY(put_functions(&table, job->files[i]));
    }
    return NULL;
}

static void put_footer(struct table *table)
{
    enum color color = color_if(table->job, true, CYAN);
    start_color(&table->text, color);
    buffer_printf(&table->text, "\n%s",
                  table->job->options->footer ? table->job->options->footer : "");
    end_color(&table->text, color);
}

static pk_error *write_directory_index(struct table *table, struct str directory, bool is_top)
{
    SCOPED(buffer_free) struct buffer path = {0};
    SCOPED(arena_free) struct arena arena = {0};
    buffer_printf(&path, "%.*sindex%c", STR_ARG(directory), '\0');
    TRY(buffer_check(&path));
    struct str page;
    TRY(name_pages((const char *const *)&path.data, 1, &arena, &page));
    put_footer(table);
    size_t size = table->text.size;
    TRY(write_page(table->job, page, &table->text));
    table->text.size = is_top ? size : 0;
    return is_top ? write_page(table->job, STR("index.html"), &table->text) : NULL;
}

/* The first component of a row's name beneath a directory of that size, without a slash. */
static struct str child_of(const struct row *row, size_t directory)
{
    struct str rest = str_from(row->name, directory);
    return str_before(rest, str_find(rest, '/'));
}

/* Directories come before files, and each kind is in the order of its first component. */
static int compare_children(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    int order = COMPARE(child_of(a, 0).size == a->name.size, child_of(b, 0).size == b->name.size);
    return order ? order : str_compare(child_of(a, 0), child_of(b, 0));
}

/* The rows are sorted. A directory with a single file or subdirectory is folded into its parent. */
static pk_error *write_directory(struct table *table, const struct row *rows, size_t count,
                                 bool is_top, struct row *sum)
{
    size_t directory = shared_directory(rows, count);
    AUTO_FREE struct row *children = NEW_ARRAY(struct row, count);
    TRY_ALLOC(children);
    size_t child_count = 0;
    for (size_t first = 0, end; first < count; first = end) {
        struct str name = rows[first].name;
        struct str inner = str_before(
            name, MIN(directory + child_of(&rows[first], directory).size + 1, name.size));
        for (end = first + 1; end < count && str_ends_with(inner, STR("/")) &&
                              str_starts_with(rows[end].name, inner);)
            end++;
        struct row *child = &children[child_count++];
        *child = rows[first];
        if (end - first > 1)
            TRY(write_directory(table, rows + first, end - first, false, child));
        child->name = str_from(child->name, directory);
    }
    qsort(children, child_count, sizeof *children, compare_children);
    *sum = (struct row){.name = str_before(rows[0].name, directory)};
    put_file_table(table, children, child_count, sum);
    return write_directory_index(table, sum->name, is_top);
}

static int compare_rows(const void *a, const void *b)
{
    return str_compare(((const struct row *)a)->name, ((const struct row *)b)->name);
}

pk_error *write_text_index(struct writing *job)
{
    SCOPED(table_free) struct table table = {job, file_columns, LEAST_NAME_WIDTH, {0}, NULL};
    TRY(fill_rows(&table));
    if (job->options->directory_totals && job->file_count > 1) {
        qsort(table.rows, job->file_count, sizeof *table.rows, compare_rows);
        return write_directory(&table, table.rows, job->file_count, true, &(struct row){0});
    }
    put_flat_table(&table);
    put_footer(&table);
    return write_page(job, STR("index.html"), &table.text);
}
