// The compiled variants of a file's program. They and their memory last for both passes over the commands.
#pragma once

#include <deque>

#include "driver/device.h"
#include "tools/shader_test/modules.h"
#include "tools/shader_test/run.h"

namespace tepui::shader_test {

// All the state that the code depends on.
struct Variant {
    VariantKey key;
    std::optional<std::array<uint32_t, 3>> group_size; // if the dispatch gives it
    FixedTexturing texturing;

    bool operator==(const Variant&) const = default;
};

class Variants {
public:
    Variants(const File& file, const RunOptions& options);

    // Each does its work when it is first asked for.
    const LinkedProgram& linked();
    const driver::Program& get(const Variant& variant);
    bool empty() const { return programs_.empty(); }
    // Replaces the code that has been compiled for a chip with what comes back from a container.
    void reload_from_binaries();

    driver::Device device;

private:
    driver::Program compile(const Variant& variant);

    const File& file_;
    const RunOptions& options_;
    std::optional<LinkedProgram> linked_;
    std::optional<Module> fixed_vertex_;
    std::deque<std::pair<Variant, driver::Program>> programs_;
};

} // namespace tepui::shader_test
