// Inputs, outputs and system values. docs/amd-launch.md lists the registers in which they arrive.
#include <algorithm>

#include "amd/compiler/selector.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

// Of a primitive shader.
constexpr unsigned vertex_id_vgpr = 5, instance_id_vgpr = 8, invocation_vgpr = 3;

} // namespace

Operand Selector::system_input(std::optional<Operand>& slot, mir::ClassId type, unsigned count) {
    if (!slot)
        slot = e_.b.input(type, count);
    return *slot;
}

Operand Selector::pixel_input(PixelInput input) {
    return system_input(vgpr_inputs_[unsigned(input)], Vgpr, vgprs_of(input));
}

Operand Selector::hardware_vgpr(unsigned index) {
    return system_input(vgpr_inputs_[index], Vgpr);
}

Operand Selector::wave_index() {
    if (shader_->stage() != Stage::Compute)
        return e_.shared(Op::s_bfe_u32, system_input(sgpr_inputs_[3], Sgpr), imm(4 << 16 | 24));
    if (shader_->interface.workgroup_invocations() <= e_.wave_size)
        return imm(0);
    return e_.shared(Op::s_bfe_u32, system_input(sgpr_inputs_[3], Sgpr), imm(5 << 16 | 20));
}

Operand Selector::thread_index() {
    return e_.valu(Op::v_lshl_add_u32, {wave_index(), imm(std::countr_zero(e_.wave_size)), lane_id()});
}

Operand Selector::sample_id() {
    return e_.valu(Op::v_bfe_u32, {pixel_input(PixelInput::Ancillary), imm(8), imm(4)});
}

Operand Selector::vertex_or_instance_index(bool instance) {
    return e_.shared(Op::v_add_nc_u32, data_.draw_parameter(*shader_, instance ? 1 : 0),
                     hardware_vgpr(instance ? instance_id_vgpr : vertex_id_vgpr));
}

void Selector::select_attribute(const NirInstr& instr) {
    const Operand index = vertex_or_instance_index(launch_.is_per_instance(instr.location()));
    const unsigned count = instr.component() + std::bit_width(std::max<unsigned>(uses_.components[index_], 1));
    const Operand buffer = data_.descriptor(*shader_, Kind::VertexBuffer, instr.location()),
                  result = e_.b.value(Vgpr, count);
    e_.emit(Op(unsigned(Op::buffer_load_format_x) + count - 1), {result}, {index, buffer, imm(0)},
            {.idxen = 1, .reorderable = 1});
    for (unsigned i = instr.component(); i < count; ++i)
        set(e_.b.split(result, i), i - instr.component());
}

void Selector::interpolate(const NirInstr& instr, Attribute attribute, unsigned first, PixelInput weights) {
    std::vector<Attribute>& attributes = launch_.attributes;
    const auto index = uint32_t(std::find(attributes.begin(), attributes.end(), attribute) - attributes.begin());
    if (index == 32)
        fail_at(shader_->place(instr.line), ErrorKind::Limit, "a gfx1030 fragment shader reads at most 32 attributes");
    if (index == attributes.size())
        attributes.push_back(attribute);
    const bool flat = attribute.kind == Attribute::Kind::Flat || attribute.kind == Attribute::Kind::PrimitiveId;
    for_each_bit(uses_.components[index_], [&](unsigned i) {
        const Operand result = e_.b.value(Vgpr);
        const Fields fields{.imm = flat ? 2 : 0, .target = index, .channel = first + i};
        set(result, i);
        if (flat) {
            e_.emit(Op::v_interp_mov_f32, {result}, {}, fields);
            return;
        }
        const Operand ij = pixel_input(weights), partial = e_.b.value(Vgpr);
        e_.emit(Op::v_interp_p1_f32, {partial}, {e_.b.split(ij, 0)}, fields);
        e_.emit(Op::v_interp_p2_f32, {result.tied(1)}, {e_.b.split(ij, 1), partial}, fields);
    });
}

