// buffer: ulong out[8]
// run: mix(out, (cl_ulong)3) global 8
// result: out = {0x9e3779b97f4a7c15, 8, 1, 48, 0x8000000000000005, 127, 20, 1}
typedef struct { char tag; unsigned long long value; char last; } Cell;
constant Cell cells[] = {{1, 5, 2}, {3, (5ULL << 64) + (1ULL << 63), 4}};

unsigned long long fold(unsigned long long x) { return x >> 64 | x; }

kernel void mix(global ulong *out, ulong n) {
    size_t i = get_global_id(0);
    switch (i * 1ULL) {
    case 0: out[i] = (n - 2) * 0x9e3779b97f4a7c15ULL; break;
    case 1: out[i] = 1ULL << n; break;
    case 2: out[i] = (n << 62) * 2ULL >> 64; break;
    case 3: out[i] = sizeof(Cell); break;
    case 4: out[i] = fold(cells[n - 2].value); break;
    case 5: out[i] = __builtin_clzll(n - 2); break;
    case 1ULL << 64 | 6: out[i] = 0; break;
    case 6: out[i] = printf("%llu\n", n * 7ULL) + 20; break;
    default: *(global ulong *)((unsigned long long)out + 8 * i) = 1;
    }
}
// deoptimises: the speculative tier does not print
