/* Gathering the inputs of a command from paths, directories and list files. */
#include "base/arena.h"
#include "base/input_file.h"
#include "base/memory.h"
#include "os/system.h"

struct pk_inputs {
    VEC(pk_input) list;
    VEC(const char *) empty_directories;
    struct arena arena;
};

/* The directories that lead to the one being listed, to notice a symlink loop. */
struct ancestor {
    const struct ancestor *parent;
    struct os_identity identity;
};

static pk_error *add_path(pk_inputs *inputs, const char *path, uint64_t weight,
                          const struct ancestor *parent);

pk_error *pk_inputs_new(pk_inputs **inputs)
{
    TRY_ALLOC(*inputs = NEW_ZEROED(pk_inputs, 1));
    return NULL;
}

void pk_inputs_free(pk_inputs *inputs)
{
    if (!inputs)
        return;
    vec_free(&inputs->list);
    vec_free(&inputs->empty_directories);
    arena_free(&inputs->arena);
    free(inputs);
}

size_t pk_inputs_count(const pk_inputs *inputs)
{
    return inputs->list.count;
}

const pk_input *pk_inputs_items(const pk_inputs *inputs)
{
    return inputs->list.items;
}

const char *pk_inputs_empty_directory(const pk_inputs *inputs, size_t index)
{
    return index < inputs->empty_directories.count ? inputs->empty_directories.items[index] : NULL;
}

static pk_error *add_file(pk_inputs *inputs, const char *path, uint64_t weight, bool is_stream)
{
    pk_input input = {.path = arena_string(&inputs->arena, path, strlen(path)), .weight = weight};
    TRY_ALLOC(input.path);
    if (is_stream) {
        SCOPED(input_file_close) struct input_file infile = {0};
        struct str content;
        TRY(input_file_open(&infile, &input));
        TRY(input_file_view_all(NULL, &infile, &content));
        TRY_ALLOC(input.data = arena_copy(&inputs->arena, content.data, content.size));
        input.size = content.size;
    }
    TRY_ALLOC(vec_push(&inputs->list, input));
    return NULL;
}

static pk_error *add_directory(pk_inputs *inputs, const char *directory, uint64_t weight,
                               const struct ancestor *self)
{
    for (const struct ancestor *above = self->parent; above; above = above->parent)
        if (os_same_identity(above->identity, self->identity))
            return NULL;
    SCOPED(os_listing_free) struct os_listing listing;
    TRY(os_check(os_list_directory(directory, &listing), directory, "list the directory"));
    SCOPED(buffer_free) struct buffer path = {0};
    for (size_t i = 0; i < listing.count; i++) {
        /* An unfinished output of ours, perhaps of a killed run, would be counted again. */
        struct str name = str_of(listing.entries[i].name);
        if (str_starts_with(name, STR(".profkit-")) && str_ends_with(name, STR(".tmp")))
            continue;
        path.size = 0;
        buffer_printf(&path, "%s%s%s", directory, *os_base_name(directory) ? "/" : "",
                      listing.entries[i].name);
        TRY(buffer_check(&path));
        TRY(listing.entries[i].kind == OS_REGULAR ? add_file(inputs, path.data, weight, false)
                                                  : add_path(inputs, path.data, weight, self));
    }
    return NULL;
}

static pk_error *add_path(pk_inputs *inputs, const char *path, uint64_t weight,
                          const struct ancestor *parent)
{
    struct os_status status;
    if (strcmp(path, "-") == 0)
        return add_file(inputs, path, weight, true);
    if (os_stat(path, &status) || status.kind == OS_REGULAR)
        return add_file(inputs, path, weight, false);
    if (status.kind == OS_DIRECTORY)
        return add_directory(inputs, path, weight, &(struct ancestor){parent, status.identity});
    /* A pipe or socket that merely lies in a directory is not an input. */
    return parent ? NULL : add_file(inputs, path, weight, true);
}

pk_error *pk_inputs_add(pk_inputs *inputs, const char *path, uint64_t weight)
{
    size_t known = inputs->list.count;
    TRY(add_path(inputs, path, MAX(weight, 1), NULL));
    if (inputs->list.count > known)
        return NULL;
    const char *copy = arena_string(&inputs->arena, path, strlen(path));
    TRY_ALLOC(copy && vec_push(&inputs->empty_directories, copy));
    return NULL;
}

pk_error *pk_inputs_add_weighted(pk_inputs *inputs, const char *weight_and_path)
{
    struct str path = str_of(weight_and_path);
    struct str number = str_trim(str_take_until(&path, ','));
    uint64_t weight;
    if (!str_to_u64(number, &weight) || !weight) {
        pk_error *error =
            error_new(PK_INVALID_ARGUMENT, "'%s' is not WEIGHT,FILE", weight_and_path);
        return error_headline(error, "input weight must be a positive integer");
    }
    if (!path.size)
        return error_new(PK_INVALID_ARGUMENT, "no file follows the weight in '%s'",
                         weight_and_path);
    const char *file = os_exists(path.data) ? path.data : str_trim(path).data;
    /* No shell expands a ~ that follows a comma. */
    const char *home = strncmp(file, "~/", 2) == 0 ? os_getenv("HOME") : NULL;
    SCOPED(buffer_free) struct buffer expanded = {0};
    buffer_printf(&expanded, "%s%s", home ? home : "", home ? file + 1 : file);
    TRY(buffer_check(&expanded));
    return pk_inputs_add(inputs, expanded.data, weight);
}

/* A comma starts a weight, unless the line names a file as it stands and does not otherwise. */
static pk_error *add_list_line(pk_inputs *inputs, const char *line)
{
    struct str path = str_of(line);
    if (str_find(path, ',') == path.size)
        return pk_inputs_add(inputs, line, 1);
    uint64_t weight;
    bool has_weight = str_to_u64(str_trim(str_take_until(&path, ',')), &weight);
    if (has_weight && (!os_exists(line) || os_exists(str_trim(path).data)))
        return pk_inputs_add_weighted(inputs, line);
    return pk_inputs_add(inputs, line, 1);
}

pk_error *pk_inputs_add_list(pk_inputs *inputs, const char *list_path)
{
    AUTO_FREE char *text = NULL;
    TRY(pk_input_read_text(&(pk_input){.path = list_path}, &text));
    struct lines lines = {.rest = str_of(text)};
    for (struct str line; lines_next_content(&lines, &line);) {
        text[line.data - text + (ptrdiff_t)line.size] = '\0';
        pk_error *error = add_list_line(inputs, line.data);
        if (error)
            return pk_error_file(error)
                       ? error
                       : error_in_file(error_at_line(error, lines.number), list_path);
    }
    return NULL;
}

pk_error *pk_input_read_text(const pk_input *input, char **text)
{
    SCOPED(input_file_close) struct input_file infile = {0};
    struct str content;
    *text = NULL;
    TRY(input_file_open(&infile, input));
    TRY(input_file_view_all(NULL, &infile, &content));
    size_t nul = str_find(content, '\0');
    if (nul < content.size) {
        pk_error *error = error_new(PK_MALFORMED, "a NUL byte shows that this is not UTF-8 text");
        return error_in_file(error_at_byte(error_remedy(error, "save it as UTF-8"), nul),
                             infile.path);
    }
    TRY_ALLOC(*text = NEW_ARRAY(char, content.size + 1));
    *put_bytes(*text, content.data, content.size) = '\0';
    return NULL;
}
