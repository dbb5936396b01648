// Virtual calls, and a coroutine, whose pieces have symbols of their own.
#include <coroutine>

volatile int sink;

struct Shape {
    virtual int area() { return sink; }
};
struct Square : Shape {
    int area() override { return sink * sink; }
};

struct Task {
    struct promise_type {
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<> handle;
};

__attribute__((noinline)) Task ticks(Shape *shape)
{
    while (sink)
        co_await std::suspend_always{};
    sink = shape->area();
}

Shape shape;
Square square;
Shape *volatile shapes[] = {&shape, &square};

int main()
{
    Task task = ticks(shapes[0]);
    for (int i = 0; i < sink; i++) {
        sink = shapes[i & 1]->area();
        task.handle.resume();
    }
    task.handle.destroy();
}
