// How the simulated Adreno presents itself, and its ioctls for buffers.
#include "mesa/shim/msm/msm_device.h"

#include <cstdlib>
#include <string_view>

#include "freedreno/simulator/surface.h"
#include "mesa/formats/block_decoder.h"
#include "mesa/shim/hooks.h"
#include "util/error.h"

namespace tepui::shim {
namespace {

// The drivers tell the kernel's features by its version. This one has all of Linux 6.14's.
constexpr DriverVersion msm_version{.name = "msm", .major = 1, .minor = 12, .has_timelines = true};
constexpr uint32_t max_name_bytes = 31, max_metadata_bytes = 128;

const adreno::Model* chosen_adreno() {
    const char* target = std::getenv("TEPUI_TARGET");
    for (const adreno::Model& model : adreno::models)
        if (target != nullptr && std::string_view(target) == model.name)
            return &model;
    return nullptr;
}

drm_msm_param read_parameter_request(const Request& request) {
    const auto arguments = request.read<drm_msm_param>();
    check_flags(arguments.pad, 0);
    if (arguments.pipe != MSM_PIPE_3D0)
        refuse(EINVAL, "there is no pipe {:#x}", arguments.pipe);
    return arguments;
}

void set_bytes(std::vector<char>& kept, const drm_msm_gem_info& arguments, uint32_t most) {
    if (arguments.len > most)
        refuse(EINVAL, "a buffer keeps at most {} bytes of this", most);
    kept = read_from_caller<char>(arguments.value, arguments.len);
}

// A caller that gives no address only asks for the length.
void get_bytes(const std::vector<char>& kept, drm_msm_gem_info& arguments) {
    if (arguments.value != 0 && arguments.len < kept.size())
        refuse(EOVERFLOW, "the caller has no room for {} bytes", kept.size());
    if (arguments.value != 0)
        copy_to_caller(arguments.value, kept.data(), kept.size());
    arguments.len = kept.size();
}

} // namespace

std::unique_ptr<Device> make_device() {
    const adreno::Model* model = chosen_adreno();
    if (model == nullptr)
        fail(ErrorKind::Usage, "TEPUI_TARGET no longer names the simulated GPU");
    return std::make_unique<MsmDevice>(*model);
}

MsmDevice::MsmDevice(const adreno::Model& model) : Device(msm_version), model_(model) {}

MsmFile& MsmDevice::state_of(File& file) {
    if (!file.driver) {
        auto state = std::make_unique<MsmFile>(model_, workers_);
        state->gpu.block_decoder = mesa::decode_block;
        file.driver = std::move(state);
    }
    return static_cast<MsmFile&>(*file.driver);
}

void MsmDevice::adopt(Buffer& buffer, uint32_t) {
    attributes_[&buffer] = {};
}

void MsmDevice::release(File& file, const std::shared_ptr<Buffer>& buffer) {
    state_of(file).addresses.unmap(*buffer);
    if (buffer.use_count() == 1)
        attributes_.erase(buffer.get());
}

bool MsmDevice::answer_driver(File& file, unsigned number, const Request& request) {
    switch (number) {
    case DRM_MSM_GET_PARAM: {
        drm_msm_param arguments = read_parameter_request(request);
        arguments.value = parameter(file, arguments.param);
        request.write(arguments);
        break;
    }
    case DRM_MSM_SET_PARAM:
        // These two only name the process in the kernel's crash reports. The rest need privileges.
        if (const uint32_t which = read_parameter_request(request).param;
            which != MSM_PARAM_COMM && which != MSM_PARAM_CMDLINE)
            refuse(which == MSM_PARAM_SYSPROF ? EPERM : EINVAL, "parameter {} cannot be set", which);
        break;
    case DRM_MSM_GEM_NEW: new_buffer(file, request); break;
    case DRM_MSM_GEM_INFO: answer_buffer_info(file, request); break;
    case DRM_MSM_GEM_CPU_PREP: {
        // No job is running, or this ioctl would not be.
        const auto arguments = request.read<drm_msm_gem_cpu_prep>();
        check_flags(arguments.op, MSM_PREP_FLAGS);
        file.buffers.at(arguments.handle);
        break;
    }
    case DRM_MSM_GEM_CPU_FINI: file.buffers.at(request.read<drm_msm_gem_cpu_fini>().handle); break;
    case DRM_MSM_GEM_MADVISE: {
        // No buffer is ever purged.
        auto arguments = request.read<drm_msm_gem_madvise>();
        check_flags(arguments.madv, MSM_MADV_DONTNEED);
        file.buffers.at(arguments.handle);
        arguments.retained = 1;
        request.write(arguments);
        break;
    }
    default: return answer_queue(file, number, request);
    }
    return true;
}

uint64_t MsmDevice::parameter(File& file, uint32_t which) {
    switch (which) {
    case MSM_PARAM_GPU_ID: return model_.gpu_id;
    case MSM_PARAM_CHIP_ID: return model_.chip_id;
    case MSM_PARAM_GMEM_SIZE: return model_.gmem_bytes;
    case MSM_PARAM_GMEM_BASE: return model_.gmem_base;
    case MSM_PARAM_MAX_FREQ: return model_.max_hertz;
    case MSM_PARAM_TIMESTAMP: return adreno::always_on_ticks();
    // One ring, with the three priorities of the kernel's scheduler.
    case MSM_PARAM_PRIORITIES: return 3;
    case MSM_PARAM_FAULTS: return file.driver ? state_of(file).faults : 0;
    case MSM_PARAM_VA_START: return AddressSpace::start;
    case MSM_PARAM_VA_SIZE: return AddressSpace::size;
    case MSM_PARAM_HIGHEST_BANK_BIT: return adreno::highest_bank_bit;
    case MSM_PARAM_UBWC_SWIZZLE: return adreno::bank_swizzle_levels;
    case MSM_PARAM_MACROTILE_MODE:
    case MSM_PARAM_PP_PGTABLE:
    case MSM_PARAM_SUSPENDS:
    // As on a chip whose ray tracing is fused off, turnip then offers no ray queries.
    case MSM_PARAM_RAYTRACING: return 0;
    default: refuse(EINVAL, "unknown parameter {}", which);
    }
}

void MsmDevice::new_buffer(File& file, const Request& request) {
    auto arguments = request.read<drm_msm_gem_new>();
    check_flags(arguments.flags, MSM_BO_FLAGS);
    if (arguments.size == 0 || !std::has_single_bit(arguments.flags & MSM_BO_CACHE_MASK))
        refuse(EINVAL, "a buffer needs a size, and one way of caching");
    if (arguments.size > runtime::Memory::max_region_bytes)
        refuse(ENOMEM, "a buffer has at most {} bytes", runtime::Memory::max_region_bytes);
    arguments.handle = create_buffer(file, align_up(arguments.size, AddressSpace::page_bytes));
    attributes_[file.buffers.at(arguments.handle).get()].flags = arguments.flags;
    request.write(arguments);
}

void MsmDevice::answer_buffer_info(File& file, const Request& request) {
    auto arguments = request.read<drm_msm_gem_info>();
    check_flags(arguments.pad, 0);
    Attributes& attributes = attributes_[file.buffers.at(arguments.handle).get()];
    switch (arguments.info) {
    case MSM_INFO_GET_OFFSET: arguments.value = map_offset(file, arguments.handle); break;
    case MSM_INFO_GET_IOVA: arguments.value = address_of(file, arguments.handle); break;
    case MSM_INFO_SET_IOVA: set_address(file, arguments.handle, arguments.value); break;
    case MSM_INFO_GET_FLAGS: arguments.value = attributes.flags; break;
    case MSM_INFO_SET_NAME: set_bytes(attributes.name, arguments, max_name_bytes); break;
    case MSM_INFO_GET_NAME: get_bytes(attributes.name, arguments); break;
    case MSM_INFO_SET_METADATA: set_bytes(attributes.metadata, arguments, max_metadata_bytes); break;
    case MSM_INFO_GET_METADATA: get_bytes(attributes.metadata, arguments); break;
    default: refuse(EINVAL, "unknown information {}", arguments.info);
    }
    request.write(arguments);
}

uint64_t MsmDevice::address_of(File& file, uint32_t handle) {
    const Buffer& buffer = *file.buffers.at(handle);
    const AddressSpace& addresses = state_of(file).addresses;
    if (addresses.address_of(buffer) == 0)
        set_address(file, handle, addresses.find_room(buffer));
    return addresses.address_of(buffer);
}

// An address of 0 takes the buffer out of the address space.
void MsmDevice::set_address(File& file, uint32_t handle, uint64_t address) {
    const Buffer& buffer = *file.buffers.at(handle);
    AddressSpace& addresses = state_of(file).addresses;
    const uint64_t current = addresses.address_of(buffer);
    if (address == 0)
        addresses.unmap(buffer);
    else if (current == 0)
        addresses.map(buffer, handle, address, (attributes_[&buffer].flags & MSM_BO_GPU_READONLY) != 0);
    else if (current != address)
        refuse(EBUSY, "the buffer already lies at {:#x}", current);
}

} // namespace tepui::shim

tepui_shim_bus tepui_shim_describe_node(void (*add_file)(const char* name, const char* text)) {
    if (tepui::shim::chosen_adreno() == nullptr)
        return TEPUI_SHIM_NO_DEVICE;
    add_file("uevent", "OF_FULLNAME=/soc/gpu\nOF_COMPATIBLE_N=1\nOF_COMPATIBLE_0=qcom,adreno\n");
    return TEPUI_SHIM_PLATFORM_BUS;
}
