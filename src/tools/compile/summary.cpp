// The table and the JSON of `tepui compile`. Scripts read the JSON, so its keys may be added to but not changed.
#include "tools/compile/summary.h"

#include <nlohmann/json.hpp>

#include "api/statistics.h"
#include "util/text.h"

namespace tepui::tools {

std::string summary_table(const std::vector<ShaderSummary>& shaders, const std::string& target) {
    const auto label = [](const ShaderSummary& row) { return row.spec.empty() ? row.file : row.file + " " + row.spec; };
    const auto stage = [](const ShaderSummary& row) {
        return std::string(stage_name(row.shader.stage)) + (row.shader.binning ? " bin" : "");
    };
    size_t width = target.size(), stage_width = 12;
    for (const ShaderSummary& row : shaders) {
        width = std::max(width, label(row).size());
        stage_width = std::max(stage_width, stage(row).size());
    }
    std::string table = fmt::format(
        "{:{}}  {:{}}  instructions  occupancy  registers  spills:fills  scratch  loops  schedule        ms\n", target,
        width, "stage", stage_width);
    for (const ShaderSummary& row : shaders) {
        const Statistics& figures = row.shader.statistics;
        append_format(table, "{:{}}  {:{}}  {:12}  {:9}  {:9}  {:>12}  {:7}  {:5}  {:8}  {:8.3f}\n", label(row), width,
                      stage(row), stage_width, figures.instructions, figures.occupancy, figures.registers,
                      fmt::format("{}:{}", figures.spills, figures.fills), figures.scratch_bytes, figures.loops,
                      schedule_mode_name(figures.schedule_mode), row.compile_ms);
    }
    return table;
}

std::string summary_json(const std::vector<ShaderSummary>& shaders, const std::vector<Refusal>& refusals,
                         const std::string& target) {
    using Json = nlohmann::ordered_json;
    Json document = {{"version", 1}, {"target", target}, {"shaders", Json::array()}, {"errors", Json::array()}};
    for (const ShaderSummary& row : shaders) {
        const Statistics& figures = row.shader.statistics;
        Json entry = {{"file", row.file}, {"stage", stage_name(row.shader.stage)}, {"binning", row.shader.binning}};
        if (!row.spec.empty())
            entry["spec"] = row.spec;
        for (const auto& [name, member] : common_statistics)
            entry[name] = figures.*member;
        entry["schedule_mode"] = schedule_mode_name(figures.schedule_mode);
        entry["code_bytes"] = row.shader.code.size();
        entry["compile_ms"] = row.compile_ms;
        for (const Counter& counter : figures.counters)
            entry.emplace(counter.name, counter.value);
        if (!row.shader.listing.empty())
            entry["listing"] = row.shader.listing;
        document["shaders"].push_back(entry);
    }
    for (const Refusal& refusal : refusals)
        document["errors"].push_back({{"file", refusal.file}, {"line", refusal.line}, {"message", refusal.message}});
    return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace tepui::tools
