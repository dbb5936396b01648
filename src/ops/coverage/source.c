#include "ops/coverage/source.h"

#include "os/file.h"

void cov_source_free(struct cov_source *source)
{
    free(source->text);
    source->text = NULL;
    vec_free(&source->line_starts);
}

/* clang takes a CR alone for the end of a line. rustc does not. */
static void replace_bare_crs(char *text, size_t size)
{
    for (char *cr = text, *end = text + size;
         cr < end && (cr = memchr(cr, '\r', (size_t)(end - cr))); cr++)
        if (cr + 1 == end || cr[1] != '\n')
            *cr = '\n';
}

static pk_error *find_lines(struct cov_source *source, size_t size)
{
    for (struct str rest = {source->text, size}; rest.size; str_take_until(&rest, '\n'))
        TRY_ALLOC(vec_push(&source->line_starts, size - rest.size));
    TRY_ALLOC(vec_push(&source->line_starts, size));
    return NULL;
}

pk_error *cov_source_read(struct cov_source *source, const struct cov_file *file)
{
    free(source->text);
    source->text = NULL;
    source->line_starts.count = 0;
    /* A compiler that read a pipe records a path such as /dev/stdin, which would now block. */
    struct os_status status;
    TRY(os_check(os_stat(file->local_path, &status), file->local_path, "read the source"));
    if (status.kind != OS_REGULAR)
        return error_in_file(error_new(PK_IO, "the source is not a regular file"),
                             file->local_path);
    int fd;
    TRY(os_check(os_open(file->local_path, &fd), file->local_path, "read the source"));
    size_t size;
    int failure = os_read_all(fd, &source->text, &size);
    os_close(fd);
    TRY(os_check(failure, file->local_path, "read the source"));
    if (!str_ends_with(str_of(file->local_path), STR(".rs")))
        replace_bare_crs(source->text, size);
    pk_error *error = find_lines(source, size);
    source->line_starts.count = error ? 0 : source->line_starts.count;
    return error;
}

static bool has_place(const struct cov_source *source, cov_place place)
{
    size_t lines = cov_source_line_count(source);
    if (!line_of(place) || line_of(place) > lines)
        return line_of(place) <= lines + 1 && column_of(place) <= 1;
    /* rustc widens an empty region by one column. */
    return column_of(place) <= cov_source_line(source, line_of(place)).size + 2 ||
           column_of(place) == UINT32_MAX;
}

enum source_state cov_source_check(const struct cov_source *source, const pk_coverage *coverage,
                                   uint32_t file)
{
    const struct cov_file *entry = &coverage->map->files[file];
    for (uint32_t i = 0; i < entry->function_count; i++) {
        const struct cov_function *function = &coverage->map->functions.items[entry->functions[i]];
        if (function->file == file &&
            !(has_place(source, function->body->start) && has_place(source, function->body->end)))
            return SOURCE_MISFITS;
    }
    return entry->built && entry->modified > entry->built ? SOURCE_IS_NEWER : SOURCE_FITS;
}

pk_error *cov_warn_of_sources(const pk_env *env, const pk_coverage *coverage, const uint8_t *states)
{
    static const struct {
        const char *cause, *remedy;
    } texts[SOURCE_STATES] = {
        [SOURCE_IS_NEWER] =
            {"the source is newer than the program, so its counts may stand on the wrong lines",
             "if it was edited, build and run again"},
        [SOURCE_MISFITS] =
            {"the source no longer fits its regions, so its counts stand on the wrong lines",
             "build and run again, or use the revision that was built"},
        [SOURCE_IS_MISSING] = {"the source cannot be read",
                               "if the sources have moved, set " SETTING(path_pairs)},
    };
    for (unsigned state = SOURCE_IS_NEWER; state < SOURCE_STATES; state++) {
        const struct cov_file *first = NULL;
        size_t count = 0;
        for (size_t i = 0; i < coverage->files.count; i++)
            if (states[i] == state && !count++)
                first = &coverage->map->files[coverage->files.items[i]];
        if (!count)
            continue;
        pk_error *warning = count > 1 ? error_new(PK_NOTICE, "%s (and likewise for %zu more files)",
                                                  texts[state].cause, count - 1)
                                      : error_new(PK_NOTICE, "%s", texts[state].cause);
        TRY(warn(env, error_in_file(error_remedy(warning, "%s", texts[state].remedy),
                                    first->local_path)));
    }
    return NULL;
}

static bool is_word_byte(char byte)
{
    return is_digit(byte) || byte == '_' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static pk_error *mark(line_runs *runs, uint32_t first, uint32_t last)
{
    while (runs->count && runs->items[runs->count - 1].last + 1 >= first)
        first = MIN(first, runs->items[runs->count - 1].first), runs->count--;
    TRY_ALLOC(vec_push(runs, (pk_line_run){first, last, 0}));
    return NULL;
}

/* `word` follows "_EXCL_". `open` has the lines at which the two kinds of block started, or 0. */
static pk_error *take_marker(struct cov_exclusions *marked, struct str word, uint32_t line,
                             uint32_t open[2])
{
    bool of_branches = str_skip(&word, STR("BR_"));
    line_runs *runs = of_branches ? &marked->branches : &marked->lines;
    uint32_t start = open[of_branches];
    if (str_equal(word, STR("LINE")))
        return mark(runs, line, line);
    if (str_equal(word, STR("START")) && !start)
        open[of_branches] = line;
    if (!str_equal(word, STR("STOP")) || !start)
        return NULL;
    open[of_branches] = 0;
    return mark(runs, start, line);
}

pk_error *cov_find_markers(const struct cov_source *source, struct cov_exclusions *marked,
                           uint32_t *unclosed)
{
    marked->lines.count = marked->branches.count = 0;
    size_t lines = cov_source_line_count(source);
    struct str text = {source->text, lines ? source->line_starts.items[lines] : 0};
    uint32_t open[2] = {0};
    size_t line = 0;
    for (size_t at = 0; at < text.size;) {
        at += str_search(str_from(text, at), STR("_EXCL_"));
        if (at == text.size)
            break;
        struct str before = str_before(text, at);
        struct str word = {text.data + (at += STR("_EXCL_").size), 0};
        while (at + word.size < text.size && is_word_byte(word.data[word.size]))
            word.size++;
        while (source->line_starts.items[line] < at)
            line++;
        if (str_ends_with(before, STR("LCOV")) || str_ends_with(before, STR("GCOVR")) ||
            str_ends_with(before, STR("GCOV")))
            TRY(take_marker(marked, word, (uint32_t)line, open));
    }
    *unclosed = open[0] ? open[0] : open[1];
    return NULL;
}
