// Selects texture and storage image instructions. Each address is a separate operand, since the NSA (non-sequential
// address) encoding does not need them in consecutive registers. A texel buffer is no image to the hardware, and takes
// buffer instructions.
#include "amd/compiler/selector.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

namespace tex = nir::tex_source;

Fields image_fields(const nir::Instr& instr, bool normalized) {
    const bool rectangle = instr.resource() == DimRectangle;
    return {.dim = rectangle ? uint32_t{Dim2D} : instr.resource(), .unorm = !normalized || rectangle};
}

// Outside a fragment shader there are no derivatives, so `level_zero` also stands for a plain lookup there.
Op sample_opcode(nir::Op op, bool level_zero, bool has_level, bool compared, bool offset) {
    Op plain = Op::image_sample;
    if (op == nir::Op::tex_gather)
        plain = has_level && !level_zero ? Op::image_gather4_l : Op::image_gather4_lz;
    else if (op == nir::Op::tex_grad)
        plain = Op::image_sample_d;
    else if (level_zero)
        plain = Op::image_sample_lz;
    else if (has_level)
        plain = op == nir::Op::tex_bias ? Op::image_sample_b : Op::image_sample_l;
    return with_sample_operands(plain, compared, offset);
}

} // namespace

// `second` is the sampler, or the data to store.
void Selector::emit_image(Op op, Operand image, std::optional<Operand> second, const Addresses& addresses,
                          Fields fields) {
    const OpInfo& opcode = info(op);
    std::array<Operand, max_image_addresses + 2> srcs{e_.to_vgpr(addresses.list[0]), image};
    unsigned count = 2;
    if (second)
        srcs[count++] = *second;
    for (unsigned i = 1; i < addresses.count; ++i)
        srcs[count++] = e_.to_vgpr(addresses.list[i]);
    Operand result;
    if (opcode.is_atomic() && (fields.glc = uses_.count[index_] != 0)) {
        result = e_.b.value(Vgpr, srcs[2].count).tied(2);
        set_loaded(result);
    } else if (!opcode.has(OpFlag::Stores)) {
        const bool gather = (*shader_)[index_].op == NirOp::tex_gather;
        const unsigned channels = gather ? 15 : fields.dmask;
        result = e_.b.value(Vgpr, std::popcount(channels));
        unsigned next = 0;
        for_each_bit(channels, [&](unsigned channel) {
            set(e_.b.split(result, next++), std::min(channel, (*shader_)[index_].components - 1U));
        });
    }
    if (opcode.has(OpFlag::Stores))
        masks_.begin_side_effect();
    e_.emit(uint16_t(op), {&result, result.is_register() ? 1U : 0U}, std::span(srcs).first(count), fields);
    if (opcode.has(OpFlag::Stores))
        masks_.end_side_effect();
}

