// The compiled variants of a file's program. They and their memory last for both passes over the commands.
#pragma once

#include <deque>

#include "driver/device.h"
#include "tools/shader_test/run.h"

namespace tepui::shader_test {

class Variants {
public:
    Variants(const File& file, const RunOptions& options);

    // Compiles the variant when it is first asked for.
    const driver::Program& get(const VariantKey& key);
    bool empty() const { return programs_.empty(); }

    driver::Device device;

private:
    const File& file_;
    const RunOptions& options_;
    std::vector<Module> modules_;
    std::deque<std::pair<VariantKey, driver::Program>> programs_;
};

} // namespace tepui::shader_test
