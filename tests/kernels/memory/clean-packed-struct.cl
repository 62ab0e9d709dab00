// buffer: uchar records[10] = i
// buffer: uint out[2]
// run: unpack(records, out) global 2
// result: out = {0x04030201, 0x09080706}
typedef struct __attribute__((packed)) {
    uchar tag;
    uint value;
} Record;

kernel void unpack(global const Record *records, global uint *out) {
    out[get_global_id(0)] = records[get_global_id(0)].value;
}
// device: sample
