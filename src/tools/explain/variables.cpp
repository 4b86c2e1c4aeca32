// The back end reports live registers one by one. Here they are grouped by name, role and loop, so that an unrolled
// array shows as one row and not as dozens. A small function that is inlined many times is not to blame for what its
// copies leave live together; the caller that needs them all is. So such a value is charged to its call.
#include "tools/explain/variables.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <tuple>

#include "tools/explain/survey.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

std::string without_numbers(std::string_view name) {
    std::string pattern;
    for (const char c : name) {
        const bool is_digit = c >= '0' && c <= '9';
        if (!is_digit || !pattern.ends_with('#'))
            pattern += is_digit ? '#' : c;
    }
    return pattern;
}

std::string names_title(const std::vector<std::string>& names) {
    const auto same_pattern = [&](const std::string& name) {
        return without_numbers(name) == without_numbers(names[0]);
    };
    if (names.size() < 3 || !std::all_of(names.begin(), names.end(), same_pattern))
        return join(names, ", ");
    return fmt::format("{} ... {} ({} variables)", names.front(), names.back(), names.size());
}

// A line as it looks from the peak: itself if its function is running there, and else the call that leads to it.
struct SeenLine {
    SourceLine line;
    uint32_t call = 0; // that the line is in
    uint32_t callee = 0; // that it calls, or 0 if it is the line itself
};

class PeakView {
public:
    PeakView(const SourceTrace& trace, SourceLine peak) : trace_(trace), is_running_(trace.calls.size()) {
        is_running_[0] = 1;
        for (uint32_t call = trace.call_of(peak); call != 0; call = trace.calls[call].caller)
            is_running_[call] = 1;
    }

    SeenLine see(SourceLine line) const {
        SeenLine seen{line, trace_.call_of(line)};
        while (is_running_[seen.call] == 0)
            seen = {trace_.calls[seen.call].line, trace_.calls[seen.call].caller, seen.call};
        return seen;
    }

private:
    const SourceTrace& trace_;
    std::vector<uint8_t> is_running_;
};

struct GroupMembers {
    VariableGroup group;
    std::set<std::pair<size_t, std::string>> names; // by length first, which puts v9 before v10
    std::map<uint32_t, SourceLine> lines; // by their place in the source

    void add(const LiveValue& value, const PeakView& view, const SourceFiles& sources) {
        for (const std::string_view name : split_words(value.name, ","))
            names.emplace(name.size(), name);
        for (const SourceLine defined : value.defined_at)
            if (const SourceLine line = view.see(defined).line; sources.locate(line).known())
                lines.emplace(std::bit_cast<uint32_t>(sources.locate(line)), line);
        group.registers += value.registers;
        group.role = value.role;
        group.loop = value.loop;
        const SourceLine use = view.see(value.next_use).line;
        const uint32_t number = sources.locate(use).line();
        if (number != 0 && (!group.next_use.known() || number < sources.locate(group.next_use).line()))
            group.next_use = use;
    }
};

} // namespace

std::string VariableGroup::title() const {
    if (is_from_calls)
        return "results of " + function;
    const char* unnamed = role == LiveRole::Carried ? "unnamed values" : "intermediate results";
    return (names.empty() ? unnamed : names_title(names)) + (function.empty() ? "" : " in " + function);
}

std::vector<VariableGroup> group_variables(const PressureReport& pressure, const SourceFiles& sources) {
    const PeakView view(sources.trace(), pressure.peak().line);
    std::map<std::tuple<std::set<std::string>, LiveRole, uint32_t, uint32_t, std::string>, GroupMembers> by_kind;
    for (const LiveValue& value : pressure.live) {
        // Of a variable's assignments, the outermost tells whose it is.
        SeenLine origin;
        for (const SourceLine& line : value.defined_at)
            if (const SeenLine seen = view.see(line);
                &line == &value.defined_at.front() ||
                std::pair(seen.call, seen.callee) < std::pair(origin.call, origin.callee))
                origin = seen;
        // What a loop carries is a variable of that loop's function or of a caller, wherever it is assigned.
        const bool is_input = value.name.starts_with(input_prefix);
        const bool is_from_calls =
            origin.callee != 0 && !is_input && (value.role != LiveRole::Carried || value.name.empty());
        const uint32_t maker = is_input ? 0 : is_from_calls ? origin.callee : origin.call;
        const std::string function = maker == 0 ? "" : sources.function_label(maker);
        // A merged load has the names of all its parts.
        std::set<std::string> patterns;
        for (const std::string_view name : split_words(is_from_calls ? std::string_view() : value.name, ","))
            patterns.insert(without_numbers(name));
        GroupMembers& members =
            by_kind[{patterns, value.role, std::bit_cast<uint32_t>(value.loop), origin.call, function}];
        members.group.function = function;
        members.group.is_from_calls = is_from_calls;
        members.group.call = origin.call;
        members.add(value, view, sources);
    }
    std::vector<VariableGroup> groups;
    for (auto& [kind, members] : by_kind) {
        VariableGroup& group = groups.emplace_back(std::move(members.group));
        for (const auto& [length, name] : members.names)
            group.names.push_back(name);
        for (const auto& [order, line] : members.lines)
            group.defined_at.push_back(line);
    }
    std::stable_sort(groups.begin(), groups.end(), [](const VariableGroup& a, const VariableGroup& b) {
        return std::pair(a.registers, a.is_named()) > std::pair(b.registers, b.is_named());
    });
    return groups;
}

const char* role_name(LiveRole role) {
    constexpr const char* names[] = {"local", "invariant", "waiting", "carried"};
    return names[unsigned(role)];
}

} // namespace tepui::tools
