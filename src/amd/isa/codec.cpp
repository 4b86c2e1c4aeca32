// The encoder and decoder. The bit layouts are generated from formats.py, so this file adds only the opcode number, the
// words that follow an instruction, and the checks that keep the decoder from accepting what tepui does not model.
#include "amd/isa/codec.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "amd/isa/tables.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

// The long encoding numbers all vector opcodes in one range.
unsigned opcode_number(const Instr& instr, Generation generation) {
    const OpInfo& op = info(instr.op);
    const unsigned code = op.codes[unsigned(generation)];
    if (!is_vop3(instr.encoding))
        return code;
    return code + (op.encoding == Encoding::Vop1 ? 0x180 : op.encoding == Encoding::Vop2 ? 0x100 : 0);
}

uint64_t opcode_bits(const Instr& instr, Generation generation) {
    const BitLayout& layout = bit_layouts[unsigned(generation)][unsigned(instr.encoding)];
    const uint64_t number = opcode_number(instr, generation);
    const uint64_t top = layout.opcode_top == no_opcode_top ? 0 : number >> layout.opcode_width << layout.opcode_top;
    return (number & low_mask(layout.opcode_width)) << layout.opcode_position | top;
}

unsigned opcode_in(uint64_t bits, const BitLayout& layout) {
    const unsigned top = layout.opcode_top == no_opcode_top ? 0 : get_field(bits, layout.opcode_top, 1);
    return get_field(bits, layout.opcode_position, layout.opcode_width) | top << layout.opcode_width;
}

Op find_form(unsigned encoding, unsigned number, Generation generation) {
    const std::span<const Form> forms = all_forms(generation);
    const unsigned key = encoding << 10 | number;
    const auto form = std::lower_bound(forms.begin(), forms.end(), key, [](Form f, unsigned k) { return f.key < k; });
    return form != forms.end() && form->key == key ? form->op : Op::none;
}

constexpr unsigned upper_half_vgpr = 128;

// The changes that are their own inverse: RDNA3 exchanges the numbers of m0 and null, and two operands of ds_cmpst.
void exchange_for_rdna3(Instr& instr) {
    for (Reg& reg : instr.reg)
        reg = reg == m0 ? null_reg : reg == null_reg ? m0 : reg;
    if (exchanges_data(instr, Generation::Rdna3))
        std::swap(instr.reg[Src1], instr.reg[Src2]);
}

Instr as_rdna3_stores_it(Instr instr) {
    if (instr.op == Op::s_waitcnt)
        instr.imm = WaitCounts::unpack(instr.imm).pack_rdna3();
    // It has a bit that says whether a VGPR takes part in the address.
    if (instr.encoding == Encoding::Scratch) {
        instr.offen |= instr.reg[Src1] == null_reg;
        instr.reg[Src1] = instr.reg[Src1] == no_scratch_address ? null_reg : instr.reg[Src1];
    }
    for (const Slot slot : {Dst, Src0, Src1, Src2})
        if ((instr.op_sel & true16_bit(instr, slot, Generation::Rdna3)) != 0)
            instr.reg[slot] = Reg(instr.reg[slot] | upper_half_vgpr);
    exchange_for_rdna3(instr);
    return instr;
}

void read_from_rdna3(Instr& instr) {
    exchange_for_rdna3(instr);
    if (instr.op == Op::s_waitcnt)
        instr.imm = WaitCounts::unpack_rdna3(instr.imm).pack();
    if (instr.encoding == Encoding::Scratch && instr.reg[Src1] == null_reg)
        instr.reg[Src1] = std::exchange(instr.offen, 0) != 0 ? null_reg : no_scratch_address;
    for (const Slot slot : {Dst, Src0, Src1, Src2}) {
        if (const unsigned bit = true16_bit(instr, slot, Generation::Rdna3);
            bit != 0 && instr.reg[slot] >= vgpr(upper_half_vgpr)) {
            instr.reg[slot] = Reg(instr.reg[slot] - upper_half_vgpr);
            instr.op_sel |= bit;
        }
    }
}

// The addresses that the words have no room for follow the last one that they list.
void read_image_addresses(std::span<const uint32_t> words, Instr& instr) {
    std::memcpy(instr.nsa.data(), words.data(), words.size_bytes());
    for (size_t i = words.size_bytes(); i + 1 < operand_size(instr, Src0, 64); ++i)
        instr.nsa[i] = instr.nsa[i - 1] + 1;
}

