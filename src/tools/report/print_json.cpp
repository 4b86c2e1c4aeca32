// A comparison as JSON. Scripts read it, so its keys may be added to but not changed.
#include <nlohmann/json.hpp>

#include "tools/report/print.h"

namespace tepui::tools {
namespace {

using ReportJson = nlohmann::ordered_json;

ReportJson changes_json(const std::vector<ShaderChange>& changes) {
    ReportJson list = ReportJson::array();
    for (const ShaderChange& change : changes)
        list.push_back({{"shader", change.shader}, {"before", change.before}, {"after", change.after}});
    return list;
}

ReportJson interval_json(const MeasureComparison& measure, const Interval& interval) {
    return measure.has_intervals ? ReportJson{interval.low, interval.high} : ReportJson();
}

} // namespace

std::string comparison_json(const Comparison& comparison) {
    ReportJson measures = ReportJson::object();
    for (const MeasureComparison& measure : comparison.measures) {
        ReportJson& out = measures[measure.name];
        out["before"] = measure.before;
        out["after"] = measure.after;
        out["total_ratio"] = measure.total_ratio();
        out["geometric_mean"] = measure.geometric_mean;
        out["affected_before"] = measure.affected_before;
        out["affected_after"] = measure.affected_after;
        out["higher_is_better"] = measure.higher_is_better;
        out["change_interval"] = interval_json(measure, measure.change);
        out["percent_change_interval"] = interval_json(measure, measure.percent_change);
        out["verdict"] = measure.verdict();
        out["helped"] = changes_json(measure.helped);
        out["hurt"] = changes_json(measure.hurt);
    }
    ReportJson report;
    report["version"] = 1;
    report["shaders"] = comparison.shaders;
    report["before_prefix"] = comparison.prefixes.before;
    report["after_prefix"] = comparison.prefixes.after;
    report["measures"] = std::move(measures);
    report["lost"] = comparison.lost;
    report["gained"] = comparison.gained;
    report["gates"] = ReportJson::array();
    for (const GateResult& gate : comparison.gates)
        report["gates"].push_back({{"holds", gate.holds}, {"text", gate.text}});
    return report.dump(2, ' ', false, ReportJson::error_handler_t::replace) + "\n";
}

} // namespace tepui::tools
