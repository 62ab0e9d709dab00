// buffer: ulong out[1]
// run: reduce(out, (cl_ulong)0) global 1
kernel void reduce(global ulong *out, ulong modulus) {
#ifdef FIXED
    unsigned long long divisor = (modulus + 1ULL) << 64;
#else
    unsigned long long divisor = modulus * 1ULL << 64;
#endif
    *out = (modulus + 7) * 0x9e3779b97f4a7c15ULL % divisor; // expect: division-by-zero
}
