// The passes of the V3D back end, in order. Stages are compiled from the last to the first, since each must store its
// outputs in the order in which the next one reads them.
#include "broadcom/compiler/backend.h"

#include <algorithm>

#include "broadcom/compiler/inputs.h"
#include "broadcom/compiler/ladder.h"
#include "broadcom/compiler/lower.h"
#include "broadcom/qpu/coding.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/form/validate.h"
#include "compiler/nir/lowering/lower_subgroups.h"
#include "compiler/nir/lowering/lower_types.h"
#include "compiler/nir/passes.h"

namespace tepui::v3d {
namespace {

nir::OpSet missing_operations(const qpu::Device& device) {
    using nir::Op;
    nir::OpSet ops{Op::fsub,
                   Op::fsign,
                   Op::ffract,
                   Op::ffma,
                   Op::fdiv,
                   Op::fmod,
                   Op::frem,
                   Op::flrp,
                   Op::fsqrt,
                   Op::fpow,
                   Op::fldexp,
                   Op::frexp_mantissa,
                   Op::frexp_exponent,
                   Op::fquantize16,
                   Op::iabs,
                   Op::isign,
                   Op::imul_high,
                   Op::umul_high,
                   Op::umul24,
                   Op::uadd_carry,
                   Op::usub_borrow,
                   Op::udiv,
                   Op::umod,
                   Op::idiv,
                   Op::irem,
                   Op::imod,
                   Op::bit_count,
                   Op::bit_reverse,
                   Op::find_lsb,
                   Op::ufind_msb,
                   Op::ifind_msb,
                   Op::bitfield_uextract,
                   Op::bitfield_iextract,
                   Op::bitfield_insert};
    if (!qpu::has_form(device, qpu::Unit::Mul, {qpu::Op::Fmov, {}, {{{{}, qpu::Unpack::Sat}}}}))
        ops.add(Op::fsat);
    return ops;
}

// A vector wraps round at the end of its 16-byte line.
bool is_legal_access(const nir::MemoryAccess& access) {
    const uint32_t align = std::min(access.align, 16U);
    return access.bit_size == 32 && access.align_offset % align + access.components * 4 <= align;
}

// The ALUs keep denormals, but applications expect an ldexp that underflows to give zero, as it does on other GPUs.
std::optional<nir::Value> flush_ldexp(nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
    if (instr.bit_size != 32)
        return std::nullopt;
    const nir::Value result = b.copy(instr, sources);
    return b.bcsel(b.ieq(b.iand(result, b.u32(0x7f800000)), b.u32(0)), b.iand(result, b.u32(0x80000000)), result);
}

// The GPU's addresses have 32 bits.
std::optional<nir::Value> narrow_address(nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
    std::vector<nir::Value> narrowed(sources.begin(), sources.end());
    narrowed[0] = b.unpack_64_low(narrowed[0]);
    return b.copy(instr, narrowed);
}

// A program must have an end even if no lane can get there. So a loop without a break gets one that is never taken.
class EndlessLoopOpener final : public nir::Rewriter {
public:
    static void open_loops(nir::Shader& shader) {
        if (!shader.ops.has(nir::Op::loop))
            return;
        std::vector<uint8_t> is_endless(shader.size());
        for (uint32_t index = 1; index < shader.size(); ++index) {
            if (shader[index].op == nir::Op::loop)
                is_endless[index] = 1;
            else if (shader[index].op == nir::Op::break_)
                is_endless[shader[index].partner()] = 0;
        }
        if (std::count(is_endless.begin(), is_endless.end(), 1) != 0)
            EndlessLoopOpener(shader, std::move(is_endless)).run();
    }

private:
    EndlessLoopOpener(nir::Shader& shader, std::vector<uint8_t> is_endless)
        : Rewriter(shader), is_endless_(std::move(is_endless)) {}

