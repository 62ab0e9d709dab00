// buffer: float colors[8]
// buffer: uchar pixels[8]
// run: shade(colors, pixels) global 2
kernel void shade(global float4 *colors, global uchar4 *pixels) {
    float4 color;
    color.xyz = 0.5f;
    colors[get_global_id(0)] = color * 2;
    pixels[get_global_id(0)] = convert_uchar4(color * 255);
}
// deoptimises: the speculative tier cannot tell these copies of uninitialised bits from uses
