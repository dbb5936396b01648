/* The program that `make demo` profiles: finds the longest Collatz chain below a limit. */
#include <stdio.h>
#include <stdlib.h>

static unsigned long next(unsigned long number)
{
    return number % 2 ? (3 * number) + 1 : number / 2;
}

static unsigned chain_length(unsigned long number)
{
    unsigned length = 1;
    for (; number != 1; length++)
        number = next(number);
    return length;
}

int main(int argc, char **argv)
{
    unsigned long limit = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000;
    unsigned long best = 1;
    unsigned longest = 1;
    for (unsigned long start = 2; start < limit; start++) {
        unsigned length = chain_length(start);
        if (length > longest) {
            longest = length;
            best = start;
        }
    }
    printf("Below %lu, %lu starts the longest chain: %u numbers.\n", limit, best, longest);
    return 0;
}
