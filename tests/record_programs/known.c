/* Work whose counts are known. `known MODE MILLISECONDS` repeats a round for that much CPU time. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static _Thread_local volatile uint64_t sink;
static uint32_t links[1 << 23];

KEPT void often(void)
{
    sink += 1;
}

KEPT void seldom(void)
{
    sink += 2;
}

void (*volatile table[4])(void) = {often, often, seldom, often};

KEPT void dispatch(int count)
{
    for (int i = 0; i < count; i++)
        table[i % 4]();
}

KEPT void choose(int which)
{
    for (int i = 0; i < 4; i++) {
        if (which)
            often();
        else
            seldom();
        sink++;
    }
}

KEPT void left(void)
{
    choose(1);
    sink++;
}

KEPT void right(void)
{
    choose(0);
    sink++;
}

/* These two take as many turns, but a turn of the first waits for memory. */
KEPT void chase(int count)
{
    uint32_t at = sink % (1 << 23);
#pragma clang loop unroll(disable)
    while (count--)
        at = links[at];
    sink = at;
}

KEPT void compute(int count)
{
    uint64_t value = sink;
#pragma clang loop unroll(disable)
    while (count--)
        value = (value * value) + 1;
    sink = value;
}

KEPT void *first_thread(void *count)
{
    for (long i = 0; i < (long)count; i++)
        sink = (sink * sink) + 1;
    return NULL;
}

KEPT void *second_thread(void *count)
{
    for (long i = 0; i < (long)count; i++)
        sink = (sink * sink) + 2;
    return NULL;
}

static void run_threads(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, i ? second_thread : first_thread, (void *)10000000L);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argv[1];
    for (uint32_t i = 0; !strcmp(mode, "memory") && i < 1 << 23; i++)
        links[i] = ((i * 1664525) + 1013904223) % (1 << 23);
    for (clock_t end = clock() + (atol(argv[2]) * 1000); clock() < end;) {
        if (!strcmp(mode, "calls"))
            dispatch(100000);
        for (int i = 0; !strcmp(mode, "contexts") && i < 10000; i++) {
            left();
            right();
        }
        for (int i = 0; !strcmp(mode, "system") && i < 1000; i++) {
            getppid();
            dispatch(100);
        }
        for (int i = 0; !strcmp(mode, "clock") && i < 1000; i++) {
            clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
            dispatch(4);
        }
        if (!strcmp(mode, "memory")) {
            chase(100000);
            compute(100000);
        }
        if (!strcmp(mode, "threads"))
            run_threads();
        for (int i = 3; i < argc; i++) {
            void *library = dlopen(argv[i], RTLD_NOW);
            ((void (*)(void))dlsym(library, "run"))();
            dlclose(library);
        }
    }
    return 0;
}
