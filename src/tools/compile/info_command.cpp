// `tepui info`: what a shader declares and binds, and which targets take it.
#include <memory>

#include <nlohmann/json.hpp>

#include "api/compile.h"
#include "api/devices.h"
#include "compiler/nir/form/evaluate.h"
#include "compiler/spirv/read.h"
#include "tools/cli/compile_arguments.h"
#include "tools/commands.h"
#include "tools/compile/pipelines.h"
#include "util/bits.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

using InfoJson = nlohmann::ordered_json;

std::string default_value(const spirv::SpecConstantInfo& constant) {
    switch (constant.type) {
    case BaseType::Bool: return constant.default_bits != 0 ? "true" : "false";
    case BaseType::Int: return std::to_string(sign_extend(constant.default_bits, constant.bit_size));
    case BaseType::Uint: return std::to_string(constant.default_bits);
    case BaseType::Float: break;
    }
    return fmt::format("{:.9g}", constant.bit_size == 64
                                     ? std::bit_cast<double>(constant.default_bits)
                                     : nir::float_from_bits(constant.default_bits, constant.bit_size));
}

// Only what this module states: the other tessellation stage may state the rest.
InfoJson describe_tessellation(const TessellationInfo& patch) {
    constexpr const char* domains[] = {"isolines", "triangles", "quads"};
    constexpr const char* spacings[] = {"equal_spacing", "fractional_odd_spacing", "fractional_even_spacing"};
    InfoJson modes = InfoJson::array();
    if (patch.output_vertices != 0)
        modes.push_back(fmt::format("vertices = {}", patch.output_vertices));
    if (patch.has_domain)
        modes.push_back(domains[unsigned(patch.mode.domain)]);
    if (patch.has_spacing)
        modes.push_back(spacings[unsigned(patch.mode.spacing)]);
    if (patch.has_order)
        modes.push_back(patch.mode.clockwise ? "cw" : "ccw");
    if (patch.mode.point_mode)
        modes.push_back("point_mode");
    return modes;
}

void describe_interface(const Interface& interface, InfoJson& entry) {
    constexpr const char* kinds[] = {"uniform buffer", "storage buffer", "atomic counters", "sampled image",
                                     "texture",        "sampler",        "storage image",   "input attachment"};
    if (interface.stage == Stage::Compute) {
        entry["workgroup_size"] = interface.workgroup_size;
        entry["shared_bytes"] = interface.shared_bytes;
    }
    if (is_tessellation(interface.stage))
        entry["tessellation"] = describe_tessellation(interface.tessellation);
    for (const FeedbackOutput& output : interface.feedback.outputs)
        entry["feedback"].push_back({{"buffer", output.buffer},
                                     {"offset", output.offset},
                                     {"bytes", 4 * output.components},
                                     {"stride", interface.feedback.strides[output.buffer]},
                                     {"stream", output.stream},
                                     {"name", output.name}});
    entry["uniform_bytes"] = interface.uniform_bytes;
    for (const Resource& resource : interface.resources)
        entry["bindings"].push_back({{"set", resource.set},
                                     {"binding", resource.binding},
                                     {"kind", kinds[unsigned(resource.kind)]},
                                     {"count", resource.array_size},
                                     {"name", resource.name}});
}

InfoJson describe_module(const Module& module) {
    const spirv::ModuleInfo declared = spirv::inspect(module);
    InfoJson entry = {
        {"file", module.path},
        {"stage", stage_name(spirv::stage_of(module))},
        {"spirv", fmt::format("{}.{}", get_field(declared.version, 16, 8), get_field(declared.version, 8, 8))},
        {"capabilities", declared.capabilities},
        {"features", InfoJson::array()},
        {"extensions", declared.extensions},
        {"spec_constants", InfoJson::array()},
        {"bindings", InfoJson::array()}};
    for (unsigned i = 0; i < feature_count; ++i)
        if (std::ranges::count(declared.features, ShaderFeature(i)) != 0)
            entry["features"].push_back(feature_name(ShaderFeature(i)));
    for (const spirv::SpecConstantInfo& constant : declared.spec_constants) {
        const std::string type = constant.type == BaseType::Bool
                                     ? "bool"
                                     : fmt::format("{:c}{}", "fiu"[unsigned(constant.type)], constant.bit_size);
        entry["spec_constants"].push_back(
            {{"id", constant.id}, {"name", constant.name}, {"type", type}, {"default", default_value(constant)}});
    }
    try {
        describe_interface(spirv::read(module).interface, entry);
    } catch (const Error& error) {
        entry["error"] = error.what();
    }
    return entry;
}

