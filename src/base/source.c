#include "base/source.h"

#include "base/compress.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <unistd.h>

enum { BLOCK = 16 << 10, PIPE_STEP = 64 << 10, PARALLEL_STEP = 2 << 20 };

static pk_error *changed_while_read(const struct source *source)
{
    pk_error *error = error_new(PK_IO, "the file changed while it was being read");
    return error_in_file(error_remedy(error, "wait until its writer has finished"), source->path);
}

static pk_error *read_file_range(const struct source *source, uint64_t offset, char *to,
                                 size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(source->fd, to + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return changed_while_read(source);
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return error_from_errno(errno, source->path, "read the file");
    }
    return NULL;
}

static pk_error *read_to_end(const struct source *source, int fd, struct buffer *to)
{
    for (;;) {
        TRY_ALLOC(buffer_space(to, PIPE_STEP));
        ssize_t got = read(fd, to->data + to->size, to->capacity - to->size);
        if (got == 0)
            return NULL;
        if (got > 0)
            to->size += (size_t)got;
        else if (errno != EINTR)
            return error_from_errno(errno, source->path, "read the file");
    }
}

static void close_file(struct source *source)
{
    if (source->is_file)
        close(source->fd);
    source->is_file = false;
}

/* Makes the buffer, which becomes empty, the source's content. */
static void replace_content(struct source *source, struct buffer *content)
{
    close_file(source);
    buffer_free(&source->owned);
    source->owned = *content;
    *content = (struct buffer){0};
    source->memory = buffer_text(&source->owned).data;
    source->size = source->owned.size;
}

static pk_error *read_head(struct source *source)
{
    source->size = (uint64_t)source->opened.st_size;
    return read_file_range(source, 0, source->head, MIN(source->size, SOURCE_HEAD_SIZE));
}

/* Makes a temporary file, which `fill` writes from the present one, the source's file. */
static pk_error *spool(struct source *source, pk_error *(*fill)(int from, int to))
{
    int fd;
    TRY(spool_create(&fd));
    pk_error *error = fill(source->fd, fd);
    close(source->fd);
    source->fd = fd;
    source->is_spooled = true;
    TRY(error_in_file(error, source->path));
    if (fstat(fd, &source->opened))
        return error_from_errno(errno, source->path, "read its temporary copy");
    return read_head(source);
}

static pk_error *open_file(struct source *source)
{
    bool is_stdin = strcmp(source->path, "-") == 0;
    source->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open(source->path, O_RDONLY | O_CLOEXEC);
    source->is_file = source->fd >= 0;
    if (!source->is_file || fstat(source->fd, &source->opened))
        return error_from_errno(errno, source->path, "open the file");
    if (S_ISREG(source->opened.st_mode) && !is_stdin)
        return read_head(source);
    if (source->spools)
        return spool(source, spool_copy);
    SCOPED(buffer_free) struct buffer content = {0};
    TRY(read_to_end(source, source->fd, &content));
    replace_content(source, &content);
    return NULL;
}

static pk_error *utf16_to_utf8(struct str text, struct buffer *to)
{
    size_t room = 2 * text.size;
    char *out = buffer_space(to, room);
    TRY_ALLOC(out);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return error_from_errno(errno, NULL, "convert UTF-16");
    char *in = (char *)text.data;
    size_t left = text.size;
    size_t result = iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    buffer_advance(to, out);
    if (result != SIZE_MAX)
        return NULL;
    pk_error *error = error_new(PK_MALFORMED, "the file starts as UTF-16 but is not valid UTF-16");
    return error_at_byte(error_remedy(error, "save it as UTF-8"), text.size - left);
}

typedef pk_error *converter(struct str from, struct buffer *to);

static pk_error *convert_content(struct source *source, converter *convert)
{
    AUTO_FREE char *copy = NULL;
    if (!source->memory) {
        TRY_ALLOC(copy = NEW_ARRAY(char, source->size));
        TRY(source_read(source, 0, copy, source->size));
        TRY(source_check_unchanged(source));
    }
    SCOPED(buffer_free) struct buffer content = {0};
    struct str old = {copy ? copy : source->memory, source->size};
    TRY(error_in_file(convert(old, &content), source->path));
    replace_content(source, &content);
    return NULL;
}

/* Such text would be one line, and if it starts with a comment, silently nothing. */
static pk_error *check_line_ends(const struct source *source)
{
    struct str head = source_head(source);
    if (!head.size || !is_ascii(*head.data) || str_find(head, '\0') < head.size ||
        str_find(head, '\n') < head.size || str_find(head, '\r') + 1 >= head.size)
        return NULL;
    pk_error *error = error_new(PK_MALFORMED, "its lines end in a carriage return alone");
    return error_in_file(error_remedy(error, "save it with LF or CRLF line ends"), source->path);
}

