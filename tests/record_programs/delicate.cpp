// Things that a tracer could disturb. `delicate NAME MILLISECONDS` checks one for so long.
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <map>
#include <poll.h>
#include <stdexcept>
#include <string>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/rseq.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (dprintf(2, "line %d, errno %d\n", __LINE__, errno), _exit(9)))

using Clock = std::chrono::steady_clock;
static Clock::time_point end;
static std::atomic<bool> is_over;
static std::atomic<long> handled;
static char **arguments;

static bool goes_on()
{
    return !is_over && Clock::now() < end;
}

static void spin(int turns)
{
    for (volatile int i = 0; i < turns;)
        i = i + 1;
}

// Two threads keep entering calls that a signal would fail with EINTR.
static void waits()
{
    int pair[2], poller = epoll_create1(0);
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    timeval patience = {100, 0};
    setsockopt(pair[1], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    epoll_event event = {EPOLLIN, {}};
    epoll_ctl(poller, EPOLL_CTL_ADD, pair[0], &event);
    std::thread echo([&] {
        for (char byte = 1; byte;)
            CHECK(read(pair[1], &byte, 1) == 1 && write(pair[1], &byte, 1) == 1);
    });
    sigset_t none;
    sigemptyset(&none);
    for (char byte = 1, round = 0; byte; round++) {
        byte = goes_on();
        spin(2000);
        CHECK(write(pair[0], &byte, 1) == 1 && epoll_wait(poller, &event, 1, 100000) == 1);
        CHECK(read(pair[0], &byte, 1) == 1);
        if (round % 32)
            continue;
        timespec moment = {0, 20000};
        Clock::time_point start = Clock::now();
        CHECK(nanosleep(&moment, nullptr) == 0);
        CHECK(sigtimedwait(&none, nullptr, &moment) == -1 && errno == EAGAIN);
        CHECK(Clock::now() - start >= std::chrono::microseconds(40));
    }
    echo.join();
}

// Calls that a signal would cut short must move every byte, in order.
static void transfers()
{
    enum { SIZE = 1 << 20 };
    std::vector<char> sent(SIZE), scratch(SIZE);
    CHECK(getrandom(sent.data(), SIZE, 0) == SIZE);
    int pair[2], ends[2], zeros = open("/dev/zero", O_RDONLY);
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) && !pipe(ends));
    std::thread reader([&] {
        std::vector<char> got(SIZE);
        for (ssize_t size; (size = recv(pair[1], got.data(), SIZE, MSG_WAITALL));) {
            CHECK(size == SIZE && got == sent);
            for (size_t done = 0; done < SIZE; done += size)
                CHECK((size = read(ends[0], &got[done], SIZE - done)) > 0);
            CHECK(got == sent);
        }
    });
    iovec parts[] = {{&sent[0], 300000}, {&sent[300000], 0}, {&sent[300000], SIZE - 300000}};
    msghdr message = {nullptr, 0, parts, 3, nullptr, 0, 0};
    while (goes_on()) {
        CHECK(send(pair[0], sent.data(), SIZE, 0) == SIZE);
        CHECK(write(ends[1], sent.data(), SIZE) == SIZE);
        CHECK(sendmsg(pair[0], &message, 0) == SIZE && writev(ends[1], parts, 3) == SIZE);
        CHECK(read(zeros, scratch.data(), SIZE) == SIZE);
        CHECK(getrandom(scratch.data(), SIZE / 8, 0) == SIZE / 8);
        spin(200000);
    }
    close(pair[0]);
    reader.join();
}

// No queued signal is lost or doubled, a timer still ends a blocking call, and traps are ours.
static void signals()
{
    static sigjmp_buf recovery;
    signal(SIGRTMIN, [](int) { handled++; });
    signal(SIGTRAP, [](int) { handled++; });
    signal(SIGSEGV, [](int) { siglongjmp(recovery, 1); });
    signal(SIGFPE, [](int) { siglongjmp(recovery, 1); });
    signal(SIGALRM, [](int) {});
    int poller = epoll_create1(0);
    for (volatile long rounds = 0, zero = 0; goes_on(); rounds = rounds + 1) {
        CHECK(handled == 2 * rounds);
        sigqueue(getpid(), SIGRTMIN, {});
        asm volatile("int3");
        spin(3000);
        if (!sigsetjmp(recovery, 1))
            CHECK(!(zero = 1 + (rounds % 2 ? (rounds + 2) / zero : *(volatile long *)zero)));
        if (rounds % 64)
            continue;
        itimerval timer = {{0, 200}, {0, 200}}, off = {};
        epoll_event event;
        setitimer(ITIMER_REAL, &timer, nullptr);
        CHECK(epoll_wait(poller, &event, 1, 100000) == -1 && errno == EINTR);
        setitimer(ITIMER_REAL, &off, nullptr);
    }
}

