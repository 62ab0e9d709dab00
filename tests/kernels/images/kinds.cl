// Copies through a volume and an array, leaving unwritten the lanes that the images have no use for.
// options: -cl-std=CL3.0
// image: read-only short volume[2,3,4] RG SIGNED_INT16 = 10 * i - 200
// image: write-only char layers[2,3,4] R SIGNED_INT8 array
// run: narrow(volume, layers) global 2,3,4
// result: layers = i < 4 ? -128 : i > 15 ? 127 : 20 * i - 190
// image: uchar rows[2,2] BGRA UNORM_INT8 array = 51 * (i % 4)
// run: rotate_channels(rows) global 2,2
// result: rows = 51 * ((i + 2) % 4)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void narrow(read_only image3d_t volume, write_only image2d_array_t layers) {
    int4 at, color;
    at.xyz = (int3)(get_global_id(0), get_global_id(1), get_global_id(2));
    color.x = read_imagei(volume, at).y + get_image_depth(volume) - get_image_array_size(layers);
    write_imagei(layers, at, color);
}

kernel void rotate_channels(read_write image1d_array_t rows) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageh(rows, at, read_imageh(rows, at).zwxy);
}
// device: never, since PoCL lacks some of these image formats
