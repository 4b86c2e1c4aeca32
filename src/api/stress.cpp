#include "api/stress.h"

#include <algorithm>

#include "util/error.h"
#include "util/text.h"

namespace tepui {
namespace {

struct StressMode {
    const char* name;
    bool Stress::*field;
};

constexpr StressMode stress_modes[] = {
    {"fallback-scheduler", &Stress::fallback_scheduler},
    {"skip-optimistic-ra", &Stress::skip_optimistic_ra},
    {"tight-registers", &Stress::tight_registers},
    {"spill-all", &Stress::spill_all},
    {"min-threads", &Stress::min_threads},
};

} // namespace

std::string stress_mode_names() {
    std::vector<std::string> names;
    for (const StressMode& mode : stress_modes)
        names.emplace_back(mode.name);
    return join(names, ", ");
}

Stress parse_stress_modes(std::string_view list) {
    Stress stress;
    for (const std::string_view name : split_words(list, ", ")) {
        const auto* mode = std::find_if(std::begin(stress_modes), std::end(stress_modes),
                                        [&](const StressMode& known) { return name == known.name; });
        if (mode == std::end(stress_modes))
            fail(ErrorKind::Usage, "unknown stress mode '{}'; there are: {}", name, stress_mode_names());
        stress.*mode->field = true;
    }
    return stress;
}

} // namespace tepui
