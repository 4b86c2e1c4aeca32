// The files that record a whole run: results.csv, failures.csv, JUnit, and the baselines that it rewrites.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tools/test/runner.h"

namespace tepui::tools {

// The paths of results.csv and failures.csv.
std::array<std::string, 2> result_files(const std::string& output);

void write_result_files(const std::string& output, const std::vector<CaseResult>& results);

// Makes each group's baseline expect what its cases gave. Entries of flaky cases and of cases that did not run stay.
void update_baselines(const std::vector<CaseGroup>& groups, const std::vector<CaseResult>& results);

// With each failure's `message`. A `limit` of 0 is none.
std::string junit_xml(const std::string& suite, const std::vector<CaseResult>& results, size_t limit = 0);

// As XML character data or an attribute's value. What XML cannot hold becomes U+FFFD.
std::string xml_text(std::string_view text);

} // namespace tepui::tools
