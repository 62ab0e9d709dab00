// buffer: int counts[64]
// buffer: float means[64]
// run: count(counts) global 64
// run: average(counts, means) global 64
// result: means = (i + 1) / 4.0f
kernel void count(global int *counts) {
    counts[get_global_id(0)] = get_global_id(0) + 1;
}

#ifdef FIXED
typedef int Count;
#else
typedef float Count;
#endif

kernel void average(global const Count *counts, global float *means) {
    means[get_global_id(0)] = counts[get_global_id(0)] / 4.0f; // expect: type-mismatch
}
