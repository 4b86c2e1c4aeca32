// Code, decoded once for all the waves that will run it. Each instruction becomes a step that holds whatever does not
// depend on the run: the loops that compute it, and the registers that the scoreboard has to look at.
#pragma once

#include <span>
#include <vector>

#include "freedreno/isa/hazards.h"
#include "freedreno/simulator/arithmetic.h"

namespace tepui::adreno {

// A register that a step reads or writes.
struct Touch {
    // `by_alu` is for a read by category 1 to 3.
    explicit Touch(RegisterUse where, const Delays& chip = {}, bool by_alu = false);

    RegisterUse use;
    std::array<uint8_t, 2> delays; // the slots that a read needs after an ALU has written a full or a half register
    bool by_scalar_alu = false;
    uint16_t first_unit;
    uint16_t last_unit;
};

struct Step {
    Step(const Instruction& decoded, const Core& core);

    Instruction instruction;
    uint8_t category;
    uint8_t issue_slots;
    uint8_t delay_slots; // those that it fills
    Sync result;
    Sync sources;
    bool is_scalar; // runs on the scalar ALU
    bool reads_const = false;
    // The flags that the next instruction must have.
    bool demands_ss = false;
    bool demands_sy = false;
    uint8_t held_operands = 0; // so many of the last reads stay busy for as long as the result
    std::array<uint16_t, 2> latency{}; // by ShaderState::wide
    const char* broken_rule = nullptr; // running the step is a fault
    std::span<const Touch> reads;
    std::span<const Touch> writes;
    Aliases aliases;
    AluPlan plan;
};

// The form of stib with which turnip stores a byte. An image of 16-bit integers can be written by it too.
constexpr bool may_store_byte(const Instruction& instruction) {
    return instruction.op == Op::StibB && instruction.typed && instruction.dimensions == 1 &&
           instruction.type == Type::U16;
}

// Stored code of tepui's first release keeps the rules on delays, results, sources and fences, but not all that were
// found later: those on operands, and the flags after bar, resinfo and atomic.b.
enum class Rules : uint8_t { All, FirstRelease };

class Program {
public:
    // Throws a fault at the first word that is no instruction.
    Program(std::span<const uint8_t> code, const Core& core, Rules rules = Rules::All);
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;

    // The most vec4s that any instruction needs by its own fields, and which instruction that is.
    struct Reach {
        uint32_t vec4s = 0;
        uint32_t instruction = 0;
    };

    uint64_t code_hash;
    std::vector<Step> steps;
    Reach registers;
    Reach consts;
    bool has_barrier = false;
    bool writes_memory = false; // global memory, buffers or images
    // The first instruction that keeps the preamble from running early.
    std::optional<uint32_t> bars_early_preamble;

private:
    void add_touches(Step& step, const RegisterUses& uses, const Core& core);

    std::vector<Instruction> instructions_; // aliases point here
    std::vector<Touch> touches_;
};

// Constants from here on can belong to all stages, as turnip's push constants do, and then lie beyond a stage's own.
inline constexpr uint32_t first_shared_const = 4 * 504;

} // namespace tepui::adreno
