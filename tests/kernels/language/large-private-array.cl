// buffer: int out[4]
// run: sieve(out) global 4 local 4
// result: out = 9592
kernel void sieve(global int *out) {
    bool crossed[100000] = {0};
    int primes = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int n = 2; n < 100000; n++) {
        if (crossed[n]) continue;
        primes++;
        for (long multiple = (long)n * n; multiple < 100000; multiple += n) crossed[multiple] = true;
    }
    out[get_global_id(0)] = primes;
}
