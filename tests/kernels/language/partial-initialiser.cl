// LLVM 22 made malformed IR from the vector code of the loop that clears the rest of the array.
// buffer: int values[4096] = i
// run: weigh(values) global 4096 local 64
// result: values = i % 4 == 0 ? i : i % 4 == 1 ? 7 : 0
kernel void weigh(global int *values) {
    int i = get_global_id(0);
    int weights[5] = {values[i], 7};
    values[i] = weights[values[i] & 3];
}
