// Fits control flow to a loop counter of 8 bits and to a stack of 32 branches.
//
// Both passes run on the allocated program, and keep their counters and flags in new temporaries. They leave the
// allocation valid, because each invocation still runs the program's own instructions in the same order. Each is one
// walk, which is skipped if there is nothing to do.
#include <algorithm>
#include <utility>

#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {
namespace {

using tgsi::Opcode;

// Rebuilds a program's instruction list. scalar(n) is the nth channel of the temporaries that follow the program's own.
class FlowWriter {
public:
    explicit FlowWriter(tgsi::Program& program)
        : old(std::exchange(program.instructions, {})), program_(program),
          first_(program.file_size(tgsi::File::Temporary)) {}

    tgsi::Source scalar(uint32_t number) {
        program_.declare_temporaries(first_ + number / 4 + 1);
        tgsi::Source source{tgsi::direct_register(tgsi::File::Temporary, first_ + number / 4)};
        source.swizzle.fill(number % 4);
        return source;
    }
    tgsi::Source immediate(float value) {
        program_.immediates.emplace_back().fill(as_bits(value));
        return {tgsi::direct_register(tgsi::File::Immediate, program_.immediates.size() - 1)};
    }

    void copy(const tgsi::Instruction& instruction) { program_.instructions.push_back(instruction); }
    void flow(Opcode opcode, const tgsi::Source& condition = {}) {
        copy({.opcode = opcode, .sources = {condition}, .line = line});
    }
    void set(const tgsi::Source& to, Opcode opcode, const std::array<tgsi::Source, 5>& sources) {
        copy({.opcode = opcode, .destination = {to, to.channels(1)}, .sources = sources, .line = line});
    }

    const std::vector<tgsi::Instruction> old;
    SourceLine line;

private:
    tgsi::Program& program_;
    uint32_t first_;
};

// Below the first `kept` levels, a branch only computes a flag: whether it and all those around it are taken. Each run
// of instructions between such branches goes into an IF of its own, on the innermost flag. A loop is part of a run.
class BranchFlattener {
public:
    BranchFlattener(tgsi::Program& program, bool integers, uint32_t kept)
        : out_(program), integers_(integers), kept_(kept) {}

    void run() {
        for (const tgsi::Instruction& instruction : out_.old) {
            out_.line = instruction.line;
            const Opcode opcode = instruction.opcode;
            const bool opens = opcode == Opcode::IF || opcode == Opcode::UIF;
            depth_ += opens;
            if (depth_ > kept_ && (opens || opcode == Opcode::ELSE || opcode == Opcode::ENDIF))
                flatten(instruction);
            else
                keep(instruction);
            depth_ -= opcode == Opcode::ENDIF;
        }
    }

private:
    // The whole program, or a loop's body.
    struct Region {
        uint32_t outer_depth = 0;
        bool in_run = false;
    };

    bool is_flattened(uint32_t depth) const { return depth > std::max(kept_, regions_.back().outer_depth); }
    tgsi::Source flag(uint32_t depth) {
        return is_flattened(depth) ? out_.scalar(depth - kept_ - 1) : out_.immediate(1);
    }

    void set_flag(tgsi::Source condition, const tgsi::Source& if_set, const tgsi::Source& if_clear) {
        condition.absolute = condition.negate = !integers_;
        out_.set(flag(depth_), integers_ ? Opcode::UCMP : Opcode::CMP, {condition, if_set, if_clear});
    }

    void flatten(const tgsi::Instruction& branch) {
        if (std::exchange(regions_.back().in_run, false))
            out_.flow(Opcode::ENDIF);
        if (branch.opcode == Opcode::ELSE) {
            const tgsi::Source taken = flag(depth_), outer = flag(depth_ - 1);
            set_flag(taken, out_.immediate(0), outer);
        } else if (branch.opcode != Opcode::ENDIF) {
            tgsi::Source condition = branch.sources[0];
            condition.swizzle.fill(branch.sources[0].swizzle[0]);
            const tgsi::Source outer = flag(depth_ - 1);
            set_flag(outer, condition, out_.immediate(0));
        }
    }

    void keep(const tgsi::Instruction& instruction) {
        if (instruction.opcode == Opcode::ENDLOOP)
            regions_.pop_back();
        else if (is_flattened(depth_) && !std::exchange(regions_.back().in_run, true))
            out_.flow(integers_ ? Opcode::UIF : Opcode::IF, flag(depth_));
        out_.copy(instruction);
        if (instruction.opcode == Opcode::BGNLOOP)
            regions_.push_back({depth_});
    }

    FlowWriter out_;
    bool integers_;
    uint32_t kept_;
    uint32_t depth_ = 0;
    std::vector<Region> regions_{1};
};

uint32_t deepest_nest(const tgsi::Program& program, std::initializer_list<Opcode> openers, Opcode closer) {
    uint32_t depth = 0, deepest = 0;
    for (const tgsi::Instruction& instruction : program.instructions) {
        depth += std::count(openers.begin(), openers.end(), instruction.opcode) - (instruction.opcode == closer);
        deepest = std::max(deepest, depth);
    }
    return deepest;
}

} // namespace

// The original loop becomes the inner one. It counts `turns` down and breaks at zero, just before the hardware would,
// and the outer loop then starts it again. Any other break leaves the count above zero, and so ends both.
void split_long_loops(tgsi::Program& program, const std::vector<bool>& long_loops, uint32_t turns) {
    if (std::find(long_loops.begin(), long_loops.end(), true) == long_loops.end())
        return;
    FlowWriter out(program);
    std::vector<bool> open;
    size_t next = 0;
    for (const tgsi::Instruction& instruction : out.old) {
        out.line = instruction.line;
        if (instruction.opcode == Opcode::BGNLOOP) {
            open.push_back(long_loops[next++]);
            if (open.back()) {
                out.flow(Opcode::BGNLOOP);
                const auto counter = out.scalar(open.size() - 1);
                out.set(counter, Opcode::MOV, {out.immediate(float(turns))});
            }
        } else if (instruction.opcode == Opcode::ENDLOOP) {
            if (open.back()) {
                const tgsi::Source left = out.scalar(open.size() - 1);
                out.set(left, Opcode::ADD, {left, out.immediate(-1)});
                out.flow(Opcode::IF, left);
                for (const Opcode opcode : {Opcode::ELSE, Opcode::BRK, Opcode::ENDIF, Opcode::ENDLOOP})
                    out.flow(opcode);
                out.flow(Opcode::IF, left);
                out.flow(Opcode::BRK);
                out.flow(Opcode::ENDIF);
            }
            open.pop_back();
        }
        out.copy(instruction);
    }
}

void flatten_deep_branches(tgsi::Program& program, const tgsi::Limits& limits) {
    if (deepest_nest(program, {Opcode::IF, Opcode::UIF}, Opcode::ENDIF) <= limits.branch_stack)
        return;
    // The top level and each enclosing loop may have one IF open around a run, which takes a level of the stack.
    const uint32_t runs = 1 + deepest_nest(program, {Opcode::BGNLOOP}, Opcode::ENDLOOP);
    if (runs <= limits.branch_stack)
        BranchFlattener(program, limits.has_integers(), limits.branch_stack - runs).run();
}

} // namespace tepui::ntt
