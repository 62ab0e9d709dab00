// buffer: int returned[1]
// run: say(returned, -0.0f) global 2
// result: returned = 0
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void say(global int *returned, float zero) {
    if (get_global_id(0) == 1) {
        printf("second\n");
        return;
    }
    printf("%+.3d|% d|%05u|%#o|%X|%hhd|%hu|%lx\n", 7, 7, 42u, 8, 0xABCu, (char)-3, (ushort)65535, -1L);
    printf("%f|%F|%8.2e|%-8g|%a|%G\n", zero, 1 / zero, 12345.678f, 1e-5f, 1.0f, 1e100);
    printf("%v2ld|%.1v2lf|%v8hd|%v2hf\n", (long2)(-1, 1), (double2)(0.25, 2), (short8)1, (half2)(0.5h, 2.0h));
    *returned = printf("%.3s|%6s|%-3c|\n", "abcdef", zero < 0 ? "yes" : "no", 'x');
}
// deoptimises: the speculative tier does not print
