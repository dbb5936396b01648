/* The program of the PGO guide. Only a profile shows that nearly all of its shapes are squares. */
#include <stdio.h>
#include <stdlib.h>

typedef unsigned long area_function(unsigned long size);

static unsigned long square(unsigned long size)
{
    return size * size;
}

static unsigned long triangle(unsigned long size)
{
    return size * size / 2;
}

static unsigned long circle(unsigned long size)
{
    return size * size * 355 / 113;
}

int main(int argc, char **argv)
{
    enum { SHAPES = 1000 };
    unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
    area_function *areas[SHAPES];
    for (unsigned i = 0; i < SHAPES; i++)
        areas[i] = i % 100 ? square : circle;
    areas[rounds % SHAPES] = triangle;
    unsigned long total = 0;
    for (unsigned long round = 0; round < rounds; round++)
        for (unsigned i = 0; i < SHAPES; i++)
            total += areas[i](i);
    printf("The total area is %lu.\n", total);
    return 0;
}
