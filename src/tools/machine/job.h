// A recorded dispatch: code, memory and launch state, read from a JSON file.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/memory.h"

namespace tepui::tools {

// A value of the job's JSON. A missing member or a wrong type throws an error that names its path.
class JobValue {
public:
    struct Node;

    JobValue() = default;
    explicit JobValue(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

    bool has(const std::string& member) const;
    JobValue operator[](const std::string& member) const;
    std::vector<JobValue> items() const;

    bool is_null() const;
    bool boolean() const;
    uint32_t u32() const;
    uint64_t u64() const;
    std::vector<uint32_t> words() const;
    std::array<uint32_t, 3> xyz() const;
    std::string text() const;

    // Throws "PATH: complaint".
    [[noreturn]] void refuse(const std::string& complaint) const;

private:
    std::shared_ptr<const Node> node_;
};

struct Job {
    std::string target;
    // The whole file, and its "launch" member, which is the target's own.
    JobValue root;
    JobValue launch;
    std::array<uint32_t, 3> workgroups{};
    std::array<uint32_t, 3> local_size{};
    runtime::Memory memory;
    // Also mapped, read-only, at code_address.
    std::vector<uint8_t> code;
    uint64_t code_address = 0;

    // The region whose content is checked, and what it should hold.
    const runtime::Region* output = nullptr;
    std::vector<uint8_t> expected;
    bool compare_as_floats = false;
};

void load_job(const std::string& path, Job& job);

} // namespace tepui::tools
