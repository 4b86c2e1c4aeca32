// Finds .shader_test files, names them, and picks a shard of them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tepui::tools {

struct TestCase {
    std::string name;
    std::string path; // empty when a list names a case that does not exist
};

// By its name, in any letter case.
bool is_shader_test(const std::string& path);

// `path` itself, or the .shader_test files below that folder in sorted order.
std::vector<std::string> find_shader_tests(const std::string& path);

// piglit's name for a file below tests/ or generated_tests/ of `root` or of a piglit tree; otherwise its stem.
std::string case_name(const std::string& path, const std::string& root = {});

// Turns the entries of case lists into cases. An entry is a path below a root, or the name of a case there.
class CaseFinder {
public:
    explicit CaseFinder(std::vector<std::string> roots);
    std::string name(const std::string& path) const { return case_name(path, roots_[0]); }
    TestCase find(const std::string& entry);
    // Every case below the roots. The first call walks them.
    const std::multimap<std::string, std::string>& paths_by_name();

private:
    std::vector<std::string> roots_;
    std::multimap<std::string, std::string> paths_by_name_;
};

// The entries of a case list and of the lists that it includes.
std::vector<std::string> read_case_list(const std::string& path);

// Drops repeats and shuffles, in a way that depends on the names alone. Two files with one name are an error.
void shuffle_cases(std::vector<TestCase>& cases);
// Drops the first `start` - 1 cases, then keeps every `fraction`th.
void keep_fraction(std::vector<TestCase>& cases, uint64_t fraction, uint64_t start);

// FNV-1a with a final mix. Shards and long log names depend on it, so it must not change.
uint64_t hash_case_name(const std::string& name);

} // namespace tepui::tools
