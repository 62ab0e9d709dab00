// The usual ways to add floats atomically. Each takes its first guess with a plain read.
// buffer: float totals[4] = 0
// buffer: double wide[1] = 0
// run: add(totals, wide) global 64 local 16
// result: totals = 32
// result: wide = 32
void by_union(volatile global float *total, float x) {
    union { uint bits; float value; } seen, wanted, old;
    old.value = *total;
    do {
        seen.value = old.value;
        wanted.value = seen.value + x;
        old.bits = atomic_cmpxchg((volatile global uint *)total, seen.bits, wanted.bits);
    } while (old.bits != seen.bits);
}

void by_reading_again(volatile global float *total, float x) {
    float seen;
    do seen = *total;
    while (atomic_cmpxchg((volatile global int *)total, as_int(seen), as_int(seen + x)) != as_int(seen));
}

void by_pointer_casts(global float *total, float x) {
    float seen, wanted;
    do {
        seen = *total;
        wanted = seen + x;
    } while (atomic_cmpxchg((global int *)total, *(int *)&seen, *(int *)&wanted) != *(int *)&seen);
}

void by_exchange(volatile global float *total, float x) {
    while ((x = atomic_xchg(total, atomic_xchg(total, 0.0f) + x)) != 0) {}
}

kernel void add(global float *totals, global double *wide) {
    by_union(totals, 0.5f);
    by_reading_again(totals + 1, 0.5f);
    by_pointer_casts(totals + 2, 0.5f);
    by_exchange(totals + 3, 0.5f);
    long seen, old = as_long(*wide);
    do seen = old;
    while ((old = atom_cmpxchg((global long *)wide, seen, as_long(as_double(seen) + 0.5))) != seen);
}
// device: sample
