// Selects reads of inputs, system values and constants, and writes of outputs. select_declarations.cpp gives them
// their registers.
#include <algorithm>

#include "gallium/auxiliary/ntt/selector.h"

namespace tepui::ntt {
namespace {

// declare() knows a register by a key. That is its location, or for a built-in without one a number past them all.
constexpr uint32_t key_of_op(nir::Op op) {
    return location::count + uint32_t(op);
}

const char* system_value_name(nir::Op op) {
    using enum nir::Op;
    switch (op) {
    case load_vertex_id: return "VERTEXID";
    case load_instance_id: return "INSTANCEID";
    case load_base_vertex: return "BASEVERTEX";
    case load_base_instance: return "BASEINSTANCE";
    case load_draw_id: return "DRAWID";
    case load_invocation_id: return "INVOCATIONID";
    case load_sample_id: return "SAMPLEID";
    case load_sample_pos: return "SAMPLEPOS";
    case load_tess_coord: return "TESSCOORD";
    case load_sample_mask_in: return "SAMPLEMASK";
    case load_local_invocation_id: return "THREAD_ID";
    case load_workgroup_id: return "BLOCK_ID";
    case load_num_workgroups: return "GRID_SIZE";
    case is_helper: return "HELPER_INVOCATION";
    default: return nullptr;
    }
}

} // namespace

tgsi::Register Selector::input_register(const nir::Instr& instr) {
    using enum nir::Op;
    constexpr tgsi::File input = tgsi::File::Input;
    switch (instr.op) {
    case load_frag_coord: return declare(input, {"POSITION", "LINEAR"}, key_of_op(instr.op));
    case load_point_coord: return declare(input, {"PCOORD", "LINEAR"}, key_of_op(instr.op));
    case load_front_facing: return declare(input, {"FACE", "CONSTANT"}, key_of_op(instr.op));
    case load_primitive_id:
        if (shader_.stage() == Stage::Fragment)
            return declare(input, {"PRIM_ID", "CONSTANT"}, location::primitive_id);
        if (is_tessellation(shader_.stage()))
            return declare(tgsi::File::SystemValue, {"PRIM_ID"}, key_of_op(instr.op));
        // As in Mesa, a geometry shader has it as an input too: virglrenderer takes the system value for the output.
        return {input, true, 0, declare(input, {"PRIM_ID"}, location::primitive_id).index};
    default: break;
    }
    const uint32_t place = instr.location();
    if (bindings_.by_driver)
        return tgsi::direct_register(input, place);
    if (const auto known = declared_.find({input, place}); known != declared_.end())
        return tgsi::direct_register(input, known->second);
    if (instr.op == load_input) {
        bindings_.launch.attributes.push_back(place);
        return declare(input, {}, place);
    }
    std::vector<std::string> words{semantic(place, input)};
    if (shader_.stage() == Stage::Fragment) {
        words.emplace_back(std::array{"PERSPECTIVE", "CONSTANT", "LINEAR"}.at(unsigned(instr.interpolation())));
        if (const SamplePoint point = declared_point(place); point != SamplePoint::Center)
            words.emplace_back(point == SamplePoint::Centroid ? "CENTROID" : "SAMPLE");
    }
    return declare(input, words, place);
}

// The register that a load names. If its index is indirect, the user loads ADDR[0] with the offset source.
tgsi::Register Selector::load_register(const nir::Instr& instr) {
    using enum nir::Op;
    if (instr.op == load_uniform || instr.op == load_ubo) {
        const Value slots = shader_.source(instr, instr.info().offset_source);
        tgsi::Register reg{tgsi::File::Constant, true, 0, {int32_t(instr.slot()), int8_t(slots ? 0 : -1)}};
        if (instr.op == load_ubo)
            reg.dimension = indexed(first_slot(instr), shader_.source(instr, 0), 1);
        return reg;
    }
    bindings_.launch.instance_id_has_base |= instr.op == load_instance_id && instr.from_zero() == 0;
    const char* name = system_value_name(instr.op);
    if (name != nullptr)
        return declare(tgsi::File::SystemValue, {name}, key_of_op(instr.op));
    if (instr.op == load_vector_argument && bindings_.by_driver)
        return tgsi::direct_register(tgsi::File::SystemValue, instr.argument());
    const tgsi::Register reg = input_register(instr);
    return instr.op == load_vertex_input || instr.op == load_indexed_input ? tgsi::Register(indexed_varying(reg, instr))
                                                                           : reg;
}

// The input or output that the access's vertex and row pick, from `first` on.
Selector::Operand Selector::indexed_varying(tgsi::Register first, const nir::Instr& access) {
    Operand varying = operand_of(first);
    if (const Value vertex = shader_.source(access, 0)) {
        varying.has_dimension = true;
        varying.dimension = indexed(0, vertex, 1);
        // An unrolled loop may name a vertex that the primitive lacks. Its value is undefined, but the text must be
        // valid.
        const uint32_t vertices =
            shader_.stage() == Stage::Geometry ? vertex_count(shader_.interface.geometry.input) : max_patch_vertices;
        varying.dimension.base = int32_t(std::min(uint32_t(varying.dimension.base), vertices - 1));
    }
    const Value row = access.source_count > 1 ? shader_.source(access, 1) : Value();
    varying.index = indexed(first.index.base, row, 0);
    varying.address = varying.index.indirect() ? row : Value();
    return varying;
}

// softpipe ignores the input's swizzle, and virglrenderer the holes in the write mask, so there are neither.
void Selector::select_interpolation(nir::InstrId index, Opcode opcode, const Operand& where) {
    tgsi::Destination to = result(index, true);
    to.mask = low_mask(std::bit_width(to.mask));
    emit(opcode, to, {operand_of(input_register(shader_[index])), where});
}

void Selector::select_load(nir::InstrId index) {
    using enum nir::Op;
    const nir::Instr& instr = shader_[index];
    switch (instr.op) {
    case load_varying_centroid:
        if (declared_point(instr.location()) != SamplePoint::Centroid)
            select_interpolation(index, Opcode::INTERP_CENTROID);
        return;
    case load_varying_sample:
        if (declared_point(instr.location()) != SamplePoint::Sample)
            select_interpolation(index, Opcode::INTERP_SAMPLE,
                                 operand_of(declare(tgsi::File::SystemValue, {"SAMPLEID"}, key_of_op(load_sample_id))));
        return;
    case load_varying_at_offset:
        return select_interpolation(index, Opcode::INTERP_OFFSET, operand(shader_.source(instr, 0), 3));
    case load_varying_at_sample:
        return select_interpolation(index, Opcode::INTERP_SAMPLE,
                                    scalar_operand(shader_.source(instr, 0), tgsi::Type::Uint));
    case load_output: {
        const Operand output = indexed_varying(output_register(instr.location()), instr);
        emit(shader_.stage() == Stage::Fragment ? Opcode::FBFETCH : Opcode::MOV, result(index, true), {output});
        return;
    }
    case load_vertex_input:
    case load_indexed_input:
        if (!is_direct_load(shader_, instr)) {
            const Operand input = indexed_varying(input_register(instr), instr);
            emit(Opcode::MOV, result(index), {input});
        }
        return;
    case load_vector_argument:
        // virglrenderer converts a system value to the operand's type only for some opcodes.
        if (limits_.becomes_glsl) {
            const Operand argument = operand_of(load_register(instr));
            emit(Opcode::MOV, result(index), {argument});
        }
        return;
    case load_front_facing: {
        // A back face is -1 in softpipe, and 0 on r500.
        const Operand face = operand_of(input_register(instr));
        const tgsi::Destination to = result(index);
        if (integers_)
            emit(Opcode::FSLT, to, {immediate(0), face});
        else
            emit(Opcode::CMP, to, {negated(face), immediate(as_bits(1)), immediate(0)});
        return;
    }
    case is_helper:
        if (shader_.ops.has(demote_if) || bindings_.by_driver)
            emit(Opcode::READ_HELPER, result(index));
        return;
    case load_uniform:
    case load_ubo: break;
    default:
        if (!is_direct_load(shader_, instr))
            refuse(instr.info().name);
    }
    if (is_direct_load(shader_, instr))
        return;
    // A constant at a computed index is read in place too, unless the index is itself such a load.
    const Value slots = shader_.source(instr, instr.info().offset_source);
    const bool fixed_buffer =
        instr.op == load_uniform || !shader_.source(instr, 0) || shader_.constant(shader_.source(instr, 0));
    if (slots && fixed_buffer && uses_[index] <= 2 && !locate(slots).address)
        return;
    Operand from = operand_of(load_register(instr));
    from.address = slots;
    emit(Opcode::MOV, result(index), {from});
}

// For `output = vec4(x)` where x has no other use: x's own instruction computes it in all those channels. The copy then
// needs no swizzle, and can be coalesced away.
void Selector::widen_result(Scalars& scalars, uint8_t mask) {
    const nir::InstrId origin = scalars[std::countr_zero(mask)].origin;
    if (uses_[origin] != 1 || scalar_writer_[origin] == 0)
        return;
    tgsi::Instruction& writer = program_.instructions[scalar_writer_[origin] - 1];
    writer.destination.mask = mask;
    if (writer.is_channelwise())
        for (tgsi::Source& source : writer.sources)
            source.swizzle.fill(source.swizzle[0]);
    for_each_bit(mask, [&](unsigned i) { scalars[i].swizzle.fill(i); });
}

// TGSI keeps the cull distances behind the clip distances in one array, so a store may cross into the next register. It
// takes the depth from z, and the stencil reference from y.
void Selector::select_store_output(const nir::Instr& instr) {
    const Value value = shader_.source(instr, 0);
    const bool cull = instr.location() - location::cull_distance < 2;
    uint32_t word = instr.location() * 4 + (instr.location() == location::depth     ? 2
                                            : instr.location() == location::stencil ? 1
                                                                                    : instr.component());
    if (cull)
        word += distances_[0] - 4 * (location::cull_distance - location::clip_distance);
    for (unsigned i = 0; i < value.components();) {
        const uint32_t place = word / 4;
        tgsi::Destination to{output_register(place)};
        Scalars scalars;
        for (; i < value.components() && word / 4 == place; ++i, ++word) {
            scalars[word % 4] = locate(value.channel(i));
            to.mask |= 1U << word % 4;
        }
        const nir::InstrId origin = scalars[std::countr_zero(to.mask)].origin;
        if (value == Value(origin).splat(value.components()) && value.components() == unsigned(std::popcount(to.mask)))
            widen_result(scalars, to.mask);
        write_output(operand_of(to), to.mask, scalars);
    }
}

void Selector::select_store_indexed_output(const nir::Instr& instr) {
    const Value value = shader_.source(instr, 2);
    Scalars scalars;
    for (unsigned i = 0; i < value.components(); ++i)
        scalars[instr.component() + i] = locate(value.channel(i));
    const Operand output = indexed_varying(output_register(instr.location()), instr);
    const uint8_t mask = low_mask(value.components()) << instr.component();
    // virglrenderer writes one tessellation level for each instruction.
    if (!bindings_.by_driver && instr.location() >= location::first_builtin)
        for_each_bit(mask, [&](unsigned channel) { write_output(output, 1U << channel, scalars); });
    else
        write_output(output, mask, scalars);
}

// virglrenderer converts a value to an output's type only in a MOV, and takes some outputs only whole.
void Selector::write_output(const Operand& output, uint8_t mask, const Scalars& scalars) {
    if (limits_.becomes_glsl)
        emit(Opcode::MOV, {output, mask}, {gather(scalars, mask, tgsi::Type::Uint)}, output.address);
    else
        copy({output, mask}, scalars, output.address);
}

} // namespace tepui::ntt
