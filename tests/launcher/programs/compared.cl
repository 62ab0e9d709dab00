// With -DWRONG, each kernel with a SLIP computes something else on the device, as after a fault of its compiler.
#if defined(WRONG) && !defined(__CLSAN__)
#define SLIP(when) (when)
#else
#define SLIP(when) 0
#endif

typedef struct { char tag; float3 position; int age; } Particle;
typedef struct Node { global struct Node *next; int value; } Node;

kernel void count_up(global int *values, int round) {
    int i = get_global_id(0);
    values[i] += i + SLIP(round == 1 && i % 16 == 5) * i;
}

kernel void halves(global const int *low, global int *high, global int *same, local int *staged) {
    int i = get_global_id(0);
    staged[i] = low[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    high[i] = staged[get_local_size(0) - 1 - i];
    same[i] += get_work_dim() + SLIP(i == 2);
}

kernel void move(global Particle *all, Particle step) {
    Particle own;
    own.position = step.position * (float)get_global_id(0);
    own.position.y += SLIP(get_global_id(0) == 3);
    own.age = step.age;
    all[get_global_id(0)] = own;
}

kernel void shrink(read_only image2d_t in, sampler_t sampler, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 color = read_imagef(in, sampler, (convert_float2(at) + 0.3f) / 4);
    color.z *= 1 - SLIP(at.x == 1 && at.y == 2);
    write_imagef(out, at, color);
}

kernel void follow(global Node *first) {
    first->next->value += first->value + SLIP(1);
}

// The device contracts, which changes `residue` entirely. `steps` depends on rounding and on a NaN's bits.
kernel void rounding(global float *residue, global int *steps, global uchar *bytes) {
    int i = get_global_id(0);
    float x = 1.1f + i / 7.0f;
#ifdef __CLSAN__
    float square = x * x;
    residue[i] = square - (float)((double)x * x);
#else
    residue[i] = fma(x, x, -(x * x));
#endif
    residue[i] += SLIP(i == 9) * 0.01f;
    steps[i] = exp(log((float)i + 1));
#ifndef __CLSAN__
    if (i == 0) steps[i] = 0x7fffffff;
#else
    if (i == 0) steps[i] = as_int(sqrt(-x));
#endif
    ((global float *)bytes)[i] = native_sin(x) + tan(x);
}

// The device takes the slots in another order.
kernel void compact(global int *slots, global int *count, global float *sum) {
    int i = get_global_id(0);
#ifndef __CLSAN__
    i = get_global_size(0) - 1 - i;
#endif
    if (i % 3 == 0) slots[atomic_add(count, 1 + SLIP(i == 0))] = i;
    atomic_xchg(sum, (float)i);
}
