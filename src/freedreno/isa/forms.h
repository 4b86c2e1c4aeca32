// The tables that forms.cpp.mako generates from a6xx.xml, and the operand codecs that they call.
#pragma once

#include <span>

#include "freedreno/isa/core.h"
#include "util/bits.h"

namespace tepui::adreno {

// How an operand's kind and number are packed into its field. The codecs from MoveSource on can be relative to a0.x.
enum class Codec : uint8_t {
    Register,
    Byte,
    RegisterOrByte,
    Predicate,
    MoveResult,
    MoveSource,
    General,
    RegisterOrConst,
    RegisterOrImmediate,
};

// One piece of a form's assembly syntax. The printer and the parser walk the same tokens.
struct Token {
    enum Kind : uint8_t { Literal, Name, Space, Operand, Member };

    Kind kind;
    uint8_t index = 0; // into operand_members or member_spellings()
    Codec codec = Codec::Register;
    const char* text = nullptr;
};

inline constexpr Operand Instruction::*operand_members[] = {&Instruction::dst, &Instruction::a, &Instruction::b,
                                                            &Instruction::c, &Instruction::d};

// How a member of Instruction that is no operand is written as text.
struct Spelling {
    enum Kind : uint8_t { Words, Decimal, Displacement, Label };

    Kind kind;
    const char* words; // one for each value, between bars
    int32_t (*get)(const Instruction&);
    void (*set)(Instruction&, int32_t);
};

// One layout of an op. The first that fits an instruction is the one used.
struct Form {
    uint64_t fixed_bits;
    uint64_t variable_bits;
    bool (*exists)(const Core&);
    bool (*fits)(const Instruction&);
    void (*imply)(Instruction&); // sets the members that choosing this form implies
    uint64_t (*encode)(const Instruction&);
    void (*decode)(uint64_t, Instruction&);
    std::span<const Token> syntax;
};

std::span<const Form> forms_of(Op op);
const Form& form_of(const Instruction& instruction);
// The instruction that a word is in this form, if it is one.
std::optional<Instruction> decode_as(uint64_t word, Op op, const Form& form);
std::span<const Spelling> member_spellings();
std::span<const Spelling> prefix_spellings();

inline constexpr const char* float_table_names[] = {"0.0",  "0.5",       "1.0",     "2.0",        "e",        "pi",
                                                    "1/pi", "1/log2(e)", "log2(e)", "1/log2(10)", "log2(10)", "4.0"};

// The low `width` bits of `value`. Throws, naming the field, if it does not fit.
uint64_t checked_field(const Instruction& instruction, int64_t value, unsigned width, bool is_signed, const char* name);
uint64_t encode_operand(const Instruction& instruction, Codec codec, const Operand& operand);
void decode_operand(Codec codec, uint64_t bits, bool half, Operand& operand);

} // namespace tepui::adreno
