#include "tools/machine/machine.h"

#include "tepui_config.h"
#include "util/text.h"

namespace tepui::tools {

const Machine& find_machine(const std::string& target, ErrorKind kind) {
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
    std::vector<std::string> known;
    for (const Machine* machine : machines) {
        for (const std::string_view name : split_words(machine->targets)) {
            if (name == target)
                return *machine;
            known.emplace_back(name);
        }
    }
    fail(kind, "unknown target '%s'; the targets with machine code are %s", target.c_str(), join(known, ", ").c_str());
}

} // namespace tepui::tools
