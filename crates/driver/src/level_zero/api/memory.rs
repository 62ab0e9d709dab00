//! Unified shared memory, and the pointers that commands are given.

use clsan_diagnostic::problem::host::{AllocationKind, BlockFamily, UsmKind};
use clsan_os::pages;
use clsan_runtime::commands::{RecordedEnd, free_block};
use clsan_runtime::memory::{Permissions, Span, explain_out_of_memory};
use clsan_runtime::objects::{DeviceType, ImageLayout, block};
use clsan_runtime::{settings, sycl};

use super::context;
use crate::level_zero::abi::{Api, Chain, Descriptor, DeviceId, Id, Out, Properties, check_flags};
use crate::level_zero::error::{Error, Result, unsupported};
use crate::level_zero::objects::Context;
use crate::level_zero::sys::*;
use crate::limits;

/// One blocks and the other defers. Either way, the commands so far keep their memory.
pub const FREE_POLICIES: u32 = 0b11;

/// The bytes of `span`, counted from a pointer. `image` is the image whose pixels they hold.
pub fn end(api: &Api, name: &str, address: usize, span: Span, image: Option<ImageLayout>) -> Result<RecordedEnd> {
    ensure!(address != 0, INVALID_NULL_POINTER, "`{name}` is null");
    let size = span.hull().end;
    let fits = size.checked_add(address).is_some_and(|end| end <= isize::MAX as usize);
    ensure!(fits, INVALID_ARGUMENT, "`{name}` is {address:#x}, where there is no room for {size} bytes");
    Ok(RecordedEnd::pointer(api.call(), address, span.moved(address), image))
}

pub fn bytes(api: &Api, name: &str, address: usize, size: usize) -> Result<RecordedEnd> {
    end(api, name, address, Span::linear(0..size), None)
}

pub fn out_of_memory(size: usize) -> Error {
    error!(OUT_OF_DEVICE_MEMORY, "{}", explain_out_of_memory(size))
}

/// What `zeMemAlloc…` is asked for.
struct Request {
    kind: UsmKind,
    device: Option<DeviceType>,
    size: usize,
    alignment: usize,
}

fn read_device(api: &Api, descriptor: Descriptor<DeviceAllocDesc>) -> Result<Chain> {
    let (DeviceAllocDesc { flags, ordinal }, chain) = descriptor.read(api, "device_desc")?;
    check_flags("flags", flags, 0b111)?;
    ensure!(ordinal == 0, INVALID_ARGUMENT, "`ordinal` is {ordinal}, but the device has one memory");
    Ok(chain)
}

fn read_host(api: &Api, descriptor: Descriptor<HostAllocDesc>) -> Result<Chain> {
    let (HostAllocDesc { flags }, chain) = descriptor.read(api, "host_desc")?;
    check_flags("flags", flags, 0b1_1111).map(|()| chain)
}

fn allocate(api: &Api, context: &Context, request: Request, chain: Chain, answer: Out<usize>) -> Result {
    let Request { kind, device, size, alignment } = request;
    answer.put("pptr", 0)?;
    if chain.get::<ExternalMemoryDesc>()?.is_some() {
        return Err(unsupported("external memory"));
    }
    ensure!(size > 0, UNSUPPORTED_SIZE, "the size is 0");
    ensure!(
        alignment == 0 || alignment.is_power_of_two(),
        UNSUPPORTED_ALIGNMENT,
        "the alignment, {alignment}, is not a power of two"
    );
    let max = settings().limits.max_allocation;
    if size as u64 > max && chain.get::<RelaxedLimitsDesc>()?.is_none() {
        let error = error!(UNSUPPORTED_SIZE, "{size} bytes are more than `maxMemAllocSize`, which is {max}");
        return Err(error.help(limits::advice_on_size(size)));
    }
    let block = AllocationKind::Usm(kind);
    let address = block::allocate(api.call(), &context.inner, device, block, size, alignment, Permissions::ALL);
    let address = address.ok_or_else(|| match kind {
        UsmKind::Host => out_of_memory(size).recode(code!(OUT_OF_HOST_MEMORY)),
        _ => out_of_memory(size),
    })?;
    answer.put("pptr", address)
}

