// The two usual ways to spoil a program's source: no closing zero, and a string that is gone.
#include "host.h"

#include <string>

static std::string load() { return "kernel void nothing(global int *values) {}"; }

int main() {
    Case c = host_open();
    size_t size = load().size();
    char *copy = new char[size];
    load().copy(copy, size);
    const char *text = copy;
#ifdef FIXED
    const size_t *lengths = &size;
#else
    const size_t *lengths = nullptr;
#endif
    OK(clReleaseProgram(clCreateProgramWithSource(c.context, 1, &text, lengths, nullptr))); // expect: host-overflow
    delete[] copy;

#ifdef FIXED
    std::string kept = load();
    text = kept.c_str();
#else
    text = load().c_str(); // expect: host-use-after-free
#endif
    OK(clReleaseProgram(clCreateProgramWithSource(c.context, 1, &text, nullptr, nullptr))); // expect: host-use-after-free
    host_close(&c);
}
