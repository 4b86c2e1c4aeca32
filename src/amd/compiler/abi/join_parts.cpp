// Puts the parts of a program under their lane masks, with the barriers and the messages between them. A part is
// copied without simplification, which keeps the order that nir's scheduler gave it.
#include <algorithm>
#include <utility>

#include "amd/compiler/abi/driver_values.h"
#include "amd/compiler/abi/merged_stages.h"
#include "amd/compiler/float_mode.h"
#include "amd/compiler/lower.h"

namespace tepui::rdna {
namespace {

using nir::Value;
using NirOp = nir::Op;

Value scalar_field(nir::Builder& b, unsigned sgpr_number, unsigned first_bit, unsigned width) {
    return bit_field_of(b, b.load_scalar_argument(1, 32, sgpr_number), first_bit, width);
}

bool stores_to_memory(const nir::Shader& part) {
    return std::ranges::any_of(part.instrs, [](const nir::Instr& instr) {
        return instr.has(nir::trait::writes) &&
               (instr.info().memory == nir::Memory::Buffer || instr.info().memory == nir::Memory::Image);
    });
}

class ProgramBuilder {
public:
    ProgramBuilder(nir::Shader& program, const ShaderLaunch& launch)
        : program_(program), launch_(launch), b(program), mode_{launch.float_mode} {}

    // A subgroup is one wave, and its primitives pass through unchanged.
    void pass_through(std::span<const nir::Shader> parts, const nir::Shader* capture) {
        const Value vertices = scalar_field(b, merged_sgpr::wave_info, 0, 8);
        request_export_space(vertices, scalar_field(b, merged_sgpr::wave_info, 8, 8));
        b.begin_if(lanes_with_primitives());
        if (parts.size() > 1) {
            add(parts[0]);
            b.memory_barrier(finished_stores, nir::Scope::Device);
        }
        b.export_channels(b.load_vector_argument(1, 32, primitive_vgpr::primitive), {}, {}, {}, PrimitiveTarget,
                          ExportDone);
        if (launch_.exports_primitive_id && parts.size() == 1)
            b.export_channels(b.load_vector_argument(1, 32, primitive_vgpr::primitive_id), {}, {}, {},
                              Param0 + launch_.parameters, 0);
        b.end_if();
        must_finish_stores_ = (launch_.parameters == 0 || has_attribute_ring()) && stores_to_memory(parts.back());
        add_for(lanes_with_vertices(), parts.back());
        if (capture != nullptr)
            add(*capture);
    }

    // The parts hand their results on through LDS, so the subgroup's waves meet at a barrier between them.
    void run_geometry(std::span<const nir::Shader> parts, const nir::Shader* capture) {
        add(parts[ClearPart]);
        add_for(lanes_with_vertices(), parts[VertexPart]);
        meet();
        add_for(lanes_with_primitives(), parts[GeometryMainPart]);
        // This comes before the barrier, since another wave may export.
        if (launch_.parameters == 0 && std::ranges::any_of(parts, stores_to_memory))
            b.memory_barrier(finished_stores, nir::Scope::Device);
        meet();
        if (capture != nullptr) {
            add(*capture);
            b.memory_barrier(finished_stores, nir::Scope::Device);
            meet();
        }
        const Value vertices = b.read_first_lane(1, 32, b.load_shared(1, 32, b.u32(vertex_counter_address)));
        // With no vertex there may be no primitive either, not even a null one.
        const Value has_any = b.umin(vertices, b.u32(1)), each = b.imul(has_any, b.u32(launch_.amplification));
        const Value primitives = b.imul(each, scalar_field(b, merged_sgpr::subgroup_info, 22, 9));
        const Value wave = primitive_wave_index(b);
        b.begin_if(b.ieq(wave, b.u32(0)));
        request_export_space(vertices, primitives);
        b.end_if();
        const Value thread = primitive_thread_index(b, launch_.wave_size);
        add_for(b.ult(thread, primitives), parts[PrimitiveExportPart]);
        must_finish_stores_ = has_attribute_ring() && launch_.parameters != 0;
        add_for(b.ult(thread, vertices), parts[VertexExportPart]);
    }

    // A hull shader, or a legacy geometry shader.
    void run_pair(std::span<const nir::Shader> parts) {
        add_for(lanes_with_vertices(), parts[0]);
        meet();
        add_for(lanes_with_primitives(), parts[1]);
        if (launch_.hardware_stage != HardwareStage::LegacyGeometry)
            return;
        // The copy shader may start at this message.
        b.memory_barrier(finished_stores, nir::Scope::Device);
        send_geometry_message(b, message_gs_done);
    }

    // A wave of the legacy vertex stage starts with its lanes on, and serves one stream.
    void run_streams(std::span<const nir::Shader> parts) {
        for (uint32_t i = 0; i < parts.size(); ++i) {
            must_finish_stores_ = launch_.parameters == 0 && stores_to_memory(parts[i]);
            if (parts.size() == 1)
                return add(parts[i]);
            const Value stream = scalar_field(b, system_sgpr_number(launch_, SystemSgpr::StreamoutConfig), 24, 2);
            add_for(b.ieq(stream, b.u32(uint32_t(parts.size()) - 1 - i)), parts[i]);
        }
    }

private:
    bool has_attribute_ring() const { return traits(launch_.generation).has_attribute_ring; }
    Value lanes_with_vertices() { return b.lowest_lanes(b.load_scalar_argument(1, 32, merged_sgpr::wave_info), 0); }
    Value lanes_with_primitives() { return b.lowest_lanes(b.load_scalar_argument(1, 32, merged_sgpr::wave_info), 8); }
    void meet() { b.control_barrier(nir::memory_bit(nir::Memory::Shared), nir::Scope::Workgroup); }

