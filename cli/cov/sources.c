/*
 * llvm-cov lists every file beneath the directories, and looks each up in the mapping. Here each
 * mapped path is looked up among the operands, which costs nothing for a large tree and keeps a
 * file in the totals after it has been deleted.
 */
#include "cov/sources.h"

#include "os/file.h"
#include "os/system.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct source_path {
    const char *text; /* absolute and normalized; the root is empty */
    size_t index;     /* of the operand, or of the coverage's file */
};

static char *absolute_path(const struct sources *sources, const char *path)
{
    const char *current = sources->current_directory;
    int kept = os_is_absolute(path) ? 0 : (int)strlen(current);
    /* On Windows, \dir is on the current drive. */
    if (OS_IS_WINDOWS && os_is_separator(*path) && !os_is_separator(path[1]) && current[1] == ':')
        kept = 2;
    char *text = os_format("%.*s/%s", kept, current, path);
    if (!text)
        cli_fail("out of memory");
    size_t size = 0;
    for (const char *at = text; *at;) {
        at += strspn(at, OS_IS_WINDOWS ? "/\\" : "/");
        size_t length = strcspn(at, OS_IS_WINDOWS ? "/\\" : "/");
        if (length == 2 && at[0] == '.' && at[1] == '.') {
            while (size && text[--size] != '/')
                continue;
        } else if (length > (*at == '.')) {
            if (size || !OS_IS_WINDOWS)
                text[size++] = '/';
            memmove(text + size, at, length);
            size += length;
        }
        at += length;
    }
    text[size] = '\0';
    return text;
}

