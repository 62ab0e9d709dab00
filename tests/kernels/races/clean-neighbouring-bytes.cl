// Bytes, halves, lanes and fields that share a word or a vector belong to different work-items.
// buffer: uchar bytes[8]
// buffer: ushort halves[8]
// buffer: float lanes[8]
// buffer: short pairs[8]
// run: share(bytes, halves, lanes, pairs) global 8 local 2
// result: bytes = i
// result: lanes = i
// result: pairs = i
typedef struct { short first, second; } Pair;

kernel void share(global uchar *bytes, global half *halves, global float4 *lanes, global Pair *pairs) {
    int i = get_global_id(0);
    bytes[i] = i;
    vstore_half((float)i, i, halves);
    switch (i % 4) {
    case 0: lanes[i / 4].x = i; break;
    case 1: lanes[i / 4].yz = (float2)(i, i + 1); break;
    case 3: lanes[i / 4].w = 0; lanes[i / 4].w += i;
    }
    if (i % 2) pairs[i / 2].second = i;
    else pairs[i / 2].first = i;
}
