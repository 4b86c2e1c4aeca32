// The shaders are turned into SPIR-V once, and the back end runs once for each distinct variant.
#include "tools/shader_test/variants.h"

#include "api/compile.h"
#include "api/container.h"
#include "compiler/glsl/offered_extensions.h"
#include "tools/shader_test/requirements.h"
#include "util/error.h"

namespace tepui::shader_test {

Variants::Variants(const File& file, const RunOptions& options) : file_(file), options_(options) {
    device.counters.step_limit = options.step_limit;
    device.counters.trap_undefined = options.trap_undefined;
    device.renderer = options.renderer;
}

const LinkedProgram& Variants::linked() {
    if (!linked_ && !options_.modules.empty())
        linked_ = LinkedProgram{{options_.modules.begin(), options_.modules.end()}};
    if (!linked_) {
        const Backend* backend = backend_named(options_.target);
        const FeatureSet features = backend != nullptr ? backend->chip().compiles : FeatureSet::all();
        linked_ = link_program(file_, {.hidden_extensions = glsl::extensions_beyond(features)});
    }
    return *linked_;
}

driver::Program Variants::compile(const Variant& variant) {
    std::vector<Module> modules = linked().modules;
    const auto is_fixed = [&](Stage stage) {
        return options_.modules.empty() && !file_.has_stage(stage) && !file_.has_stage(Stage::Compute);
    };
    if (is_fixed(Stage::Vertex)) {
        if (!fixed_vertex_)
            fixed_vertex_ = fixed_vertex_stage(file_);
        modules.insert(modules.begin(), *fixed_vertex_);
    }
    if (is_fixed(Stage::Fragment))
        modules.push_back(fixed_fragment_stage(file_, variant.texturing));
    for (uint32_t axis = 0; axis < 3 && variant.group_size; ++axis)
        modules.back().specializations.push_back({.id = axis, .bits = (*variant.group_size)[axis]});
    return {options_.target, modules, variant.key, options_.compile};
}

const driver::Program& Variants::get(const Variant& variant) {
    for (const auto& [known, program] : programs_)
        if (known == variant)
            return program;
    try {
        return programs_.emplace_back(variant, compile(variant)).second;
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::Limit && (options_.skip_limits || may_lack_a_limit(file_, options_.target)))
            throw Error(ErrorKind::Unsupported, error.what(), error.place());
        throw;
    }
}

void Variants::reload_from_binaries() {
    if (backend_named(options_.target) == nullptr)
        return;
    std::deque<std::pair<Variant, driver::Program>> reloaded;
    for (const auto& [variant, program] : programs_)
        reloaded.emplace_back(variant, driver::Program(from_container(to_container(program.pipeline()), file_.path)));
    programs_ = std::move(reloaded);
}

} // namespace tepui::shader_test
