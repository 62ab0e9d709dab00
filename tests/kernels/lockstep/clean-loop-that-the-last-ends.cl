// Without lockstep, the first work-item would count for ever.
// clsan: --imitate nvidia --checks none
// buffer: int done[1] = 0
// buffer: long rounds[32]
// run: count(done, rounds) global 32 local 32
// result: rounds = 5
kernel void count(global int *done, global long *rounds) {
    int i = get_local_id(0);
    long round = 0;
    while (!*done)
        if (++round == 5 && i == 31) *done = 1;
    rounds[i] = round;
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