    bool visit_construct(nir::InstrId index, const nir::Instr&) override {
        if (is_endless_[index] == 0)
            return false;
        copy_construct(index);
        // Without a side effect, a loop that has an exit would be dead code.
        b.memory_barrier(0, nir::Scope::Subgroup);
        b.break_if(b.ieq(b.load_subgroup_size(), b.u32(0)));
        return true;
    }

    std::vector<uint8_t> is_endless_;
};

// What the rendering and the binning variant share.
void lower_stage(const Job& job, nir::Shader& shader) {
    EndlessLoopOpener::open_loops(shader);
    nir::merge_small_accesses(shader);
    nir::lower_small_accesses(shader, {nir::Op::load_uniform, nir::Op::load_ubo, nir::Op::load_constant});
    nir::lower_int64(shader);
    nir::lower_small_types(shader);
    nir::lower_instructions(shader, {nir::Op::load_global, nir::Op::store_global, nir::Op::atomic_global},
                            narrow_address);
    if (shader.stage() == Stage::Compute) {
        nir::lower_local_id_to_index(shader);
        // A lane that holds no invocation is not spilled, so it could lose what the others are to read from it.
        if (qpu::has_form(job.device, qpu::Unit::Add, {qpu::Op::Shuffle}) &&
            shader.interface.workgroup_invocations() % qpu::lane_count == 0)
            nir::lower_votes_to_ballots(shader);
        else
            nir::lower_subgroups_to_shared(shader, qpu::lane_count);
    } else {
        lower_io(shader, job.device, job.key);
    }
    lower_resources(shader, job.device);
    nir::lower_instructions(shader, {nir::Op::fldexp}, flush_ldexp);
    // Whichever pass copies the shader next expands these on the way.
    shader.form.lowered.add(missing_operations(job.device));
    nir::lower_variables_to_scratch(shader, [](const nir::Variable&) { return true; });
    nir::vectorize_memory(shader, is_legal_access);
    // Before outputs become stores to the VPM, which no load of an input may follow.
    nir::sink_instructions(shader);
}

CompiledShader finish_stage(const Job& job, nir::Shader& shader, Launch& launch, bool binning) {
    nir::lower_alu(shader, missing_operations(job.device));
    nir::reassociate(shader, {});
    nir::hoist_invariants(shader, register_budget(job.device, qpu::max_threads) * 2 / 3);
    nir::remove_dead_code(shader);
    if (job.options.validate)
        nir::validate(shader, "V3D's lowering");
    if (shader.stage() == Stage::Vertex)
        launch.vertex_inputs = lay_out_vertex_inputs(shader, job.device, launch.vertex_inputs);
    CompiledShader compiled = generate_code(job, shader, launch);
    compiled.binning = binning;
    compiled.statistics.shader_db_line = shader_db_line(compiled);
    return compiled;
}

// Compiles the stages before the rasteriser, from the last one back. The rendering variant leaves its inputs in
// `vertex_inputs` for the binning variant.
void compile_variant(const Job& job, std::span<const nir::Shader> stages, OutputRequest request,
                     VertexInputs& vertex_inputs, std::vector<CompiledShader>& out) {
    for (auto stage = stages.rbegin(); stage != stages.rend(); ++stage) {
        nir::Shader shader = *stage;
        Launch launch;
        if (shader.stage() == Stage::Geometry) {
            lower_geometry_outputs(shader, job.device, request, launch);
        } else {
            lower_vertex_outputs(shader, job.device, request, launch);
            launch.vertex_inputs = vertex_inputs;
        }
        out.push_back(finish_stage(job, shader, launch, request.binning));
        if (shader.stage() == Stage::Vertex)
            vertex_inputs = launch.vertex_inputs;
        request = {launch.geometry.inputs, false, request.binning};
    }
}

void compile_geometry_stages(const Job& job, std::span<const nir::Shader> stages, const std::vector<Slot>& stored,
                             OutputRequest rendering, std::vector<CompiledShader>& out) {
    const auto stores = [&](uint16_t place) { return std::count(stored.begin(), stored.end(), Slot{place}) != 0; };
    // Only a geometry shader's vertices have a header that holds the layer.
    if (stages.back().stage() == Stage::Vertex && stores(location::layer))
        fail(ErrorKind::Unsupported, "{} does not support gl_Layer in a vertex shader", job.device.name);
    rendering.has_point_size = job.key.points && stores(location::point_size);
    std::vector<Slot> extra;
    for (uint8_t axis = 0; job.key.position_as_varyings && axis < 4; ++axis)
        extra.push_back({location::position, axis});
    rendering.varyings.insert(rendering.varyings.end(), extra.begin(), extra.end());
    VertexInputs vertex_inputs;
    compile_variant(job, stages, rendering, vertex_inputs, out);
    compile_variant(job, stages, {extra, true, true, rendering.has_point_size}, vertex_inputs, out);
}

// A geometry shader settles which primitives reach the rasteriser, whatever the key says.
VariantKey with_rasterised_primitive(VariantKey key, std::span<const nir::Shader> stages) {
    for (const nir::Shader& shader : stages) {
        if (shader.stage() == Stage::Geometry) {
            key.points = shader.interface.geometry.output == Primitive::Points;
            key.lines = shader.interface.geometry.output == Primitive::Lines;
        }
    }
    return key;
}

class V3dBackend : public Backend {
public:
    explicit V3dBackend(const Chip& chip) : Backend(chip), device_(device_of(chip)) {}

