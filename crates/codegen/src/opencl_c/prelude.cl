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

float clsan_half_to_float(ushort bits) { return vload_half(0, (const half *)&bits); }
#define TO_HALF(name, type, store) ushort clsan_##name(type x) { ushort bits; store(x, 0, (half *)&bits); return bits; }
TO_HALF(float_to_half, float, vstore_half_rte)
#ifdef cl_khr_fp64
TO_HALF(double_to_half, double, vstore_half_rte)
TO_HALF(double_to_half_rtz, double, vstore_half_rtz)
TO_HALF(double_to_half_rtp, double, vstore_half_rtp)
TO_HALF(double_to_half_rtn, double, vstore_half_rtn)
#endif
