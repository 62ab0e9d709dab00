// A suppression hides only its own line, though one barrier would remove both races.
// suppress: kind = "data-race"; message = "*`first`*"
// clsan: --checks races
// buffer: int out[8]
// run: mirror(out) global 8 local 8
kernel void mirror(global int *out) {
    local int first[8], second[8];
    int i = get_local_id(0);
    first[i] = i;
    second[i] = i; // expect: data-race
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[i] = first[7 - i] + second[7 - i]; // expect: data-race
}
