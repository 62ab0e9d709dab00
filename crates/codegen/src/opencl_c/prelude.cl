#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

// Memory is read and written as any type, aligned or not.
#define ANY(type) typedef type __attribute__((may_alias)) any_##type;
#define ACCESS(type) ANY(type) ANY(type##2) ANY(type##4) ANY(type##8) ANY(type##16) \
    typedef struct __attribute__((packed, may_alias)) { any_##type value; } packed_##type;
ACCESS(uchar) ACCESS(ushort) ACCESS(uint) ACCESS(ulong) ACCESS(float)
#ifdef cl_khr_fp64
ACCESS(double)
#endif

// After one word that tells of any failure, each check has its count, the complement of its first group, and its last.
void clsan_record(global uint *failures, uint first_check, uint failed) {
    uint group = get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2));
    failures[0] = 1;
    for (global uint *record = failures + 1 + 3 * first_check; failed; failed >>= 1, record += 3) {
        if (failed & 1) {
            atomic_inc(record);
            atomic_max(record + 1, ~group);
            atomic_max(record + 2, group);
        }
    }
}

// A mark holds, from the top: the phase in 14 bits, the work-item in 13, the kind in 2 (1 read, 2 atomic, 3 write),
// and in bit 0 whether several work-items were here. Gives whether the access may race.
bool clsan_mark(volatile local uint *cell, uint mark) {
    for (uint old = *cell;;) {
        uint difference = old ^ mark, next;
        if (difference >> 18 || !old) next = mark;
        else if (!(difference >> 5) && !(old & 1)) next = old | mark;
        else if (!(difference & 24) && (mark & 24) != 24) next = old | 1;
        else return true;
        if (next == old) return false;
        uint seen = atomic_cmpxchg(cell, old, next);
        if (seen == old) return false;
        old = seen;
    }
}

float clsan_half_to_float(ushort bits) { return vload_half(0, (const half *)&bits); }
#define TO_HALF(name, type, store) ushort clsan_##name(type x) { ushort bits; store(x, 0, (half *)&bits); return bits; }
TO_HALF(float_to_half, float, vstore_half_rte)
#ifdef cl_khr_fp64
TO_HALF(double_to_half, double, vstore_half_rte)
TO_HALF(double_to_half_rtz, double, vstore_half_rtz)
TO_HALF(double_to_half_rtp, double, vstore_half_rtp)
TO_HALF(double_to_half_rtn, double, vstore_half_rtn)
#endif
