// The JSON of `tepui explain`, and the page, which is that JSON with the source text and a script to show them.
#include <set>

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
        out["verdict"] = json_list(findings_.verdict, [&](const Remark& entry) { return remark(entry); });
        out["advice"] = json_list(findings_.advice, [&](const Advice& advice) {
            ExplainJson entry = remark(advice);
            entry["kind"] = advice_name(advice.kind);
            return entry;
        });
        out["summary"] = remark(findings_.summary);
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
        out["cycles"] = facts_.occupancy ? cycles(findings_.flow.whole, {}) : ExplainJson();
        out["loop_cycles"] = json_list(findings_.flow.loops, [&](const CodeLoop& entry) { return loop(entry); });
        out["cost"] = cost();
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
        add_code(out);
        out["blocks"] = json_list(findings_.flow.blocks, [](const CodeBlock& block) {
            return ExplainJson{{"first", block.first}, {"end", block.end}, {"successors", block.successors}};
        });
        return out;
    }

private:
    // The shader's own file is left out, which keeps the long lists short.
    ExplainJson placed(ExplainJson object, SourceLine line) const {
        const SourceLine at = findings_.sources->locate(line);
        if (at.known() && findings_.sources->files()[at.file()].name != findings_.file)
            object["file"] = findings_.sources->files()[at.file()].name;
        object["line"] = at.line();
        return object;
    }

    ExplainJson place(SourceLine line) const {
        return findings_.sources->locate(line).known() ? placed(ExplainJson::object(), line) : ExplainJson();
    }

    // Copies of an inlined line are given once.
    ExplainJson places(const std::vector<SourceLine>& lines) const {
        ExplainJson list = ExplainJson::array();
        std::set<uint32_t> seen{0};
        for (const SourceLine line : lines)
            if (seen.insert(std::bit_cast<uint32_t>(findings_.sources->locate(line))).second)
                list.push_back(place(line));
        return list;
    }

    ExplainJson remark(const Remark& entry) const {
        return placed({{"severity", severity_name(entry.severity)}, {"text", entry.text}}, entry.line);
    }

    // Each instruction names its call by a row of `inlined`, which has only the calls that some instruction is in.
    void add_code(ExplainJson& out) const {
        const SourceTrace& trace = findings_.sources->trace();
        std::vector<uint8_t> is_used(trace.calls.size());
        for (const MachineInstruction& instruction : facts_.code)
            for (uint32_t call = trace.call_of(instruction.line); call != 0 && is_used[call] == 0;
                 call = trace.calls[call].caller)
                is_used[call] = 1;
        std::vector<ExplainJson> rows(trace.calls.size());
        ExplainJson inlined = ExplainJson::array(), code = ExplainJson::array();
        for (size_t i = 0; i < rows.size(); ++i) {
            if (is_used[i] == 0)
                continue;
            const InlinedCall& call = trace.calls[i];
            rows[i] = inlined.size();
            inlined.push_back(placed({{"function", call.function}, {"caller", rows[call.caller]}}, call.line));
        }
        for (size_t i = 0; i < facts_.code.size(); ++i) {
            const MachineInstruction& instruction = facts_.code[i];
            ExplainJson entry = placed({{"text", instruction.text}}, instruction.line);
            entry["cost"] = findings_.flow.costs[i].cycles();
            if (const uint32_t call = trace.call_of(instruction.line); call != 0)
                entry["call"] = rows[call];
            if (instruction.spill != SpillRole::None)
                entry["spill"] = instruction.spill == SpillRole::Store ? "store" : "reload";
            code.push_back(std::move(entry));
        }
        out["code"] = std::move(code);
        out["inlined"] = std::move(inlined);
    }

    ExplainJson cost() const {
        const auto line_json = [&](const LineCharge& line) {
            return placed({{"cost", line.cycles}, {"instructions", line.instructions}}, line.line);
        };
        const auto call_json = [&](const CallCharge& call) {
            return ExplainJson{{"function", call.function},         {"depth", call.depth},
                               {"called_at", places(call.lines)},   {"cost", call.cycles},
                               {"instructions", call.instructions}, {"registers", call.registers}};
        };
        return {{"unit", findings_.cost_unit()},
                {"total", findings_.flow.whole.cycles},
                {"lines", json_list(findings_.charges.lines, line_json)},
                {"calls", json_list(findings_.charges.calls, call_json)}};
    }

    ExplainJson loop(const CodeLoop& entry) const {
        ExplainJson out = cycles(entry.turn, entry.line);
        out["turns"] = entry.source.trips.turns;
        out["turns_basis"] = basis_name(entry.source.trips.basis);
        out["turns_note"] = entry.source.trips.describe();
        out["all_turns"] = entry.all_turns;
        return out;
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
        out["spare"] = findings_.spare_registers();
        out["chain"] = findings_.sources->chain_label(findings_.sources->trace().call_of(pressure.peak().line));
        out["loops"] = json_list(pressure.loops, [&](SourceLine line) { return placed(ExplainJson::object(), line); });
        out["live"] = json_list(findings_.variables, [&](const VariableGroup& group) {
            return ExplainJson{{"title", group.title()},           {"names", group.names},
                               {"registers", group.registers},     {"role", role_name(group.role)},
                               {"loop", place(group.loop)},        {"defined_at", places(group.defined_at)},
                               {"next_use", place(group.next_use)}};
        });
        return out;
    }

    ExplainJson cycles(const CycleEstimate& estimate, SourceLine line) const {
        ExplainJson out = placed({{"first", estimate.first}, {"end", estimate.end}, {"total", estimate.cycles}}, line);
        out["overlapped"] = estimate.overlapped;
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

std::string explain_html(const ExplainReport& report, std::string title, std::string_view preface) {
    ExplainJson data = report_json(report);
    // Modules may carry different texts under one name. A shader has those of its own that differ from the shared one.
    ExplainJson sources = ExplainJson::object();
    for (size_t i = 0; i < report.shaders.size(); ++i)
        for (const SourceFile& file : report.shaders[i].sources->files())
            if (!sources.contains(file.name))
                sources[file.name] = file.lines;
            else if (sources[file.name] != ExplainJson(file.lines))
                data["shaders"][i]["sources"][file.name] = file.lines;
    data["sources"] = std::move(sources);
    if (title.empty())
        title = report.shaders.empty() ? "tepui explain" : report.shaders.front().file;
    std::string body(html::asset("explain.html"));
    body.insert(body.find("<section"), preface);
    return html::page(title, html::asset("explain.css"),
                      body + html::data_element(data.dump(-1, ' ', false, ExplainJson::error_handler_t::replace)),
                      {html::asset("row_list.js"), html::asset("plot.js"), html::asset("graph.js"),
                       html::asset("cards.js"), html::asset("explain.js")});
}

} // namespace tepui::tools
