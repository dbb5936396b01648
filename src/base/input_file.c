#include "base/input_file.h"

#include "base/compress.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/spool.h"
#include "base/utf16.h"

#include <inttypes.h>

enum { BLOCK = 16 << 10, PIPE_STEP = 64 << 10, PARALLEL_STEP = 2 << 20 };

static pk_error *changed_while_read(const struct input_file *infile)
{
    pk_error *error = error_new(PK_IO, "the file changed while it was being read");
    return error_in_file(error_remedy(error, "wait until its writer has finished"), infile->path);
}

static pk_error *read_file_range(const struct input_file *infile, uint64_t offset, char *to,
                                 size_t size)
{
    size_t got;
    TRY(os_check(os_read_at(infile->fd, offset, to, size, &got), infile->path, "read the file"));
    return got == size ? NULL : changed_while_read(infile);
}

static pk_error *read_to_end(const struct input_file *infile, struct buffer *to)
{
    for (size_t room = 0, got = 0; got == room; to->size += got) {
        TRY_ALLOC(buffer_space(to, PIPE_STEP));
        room = to->capacity - to->size - 1;
        TRY(os_check(os_read(infile->fd, to->data + to->size, room, &got), infile->path,
                     "read the file"));
    }
    return NULL;
}

static void close_file(struct input_file *infile)
{
    if (infile->is_file)
        os_close(infile->fd);
    infile->is_file = false;
}

/* Makes the buffer, which becomes empty, the input's content. */
static void replace_content(struct input_file *infile, struct buffer *content)
{
    close_file(infile);
    buffer_free(&infile->owned);
    infile->owned = *content;
    *content = (struct buffer){0};
    infile->memory = buffer_text(&infile->owned).data;
    infile->size = infile->owned.size;
}

/* Makes a temporary file, which `fill` writes from the present one, the input's file. */
static pk_error *spool(struct input_file *infile, pk_error *(*fill)(int from, int to))
{
    int fd;
    TRY(spool_create(&fd));
    pk_error *error = fill(infile->fd, fd);
    os_close(infile->fd);
    infile->fd = fd;
    infile->is_spooled = true;
    TRY(error_in_file(error, infile->path));
    TRY(os_check(os_fstat(fd, &infile->opened), infile->path, "read its temporary copy"));
    infile->size = infile->opened.size;
    return read_file_range(infile, 0, infile->head, MIN(infile->size, INPUT_HEAD_SIZE));
}

/* The size of a pseudo-file, as in /proc and /sys, says nothing of its content. */
static pk_error *read_head(struct input_file *infile, bool *has_true_size)
{
    size_t got;
    infile->size = infile->opened.size;
    TRY(os_check(
        os_read_at(infile->fd, 0, infile->head, MIN(MAX(infile->size, 1), INPUT_HEAD_SIZE), &got),
        infile->path, "read the file"));
    *has_true_size = got == MIN(infile->size, INPUT_HEAD_SIZE);
    return *has_true_size ? NULL : input_file_check_unchanged(infile);
}

static pk_error *open_file(struct input_file *infile)
{
    bool is_stdin = strcmp(infile->path, "-") == 0, has_true_size = false;
    int failure =
        is_stdin ? os_duplicate(OS_STDIN, &infile->fd) : os_open(infile->path, &infile->fd);
    infile->is_file = !failure;
    TRY(os_check(failure ? failure : os_fstat(infile->fd, &infile->opened), infile->path,
                 "open the file"));
    if (infile->opened.kind == OS_REGULAR && !is_stdin)
        TRY(read_head(infile, &has_true_size));
    if (has_true_size)
        return NULL;
    if (infile->spools)
        return spool(infile, spool_copy);
    SCOPED(buffer_free) struct buffer content = {0};
    TRY(read_to_end(infile, &content));
    replace_content(infile, &content);
    return NULL;
}

typedef pk_error *converter(struct str from, struct buffer *to);

static pk_error *convert_content(struct input_file *infile, converter *convert)
{
    AUTO_FREE char *copy = NULL;
    if (!infile->memory) {
        TRY_ALLOC(copy = NEW_ARRAY(char, infile->size));
        TRY(input_file_read(infile, 0, copy, infile->size));
        TRY(input_file_check_unchanged(infile));
    }
    SCOPED(buffer_free) struct buffer content = {0};
    struct str old = {copy ? copy : infile->memory, infile->size};
    TRY(error_in_file(convert(old, &content), infile->path));
    replace_content(infile, &content);
    return NULL;
}

/* Such text would be one line, and if it starts with a comment, silently nothing. */
static pk_error *check_line_ends(const struct input_file *infile)
{
    struct str head = input_file_head(infile);
    if (!head.size || !is_ascii(*head.data) || str_find(head, '\0') < head.size ||
        str_find(head, '\n') < head.size || str_find(head, '\r') + 1 >= head.size)
        return NULL;
    pk_error *error = error_new(PK_MALFORMED, "its lines end in a carriage return alone");
    return error_in_file(error_remedy(error, "save it with LF or CRLF line ends"), infile->path);
}

