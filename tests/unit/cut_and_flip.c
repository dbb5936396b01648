/*
 * Usage: TARGET FILE...   Runs a fuzz target on each file cut at every length, and with a bit
 * flipped in each byte. It dies on a hang, a huge allocation or an error that says nothing, and its
 * last line then names the case. tests/command/test_damage.py runs it.
 */
#include <ctype.h>
#include <profkit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SEED_SIZE = 64 << 10, MAX_ALLOCATION = 32 << 20, MAX_SECONDS = 20 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t errors_seen;

static void require(bool condition, const char *complaint)
{
    if (!condition) {
        (void)fprintf(stderr, "%s\n", complaint);
        abort();
    }
}

static size_t modest(size_t size)
{
    require(size <= MAX_ALLOCATION, "a huge allocation");
    return size;
}

#define WRAPPER(type, name, ...)                                                                   \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                        \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                        \
    type wrap_##name(__VA_ARGS__)

/*
 * For the build: __wrap_malloc __wrap_calloc __wrap_realloc __wrap_posix_memalign
 * __wrap_pk_error_free
 */
WRAPPER(void *, malloc, size_t size)
{
    return real_malloc(modest(size));
}

WRAPPER(void *, calloc, size_t count, size_t size)
{
    return real_calloc(modest(modest(count) * modest(size)), 1);
}

WRAPPER(void *, realloc, void *block, size_t size)
{
    return real_realloc(block, modest(size));
}

WRAPPER(int, posix_memalign, void **block, size_t alignment, size_t size)
{
    return real_posix_memalign(block, alignment, modest(size));
}

WRAPPER(void, pk_error_free, pk_error *error)
{
    if (error) {
        const char *message = pk_error_message(error);
        require(pk_error_code(error) != PK_NO_MEMORY, "damage was taken for a lack of memory");
        require(strchr(message, ' '), "an error has no cause");
        for (const char *at = message; *at; at++)
            require(*at == '\t' || !iscntrl((unsigned char)*at), "an error is not one clean line");
        errors_seen++;
    }
    real_pk_error_free(error);
}

/* The copy has the exact size, so that a sanitizer sees a read past its end. */
static void run_case(const char *path, const char *damage, size_t at, const uint8_t *data,
                     size_t size)
{
    uint8_t *copy = malloc(size ? size : 1);
    require(copy, "out of memory");
    memcpy(copy, data, size);
    printf("%s %s at %zu\n", path, damage, at);
    (void)fflush(stdout);
    alarm(MAX_SECONDS);
    LLVMFuzzerTestOneInput(copy, size);
    free(copy);
}

static size_t read_seed(const char *path, uint8_t *seed)
{
    FILE *file = fopen(path, "rb");
    require(file, "a seed is missing");
    size_t size = fread(seed, 1, MAX_SEED_SIZE, file);
    require(feof(file), "a seed is too large");
    (void)fclose(file);
    return size;
}

int main(int argc, char **argv)
{
    static uint8_t seed[MAX_SEED_SIZE];
    for (int i = 1; i < argc; i++) {
        size_t size = read_seed(argv[i], seed);
        for (size_t at = 0; at <= size; at++)
            run_case(argv[i], "cut", at, seed, at);
        for (size_t at = 0; at < size; at++) {
            /* The bit moves on from word to word, so that no byte of a field always gets one. */
            uint8_t bit = (uint8_t)(1 << (at + (at / 8)) % 8);
            seed[at] ^= bit;
            run_case(argv[i], "flipped", at, seed, size);
            seed[at] ^= bit;
        }
    }
    printf("%zu errors\n", errors_seen);
    return 0;
}
