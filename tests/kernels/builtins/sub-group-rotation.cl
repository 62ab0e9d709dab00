// options: -cl-std=CL3.0
// buffer: int whole[32]
// buffer: int fours[32]
// run: turn(whole, fours) global 32 local 32
// result: whole = (i + 31) % 32
// result: fours = i / 4 * 4 + (i + 1) % 4
kernel void turn(global int *whole, global int *fours) {
    int i = get_global_id(0);
    whole[i] = sub_group_rotate(i, -1);
    fours[i] = sub_group_clustered_rotate(i, 1, 4);
}
