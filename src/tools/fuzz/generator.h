// Valid, terminating programs with defined results, each a whole .shader_test file made from a seed.
#pragma once

#include <span>

#include "compiler/stage.h"
#include "tools/fuzz/tree.h"

namespace tepui::fuzz {

struct Program {
    Node tree; // all but the probes
    uint32_t buffer_words = 0; // that the first probes read
    bool draws = false; // the other probes read the pixels

    // With no `expected` words, the probes expect zeros.
    std::string text(const Node& shrunk_tree, std::span<const uint32_t> expected = {}) const;
};

// `stage` does the work. Every invocation hashes its variables into four words, which a probe reads.
Program generate(uint64_t seed, Stage stage);

// Programs with subgroup operations need subgroups of 16 lanes or more. This one gives another result on smaller ones.
Program subgroup_size_probe();

} // namespace tepui::fuzz
