// mention: 32 bytes
// mention: 48 bytes
// buffer: read-only int first[8] = 1
// buffer: read-only int second[12] = 1
// run: clear(first) global 8
// run: clear(second) global 12
// always: second = 0
kernel void clear(global int *memory) {
    memory[get_global_id(0)] = 0; // expect: access-mode
}
