// Selects accesses to LDS. ds_read2 and ds_write2 move two elements at offsets of their own, so two accesses from one
// base become one instruction, at the place of the first load or of the second store.
#include "amd/compiler/selector.h"

namespace tepui::rdna {
namespace {

constexpr uint32_t partner_reach = 48; // how many instructions apart the two may be

// The offsets of a pair have 8 bits each, and count elements, or runs of 64 elements.
struct PairOffsets {
    uint32_t base = 0; // what must be added to the address
    int32_t both = 0;
    bool strides = false;
};

std::optional<PairOffsets> encode_pair(int64_t first, int64_t second, unsigned bytes) {
    const int64_t lower = std::min(first, second);
    if (lower < 0 || first == second)
        return std::nullopt;
    // A shared round base lets neighbouring pairs use one sum.
    for (const int64_t base : {int64_t{0}, lower - lower % (128 * bytes), lower}) {
        for (const int64_t unit : {int64_t{bytes}, int64_t{64} * bytes}) {
            const int64_t x = first - base, y = second - base;
            if (x % unit == 0 && y % unit == 0 && std::max(x, y) / unit < 256)
                return PairOffsets{uint32_t(base), int32_t(x / unit | y / unit << 8), unit != bytes};
        }
    }
    return std::nullopt;
}

} // namespace

// The next access that can share an instruction with this one. Loads pass only loads, and stores nothing.
nir::InstrId Selector::find_shared_partner(const NirInstr& instr) {
    const unsigned bytes = access_bytes(*shader_, instr);
    const auto is_pairable = [&](const NirInstr& access) {
        return access.op == instr.op && access_bytes(*shader_, access) == bytes &&
               (bytes == 4 || (known_bits(source(access, 0)).zeros & 7) == 7);
    };
    if (instr.op == NirOp::atomic_shared || (bytes != 4 && bytes != 8) || !is_pairable(instr))
        return nir::no_instr;
    const nir::SplitOffset own = nir::split_offset(*shader_, source(instr, 0));
    for (nir::InstrId next = index_ + 1; next < std::min<uint32_t>(index_ + partner_reach, shader_->size()); ++next) {
        const NirInstr& other = (*shader_)[next];
        if (is_pairable(other) && partners_[next] == nir::no_instr) {
            const nir::SplitOffset theirs = nir::split_offset(*shader_, source(other, 0));
            const std::optional<PairOffsets> offsets = encode_pair(own.constant, theirs.constant, bytes);
            if (theirs.base == own.base && offsets)
                return next;
        }
        const bool is_shared = other.info().memory == nir::Memory::Shared;
        if (other.has(nir::trait::control | nir::trait::barrier) ||
            (is_shared && (other.has(nir::trait::writes) || instr.op == NirOp::store_shared)))
            break;
    }
    return nir::no_instr;
}

void Selector::select_shared_pair(nir::InstrId first, nir::InstrId second) {
    const NirInstr &one = (*shader_)[first], &other = (*shader_)[second];
    const unsigned bytes = access_bytes(*shader_, one);
    const nir::SplitOffset split = nir::split_offset(*shader_, source(one, 0));
    const PairOffsets offsets =
        encode_pair(split.constant, nir::split_offset(*shader_, source(other, 0)).constant, bytes).value();
    const Operand address = add_in_vgpr(split.base, offsets.base);
    if (one.op == NirOp::store_shared) {
        const Op op = with_size(offsets.strides ? Op::ds_write2st64_b32 : Op::ds_write2_b32, bytes);
        return emit_access(op, {address, get_vgprs(source(one, 1)), get_vgprs(source(other, 1))},
                           {.imm = offsets.both});
    }
    const Operand result = e_.b.value(Vgpr, bytes / 2);
    e_.emit(with_size(offsets.strides ? Op::ds_read2st64_b32 : Op::ds_read2_b32, bytes), {result}, {address},
            {.imm = offsets.both});
    for (unsigned i = 0; i < one.components; ++i) {
        values_[first_value_[first] + i] = e_.b.split(result, i);
        values_[first_value_[second] + i] = e_.b.split(result, one.components + i);
    }
}

// Moves 8 bytes that are aligned to only 4.
void Selector::select_unaligned_pair(const NirInstr& instr) {
    Address address = split_address(source(instr, 0), 512, false);
    if (address.offset % 4 != 0)
        address = {e_.to_vgpr(get_source(instr, 0))};
    const Fields fields{.imm = address.offset / 4 | (address.offset / 4 + 1) << 8};
    if (instr.op == NirOp::load_shared)
        return emit_access(Op::ds_read2_b32, {address.vector}, fields);
    const Value data = source(instr, 1);
    emit_access(Op::ds_write2_b32, {address.vector, get_vgprs(data.channel(0)), get_vgprs(data.channel(1))}, fields);
}

void Selector::select_shared_access(const NirInstr& instr) {
    partners_.resize(shader_->size());
    const bool loads = instr.op == NirOp::load_shared;
    if (partners_[index_] != nir::no_instr)
        return loads ? void() : select_shared_pair(partners_[index_], index_);
    if (const nir::InstrId partner = find_shared_partner(instr); partner != nir::no_instr) {
        partners_[partner] = index_;
        return loads ? select_shared_pair(index_, partner) : void();
    }
    const bool is_atomic = instr.op == NirOp::atomic_shared;
    if (!is_atomic && access_bytes(*shader_, instr) == 8 && (known_bits(source(instr, 0)).zeros & 7) != 7)
        return select_unaligned_pair(instr);
    const Address address = split_address(source(instr, 0), 65536, false);
    Sources srcs{address.vector};
    // The value to compare with comes first here.
    if (is_atomic && source(instr, 2))
        srcs.push_back(get_vgprs(source(instr, 2)));
    if (!loads)
        srcs.push_back(get_vgprs(source(instr, 1)));
    const Op op = !is_atomic                 ? sized_access(*shader_, instr, Op::ds_read_b32, Op::ds_write_b32)
                  : uses_.count[index_] != 0 ? atomic_opcode(instr, Op::ds_add_rtn_u32, Op::ds_add_rtn_u64)
                                             : atomic_opcode(instr, Op::ds_add_u32, Op::ds_add_u64);
    emit_access(op, std::move(srcs), {.imm = address.offset});
}

} // namespace tepui::rdna