// The code changes all the time, and reports the trap flag, which single steps would set.
static void jit()
{
    auto *code = (unsigned char *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (unsigned i = 0; goes_on(); i++) {
        // mov $1000, %ecx; 1: dec %ecx; jnz 1b; pushf; pop %rax; and $0x100, %eax; add $i, %eax
        memcpy(code, "\xb9\xe8\x03\0\0\xff\xc9\x75\xfc\x9c\x58\x25\0\x01\0\0\x05....\xc3", 22);
        memcpy(code + 17, &i, 4);
        CHECK(((unsigned (*)())code)() == i);
        spin(20000);
    }
}

static __attribute__((noinline)) void leave_by(jmp_buf *exit, int depth)
{
    if (depth)
        leave_by(exit, depth - 1);
    else if (exit)
        longjmp(*exit, 1);
    else
        throw std::runtime_error("thrown");
    CHECK(false);
}

static void unwinding()
{
    static jmp_buf exit;
    while (goes_on()) {
        spin(1000);
        try {
            leave_by(setjmp(exit) ? nullptr : &exit, 5);
        } catch (const std::exception &error) {
            CHECK(!strcmp(error.what(), "thrown"));
        }
    }
}

// Threads add to a counter of their core without locks. A long sequence must still get to commit.
static void sequences()
{
    static long counters[4096];
    auto add = [] {
        auto *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
        for (; __rseq_size && goes_on(); handled++)
            asm volatile(".pushsection .data; .balign 32; 9: .long 0, 0; .quad 1f, 2f - 1f, 0f;"
                         ".popsection; jmp 0f; .long 0x53053053;"
                         "0: lea 9b(%%rip), %%rax; mov %%rax, %0;"
                         "1: mov %1, %%edx; mov (%2,%%rdx,8), %%rax; mov $5000, %%ecx;"
                         "3: dec %%ecx; jnz 3b; inc %%rax; mov %%rax, (%2,%%rdx,8); 2:"
                         : "=m"(area->rseq_cs)
                         : "m"(area->cpu_id), "r"(counters)
                         : "rax", "rcx", "rdx", "memory", "cc");
    };
    std::thread others[] = {std::thread(add), std::thread(add), std::thread(add)};
    for (std::thread &other : others)
        other.join();
    for (long counter : counters)
        handled -= counter;
    CHECK(handled == 0);
}

// Children whose first thread ends early, or whose second thread calls exec.
static void processes()
{
    for (int round = 0, status; goes_on(); round++) {
        pid_t child = fork();
        if (!child) {
            std::thread([round] {
                spin(1000000);
                if (round % 2)
                    execl(arguments[0], arguments[0], "jit", "2", nullptr);
                _exit(7);
            }).detach();
            spin(round % 4 < 2 ? 500000 : 5000000);
            if (round % 2 == 0)
                asm volatile("syscall" : : "a"(60), "D"(7)); // exit() of this thread alone
            pause();
        }
        CHECK(waitpid(child, &status, WUNTRACED) == child && WIFEXITED(status));
        CHECK(WEXITSTATUS(status) == (round % 2 ? 0 : 7));
        CHECK(system("exit 3") == 3 << 8);
    }
}

// A stopped child stays stopped, and its parent hears of each change once.
static void jobs()
{
    auto *turns = (volatile long *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE,
                                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (!child)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (!child)
        *turns = *turns + 1;
    for (int status; goes_on();) {
        usleep(700);
        CHECK(!kill(child, SIGSTOP) && waitpid(child, &status, WUNTRACED | WCONTINUED) == child);
        long before = *turns;
        usleep(700);
        CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP && *turns == before);
        CHECK(!kill(child, SIGCONT) && waitpid(child, &status, WUNTRACED | WCONTINUED) == child);
        CHECK(WIFCONTINUED(status));
    }
    kill(child, SIGKILL);
    wait(nullptr);
}

// These two go on until standard input ends.
static void signaled()
{
    signal(SIGRTMIN, [](int) { handled++; });
    std::thread control([] { is_over = getchar(); });
    for (long sent = 0; goes_on(); sent++) {
        CHECK(handled == sent && !pthread_sigqueue(pthread_self(), SIGRTMIN, {}));
        spin(2000);
    }
    control.join();
}

static void server()
{
    std::thread waiting(waits), moving(transfers);
    signaled();
    waiting.join();
    moving.join();
}

int main(int, char **argv)
{
    arguments = argv;
    end = Clock::now() + std::chrono::milliseconds(atol(argv[2]));
    std::map<std::string, void (*)()>{
        {"waits", waits},         {"transfers", transfers},
        {"signals", signals},     {"jit", jit},
        {"unwinding", unwinding}, {"sequences", sequences},
        {"processes", processes}, {"jobs", jobs},
        {"server", server},       {"signaled", signaled},
    }[argv[1]]();
}
