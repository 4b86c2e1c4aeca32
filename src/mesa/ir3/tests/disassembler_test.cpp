// Checks every form of the instruction table against Mesa's disassembler: for words with random fields, Mesa has no
// complaint, and its text assembles to the same word here.
#include "mesa/ir3/disassembler.h"

#include <random>
#include <regex>

#include <gtest/gtest.h>

#include "freedreno/isa/assembly.h"
#include "freedreno/isa/forms.h"
#include "util/error.h"
#include "util/half.h"
#include "util/text.h"

namespace tepui::adreno {
namespace {

constexpr unsigned words_per_form = 8;

// Mesa's text loses some bits that have no effect, and the operand rules forbid those that mean more on later chips.
void keep_printable(Instruction& instruction) {
    const OpInfo& op = info(instruction.op);
    if (op.is_varying)
        instruction.nop = 0;
    instruction.eq &= !op.is_branch && instruction.op != Op::Kill;
    instruction.c.advance &= instruction.repeat != 0;
    if (op.is_query)
        instruction.sampler = 0;
    instruction.texel_offset &= !op.is_query || instruction.op == Op::Getsize;
    if (instruction.op == Op::Isam)
        instruction.shadow = instruction.project = false;
    if (op.is_atomic && is_half(instruction.type))
        instruction.type = Type::U32;
    if ((instruction.op == Op::Mov || op.is_alias) && instruction.a.kind == Operand::Immediate) {
        const Type type = op.is_alias ? instruction.type : instruction.source_type;
        const auto number = float(int8_t(instruction.a.value)) / 4;
        instruction.a.value = int32_t(type == Type::F32    ? as_bits(number)
                                      : type == Type::F16  ? float_to_half(number)
                                      : instruction.a.half ? instruction.a.value & 0x7fff
                                                           : instruction.a.value);
        instruction.a.advance = false;
    }
    for (const auto member : operand_members) {
        Operand& operand = instruction.*member;
        if (op.is_dot && operand.kind == Operand::Const)
            operand = register_operand(operand.value % lane_registers);
        if (operand.kind == Operand::Register && operand.value >= lane_registers && op.category != 0 &&
            !(instruction.op == Op::Ldc && operand.is_shared()))
            operand.value %= lane_registers;
    }
}

// Where Mesa's spelling differs from that of tepui's assembler.
std::string respell(std::string text, const Instruction& instruction) {
    const OpInfo& op = info(instruction.op);
    const auto replace = [&](const char* pattern, const std::string& with) {
        text = std::regex_replace(text, std::regex(pattern), with);
    };
    if (op.is_query && !instruction.a1_has_sampler && text.find(" t#") != std::string::npos)
        replace(" t#", " s#0, t#");
    if (op.is_query && !instruction.a1_has_sampler && text.ends_with(", a1.x") && instruction.c.kind == Operand::None)
        replace(", a1.x", ", s#0, a1.x");
    if (instruction.op == Op::Movmsk)
        replace(R"(movmsk\.w(\d+))",
                instruction.repeat != 0 ? fmt::format("(rpt{})movmsk", instruction.repeat) : "movmsk");
    // Mesa leaves the h off the data of some memory instructions.
    if (op.category == 6 && is_half(instruction.type) && text.find("hr") == std::string::npos) {
        if (instruction.dst.half)
            replace(R"(^(\S+) r)", "$1 hr");
        if (instruction.b.half)
            replace(R"(\], r)", "], hr");
    }
    return text;
}

// Says whether the word is one of the form's.
bool check_word(uint64_t word, const Form& form, const Core& core) {
    std::optional<Instruction> instruction = decode(word, core);
    if (!instruction || (info(instruction->op).is_alias && instruction->a.is_relative()))
        return false;
    keep_printable(*instruction);
    instruction = decode(word = encode(*instruction), core);
    if (!instruction || &form_of(*instruction) != &form)
        return false;
    const std::string ours = to_text(*instruction);
    try {
        const std::string theirs(
            trim(mesa::disassemble_with_mesa(encode_program({&*instruction, 1}), core.generation)));
        if (theirs != ours) {
            SCOPED_TRACE(theirs);
            EXPECT_EQ(to_text(assemble(respell(theirs, *instruction)).at(0)), ours);
        }
    } catch (const Error& error) {
        ADD_FAILURE() << ours << ": " << error.what();
    }
    return true;
}

// Most fields have few valid values, so the bits are sparse. Mesa's names for a0.x and a1.x have forms of their own.
uint64_t random_word(std::mt19937_64& random, Op op, const Form& form, unsigned attempt) {
    uint64_t bits = random();
    for (unsigned i = 0; i < attempt % 4; ++i)
        bits &= random();
    return info(op).opcode_bits | form.fixed_bits | (bits & form.variable_bits);
}

TEST(MesaDisassembler, AgreesOnEveryForm) {
    std::mt19937_64 random(1);
    for (unsigned op = 0; op < op_count; ++op) {
        for (const Form& form : forms_of(Op(op))) {
            // The two that load a0.x and a1.x are among the known words below.
            if (Op(op) == Op::Mov && &form - forms_of(Op::Mov).data() < 2)
                continue;
            for (const Core* core : {&a660_core, &a750_core}) {
                unsigned checked = form.exists(*core) ? 0 : words_per_form;
                for (unsigned attempt = 0; attempt < 20'000 && checked < words_per_form; ++attempt)
                    checked += check_word(random_word(random, Op(op), form, attempt), form, *core) ? 1 : 0;
                EXPECT_NE(checked, 0U) << op_infos[op].name << ", form " << &form - forms_of(Op(op)).data();
            }
        }
    }
}

TEST(MesaDisassembler, AgreesOnSpecialRegisters) {
    for (const std::string text : {"mova a0.x, hr1.y", "mova1 a1.x, 256", "cmps.f.lt p0.z, r1.x, c2.y",
                                   "and.b p0.x, hr1.x, hr1.y", "mov.u32u32 r48.y, r0.x", "bary.f (ei)r63.x, 0, r0.x"})
        EXPECT_EQ(mesa::disassemble_with_mesa(encode_program(assemble(text)), 6), text + "\n");
}

TEST(MesaDisassembler, AComplaintIsAnError) {
    EXPECT_THROW(mesa::disassemble_with_mesa(encode_program(assemble("getsize (u32)(x)r0.x, r0.x, s#1, t#0")), 6),
                 Error);
    EXPECT_THROW(mesa::disassemble_with_mesa(std::vector<uint8_t>(8, 0x7f), 6), Error);
}

} // namespace
} // namespace tepui::adreno
