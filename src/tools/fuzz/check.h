// Compares a target with the reference on generated programs.
#pragma once

#include "tools/fuzz/generator.h"
#include "tools/shader_test/run.h"

namespace tepui::fuzz {

// A program with the results of the reference, which is the interpreter on the unoptimised program.
// All targets share one, so that glslang and the reference run once.
struct Sample {
    Sample(const Program& program, const Node& tree);

    std::string text; // a self-checking .shader_test file
    shader_test::File file;
    std::vector<Module> modules;
    std::string reference_failure; // empty unless the reference itself refused the program or faulted
};

// Runs a sample on what is being tested.
using Subject = std::function<shader_test::RunResult(const Sample&)>;
Subject target_subject(const shader_test::RunOptions& options);

struct Finding {
    std::string message; // empty if the target agrees
    bool in_reference = false;
    bool unsupported = false; // the target lacks a feature that the program uses
    std::string file_text;
};

Finding check(const Sample& sample, const Subject& subject);

// The same finding on as small a program as `max_attempts` tries reach. `improved` is called for each smaller one.
Finding shrink_finding(const Program& program, const Subject& subject, unsigned max_attempts,
                       const std::function<void(const Finding&)>& improved);

} // namespace tepui::fuzz
