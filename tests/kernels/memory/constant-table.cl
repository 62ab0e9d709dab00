// buffer: uchar digits[4] = {1, 9, 10, 3}
// buffer: char text[4]
// run: spell(digits, text) global 4
// result: text = {'1', '9', 'a', '3'}
#ifdef FIXED
constant char symbols[16] = "0123456789abcdef";
#else
constant char symbols[10] = "0123456789";
#endif

kernel void spell(global const uchar *digits, global char *text) {
    text[get_global_id(0)] = symbols[digits[get_global_id(0)]]; // expect: out-of-bounds
}
// device: sample