    // The first wave of a subgroup must send this once, before any export.
    void request_export_space(Value vertices, Value primitives) {
        const Value counts = b.ior(b.ishl(primitives, b.u32(12)), vertices);
        b.target_effect(counts, {}, {}, uint32_t(Op::s_sendmsg), message_gs_alloc_req);
    }

    void add_for(Value lanes, const nir::Shader& part) {
        // The mode is the wave's, so it must also change in a wave that has no lane for the part.
        if (const FloatMode mode = float_mode_for(part.interface.float_controls); std::exchange(mode_, mode) != mode)
            set_float_mode(b, mode);
        b.begin_if(lanes);
        add(part);
        b.end_if();
    }

    // Copies one instruction that is no phi, and returns its result or the phis that follow it.
    nir::Values copy(const nir::Instr& instr, nir::Values sources) {
        switch (instr.op) {
        case NirOp::if_: b.begin_if(sources[0], instr.hint()); return {};
        case NirOp::else_: b.begin_else(sources); return {};
        case NirOp::endif: return b.end_if(sources);
        case NirOp::loop: return b.begin_loop(sources, instr.hint());
        case NirOp::break_: b.emit_break(sources); return {};
        case NirOp::endloop: return b.end_loop(sources);
        case NirOp::constant: result_ = b.constant(instr.constant_bits(), instr.bit_size); break;
        case NirOp::undef: result_ = b.undef(1, instr.bit_size); break;
        case NirOp::export_channels:
            // With no parameter to export, pixel waves may start at the last position. They must see the stores.
            if (std::exchange(must_finish_stores_, false))
                b.memory_barrier(finished_stores, nir::Scope::Device);
            [[fallthrough]];
        default: result_ = b.copy(instr, sources);
        }
        return {&result_, 1};
    }

    void add(const nir::Shader& part) {
        const auto first_name = uint32_t(program_.names.size());
        program_.names.insert(program_.names.end(), part.names.begin(), part.names.end());
        program_.scratch_bytes = std::max(program_.scratch_bytes, part.scratch_bytes);
        program_.form.simplify = false;
        std::vector<Value> copies(part.size()), sources;
        for (const nir::InstrId index : part.ids()) {
            const nir::Instr& instr = part[index];
            if (instr.op != NirOp::phi) {
                sources.clear();
                for (const Value source : part.sources(instr))
                    sources.push_back(source ? copies[source.index()].swizzled_like(source) : Value());
                b.line = instr.line;
                const nir::Values results = copy(instr, sources);
                std::ranges::copy(results, copies.begin() + index + (instr.has(nir::trait::control) ? 1 : 0));
            }
            if (instr.name != 0 && copies[index])
                b.name(copies[index], first_name + instr.name);
        }
        b.line = {};
        program_.form.simplify = true;
    }

    nir::Shader& program_;
    const ShaderLaunch& launch_;
    nir::Builder b;
    FloatMode mode_;
    Value result_;
    bool must_finish_stores_ = false; // before the next export
};

} // namespace

nir::Shader empty_part(const nir::Shader& shader) {
    nir::Shader part;
    part.interface.stage = shader.stage();
    part.interface.float_controls = shader.interface.float_controls;
    part.form = shader.form;
    part.source_files = shader.source_files;
    part.log = shader.log;
    return part;
}

Value primitive_wave_index(nir::Builder& b) {
    return scalar_field(b, merged_sgpr::wave_info, 24, 4);
}

Value primitive_thread_index(nir::Builder& b, uint32_t wave_size) {
    const Value wave = primitive_wave_index(b), first = b.imul(wave, b.u32(wave_size));
    return b.iadd(first, b.load_subgroup_invocation());
}

nir::Shader join_parts(std::span<const nir::Shader> parts, const ShaderLaunch& launch) {
    nir::Shader program = empty_part(parts.back());
    // What one part forbids the selector, all must do without.
    for (const nir::Shader& part : parts) {
        program.form.keeps_denormals |= part.form.keeps_denormals;
        program.form.strict_floats |= part.form.strict_floats;
    }
    ProgramBuilder builder(program, launch);
    const nir::Shader* const capture = launch.counted_streams != 0 ? parts.data() : nullptr;
    if (launch.hardware_stage == HardwareStage::LegacyVertex)
        builder.run_streams(parts);
    else if (launch.hardware_stage != HardwareStage::Primitive)
        builder.run_pair(parts);
    else if (parts.size() < PartCount)
        builder.pass_through(parts.subspan(capture != nullptr ? 1 : 0), capture);
    else
        builder.run_geometry(parts.last(PartCount), capture);
    return program;
}

} // namespace tepui::rdna
