// Cases get piglit's names, so that Mesa's lists of expected failures apply to them. They are ordered by a hash of the
// name, which spreads slow neighbours over the shards and is the same on every machine.
#include "tools/test/cases.h"

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <utility>

#include "tools/test/expectations.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

namespace fs = std::filesystem;

constexpr unsigned max_list_depth = 16;

bool is_piglit_root(const fs::path& folder) {
    return fs::is_directory(folder / "generated_tests") && fs::is_directory(folder / "tests");
}

// Names go unquoted into CSV files and lists, where these would split a row or start a formula or a comment.
std::string plain_case_name(std::string name) {
    for (char& c : name)
        if (c == ',' || c == '"' || static_cast<unsigned char>(c) < ' ')
            c = '-';
    if (name.empty() || std::string_view("=+-@# ").find(name[0]) != std::string_view::npos)
        name.insert(0, "_");
    if (name.back() == ' ') // a list's reader would drop it
        name += "_";
    return name;
}

void append_case_list(const std::string& path, unsigned depth, std::vector<std::string>& entries) {
    for (ListLine& line : read_list(path)) {
        if (!to_lower(line.text).ends_with(".txt"))
            entries.push_back(std::move(line.text));
        else if (depth == max_list_depth)
            fail_at(line.place, ErrorKind::InvalidInput, "lists nest over {} deep: does one include itself?", depth);
        else
            append_case_list((fs::path(path).parent_path() / line.text).string(), depth + 1, entries);
    }
}

} // namespace

bool is_shader_test(const std::string& path) {
    return to_lower(path).ends_with(".shader_test");
}

std::vector<std::string> find_shader_tests(const std::string& path) {
    if (!fs::exists(path))
        fail_at({path}, ErrorKind::InvalidInput, "no such file or folder");
    if (!fs::is_directory(path))
        return {path};
    std::vector<std::string> paths;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path))
        if (std::error_code ignored;
            is_shader_test(entry.path()) && !entry.is_directory(ignored) && !entry.is_other(ignored))
            paths.push_back(entry.path().string());
    if (paths.empty())
        fail_at({path}, ErrorKind::InvalidInput, "this folder holds no .shader_test file");
    std::sort(paths.begin(), paths.end());
    return paths;
}

std::string case_name(const std::string& path, const std::string& root) {
    const fs::path file = fs::absolute(path).lexically_normal();
    const fs::path given_root = root.empty() ? fs::path() : (fs::absolute(root) / "").lexically_normal();
    std::string below = file.stem().string();
    for (fs::path folder = file.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
        const std::string part = folder.filename().string();
        if ((part == "tests" || part == "generated_tests") &&
            (folder.parent_path() / "" == given_root || is_piglit_root(folder.parent_path())))
            return plain_case_name(to_lower(below));
        below.insert(0, part + "@");
    }
    return plain_case_name(file.stem().string());
}

CaseFinder::CaseFinder(std::vector<std::string> roots) : roots_(std::move(roots)) {
    if (roots_.empty())
        roots_.emplace_back(".");
    for (const std::string& root : roots_)
        if (!fs::is_directory(root))
            fail_at({root}, ErrorKind::InvalidInput, "--root is not a folder");
}

TestCase CaseFinder::find(const std::string& entry) {
    if (is_shader_test(entry)) {
        for (const std::string& root : roots_)
            if (const std::string path = (fs::path(root) / entry).string(); fs::exists(path))
                return {case_name(path, root), path};
        return {case_name((fs::path(roots_[0]) / entry).string(), roots_[0]), {}};
    }
    const auto [first, last] = paths_by_name().equal_range(entry);
    if (first == last)
        return {plain_case_name(entry), {}};
    if (const std::string& other = std::prev(last)->second; !fs::equivalent(first->second, other))
        fail(ErrorKind::InvalidInput, "'{}' names both {} and {}", entry, first->second, other);
    return {entry, first->second};
}

const std::multimap<std::string, std::string>& CaseFinder::paths_by_name() {
    if (paths_by_name_.empty())
        for (const std::string& root : roots_)
            for (const std::string& path : find_shader_tests(root))
                paths_by_name_.emplace(case_name(path, root), path);
    return paths_by_name_;
}

std::vector<std::string> read_case_list(const std::string& path) {
    std::vector<std::string> entries;
    append_case_list(path, 0, entries);
    return entries;
}

uint64_t hash_case_name(const std::string& name) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const unsigned char c : name)
        hash = (hash ^ c) * 0x100000001b3;
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
}

void shuffle_cases(std::vector<TestCase>& cases) {
    std::map<std::pair<uint64_t, std::string>, std::string> order;
    for (const TestCase& test : cases) {
        const std::string& path = order.insert({{hash_case_name(test.name), test.name}, test.path}).first->second;
        std::error_code missing;
        if (path != test.path && !fs::equivalent(path, test.path, missing))
            fail(ErrorKind::InvalidInput, "{} and {} would both be named '{}'; rename one, or run them apart", path,
                 test.path, test.name);
    }
    cases.clear();
    for (const auto& [key, path] : order)
        cases.push_back({key.second, path});
}

void keep_fraction(std::vector<TestCase>& cases, uint64_t fraction, uint64_t start) {
    if (fraction == 0 || start == 0)
        fail(ErrorKind::Usage, "a fraction and its start count from 1");
    std::vector<TestCase> kept;
    for (uint64_t i = start - 1; i < cases.size(); i += std::min<uint64_t>(fraction, cases.size()))
        kept.push_back(std::move(cases[i]));
    cases = std::move(kept);
}

} // namespace tepui::tools
