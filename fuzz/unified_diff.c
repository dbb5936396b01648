/* The diffs of cov --diff. */
#include "formats/coverage/unified_diff.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct unified_diff diff = {0};
    bool is_read = succeeds(unified_diff_parse((struct str){(const char *)data, size}, &diff));
    for (size_t i = 0; is_read && i < diff.files.count; i++) {
        const line_runs *added = &diff.files.items[i].added;
        for (size_t j = 0; j < added->count; j++)
            if (added->items[j].first > added->items[j].last ||
                added->items[j].first <= (j ? added->items[j - 1].last : 0))
                abort();
    }
    unified_diff_free(&diff);
    return 0;
}
