// Each shuffle reaches past an edge of the sub-group. What it brings is compared and stored, but reaches no result.
// options: -cl-std=CL3.0
// buffer: int values[32] = (i * 7 + 5) % 32
// buffer: int out[8] = 0
// run: edges(values, out) global 32 local 32
// result: out = {496, 496, 0, 13, 31, 32, 1, 496}
kernel void edges(global const int *values, global int *out) {
    local int staged[32];
    uint lane = get_sub_group_local_id(), width = get_sub_group_size();
    int value = values[lane];

    int running = value, highest = value;
    for (uint distance = 1; distance < width; distance *= 2) {
        int below = sub_group_shuffle_up(running, distance), rival = sub_group_shuffle_up(highest, distance);
        if (lane >= distance) running += below;
        if (rival > highest && lane >= distance) highest = rival;
    }
    if (lane == width - 1) out[0] = running, out[4] = highest;

    int sum = value, least = value, where = lane;
    float share = value;
    for (uint distance = width / 2; distance > 0; distance /= 2) {
        sum += sub_group_shuffle_down(sum, distance);
        int other = sub_group_shuffle_down(least, distance), there = sub_group_shuffle_down(where, distance);
        if (other < least || other == least && there < where) {
            least = other;
            where = there;
        }
        float theirs = sub_group_shuffle_down(share, distance);
        if (theirs > 0) {
            if (distance > 0) share = share > theirs ? share : theirs;
        }
    }
    staged[lane] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0) out[1] = staged[0], out[2] = least, out[3] = where, out[6] = share == 31;

    int previous = sub_group_shuffle_up(value, 1);
    if (previous != value || lane == 0) atomic_inc(&out[5]);

    int total = 0;
    for (uint source = 0; source < 40; source++) {
        int theirs = sub_group_broadcast(value, source);
        if (source < width) total += theirs;
    }
    if (lane == 0) out[7] = total;
}
