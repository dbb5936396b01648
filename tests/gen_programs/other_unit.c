/* A second unit, whose ranges count from another base than the first's. */
extern volatile int sink;
int leaf(int x);

static inline int step(int x)
{
    if (sink > x)
        return leaf(x) + 1;
    return x * sink;
}

int other_unit(int x)
{
    while (sink < x)
        x = step(x) + step(sink);
    return x;
}
