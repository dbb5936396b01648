#include "os/backend.h"
#include "os/system.h"

#include <errno.h>

/* Scripts match glibc's words. These are the ones that musl, macOS or Windows put otherwise. */
const char *os_error_text(int number, char room[OS_ERROR_TEXT_SIZE])
{
    switch (number) {
    case EBUSY:
        return "Device or resource busy";
    case EIO:
        return "Input/output error";
    case ELOOP:
        return "Too many levels of symbolic links";
    case EMFILE:
        return "Too many open files";
    case ENAMETOOLONG:
        return "File name too long";
    default:
        return os_strerror(number, room, OS_ERROR_TEXT_SIZE);
    }
}
