// run: say(2.5f) global 1
kernel void say(float x) {
    printf("%s|%5d|%-4x|%c|%ld|%%\n", "text", -42, 255u, 'k', LONG_MIN);
    printf("%.2f %e %g\n", x, x, (double)x);
    printf("%.1v4hlf and %#v3hhx\n", (float4)(x, 1, 2, 3), (uchar3)(0xFA, 1, 0));
}
// deoptimises: the speculative tier does not print
