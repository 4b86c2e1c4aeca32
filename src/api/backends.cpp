// The one place that names the back ends of this build.
#include "api/compile.h"
#include "tepui_config.h"
#include "util/text.h"

#if TEPUI_HAS_AMD
#include "amd/compiler/backend.h"
#endif
#if TEPUI_HAS_BROADCOM
#include "broadcom/compiler/backend.h"
#endif
#if TEPUI_HAS_FREEDRENO
#include "freedreno/ir3/backend.h"
#endif
#if TEPUI_HAS_GALLIUM
#include "gallium/auxiliary/ntt/backend.h"
#include "gallium/drivers/drivers.h"
#endif

namespace tepui {
namespace {

struct BackendList {
    std::vector<std::unique_ptr<Backend>> owned;
    std::vector<const Backend*> all;

    // The order is public: tepui_get_target() numbers the targets by it.
    BackendList() {
#if TEPUI_HAS_BROADCOM
        add_family(v3d::chips(), v3d::make_backend);
#endif
#if TEPUI_HAS_GALLIUM
        add_family(gallium::chips(), ntt::make_backend);
#endif
#if TEPUI_HAS_AMD
        add_family(rdna::chips(), rdna::make_backend);
#endif
#if TEPUI_HAS_FREEDRENO
        add_family(ir3::chips(), ir3::make_backend);
#endif
    }

    void add_family(std::span<const Chip> chips, std::unique_ptr<Backend> (*make_backend)(const Chip&)) {
        for (const Chip& chip : chips)
            all.push_back(owned.emplace_back(make_backend(chip)).get());
    }
};

} // namespace

std::span<const Backend* const> backends() {
    static const BackendList list;
    return list.all;
}

std::string backend_names() {
    std::vector<std::string> names;
    for (const Backend* backend : backends())
        names.emplace_back(backend->name());
    return join(names, ", ");
}

const Backend* backend_named(std::string_view target) {
    for (const Backend* backend : backends())
        if (target == backend->name())
            return backend;
    return nullptr;
}

const Backend& find_backend(std::string_view target) {
    const Backend* backend = backend_named(target);
    if (backend == nullptr)
        fail(ErrorKind::Usage, "unknown target '{}'; this build has: {}", target, backend_names());
    return *backend;
}

} // namespace tepui
