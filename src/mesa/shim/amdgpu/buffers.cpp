// The GEM ioctls: buffers, what their owner notes about them, and their addresses on the GPU.
#include <sys/mman.h>

#include "mesa/shim/amdgpu/amdgpu_device.h"
#include "mesa/shim/amdgpu/board.h"

namespace tepui::shim {
namespace {

constexpr uint64_t gem_page_bytes = runtime::Memory::page_bytes;

// What the kernel remembers of a buffer. It lies in a page after the buffer's own, so that it goes with a dma-buf to
// another process, which needs it to know an image's tiling.
struct BufferNotes {
    drm_amdgpu_gem_create_in creation;
    decltype(drm_amdgpu_gem_metadata::data) metadata;
};

BufferNotes& notes_of(const Buffer& buffer) {
    if (buffer.is_lent() || buffer.bytes().size() < gem_page_bytes)
        refuse(EPERM, "a buffer in the program's own memory has no metadata");
    return *reinterpret_cast<BufferNotes*>(buffer.bytes().last(gem_page_bytes).data());
}

void exchange_metadata(const File& file, const Request& request) {
    auto arguments = request.read<drm_amdgpu_gem_metadata>();
    BufferNotes& notes = notes_of(*file.buffers.at(arguments.handle));
    if (arguments.op == AMDGPU_GEM_METADATA_OP_GET_METADATA)
        arguments.data = notes.metadata;
    else if (arguments.op == AMDGPU_GEM_METADATA_OP_SET_METADATA &&
             arguments.data.data_size_bytes <= sizeof arguments.data.data)
        notes.metadata = arguments.data;
    else
        refuse(EINVAL, "bad operation {} on metadata", arguments.op);
    request.write(arguments);
}

void operate_on_buffer(const File& file, const drm_amdgpu_gem_op& arguments) {
    drm_amdgpu_gem_create_in& creation = notes_of(*file.buffers.at(arguments.handle)).creation;
    if (arguments.op == AMDGPU_GEM_OP_GET_GEM_CREATE_INFO)
        copy_to_caller(arguments.value, &creation, sizeof creation);
    else if (arguments.op == AMDGPU_GEM_OP_SET_PLACEMENT)
        creation.domains = arguments.value & AMDGPU_GEM_DOMAIN_MASK;
    else
        refuse(EINVAL, "unknown operation {} on a buffer", arguments.op);
}

void lend_pages(File& file, const Request& request) {
    auto arguments = request.read<drm_amdgpu_gem_userptr>();
    check_flags(arguments.flags,
                AMDGPU_GEM_USERPTR_ANONONLY | AMDGPU_GEM_USERPTR_VALIDATE | AMDGPU_GEM_USERPTR_REGISTER);
    if (arguments.size == 0 || (arguments.addr | arguments.size) % gem_page_bytes != 0)
        refuse(EINVAL, "the program's memory must be lent in whole pages");
    auto* pages = reinterpret_cast<uint8_t*>(arguments.addr); // NOLINT(performance-no-int-to-ptr)
    // This does nothing, but fails unless every page is mapped.
    if (msync(pages, arguments.size, MS_ASYNC) != 0)
        refuse(EFAULT, "the pages are not in the program's memory");
    arguments.handle = file.buffers.add(std::make_shared<Buffer>(std::span(pages, arguments.size)));
    request.write(arguments);
}

} // namespace

// The program chooses the addresses, later.
void AmdgpuDevice::adopt(Buffer&, uint32_t) {}

void AmdgpuDevice::release(File& file, const std::shared_ptr<Buffer>& buffer) {
    state_of(file).addresses.unmap_all(buffer);
}

uint32_t AmdgpuDevice::create_gem(File& file, const drm_amdgpu_gem_create_in& wanted) {
    check_flags(wanted.domains, AMDGPU_GEM_DOMAIN_MASK);
    check_flags(wanted.domain_flags, (AMDGPU_GEM_CREATE_EXT_COHERENT * 2 - 1) & ~AMDGPU_GEM_CREATE_ENCRYPTED);
    if (wanted.bo_size == 0)
        refuse(EINVAL, "a buffer cannot be empty");
    if (wanted.bo_size > board_.mem.vram.total_heap_size)
        refuse(ENOMEM, "a buffer of {} bytes fits in no heap", wanted.bo_size);
    const uint64_t size = (wanted.bo_size + gem_page_bytes - 1) / gem_page_bytes * gem_page_bytes;
    const uint32_t handle = create_buffer(file, size + gem_page_bytes);
    notes_of(*file.buffers.at(handle)).creation = {size, wanted.alignment, wanted.domains, wanted.domain_flags};
    return handle;
}

void AmdgpuDevice::change_addresses(File& file, const drm_amdgpu_gem_va& change) {
    const bool is_sparse = (change.flags & AMDGPU_VM_PAGE_PRT) != 0;
    check_flags(change.flags, AMDGPU_VM_DELAY_UPDATE | (is_sparse ? AMDGPU_VM_PAGE_PRT
                                                                  : AMDGPU_VM_PAGE_READABLE | AMDGPU_VM_PAGE_WRITEABLE |
                                                                        AMDGPU_VM_PAGE_EXECUTABLE |
                                                                        AMDGPU_VM_MTYPE_MASK | AMDGPU_VM_PAGE_NOALLOC));
    // An address has 48 bits, and the highest is repeated above them.
    constexpr uint64_t space_bytes = uint64_t{1} << 48;
    const AddressSpace::Range range{change.va_address % space_bytes, change.map_size};
    const bool is_in_hole =
        change.va_address >= board_.dev.virtual_address_max && change.va_address < board_.dev.high_va_offset;
    if (change.va_address < board_.dev.virtual_address_offset || is_in_hole || range.size > space_bytes - range.address)
        refuse(EINVAL, "address {:#x} is outside the GPU's", change.va_address);

    AddressSpace::Backing backing;
    if (!is_sparse && change.operation != AMDGPU_VA_OP_CLEAR)
        backing = {file.buffers.at(change.handle), change.offset_in_bo, (change.flags & AMDGPU_VM_PAGE_WRITEABLE) != 0};
    AddressSpace& addresses = state_of(file).addresses;
    if (change.operation == AMDGPU_VA_OP_UNMAP)
        return addresses.unmap(range.address, backing.buffer);
    if (range.size == 0 || (range.address | range.size | backing.offset) % gem_page_bytes != 0)
        refuse(EINVAL, "a mapping must be of whole pages");
    if (const uint64_t size = backing.buffer ? backing.buffer->bytes().size() : space_bytes;
        backing.offset > size || range.size > size - backing.offset)
        refuse(EINVAL, "a mapping passes the end of its buffer");
    switch (change.operation) {
    case AMDGPU_VA_OP_MAP: return addresses.map(range, backing);
    case AMDGPU_VA_OP_REPLACE: return addresses.replace(range, backing);
    case AMDGPU_VA_OP_CLEAR: return addresses.clear(range);
    default: refuse(EINVAL, "unknown operation {} on addresses", change.operation);
    }
}

bool AmdgpuDevice::answer_buffers(File& file, unsigned number, const Request& request) {
    switch (number) {
    case DRM_AMDGPU_GEM_CREATE:
        request.write(drm_amdgpu_gem_create{.out = {create_gem(file, request.read<drm_amdgpu_gem_create>().in)}});
        break;
    case DRM_AMDGPU_GEM_MMAP:
        request.write(drm_amdgpu_gem_mmap{.out = {map_offset(file, request.read<drm_amdgpu_gem_mmap>().in.handle)}});
        break;
    case DRM_AMDGPU_GEM_WAIT_IDLE:
        // No job is running, or this ioctl would not be.
        file.buffers.at(request.read<drm_amdgpu_gem_wait_idle>().in.handle);
        request.write(drm_amdgpu_gem_wait_idle{.out = {}});
        break;
    case DRM_AMDGPU_GEM_VA: change_addresses(file, request.read<drm_amdgpu_gem_va>()); break;
    case DRM_AMDGPU_GEM_METADATA: exchange_metadata(file, request); break;
    case DRM_AMDGPU_GEM_OP: operate_on_buffer(file, request.read<drm_amdgpu_gem_op>()); break;
    case DRM_AMDGPU_GEM_USERPTR: lend_pages(file, request); break;
    default: return false;
    }
    return true;
}

} // namespace tepui::shim
