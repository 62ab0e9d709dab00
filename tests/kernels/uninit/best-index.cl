// buffer: float scores[4] = -1 - i
// buffer: int votes[4] = 0
// run: vote(scores, votes) global 1
kernel void vote(global const float *scores, global int *votes) {
    int best;
#ifdef FIXED
    float highest = -INFINITY;
#else
    float highest = FLT_MIN;
#endif
    for (int i = 0; i < 4; i++)
        if (scores[i] > highest) highest = scores[i], best = i;
    votes[best]++; // expect: uninitialized
}
