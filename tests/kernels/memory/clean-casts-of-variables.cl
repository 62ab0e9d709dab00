// Casts that no compiler can break.
// buffer: uint out[16]
// run: casts(out) global 16 local 16
// result: out = 32 + i
typedef struct { uint words[2]; ulong total; } Block;

constant ulong table[2] = {1, 2};

kernel void casts(global uint *out) {
    int i = get_global_id(0);
    local float tile[32];
    tile[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint sum = tile[15 - i];
    barrier(CLK_LOCAL_MEM_FENCE);
    ((local uint *)tile)[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum += ((local uint *)tile)[15 - i];

    uchar bytes[8] __attribute__((aligned(8)));
    *(ulong *)bytes = 1;
    sum += ((uint *)bytes)[0];

    ulong storage[2];
    ((uint *)storage)[i % 4] = 2;
    sum += ((uint *)storage)[i % 4];

    Block block = {{3, 4}, 5}, copy = block;
    uint4 lanes = 0;
    ((uint *)&lanes)[i % 4] = copy.words[i % 2] - i % 2 + copy.total;
    sum += lanes.x + lanes.y + lanes.z + lanes.w;

    float one = 1;
    sum += (*(uint *)&one >> 23) - 127;

    union { ulong whole; uint halves[2]; } both = {4};
    out[i] = sum + ((uint *)&both)[0] + ((constant uint *)table)[2] + 2 * i;
}
