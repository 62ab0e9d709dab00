// Wrapping that is defined, and signed overflow that decides nothing.
// options: -cl-std=CL3.0
// buffer: int keys[16] = 0x7fffffff - 17 * i
// buffer: int buckets[8] = 0
// buffer: int out[80]
// run: scatter(keys, buckets, out) global 16 local 16
kernel void scatter(global const int *keys, global int *buckets, global int *out) {
    uint i = get_global_id(0);
    int key = keys[i];
    uint hash = (uint)key * 2654435761u + 0x9e3779b9u;
    hash = hash << i | hash >> (32 - i);
    atomic_inc(&buckets[hash % 8]);
    atomic_inc(&buckets[(key << 24 >> 29) & 7]);
    char narrow = (char)key;
    narrow += 100;
    out[i] = narrow < 0 ? 1u << (i + 32) : 0;
    out[16 + i] = add_sat(key, key) > 0 ? 1 : 0;
    out[32 + i] = key * 31 + 7;
    out[48 + i] = sub_group_reduce_add(key * 31);
    int rounds = 0;
    for (int k = key; k < INT_MAX; k++) rounds++;
    out[64 + i] = rounds;
}
