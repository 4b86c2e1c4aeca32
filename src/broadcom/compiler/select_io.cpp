// Selects inputs, outputs and system values, which go through the VPM, ldvary and the payload registers. It
// also decides what the launch metadata says of them.
#include <algorithm>
#include <utility>

#include "broadcom/compiler/inputs.h"
#include "broadcom/compiler/selector.h"
#include "util/bits.h"

namespace tepui::v3d {
namespace {

// vpmsetup's word for 32-bit horizontal accesses with a stride of one row.
namespace vpm_setup {
constexpr uint32_t words_in_rows = 2 << 13 | 1 << 15;
constexpr uint32_t write = 1 << 24 | 1 << 22 | words_in_rows;
constexpr uint32_t longest_read = 32;

constexpr uint32_t read(uint32_t first_row, uint32_t count) {
    return 1 << 30 | 1 << 29 | 1 << 27 | count % longest_read << 22 | words_in_rows | first_row;
}
} // namespace vpm_setup

} // namespace

void Selector::prepare_inputs() {
    outputs_.resize(location::count);
    if (shader_.stage() == Stage::Vertex) {
        prepare_attributes();
    } else if (shader_.stage() == Stage::Geometry) {
        // The caller may have fixed some rows, whether or not this variant reads them.
        std::ranges::set_union(launch_.geometry.inputs, find_inputs(shader_, chip_), std::back_inserter(input_slots_));
        launch_.geometry.inputs = input_slots_;
        launch_.geometry.reads_primitive_id = false;
    } else if (shader_.stage() == Stage::Fragment) {
        prepare_varyings();
    }
}

// Where the VPM is a stream, all rows must be read in order, so they are read here at the start.
void Selector::prepare_attributes() {
    const VertexInputs& inputs = launch_.vertex_inputs;
    input_slots_ = inputs.attributes;
    first_input_row_ = inputs.instance_id + inputs.base_instance + inputs.vertex_id;
    const auto rows = uint32_t(first_input_row_ + input_slots_.size());
    for (uint32_t row = 0; !device_.has_vpm_ops && row < rows; ++row) {
        if (row % vpm_setup::longest_read == 0)
            emit({qpu::Op::Vpmsetup, constant(vpm_setup::read(row, std::min(rows - row, vpm_setup::longest_read)))}, {},
                 nullptr);
        const mir::Operand word = b_.value(register_class);
        b_.emit(VpmStreamRead, {word}, {}).flags |= mir::Instr::SideEffects;
        inputs_.push_back(value_of(word));
    }
}

// Reads the varyings that the rasteriser puts before the shader's own.
void Selector::prepare_varyings() {
    using nir::Op;
    input_slots_ = find_inputs(shader_, chip_);
    inputs_.resize(input_slots_.size());
    FragmentLaunch& fragment = launch_.fragment = {.clips_after_tests = launch_.fragment.clips_after_tests};
    fragment.implicit_point_coord = key_.points && device_.always_gives_implicit_varyings;
    fragment.implicit_line_coord = key_.lines && !key_.points && device_.always_gives_implicit_varyings;
    bool reads_line_coord = false;
    for (const nir::Instr& instr : shader_.instrs) {
        fragment.implicit_primitive_id |=
            instr.op == Op::load_primitive_id || (is_varying(instr) && instr.location() == location::primitive_id);
        if (fragment.implicit_primitive_id && !device_.gives_primitive_id)
            refuse(instr, "gl_PrimitiveID");
        fragment.implicit_point_coord |= instr.op == Op::load_point_coord;
        reads_line_coord |= instr.op == Op::load_line_coord;
    }
    fragment.implicit_line_coord |= reads_line_coord;
    fragment.per_sample = needs_sample_shading(shader_, shader_.interface);
    if (fragment.implicit_primitive_id)
        primitive_id_ = interpolate(VaryingMode::Flat, false);
    for (unsigned axis = 0; fragment.implicit_point_coord && axis < 2; ++axis)
        point_coord_[axis] = interpolate(VaryingMode::Perspective, false);
    if (fragment.implicit_line_coord)
        line_coord_ = interpolate(reads_line_coord ? VaryingMode::Perspective : VaryingMode::Flat, false);
}

uint32_t Selector::input_row(const nir::Instr& instr) const {
    const auto found = std::lower_bound(input_slots_.begin(), input_slots_.end(), slot_of(instr));
    return first_input_row_ + uint32_t(found - input_slots_.begin());
}

Scalar Selector::read_vpm(uint32_t row) {
    return device_.has_vpm_ops ? compute(qpu::Op::LdvpmvIn, constant(row)) : inputs_[row];
}

// stvpmv takes its row from one lane, which might be inactive. stvpmd lets each lane name its own.
void Selector::store_vpm(Scalar row, Scalar value, bool is_uniform_row) {
    const Operation store{is_uniform_row && !is_masked() ? qpu::Op::Stvpmv : qpu::Op::Stvpmd, plain(row), plain(value)};
    emit(store, {.cond = flags_for_mask()}, nullptr);
}

// Where the VPM is a stream, the outputs have waited in outputs_ and are written here, in the order of their rows.
void Selector::finish_vpm_stream() {
    emit({qpu::Op::Vpmsetup, constant(vpm_setup::write)}, {}, nullptr);
    for (const std::vector<Scalar>& rows : outputs_)
        for (const Scalar value : rows)
            write_magic(qpu::Magic::Vpm, value);
}

// Every ldvary takes the next varying, so none may be dropped or repeated.
Scalar Selector::interpolate(VaryingMode mode, bool centroid) {
    const mir::Operand dest = b_.value(register_class);
    const uint64_t bits = Payload{.detail = uint8_t(mode)}.bits();
    mir::Instr& instr =
        mode == VaryingMode::Perspective
            ? b_.emit(Interpolate, {dest},
                      {operand_of(payload(centroid ? device_.payload.centroid_w : device_.payload.w)).late_kill()},
                      bits)
            : b_.emit(Interpolate, {dest}, {}, bits);
    instr.flags |= mir::Instr::SideEffects;
    return value_of(dest);
}

// Varyings are listed in the order of their first use, and the stage before stores them in that order.
Scalar Selector::varying(const nir::Instr& instr) {
    if (instr.location() == location::primitive_id)
        return primitive_id_;
    Scalar& value = inputs_[input_row(instr)];
    if (value.is_uniform) {
        constexpr VaryingMode modes[] = {VaryingMode::Perspective, VaryingMode::Flat, VaryingMode::Linear};
        const Varying entry{slot_of(instr), modes[unsigned(instr.interpolation())],
                            instr.op == nir::Op::load_varying_centroid};
        launch_.fragment.varyings.push_back(entry);
        value = interpolate(entry.mode, entry.centroid);
    }
    return value;
}

// Reads, before a construct begins, all varyings and colour targets that are used inside it.
void Selector::read_inputs_in(nir::InstrId construct) {
    const nir::InstrId end = shader_.end_of(construct);
    for (nir::InstrId index = construct; shader_.stage() == Stage::Fragment && index < end; ++index) {
        if (is_varying(shader_[index]))
            varying(shader_[index]);
        else if (shader_[index].op == nir::Op::load_framebuffer)
            read_target(shader_[index]);
    }
}

bool Selector::select_io(nir::InstrId index, const nir::Instr& instr) {
    using nir::Op;
    switch (instr.op) {
    case Op::load_input: result(index) = read_vpm(input_row(instr)); break;
    case Op::load_vertex_input:
        result(index) = compute(qpu::Op::LdvpmgIn, constant(input_row(instr)), source(instr, 0));
        break;
    case Op::load_varying:
    case Op::load_varying_centroid: result(index) = varying(instr); break;
    case Op::store_output_row: {
        const Scalar row = source(instr, 0);
        store_vpm(row, source(instr, 1), !analysis_.divergent[shader_.source(instr, 0).index()]);
        break;
    }
    case Op::store_output: {
        const nir::Value value = shader_.source(instr, 0);
        if (shader_.stage() != Stage::Fragment && device_.has_vpm_ops) {
            store_vpm(constant(instr.location() * 4 + instr.component()), scalar(value), true);
            break;
        }
        output_lines_[instr.location()] = instr.line;
        std::vector<Scalar>& words = outputs_[instr.location()];
        words.resize(std::max<size_t>(words.size(), instr.component() + value.components()));
        for (unsigned i = 0; i < value.components(); ++i)
            words[instr.component() + i] = scalar(value, i);
        break;
    }
    case Op::store_output_sample: {
        const nir::Value value = shader_.source(instr, 0);
        std::vector<Scalar>& words = outputs_[instr.location()];
        words.resize(size_t{samples_per_pixel} * value.components());
        for (unsigned i = 0; i < value.components(); ++i)
            words[instr.sample_index() * value.components() + i] = scalar(value, i);
        per_sample_targets_ |= 1U << instr.location();
        break;
    }
    case Op::load_framebuffer:
        for (unsigned i = 0; i < instr.components; ++i)
            result(index, i) = read_target(instr).at(instr.sample_index() * instr.components + i);
        break;
    case Op::alpha_to_coverage: result(index) = compute({qpu::Op::Ftoc, float_source(source(instr, 0), false)}); break;
    case Op::terminate_if:
    case Op::demote_if: {
        // A lane with no samples goes on as a helper, writes nothing, and has no say in branches.
        const nir::Value condition = shader_.source(instr, 0);
        const qpu::Cond cond = flags_for_mask(shader_.constant(condition) == 1 ? nir::Value() : condition);
        emit({qpu::Op::Setmsf, constant(0)}, {.cond = cond}, nullptr);
        if (terminated_ && instr.op == Op::terminate_if && cond == qpu::Cond::Always)
            b_.assign(*terminated_, in_register(constant(1)));
        else if (terminated_ && instr.op == Op::terminate_if)
            write_masked(*terminated_, move_of(constant(1)), cond);
        break;
    }
    case Op::ddx:
    case Op::ddx_fine:
    case Op::ddy:
    case Op::ddy_fine: {
        Scalar value = source(instr, 0);
        const bool negated = std::exchange(value.negated, false);
        const qpu::Op op = instr.op == Op::ddx || instr.op == Op::ddx_fine ? qpu::Op::Fdx : qpu::Op::Fdy;
        result(index) = compute({op, float_source(value, false), {}, negated});
        break;
    }
    default: return false;
    }
    return true;
}

bool Selector::select_system_value(nir::InstrId index, const nir::Instr& instr) {
    using nir::Op;
    using Q = qpu::Op;
    if (instr.components == 0)
        return false;
    Scalar& out = result(index);
    // The local index lies in the top bits of its register. Shift counts are taken modulo 32, and a negative one is a
    // small immediate.
    const auto local_index = [&](unsigned dropped_bits) {
        const uint32_t shift = dropped_bits - launch_.compute.local_index_bits;
        return compute(Q::Shr, payload(device_.payload.workgroup_z_and_index), constant(shift));
    };
    switch (instr.op) {
    case Op::load_driver_constant:
        out = uniform(StreamWord::of(instr));
        if (!abi_.may_repeat(StreamWord::of(instr)))
            out = compute(Q::Mov, out);
        break;
    case Op::load_vector_argument: out = payload(instr.argument()); break;
    case Op::load_base_instance: out = read_vpm(launch_.vertex_inputs.instance_id ? 1 : 0); break;
    case Op::load_instance_id: out = read_vpm(0); break;
    case Op::load_vertex_id: out = read_vpm(first_input_row_ - 1); break;
    case Op::load_primitive_id:
        launch_.geometry.reads_primitive_id = true;
        out = shader_.stage() == Stage::Fragment ? primitive_id_ : read_vpm(0);
        break;
    case Op::load_invocation_id: out = compute(Q::Iid); break;
    case Op::load_front_facing: out = compute(Q::Add, compute(Q::Revf), constant(~0U)); break;
    case Op::load_point_coord: std::copy(point_coord_.begin(), point_coord_.end(), &out); break;
    case Op::load_line_coord: out = line_coord_; break;
    case Op::load_sample_pos:
        for (unsigned axis = 0; axis < 2; ++axis) {
            const Scalar pixel = compute(Q::Itof, compute(axis == 0 ? Q::Xcd : Q::Ycd));
            result(index, axis) = compute(Q::Fsub, compute(axis == 0 ? Q::Fxcd : Q::Fycd), pixel);
        }
        break;
    case Op::load_sample_id: out = compute(Q::Sampid); break;
    case Op::load_sample_mask_in: out = covered_samples(); break;
    case Op::is_helper: out = choose(push({{Q::Msf}}), constant(~0U), constant(0)); break;
    case Op::load_frag_coord:
        for (unsigned axis = 0; axis < 2; ++axis) {
            const Scalar place = compute(axis == 0 ? Q::Fxcd : Q::Fycd);
            const bool has_whole_centres = shader_.interface.fragment.pixel_center_integer;
            result(index, axis) = has_whole_centres ? compute(Q::Fsub, place, constant(as_bits(0.5F))) : place;
        }
        if (analysis_.uses.components[index] & 4) {
            result(index, 2) = payload(device_.payload.z);
            reads_depth_ = true;
        }
        if (analysis_.uses.components[index] & 8)
            result(index, 3) = compute(Q::Recip, payload(device_.payload.w));
        break;
    case Op::load_workgroup_id:
        out = compute(Q::And, payload(device_.payload.workgroup_xy), constant(0xffff));
        result(index, 1) = compute(Q::Shr, payload(device_.payload.workgroup_xy), constant(uint32_t(-16)));
        result(index, 2) = compute(Q::And, payload(device_.payload.workgroup_z_and_index), constant(0xffff));
        break;
    case Op::load_local_invocation_index: out = local_index(0); break;
    case Op::load_subgroup_id: out = local_index(std::countr_zero(qpu::lane_count)); break;
    case Op::load_subgroup_invocation: out = compute(Q::Eidx); break;
    case Op::load_subgroup_size: out = constant(qpu::lane_count); break;
    case Op::load_num_subgroups:
        out = constant(divide_up(shader_.interface.workgroup_invocations(), qpu::lane_count));
        break;
    default: return false;
    }
    return true;
}

} // namespace tepui::v3d
