kernel void scale(global float4 *values, float4 factors) { values[get_global_id(0)] *= factors; }
