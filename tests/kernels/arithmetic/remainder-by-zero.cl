// buffer: uint sizes[4] = {3, 0, 2, 0}
// buffer: uint slots[4]
// run: place(sizes, slots) global 4
// result: slots = {1, 0, 1, 0}
kernel void place(global const uint *sizes, global uint *slots) {
    uint size = sizes[get_global_id(0)];
#ifdef FIXED
    size = max(size, 1u);
#endif
    slots[get_global_id(0)] = 7 % size; // expect: division-by-zero
}
