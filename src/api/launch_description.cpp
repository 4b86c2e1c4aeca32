#include "api/compile.h"
#include "api/launch/describers.h"
#include "tepui_config.h"

namespace tepui {

LaunchDescription describe_launch(std::string_view target, [[maybe_unused]] const CompiledShader& shader) {
    const Backend* backend = backend_named(target);
    if (backend == nullptr)
        return {};
    switch (backend->chip().family) {
#if TEPUI_HAS_BROADCOM
    case Family::V3d: return describe_v3d_launch(shader);
#endif
#if TEPUI_HAS_FREEDRENO
    case Family::Adreno: return describe_adreno_launch(shader);
#endif
#if TEPUI_HAS_AMD
    case Family::Rdna: return describe_rdna_launch(shader);
#endif
#if TEPUI_HAS_GALLIUM
    case Family::Tgsi: return describe_tgsi_launch(shader);
#endif
    default: return {};
    }
}

} // namespace tepui
