// Reads deqp-runner's suite files.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "util/error.h"

namespace tepui::tools {

// A [[deqp]] or [[piglit]] table. As in deqp-runner, paths are relative to the working folder.
struct SuiteTable {
    Place place;
    std::string deqp;
    std::vector<std::string> caselists;
    std::vector<std::string> deqp_args;
    std::string renderer_check;
    std::string version_check;
    std::string piglit_folder;

    std::string prefix;
    std::string baseline;
    std::vector<std::string> skips;
    std::vector<std::string> flakes;
    std::vector<std::string> include;
    uint32_t fraction = 1;
    uint32_t fraction_start = 1;
    uint32_t tests_per_group = 0;
    double timeout = 0; // 0: not given
    std::vector<std::pair<std::string, std::string>> env;
};

std::vector<SuiteTable> read_suite(const std::string& path);

} // namespace tepui::tools