bool is_known_source(Reg reg) {
    return reg <= vcc + 1 || (reg >= m0 && reg <= exec_hi) || is_inline_constant(reg) || reg == scc ||
           reg == pops_exiting_wave_id || reg >= literal;
}

// Of the opcodes and encodings that RDNA3 adds.
bool has_known_operation(const Instr& instr) {
    if (instr.op == Op::v_dual)
        return dual_half_numbered(instr.imm & 0xff) != Op::none && dual_half_numbered(instr.imm >> 8) != Op::none;
    if (instr.op == Op::s_delay_alu) {
        const AluDelay delay = AluDelay::unpack(instr.imm);
        return delay.pack() == instr.imm && std::max(delay.first, delay.second) < delay_names().size() &&
               delay.skip <= AluDelay::max_skip;
    }
    // The counters from the ninth on have 64 bits.
    if (instr.op == Op::ds_add_gs_reg_rtn || instr.op == Op::ds_sub_gs_reg_rtn)
        return instr.gds && (instr.imm & ~0x1c) == 0;
    if (instr.encoding == Encoding::Vinterp)
        return is_vgpr(instr.reg[Src0]) && is_vgpr(instr.reg[Src1]) && is_vgpr(instr.reg[Src2]);
    return instr.op != Op::s_sendmsg_rtn_b64 || instr.imm == message_get_realtime;
}

bool has_known_fields(const Instr& instr, Generation generation) {
    if (generation >= Generation::Rdna3 ? !has_known_operation(instr)
                                        : instr.encoding == Encoding::Vop3ToSgpr && instr.op_sel != 0)
        return false;
    if (info(instr.encoding).dwords == 3 && has_literal(instr))
        return false;
    for (unsigned slot = 0; slot < SlotCount; ++slot)
        if (operand_size(instr, Slot(slot), 64) != 0 && !is_known_source(operand_reg(instr, Slot(slot))))
            return false;
    if (is_dpp(instr.encoding) && instr.imm >= DppRowShl) {
        const auto controls = dpp_controls();
        return std::any_of(controls.begin(), controls.end(),
                           [&](const NamedValue& c) { return instr.imm >= c.value && instr.imm < c.value + c.size; });
    }
    if (is_mimg(instr.encoding)) {
        // image_get_lod may list a layer, which it does not read.
        const unsigned needed =
            std::min<unsigned>((operand_size(instr, Src0, 64) + 2) / 4, traits(generation).max_nsa_dwords);
        const bool lists_layer = instr.op == Op::image_get_lod && instr.nsa_dwords == 1;
        return instr.dmask != 0 && (instr.nsa_dwords == 0 || instr.nsa_dwords == needed || lists_layer);
    }
    if (instr.encoding == Encoding::Exp)
        return !export_target_name(instr.target, generation).empty();
    if (instr.encoding == Encoding::VintrpMove)
        return instr.imm < 3;
    if (is_sdwa(instr.encoding) && has_literal(instr))
        return false;
    return std::max({instr.dst_sel, instr.src0_sel, instr.src1_sel}) <= Dword && instr.dst_unused <= UnusedPreserve;
}

const Instr& decode_next(Program& program, std::span<const uint32_t> words) {
    const uint32_t offset = program.offsets.back();
    if (offset == words.size())
        fail(ErrorKind::InvalidInput, "the code has no end in its {} bytes", words.size_bytes());
    const std::optional<Instr> instr = decode(words.subspan(offset), program.generation);
    if (!instr)
        fail(ErrorKind::InvalidInput, "byte 0x{:x}: 0x{:08x} starts no complete {} instruction that tepui knows",
             4 * offset, words[offset], traits(program.generation).name);
    program.offsets.push_back(offset + size_in_dwords(*instr));
    return program.instrs.emplace_back(*instr);
}

} // namespace

unsigned true16_bit(const Instr& instr, Slot slot, Generation generation) {
    if (!traits(generation).has_true16 || !is_short_vector(instr.encoding) || !is_16_bit(info(instr.op).types[slot]) ||
        !is_vgpr(instr.reg[slot]))
        return 0;
    return slot == Dst ? 8 : 1 << (slot - Src0);
}

