// The JSON of `tepui explain`, and the page, which is that JSON with the source text and a script to show them.
#include <nlohmann/json.hpp>

#include "api/statistics.h"
#include "tools/explain/print.h"
#include "tools/html/page.h"

namespace tepui::tools {
namespace {

using ExplainJson = nlohmann::ordered_json;

ExplainJson json_list(const auto& items, const auto& convert) {
    ExplainJson list = ExplainJson::array();
    for (const auto& item : items)
        list.push_back(convert(item));
    return list;
}

class ShaderJson {
public:
    explicit ShaderJson(const Findings& findings) : findings_(findings), facts_(findings.facts()) {}

    ExplainJson build() const {
        const Statistics& statistics = findings_.shader.statistics;
        ExplainJson out = {{"target", findings_.backend->name()},
                           {"hardware", findings_.backend->chip().hardware},
                           {"file", findings_.file},
                           {"stage", stage_name(findings_.shader.stage)},
                           {"binning", findings_.shader.binning}};
        for (const auto& [name, member] : common_statistics)
            out[name] = statistics.*member;
        out["schedule_mode"] = schedule_mode_name(statistics.schedule_mode);
        out["fits"] = facts_.refusal.empty();
        out["verdict"] = remarks(findings_.verdict);
        out["advice"] = remarks(findings_.advice);
        out["missing"] = findings_.missing;
        out["occupancy_limit"] = facts_.occupancy ? occupancy(*facts_.occupancy) : ExplainJson();
        out["peak"] = peak();
        out["spilled"] = json_list(facts_.spills, [&](const SpilledVariable& row) {
            return ExplainJson{{"name", row.name},
                               {"stores", row.stores},
                               {"reloads", row.reloads},
                               {"in_memory", row.in_memory},
                               {"defined_at", places(row.defined_at)}};
        });
        out["cycles"] = facts_.occupancy ? cycles(findings_.flow.whole) : ExplainJson();
        out["loop_cycles"] = json_list(findings_.flow.loops, [&](const CycleEstimate& loop) { return cycles(loop); });
        out["decisions"] = json_list(facts_.decisions, [&](const Decision& decision) {
            return placed({{"topic", topic_name(decision.topic)}, {"text", decision.text}}, decision.line);
        });
        out["limits"] = json_list(facts_.limits, [](const LimitUse& use) {
            return ExplainJson{{"name", use.name}, {"used", use.used}, {"limit", use.limit}};
        });
        out["lookup_chain"] = json_list(facts_.lookup_chain, [&](uint32_t index) {
            return placed({{"instruction", index}}, facts_.code[index].line);
        });
        out["pressure"] = json_list(facts_.pressure.profile, [&](const PressurePoint& point) {
            return placed({{"registers", point.registers}}, point.line);
        });
        out["code"] = json_list(facts_.code, [&](const MachineInstruction& instruction) {
            return placed({{"text", instruction.text}}, instruction.line);
        });
        out["blocks"] = json_list(findings_.flow.blocks, [](const CodeBlock& block) {
            return ExplainJson{{"first", block.first}, {"end", block.end}, {"successors", block.successors}};
        });
        return out;
    }

private:
    // The shader's own file is left out, which keeps the long lists short.
    ExplainJson placed(ExplainJson object, SourceLine line) const {
        const std::vector<SourceFile>& files = findings_.sources->files();
        const bool known = line.known() && line.file() < files.size();
        if (known && files[line.file()].name != findings_.file)
            object["file"] = files[line.file()].name;
        object["line"] = known ? line.line() : 0;
        return object;
    }

    ExplainJson place(SourceLine line) const {
        return line.known() ? placed(ExplainJson::object(), line) : ExplainJson();
    }

    ExplainJson places(const std::vector<SourceLine>& lines) const {
        return json_list(lines, [&](SourceLine line) { return placed(ExplainJson::object(), line); });
    }

    ExplainJson remarks(const std::vector<Remark>& list) const {
        return json_list(list, [&](const Remark& remark) {
            return placed({{"severity", severity_name(remark.severity)}, {"text", remark.text}}, remark.line);
        });
    }

    ExplainJson occupancy(const OccupancyReport& report) const {
        const auto step_json = [](const OccupancyStep& step) {
            return ExplainJson{{"occupancy", step.occupancy}, {"registers", step.registers}};
        };
        return {{"unit", report.unit},
                {"limited_by", findings_.limited_by},
                {"registers_needed", report.registers_needed},
                {"registers_taken", report.registers_taken},
                {"next_step", findings_.next_step ? step_json(*findings_.next_step) : ExplainJson()},
                {"excess", findings_.excess},
                {"spill_excess", findings_.spill_excess},
                {"steps", json_list(report.steps, step_json)}};
    }

    ExplainJson peak() const {
        const PressureReport& pressure = facts_.pressure;
        ExplainJson out = placed({{"registers", pressure.peak().registers},
                                  {"unit", pressure.unit},
                                  {"lower_bound", pressure.is_lower_bound},
                                  {"index", pressure.peak_at}},
                                 pressure.peak().line);
        out["loops"] = places(pressure.loops);
        out["live"] = json_list(findings_.variables, [&](const VariableGroup& group) {
            return ExplainJson{{"title", group.title()},           {"names", group.names},
                               {"registers", group.registers},     {"role", role_name(group.role)},
                               {"loop", place(group.loop)},        {"defined_at", places(group.defined_at)},
                               {"next_use", place(group.next_use)}};
        });
        return out;
    }

    ExplainJson cycles(const CycleEstimate& estimate) const {
        ExplainJson out =
            placed({{"first", estimate.first}, {"end", estimate.end}, {"total", estimate.cycles}}, estimate.line);
        out["bound_by"] = estimate.units.empty() ? "" : estimate.units.front().unit;
        out["units"] = json_list(estimate.units, [](const UnitCycles& unit) {
            return ExplainJson{{"unit", unit.unit},
                               {"issuing", unit.busy},
                               {"waiting", unit.wait},
                               {"waiting_alone", unit.wait_alone}};
        });
        return out;
    }

    const Findings& findings_;
    const Explanation& facts_;
};

ExplainJson report_json(const ExplainReport& report) {
    return {
        {"version", 1},
        {"shaders", json_list(report.shaders, [](const Findings& findings) { return ShaderJson(findings).build(); })},
        {"errors", json_list(report.refusals, [](const TargetRefusal& refusal) {
             const Place& place = refusal.error.place();
             return ExplainJson{{"target", refusal.target},
                                {"file", place.file},
                                {"line", place.line},
                                {"column", place.column},
                                {"message", refusal.error.what()}};
         })}};
}

} // namespace

std::string explain_json(const ExplainReport& report) {
    return report_json(report).dump(2, ' ', false, ExplainJson::error_handler_t::replace) + "\n";
}

std::string explain_html(const ExplainReport& report) {
    ExplainJson data = report_json(report);
    ExplainJson& sources = data["sources"] = ExplainJson::object();
    for (const Findings& findings : report.shaders)
        for (const SourceFile& file : findings.sources->files())
            if (!sources.contains(file.name))
                sources[file.name] = file.lines;
    const std::string title = report.shaders.empty() ? "tepui explain" : report.shaders.front().file;
    return html::page(
        title, html::asset("explain.css"),
        std::string(html::asset("explain.html")) +
            html::data_element(data.dump(-1, ' ', false, ExplainJson::error_handler_t::replace)),
        {html::asset("row_list.js"), html::asset("plot.js"), html::asset("graph.js"), html::asset("explain.js")});
}

} // namespace tepui::tools
