#include "os/output.h"

#include "os/backend.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

struct os_output {
    int fd;             /* takes the writes */
    wchar_t *target;    /* NULL when writing straight through */
    wchar_t *temporary; /* beside the target; NULL if the commit must copy */
};

static int create_beside_target(struct os_output *output)
{
    wchar_t *directory = win32_join(output->target, L"");
    if (!directory)
        return ENOMEM;
    wcsrchr(directory, L'\\')[1] = L'\0';
    int failure =
        win32_create_unique(directory, FILE_ATTRIBUTE_NORMAL, &output->temporary, &output->fd);
    free(directory);
    return failure;
}

static void give_up_renaming(struct os_output *output)
{
    if (output->temporary)
        DeleteFileW(output->temporary);
    free(output->temporary);
    output->temporary = NULL;
}

static bool copy_access_list(const wchar_t *from, const wchar_t *to)
{
    DWORD size = 0;
    if (!GetFileSecurityW(from, DACL_SECURITY_INFORMATION, NULL, 0, &size) && !size)
        return GetLastError() == ERROR_NOT_SUPPORTED;
    void *list = malloc(size);
    bool copied = list && GetFileSecurityW(from, DACL_SECURITY_INFORMATION, list, size, &size) &&
                  SetFileSecurityW(to, DACL_SECURITY_INFORMATION, list);
    free(list);
    return copied;
}

static int stage_over_old_file(struct os_output *output, int old)
{
    wchar_t *resolved;
    if (win32_path_of(old, &resolved)) {
        free(resolved);
    } else {
        free(output->target);
        output->target = resolved;
    }
    BY_HANDLE_FILE_INFORMATION file;
    if (!GetFileInformationByHandle(win32_handle(old), &file))
        return win32_errno();
    if (file.nNumberOfLinks < 2 && !create_beside_target(output) &&
        copy_access_list(output->target, output->temporary))
        return 0;
    os_close(output->fd);
    give_up_renaming(output);
    return os_open_temporary(&output->fd);
}

int os_output_open(const char *path, struct os_output **result, const char **action)
{
    struct os_output *output = *result = malloc(sizeof *output);
    *action = "open the output";
    if (!output)
        return ENOMEM;
    *output = (struct os_output){.fd = -1};
    if (strcmp(path, "-") == 0)
        return os_duplicate(OS_STDOUT, &output->fd);
    int old, failure = win32_path(path, &output->target);
    if (failure)
        return failure;
    failure =
        win32_open(output->target, GENERIC_WRITE | FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0, &old);
    if (failure && failure != ENOENT)
        return os_is_directory(path) ? EISDIR : failure;
    if (!failure && GetFileType(win32_handle(old)) != FILE_TYPE_DISK) {
        free(output->target);
        *output = (struct os_output){.fd = old};
        return 0;
    }
    *action = "create a file in the output's directory";
    failure = failure ? create_beside_target(output) : stage_over_old_file(output, old);
    os_close(old);
    return failure;
}

int os_output_fd(const struct os_output *output)
{
    return output->fd;
}

bool os_output_is_staged(const struct os_output *output)
{
    return output->target != NULL;
}

/* The length is set first, so that a full disk or a mapped file leaves the old content whole. */
static int copy_over_old_file(const struct os_output *output, bool durably)
{
    FILE_END_OF_FILE_INFO length;
    if (!GetFileSizeEx(win32_handle(output->fd), &length.EndOfFile))
        return win32_errno();
    int old, failure = win32_open(output->target, GENERIC_WRITE, OPEN_EXISTING, 0, &old);
    if (!failure)
        failure = win32_outcome(SetFileInformationByHandle(win32_handle(old), FileEndOfFileInfo,
                                                           &length, sizeof length));
    if (!failure)
        failure = os_copy_content(output->fd, old);
    if (!failure && durably)
        failure = win32_outcome(FlushFileBuffers(win32_handle(old)));
    os_close(old);
    return failure;
}

int os_output_commit(struct os_output *output, bool durably, const char **action)
{
    *action = "replace the output";
    if (!output->temporary)
        return output->target ? copy_over_old_file(output, durably) : 0;
    if (durably && !FlushFileBuffers(win32_handle(output->fd)))
        return win32_errno();
    if (!MoveFileExW(output->temporary, output->target,
                     MOVEFILE_REPLACE_EXISTING | (durably ? MOVEFILE_WRITE_THROUGH : 0))) {
        /* Windows renames nothing over a file that is open, as an input or to a virus scanner. */
        int failure = win32_errno();
        return failure == EACCES || failure == EBUSY ? copy_over_old_file(output, durably)
                                                     : failure;
    }
    free(output->temporary);
    output->temporary = NULL;
    return 0;
}

void os_output_close(struct os_output *output)
{
    if (!output)
        return;
    os_close(output->fd);
    give_up_renaming(output);
    free(output->target);
    free(output);
}
