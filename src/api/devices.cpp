#include "api/devices.h"

#include "compiler/spirv/read.h"

namespace tepui {

std::vector<std::string> device_warnings(const Chip& chip, const Module& module, const Interface& interface) {
    std::vector<std::string> warnings;
    if (!chip.vulkan)
        return warnings;
    const VulkanDriver& driver = *chip.vulkan;
    const spirv::ModuleInfo declared = spirv::inspect(module);
    for (size_t i = 0; i < declared.capabilities.size(); ++i)
        if (const std::optional<ShaderFeature> feature = declared.features[i]; feature && !driver.offers.has(*feature))
            warnings.push_back(fmt::format("Mesa's {} does not offer the capability {} on {}", driver.name,
                                           declared.capabilities[i], chip.name));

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
