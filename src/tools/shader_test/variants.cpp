// GLSL is turned into SPIR-V once, and the back end runs once for each distinct key.
#include "tools/shader_test/variants.h"

#include "tools/shader_test/requirements.h"
#include "util/error.h"

namespace tepui::shader_test {

Variants::Variants(const File& file, const RunOptions& options)
    : file_(file), options_(options), modules_(options.modules.begin(), options.modules.end()) {
    device.counters.step_limit = options.step_limit;
    device.counters.trap_undefined = options.trap_undefined;
    device.renderer = options.renderer;
}

const driver::Program& Variants::get(const VariantKey& key) {
    for (const auto& [known, program] : programs_)
        if (known == key)
            return program;
    try {
        if (modules_.empty())
            modules_ = compile_complete_program(file_);
        return programs_.emplace_back(key, driver::Program(options_.target, modules_, key, options_.compile)).second;
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::Limit && (options_.skip_limits || requires_a_limit(file_)))
            throw Error(ErrorKind::Unsupported, error.what(), error.place());
        throw;
    }
}

} // namespace tepui::shader_test
