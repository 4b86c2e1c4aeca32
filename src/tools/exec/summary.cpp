#include "tools/exec/summary.h"

#include <fstream>

#include "util/error.h"
#include "util/events.h"

namespace tepui::tools {

ExecSummary::ExecSummary(const std::string& events_file) {
    std::ifstream lines(events_file);
    // Without the file, a fault would pass for a success.
    if (!lines)
        fail(ErrorKind::InvalidInput, "the command has removed {}, in which its faults were counted", events_file);
    std::string name;
    for (uint64_t amount = 0; lines >> name >> amount;)
        totals_[name] += amount;
}

uint64_t ExecSummary::total(std::string_view name) const {
    const auto found = totals_.find(name);
    return found == totals_.end() ? 0 : found->second;
}

std::string ExecSummary::json() const {
    return fmt::format(R"({{"shaders": {{"tepui": {}, "mesa": {}}}, "compile_ms": {:.3f}, )"
                       R"("executed_instructions": {}, "estimated_cycles": {}, "faults": {}}})"
                       "\n",
                       total(events::tepui_shaders), total(events::mesa_shaders), total(events::compile_ns) / 1e6,
                       total(events::executed_instructions), total(events::estimated_cycles), total(events::faults));
}

} // namespace tepui::tools
