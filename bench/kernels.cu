// Times the kernels of kernels.cl as CUDA, for running under compute-sanitizer. Usage: kernels SCALE
#include "workloads.h"

#define kernel __global__
#define GLOBAL
#define local __shared__
#define barrier(flags) __syncthreads()
#define get_local_id(axis) (axis ? threadIdx.y : threadIdx.x)
#define get_group_id(axis) (axis ? blockIdx.y : blockIdx.x)
#define get_global_id(axis) (get_group_id(axis) * (axis ? blockDim.y : blockDim.x) + get_local_id(axis))
#define clamp(x, low, high) min(max(x, low), high)
#define atomic_inc(place) atomicAdd(place, 1)
#include "kernels.cl"

int main(int, char **words) {
    // In the order of the workloads.
    void (*kernels[])(const float *, float *, const int *, int) = {
        scale_in_place, convolve, transpose, product, scan, sort_step, gather, count, options, fractal,
    };
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        Inputs inputs = make_inputs(WORKLOADS[i], atof(words[1]));
        size_t bytes = inputs.count * sizeof(float);
        void *buffers[3], *contents[] = {inputs.floats, inputs.floats, inputs.indices};
        for (int b = 0; b < 3; b++) {
            cudaMalloc(&buffers[b], bytes);
            cudaMemcpy(buffers[b], contents[b], bytes, cudaMemcpyHostToDevice);
        }
        dim3 block(inputs.local_size[0], inputs.local_size[1]);
        dim3 grid(inputs.global_size[0] / block.x, inputs.global_size[1] / block.y);
        double best = INFINITY;
        for (int run = 0; run < RUNS; run++) {
            double start = now();
            kernels[i]<<<grid, block>>>((float *)buffers[0], (float *)buffers[1], (int *)buffers[2], inputs.n);
            if (cudaDeviceSynchronize() != cudaSuccess) return 1;
            best = fmin(best, now() - start);
        }
        cudaMemcpy(inputs.floats, buffers[1], bytes, cudaMemcpyDeviceToHost);
        print_and_free(WORKLOADS[i], best, inputs);
        for (void *buffer : buffers) cudaFree(buffer);
    }
}
