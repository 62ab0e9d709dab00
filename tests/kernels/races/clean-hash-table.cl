// The winner of a slot owns its value.
// buffer: int keys[64] = -1
// buffer: int values[64] = 0
// buffer: int used[1] = 0
// run: insert(keys, values, used) global 64 local 16
// result: used = 24
kernel void insert(global int *keys, global int *values, global int *used) {
    int key = get_global_id(0) % 24 * 8;
    for (int slot = key % 64;; slot = (slot + 1) % 64) {
        int old = atomic_cmpxchg(keys + slot, -1, key);
        if (old == -1) values[slot] = atomic_inc(used);
        if (old == -1 || old == key) break;
    }
}
