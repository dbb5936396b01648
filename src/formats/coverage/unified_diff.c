#include "formats/coverage/unified_diff.h"

#include "base/memory.h"

enum { USUAL_CONTEXT = 3 };

struct side {
    uint64_t next, left; /* the number of its next line, and how many the hunk still has */
};

void unified_diff_free(struct unified_diff *diff)
{
    for (size_t i = 0; i < diff->files.count; i++) {
        vec_free(&diff->files.items[i].added);
        vec_free(&diff->files.items[i].replaced);
    }
    vec_free(&diff->files);
    arena_free(&diff->arena);
}

static pk_error *malformed(const struct lines *lines, const char *cause)
{
    return error_at_line(error_remedy(error_new(PK_MALFORMED, "%s", cause),
                                      "make it again with git diff or diff -u"),
                         lines->number);
}

static char take_escape(struct str *text)
{
    static const char letters[] = "abtnvfr";
    const char *letter = memchr(letters, *text->data, sizeof letters - 1);
    unsigned value = letter ? '\a' + (unsigned)(letter - letters) : (uint8_t)*text->data;
    size_t digits = 0;
    for (; digits < MIN(text->size, 3) && is_digit(text->data[digits]); digits++)
        value = (digits ? value * 8 : 0) + (unsigned)(text->data[digits] - '0');
    *text = str_from(*text, MAX(digits, 1));
    return (char)value;
}

static const char *read_name(struct str text, struct arena *arena)
{
    if (!str_skip(&text, STR("\""))) {
        text = str_take_until(&text, '\t');
        return arena_string(arena, text.data, text.size);
    }
    char *name = ARENA_ZEROED(arena, char, text.size + 1);
    for (char *to = name; name && text.size && *text.data != '"'; to++) {
        *to = *text.data;
        text = str_from(text, 1);
        if (*to == '\\' && text.size)
            *to = take_escape(&text);
    }
    return name;
}

/* An empty side names the line before its place. */
static bool take_side(struct str *text, struct str lead, struct side *side)
{
    side->left = 1;
    if (!str_skip(text, lead) || !str_take_u64(text, &side->next) ||
        (str_skip(text, STR(",")) && !str_take_u64(text, &side->left)) ||
        MAX(side->next, side->left) > MAX_DIFF_LINE / 2)
        return false;
    side->next += !side->left;
    return side->next != 0;
}

static pk_error *note_lines(line_runs *runs, uint64_t first, uint64_t last)
{
    if (runs->count && runs->items[runs->count - 1].last + 1 >= first)
        runs->items[runs->count - 1].last = (uint32_t)MAX(runs->items[runs->count - 1].last, last);
    else
        TRY_ALLOC(vec_push(runs, (pk_line_run){(uint32_t)first, (uint32_t)last, 0}));
    return NULL;
}

static pk_error *read_hunk(struct lines *lines, struct str header, struct file_diff *file)
{
    struct side old;
    struct side new;
    if (str_starts_with(header, STR("@@@")))
        return malformed(lines, "this is a combined diff of a merge");
    if (!take_side(&header, STR("@@ -"), &old) || !take_side(&header, STR(" +"), &new))
        return malformed(lines, "the hunk's line numbers cannot be read");
    if (file->added.count && new.next <= file->added.items[file->added.count - 1].last)
        return malformed(lines, "the hunks are out of order");
    for (char previous = ' '; old.left || new.left;) {
        struct str line;
        /* Trimming a text takes its last line break, and any empty lines of context before it. */
        if (!lines->rest.size && lines->rest.data[-1] != '\n' && old.left == new.left &&
            old.left <= USUAL_CONTEXT)
            return NULL;
        if (!lines_next(lines, &line))
            return malformed(lines, "the diff ends within a hunk");
        /* Mailers and editors drop the blank of an empty line. */
        char flag = line.size ? *line.data : ' ';
        if (flag == '\\')
            continue;
        if (!strchr(" +-", flag) || !flag || (flag != '+' && !old.left) ||
            (flag != '-' && !new.left))
            return malformed(lines, "the hunk has other lines than its header says");
        if (flag == '-')
            TRY(note_lines(&file->replaced, old.next, old.next));
        if (flag == '+') {
            TRY(note_lines(&file->added, new.next, new.next));
            file->added_text += diff_line_hash(str_from(line, 1));
            if (previous == ' ')
                TRY(note_lines(&file->replaced, MAX(old.next - 1, 1), old.next));
        }
        if (flag != '+')
            old = (struct side){old.next + 1, old.left - 1};
        if (flag != '-')
            new = (struct side){new.next + 1, new.left - 1};
        previous = flag;
    }
    return NULL;
}

static void drop_deleted_files(struct unified_diff *diff)
{
    size_t kept = 0;
    for (size_t i = 0; i < diff->files.count; i++) {
        struct file_diff *file = &diff->files.items[i];
        if (strcmp(file->name, "/dev/null") != 0) {
            diff->files.items[kept++] = *file;
            continue;
        }
        vec_free(&file->added);
        vec_free(&file->replaced);
    }
    diff->files.count = kept;
}

/* Follows git's header lines. The first has both names, of one length unless a later one renames.
 */
static bool is_binary_notice(struct str line, struct str *name)
{
    if (str_skip(&line, STR("diff --git ")))
        *name = str_from(line, (line.size + 1) / 2);
    else if (str_skip(&line, STR("rename to ")) || str_skip(&line, STR("copy to ")))
        *name = line;
    else if (str_starts_with(line, STR("deleted file ")) || str_starts_with(line, STR("+++ ")))
        name->size = 0;
    else
        return name->size && (str_starts_with(line, STR("Binary files ")) ||
                              str_equal(line, STR("GIT binary patch")));
    return false;
}

pk_error *unified_diff_parse(struct str text, struct unified_diff *diff)
{
    struct lines lines = {.rest = text};
    bool is_diff = !str_trim(text).size;
    struct str git_name = STR(""); /* the new name in git's header, unless the file is deleted */
    for (struct str line, previous = STR(""); lines_next(&lines, &line); previous = line) {
        if (is_binary_notice(line, &git_name)) {
            const char *name = read_name(git_name, &diff->arena);
            TRY_ALLOC(name &&
                      vec_push(&diff->files, (struct file_diff){.name = name, .is_binary = true}));
            git_name.size = 0;
        }
        /* A rename or a binary file has no hunks. */
        is_diff |=
            str_starts_with(line, STR("diff --git ")) || str_starts_with(line, STR("Submodule "));
        if (str_starts_with(previous, STR("--- ")) && str_starts_with(line, STR("+++ "))) {
            const char *name = read_name(str_from(line, STR("+++ ").size), &diff->arena);
            TRY_ALLOC(name && vec_push(&diff->files, (struct file_diff){.name = name}));
            is_diff = true;
        } else if (str_starts_with(line, STR("@@")) && diff->files.count) {
            TRY(read_hunk(&lines, line, &diff->files.items[diff->files.count - 1]));
        }
    }
    drop_deleted_files(diff);
    if (is_diff)
        return NULL;
    return error_remedy(error_new(PK_UNRECOGNIZED, "this is no unified diff"), "%s",
                        str_contains(text, STR("\033[")) ? "make it with git diff --no-color"
                                                         : "make it with git diff or diff -u");
}
