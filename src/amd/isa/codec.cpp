// The encoder and decoder. The bit layouts are generated from formats.py, so this file adds only the opcode number, the
// words that follow an instruction, and the checks that keep the decoder from accepting what tepui does not model.
#include "amd/isa/codec.h"

#include <algorithm>
#include <cstring>

#include "amd/isa/tables.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

// The long encoding numbers all vector opcodes in one range.
unsigned opcode_number(const Instr& instr) {
    const OpInfo& op = info(instr.op);
    if (!is_vop3(instr.encoding))
        return op.code;
    return op.code + (op.encoding == Encoding::Vop1 ? 0x180 : op.encoding == Encoding::Vop2 ? 0x100 : 0);
}

uint64_t opcode_bits(const Instr& instr) {
    const EncodingInfo& encoding = info(instr.encoding);
    const uint64_t number = opcode_number(instr);
    const uint64_t top =
        encoding.opcode_top == no_opcode_top ? 0 : number >> encoding.opcode_width << encoding.opcode_top;
    return (number & low_mask(encoding.opcode_width)) << encoding.opcode_position | top;
}

unsigned opcode_in(uint64_t bits, const EncodingInfo& encoding) {
    const unsigned top = encoding.opcode_top == no_opcode_top ? 0 : get_field(bits, encoding.opcode_top, 1);
    return get_field(bits, encoding.opcode_position, encoding.opcode_width) | top << encoding.opcode_width;
}

Op find_form(unsigned encoding, unsigned number) {
    const std::span<const Form> forms = all_forms();
    const unsigned key = encoding << 10 | number;
    const auto form = std::lower_bound(forms.begin(), forms.end(), key, [](Form f, unsigned k) { return f.key < k; });
    return form != forms.end() && form->key == key ? form->op : Op::none;
}

bool is_known_source(Reg reg) {
    return reg <= vcc + 1 || (reg >= m0 && reg <= exec_hi) || is_inline_constant(reg) || reg == scc ||
           reg == pops_exiting_wave_id || reg >= literal;
}

bool has_known_fields(const Instr& instr) {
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
        const unsigned needed = (operand_size(instr, Src0, 64) + 2) / 4;
        const bool lists_layer = instr.op == Op::image_get_lod && instr.nsa_dwords == 1;
        return instr.dmask != 0 && (instr.nsa_dwords == 0 || instr.nsa_dwords == needed || lists_layer);
    }
    if (instr.encoding == Encoding::Exp)
        return !export_target_name(instr.target).empty();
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
    const std::optional<Instr> instr = decode(words.subspan(offset));
    if (!instr)
        fail(ErrorKind::InvalidInput, "byte 0x{:x}: 0x{:08x} starts no complete RDNA2 instruction that tepui knows",
             4 * offset, words[offset]);
    program.offsets.push_back(offset + size_in_dwords(*instr));
    return program.instrs.emplace_back(*instr);
}

} // namespace

void encode(const Instr& instr, std::vector<uint32_t>& words) {
    const EncodingInfo& encoding = info(instr.encoding);
    const uint64_t bits = pack_fields(instr) | opcode_bits(instr);
    words.push_back(uint32_t(bits));
    if (encoding.dwords == 2)
        words.push_back(uint32_t(bits >> 32));
    for (unsigned i = 0; i < instr.nsa_dwords; ++i)
        std::memcpy(&words.emplace_back(), &instr.nsa[4 * i], 4);
    if (has_literal(instr))
        words.push_back(instr.literal);
}

std::optional<Instr> decode(std::span<const uint32_t> words) {
    if (words.empty())
        return std::nullopt;
    const uint64_t both = words[0] | (words.size() > 1 ? uint64_t{words[1]} << 32 : 0);
    for (unsigned index = 0; index < encoding_count; ++index) {
        const EncodingInfo& encoding = encoding_infos[index];
        const uint64_t bits = encoding.dwords == 2 ? both : words[0];
        if ((bits & encoding.mask) != encoding.match || (bits & ~encoding.known_bits) != 0)
            continue;
        Instr instr{.op = find_form(index, opcode_in(bits, encoding)), .encoding = Encoding(index)};
        if (instr.op == Op::none)
            continue;
        unpack_fields(bits, instr);
        const unsigned size = size_in_dwords(instr);
        if (size > words.size() || !has_known_fields(instr))
            return std::nullopt;
        // DPP8 stores `fi` twice, and the two must agree.
        if (is_dpp8(instr.encoding) && (bits & 1) == (bits >> 1 & 1))
            return std::nullopt;
        if (instr.nsa_dwords != 0)
            std::memcpy(instr.nsa.data(), &words[2], 4 * instr.nsa_dwords);
        if (has_literal(instr))
            instr.literal = words[size - 1];
        return instr;
    }
    return std::nullopt;
}

// Operands that the instruction does not use may hold anything, so they are left out of the comparison.
bool is_encodable(const Instr& instr) {
    std::vector<uint32_t> words;
    encode(instr, words);
    std::optional<Instr> again = decode(words);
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

Program decode_program(std::span<const uint32_t> words) {
    Program program{.offsets = {0}};
    while (program.offsets.back() < words.size())
        decode_next(program, words);
    return program;
}

// Code ends where no path goes on and no branch leads further.
Program decode_reachable(std::span<const uint32_t> words) {
    Program program{.offsets = {0}};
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
