#include "api/launch/describers.h"
#include "tepui_config.h"

namespace tepui {

LaunchDescription describe_launch([[maybe_unused]] std::string_view target,
                                  [[maybe_unused]] const CompiledShader& shader) {
#if TEPUI_HAS_BROADCOM
    if (target.starts_with("v3d"))
        return describe_v3d_launch(shader);
#endif
#if TEPUI_HAS_FREEDRENO
    if (target == "a630")
        return describe_adreno_launch(shader);
#endif
#if TEPUI_HAS_AMD
    if (target == "gfx1030")
        return describe_rdna_launch(shader);
#endif
#if TEPUI_HAS_GALLIUM
    if (target == "softpipe" || target == "i915" || target == "r300" || target == "r500")
        return describe_tgsi_launch(shader);
#endif
    return {};
}

} // namespace tepui
