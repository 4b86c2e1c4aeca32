// Selection of inputs, varyings and the end of the program. Inputs are in registers when a wave starts, and outputs are
// taken from registers when it ends. The launch tells the driver which registers those are, so the allocator is free to
// choose most of them.
#include <algorithm>
#include <utility>

#include "freedreno/ir3/selector.h"
#include "util/half.h"

namespace tepui::ir3 {
namespace {

bool reads_varying(nir::Op op) {
    return op == nir::Op::load_varying || op == nir::Op::load_varying_centroid || op == nir::Op::load_varying_sample;
}

// The input that holds the barycentric weights for a varying that is not flat.
Semantic weights_for(const nir::Instr& load) {
    const bool smooth = load.interpolation() == Interpolation::Smooth;
    if (load.op == nir::Op::load_varying_sample)
        return smooth ? Semantic::PerspectiveSampleWeights : Semantic::LinearSampleWeights;
    if (load.op == nir::Op::load_varying_centroid)
        return smooth ? Semantic::PerspectiveCentroidWeights : Semantic::LinearCentroidWeights;
    return smooth ? Semantic::PerspectiveWeights : Semantic::LinearWeights;
}

using OutputValues = std::array<nir::Value, 4>;

// The first of `given` that has all of `values` in the same places, or else the number of those given.
uint32_t find_equal_output(const std::vector<OutputValues>& given, const OutputValues& values) {
    const auto agrees = [](nir::Value wanted, nir::Value held) { return !wanted || wanted == held; };
    const auto holds_them = [&](const OutputValues& held) { return std::ranges::equal(values, held, agrees); };
    return uint32_t(std::ranges::find_if(given, holds_them) - given.begin());
}

} // namespace

// The register, counted in halves, of an input that is not the allocator's to place. For the others, mir::no_register.
// The stages that share a wave get their headers and numbers once, so all of them must keep those in the same place.
mir::Register Selector::fixed_place(Semantic semantic, uint32_t location) const {
    for (const RegisterBinding& input :
         context_.whole != nullptr ? std::span(context_.whole->inputs) : std::span<const RegisterBinding>())
        if (input.semantic == semantic && input.location == location)
            return mir::Register(2 * input.first_register);
    const NextStage next = context_.conventions.next_stage;
    const bool in_control_wave = context_.is_in_control_wave();
    const bool in_geometry_wave = next == NextStage::Geometry || shader_.stage() == Stage::Geometry;
    switch (semantic) {
    case Semantic::GeometryHeader:
    case Semantic::ControlHeader:
    case Semantic::PerspectiveWeights: return mir::Register(0);
    case Semantic::PatchInBatch: return in_control_wave ? mir::Register(2) : mir::no_register;
    case Semantic::PrimitiveId:
        return in_control_wave ? mir::Register(4) : in_geometry_wave ? mir::Register(2) : mir::no_register;
    default: return mir::no_register;
    }
}

// The inputs that the hardware delivers whether or not the shader reads them.
void Selector::declare_inputs() {
    if (context_.whole != nullptr) {
        for (const RegisterBinding& given : context_.whole->inputs) {
            if (given.semantic == Semantic::Location)
                attribute_masks_.at(given.location) = given.mask;
            input(given.semantic, std::bit_width(unsigned(given.mask)), given.location);
        }
    }
    const Stage stage = shader_.stage();
    if (stage == Stage::TessControl || stage == Stage::Geometry)
        input(stage == Stage::Geometry ? Semantic::GeometryHeader : Semantic::ControlHeader, 1);
    if (stage == Stage::TessControl || stage == Stage::TessEvaluation)
        input(Semantic::PatchInBatch, 1);
}

// The registers of an input, which is added to the launch at its first use.
mir::Operand Selector::input(Semantic semantic, unsigned count, uint32_t location) {
    const auto [entry, is_new] = inputs_.try_emplace({semantic, location});
    if (is_new) {
        const bool half = semantic == Semantic::FrontFacing || semantic == Semantic::SampleId;
        const auto mask = uint8_t(semantic == Semantic::Location ? attribute_masks_[location] : low_mask(count));
        code_.input_owners.push_back(uint32_t(context_.launch.inputs.size()));
        context_.launch.inputs.push_back({semantic, location, mask, 0, half});
        entry->second = b_.input(half ? Half : Full, count, fixed_place(semantic, location));
    }
    return entry->second;
}

// bary.f can write a half register, which saves the conversion if all users want a half.
mir::Operand Selector::read_varyings(nir::InstrId index, const nir::Instr& load) {
    const bool has_weights = load.op == nir::Op::load_interpolated;
    const bool flat = !has_weights && load.interpolation() == Interpolation::Flat;
    const mir::Operand weights = flat          ? mir::Operand{}
                                 : has_weights ? tuple(shader_.source(load, 0))
                                               : input(weights_for(load), 2);
    const Class type = flat || read_wide_[index] != 0 ? Full : Half;
    const unsigned mask = uses_.components[index];
    std::array<mir::Operand, 4> parts;
    const unsigned count = std::bit_width(mask);
    for (unsigned i = 0; i < count; ++i) {
        const adreno::Operand number = adreno::immediate_operand(int32_t(4 * load.location() + load.component() + i));
        if ((mask >> i & 1) == 0)
            parts[i] = mir::Operand::undefined(type);
        else if (flat)
            parts[i] = compute({.op = adreno::Op::FlatB}, type, {number, number});
        else
            parts[i] = compute({.op = adreno::Op::BaryF}, type, {number, weights});
    }
    return b_.collect({parts.data(), count});
}

// `mask` has the components that are read. The rasteriser computes only those of a fragment's position.
mir::Operand Selector::system_value(Semantic semantic, unsigned count, unsigned mask) {
    const bool is_first = !inputs_.contains({semantic, 0});
    const mir::Operand registers = input(semantic, count);
    if (semantic == Semantic::FragCoord) {
        uint8_t& wanted = std::ranges::find(context_.launch.inputs, semantic, &RegisterBinding::semantic)->mask;
        wanted = uint8_t(mask | (is_first ? 0 : wanted));
    }
    return registers;
}

void Selector::select_input(nir::InstrId index, const nir::Instr& instr) {
    using nir::Op;
    if (selected_[index].value.is_register())
        return;
    const unsigned mask = uses_.components[index];
    switch (instr.op) {
    case Op::load_input: {
        const mir::Operand attribute =
            input(Semantic::Location, std::bit_width(unsigned(attribute_masks_[instr.location()])), instr.location());
        return define(index, b_.split(attribute, instr.component(), std::bit_width(mask)));
    }
    case Op::load_interpolated:
    case Op::load_varying:
    case Op::load_varying_centroid:
    case Op::load_varying_sample: return define(index, read_varyings(index, instr));
    case Op::load_primitive_id: return define(index, input(Semantic::PrimitiveId, 1));
    case Op::load_vertex_id: return define(index, input(Semantic::VertexId, 1));
    case Op::load_vector_argument:
        return define(index, system_value(Semantic(instr.argument()), instr.components, mask));
    case Op::target_alu:
        define(index, b_.value(Full, 2));
        emit({.op = adreno::Op::Rgetpos, .type = adreno::Type::F32, .mask = 3}, selected_[index].value,
             {in_register(shader_.source(instr, 0))});
        return;
    case Op::load_geometry_header: return define(index, input(Semantic::GeometryHeader, 1));
    case Op::load_local_invocation_id: return define(index, input(Semantic::LocalId, 3));
    case Op::load_sample_mask_in: return define(index, input(Semantic::SampleMask, 1));
    case Op::load_sample_id:
        return define(index, convert(adreno::Type::U16, adreno::Type::U32, input(Semantic::SampleId, 1)));
    case Op::load_front_facing:
        return define(index, compute({.op = adreno::Op::CmpsS, .condition = adreno::Condition::Eq}, Full,
                                     {input(Semantic::FrontFacing, 1), constant_source(0, Half, Immediates)}));
    default: refuse(instr);
    }
}

// Reads all remaining varyings before the first branch or kill, so that the last read can release their storage.
void Selector::hoist_varyings(nir::InstrId from) {
    if (shader_.stage() != Stage::Fragment || std::exchange(varyings_hoisted_, true))
        return;
    // Equal loads in different branches become one.
    std::map<std::array<uint32_t, 6>, mir::Operand> seen;
    for (const nir::InstrId index : shader_.ids()) {
        const nir::Instr& instr = shader_[index];
        if (!reads_varying(instr.op))
            continue;
        const auto [entry, is_new] = seen.try_emplace(
            {uint32_t(instr.op), instr.imm[0], instr.imm[1], instr.imm[2], uses_.components[index], read_wide_[index]});
        if (index > from && is_new)
            select_input(index, instr);
        else if (index > from)
            define(index, entry->second);
        entry->second = selected_[index].value;
    }
}

// A value that goes to a second output is computed again if that takes one instruction, since a copy would have to wait
// for it.
mir::Operand Selector::output_register(Value value) {
    Selected& entry = selected_[value.index()];
    if (!std::exchange(entry.is_output, true) || entry.producer == mir::no_instr || value.index() < block_start_)
        return fresh_register(value);
    const mir::Instr first = code_.program.instrs[entry.producer];
    if (first.opcode != Plain || !code_.instruction(first).is_alu() || code_.instruction(first).is_indexed())
        return fresh_register(value);
    const std::span<const mir::Operand> read = code_.program.srcs(first);
    const std::vector<mir::Operand> sources(read.begin(), read.end());
    const mir::Operand again = b_.value(code_.program.defs(first)[0].type);
    b_.emit(Plain, {&again, 1}, sources, first.payload);
    return again;
}

// With `half`, each value is a widened half or a constant that a half holds.
mir::Operand Selector::output_tuple(std::span<const Value> values, unsigned mask, bool half) {
    std::array<mir::Operand, 4> parts;
    parts.fill(mir::Operand::undefined(half ? Half : Full));
    for_each_bit(mask, [&](unsigned i) {
        const std::optional<uint64_t> constant = shader_.constant(values[i]);
        parts[i] = !half      ? output_register(values[i])
                   : constant ? immediate(float_to_half(as_float(uint32_t(*constant))), Half)
                              : output_register(shader_.source(shader_.def(values[i]), 0));
    });
    return b_.collect({parts.data(), size_t(std::bit_width(mask))});
}

// Every output is a source of `end`, which keeps it in its registers until then.
void Selector::end_program() {
    std::vector<mir::Operand> operands;
    // The next stage expects its inputs where this one got them.
    const auto pass_on = [&](std::initializer_list<Semantic> semantics) {
        for (const Semantic semantic : semantics)
            operands.push_back(input(semantic, 1).fixed(fixed_place(semantic, 0)).with_payload(Implicit));
    };
    if (context_.conventions.next_stage == NextStage::Geometry)
        pass_on({Semantic::GeometryHeader, Semantic::PrimitiveId});
    else if (context_.conventions.next_stage == NextStage::TessControl)
        pass_on({Semantic::ControlHeader, Semantic::PatchInBatch, Semantic::PrimitiveId});
    std::vector<OutputValues> given;
    for (auto& [where, values] : outputs_) {
        // A colour that was computed in halves is written as halves, if each of its other components is a constant that
        // a half holds exactly.
        const auto is_widened = [&](Value value) {
            return value && shader_.def(value).op == nir::Op::f2f && read_wide_[value.index()] == 0;
        };
        const auto is_any_width = [&](Value value) {
            const auto bits = uint32_t(value ? shader_.constant(value).value_or(1) : 0);
            return is_widened(value) || as_bits(half_to_float(float_to_half(as_float(bits)))) == bits;
        };
        const bool half = shader_.stage() == Stage::Fragment && where < location::first_builtin &&
                          std::any_of(values.begin(), values.end(), is_widened) &&
                          std::all_of(values.begin(), values.end(), is_any_width);
        if (context_.core.has_target_aliases && shader_.stage() == Stage::Fragment)
            alias_constant_colors(where, values, half);
        uint8_t mask = 0;
        for (unsigned i = 0; i < 4; ++i)
            mask |= values[i] && shader_.def(values[i]).op != nir::Op::undef ? 1U << i : 0;
        if (mask == 0)
            continue;
        // Outputs with the same values share their registers.
        code_.output_sources.push_back(half ? uint32_t(given.size()) : find_equal_output(given, values));
        if (code_.output_sources.back() == given.size()) {
            given.push_back(half ? OutputValues{} : values);
            operands.push_back(output_tuple(values, mask, half).with_payload(Implicit));
        }
        const bool is_flags = shader_.stage() == Stage::Geometry && where == vertex_flags_location;
        context_.launch.outputs.push_back(
            {is_flags ? Semantic::VertexFlags : Semantic::Location, is_flags ? location::count : where, mask, 0, half});
    }
    code_.templates.push_back({{.op = adreno::Op::End}});
    b_.emit(context_.is_chained() ? Chain : Plain, {}, operands, code_.templates.size() - 1).flags |=
        mir::Instr::Terminator;
}

} // namespace tepui::ir3
