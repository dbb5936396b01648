#include "ops/collect/pattern.h"

#include "base/input_file.h"
#include "ops/collect/needs.h"
#include "ops/collect/runs.h"
#include "os/file.h"

#include <fcntl.h>
#include <unistd.h>

/* A sample is enough, and must cost little beside any command. */
enum { MOST_WORDS = 256, MOST_PROGRAMS = 16, MOST_ENTRIES = 20000, MOST_BYTES = 512 << 20 };

static const char SHELL_SEPARATORS[] = " \t\n;&|(){}<>'\"`=";

void survey_free(struct survey *survey)
{
    vec_free(&survey->named);
    arena_free(&survey->arena);
}

static const char *join(struct arena *arena, struct str directory, struct str name)
{
    char *path = ARENA_ARRAY(arena, char, directory.size + name.size + 2);
    if (path) {
        char *end = put_bytes(path, directory.data, directory.size);
        *put_bytes(put_bytes(end, "/", directory.size != 0), name.data, name.size) = '\0';
    }
    return path;
}

/* Looks in the current directory and then, for a bare name, along PATH. */
static pk_error *note_word(struct survey *survey, struct str word)
{
    const char *variable = str_find(word, '/') == word.size ? getenv("PATH") : NULL;
    struct str directories = str_of(variable ? variable : "");
    for (struct str directory = STR("");; directory = str_take_until(&directories, ':')) {
        const char *path = join(&survey->arena, directory, word);
        TRY_ALLOC(path);
        if (access(path, F_OK) == 0) {
            TRY_ALLOC(vec_push(&survey->named, path));
            return NULL;
        }
        if (!directories.size)
            return NULL;
    }
}

static void note_script(struct survey *survey, struct str text)
{
    survey->adds_continuous_flag |=
        str_contains(text, STR("LLVM_PROFILE_FILE=")) && str_contains(text, STR("%c"));
}

/* A word may be a whole script, as after sh -c, or an option with a path. */
static pk_error *note_words(struct survey *survey, char *const *argv)
{
    size_t words = 0;
    for (; *argv && words++ < MOST_WORDS; argv++) {
        note_script(survey, str_of(*argv));
        TRY(note_word(survey, str_of(*argv)));
        for (const char *at = strpbrk(*argv, SHELL_SEPARATORS) ? *argv : ""; *at;) {
            size_t size = strcspn(at, SHELL_SEPARATORS);
            if (size && words++ < MOST_WORDS)
                TRY(note_word(survey, (struct str){at, size}));
            at += size + (at[size] != '\0');
        }
    }
    return NULL;
}

static bool has_enough(const struct survey *survey)
{
    return survey->programs >= MOST_PROGRAMS || survey->bytes >= MOST_BYTES;
}

static pk_error *note_file(struct survey *survey, const char *path)
{
    struct stat status;
    if (has_enough(survey) || stat(path, &status) || !S_ISREG(status.st_mode) ||
        !(status.st_mode & S_IXUSR))
        return NULL;
    struct needs needs;
    TRY(find_needs(path, &needs));
    if (!needs.is_instrumented)
        return NULL;
    survey->clang = !survey->programs || survey->clang == needs.clang ? needs.clang : 0;
    survey->programs++;
    survey->bytes += (uint64_t)status.st_size;
    survey->is_stripped |= needs.is_stripped;
    survey->continuous_programs += needs.continuous;
    survey->cannot_merge |= needs.cannot_merge;
    survey->writes_early |= needs.writes_early;
    survey->forks |= needs.forks;
    return NULL;
}

static pk_error *note_named_file(struct survey *survey, const char *path)
{
    SCOPED(input_file_close) struct input_file file = {0};
    pk_error *unreadable = input_file_open_start(&file, &(const pk_input){.path = path});
    if (!unreadable)
        note_script(survey, input_file_head(&file));
    pk_error_free(unreadable);
    return note_file(survey, path);
}

/* Breadth first, from the directories that the command names and from the current one. */
static pk_error *look_nearby(struct survey *survey)
{
    SCOPED(arena_free) struct arena arena = {0};
    AUTO_FREE VEC(const char *) queue = {0};
    for (size_t i = 0; i < survey->named.count; i++)
        if (strcmp(survey->named.items[i], "/") != 0)
            TRY_ALLOC(vec_push(&queue, survey->named.items[i]));
    TRY_ALLOC(vec_push(&queue, "."));
    size_t entries = 0;
    for (size_t i = 0; i < queue.count && !has_enough(survey); i++) {
        SCOPED(listing_close) DIR *listing = listing_open(AT_FDCWD, queue.items[i]);
        for (const struct dirent *entry; listing && (entry = readdir(listing));) {
            if (++entries > MOST_ENTRIES)
                return NULL;
            if (*entry->d_name == '.')
                continue;
            const char *path = join(&arena, str_of(queue.items[i]), str_of(entry->d_name));
            TRY_ALLOC(path);
            if (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN)
                TRY_ALLOC(vec_push(&queue, path));
            if (entry->d_type != DT_DIR)
                TRY(note_file(survey, path));
        }
    }
    return NULL;
}

pk_error *survey_command(struct survey *survey, char *const *argv)
{
    TRY(note_words(survey, argv));
    for (size_t i = 0; i < survey->named.count; i++) {
        size_t first = 0;
        while (strcmp(survey->named.items[first], survey->named.items[i]) != 0)
            first++;
        if (first == i && os_is_regular_file(survey->named.items[i]))
            TRY(note_named_file(survey, survey->named.items[i]));
    }
    return survey->programs ? NULL : look_nearby(survey);
}

static bool asks_for_merging(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '%'));) {
        at += 1 + strspn(at + 1, "0123456789");
        if (*at == 'm')
            return true;
    }
    return false;
}

pk_collect_mode choose_mode(const struct survey *survey)
{
    const char *own = getenv("LLVM_PROFILE_FILE");
    own = own ? own : "";
    /* The runtime refuses a second %c. */
    if (survey->adds_continuous_flag)
        return PK_COLLECT_MERGE;
    if (strstr(own, "%c") || (survey->programs && survey->continuous_programs == survey->programs))
        return PK_COLLECT_CONTINUOUS;
    /* Of programs that we have not seen, the caller's own pattern is all that we know. */
    bool appends = survey->programs ? survey->writes_early && (!survey->forks || *own) : *own;
    return appends && !asks_for_merging(own) ? PK_COLLECT_APPEND : PK_COLLECT_MERGE;
}

bool keeps_forks_apart(const struct survey *survey)
{
    return survey->cannot_merge || survey->writes_early;
}

/* Forks that share a file also raise its count for main(). */
bool may_show_doubling(const struct survey *survey, pk_collect_mode mode, bool forks_keep_apart)
{
    return mode == PK_COLLECT_MERGE && (survey->writes_early || survey->is_stripped) &&
           (forks_keep_apart || !survey->forks);
}

void put_pattern(struct buffer *to, const struct directory *directory, const struct survey *survey,
                 pk_collect_mode mode)
{
    const char *suffix = keeps_forks_apart(survey) ? "-%1000m" : "-%m";
    if (mode != PK_COLLECT_MERGE)
        suffix = mode == PK_COLLECT_APPEND ? "" : "-%m%c";
    buffer_printf(to, "%s/" RUNS_DIRECTORY "/%%p/../../%%p%s.profraw%c", directory->path, suffix,
                  '\0');
}