void encode(const Instr& instr, std::vector<uint32_t>& words, Generation generation) {
    const unsigned dwords = info(instr.encoding).dwords;
    InstrBits bits = generation >= Generation::Rdna3 ? pack_fields(as_rdna3_stores_it(instr), generation)
                                                     : pack_fields(instr, generation);
    bits.first |= opcode_bits(instr, generation);
    words.push_back(uint32_t(bits.first));
    if (dwords >= 2)
        words.push_back(uint32_t(bits.first >> 32));
    if (dwords == 3)
        words.push_back(bits.third);
    for (unsigned i = 0; i < instr.nsa_dwords; ++i)
        std::memcpy(&words.emplace_back(), &instr.nsa[4 * i], 4);
    if (has_literal(instr))
        words.push_back(instr.literal);
}

std::optional<Instr> decode(std::span<const uint32_t> words, Generation generation) {
    if (words.empty())
        return std::nullopt;
    const uint64_t both = words[0] | (words.size() > 1 ? uint64_t{words[1]} << 32 : 0);
    for (unsigned index = 0; index < encoding_count; ++index) {
        const BitLayout& layout = bit_layouts[unsigned(generation)][index];
        if ((both & layout.mask) != layout.match)
            continue;
        const unsigned dwords = encoding_infos[index].dwords;
        const InstrBits bits{dwords > 1 ? both : words[0], dwords == 3 && words.size() > 2 ? words[2] : 0};
        if (((bits.first & ~layout.known.first) | (bits.third & ~layout.known.third)) != 0)
            continue;
        Instr instr{.op = find_form(index, opcode_in(bits.first, layout), generation), .encoding = Encoding(index)};
        if (instr.op == Op::none)
            continue;
        unpack_fields(bits, generation, instr);
        if (generation >= Generation::Rdna3)
            read_from_rdna3(instr);
        const unsigned size = size_in_dwords(instr);
        if (size > words.size() || !has_known_fields(instr, generation))
            return std::nullopt;
        // DPP8 stores `fi` twice, in the place of the first source, and the two must agree.
        if (is_dpp8(instr.encoding) && std::popcount(words[dwords - 2] & 3) != 1)
            return std::nullopt;
        if (instr.nsa_dwords != 0)
            read_image_addresses(words.subspan(2, instr.nsa_dwords), instr);
        if (has_literal(instr))
            instr.literal = words[size - 1];
        return instr;
    }
    return std::nullopt;
}

// Operands that the instruction does not use may hold anything, so they are left out of the comparison.
bool is_encodable(const Instr& instr, Generation generation) {
    std::vector<uint32_t> words;
    encode(instr, words, generation);
    std::optional<Instr> again = decode(words, generation);
    if (!again)
        return false;
    for (unsigned slot = 0; slot < SlotCount; ++slot)
        if (operand_size(instr, Slot(slot), 64) == 0 || (slot == Dst && operand_reg(*again, Dst) != again->reg[Dst]))
            again->reg[slot] = instr.reg[slot];
    if (!has_literal(instr))
        again->literal = instr.literal;
    return *again == instr;
}

std::vector<uint32_t> words_from_bytes(std::span<const uint8_t> bytes) {
    if (bytes.size() % 4 != 0)
        fail(ErrorKind::InvalidInput, "{} bytes are not a whole number of 32-bit words", bytes.size());
    std::vector<uint32_t> words(bytes.size() / 4);
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<uint8_t*>(words.data()));
    return words;
}

std::vector<uint8_t> bytes_from_words(std::span<const uint32_t> words) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(words.data());
    return {bytes, bytes + words.size_bytes()};
}

std::optional<uint32_t> Program::branch_target(uint32_t index) const {
    const int64_t target = int64_t{offsets[index + 1]} + int16_t(instrs[index].imm);
    const auto found = std::lower_bound(offsets.begin(), offsets.end(), target);
    if (found == offsets.end() || *found != target)
        return std::nullopt;
    return uint32_t(found - offsets.begin());
}

Program decode_program(std::span<const uint32_t> words, Generation generation) {
    Program program{.offsets = {0}, .generation = generation};
    while (program.offsets.back() < words.size())
        decode_next(program, words);
    return program;
}

// Code ends where no path goes on and no branch leads further.
Program decode_reachable(std::span<const uint32_t> words, Generation generation) {
    Program program{.offsets = {0}, .generation = generation};
    for (int64_t furthest = 0;;) {
        const Instr& instr = decode_next(program, words);
        const uint32_t next = program.offsets.back();
        if (info(instr.op).unit == Unit::Branch)
            furthest = std::max(furthest, int64_t{next} + int16_t(instr.imm));
        if ((ends_path(instr.op) || instr.op == Op::s_code_end) && furthest < next)
            return program;
    }
}

} // namespace tepui::rdna
