// Selects texture and storage image instructions. Each address is a separate operand, since the NSA (non-sequential
// address) encoding does not need them in consecutive registers. A texel buffer is no image to the hardware, and takes
// buffer instructions.
#include "amd/compiler/selector.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

namespace tex = nir::tex_source;

Fields image_fields(const nir::Instr& instr, bool normalized) {
    return {.dim = dim_of_kind(instr.resource()),
            .unorm = !normalized || (instr.resource() & ImageUnnormalized) != 0,
            .tfe = (instr.resource() & ImageSparse) != 0};
}

bool gathers(const nir::Instr& instr) {
    return instr.op == nir::Op::tex_gather || (instr.resource() & ImageGathers) != 0;
}

// The opcode without a comparison or an offset.
Op plain_sample_opcode(const nir::Instr& instr, bool has_level, bool clamps) {
    switch (instr.op) {
    case nir::Op::tex: return gathers(instr) ? Op::image_gather4 : clamps ? Op::image_sample_cl : Op::image_sample;
    case nir::Op::tex_bias:
        return gathers(instr) ? Op::image_gather4_b : clamps ? Op::image_sample_b_cl : Op::image_sample_b;
    case nir::Op::tex_grad: return clamps ? Op::image_sample_d_cl : Op::image_sample_d;
    case nir::Op::tex_gather: return has_level ? Op::image_gather4_l : Op::image_gather4_lz;
    default: return has_level ? Op::image_sample_l : Op::image_sample_lz;
    }
}

} // namespace

// `second` is the sampler, or the data to store.
void Selector::emit_image(Op op, Operand image, std::optional<Operand> second, const Addresses& addresses,
                          Fields fields) {
    const OpInfo& opcode = info(op);
    Sources srcs{e_.to_vgpr(addresses.list[0]), image};
    if (second)
        srcs.push_back(*second);
    // Those that the encoding cannot list must follow the last that it does.
    const unsigned last_listed = 4U * traits().max_nsa_dwords;
    const unsigned singles = addresses.count > last_listed + 1 ? last_listed : addresses.count;
    for (unsigned i = 1; i < singles; ++i)
        srcs.push_back(e_.to_vgpr(addresses.list[i]));
    if (singles < addresses.count) {
        Addresses run;
        for (const Operand& address : std::span(addresses.list).subspan(singles, addresses.count - singles))
            run.add(address.type == Vgpr ? address : e_.move(Vgpr, address));
        srcs.push_back(e_.b.collect(std::span(run.list).first(run.count)));
    }
    Operand result;
    if (opcode.is_atomic() && (fields.glc = uses_.count[index_] != 0)) {
        result = e_.b.value(Vgpr, srcs[2].count).tied(2);
        set_loaded(result);
    } else if (!opcode.has(OpFlag::Stores)) {
        const unsigned channels = opcode.has(OpFlag::Gather) ? 15 : fields.dmask, words = std::popcount(channels);
        result = fields.tfe ? status_result(words, srcs) : e_.b.value(Vgpr, words);
        count_load(result);
        unsigned next = 0;
        for_each_bit(channels, [&](unsigned channel) {
            set(e_.b.split(result, next++), std::min(channel, (*shader_)[index_].components - 1U));
        });
    }
    if (opcode.has(OpFlag::Stores))
        masks_.begin_side_effect();
    e_.emit(uint16_t(op), {&result, result.is_register() ? 1U : 0U}, srcs, fields);
    if (opcode.has(OpFlag::Stores))
        masks_.end_side_effect();
}

void Selector::add_addresses(Value value, Addresses& addresses) {
    for (unsigned i = 0; value && i < value.components(); ++i)
        addresses.add(get(value, i));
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
    if (is_buffer_kind(instr.resource())) {
        Sources srcs{e_.to_vgpr(get(coordinate)), e_.b.split(image, 0, 4), imm(0)};
        const unsigned bytes = 4 * std::bit_width(unsigned{fields.dmask});
        fields = {.glc = fields.glc, .idxen = 1, .reorderable = fields.reorderable, .tfe = fields.tfe};
        if (data)
            srcs.push_back(*data);
        if (atomic)
            return emit_access(atomic_opcode(instr, Op::buffer_atomic_swap, Op::buffer_atomic_swap_x2), srcs, fields,
                               3);
        return emit_access(with_size(store ? Op::buffer_store_format_x : Op::buffer_load_format_x, bytes), srcs,
                           fields);
    }
    Addresses addresses;
    const bool multisampled = fields.dim == Dim2DMsaa || fields.dim == Dim2DMsaaArray;
    const unsigned coordinates = image_address({.op = op, .dim = uint8_t(fields.dim)}).coordinates - multisampled;
    for (unsigned i = 0; i < coordinates; ++i)
        addresses.add(i < coordinate.components() ? get(coordinate, i) : imm(0));
    if (multisampled || info(op).has(OpFlag::Level))
        addresses.add(last ? get(last) : imm(0));
    emit_image(op, image, data, addresses, fields);
}

