// The work-items with an odd id take part, in a full sub-group and in one of 8.
// options: -cl-std=CL3.0
// buffer: uint ballots[40] = 0
// buffer: uint ranks[40] = 0
// buffer: int votes[40] = 0
// buffer: uint masks[40]
// run: vote(ballots, ranks, votes, masks) global 40 local 40
// result: ballots = i % 2 == 0 ? 0 : i < 32 ? 0x88888888 : 0x88
// result: ranks = i % 2 == 0 ? 0 : i % 32 / 4 + (i < 32 ? 8000 + 3100 : 2000 + 700) + 30
// result: votes = i % 2 == 0 ? 0 : (i % 32 == 1) + 2 + 8 + 16 * (i % 4 == 3) + 100 * (i / 32 * 32 + 1)
// result: masks = ~0u << i % 32
kernel void vote(global uint *ballots, global uint *ranks, global int *votes, global uint *masks) {
    int i = get_global_id(0);
    masks[i] = (get_sub_group_gt_mask() | get_sub_group_le_mask() & ~get_sub_group_lt_mask()).x;
    if (i % 2 == 0) return;
    uint4 ballot = sub_group_ballot(i & 2);
    ballots[i] = ballot.x | ballot.y;
    ranks[i] = sub_group_ballot_exclusive_scan(ballot) + 1000 * sub_group_ballot_bit_count(ballot) +
               100 * sub_group_ballot_find_msb(ballot) + 10 * sub_group_ballot_find_lsb(ballot);
    votes[i] = sub_group_elect() + 2 * sub_group_non_uniform_all(i % 2 * 4) + 4 * sub_group_non_uniform_any(i == 2) +
               8 * sub_group_non_uniform_all_equal(i % 2 * 0.5f) + 16 * sub_group_inverse_ballot(ballot) +
               100 * sub_group_broadcast_first(i);
}
