// The launch is stopped, which `--checks` cannot hide.
// clsan: --checks races
// mention: which the options leave out
// buffer: char text[4] = 'a'
// buffer: int length[1]
// run: measure(text, length) global 1
kernel void measure(global const char *text, global int *length) {
    int n = 0;
    while (text[n] != '.') n++; // expect: hang
    *length = n;
}
