// The INFO ioctl. The answers are a real board's, less the engines that are not simulated: SDMA and video.
#include "mesa/shim/amdgpu/amdgpu_device.h"
#include "mesa/shim/amdgpu/board.h"

namespace tepui::shim {
namespace {

// Buffers take the host's memory only when they are written, so no heap fills up.
drm_amdgpu_memory_info empty_heaps(drm_amdgpu_memory_info memory) {
    for (drm_amdgpu_heap_info* heap : {&memory.vram, &memory.cpu_accessible_vram, &memory.gtt})
        *heap = {heap->total_heap_size, heap->total_heap_size, 0, heap->total_heap_size / 4 * 3};
    return memory;
}

drm_amdgpu_info_firmware firmware_of(const amdgpu_device& board, uint32_t type) {
    switch (type) {
    case AMDGPU_INFO_FW_GFX_ME: return board.fw_gfx_me;
    case AMDGPU_INFO_FW_GFX_PFP: return board.fw_gfx_pfp;
    case AMDGPU_INFO_FW_GFX_MEC: return board.fw_gfx_mec;
    default: return {};
    }
}

} // namespace

drm_amdgpu_info_hw_ip AmdgpuDevice::engine_info(uint32_t type) const {
    if (type >= AMDGPU_HW_IP_NUM)
        refuse(EINVAL, "unknown engine {}", type);
    if (type == AMDGPU_HW_IP_GFX)
        return board_.hw_ip_gfx;
    return type == AMDGPU_HW_IP_COMPUTE ? board_.hw_ip_compute : drm_amdgpu_info_hw_ip{};
}

uint32_t AmdgpuDevice::read_register(uint32_t address) const {
    // Each record is an address, an instance and a value.
    for (size_t i = 0; i < board_.mmr_reg_count; ++i)
        if (board_.mmr_regs[3 * i] == address)
            return board_.mmr_regs[3 * i + 2];
    refuse(EFAULT, "register {:#x} cannot be read", address);
}

void AmdgpuDevice::answer_info(File& file, const drm_amdgpu_info& query) {
    if (query.return_size == 0)
        refuse(EINVAL, "there is no room for the answer");
    const auto give = [&](const auto& answer) {
        copy_to_caller(query.return_pointer, &answer, std::min<size_t>(sizeof answer, query.return_size));
    };
    const drm_amdgpu_memory_info heaps = empty_heaps(board_.mem);
    switch (query.query) {
    case AMDGPU_INFO_ACCEL_WORKING: return give(uint32_t{1});
    case AMDGPU_INFO_HW_IP_INFO: return give(engine_info(query.query_hw_ip.type));
    case AMDGPU_INFO_HW_IP_COUNT: return give(uint32_t{engine_info(query.query_hw_ip.type).available_rings != 0});
    case AMDGPU_INFO_FW_VERSION: return give(firmware_of(board_, query.query_fw.fw_type));
    case AMDGPU_INFO_TIMESTAMP: return give(state_of(file).gpu.timestamp());
    case AMDGPU_INFO_MEMORY: return give(heaps);
    case AMDGPU_INFO_VRAM_GTT:
        return give(drm_amdgpu_info_vram_gtt{heaps.vram.total_heap_size, heaps.cpu_accessible_vram.total_heap_size,
                                             heaps.gtt.total_heap_size});
    case AMDGPU_INFO_VRAM_USAGE:
    case AMDGPU_INFO_VIS_VRAM_USAGE:
    case AMDGPU_INFO_GTT_USAGE:
    case AMDGPU_INFO_NUM_BYTES_MOVED:
    case AMDGPU_INFO_NUM_EVICTIONS:
    case AMDGPU_INFO_NUM_VRAM_CPU_PAGE_FAULTS: return give(uint64_t{0});
    case AMDGPU_INFO_VRAM_LOST_COUNTER: return give(uint32_t{0});
    case AMDGPU_INFO_VIDEO_CAPS: return give(drm_amdgpu_info_video_caps{});
    case AMDGPU_INFO_READ_MMR_REG:
        if (query.read_mmr_reg.count != 1)
            refuse(EFAULT, "no two readable registers are neighbours");
        return give(read_register(query.read_mmr_reg.dword_offset));
    case AMDGPU_INFO_DEV_INFO: {
        drm_amdgpu_info_device chip = board_.dev;
        chip.enabled_rb_pipes_mask = model_.render_backend_mask;
        chip.gpu_counter_freq = model_.clock_khz;
        return give(chip);
    }
    // Drivers try queries to find out whether the kernel has them.
    default: refuse(EINVAL, "unknown query {:#x}", query.query);
    }
}

} // namespace tepui::shim
