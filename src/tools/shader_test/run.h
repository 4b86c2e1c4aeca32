// Runs a .shader_test file on a target.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/options.h"
#include "runtime/counters.h"
#include "tools/shader_test/file.h"

namespace tepui::driver {
class OutsideRenderer;
}

namespace tepui::shader_test {

// Warn: only a `probe warn` failed.
enum class Outcome : uint8_t { Pass, Fail, Skip, Warn };

struct RunOptions {
    std::string target; // or "nir"
    CompileOptions compile;
    // Shade every covered pixel, also those that no probe reads and those that must equal their neighbours.
    bool shade_all = false;
    // A program that is past one of the compiler's or the target's limits is a Skip.
    bool skip_limits = false;
    // Return the image of a case that passes too.
    bool keep_image = false;
    // Probes of pixels and storage buffers check nothing, and add what they read to RunResult::recorded.
    bool record = false;
    uint64_t step_limit = runtime::default_step_limit;
    bool trap_undefined = true; // see runtime::Counters
    driver::OutsideRenderer* renderer = nullptr;
    // The file's shaders as compile_modules() gives them, for a caller that runs one file many times.
    std::span<const Module> modules;
};

struct RunResult {
    Outcome outcome = Outcome::Pass;
    std::string message; // one line that says why, unless it passed
    std::string log; // every failure, in full
    // The framebuffer that probes read, wholly shaded, as it was at the first failure. Empty if nothing ran.
    uint32_t width = 0;
    uint32_t height = 0;
    std::vector<uint8_t> rgba8; // row 0 is the bottom one
    std::vector<uint32_t> recorded; // a buffer's words, and four for a probe's first pixel
};

// ErrorKind::Unsupported becomes Skip, and every other Error becomes Fail.
RunResult run(const File& file, const RunOptions& options);
RunResult run(const std::string& path, const RunOptions& options);

} // namespace tepui::shader_test
