// suppress: kind = "access-mode"
// buffer: read-only int keys[8] = 0
// buffer: write-only int total[1] = 5
// run: make(keys, total) global 8
// result: keys = i + 10
// result: total = 13
kernel void make(global int *keys, global int *total) {
    keys[get_global_id(0)] = get_global_id(0) + 10;
    atomic_inc(total);
}
// device: sample
