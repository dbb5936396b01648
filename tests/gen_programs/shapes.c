/* Inlining, unrolling, recursion, tail calls and indirect calls, with no need of a C library. */
#define APART __attribute__((noinline))

volatile int sink;
int (*volatile hook)(int);

static inline int clamp(int x)
{
    if (x > 100)
        sink = x;
    return x & 63;
}

static inline int mix(int x)
{
    return clamp(x * 3) + clamp(x + sink);
}

APART int leaf(int x)
{
    for (int i = 0; i < x; i++)
        sink += mix(i);
    return sink;
}

APART int tail_inner(int x)
{
    sink = x;
    return leaf(x + 1);
}

APART int tail_outer(int x)
{
    if (sink)
        return tail_inner(x * 2);
    return mix(x);
}

APART int odd(int x);

APART int even(int x)
{
    return sink > 1 ? odd(x - 1) * 3 + odd(x / 2) % 5 : leaf(x) + 1;
}

APART int odd(int x)
{
    if (sink > x)
        sink = even(x - 1);
    return tail_outer(x) + 2;
}

APART int unrolled(const int *values, int count)
{
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i] * i;
    return sum;
}

int other_unit(int x);

int main(void)
{
    static int values[64];
    for (int i = 0; i < sink; i++) {
        values[i & 63] = even(i) + mix(i);
        if (sink & 1)
            sink = hook(i) + other_unit(i);
        sink = unrolled(values, sink);
    }
    return 0;
}
