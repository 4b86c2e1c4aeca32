// Finds the Machine for a name. These names are instruction sets and not chips: some stand for one wave size of a chip,
// or for a chip that has no back end.
#include "tools/machine/machine.h"

#include <map>

#include "api/compile.h"
#include "tepui_config.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

std::map<std::string, const Machine*> machines_by_target() {
    const std::vector<const Machine*> machines = {
#if TEPUI_HAS_BROADCOM
        &v3d_machine,
#endif
#if TEPUI_HAS_AMD
        &rdna_machine,
#endif
#if TEPUI_HAS_FREEDRENO
        &adreno_machine,
#endif
    };
    std::map<std::string, const Machine*> by_target;
    for (const Backend* backend : backends())
        for (const Machine* machine : machines)
            if (const Chip& chip = backend->chip(); chip.family == machine->family)
                by_target.insert({{chip.name, machine}, {chip.name + std::string(machine->other_wave_size), machine}});
    return by_target;
}

} // namespace

const Machine& find_machine(const std::string& target, ErrorKind kind) {
    std::vector<std::string> known;
    for (const auto& [name, machine] : machines_by_target()) {
        if (name == target)
            return *machine;
        known.push_back(name);
    }
    fail(kind, "unknown target '{}'; the targets with machine code are {}", target, join(known, ", "));
}

} // namespace tepui::tools
