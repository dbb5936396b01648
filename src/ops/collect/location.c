/*
 * The directory of the output OUT is OUT.collect. In a work directory, which outputs of one name
 * may share, it is OUT-HASH.collect with a hash of the output's path, and the link OUT.collecting
 * beside the output leads there for as long as the collection is unfinished.
 */
#include "ops/collect/location.h"

#include "base/input_file.h"
#include "object/object.h"
#include "os/libc.h"
#include "profkit/instr.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <unistd.h>

static PRINTF_LIKE(2, 3) pk_error *set_path(char **path, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    char *made = os_vformat(format, list);
    va_end(list);
    TRY_ALLOC(made);
    free(*path);
    *path = made;
    return NULL;
}

static pk_error *check_output(const char *output, const char *name)
{
    struct stat status;
    bool exists = stat(output, &status) == 0;
    if (!*name || strcmp(output, "-") == 0 || (exists && S_ISDIR(status.st_mode)))
        return error_new(PK_INVALID_ARGUMENT, "the output of a collection must be a file, not '%s'",
                         output);
    if (!exists || !S_ISREG(status.st_mode))
        return NULL;
    SCOPED(input_file_close) struct input_file file = {0};
    pk_error *unreadable = input_file_open_start(&file, &(const pk_input){.path = output});
    bool is_program = !unreadable && (object_format_of(input_file_head(&file)) != OBJECT_NONE ||
                                      str_starts_with(input_file_head(&file), STR("#!")));
    pk_error_free(unreadable);
    if (!is_program)
        return NULL;
    pk_error *error = error_new(PK_INVALID_ARGUMENT, "the output would replace this program");
    return error_in_file(error_remedy(error, "name another output, such as %s.profdata", output),
                         output);
}

/* Release 0.1 used OUT.collect in a work directory too. Its owner file, unlike ours, is empty. */
static bool is_left_by_release_0_1(const char *path)
{
    SCOPED(listing_close) DIR *listing = listing_open(AT_FDCWD, path);
    struct stat owner;
    if (listing && fstatat(listing_fd(listing), OWNER_FILE, &owner, 0) == 0)
        return !owner.st_size;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (str_contains(str_of(entry->d_name), STR(".prof")))
            return true;
    return false;
}

static pk_error *locate_in(struct directory *directory, const char *work_directory,
                           const char *beside, const char *name)
{
    AUTO_FREE char *parent = realpath(work_directory, NULL);
    if (!parent)
        return error_from_errno(errno, work_directory, "use the work directory");
    TRY(set_path(&directory->path, "%s/%s.collect", parent, name));
    if (strcmp(parent, beside) == 0 || is_left_by_release_0_1(directory->path))
        return NULL;
    return set_path(&directory->path, "%s/%s-%016" PRIx64 ".collect", parent, name,
                    pk_name_key(beside, strlen(beside)));
}

pk_error *locate_directory(struct directory *directory, const char *output,
                           const char *work_directory)
{
    const char *slash = strrchr(output, '/');
    const char *name = slash ? slash + 1 : output;
    TRY(check_output(output, name));
    AUTO_FREE char *relative = slash ? strndup(output, (size_t)(name - output)) : strdup(".");
    TRY_ALLOC(relative);
    /* The command may change its directory. */
    AUTO_FREE char *beside = realpath(relative, NULL);
    if (!beside)
        return error_from_errno(errno, output, "create the output");
    AUTO_FREE char *usual = NULL;
    TRY(set_path(&usual, "%s/%s.collect", beside, name));
    TRY(set_path(&directory->link, "%sing", usual));

    /* An unfinished collection stays where it is, whatever the options say now. */
    AUTO_FREE char *owner = NULL;
    TRY(set_path(&owner, "%s/" OWNER_FILE, usual));
    char *linked = realpath(directory->link, NULL);
    if (linked && str_ends_with(str_of(linked), STR(".collect"))) {
        directory->path = linked;
    } else {
        free(linked);
        TRY(work_directory && access(owner, F_OK)
                ? locate_in(directory, work_directory, beside, name)
                : set_path(&directory->path, "%s", usual));
    }
    if (strcmp(directory->path, usual) == 0) {
        free(directory->link);
        directory->link = NULL;
    }
    if (!strchr(directory->path, '%'))
        return NULL;
    pk_error *error =
        error_new(PK_INVALID_ARGUMENT, "programs would take the %% in this path for a pattern");
    return error_in_file(error_remedy(error, "choose another output or " SETTING(work_directory)),
                         directory->path);
}
