// Reads and rewrites the lists of expected results. A baseline is edited in place, so the comments that give the cause
// of each failure survive --update-baseline.
#include "tools/test/expectations.h"

#include <algorithm>
#include <optional>

#include <re2/re2.h>

#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

constexpr const char* status_names[status_count] = {
    "Pass",
    "Fail",
    "Crash",
    "UnexpectedImprovement(Pass)",
    "UnexpectedImprovement(Skip)",
    "UnexpectedImprovement(Warn)",
    "UnexpectedImprovement(Fail)",
    "ExpectedFail",
    "KnownFlake",
    "Warn",
    "Skip",
    "Timeout",
    "Missing",
    "Flake",
};

std::optional<Status> parse_status(std::string_view text) {
    const std::string word = to_lower(trim(text));
    for (size_t i = 0; i < status_count; i++)
        if (word == to_lower(status_names[i]))
            return static_cast<Status>(i);
    return std::nullopt;
}

bool is_list_entry(std::string_view trimmed_line) {
    return !trimmed_line.empty() && trimmed_line[0] != '#';
}

} // namespace

const char* status_name(Status status) {
    return status_names[static_cast<size_t>(status)];
}

bool is_failing(Status status) {
    using enum Status;
    return status != Pass && status != Skip && status != Warn && status != ExpectedFail && status != Flake &&
           status != KnownFlake;
}

Status compare_with_baseline(Status raw, Status expected) {
    using enum Status;
    const bool failed_before = expected == Fail || expected == Crash || expected == Timeout;
    switch (raw) {
    case Pass: return failed_before || expected == Missing ? ImprovedToPass : raw;
    case Skip: return failed_before || expected == Missing ? ImprovedToSkip : raw;
    case Warn: return expected == Fail || expected == Crash ? ImprovedToWarn : expected == Warn ? ExpectedFail : raw;
    case Fail:
        return expected == Fail || expected == ExpectedFail ? ExpectedFail : failed_before ? ImprovedToFail : raw;
    case Crash: return expected == Crash || expected == ExpectedFail ? ExpectedFail : raw;
    case Timeout: return expected == Timeout ? ExpectedFail : raw;
    default: return raw;
    }
}

std::vector<ListLine> read_list(const std::string& path) {
    const std::string text = read_text_file(path);
    std::vector<ListLine> lines;
    uint32_t number = 0;
    for (std::string_view line : split(text, '\n')) {
        number++;
        if (is_list_entry(trim(line)))
            lines.push_back({std::string(trim(line)), {path, number}});
    }
    return lines;
}

Baseline read_baseline(const std::string& path) {
    Baseline baseline;
    for (const ListLine& line : read_list(path)) {
        const std::vector<std::string_view> fields = split(line.text, ',');
        const std::string name(trim(fields[0]));
        if (fields.size() < 2 || name.empty())
            fail_at(line.place, ErrorKind::InvalidInput, "expected 'name,Status', found '{}'", line.text);
        const std::optional<Status> status = parse_status(fields[1]);
        if (!status)
            fail_at(line.place, ErrorKind::InvalidInput, "unknown status '{}'; use Fail, Crash or Timeout", fields[1]);
        if (!baseline.emplace(name, *status).second)
            fail_at(line.place, ErrorKind::InvalidInput, "'{}' is listed twice", name);
    }
    return baseline;
}

std::string rewrite_baseline(std::string_view text, std::map<std::string, BaselineChange> changes) {
    std::string out;
    std::vector<std::string_view> lines = split(text, '\n');
    while (!lines.empty() && trim(lines.back()).empty())
        lines.pop_back();
    for (std::string_view line : lines) {
        const std::vector<std::string_view> fields = split(line, ',');
        const auto change = is_list_entry(trim(line)) ? changes.find(std::string(trim(fields[0]))) : changes.end();
        if (change == changes.end() || (fields.size() > 1 && parse_status(fields[1]) == change->second.status))
            out.append(line).append("\n");
        else if (change->second.status != Status::Pass)
            out.append(change->first).append(",").append(status_name(change->second.status)).append("\n");
        if (change != changes.end())
            changes.erase(change);
    }
    std::map<std::string, std::string> added_by_cause;
    for (const auto& [name, change] : changes)
        if (change.status != Status::Pass)
            added_by_cause[change.cause] += name + "," + status_name(change.status) + "\n";
    for (const auto& [cause, entries] : added_by_cause)
        append_format(out, "{}# {}\n{}", out.empty() ? "" : "\n", cause, entries);
    return out;
}

void PatternList::add(const std::string& pattern, const Place& place) {
    auto compiled = std::make_shared<const re2::RE2>(pattern, re2::RE2::Quiet);
    if (!compiled->ok())
        fail_at(place, place.file.empty() ? ErrorKind::Usage : ErrorKind::InvalidInput,
                "bad regular expression '{}': {}", pattern, compiled->error());
    patterns_.push_back(std::move(compiled));
}

void PatternList::add_file(const std::string& path) {
    for (const ListLine& line : read_list(path)) {
        const size_t comma = line.text.rfind(',');
        if (comma != std::string::npos && parse_status(line.text.substr(comma + 1)))
            fail_at(line.place, ErrorKind::InvalidInput,
                    "'{}' ends in a status, but this list holds regular expressions", line.text);
        add(line.text, line.place);
    }
}

bool PatternList::matches(std::string_view name) const {
    return std::any_of(patterns_.begin(), patterns_.end(), [&](const auto& pattern) {
        return re2::RE2::PartialMatch({name.data(), name.size()}, *pattern);
    });
}

} // namespace tepui::tools
