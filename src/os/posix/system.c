#include "os/system.h"

#include "os/backend.h"
#include "os/posix/cgroup.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif
#ifdef PROFKIT_LINUX
#include <sys/prctl.h>
#endif

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static unsigned allowed_cores(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (unsigned)online : 1;
}

unsigned os_usable_cores(void)
{
    return (unsigned)least(allowed_cores(), cgroup_limit("", CGROUP_CORES));
}

uint64_t os_memory_limit(void)
{
    long pages = sysconf(_SC_PHYS_PAGES);
    uint64_t physical = pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : UINT64_MAX;
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY}, data = space;
    (void)getrlimit(RLIMIT_AS, &space);
    (void)getrlimit(RLIMIT_DATA, &data);
    return least(least(physical, cgroup_limit("", CGROUP_MEMORY)),
                 least(space.rlim_cur, data.rlim_cur));
}

uint64_t os_open_file_limit(void)
{
    struct rlimit files;
    return getrlimit(RLIMIT_NOFILE, &files) ? UINT64_MAX : files.rlim_cur;
}

void *os_allocate_for_huge_pages(size_t size)
{
#ifdef PROFKIT_LINUX
    void *block;
    return posix_memalign(&block, OS_HUGE_PAGE, size) ? NULL : block;
#else
    return malloc(size);
#endif
}

void os_prefer_huge_pages(void *block, size_t size)
{
#ifdef PROFKIT_LINUX
    size_t into_page = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise((char *)block - into_page, size + into_page, MADV_HUGEPAGE);
#endif
}

double os_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + ((double)now.tv_nsec / 1e9);
}

bool os_local_time(time_t time, struct tm *local)
{
    tzset();
    return localtime_r(&time, local) != NULL;
}

bool os_is_terminal(int fd)
{
    return isatty(fd);
}

bool os_is_ansi_terminal(int fd)
{
    const char *terminal = getenv("TERM");
    return isatty(fd) && terminal && strcmp(terminal, "dumb") != 0;
}

unsigned os_terminal_columns(int fd)
{
    struct winsize window;
    return ioctl(fd, TIOCGWINSZ, &window) ? 0 : window.ws_col;
}

const char *os_getenv(const char *name)
{
    return getenv(name);
}

const char *os_strerror(int number, char *room, size_t size)
{
#ifdef __GLIBC__
    return strerror_r(number, room, size);
#else
    return strerror_r(number, room, size) ? "Unknown error" : room;
#endif
}

/* A handler, where SIG_IGN would be inherited by the programs that the command starts. */
static void let_write_fail(int signal_number) {}

void os_start_command(int *argc, char ***argv)
{
    /* One that was ignored stays so, for the programs that the command starts. */
    if (signal(SIGXFSZ, let_write_fail) == SIG_IGN)
        (void)signal(SIGXFSZ, SIG_IGN);
    if (signal(SIGPIPE, let_write_fail) == SIG_IGN)
        (void)signal(SIGPIPE, SIG_IGN);
}

void os_tune_allocator(void)
{
#ifdef __GLIBC__
    (void)mallopt(M_MMAP_THRESHOLD, 1 << 20);
    (void)mallopt(M_TRIM_THRESHOLD, 8 << 20);
    /*
     * Faulting the heap in page by page is a quarter of a short merge. So the main heap grows at
     * once, on huge pages, and a few threads share each heap.
     */
    enum { HEAP_STEP = 12 << 20, PAST_THE_HEAP = 256 << 10, SHORT_BY = 256, THREADS_PER_HEAP = 4 };
    (void)mallopt(M_ARENA_MAX,
                  (int)(sysconf(_SC_NPROCESSORS_ONLN) + THREADS_PER_HEAP - 1) / THREADS_PER_HEAP);
    (void)mallopt(M_TOP_PAD, HEAP_STEP);
    char *block = malloc(PAST_THE_HEAP);
    if (!block)
        return;
    /*
     * A block that is never touched covers the rest of the way to the first huge page. It stops
     * just short, since malloc() writes after it, and a page that is touched now stays small.
     */
    static void *volatile filler;
    char *end = block + PAST_THE_HEAP;
    filler = malloc(-((uintptr_t)end + SHORT_BY) % OS_HUGE_PAGE);
    if (filler)
        os_prefer_huge_pages(end, HEAP_STEP);
    free(block);
#endif
}

void os_avoid_huge_pages(void)
{
#ifdef PROFKIT_LINUX
    (void)prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
#endif
}
