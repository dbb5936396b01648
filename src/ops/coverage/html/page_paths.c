#include "ops/coverage/html/page_paths.h"

#include "base/buffer.h"
#include "base/u64_map.h"
#include "os/file.h"

#include <ctype.h>

#define PAGES STR("coverage")

/* As in llvm-cov, ".." takes back the name before it. One that would lead out is written as "^". */
static void append_components(struct buffer *page, const char *path)
{
    size_t fixed = page->size;
    if (OS_IS_WINDOWS && *path && path[1] == ':')
        path += 2;
    while (*path && !page->failed) {
        struct str name = {path, strcspn(path, OS_IS_WINDOWS ? "/\\:" : "/")};
        path += name.size + (path[name.size] != '\0');
        if (!str_equal(name, STR(".."))) {
            if (name.size && !str_equal(name, STR(".")))
                buffer_printf(page, "/%.*s", STR_ARG(name));
        } else if (page->size > fixed) {
            page->size = str_find_last(buffer_text(page), '/');
        } else {
            buffer_c_str(page, "/^");
            fixed = page->size;
        }
    }
}

static uint64_t hash_ignoring_case(struct str text)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < text.size; i++)
        hash = hash_pair(hash, (uint64_t)tolower((unsigned char)text.data[i]));
    return hash;
}

pk_error *name_pages(const char *const *paths, size_t count, struct arena *arena, struct str *pages)
{
    SCOPED(u64_map_free) struct u64_map uses = {0};
    SCOPED(buffer_free) struct buffer page = {0};
    for (size_t i = 0; i < count; i++) {
        page.size = 0;
        buffer_str(&page, PAGES);
        append_components(&page, paths[i]);
        if (page.size == PAGES.size)
            buffer_c_str(&page, "/_");
        for (;;) {
            TRY(buffer_check(&page));
            uint64_t *earlier = u64_map_insert(&uses, hash_ignoring_case(buffer_text(&page)), 0);
            TRY_ALLOC(earlier);
            if (++*earlier == 1)
                break;
            buffer_char(&page, '~');
            buffer_decimal(&page, *earlier);
        }
        buffer_bytes(&page, ".html", sizeof ".html");
        TRY(buffer_check(&page));
        TRY_ALLOC(pages[i].data = arena_copy(arena, page.data, page.size));
        pages[i].size = page.size - 1;
    }
    return NULL;
}
