/* Spends its time in one function. */
volatile unsigned sink;

__attribute__((noinline)) void rare(unsigned x)
{
    sink = x * 7;
}

__attribute__((noinline)) unsigned busy(unsigned x)
{
    for (unsigned i = 0; i < 200; i++) {
        x = x * 1664525 + sink;
        if (x == 12345)
            rare(x);
    }
    return x;
}

int main(void)
{
    unsigned x = 1;
    for (unsigned i = 0; i < 600000; i++)
        x = busy(x) | 1 << 20;
    return sink == 1;
}
