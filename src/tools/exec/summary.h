// The totals of the events that a run's processes have recorded: see util/events.h.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tepui::tools {

class ExecSummary {
public:
    explicit ExecSummary(const std::string& events_file);

    uint64_t total(std::string_view name) const;
    std::string json() const;

private:
    std::map<std::string, uint64_t, std::less<>> totals_;
};

} // namespace tepui::tools
