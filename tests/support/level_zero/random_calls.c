// Calls every function in the driver's tables with seeded arguments: live and dead handles, numbers, wild pointers, and
// structures made of those. Its arguments are the module and the calls for each function.
// It prints how many succeeded.
#include "case_ze.h"

#include <dlfcn.h>

typedef uintptr_t Word;
typedef ze_result_t Function(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

enum { STRUCTURES = 8, WORDS = 128, HANDLES = 14 };
static Word handles[HANDLES], structures[STRUCTURES][WORDS];

static Word any_word(void) {
    static const Word numbers[] = {0, 0, 0, 1, 1, 2, 3, 4, 8, 64, 0x100000001, 0xdeadbeef, -1, (Word)1 << 47};
    switch (rand() % 3) {
    case 0: return handles[rand() % HANDLES];
    case 1: return (Word)structures[rand() % STRUCTURES];
    default: return numbers[rand() % (sizeof numbers / sizeof *numbers)];
    }
}

static void make_handles(void) {
    ze_event_handle_t set = new_event_in(pool, 0), dead = new_event_in(pool, 1);
    OK(zeEventHostSignal(set));
    OK(zeEventDestroy(dead));
    int *block = new_shared();
    void *all[HANDLES] = {driver, device, context, queue, pool, module, with(add, block, 1), new_list(0),
                          new_immediate_list(0, 0), set, dead, new_fence(), block, new_image(image_desc(4, 4))};
    memcpy(handles, all, sizeof all);
}

int main(int count, char **arguments) {
    const char *tables[] = {"Driver", "Device", "Context", "CommandQueue", "CommandList", "CommandListExp", "Image", "Fence",
                            "EventPool", "Event", "Module", "ModuleBuildLog", "Kernel", "KernelExp", "Sampler", "Mem"};
    int succeeded = 0;
    shared_kernels = arguments[1];
    for (size_t table = 0; table < sizeof tables / sizeof *tables; table++) {
        Function *functions[64] = {0};
        char name[64];
        sprintf(name, "zeGet%sProcAddrTable", tables[table]);
        ze_result_t (*fill)(uint32_t, Function **) = dlsym(RTLD_DEFAULT, name);
        OK(zeInit(0));
        OK(fill(ZE_MAKE_VERSION(1, 14), functions));
        for (Function **function = functions; *function; function++) {
            open_case();
            make_handles();
            for (int round = 0; round < atoi(arguments[count - 1]); round++) {
                for (int i = 0; i < STRUCTURES; i++) {
                    for (int j = 0; j < 10; j++) structures[i][j] = rand() % 2 && (j > 1 || i == 0) ? any_word() : 0;
                }
                // Most commands end with three parameters for events, which are more often valid as zeros.
                Word w[12] = {handles[round % HANDLES]};
                for (int i = rand() % 12; i > 0; i--) w[i] = any_word();
                succeeded += !(*function)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11]);
            }
        }
    }
    printf("%d\n", succeeded);
}