InfoJson try_target(const Backend& backend, const PipelineSource& source, const CompileOptions& options) {
    InfoJson entry = {{"target", backend.name()}, {"compiles", false}, {"messages", InfoJson::array()}};
    const auto try_it = [&] {
        const CompiledPipeline pipeline = compile(backend, source.modules, source.key, options);
        entry["compiles"] = true;
        for (const Module& module : source.modules)
            for (const std::string& warning :
                 device_warnings(backend.chip(), module, *pipeline.interface(spirv::stage_of(module))))
                entry["messages"].push_back(warning);
    };
    for_file(source.files.front(), try_it, [&](const Error& error) { entry["messages"].push_back(error.what()); });
    return entry;
}

std::string plain(const InfoJson& value, const char* separator = " ") {
    if (!value.is_array())
        return value.is_string() ? value.get<std::string>() : value.dump();
    std::vector<std::string> parts;
    for (const InfoJson& element : value)
        parts.push_back(plain(element));
    return join(parts, separator);
}

void print_row(const std::string& label, const std::string& text) {
    if (!text.empty())
        print_out("  {:15} {}\n", label, trim(text));
}

void print_module(const InfoJson& module) {
    print_out("{}: {} shader, SPIR-V {}\n", plain(module["file"]), plain(module["stage"]), plain(module["spirv"]));
    print_row("capabilities", plain(module["capabilities"]));
    print_row("extensions", plain(module["extensions"]));
    if (module.contains("workgroup_size"))
        print_row("workgroup",
                  plain(module["workgroup_size"], " x ") + ", " + plain(module["shared_bytes"]) + " shared bytes");
    print_row("tessellation", plain(module.value("tessellation", InfoJson::array()), ", "));
    for (const InfoJson& output : module.value("feedback", InfoJson::array()))
        print_row("feedback " + plain(output["buffer"]), plain(output["bytes"]) + " bytes at " +
                                                             plain(output["offset"]) + " of " +
                                                             plain(output["stride"]) + "  " + plain(output["name"]));
    if (module.value("uniform_bytes", 0) != 0)
        print_row("push constants", plain(module["uniform_bytes"]) + " bytes");
    for (const InfoJson& constant : module["spec_constants"])
        print_row("spec " + plain(constant["id"]),
                  plain(constant["type"]) + " = " + plain(constant["default"]) + "  " + plain(constant["name"]));
    for (const InfoJson& binding : module["bindings"])
        print_row("binding " + plain(binding["set"]) + "." + plain(binding["binding"]),
                  plain(binding["kind"]) + (binding["count"] != 1 ? "[" + plain(binding["count"]) + "]" : "") + "  " +
                      plain(binding["name"]));
    print_row("refused", module.value("error", ""));
}

void print_pipeline(const InfoJson& pipeline) {
    for (const InfoJson& module : pipeline["modules"])
        print_module(module);
    for (const InfoJson& target : pipeline["targets"])
        print_row(plain(target["target"]), (target["compiles"] == false  ? "refused: "
                                            : target["messages"].empty() ? "compiles"
                                                                         : "compiles, but ") +
                                               plain(target["messages"], "; "));
}

struct InfoJob {
    int run() const {
        InfoJson document = {{"version", 1}, {"pipelines", InfoJson::array()}};
        bool failed = false;
        const auto report = [&](const Error& error) {
            if (error.kind() == ErrorKind::Usage)
                throw error;
            print_to(stderr, "{}\n", error.describe());
            failed = true;
        };
        for (PipelineSource& source : load_pipelines(paths, sources, report)) {
            InfoJson pipeline = {{"modules", InfoJson::array()}, {"targets", InfoJson::array()}};
            const auto describe = [&] {
                sources.specialize(source.modules);
                for (const Module& module : source.modules) {
                    pipeline["modules"].push_back(describe_module(module));
                    failed = failed || pipeline["modules"].back().contains("error");
                }
            };
            for_file(source.files.front(), describe, report);
            if (pipeline["modules"].size() != source.modules.size())
                continue;
            for (const Backend* backend : backends()) {
                if (!passes.print_after.empty())
                    print_to(stderr, "=== {}\n", backend->name());
                pipeline["targets"].push_back(try_target(*backend, source, passes.options()));
            }
            if (!json)
                print_pipeline(pipeline);
            document["pipelines"].push_back(std::move(pipeline));
        }
        if (json)
            print_out("{}\n", document.dump(2, ' ', false, InfoJson::error_handler_t::replace));
        return failed ? exit_failure : exit_success;
    }

    std::vector<std::string> paths;
    SourceArguments sources;
    CompileArguments passes; // only --print-after
    bool json = false;
};

} // namespace

void add_info_command(Command& program) {
    Command command = program.subcommand("info", "Print what shaders declare and bind, and which targets take them");
    const auto job = std::make_shared<InfoJob>();
    command.option("files", job->paths, "SPIR-V, GLSL or .shader_test files, or folders of them")
        .required()
        .value_name("FILE");
    job->sources.declare(command);
    job->passes.declare_print_after(command);
    command.flag("--json", job->json, "Print JSON");
    command.action([job] { return job->run(); });
}

} // namespace tepui::tools
