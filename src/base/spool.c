#include "base/spool.h"

#include "base/compress.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { PIECE = 256 << 10 };

static pk_error *spool_failure(const char *action)
{
    return error_remedy(error_from_errno(errno, NULL, action), "set TMPDIR to a folder with room");
}

pk_error *spool_create(int *fd)
{
    const char *folder = getenv("TMPDIR");
    SCOPED(buffer_free) struct buffer path = {0};
    buffer_printf(&path, "%s/profkit-XXXXXX%c", folder && *folder ? folder : "/tmp", 0);
    TRY(buffer_check(&path));
    *fd = mkostemp(path.data, O_CLOEXEC);
    if (*fd < 0)
        return error_in_file(spool_failure("create a temporary file"), path.data);
    unlink(path.data);
    return NULL;
}

static pk_error *write_all(int fd, struct str bytes)
{
    while (bytes.size) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR)
            return spool_failure("write its temporary copy");
        bytes = str_from(bytes, (size_t)MAX(written, 0));
    }
    return NULL;
}

/* Fills the room unless the file ends first. */
static pk_error *read_piece(int fd, char *room, struct str *piece)
{
    *piece = (struct str){room, 0};
    for (ssize_t got = 1; got && piece->size < PIECE;) {
        got = read(fd, room + piece->size, PIECE - piece->size);
        if (got < 0 && errno != EINTR)
            return error_from_errno(errno, NULL, "read the file");
        piece->size += (size_t)MAX(got, 0);
    }
    return NULL;
}

pk_error *spool_copy(int from, int to)
{
    AUTO_FREE char *room = NEW_ARRAY(char, PIECE);
    TRY_ALLOC(room);
    struct str piece;
    do {
        TRY(read_piece(from, room, &piece));
        TRY(write_all(to, piece));
    } while (piece.size == PIECE);
    return NULL;
}

struct spooling {
    int from, to;
    char *room;
};

static pk_error *exchange(struct unpack_job *job)
{
    const struct spooling *files = job->context;
    TRY(write_all(files->to, buffer_text(job->to)));
    job->to->size = 0;
    if (job->packed.size || job->is_last)
        return NULL;
    TRY(read_piece(files->from, files->room, &job->packed));
    job->is_last = job->packed.size < PIECE;
    return NULL;
}

pk_error *spool_unpack(int from, int to)
{
    AUTO_FREE char *room = NEW_ARRAY(char, PIECE);
    TRY_ALLOC(room);
    SCOPED(buffer_free) struct buffer plain = {0};
    struct unpack_job job = {
        .to = &plain, .exchange = exchange, .context = &(struct spooling){from, to, room}};
    if (lseek(from, 0, SEEK_SET) < 0)
        return error_from_errno(errno, NULL, "read the file");
    TRY(exchange(&job));
    return is_packed_file(job.packed)
               ? unpack_pieces(&job)
               : error_new(PK_IO, "the file changed while it was being read");
}
