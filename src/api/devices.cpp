#include "api/devices.h"

#include <algorithm>

#include "compiler/spirv/read.h"
#include "util/text.h"

namespace tepui {
namespace {

// As Mesa 25.0.7's drivers report them, except that the subgroup size is tepui's own.
constexpr DeviceProfile device_profiles[] = {
    {"v3d42", "v3dv", 16, 256, 16384, 128, 1U << 30,
     "Int8 Int16 Int64 Float16 DrawParameters GroupNonUniformVote GroupNonUniformBallot GroupNonUniformShuffle "
     "GroupNonUniformShuffleRelative GroupNonUniformQuad GroupNonUniformArithmetic GroupNonUniformClustered"},
    {"v3d71", "v3dv", 16, 256, 16384, 128, 1U << 30,
     "Int8 Int16 Int64 Float16 DrawParameters GroupNonUniformArithmetic GroupNonUniformClustered"},
    {"a630", "turnip", 64, 2048, 32768, 256, 1U << 27,
     "StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess StoragePushConstant8 StorageBuffer16BitAccess "
     "UniformAndStorageBuffer16BitAccess StoragePushConstant16"},
    {"gfx1030", "RADV", 64, 1024, 65536, 256, UINT32_MAX, ""},
};

} // namespace

const DeviceProfile* find_device_profile(std::string_view target) {
    const auto* profile = std::find_if(std::begin(device_profiles), std::end(device_profiles),
                                       [&](const DeviceProfile& known) { return target == known.target; });
    return profile == std::end(device_profiles) ? nullptr : profile;
}

std::vector<std::string> device_warnings(std::string_view target, const Module& module, const Interface& interface) {
    std::vector<std::string> warnings;
    const DeviceProfile* profile = find_device_profile(target);
    if (profile == nullptr)
        return warnings;
    const std::vector<std::string_view> missing = split_words(profile->missing_capabilities);
    const spirv::ModuleInfo declared = spirv::inspect(module);
    for (const std::string& capability : declared.capabilities)
        if (std::find(missing.begin(), missing.end(), capability) != missing.end())
            warnings.push_back(fmt::format("Mesa's {} does not offer the capability {} on {}", profile->driver,
                                           capability, profile->target));

    const auto check = [&](const char* what, uint32_t needed, uint32_t limit) {
        if (needed > limit)
            warnings.push_back(
                fmt::format("the shader needs {} {}, and the limit of {} is {}", needed, what, profile->target, limit));
    };
    check("invocations in a workgroup", interface.workgroup_invocations(), profile->max_workgroup_invocations);
    check("bytes of shared memory", interface.shared_bytes, profile->max_shared_bytes);
    // In an OpenGL shader the same block holds the loose uniforms, which may be far larger.
    if (!declared.opengl)
        check("bytes of push constants", interface.uniform_bytes, profile->max_push_constant_bytes);
    return warnings;
}

} // namespace tepui