    nir::Tuning tuning(Stage, const CompileOptions&) const override {
        nir::Tuning tuning;
        tuning.register_budget = register_budget(device_, device_.min_threads);
        // A branch takes four instructions, and a divergent one runs both arms anyway.
        tuning.flatten_cost = 32;
        return tuning;
    }

    std::vector<CompiledShader> compile(std::span<nir::Shader> stages, const VariantKey& key,
                                        const CompileOptions& options) const override {
        return compile_stages(device_, stages, key, options, ScheduleCallbacks(key));
    }

private:
    const qpu::Device& device_;
};

} // namespace

std::vector<CompiledShader> compile_stages(const qpu::Device& device, std::span<nir::Shader> stages,
                                           const VariantKey& key, const CompileOptions& options,
                                           const nir::ScheduleCallbacks& callbacks) {
    const VariantKey full_key = with_rasterised_primitive(key, stages);
    const Job job{device, full_key, options, callbacks};
    const bool ends_in_geometry = stages.back().stage() == Stage::Vertex || stages.back().stage() == Stage::Geometry;
    const std::span<nir::Shader> geometry = stages.first(stages.size() - (ends_in_geometry ? 0 : 1));
    OutputRequest request;
    if (!geometry.empty() && !ends_in_geometry) {
        lower_distances(geometry.back(), stages.back(), key.clip_planes);
        request.times_w = varyings_times_w(stages.back(), device);
    }
    const std::vector<Slot> stored = geometry.empty() ? std::vector<Slot>() : stored_outputs(geometry.back());
    for (nir::Shader& shader : stages)
        lower_stage(job, shader);

    std::vector<CompiledShader> shaders;
    if (ends_in_geometry) {
        std::copy_if(stored.begin(), stored.end(), std::back_inserter(request.varyings),
                     [](Slot slot) { return slot.location < location::first_builtin; });
    } else {
        Launch launch;
        shaders.push_back(finish_stage(job, stages.back(), launch, false));
        for (const Varying& varying : launch.fragment.varyings)
            request.varyings.push_back(varying.slot);
    }
    if (!geometry.empty())
        compile_geometry_stages(job, geometry, stored, std::move(request), shaders);
    std::stable_sort(shaders.begin(), shaders.end(),
                     [](const CompiledShader& a, const CompiledShader& b) { return precedes(a.stage, b.stage); });
    return shaders;
}

std::unique_ptr<Backend> make_backend(const Chip& chip) {
    return std::make_unique<V3dBackend>(chip);
}

} // namespace tepui::v3d