void Selector::select_size(const NirInstr& instr, Operand image, Operand level) {
    if (is_buffer_kind(instr.resource()))
        return set(e_.to_vgpr(e_.b.split(image, 2)));
    const bool is_cube = dim_of_kind(instr.resource()) == DimCube;
    Fields fields = image_fields(instr, is_cube);
    fields.dmask = instr.op == NirOp::tex_levels ? 8 : low_mask(instr.components);
    fields.reorderable = 1;
    Addresses addresses;
    addresses.add(level);
    emit_image(Op::image_get_resinfo, image, {}, addresses, fields);
    if (is_cube && instr.components == 3) // divides by 6, from faces to cubes
        set(e_.valu(Op::v_mul_hi_u32, {get(Value(index_, 3), 2), imm(0x2aaaaaab)}), 2);
}

// A multisampled image keeps their logarithm as its last level.
Operand Selector::sample_count(Operand image) {
    return e_.salu(Op::s_lshl_b32, imm(1), e_.salu(Op::s_bfe_u32, e_.b.split(image, 3), bit_field(16, 4)));
}

void Selector::select_image(const NirInstr& instr) {
    const Operand image = get_sgprs(source(instr, 0));
    if (instr.op == NirOp::image_size)
        return select_size(instr, image, imm(0));
    if (instr.op == NirOp::image_samples)
        return set(sample_count(image));
    const bool has_level = (instr.resource() & ImageHasLevel) != 0;
    const Op op = instr.op == NirOp::image_load    ? (has_level ? Op::image_load_mip : Op::image_load)
                  : instr.op == NirOp::image_store ? (has_level ? Op::image_store_mip : Op::image_store)
                                                   : atomic_opcode(instr, Op::image_atomic_swap, Op::image_atomic_swap);
    access_texel(instr, image, source(instr, 1), source(instr, 2), op);
}

void Selector::select_texture(const NirInstr& instr) {
    const Value level = source(instr, tex::lod);
    const Operand image = get_sgprs(source(instr, tex::index));
    const bool has_level = level && instr.op != NirOp::tex_bias && constant(level) != 0U;
    switch (instr.op) {
    case NirOp::tex_size:
    case NirOp::tex_levels: return select_size(instr, image, level ? get(level) : imm(0));
    case NirOp::tex_samples: return set(sample_count(image));
    case NirOp::tex_fetch:
    case NirOp::tex_fetch_sample:
        return access_texel(instr, image, source(instr, tex::coord), level,
                            instr.op == NirOp::tex_fetch && has_level ? Op::image_load_mip : Op::image_load);
    default: break;
    }
    const Operand sampler = get_sgprs(source(instr, tex::sampler_index));
    const Value offset = source(instr, tex::texel_offset), comparator = source(instr, tex::comparator);
    const Value least_level = source(instr, tex::min_lod);
    Addresses addresses;
    for (const Value value :
         {offset, instr.op == NirOp::tex_bias ? level : Value(), comparator, source(instr, tex::ddx),
          source(instr, tex::ddy), source(instr, tex::coord), has_level ? level : Value(), least_level})
        add_addresses(value, addresses);
    Fields fields = image_fields(instr, true);
    fields.dmask = comparator       ? 1
                   : gathers(instr) ? 1 << instr.channel()
                                    : std::max<unsigned>(uses_.components[index_], 1);
    fields.reorderable = 1;
    const Op op = instr.op == NirOp::tex_query_lod
                      ? Op::image_get_lod
                      : with_sample_operands(plain_sample_opcode(instr, has_level, bool(least_level)), bool(comparator),
                                             bool(offset));
    const unsigned needed = image_address({.op = op, .dim = uint8_t(fields.dim)}).size;
    TEPUI_CHECK(addresses.count == needed || (op == Op::image_get_lod && addresses.count > needed));
    addresses.count = needed;
    emit_image(op, image, sampler, addresses, fields);
}

} // namespace tepui::rdna
