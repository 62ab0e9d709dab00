kernel void add(global int *values, int amount) {
    values[get_global_id(0)] += amount;
}

kernel void store(global int *values, int value) {
    values[get_global_id(0)] = value;
}

kernel void total(global const int *values, global int *sum, local int *scratch) {
    scratch[get_local_id(0)] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) != 0) return;
    for (size_t i = 0; i < get_local_size(0); i++) atomic_add(sum, scratch[i]);
}

kernel void shift(read_only image2d_t from, write_only image2d_t to, sampler_t sampler) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, sampler, at + (int2)(1, 0)));
}

__attribute__((overloadable)) int __spirv_SpecConstant(int id, int fallback);
global int bias = 5;

__attribute__((reqd_work_group_size(2, 1, 1))) kernel void constants(global int *values) {
    values[get_global_id(0)] = __spirv_SpecConstant(7, 1) + bias;
}
