/* gzip, zstd and xz: unpacking in small pieces and all at once must agree. */
#include "base/compress.h"
#include "support.h"

enum { PIECE = 7, ENOUGH = 4 << 20 };

static pk_error *feed(struct decompress_job *job)
{
    struct str *rest = job->context;
    if (job->given > ENOUGH)
        return error_new(PK_LIMIT, "enough for a fuzzer");
    if (!job->compressed.size) {
        job->compressed = str_before(*rest, MIN(rest->size, PIECE));
        *rest = str_from(*rest, job->compressed.size);
        job->is_last = !rest->size;
    }
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str packed = {(const char *)data, size};
    if (!is_compressed_file(packed))
        return -1;
    SCOPED(buffer_free) struct buffer in_pieces = {0};
    SCOPED(buffer_free) struct buffer at_once = {0};
    struct str rest = packed;
    struct decompress_job job = {.to = &in_pieces, .exchange = feed, .context = &rest};
    if (!succeeds(feed(&job)) || !succeeds(decompress_in_steps(&job)))
        return 0;
    if (!succeeds(decompress_file(packed, &at_once)) ||
        !str_equal(buffer_text(&in_pieces), buffer_text(&at_once)))
        abort();
    return 0;
}