// The shader projects the direction onto the cube. The hardware then takes two coordinates from 1 to 2 on that face,
// and 8 * layer + face. Explicit gradients must be projected too.
void Selector::add_cube_coordinates(const NirInstr& instr, Addresses& addresses) {
    const Value coordinate = source(instr, tex::coord);
    auto vector = [&](Value value) {
        return std::array{get_float(value.channel(0)), get_float(value.channel(1)), get_float(value.channel(2))};
    };
    const std::array<Operand, 3> direction = vector(coordinate);
    const Operand major = e_.valu(Op::v_cubema_f32, direction), face = e_.valu(Op::v_cubeid_f32, direction);
    const Operand scale = e_.valu(Op::v_rcp_f32, {major.with_payload(Absolute)});
    const std::array on_face{e_.valu(Op::v_cubesc_f32, direction), e_.valu(Op::v_cubetc_f32, direction)};
    if (instr.op == NirOp::tex_grad) {
        const Operand is_z = e_.valu(Op::v_cmp_le_f32, {imm(as_bits(4)), face});
        const Operand is_x = e_.valu(Op::v_cmp_gt_f32, {imm(as_bits(2)), face});
        const Operand sign = e_.select(e_.valu(Op::v_cmp_gt_f32, {imm(0), major}), imm(as_bits(-1)), imm(as_bits(1)));
        auto signed_by = [&](Operand x) { return e_.valu(Op::v_mul_f32, {x, sign}); };
        auto minus = [](Operand x) { return x.with_payload(x.payload ^ Negate); };
        for (const unsigned which : {tex::ddx, tex::ddy}) {
            const auto [x, y, z] = vector(source(instr, which));
            const std::array along{e_.select(is_x, signed_by(minus(z)), e_.select(is_z, signed_by(x), x)),
                                   e_.select(e_.mask_op(Op::s_or_b32, {is_x, is_z}), minus(y), signed_by(z))};
            // The quotient rule, with the major axis doubled as v_cubema gives it.
            const Operand shrink =
                e_.valu(Op::v_mul_f32, {signed_by(e_.select(is_z, z, e_.select(is_x, x, y))), scale}, {.omod = 1});
            for (unsigned i = 0; i < 2; ++i)
                addresses.add(
                    e_.valu(Op::v_mul_f32, {e_.valu(Op::v_fma_f32, {minus(shrink), on_face[i], along[i]}), scale}));
        }
    }
    for (const Operand& part : on_face)
        addresses.add(e_.valu(Op::v_fma_f32, {part, scale, imm(as_bits(1.5F))}));
    addresses.add(coordinate.components() == 4 ? e_.valu(Op::v_fma_f32, {get(coordinate, 3), imm(as_bits(8)), face})
                                               : face);
}

// Adds all the addresses but an explicit level, in the hardware's order. Lowering has packed the offset into one word
// and rounded the layer.
void Selector::add_sample_addresses(const NirInstr& instr, Addresses& addresses) {
    auto add = [&](unsigned which) {
        const Value value = source(instr, which);
        for (unsigned i = 0; value && i < value.components(); ++i)
            addresses.add(get(value, i));
    };
    add(tex::texel_offset);
    if (instr.op == NirOp::tex_bias)
        add(tex::lod);
    add(tex::comparator);
    if (instr.resource() == DimCube)
        return add_cube_coordinates(instr, addresses);
    add(tex::ddx);
    add(tex::ddy);
    add(tex::coord);
}

// An access without a sampler: a fetch, load, store or atomic. `last` is the level or the sample, if it takes one.
void Selector::access_texel(const NirInstr& instr, Operand image, Value coordinate, Value last, Op op) {
    Fields fields = image_fields(instr, false);
    fields.dmask = std::max<unsigned>(uses_.components[index_], 1);
    fields.reorderable = instr.is_pure();
    fields.glc = instr.has_flag(nir::flag::coherent);
    const bool store = instr.op == NirOp::image_store, atomic = instr.op == NirOp::image_atomic;
    std::optional<Operand> data;
    if (store || atomic) {
        data = store ? get_vgprs(source(instr, 3)) : atomic_data(instr);
        fields.dmask = low_mask(data->count);
    }
    if (instr.resource() == DimBuffer) {
        const Operand index = e_.to_vgpr(get(coordinate)), buffer = e_.b.split(image, 0, 4);
        fields = {.glc = fields.glc, .idxen = 1, .reorderable = fields.reorderable};
        if (!data)
            return emit_access(with_size(Op::buffer_load_format_x, 4 * instr.components), {index, buffer, imm(0)},
                               fields);
        if (store)
            return emit_access(with_size(Op::buffer_store_format_x, 4 * data->count), {index, buffer, imm(0), *data},
                               fields);
        return emit_access(atomic_opcode(Op::buffer_atomic_swap, instr.atomic()), {index, buffer, imm(0), *data},
                           fields, 3);
    }
    Addresses addresses;
    const bool multisampled = fields.dim == Dim2DMsaa || fields.dim == Dim2DMsaaArray;
    const unsigned coordinates = image_address({.op = op, .dim = uint8_t(fields.dim)}).coordinates - multisampled;
    for (unsigned i = 0; i < coordinates; ++i)
        addresses.add(get(coordinate, i));
    if (multisampled || op == Op::image_load_mip)
        addresses.add(last ? get(last) : imm(0));
    emit_image(op, image, data, addresses, fields);
}

