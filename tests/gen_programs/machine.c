/* Loops, jump tables and branches with known counts. Lines that never run say so. */
#define APART __attribute__((noinline))
volatile unsigned sink;

APART void never(unsigned x)
{
    sink = x * 7;
}

APART unsigned one_line_loop(unsigned n)
{
    unsigned sum = 0;
    /* clang-format off */
    for (unsigned i = 0; i < n; i++) if (i & 1023) sum += sink; else sum -= n / (sink + 1);
    /* clang-format on */
    return sum;
}

APART unsigned threaded(const unsigned char *next, unsigned left)
{
    static const void *const labels[] = {&&first, &&second, &&third, &&fourth};
    unsigned x = 1;
    goto *labels[*next++];
first:
    never(x + 1); /* never */
    goto *labels[*next++];
second:
    x = (x * 3 + sink) ^ x >> 7;
    goto *labels[*next++];
third:
    never(x + 2); /* never */
    goto *labels[*next++];
fourth:
    x = (x * 5 + sink) ^ x >> 9;
    if (!--left)
        return x;
    next -= 2;
    goto *labels[*next++];
}

APART unsigned cases(unsigned kind, unsigned x)
{
    switch (kind) {
    case 0:
        sink = x * 11; /* never */
    case 1:
        sink = x * 13;
        return x + sink;
    case 2:
        sink = x * 17; /* never */
    case 3:
        sink = x * 19;
        return x ^ sink;
    case 4:
        never(x + 3); /* never */
    case 5:
        sink = x * 23;
        return x - sink;
    }
    return 0;
}

APART unsigned branches(unsigned x)
{
    for (unsigned i = 0; i < 40; i++) {
        x = x * 1664525 + 1013904223;
        if (x >> 30) {
            sink = x; /* often */
            if (x >> 20 & 1)
                sink = sink * 3 + i;
        } else {
            sink += x >> 3; /* seldom */
            sink ^= i;
        }
        if (x == 12345)
            never(x); /* never */
        if (x >> 16 & 7)
            sink -= x;
        sink++; /* always */
    }
    return x;
}

int main(int count, char **words)
{
    static unsigned char code[] = {1, 3, 0};
    unsigned x = count;
    for (unsigned i = 0; i < 500; i++) {
        x += one_line_loop(100 * count) + threaded(code, 30 * count);
        for (unsigned j = 0; j < 60; j++)
            x += cases(j % 3 * 2 + count, x);
        x = branches(x);
    }
    return x == 1;
}