static int compare_paths(const void *left, const void *right)
{
    const struct source_path *a = left;
    const struct source_path *b = right;
    int order = strcmp(a->text, b->text);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* The first path that is not below `text`. */
static size_t lower_bound(const struct source_path *paths, size_t count, const char *text)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (strcmp(paths[middle].text, text) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Compilers record the directory as the shell spells it, links and all. */
static const char *current_directory(void)
{
    const char *spelled = os_getenv("PWD");
    char *real = NULL;
    if (spelled && os_is_absolute(spelled) && os_is_same_file(spelled, "."))
        return spelled;
    if (os_current_directory(&real))
        cli_fail("cannot find the current directory");
    return real;
}

void sources_init(struct sources *sources, struct words given)
{
    *sources = (struct sources){.given = given};
    if (!given.count)
        return;
    sources->current_directory = current_directory();
    sources->has_matched =
        memset(cli_resize(NULL, given.count, sizeof(bool)), 0, given.count * sizeof(bool));
    sources->paths = cli_resize(NULL, 2 * given.count, sizeof *sources->paths);
    for (size_t i = 0; i < given.count; i++) {
        sources->paths[sources->path_count++] =
            (struct source_path){absolute_path(sources, given.items[i]), i};
        char *real;
        if (!os_real_path(given.items[i], &real))
            sources->paths[sources->path_count++] =
                (struct source_path){absolute_path(sources, real), i};
    }
    qsort(sources->paths, sources->path_count, sizeof *sources->paths, compare_paths);
}

static bool hold_path(struct sources *sources, const char *path)
{
    bool is_held = false;
    char *text = absolute_path(sources, path);
    for (char *end = text + strlen(text); end; end = strrchr(text, '/')) {
        *end = '\0';
        for (size_t i = lower_bound(sources->paths, sources->path_count, text);
             i < sources->path_count && strcmp(sources->paths[i].text, text) == 0; i++)
            is_held = sources->has_matched[sources->paths[i].index] = true;
    }
    free(text);
    return is_held;
}

bool sources_hold(struct sources *sources, const char *path, const char *local_path)
{
    if (!sources->given.count)
        return true;
    bool is_held = hold_path(sources, local_path);
    /* A relative path that a pair has moved no longer starts at the current directory. */
    return (path != local_path && os_is_absolute(path) && hold_path(sources, path)) || is_held;
}

static bool is_program(const char *path)
{
    const pk_coverage_options options =
        PK_OPTIONS(pk_coverage_options, .programs = &(pk_input){.path = path}, .program_count = 1,
                   .skip_names = true);
    pk_coverage *coverage = NULL;
    pk_error *error = os_is_regular_file(path) ? pk_coverage_open(NULL, &options, &coverage) : NULL;
    bool has_mapping = coverage != NULL;
    pk_error_free(error);
    pk_coverage_free(coverage);
    return has_mapping;
}

static bool may_be_source(const char *path)
{
    static const char extensions[] =
        ".c.cc.cp.cpp.cxx.c++.cppm.ixx.cu.cuh.hip.cl.m.mm.h.hh.hpp.hxx.h++"
        ".inc.inl.ipp.tcc.tpp.def.rs.swift.d.zig.C.H.";
    const char *extension = strrchr(os_base_name(path), '.');
    const char *found = extensions;
    while (extension && (found = strstr(found, extension)) && found[strlen(extension)] != '.')
        found++;
    return !os_is_regular_file(path) || (extension && found);
}

bool sources_review(struct sources *sources)
{
    const char *first = NULL;
    size_t unmapped = 0;
    size_t slips = 0;
    for (size_t i = 0; i < sources->given.count; i++) {
        const char *path = sources->given.items[i];
        if (sources->has_matched[i])
            continue;
        slips += !may_be_source(path);
        if (!os_exists(path))
            cli_warn("%s: Source file doesn't exist, proceeded by ignoring it.", path);
        else if (!may_be_source(path) && is_program(path))
            cli_warn(
                "%s: this is a program, and was taken for a source file; put -object before it",
                path);
        else if (!unmapped++)
            first = path;
    }
    bool is_dropped = slips && slips == sources->given.count;
    const char *outcome = is_dropped
                              ? "this is no source file, so all files are reported"
                              : "the programs map no code there, so nothing is reported for it";
    if (unmapped == 1)
        cli_warn("%s: %s", first, outcome);
    else if (unmapped)
        cli_warn("%s: %s (and likewise for %zu more)", first, outcome, unmapped - 1);
    if (is_dropped)
        *sources = (struct sources){0};
    return is_dropped;
}

struct ordering {
    struct source_path *files; /* sorted */
    size_t count, placed;
    size_t *order;
    bool *is_placed;
};

static void place(struct ordering *job, size_t file)
{
    if (!job->is_placed[file])
        job->order[job->placed++] = file;
    job->is_placed[file] = true;
}

/* Enters only the directories that hold a mapped file. */
static void place_beneath(struct ordering *job, const char *path)
{
    size_t at = lower_bound(job->files, job->count, path);
    if (at < job->count && strcmp(job->files[at].text, path) == 0)
        place(job, job->files[at].index);
    char *directory = os_format("%s/", path);
    if (!directory)
        cli_fail("out of memory");
    at = lower_bound(job->files, job->count, directory);
    struct os_listing listing = {0};
    if (at < job->count && strncmp(job->files[at].text, directory, strlen(directory)) == 0)
        (void)os_list_unsorted(directory, &listing);
    for (size_t i = 0; i < listing.count; i++) {
        char *inner = os_format("%s%s", directory, listing.entries[i].name);
        if (!inner)
            cli_fail("out of memory");
        place_beneath(job, inner);
        free(inner);
    }
    os_listing_free(&listing);
    free(directory);
}

size_t *sources_order(const struct sources *sources, const pk_coverage *coverage)
{
    if (!sources->given.count)
        return NULL;
    size_t count = pk_coverage_file_count(coverage);
    struct ordering job = {
        .files = cli_resize(NULL, count, sizeof *job.files),
        .count = count,
        .order = cli_resize(NULL, count, sizeof *job.order),
        .is_placed = memset(cli_resize(NULL, count, sizeof(bool)), 0, count * sizeof(bool))};
    for (size_t i = 0; i < count; i++)
        job.files[i] = (struct source_path){
            absolute_path(sources, pk_coverage_file_local_path(coverage, i)), i};
    qsort(job.files, count, sizeof *job.files, compare_paths);
    for (size_t i = 0; i < sources->given.count; i++)
        place_beneath(&job, absolute_path(sources, sources->given.items[i]));
    for (size_t i = 0; i < count; i++)
        place(&job, i);
    return job.order;
}

void sources_print(const struct sources *sources)
{
    pk_inputs *files;
    cli_check(pk_inputs_new(&files));
    for (size_t i = 0; i < sources->given.count; i++)
        cli_check(pk_inputs_add(files, absolute_path(sources, sources->given.items[i]), 1));
    for (size_t i = 0; i < pk_inputs_count(files); i++)
        puts(pk_inputs_items(files)[i].path);
}