static pk_error *open_input(struct source *source, const pk_input *input, bool spools,
                            converter *unpack)
{
    *source = (struct source){.memory = input->data,
                              .size = input->size,
                              .spools = spools,
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!input->path && !input->data)
        return error_new(PK_INVALID_ARGUMENT, "an input has neither a path nor data");
    TRY_ALLOC(source->path = strdup(input->path ? input->path : "<memory>"));
    if (!source->memory)
        TRY(open_file(source));
    if (is_packed_file(source_head(source)))
        TRY(spools && source->is_file ? spool(source, spool_unpack)
                                      : convert_content(source, unpack));
    if (str_starts_with(source_head(source), STR("\xff\xfe")) ||
        str_starts_with(source_head(source), STR("\xfe\xff")))
        TRY(convert_content(source, utf16_to_utf8));
    struct str utf8_mark = STR("\xef\xbb\xbf");
    if (str_starts_with(source_head(source), utf8_mark)) {
        source->skipped = utf8_mark.size;
        source->size -= utf8_mark.size;
    }
    return check_line_ends(source);
}

pk_error *source_open(struct source *source, const pk_input *input)
{
    return open_input(source, input, false, unpack_file);
}

pk_error *source_open_spooled(struct source *source, const pk_input *input)
{
    return open_input(source, input, true, unpack_file);
}

pk_error *source_open_start(struct source *source, const pk_input *input)
{
    return open_input(source, input, false, unpack_start);
}

void source_close(struct source *source)
{
    close_file(source);
    buffer_free(&source->owned);
    free(source->image);
    free(source->filled);
    free(source->path);
    source->path = source->image = NULL;
    source->filled = NULL;
}

struct str source_head(const struct source *source)
{
    const char *start = source->memory ? source->memory : source->head;
    return (struct str){start + source->skipped,
                        MIN(source->size, SOURCE_HEAD_SIZE - source->skipped)};
}

static pk_error *check_range(const struct source *source, uint64_t offset, uint64_t size)
{
    if (LIKELY(offset <= source->size && size <= source->size - offset))
        return NULL;
    return error_in_file(error_new(PK_TRUNCATED,
                                   "the file is cut short: it has %" PRIu64
                                   " bytes and needs %" PRIu64,
                                   source->size, saturating_add(offset, size)),
                         source->path);
}

/* The range, if it needs no read. */
static const char *range_in_memory(const struct source *source, uint64_t offset, uint64_t size)
{
    struct str head = source_head(source);
    return source->memory || offset + size <= head.size ? head.data + offset : NULL;
}

pk_error *source_read(const struct source *source, uint64_t offset, void *to, size_t size)
{
    TRY(check_range(source, offset, size));
    const char *known = range_in_memory(source, offset, size);
    if (!known)
        return read_file_range(source, source->skipped + offset, to, size);
    copy_bytes(to, known, size);
    return NULL;
}

pk_error *source_check_unchanged(const struct source *source)
{
    struct stat now;
    if (!source->is_file)
        return NULL;
    if (fstat(source->fd, &now))
        return error_from_errno(errno, source->path, "read the file");
    bool same = now.st_size == source->opened.st_size &&
                now.st_mtim.tv_sec == source->opened.st_mtim.tv_sec &&
                now.st_mtim.tv_nsec == source->opened.st_mtim.tv_nsec;
    return same ? NULL : changed_while_read(source);
}

/* A view of a few blocks must not fault in huge pages, so only a whole view asks for them. */
static pk_error *create_image(struct source *source, bool whole)
{
    if (source->image)
        return NULL;
    if (!source->filled)
        TRY_ALLOC(source->filled = NEW_ZEROED(atomic_bool, (source->size / BLOCK) + 1));
    TRY_ALLOC(source->image = whole ? NEW_ARRAY(char, source->size) : malloc(source->size));
    return NULL;
}

/* The caller holds the lock. */
static pk_error *fill_blocks(void *context, size_t first, size_t end, unsigned worker)
{
    struct source *source = context;
    while (first < end) {
        size_t stop = first;
        while (stop < end && !source->filled[stop])
            stop++;
        if (stop > first) {
            size_t offset = first * BLOCK;
            TRY(source_read(source, offset, source->image + offset,
                            MIN(stop * BLOCK, source->size) - offset));
            TRY(source_check_unchanged(source));
        }
        for (; first < stop; first++)
            atomic_store_explicit(&source->filled[first], true, memory_order_release);
        first++;
    }
    return NULL;
}

static bool blocks_are_filled(struct source *source, size_t first, size_t end)
{
    if (!source->image)
        return false;
    while (first < end && source->filled[first])
        first++;
    return first == end;
}

static pk_error *view_range(const pk_env *env, struct source *source, uint64_t offset,
                            uint64_t size, struct str *view)
{
    TRY(check_range(source, offset, size));
    const char *whole = range_in_memory(source, 0, source->size);
    size_t first = offset / BLOCK;
    size_t end = (offset + size + BLOCK - 1) / BLOCK;
    if (!whole && !blocks_are_filled(source, first, end)) {
        pthread_mutex_lock(&source->lock);
        bool all = size == source->size;
        pk_error *error = create_image(source, all);
        if (!error)
            error = all ? parallel_ranges(env, end, PARALLEL_STEP / BLOCK, fill_blocks, source)
                        : fill_blocks(source, first, end, 0);
        pthread_mutex_unlock(&source->lock);
        TRY(error);
    }
    *view = (struct str){(whole ? whole : source->image) + offset, size};
    return NULL;
}

pk_error *source_view(struct source *source, uint64_t offset, uint64_t size, struct str *view)
{
    return view_range(&ONE_THREAD, source, offset, size, view);
}

pk_error *source_view_all(const pk_env *env, struct source *source, struct str *view)
{
    return view_range(env, source, 0, source->size, view);
}
