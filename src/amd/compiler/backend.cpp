// The RDNA back end under tepui's own binding ABI: its passes on nir, in the order in which they run. generate.cpp has
// those that follow.
#include "amd/compiler/backend.h"

#include <algorithm>
#include <utility>

#include "amd/compiler/abi/lower_abi.h"
#include "amd/compiler/abi/ngg_streamout.h"
#include "amd/compiler/float_mode.h"
#include "amd/compiler/generate.h"
#include "amd/compiler/lower.h"
#include "amd/compiler/statistics.h"
#include "compiler/codegen/mir_passes.h"
#include "compiler/link/check_limits.h"
#include "compiler/nir/form/validate.h"
#include "compiler/nir/pass_runner.h"
#include "util/archive.h"

namespace tepui::rdna {
namespace {

// A mask of the transform feedback buffers that the stage writes.
uint8_t captured_buffers(const Interface& interface) {
    uint8_t buffers = 0;
    for (const FeedbackOutput& output : interface.feedback.outputs)
        buffers |= 1 << output.buffer;
    return buffers;
}

// Compiles the stages of one pipeline, into as many programs as the hardware has stages for them.
class PipelineCompiler {
public:
    PipelineCompiler(const Chip& chip, std::span<nir::Shader> stages, const VariantKey& key,
                     const CompileOptions& options)
        : chip_(chip), stages_(stages), key_(key), options_(options) {}

    std::vector<CompiledShader> run() {
        if (nir::Shader* const compute = find(Stage::Compute)) {
            ShaderLaunch launch = begin_launch(*compute);
            compile_program({compute, 1}, compute->interface, launch);
        }
        nir::Shader* vertex = find(Stage::Vertex);
        if (const nir::Shader* const control = find(Stage::TessControl))
            compile_hull(std::exchange(vertex, nullptr), *control);
        // The vertex shader of a pipeline that lacks its control shader feeds nothing.
        if (nir::Shader* const evaluation = find(Stage::TessEvaluation)) {
            if (vertex)
                compile_vertices(*vertex);
            vertex = evaluation;
        }
        if (const nir::Shader* const geometry = find(Stage::Geometry))
            compile_geometry(vertex, *geometry);
        else if (vertex)
            compile_vertices(*vertex);
        if (nir::Shader* const fragment = find(Stage::Fragment))
            compile_fragment(*fragment);
        return std::move(shaders_);
    }

private:
    nir::Shader* find(Stage stage) const {
        const auto found = std::ranges::find(stages_, stage, &nir::Shader::stage);
        return found != stages_.end() ? &*found : nullptr;
    }

    // `first` is the stage that the program starts with.
    ShaderLaunch begin_launch(const nir::Shader& first, HardwareStage stage = HardwareStage::Primitive) const {
        const bool is_chosen = options_.wave_size != 0 && stage != HardwareStage::LegacyGeometry;
        return {.generation = generation_of(chip_.generation),
                .wave_size = is_chosen ? options_.wave_size : chip_.features.subgroup_size,
                .lds_bytes = first.interface.shared_bytes,
                .float_mode = float_mode_for(first.interface.float_controls).bits,
                .hardware_stage = stage,
                .instance_attributes = first.stage() == Stage::Vertex ? key_.instance_attributes : 0,
                .evaluates = first.stage() == Stage::TessEvaluation};
    }

    const GenerationTraits& traits() const { return rdna::traits(generation_of(chip_.generation)); }

    void show(std::span<const nir::Shader> parts, const char* pass) const {
        for (const nir::Shader& part : parts)
            nir::Passes(options_, part).after(pass);
    }

    void prepare_evaluation(nir::Shader* shader, const ShaderLaunch& launch) const {
        if (launch.evaluates)
            nir::Passes(options_, *shader).run("read-patches", read_patches, *shader, launch.hardware_stage);
    }

    // The locations below this are exported. Any others are only captured.
    uint32_t rasterized_locations() const {
        const nir::Shader* const fragment = find(Stage::Fragment);
        return fragment ? link::locations_spanned(fragment->interface.inputs) : chip_.limits.varying_components / 4;
    }

    void compile_hull(const nir::Shader* vertex, const nir::Shader& control) {
        const nir::Shader* const evaluation = find(Stage::TessEvaluation);
        ShaderLaunch launch = begin_launch(vertex ? *vertex : control, HardwareStage::Hull);
        Parts parts = merge_tessellation(vertex, control, evaluation ? &evaluation->interface : nullptr, chip_, launch);
        show(parts, "merge-tessellation");
        compile_program(parts, control.interface, launch);
    }

    // A vertex or evaluation shader that feeds the rasteriser. It passes the primitive's id on, whereas a geometry
    // shader's is an ordinary varying.
    void compile_vertices(nir::Shader& shader) {
        const uint8_t buffers = captured_buffers(shader.interface);
        const bool is_legacy = buffers != 0 && traits().has_legacy_stages;
        last_ = begin_launch(shader, is_legacy ? HardwareStage::LegacyVertex : HardwareStage::Primitive);
        last_.max_vertices = last_.max_primitives = last_.wave_size;
        last_.streamout_buffers = buffers;
        const nir::Shader* const fragment = find(Stage::Fragment);
        last_.exports_primitive_id =
            fragment && std::ranges::any_of(fragment->instrs, [](const nir::Instr& instr) {
                return instr.op == nir::Op::load_varying && instr.location() == location::primitive_id;
            });
        prepare_evaluation(&shader, last_);
        if (is_legacy)
            nir::Passes(options_, shader).run("add-streamout", add_streamout, shader, rasterized_locations());
        if (!traits().has_attribute_ring)
            return compile_program({&shader, 1}, shader.interface, last_);
        Parts parts;
        if (buffers != 0) {
            last_.counted_streams = 1;
            parts.push_back(capture_vertices(shader, last_));
            show(parts, "add-streamout");
        }
        route_attributes(shader);
        if (last_.exports_primitive_id) {
            nir::Builder b(parts.emplace_back(empty_part(shader)));
            store_attribute(b, last_.parameters, b.load_vector_argument(1, 32, primitive_vgpr::primitive_id, 0));
        }
        parts.push_back(std::move(shader));
        compile_program(parts, parts.back().interface, last_);
        shader = std::move(parts.back());
    }

