// The disassembler. It writes LLVM's syntax, so that llvm-mc can check it.
#include "amd/isa/dual.h"
#include "amd/isa/tables.h"
#include "amd/isa/text.h"
#include "util/text.h"

namespace tepui::rdna {
namespace {

std::string register_text(Reg reg, unsigned size, uint32_t literal_value) {
    if (reg < sgpr_count || is_vgpr(reg)) {
        const char file = is_vgpr(reg) ? 'v' : 's';
        const unsigned first = reg % first_vgpr;
        return size == 1 ? fmt::format("{:c}{}", file, first)
                         : fmt::format("{:c}[{}:{}]", file, first, first + size - 1);
    }
    if (reg == literal)
        return fmt::format("0x{:x}", literal_value);
    for (const NamedValue& constant : float_constants())
        if (constant.value == reg)
            return std::string(constant.name);
    if (is_inline_constant(reg))
        return fmt::format("{}", int32_t(inline_constant_value(reg, Type::B32)));
    for (const NamedValue& special : special_registers())
        if (special.value == reg && special.size <= size)
            return std::string(special.name);
    return fmt::format("?{}", reg);
}

std::string operand_text(const Instr& instr, Slot slot, unsigned wave_size, Generation generation) {
    // Both halves of a packed export are written with the name of their register.
    const Slot held = instr.compr ? Slot(Src0 + (slot - Src0) / 2) : slot;
    const unsigned size = instr.compr ? instr.dmask >> (slot - Src0) & 1 : operand_size(instr, slot, wave_size);
    if (size == 0)
        return "off";
    if (slot == Src0 && instr.nsa_dwords != 0) {
        std::vector<std::string> addresses;
        addresses.reserve(size);
        const unsigned last = std::min(size - 1, 4U * instr.nsa_dwords);
        for (unsigned i = 0; i <= last; ++i)
            addresses.push_back(register_text(operand_reg(instr, slot, i), i == last ? size - i : 1, 0));
        return "[" + join(addresses, ", ") + "]";
    }
    std::string text = register_text(instr.reg[held], size, instr.literal);
    if ((instr.op_sel & true16_bit(instr, slot, generation)) != 0)
        text += ".h";
    if (slot < Src0 || !has_operand_signs(instr))
        return text;
    const unsigned bit = 1 << (slot - Src0);
    const bool constant = is_inline_constant(instr.reg[slot]) || instr.reg[slot] == literal;
    if (instr.sext & bit)
        text = "sext(" + text + ")";
    if (instr.abs & bit)
        text = "|" + text + "|";
    if (instr.neg & bit)
        text = constant && !(instr.abs & bit) ? "neg(" + text + ")" : "-" + text;
    return text;
}

std::string wait_text(WaitCounts counts) {
    const bool all = counts == WaitCounts{};
    std::vector<std::string> parts;
    if (all || counts.vm != WaitCounts::max_vm)
        parts.push_back(fmt::format("vmcnt({})", counts.vm));
    if (all || counts.exp != WaitCounts::max_exp)
        parts.push_back(fmt::format("expcnt({})", counts.exp));
    if (all || counts.lgkm != WaitCounts::max_lgkm)
        parts.push_back(fmt::format("lgkmcnt({})", counts.lgkm));
    return join(parts, " ");
}

std::string delay_text(AluDelay delay) {
    std::vector<std::string> parts;
    if (delay.first != 0)
        parts.push_back(fmt::format("instid0({})", delay_names()[delay.first]));
    if (delay.skip != 0)
        parts.push_back(fmt::format("instskip({})", skip_names()[delay.skip]));
    if (delay.second != 0)
        parts.push_back(fmt::format("instid1({})", delay_names()[delay.second]));
    return parts.empty() ? "0" : join(parts, " | ");
}

// The 16-bit immediate of SOPP and SOPK; empty if the opcode has none.
std::string simm16_text(const Instr& instr, Generation generation) {
    switch (instr.op) {
    case Op::s_waitcnt: return wait_text(WaitCounts::unpack(instr.imm));
    case Op::s_endpgm:
    case Op::s_barrier:
    case Op::s_code_end: return instr.imm == 0 ? "" : fmt::format("{}", instr.imm);
    case Op::s_nop:
    case Op::s_sleep:
    case Op::s_trap:
    case Op::s_denorm_mode:
    case Op::s_setprio: return fmt::format("{}", instr.imm);
    case Op::s_delay_alu: return delay_text(AluDelay::unpack(instr.imm));
    case Op::s_sendmsg:
    case Op::s_sendmsg_rtn_b64: return message_text(instr.imm, generation);
    case Op::s_getreg_b32:
    case Op::s_setreg_b32:
    case Op::s_setreg_imm32_b32: return hardware_register_text(instr.imm);
    default: break;
    }
    return fmt::format(fmt::runtime(info(instr.op).unit == Unit::Branch ? "{}" : "0x{:x}"), instr.imm);
}

std::string signed_hex(int32_t value) {
    return fmt::format("{}0x{:x}", value < 0 ? "-" : "", value < 0 ? -value : value);
}

std::vector<std::string> operand_texts(const Instr& instr, unsigned wave_size, Generation generation) {
    const OpInfo& op = info(instr.op);
    std::vector<std::string> texts;
    for (const Slot slot : info(instr.encoding).operands())
        if (op.types[slot] != Type::None && (slot != Dst || operand_size(instr, Dst, wave_size) != 0))
            texts.push_back(operand_text(instr, slot, wave_size, generation));
    if (exchanges_data(instr, generation))
        std::swap(texts.back(), texts[texts.size() - 2]);
    switch (instr.encoding) {
    case Encoding::Sop1Message:
    case Encoding::Sopp:
    case Encoding::Sopk:
    case Encoding::SopkRead:
    case Encoding::SopkLiteral:
        if (const std::string text = simm16_text(instr, generation); !text.empty())
            texts.insert(sets_hardware_register(instr.op) ? texts.begin() : texts.end(), text);
        break;
    case Encoding::Smem:
        if (op.has(OpFlag::Loads) && instr.reg[Src1] == null_reg && instr.imm != 0)
            texts.back() = signed_hex(instr.imm);
        break;
    case Encoding::VintrpMove: texts.emplace_back(interpolation_parameters[instr.imm]); [[fallthrough]];
    case Encoding::Vintrp:
    case Encoding::Vop3Interp:
    case Encoding::Ldsdir:
        texts.insert(texts.begin() + std::min<size_t>(texts.size(), 2),
                     fmt::format("attr{}.{:c}", instr.target, "xyzw"[instr.channel]));
        break;
    case Encoding::Exp: texts[0] = export_target_name(instr.target, generation) + " " + texts[0]; break;
    default: break;
    }
    return texts;
}

std::string dpp_text(unsigned control) {
    for (const NamedValue& kind : dpp_controls())
        if (control >= kind.value && control < kind.value + kind.size)
            return std::string(kind.name) + (kind.size > 1 ? fmt::format(":{}", control - kind.value) : "");
    return fmt::format("quad_perm:[{},{},{},{}]", control & 3, control >> 2 & 3, control >> 4 & 3, control >> 6);
}

std::string bit_list_text(const Instr& instr, Modifier modifier) {
    const OpInfo& op = info(instr.op);
    const unsigned sources = op.types[Src2] != Type::None ? 3 : op.types[Src1] != Type::None ? 2 : 1;
    const unsigned bits = instr.*syntax(modifier).member;
    const bool ones = modifier == Modifier::OpSelHi && !op.has(OpFlag::Mixed);
    if (bits == (ones ? 7 : 0) || (modifier >= Modifier::NegLo && has_operand_signs(instr)))
        return "";
    std::string text = std::string(syntax(modifier).name) + ":[";
    const bool permutes = instr.op == Op::v_permlane16_b32 || instr.op == Op::v_permlanex16_b32;
    for (unsigned i = 0; i < (permutes ? 2 : sources); ++i)
        append_format(text, "{},", bits >> i & 1);
    if (!is_vop3p(instr.encoding) && !permutes)
        append_format(text, "{},", bits >> 3);
    text.back() = ']';
    return text;
}

std::string modifier_text(const Instr& instr, Modifier modifier) {
    const ModifierSyntax& form = syntax(modifier);
    const std::string name(form.name);
    const unsigned value = form.member ? instr.*form.member : 0;
    switch (form.style) {
    case ModifierStyle::Flag: return value ? name : "";
    case ModifierStyle::Decimal: return value ? name + fmt::format(":{}", value) : "";
    case ModifierStyle::Hex: return name + fmt::format(":0x{:x}", value);
    case ModifierStyle::Named: return name + ":" + std::string(form.values[value]);
    case ModifierStyle::BitList: return bit_list_text(instr, modifier);
    case ModifierStyle::Special: break;
    }
    if (modifier == Modifier::Dpp)
        return dpp_text(instr.imm);
    if (modifier == Modifier::Dpp8) {
        std::string text = "dpp8:";
        for (unsigned lane = 0; lane < 8; ++lane)
            append_format(text, "{:c}{}", lane == 0 ? '[' : ',', instr.imm >> 3 * lane & 7);
        return text + "]";
    }
    if (modifier == Modifier::Omod)
        return std::string(output_modifiers[instr.omod]);
    if (modifier == Modifier::WaitExp || modifier == Modifier::WaitVdst)
        return name + fmt::format(":{}", instr.imm);
    if (instr.encoding == Encoding::Smem)
        return instr.imm != 0 && instr.reg[Src1] != null_reg ? "offset:" + signed_hex(instr.imm) : "";
    return instr.imm != 0 ? fmt::format("offset:{}", instr.imm) : "";
}

// A half leaves out the lane mask of a select, which is always vcc_lo.
std::string dual_half_text(const Instr& half, Generation generation) {
    std::vector<std::string> operands = operand_texts(half, 32, generation);
    if (half.op == Op::v_cndmask_b32)
        operands.pop_back();
    return fmt::format("v_dual_{} {}", op_name(half.op, generation) + 2, join(operands, ", "));
}

} // namespace

std::string print(const Instr& instr, unsigned wave_size, Generation generation) {
    if (instr.op == Op::v_dual) {
        const std::array<Instr, 2> halves = split_dual(instr);
        return dual_half_text(halves[0], Generation::Rdna3) + " :: " + dual_half_text(halves[1], Generation::Rdna3);
    }
    std::string text = mnemonic(instr.op, instr.encoding, generation);
    if (const std::vector<std::string> operands = operand_texts(instr, wave_size, generation); !operands.empty())
        text += " " + join(operands, ", ");
    for (const Modifier modifier : info(instr.encoding).modifiers())
        if (const std::string part = modifier_text(instr, modifier); !part.empty())
            text += " " + part;
    return text;
}

std::string disassemble(const Program& program, unsigned wave_size, std::span<const uint32_t> source_lines) {
    const auto count = uint32_t(program.instrs.size());
    auto target_of = [&](uint32_t i) {
        return info(program.instrs[i].op).unit == Unit::Branch ? program.branch_target(i) : std::nullopt;
    };
    std::vector<uint32_t> labels(count + 1);
    for (uint32_t i = 0; i < count; ++i)
        if (const std::optional<uint32_t> target = target_of(i))
            labels[*target] = 1;
    uint32_t label_count = 0;
    for (uint32_t& label : labels)
        label = label ? ++label_count : 0;

    std::string out;
    std::vector<uint32_t> words;
    for (uint32_t i = 0, line = 0; i <= count; ++i) {
        if (labels[i] != 0)
            append_format(out, "BB{}:\n", labels[i]);
        if (i == count)
            break;
        if (i < source_lines.size() && source_lines[i] != 0 && source_lines[i] != line)
            append_format(out, "\t; line {}\n", line = source_lines[i]);
        const Instr& instr = program.instrs[i];
        const std::optional<uint32_t> target = target_of(i);
        const std::string text = target ? fmt::format("{} BB{}", info(instr.op).name, labels[*target])
                                        : print(instr, wave_size, program.generation);
        append_format(out, "\t{:72} ; {:05x}:", text, 4 * program.offsets[i]);
        words.clear();
        encode(instr, words, program.generation);
        for (const uint32_t word : words)
            append_format(out, " {:08x}", word);
        out += '\n';
    }
    return out;
}

} // namespace tepui::rdna
