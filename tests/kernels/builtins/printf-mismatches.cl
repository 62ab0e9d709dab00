// Each argument is printed as its own type would be, and so is the rest of the line.
// buffer: char name[4] = {'a', 'b'}
// run: show(name, 1.5f) global 2
kernel void show(global char *name, float x) {
    printf("%d then %f.\n", x, 7); // expect: format-mismatch
    printf("item %u.\n", get_global_id(0)); // expect: format-mismatch
    printf("%.1v2hlf.\n", (double2)x); // expect: format-mismatch
    printf("%v4hld.\n", (int2)3); // expect: format-mismatch
    printf("%.1v2f.\n", (float2)x); // expect: format-mismatch
    printf("%d of %d.\n", 1); // expect: format-mismatch
    printf("100%, %s.\n", "done"); // expect: format-mismatch
    printf("%s.\n", 5); // expect: format-mismatch
    printf("%s.\n", name); // expect: format-mismatch
}