    void route_attributes(nir::Shader& last) {
        nir::Passes(options_, last).run("store-attributes", store_attributes, last, rasterized_locations(), last_);
    }

    void compile_geometry(nir::Shader* before, const nir::Shader& geometry) {
        const uint8_t buffers = captured_buffers(geometry.interface);
        const bool has_streamout = buffers != 0 || geometry.interface.geometry.streams > 1;
        const bool is_legacy = has_streamout && traits().has_legacy_stages;
        last_ = begin_launch(before ? *before : geometry,
                             is_legacy ? HardwareStage::LegacyGeometry : HardwareStage::Primitive);
        last_.first_vertex_provokes = key_.first_vertex_provokes;
        if (has_streamout && !is_legacy) {
            last_.counted_streams = geometry.interface.geometry.streams | 1;
            last_.streamout_buffers = buffers;
        }
        prepare_evaluation(before, last_);
        Parts parts = (is_legacy ? merge_legacy_geometry : merge_geometry)(before, geometry, chip_, last_);
        show(parts, "merge-geometry");
        if (traits().has_attribute_ring)
            route_attributes(parts.back());
        compile_program(parts, geometry.interface, last_);
        if (!is_legacy)
            return;
        last_ = begin_launch(geometry, HardwareStage::LegacyVertex);
        last_.streamout_buffers = buffers;
        parts = make_copy_shader(geometry, rasterized_locations());
        show(parts, "make-copy-shader");
        compile_program(parts, geometry.interface, last_);
    }

    void compile_fragment(nir::Shader& fragment) {
        ShaderLaunch launch = begin_launch(fragment, last_.hardware_stage);
        launch.parameters = last_.parameters;
        launch.per_sample = fragment.interface.fragment.per_sample;
        compile_program({&fragment, 1}, fragment.interface, launch);
    }

    // `interface` is that of the program's last stage.
    void compile_program(std::span<nir::Shader> parts, const Interface& interface, ShaderLaunch& launch) {
        CompiledShader& shader = shaders_.emplace_back(CompiledShader{.stage = interface.stage});
        const Occupancy occupancy(chip_, interface.stage, launch.wave_size, group_threads(interface, launch));
        for (nir::Shader& part : parts) {
            lower_resources(part, key_, options_, {.generation = launch.generation});
            const ScheduleMode mode =
                nir::Passes(options_, part).run("order-for-pressure", order_for_pressure, part, occupancy, options_);
            shader.statistics.schedule_mode = std::max(shader.statistics.schedule_mode, mode);
        }
        // Lowering may have found that nothing reads the shared memory.
        if (interface.stage == Stage::Compute)
            launch.lds_bytes = parts[0].interface.shared_bytes;
        Arguments arguments = lower_abi(parts, chip_, key_, launch);
        // As in RADV, quad operations ask for full quads. A vote among a quad is a reduction by now.
        arguments.keeps_helpers =
            interface.stage == Stage::Fragment &&
            std::ranges::count(parts.back().features, ShaderFeature::SubgroupQuad, &FeatureUse::feature) != 0;
        show(parts, "lower-abi");
        std::optional<nir::Shader> joined;
        if (precedes(interface.stage, Stage::Fragment)) {
            joined = join_parts(parts, launch);
            show({&*joined, 1}, "join-parts");
        }
        const nir::Shader& program = joined ? *joined : parts.back();
        if (options_.validate)
            nir::validate(program, "lower-abi");

        const Generated generated = generate_code(program, arguments, occupancy, options_, launch, shader);
        count_statistics(generated.code, launch, occupancy, generated.selection, generated.allocation,
                         shader.statistics);
        if (Explanation* const explanation = codegen::explanation_of(shader, options_)) {
            explanation->occupancy = explain_occupancy(occupancy, launch, generated.budget);
            explanation->code = explain_code(shader, launch);
        }
        shader.launch = to_archive(launch);
    }

    const Chip& chip_;
    std::span<nir::Shader> stages_;
    const VariantKey& key_;
    const CompileOptions& options_;
    std::vector<CompiledShader> shaders_;
    ShaderLaunch last_; // of the program before the rasteriser
};

class RdnaBackend : public Backend {
public:
    using Backend::Backend;

    nir::Tuning tuning(Stage, const CompileOptions&) const override { return rdna_tuning; }

    std::vector<CompiledShader> compile(std::span<nir::Shader> stages, const VariantKey& key,
                                        const CompileOptions& options) const override {
        return PipelineCompiler(chip(), stages, key, options).run();
    }
};

} // namespace

std::unique_ptr<Backend> make_backend(const Chip& chip) {
    return std::make_unique<RdnaBackend>(chip);
}

} // namespace tepui::rdna
