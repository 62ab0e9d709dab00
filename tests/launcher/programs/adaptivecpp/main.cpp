// Three kernels of 16 work-items overrun their memory, unless the program has an argument.
#include "runtime.h"

struct Stage {
    unsigned count;
    Work operator()() const { return {nullptr, count}; }
};

int main(int argument_count, char **) {
    bool is_fixed = argument_count > 1;
    int *buffer = allocate_buffer(is_fixed ? 16 : 15);
    int *block = malloc_device(is_fixed ? 16 : 14);
    parallel_for(16, [=] { return Work{buffer, 0}; }); // of a buffer
    parallel_for(16, [=] { return Work{block, 0}; });  // of USM
    parallel_for(16, Stage{is_fixed ? 16u : 13u});
    free_device(block);
    free_device(buffer);
}