void Selector::select_size(const NirInstr& instr, Operand image, Operand level) {
    if (instr.resource() == DimBuffer)
        return set(e_.to_vgpr(e_.b.split(image, 2)));
    Fields fields = image_fields(instr, instr.resource() == DimCube);
    fields.dmask = instr.op == NirOp::tex_levels ? 8 : low_mask(instr.components);
    fields.reorderable = 1;
    Addresses addresses;
    addresses.add(level);
    emit_image(Op::image_get_resinfo, image, {}, addresses, fields);
    if (instr.resource() == DimCube && instr.components == 3) // divides by 6, from faces to cubes
        set(e_.valu(Op::v_mul_hi_u32, {get(Value(index_, 3), 2), imm(0x2aaaaaab)}), 2);
}

void Selector::select_image(const NirInstr& instr) {
    const Operand image = get_source(instr, 0);
    if (instr.op == NirOp::image_size)
        return select_size(instr, image, imm(0));
    const Op op = instr.op == NirOp::image_load    ? Op::image_load
                  : instr.op == NirOp::image_store ? Op::image_store
                                                   : atomic_opcode(Op::image_atomic_swap, instr.atomic());
    access_texel(instr, image, source(instr, 1), source(instr, 2), op);
}

void Selector::select_texture(const NirInstr& instr) {
    const Value level = source(instr, tex::lod);
    const Operand image = get_source(instr, tex::index);
    const bool level_zero = level && constant(level) == 0U;
    switch (instr.op) {
    case NirOp::tex_size:
    case NirOp::tex_levels: return select_size(instr, image, level ? get(level) : imm(0));
    case NirOp::tex_samples: // a multisampled image keeps their logarithm as its last level
        return set(e_.salu(Op::s_lshl_b32, imm(1), e_.salu(Op::s_bfe_u32, e_.b.split(image, 3), bit_field(16, 4))));
    case NirOp::tex_fetch:
    case NirOp::tex_fetch_sample:
        return access_texel(instr, image, source(instr, tex::coord), level,
                            instr.op == NirOp::tex_fetch && level && !level_zero ? Op::image_load_mip : Op::image_load);
    default: break;
    }
    const Operand sampler = get_source(instr, tex::sampler_index);
    Addresses addresses;
    add_sample_addresses(instr, addresses);
    const bool compared = bool(source(instr, tex::comparator));
    const bool at_base =
        instr.op != NirOp::tex_bias && (level_zero || (instr.op == NirOp::tex && shader_->stage() != Stage::Fragment));
    if (level && !at_base && instr.op != NirOp::tex_bias)
        addresses.add(get(level));
    Fields fields = image_fields(instr, true);
    fields.dmask = compared                        ? 1
                   : instr.op == NirOp::tex_gather ? 1 << instr.channel()
                                                   : std::max<unsigned>(uses_.components[index_], 1);
    fields.reorderable = 1;
    if (instr.op == NirOp::tex_query_lod) {
        for (const unsigned needed = image_address({.op = Op::image_get_lod, .dim = uint8_t(fields.dim)}).size;
             addresses.count < needed;)
            addresses.add(imm(0));
        return emit_image(Op::image_get_lod, image, sampler, addresses, fields);
    }
    emit_image(sample_opcode(instr.op, at_base, bool(level), compared, bool(source(instr, tex::texel_offset))), image,
               sampler, addresses, fields);
}

} // namespace tepui::rdna
