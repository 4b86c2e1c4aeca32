#include "api/devices.h"

#include "compiler/spirv/read.h"

namespace tepui {
namespace {

// The feature that a driver must offer before a module may declare each of these SPIR-V capabilities.
constexpr std::pair<std::string_view, ShaderFeature> capability_features[] = {
    {"Int8", ShaderFeature::Int8},
    {"Int16", ShaderFeature::Int16},
    {"Int64", ShaderFeature::Int64},
    {"Float16", ShaderFeature::Float16},
    {"StorageBuffer8BitAccess", ShaderFeature::Storage8},
    {"UniformAndStorageBuffer8BitAccess", ShaderFeature::Storage8},
    {"StoragePushConstant8", ShaderFeature::Storage8},
    {"StorageBuffer16BitAccess", ShaderFeature::Storage16},
    {"UniformAndStorageBuffer16BitAccess", ShaderFeature::Storage16},
    {"StoragePushConstant16", ShaderFeature::Storage16},
    {"DrawParameters", ShaderFeature::DrawParameters},
    {"GroupNonUniformVote", ShaderFeature::SubgroupVote},
    {"GroupNonUniformBallot", ShaderFeature::SubgroupBallot},
    {"GroupNonUniformShuffle", ShaderFeature::SubgroupShuffle},
    {"GroupNonUniformShuffleRelative", ShaderFeature::SubgroupShuffle},
    {"GroupNonUniformQuad", ShaderFeature::SubgroupQuad},
    {"GroupNonUniformArithmetic", ShaderFeature::SubgroupArithmetic},
    {"GroupNonUniformClustered", ShaderFeature::SubgroupArithmetic},
};

} // namespace

std::vector<std::string> device_warnings(const Chip& chip, const Module& module, const Interface& interface) {
    std::vector<std::string> warnings;
    if (!chip.vulkan)
        return warnings;
    const VulkanDriver& driver = *chip.vulkan;
    const spirv::ModuleInfo declared = spirv::inspect(module);
    for (const std::string& capability : declared.capabilities)
        for (const auto& [name, feature] : capability_features)
            if (name == capability && std::ranges::count(driver.missing_features, feature) != 0)
                warnings.push_back(
                    fmt::format("Mesa's {} does not offer the capability {} on {}", driver.name, name, chip.name));

    const auto check = [&](const char* what, uint32_t needed, uint32_t limit) {
        if (needed > limit)
            warnings.push_back(
                fmt::format("the shader needs {} {}, and the limit of {} is {}", needed, what, chip.name, limit));
    };
    check("bytes of shared memory", interface.shared_bytes, driver.shared_bytes);
    // In an OpenGL shader the same block holds the loose uniforms, which may be far larger.
    if (!declared.opengl)
        check("bytes of push constants", interface.uniform_bytes, driver.push_constant_bytes);
    return warnings;
}

} // namespace tepui
