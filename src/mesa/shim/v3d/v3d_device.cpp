// How the simulated V3D presents itself, and its ioctls for buffers.
#include "mesa/shim/v3d/v3d_device.h"

#include <cstdlib>
#include <string_view>

#include "mesa/formats/block_decoder.h"
#include "mesa/shim/hooks.h"
#include "runtime/worker_pool.h"
#include "util/error.h"

namespace tepui::shim {
namespace {

constexpr uint64_t v3d_page_bytes = 4096;

struct Board {
    const v3d_device::Model& model;
    const char* device_tree;
};

constexpr Board boards[] = {
    {v3d_device::raspberry_pi_4, "OF_FULLNAME=/v3dbus/v3d\nOF_COMPATIBLE_N=1\nOF_COMPATIBLE_0=brcm,2711-v3d\n"},
    {v3d_device::raspberry_pi_5, "OF_FULLNAME=/axi/v3d\nOF_COMPATIBLE_N=1\nOF_COMPATIBLE_0=brcm,2712-v3d\n"},
};

const Board* chosen_board() {
    const char* target = std::getenv("TEPUI_TARGET");
    for (const Board& board : boards)
        if (target != nullptr && std::string_view(target) == board.model.core.name)
            return &board;
    return nullptr;
}

} // namespace

std::unique_ptr<Device> make_device() {
    const Board* board = chosen_board();
    if (board == nullptr)
        fail(ErrorKind::Usage, "TEPUI_TARGET no longer names the simulated GPU");
    return std::make_unique<V3dDevice>(board->model);
}

V3dDevice::V3dDevice(const v3d_device::Model& model)
    : Device({"v3d", 1, 0}), gpu_(model, runtime::WorkerPool::default_size()) {
    gpu_.block_decoder = mesa::decode_block;
}

// There is one address space for all files, as on the board. The memory leaves a page unmapped around each buffer.
void V3dDevice::adopt(Buffer& buffer, uint32_t handle) {
    try {
        buffer.placement = {gpu_.memory,
                            gpu_.memory.allocate_borrowed(fmt::format("buffer {}", handle), buffer.bytes())};
    } catch (const Error& error) {
        refuse(ENOMEM, "{}", error.what());
    }
}

bool V3dDevice::is_submit(unsigned number) const {
    return number == DRM_V3D_SUBMIT_CL || number == DRM_V3D_SUBMIT_TFU || number == DRM_V3D_SUBMIT_CSD;
}

bool V3dDevice::answer_driver(File& file, unsigned number, const Request& request) {
    const auto submit = [&](const char* what, void (V3dDevice::*handler)(File&, const Request&, JobSyncs&)) {
        submit_job(file, what, [&](JobSyncs& syncs) { (this->*handler)(file, request, syncs); });
    };
    switch (number) {
    case DRM_V3D_SUBMIT_CL: submit("control-list", &V3dDevice::submit_cl); break;
    case DRM_V3D_SUBMIT_TFU: submit("texture-formatting", &V3dDevice::submit_tfu); break;
    case DRM_V3D_SUBMIT_CSD: submit("compute", &V3dDevice::submit_csd); break;
    case DRM_V3D_SUBMIT_CPU: submit("CPU-queue", &V3dDevice::submit_cpu); break;
    case DRM_V3D_GET_PARAM: {
        auto arguments = request.read<drm_v3d_get_param>();
        check_flags(arguments.pad, 0);
        arguments.value = parameter(arguments.param);
        request.write(arguments);
        break;
    }
    case DRM_V3D_CREATE_BO: {
        auto arguments = request.read<drm_v3d_create_bo>();
        check_flags(arguments.flags, 0);
        if (arguments.size == 0)
            refuse(EINVAL, "a buffer cannot be empty");
        arguments.handle = create_buffer(file, (arguments.size + v3d_page_bytes - 1) / v3d_page_bytes * v3d_page_bytes);
        arguments.offset = file.buffers.at(arguments.handle)->placement->address();
        request.write(arguments);
        break;
    }
    case DRM_V3D_MMAP_BO: {
        auto arguments = request.read<drm_v3d_mmap_bo>();
        check_flags(arguments.flags, 0);
        arguments.offset = map_offset(file, arguments.handle);
        request.write(arguments);
        break;
    }
    case DRM_V3D_GET_BO_OFFSET: {
        auto arguments = request.read<drm_v3d_get_bo_offset>();
        arguments.offset = file.buffers.at(arguments.handle)->placement->address();
        request.write(arguments);
        break;
    }
    case DRM_V3D_WAIT_BO: {
        // No job is running, or this ioctl would not be.
        const auto arguments = request.read<drm_v3d_wait_bo>();
        check_flags(arguments.pad, 0);
        file.buffers.at(arguments.handle, EINVAL);
        break;
    }
    default: return false;
    }
    return true;
}

// The identification registers hold the fields that Mesa reads: the version, the QPUs and the size of the VPM.
uint64_t V3dDevice::parameter(uint32_t which) const {
    const v3d_device::Model& model = gpu_.model;
    const uint32_t major = model.version / 10, minor = model.version % 10;
    constexpr uint32_t signature = 'V' | '3' << 8 | 'D' << 16, one_core = 1 << 8, has_mmu = 1 << 8;
    switch (which) {
    case DRM_V3D_PARAM_V3D_CORE0_IDENT0: return major << 24 | signature;
    case DRM_V3D_PARAM_V3D_CORE0_IDENT1:
        return model.vpm_bytes / 8192 << 28 | model.qpus_per_slice << 8 | model.slices << 4 | minor;
    case DRM_V3D_PARAM_V3D_HUB_IDENT1: return one_core | minor << 4 | major;
    case DRM_V3D_PARAM_V3D_HUB_IDENT2: return has_mmu;
    case DRM_V3D_PARAM_V3D_HUB_IDENT3: return model.revision << 8;
    case DRM_V3D_PARAM_SUPPORTS_TFU:
    case DRM_V3D_PARAM_SUPPORTS_CSD:
    case DRM_V3D_PARAM_SUPPORTS_CACHE_FLUSH:
    case DRM_V3D_PARAM_SUPPORTS_MULTISYNC_EXT:
    case DRM_V3D_PARAM_SUPPORTS_CPU_QUEUE: return 1;
    // The performance counters count events in caches and buses, which are not simulated.
    case DRM_V3D_PARAM_SUPPORTS_PERFMON:
    case DRM_V3D_PARAM_MAX_PERF_COUNTERS:
    case DRM_V3D_PARAM_SUPPORTS_SUPER_PAGES: return 0;
    default: refuse(EINVAL, "unknown parameter {}", which);
    }
}

} // namespace tepui::shim

tepui_shim_bus tepui_shim_describe_node(void (*add_file)(const char* name, const char* text)) {
    const tepui::shim::Board* board = tepui::shim::chosen_board();
    if (board == nullptr)
        return TEPUI_SHIM_NO_DEVICE;
    add_file("uevent", board->device_tree);
    return TEPUI_SHIM_PLATFORM_BUS;
}
