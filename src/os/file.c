#include "os/file.h"

#include "os/backend.h"
#include "os/libc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { READ_STEP = 32 << 10 };

static enum os_kind kind_of(const char *path)
{
    struct os_status status;
    return os_stat(path, &status) ? OS_UNKNOWN : status.kind;
}

bool os_exists(const char *path)
{
    return kind_of(path) != OS_UNKNOWN;
}

bool os_is_regular_file(const char *path)
{
    return kind_of(path) == OS_REGULAR;
}

bool os_is_directory(const char *path)
{
    return kind_of(path) == OS_DIRECTORY;
}

bool os_is_same_file(const char *a, const char *b)
{
    struct os_status first, second;
    return !os_stat(a, &first) && !os_stat(b, &second) &&
           os_same_identity(first.identity, second.identity);
}

const char *os_base_name(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && !os_is_separator(name[-1]))
        name--;
    return name;
}

static int ensure_directory(const char *path)
{
    int failure = os_make_directory(path);
    return failure && os_is_directory(path) ? 0 : failure;
}

int os_make_directories(const char *path)
{
    int failure = ensure_directory(path);
    if (failure != ENOENT || !*path)
        return failure;
    size_t parent_size = strlen(path);
    while (parent_size && os_is_separator(path[parent_size - 1]))
        parent_size--;
    while (parent_size && !os_is_separator(path[parent_size - 1]))
        parent_size--;
    char *parent = os_format("%.*s", (int)parent_size, path);
    failure = parent ? os_make_directories(parent) : ENOMEM;
    free(parent);
    return failure ? failure : ensure_directory(path);
}

int os_listing_add(struct os_listing *listing, const char *name, enum os_kind kind)
{
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return 0;
    if (listing->count == listing->capacity) {
        size_t capacity = (2 * listing->capacity) + 16;
        struct os_entry *entries = realloc(listing->entries, capacity * sizeof *entries);
        if (!entries)
            return ENOMEM;
        *listing = (struct os_listing){entries, listing->count, capacity};
    }
    char *copy = strdup(name);
    if (!copy)
        return ENOMEM;
    listing->entries[listing->count++] = (struct os_entry){copy, kind};
    return 0;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct os_entry *)a)->name, ((const struct os_entry *)b)->name);
}

int os_list_directory(const char *path, struct os_listing *listing)
{
    *listing = (struct os_listing){0};
    int failure = os_list_unsorted(path, listing);
    if (listing->count)
        qsort(listing->entries, listing->count, sizeof *listing->entries, by_name);
    return failure;
}

void os_listing_free(struct os_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->entries[i].name);
    free(listing->entries);
    *listing = (struct os_listing){0};
}

int os_read_all(int fd, char **data, size_t *size)
{
    *data = NULL;
    *size = 0;
    for (size_t capacity = READ_STEP;; capacity *= 2) {
        char *grown = realloc(*data, capacity);
        size_t got = 0;
        int failure = grown ? os_read(fd, grown + *size, capacity - *size, &got) : ENOMEM;
        if (failure) {
            free(grown ? grown : *data);
            *data = NULL;
            return failure;
        }
        *data = grown;
        *size += got;
        if (*size < capacity) {
            grown[*size] = '\0';
            return 0;
        }
    }
}

int os_copy_content(int from, int to)
{
    char bytes[READ_STEP];
    size_t got = sizeof bytes;
    int failure = 0;
    for (uint64_t offset = 0; !failure && got == sizeof bytes; offset += got)
        if (!(failure = os_read_at(from, offset, bytes, sizeof bytes, &got)))
            failure = os_write(to, bytes, got);
    return failure;
}
