//! Adds to a buffer through the crate `ocl`, one element too far along.

const SOURCE: &str = "kernel void add(global float *values, float step) { values[get_global_id(0) + 1] += step; }";

fn main() -> ocl::Result<()> {
    let queue = ocl::ProQue::builder().src(SOURCE).dims(1000).build()?;
    let buffer = queue.create_buffer::<f32>()?;
    let kernel = queue.kernel_builder("add").arg(&buffer).arg(10f32).build()?;
    // SAFETY: it is not, and clsan is to say so.
    unsafe { kernel.enq()? };
    let mut values = vec![0f32; 1000];
    buffer.read(&mut values).enq()?;
    println!("verdict: {}", if values[1..].iter().all(|&value| value == 10.0) { "pass" } else { "fail" });
    Ok(())
}
