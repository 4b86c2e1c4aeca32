// The one place that names the back ends of this build.
#include "api/compile.h"
#include "freedreno/ir3/backend.h"
#include "tepui_config.h"
#include "util/text.h"

#if TEPUI_HAS_AMD
#include "amd/compiler/backend.h"
#endif
#if TEPUI_HAS_BROADCOM
#include "broadcom/compiler/backend.h"
#endif
#if TEPUI_HAS_GALLIUM
#include "gallium/auxiliary/ntt/backend.h"
#include "gallium/drivers/drivers.h"
#endif

namespace tepui {
namespace {

std::vector<const Backend*> list_backends() {
    std::vector<const Backend*> list;
#if TEPUI_HAS_BROADCOM
    list.insert(list.end(), {&v3d::backend(qpu::v3d42), &v3d::backend(qpu::v3d71), &v3d::backend(qpu::v3d33)});
#endif
#if TEPUI_HAS_GALLIUM
    static const ntt::Backend tgsi_backends[] = {
        ntt::Backend(gallium::softpipe_driver()), ntt::Backend(gallium::i915_driver()),
        ntt::Backend(gallium::r300_driver()), ntt::Backend(gallium::r500_driver())};
    for (const Backend& backend : tgsi_backends)
        list.push_back(&backend);
#endif
#if TEPUI_HAS_AMD
    list.push_back(&rdna::gfx1030_backend());
#endif
#if TEPUI_HAS_FREEDRENO
    list.push_back(&ir3::a630_backend());
#endif
    return list;
}

} // namespace

std::span<const Backend* const> backends() {
    static const std::vector<const Backend*> list = list_backends();
    return list;
}

std::string backend_names() {
    std::vector<std::string> names;
    for (const Backend* backend : backends())
        names.emplace_back(backend->name());
    return join(names, ", ");
}

const Backend& find_backend(std::string_view target) {
    for (const Backend* backend : backends())
        if (target == backend->name())
            return *backend;
    fail(ErrorKind::Usage, "unknown target '{}'; this build has: {}", target, backend_names());
}

} // namespace tepui