bool Selector::select_io(const NirInstr& instr) {
    const Interface& interface = shader_->interface;
    auto each_used = [&](auto make) { for_each_bit(uses_.components[index_], [&](unsigned i) { set(make(i), i); }); };
    switch (instr.op) {
    case NirOp::store_output: {
        auto entry = std::lower_bound(outputs_.begin(), outputs_.end(), instr.location(),
                                      [](const auto& output, uint32_t location) { return output.first < location; });
        if (entry == outputs_.end() || entry->first != instr.location())
            entry = outputs_.insert(entry, {instr.location(), {}});
        const Value value = source(instr, 0);
        for (unsigned i = 0; i < value.components(); ++i)
            if (def(shader_->scalar(value, i)).op != NirOp::undef)
                entry->second[instr.component() + i] = get(value, i);
        TEPUI_CHECK(depth_ == 0);
        break;
    }
    case NirOp::load_input:
        interface.stage == Stage::Vertex ? select_attribute(instr) : set(hardware_vgpr(instr.location()));
        break;
    case NirOp::load_varying:
    case NirOp::load_varying_centroid: {
        using enum PixelInput;
        const bool smooth = instr.interpolation() == Interpolation::Smooth;
        const PixelInput weights = instr.op == NirOp::load_varying ? (smooth ? PerspectiveCenter : LinearCenter)
                                   : launch_.per_sample            ? (smooth ? PerspectiveSample : LinearSample)
                                                                   : (smooth ? PerspectiveCentroid : LinearCentroid);
        const Attribute attribute =
            instr.location() == location::primitive_id     ? Attribute{Attribute::Kind::PrimitiveId, launch_.parameters}
            : instr.interpolation() == Interpolation::Flat ? Attribute{Attribute::Kind::Flat, instr.location()}
                                                           : Attribute{Attribute::Kind::Smooth, instr.location()};
        interpolate(instr, attribute, instr.component(), weights);
        break;
    }
    case NirOp::load_point_coord: interpolate(instr, {Attribute::Kind::PointCoord}, 0, PixelInput::LinearCenter); break;
    case NirOp::load_primitive_id: set(hardware_vgpr(primitive_id_vgpr)); break;
    case NirOp::load_frag_coord:
        each_used([&](unsigned i) {
            const Operand position = pixel_input(PixelInput(unsigned(PixelInput::PositionX) + i));
            return i == 3 ? e_.valu(Op::v_rcp_f32, {position}) : position;
        });
        break;
    case NirOp::load_front_facing: set(e_.valu(Op::v_cmp_lt_f32, {imm(0), pixel_input(PixelInput::FrontFace)})); break;
    case NirOp::load_sample_id: set(sample_id()); break;
    case NirOp::load_sample_mask_in: {
        // The hardware gives the whole pixel's coverage, even to a wave that shades one sample.
        const Operand coverage = pixel_input(PixelInput::SampleCoverage);
        set(launch_.per_sample ? e_.valu(Op::v_and_b32, {coverage, e_.valu(Op::v_lshlrev_b32, {sample_id(), imm(1)})})
                               : coverage);
        break;
    }
    case NirOp::load_vertex_id: set(vertex_or_instance_index(false)); break;
    case NirOp::load_instance_id: set(vertex_or_instance_index(true)); break;
    case NirOp::load_invocation_id: set(e_.valu(Op::v_and_b32, {imm(0x7f), hardware_vgpr(invocation_vgpr)})); break;
    case NirOp::load_local_invocation_id: each_used([&](unsigned i) { return hardware_vgpr(i); }); break;
    case NirOp::load_local_invocation_index: set(thread_index()); break;
    case NirOp::load_workgroup_id: each_used([&](unsigned i) { return system_input(sgpr_inputs_[i], Sgpr); }); break;
    case NirOp::load_subgroup_invocation: set(lane_id()); break;
    case NirOp::load_subgroup_id: set(wave_index()); break;
    case NirOp::load_subgroup_size: set(imm(e_.wave_size)); break;
    case NirOp::load_num_subgroups: set(imm(divide_up(interface.workgroup_invocations(), e_.wave_size))); break;
    default: return false;
    }
    return true;
}

// The hardware wants the attributes of the primitive after those of its vertices.
void Selector::move_primitive_id_last() {
    std::vector<Attribute>& attributes = launch_.attributes;
    const auto found = std::find_if(attributes.begin(), attributes.end(),
                                    [](const Attribute& a) { return a.kind == Attribute::Kind::PrimitiveId; });
    if (found == attributes.end())
        return;
    const uint32_t index = found - attributes.begin(), last = attributes.size() - 1;
    std::swap(*found, attributes.back());
    for (mir::Instr& instr : e_.b.program().instrs) {
        if (instr.opcode >= op_count || !info(Op(instr.opcode)).is_valu() ||
            !info(Op(instr.opcode)).has(OpFlag::ReadsM0))
            continue;
        Fields fields = Fields::of(instr);
        fields.target = fields.target == index ? last : fields.target == last ? index : fields.target;
        instr.payload = fields.pack();
    }
}

// The hardware packs what is enabled, except in a primitive shader, where each input has its place.
void Selector::place_inputs(Stage stage) {
    mir::Program& program = e_.b.program();
    auto place = [&](const std::optional<Operand>& input, uint32_t reg) {
        for (Operand& def : program.defs(program.instrs[0]))
            if (input && program.value_at(def, 0) == program.value_at(*input, 0))
                def = def.fixed(reg);
    };
    const bool packed = stage == Stage::Compute || stage == Stage::Fragment;
    Reg next_sgpr = (packed ? 2 : 8) + launch_.user_words.size();
    for (unsigned i = 0; i < sgpr_inputs_.size(); ++i) {
        place(sgpr_inputs_[i], packed ? next_sgpr : i);
        next_sgpr += packed && (sgpr_inputs_[i] || (stage == Stage::Fragment && i == 0));
    }
    result_.scratch_offset_sgpr = packed ? next_sgpr : 5;
    result_.first_free_sgpr = next_sgpr + packed;

    uint32_t enabled = 0, next_vgpr = 0;
    for (unsigned i = 0; i < vgpr_inputs_.size(); ++i)
        enabled |= vgpr_inputs_[i] ? 1 << i : 0;
    // A pixel wave must have some barycentrics, and perspective ones if it has w.
    const bool has_w = (enabled >> unsigned(PixelInput::PositionW) & 1) != 0;
    if (stage == Stage::Fragment && (enabled & (has_w ? perspective_inputs : barycentric_inputs)) == 0) {
        enabled |= 1 << unsigned(PixelInput::PerspectiveCenter);
        next_vgpr = vgprs_of(PixelInput::PerspectiveCenter);
    }
    for (unsigned i = 0; i < vgpr_inputs_.size(); ++i) {
        if (const std::optional<Operand>& input = vgpr_inputs_[i]) {
            next_vgpr = stage == Stage::Fragment ? next_vgpr : i;
            place(input, next_vgpr);
            next_vgpr += input->count;
        }
    }
    result_.input_vgprs = next_vgpr;
    if (stage == Stage::Fragment)
        launch_.pixel_inputs = enabled;
    if (stage == Stage::Compute) {
        launch_.has_workgroup_id = {sgpr_inputs_[0].has_value(), sgpr_inputs_[1].has_value(),
                                    sgpr_inputs_[2].has_value()};
        launch_.has_group_info = sgpr_inputs_[3].has_value();
        launch_.local_id_components = std::max(next_vgpr, 1U);
    }
}

} // namespace tepui::rdna