fn free(api: &Api, context: Id<Context>, address: usize, waits: bool) -> Result {
    let context = context.get()?;
    ensure!(address != 0, INVALID_NULL_POINTER, "`ptr` is null");
    // `sycl::free` may use a call that blocks, but SYCL does not promise that.
    if waits && !sycl::is_caller(api.call()) {
        block::wait_for_users(address);
    }
    free_block(api.call(), &context.inner, BlockFamily::Usm, address, None);
    Ok(())
}

entry_points! {
    fn zeMemAllocHost(
        api, context: Id<Context>, descriptor: Descriptor<HostAllocDesc>, size: usize, alignment: usize,
        answer: Out<usize>,
    ) {
        let request = Request { kind: UsmKind::Host, device: None, size, alignment };
        allocate(api, &*context.get()?, request, read_host(api, descriptor)?, answer)
    }

    fn zeMemAllocDevice(
        api, context: Id<Context>, descriptor: Descriptor<DeviceAllocDesc>, size: usize, alignment: usize,
        device: DeviceId, answer: Out<usize>,
    ) {
        let request = Request { kind: UsmKind::Device, device: Some(DeviceType::Gpu), size, alignment };
        allocate(api, &*context::with_device(context, device)?, request, read_device(api, descriptor)?, answer)
    }

    fn zeMemAllocShared(
        api, context: Id<Context>, on_device: Descriptor<DeviceAllocDesc>, on_host: Descriptor<HostAllocDesc>,
        size: usize, alignment: usize, device: DeviceId, answer: Out<usize>,
    ) {
        let context = context.get()?;
        let device = (device != DeviceId::NULL).then(|| device.check().map(|()| DeviceType::Gpu)).transpose()?;
        let chain = read_device(api, on_device)?.join(read_host(api, on_host)?);
        allocate(api, &context, Request { kind: UsmKind::Shared, device, size, alignment }, chain, answer)
    }

    fn zeMemFree(api, context: Id<Context>, address: usize) {
        free(api, context, address, false)
    }

    fn zeMemFreeExt(api, context: Id<Context>, descriptor: Descriptor<FreeDesc>, address: usize) {
        let FreeDesc { policy } = descriptor.get(api)?;
        check_flags("freePolicy", policy, FREE_POLICIES)?;
        free(api, context, address, policy != 0)
    }

    fn zeMemGetAllocProperties(
        api, context: Id<Context>, address: usize, answer: Properties<AllocationProperties>, device: Out<DeviceId>,
    ) {
        let context = context.get()?;
        let block = block::find(address).filter(|block| block.belongs_to(&context.inner));
        let memory_type = match block.as_ref().map(|block| block.kind()) {
            Some(AllocationKind::Usm(UsmKind::Host)) => 1,
            Some(AllocationKind::Usm(UsmKind::Device)) => 2,
            Some(AllocationKind::Usm(UsmKind::Shared)) => 3,
            _ => 0,
        };
        let id = block.as_ref().map_or(0, |block| block.addresses().start as u64);
        answer.set(api, AllocationProperties { memory_type, id, page_size: pages::size() as u64 })?;
        device.set("phDevice", block.and_then(|block| block.device).map_or(DeviceId::NULL, |_| DeviceId::ours()))
    }

    /// Makes no finding for other memory, because programs tell the two apart in this way.
    fn zeMemGetAddressRange(_, context: Id<Context>, address: usize, start: Out<usize>, size: Out<usize>) {
        context.get()?;
        let block = block::find(address).ok_or_else(|| error!(UNKNOWN, "the pointer is not into a block").quiet())?;
        start.set("pBase", block.addresses().start)?;
        size.set("pSize", block.addresses().len())
    }

    fn zeVirtualMemQueryPageSize(_, context: Id<Context>, device: DeviceId, _: usize, size: Out<usize>) {
        context::with_device(context, device)?;
        size.put("pagesize", pages::size())
    }
}
