// How the simulated Radeon presents itself, and which file takes each of its ioctls.
#include "mesa/shim/amdgpu/amdgpu_device.h"

#include <cstdlib>
#include <string_view>

#include "mesa/formats/block_decoder.h"
#include "mesa/shim/amdgpu/board.h"
#include "mesa/shim/hooks.h"
#include "runtime/worker_pool.h"
#include "util/error.h"

namespace tepui::shim {
namespace {

struct Radeon {
    const amd_device::Model& model;
    std::string_view recorded_as;

    const amdgpu_device& board() const {
        const std::span boards(amdgpu_devices, num_amdgpu_devices);
        return *std::ranges::find_if(boards, [&](const amdgpu_device& board) { return board.name == recorded_as; });
    }
};

constexpr Radeon radeons[] = {
    {amd_device::navi21, "navi21"}, {amd_device::van_gogh, "vangogh"}, {amd_device::navi31, "navi31"}};

const Radeon* chosen_radeon() {
    const char* target = std::getenv("TEPUI_TARGET");
    for (const Radeon& radeon : radeons)
        if (target != nullptr && std::string_view(target) == radeon.model.target)
            return &radeon;
    return nullptr;
}

constexpr uint32_t gb_addr_config = 0x263e;

} // namespace

std::unique_ptr<Device> make_device() {
    const Radeon* radeon = chosen_radeon();
    if (radeon == nullptr)
        fail(ErrorKind::Usage, "TEPUI_TARGET no longer names the simulated GPU");
    return std::make_unique<AmdgpuDevice>(radeon->model, radeon->board());
}

AmdgpuFile::AmdgpuFile(const amd_device::Model& model, const rdna::ImageSupport& images)
    : gpu(model, images, runtime::WorkerPool::default_size()) {
    gpu.on_cache_flush = [this] { addresses.discard_absent_writes(); };
}

AmdgpuDevice::AmdgpuDevice(const amd_device::Model& model, const amdgpu_device& board)
    : Device({"amdgpu", 3, 49, true}), model_(model), board_(board),
      tiler_(board.dev.family, board.dev.external_rev, read_register(gb_addr_config)) {}

AmdgpuFile& AmdgpuDevice::state_of(File& file) {
    if (!file.driver)
        file.driver = std::make_unique<AmdgpuFile>(model_, rdna::ImageSupport{&tiler_, mesa::decode_block});
    return static_cast<AmdgpuFile&>(*file.driver);
}

bool AmdgpuDevice::answer_driver(File& file, unsigned number, const Request& request) {
    switch (number) {
    case DRM_AMDGPU_INFO: answer_info(file, request.read<drm_amdgpu_info>()); return true;
    case DRM_AMDGPU_CTX: answer_context(file, request); return true;
    case DRM_AMDGPU_CS: submit(file, request); return true;
    case DRM_AMDGPU_VM: {
        // Every address space keeps its number anyway.
        const uint32_t operation = request.read<drm_amdgpu_vm>().in.op;
        if (operation != AMDGPU_VM_OP_RESERVE_VMID && operation != AMDGPU_VM_OP_UNRESERVE_VMID)
            refuse(EINVAL, "unknown operation {} on an address space", operation);
        return true;
    }
    default: return answer_buffers(file, number, request) || answer_fences(file, number, request);
    }
}

} // namespace tepui::shim

tepui_shim_bus tepui_shim_describe_node(void (*add_file)(const char* name, const char* text)) {
    const tepui::shim::Radeon* radeon = tepui::shim::chosen_radeon();
    if (radeon == nullptr)
        return TEPUI_SHIM_NO_DEVICE;
    constexpr uint32_t amd = 0x1002;
    const drm_amdgpu_info_device& chip = radeon->board().dev;
    add_file(
        "uevent",
        fmt::format("DRIVER=amdgpu\nPCI_ID={:04X}:{:04X}\nPCI_SLOT_NAME=0000:03:00.0\n", amd, chip.device_id).c_str());
    const std::pair<const char*, uint32_t> numbers[] = {{"vendor", amd},
                                                        {"device", chip.device_id},
                                                        {"revision", chip.pci_rev},
                                                        {"subsystem_vendor", amd},
                                                        {"subsystem_device", chip.device_id}};
    for (const auto& [name, number] : numbers)
        add_file(name, fmt::format("{:#x}\n", number).c_str());
    return TEPUI_SHIM_PCI_BUS;
}
