// The back end reports live registers one by one. Here they are grouped by name, role and loop, so that an unrolled
// array shows as one row and not as dozens.
#include "tools/explain/variables.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <tuple>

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

struct GroupMembers {
    VariableGroup group;
    std::set<std::pair<size_t, std::string>> names; // by length first, which puts v9 before v10
    std::set<uint32_t> lines;
};

} // namespace

std::string VariableGroup::title() const {
    if (names.empty())
        return role == LiveRole::Carried ? "unnamed values" : "intermediate results";
    const auto same_pattern = [&](const std::string& name) {
        return without_numbers(name) == without_numbers(names[0]);
    };
    if (names.size() < 3 || !std::all_of(names.begin(), names.end(), same_pattern))
        return join(names, ", ");
    return fmt::format("{} ... {} ({} variables)", names.front(), names.back(), names.size());
}

std::vector<VariableGroup> group_variables(const PressureReport& pressure) {
    std::map<std::tuple<std::set<std::string>, LiveRole, uint32_t>, GroupMembers> by_kind;
    for (const LiveValue& value : pressure.live) {
        // A merged load has the names of all its parts.
        const std::vector<std::string_view> names = split_words(value.name, ",");
        std::set<std::string> patterns;
        for (const std::string_view name : names)
            patterns.insert(without_numbers(name));
        GroupMembers& members = by_kind[{patterns, value.role, std::bit_cast<uint32_t>(value.loop)}];
        for (const std::string_view name : names)
            members.names.emplace(name.size(), name);
        for (const SourceLine line : value.defined_at)
            if (line.known())
                members.lines.insert(std::bit_cast<uint32_t>(line));
        VariableGroup& group = members.group;
        group.registers += value.registers;
        group.role = value.role;
        group.loop = value.loop;
        if (value.next_use.known() && (!group.next_use.known() || value.next_use.line() < group.next_use.line()))
            group.next_use = value.next_use;
    }
    std::vector<VariableGroup> groups;
    for (auto& [kind, members] : by_kind) {
        VariableGroup& group = groups.emplace_back(std::move(members.group));
        for (const auto& [length, name] : members.names)
            group.names.push_back(name);
        for (const uint32_t line : members.lines)
            group.defined_at.push_back(std::bit_cast<SourceLine>(line));
    }
    std::stable_sort(groups.begin(), groups.end(), [](const VariableGroup& a, const VariableGroup& b) {
        return std::pair(a.registers, !a.names.empty()) > std::pair(b.registers, !b.names.empty());
    });
    return groups;
}

const char* role_name(LiveRole role) {
    constexpr const char* names[] = {"local", "invariant", "waiting", "carried"};
    return names[unsigned(role)];
}

} // namespace tepui::tools