static pk_error *open_input(struct input_file *infile, const pk_input *input, bool spools,
                            converter *decompress)
{
    *infile = (struct input_file){.memory = input->data, .size = input->size, .spools = spools};
    if (!input->path && !input->data)
        return error_new(PK_INVALID_ARGUMENT, "an input has neither a path nor data");
    TRY_ALLOC(infile->path = strdup(input->path ? input->path : "<memory>"));
    if (!infile->memory)
        TRY(open_file(infile));
    if (is_compressed_file(input_file_head(infile)))
        TRY(spools && infile->is_file ? spool(infile, spool_decompress)
                                      : convert_content(infile, decompress));
    if (str_starts_with(input_file_head(infile), STR("\xff\xfe")) ||
        str_starts_with(input_file_head(infile), STR("\xfe\xff")))
        TRY(convert_content(infile, utf16_to_utf8));
    struct str utf8_mark = STR("\xef\xbb\xbf");
    if (str_starts_with(input_file_head(infile), utf8_mark)) {
        infile->skipped = utf8_mark.size;
        infile->size -= utf8_mark.size;
    }
    return check_line_ends(infile);
}

pk_error *input_file_open(struct input_file *infile, const pk_input *input)
{
    return open_input(infile, input, false, decompress_file);
}

pk_error *input_file_open_spooled(struct input_file *infile, const pk_input *input)
{
    return open_input(infile, input, true, decompress_file);
}

pk_error *input_file_open_start(struct input_file *infile, const pk_input *input)
{
    return open_input(infile, input, false, decompress_start);
}

void input_file_close(struct input_file *infile)
{
    close_file(infile);
    buffer_free(&infile->owned);
    free(infile->image);
    free(infile->filled);
    free(infile->path);
    infile->path = infile->image = NULL;
    infile->filled = NULL;
}

struct str input_file_head(const struct input_file *infile)
{
    const char *start = infile->memory ? infile->memory : infile->head;
    return (struct str){start + infile->skipped,
                        MIN(infile->size, INPUT_HEAD_SIZE - infile->skipped)};
}

static pk_error *check_range(const struct input_file *infile, uint64_t offset, uint64_t size)
{
    if (LIKELY(offset <= infile->size && size <= infile->size - offset))
        return NULL;
    return error_in_file(error_new(PK_TRUNCATED,
                                   "the file is cut short: it has %" PRIu64
                                   " bytes and needs %" PRIu64,
                                   infile->size, saturating_add(offset, size)),
                         infile->path);
}

/* The range, if it needs no read. */
static const char *range_in_memory(const struct input_file *infile, uint64_t offset, uint64_t size)
{
    struct str head = input_file_head(infile);
    return infile->memory || offset + size <= head.size ? head.data + offset : NULL;
}

pk_error *input_file_read(const struct input_file *infile, uint64_t offset, void *to, size_t size)
{
    TRY(check_range(infile, offset, size));
    const char *known = range_in_memory(infile, offset, size);
    if (!known)
        return read_file_range(infile, infile->skipped + offset, to, size);
    copy_bytes(to, known, size);
    return NULL;
}

pk_error *input_file_check_unchanged(const struct input_file *infile)
{
    if (!infile->is_file)
        return NULL;
    struct os_status now;
    TRY(os_check(os_fstat(infile->fd, &now), infile->path, "read the file"));
    bool same = now.size == infile->opened.size && now.modified == infile->opened.modified;
    return same ? NULL : changed_while_read(infile);
}

/* A view of a few blocks must not fault in huge pages, so only a whole view asks for them. */
static pk_error *create_image(struct input_file *infile, bool whole)
{
    if (infile->image)
        return NULL;
    if (!infile->filled)
        TRY_ALLOC(infile->filled = NEW_ZEROED(atomic_bool, (infile->size / BLOCK) + 1));
    TRY_ALLOC(infile->image = whole ? NEW_ARRAY(char, infile->size) : malloc(infile->size));
    return NULL;
}

/* The caller holds the lock. */
static pk_error *fill_blocks(void *context, size_t first, size_t end, unsigned worker)
{
    struct input_file *infile = context;
    while (first < end) {
        size_t stop = first;
        while (stop < end && !infile->filled[stop])
            stop++;
        if (stop > first) {
            size_t offset = first * BLOCK;
            TRY(input_file_read(infile, offset, infile->image + offset,
                                MIN(stop * BLOCK, infile->size) - offset));
            TRY(input_file_check_unchanged(infile));
        }
        for (; first < stop; first++)
            atomic_store_explicit(&infile->filled[first], true, memory_order_release);
        first++;
    }
    return NULL;
}

static bool blocks_are_filled(struct input_file *infile, size_t first, size_t end)
{
    if (!infile->image)
        return false;
    while (first < end && infile->filled[first])
        first++;
    return first == end;
}

static pk_error *view_range(const pk_env *env, struct input_file *infile, uint64_t offset,
                            uint64_t size, struct str *view)
{
    TRY(check_range(infile, offset, size));
    const char *whole = range_in_memory(infile, 0, infile->size);
    size_t first = offset / BLOCK;
    size_t end = (offset + size + BLOCK - 1) / BLOCK;
    if (!whole && !blocks_are_filled(infile, first, end)) {
        os_lock(&infile->lock);
        bool all = size == infile->size;
        pk_error *error = create_image(infile, all);
        if (!error)
            error = all ? parallel_ranges(env, end, PARALLEL_STEP / BLOCK, fill_blocks, infile)
                        : fill_blocks(infile, first, end, 0);
        os_unlock(&infile->lock);
        TRY(error);
    }
    *view = (struct str){(whole ? whole : infile->image) + offset, size};
    return NULL;
}

pk_error *input_file_view(struct input_file *infile, uint64_t offset, uint64_t size,
                          struct str *view)
{
    return view_range(&ONE_THREAD, infile, offset, size, view);
}

pk_error *input_file_view_all(const pk_env *env, struct input_file *infile, struct str *view)
{
    return view_range(env, infile, 0, infile->size, view);
}
