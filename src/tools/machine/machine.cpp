// Finds the Machine for a name. These names are instruction sets and not chips: some stand for one wave size of a chip,
// or for a chip that has no back end.
#include "tools/machine/machine.h"

#include <map>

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
    for (const Machine* machine : machines)
        for (const std::string_view name : split_words(machine->targets))
            by_target.emplace(name, machine);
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
