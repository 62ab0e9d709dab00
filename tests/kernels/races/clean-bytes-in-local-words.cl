// A histogram keeps a byte for each work-item and bin, and clears and sums them as words.
// buffer: uint bins[4]
// run: count(bins) global 16 local 16
// result: bins = 4
kernel void count(global uint *bins) {
    local uint words[16];
    int i = get_local_id(0);
    words[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    ((local uchar *)words)[i % 4 * 16 + i]++;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < 4) bins[i] = (words[4 * i] + words[4 * i + 1] + words[4 * i + 2] + words[4 * i + 3]) >> 8 * i;
}
