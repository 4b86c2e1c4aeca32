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

// What programs are to do without, for a driver that lacks it or promises no result for it.
struct Omissions {
    bool nans = false; // with infinities and signed zeros
    bool readonly_aliases = false;
    bool sized_types = false; // of 8, 16 and 64 bits
    bool doubles = false;
    bool wide_atomics = false; // on floats and on 64-bit integers
    bool int64_atomics = false; // only the latter
    bool subgroups = false;
    bool multisampling = false;
    bool es = false;
    bool resources = false; // the textures, images and aliased buffers that a seed adds
    bool size = false; // the long programs with many variables, on which some compilers take seconds
};

// From names with commas between them, such as "nans,sized-types". Throws a usage Error for any other name.
Omissions parse_omissions(std::string_view names);
std::string omission_names();

// `stage` does the work. Every invocation hashes its variables into four words, which a probe reads.
Program generate(uint64_t seed, Stage stage, const Omissions& without = {});

// Programs with subgroup operations need subgroups of 16 lanes or more. This one gives another result on smaller ones.
Program subgroup_size_probe();

} // namespace tepui::fuzz
