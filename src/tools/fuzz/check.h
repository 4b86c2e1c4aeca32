// Compares a target with the reference on generated programs.
#pragma once

#include "driver/shader_test/run.h"
#include "tools/fuzz/generator.h"

namespace tepui::fuzz {

// Runs the text of a .shader_test file on what is being tested.
using Subject = std::function<shader_test::RunResult(const std::string& text)>;
Subject target_subject(const shader_test::RunOptions& options);

struct Finding {
    std::string message; // empty if the target agrees
    bool in_reference = false; // the reference itself refused the program or faulted
    bool unsupported = false; // the target lacks a feature that the program uses
    std::string file_text; // a self-checking .shader_test file
};

// The reference is the interpreter on the unoptimised program.
Finding check(const Program& program, const Node& tree, const Subject& subject);

// The same finding on as small a program as `max_attempts` tries reach. `improved` is called for each smaller one.
Finding shrink_finding(const Program& program, const Subject& subject, unsigned max_attempts,
                       const std::function<void(const Finding&)>& improved);

} // namespace tepui::fuzz
