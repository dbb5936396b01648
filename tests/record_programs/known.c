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

/* These two take as many turns, but a turn of the first takes ten times as long. */
KEPT void divide(int count)
{
    double value = sink;
#pragma clang loop unroll(disable)
    while (count--)
        value = 3 / (1 / (2 / (value + 1)));
    sink = value;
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
        if (!strcmp(mode, "slow")) {
            divide(100000);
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
