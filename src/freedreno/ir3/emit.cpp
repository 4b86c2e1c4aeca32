// Turns allocated mir into a flat array of machine instructions. Blocks are laid out in order, each instruction's
// template gets its registers, and whatever mir treated as one instruction is expanded: copies, swaps, spills and the
// sequences of `Kind`.
//
// It needs every operand to have a register. It leaves code that would be right if the hardware had interlocks;
// legalize() makes up for their lack. It takes one walk.
#include "freedreno/ir3/emit.h"

#include "compiler/mir/form/flow.h"
#include "freedreno/isa/hazards.h"
#include "freedreno/isa/reconvergence.h"
#include "util/archive.h"

namespace tepui::ir3 {
namespace {

// Subgroup operations pass values through the shared registers after those of the workgroup id.
constexpr int32_t exchange_register = adreno::first_shared_register + 4;
// The base register of spills holds this, so that the signed 13-bit offsets reach from 0 to twice as far.
constexpr int32_t spill_bias = 4096;

// mir counts registers in halves, so a full register's number is half of mir's.
adreno::Operand physical(const mir::Operand& operand, unsigned index = 0) {
    const auto reg = operand.reg == mir::no_register ? 0 : int32_t(operand.reg);
    switch (operand.type) {
    case A0: return adreno::register_operand(adreno::a0);
    case A1: return adreno::register_operand(adreno::a1);
    case Predicate: return adreno::register_operand(adreno::p0 + reg);
    case Half: return adreno::register_operand(reg + int32_t(index), true);
    default: return adreno::register_operand(reg / 2 + int32_t(index));
    }
}

adreno::Instruction copy_of(adreno::Operand to, adreno::Operand from) {
    return adreno::move_of(to.half || to.value >= adreno::a0 ? adreno::Type::U16 : adreno::Type::U32, to, from);
}

// By De Morgan's law, the opposite of a branch on `a or b` is one on `not a and not b`.
adreno::Instruction opposite_branch(adreno::Instruction branch) {
    branch.a.negate = !branch.a.negate;
    if (branch.op != adreno::Op::Br) {
        branch.b.negate = !branch.b.negate;
        branch.op = branch.op == adreno::Op::Brao ? adreno::Op::Braa : adreno::Op::Brao;
    }
    return branch;
}

class Emitter {
public:
    Emitter(Context& context, const MachineCode& code, const mir::Allocation& allocation)
        : context_(context), code_(code), program_(code.program), spills_(allocation.used[SlotBank] != 0),
          spill_base_(adreno::register_operand(int32_t(allocation.budget[RegisterBank] / 2))),
          first_slot_byte_(align_up(context.shader.scratch_bytes, 4)) {
        const uint32_t units = spills_ ? 2 * spill_base_.value + 2 : allocation.used[RegisterBank];
        context.launch.full_registers = std::max({context.launch.full_registers, divide_up(units, units_per_vec4), 1U});
        context.launch.private_bytes = align_up(first_slot_byte_ + 2 * allocation.used[SlotBank], 4);
        context.chip.check_limit(context.launch.private_bytes, context.core.private_bytes,
                                 "bytes of private memory for each invocation");
    }

    Listing run() {
        const std::vector<mir::Exit> exits = mir::plan_jumps(program_, mir::Edges::Logical);
        const auto end = mir::BlockId(program_.blocks.size());
        std::vector<uint32_t> starts(end + 1);
        listing_.code.reserve(program_.order.size() + 8);
        listing_.notes.reserve(program_.order.size() + 8);
        for (const mir::BlockId block : program_.block_ids()) {
            starts[block] = listing_.size();
            if (!exits[block].emitted)
                continue;
            for (const mir::InstrId id : program_.instrs_of(program_.blocks[block]))
                emit(program_.instrs[id], exits[block]);
            if (exits[block].jump != mir::no_block && exits[block].jump != end)
                branch_to({.op = adreno::Op::Jump}, exits[block].jump, false);
        }
        // A shader whose last loop is left only by kill has no reachable end, but killed lanes branch to one.
        if (!ended_)
            add({.op = adreno::Op::End});
        starts[end] = listing_.size() - 1;
        for (const uint32_t index : branches_)
            listing_.code[index].target = int32_t(starts[listing_.code[index].target] - index);
        return std::move(listing_);
    }

private:
    void add(const adreno::Instruction& instruction, bool divergent = false) {
        listing_.add(instruction, {line_, divergent});
    }

    void branch_to(adreno::Instruction branch, mir::BlockId block, bool divergent) {
        branch.target = int32_t(block);
        branches_.push_back(listing_.size());
        add(branch, divergent);
    }

    // The instruction's template with its registers filled in. An indexed array is an implicit source, whose first
    // register becomes the offset in r<a0.x + N>.
    adreno::Instruction complete(const mir::Instr& instr, Note& note) const {
        adreno::Instruction instruction = code_.instruction(instr);
        adreno::Operand* members[] = {&instruction.dst, &instruction.a, &instruction.b, &instruction.c, &instruction.d};
        adreno::Operand& relative = instruction.dst.is_relative() ? instruction.dst : instruction.a;
        for (const mir::Operand& def : program_.defs(instr))
            instruction.dst.value = physical(def).value;
        for (const mir::Operand& source : program_.srcs(instr)) {
            if (source.payload != Implicit) {
                members[source.payload]->value = physical(source).value;
            } else if (relative.kind == adreno::Operand::RelativeRegister && source.type >= Half) {
                relative.value = note.array_first = uint8_t(physical(source).value);
                note.array_length = source.count;
            }
        }
        return instruction;
    }

    // The inputs are the results of the first instruction. The launch tells the driver where they were allocated.
    void emit_entry() {
        ShaderLaunch& launch = context_.launch;
        for (size_t i = 0; i < code_.input_owners.size(); ++i) {
            const uint32_t owner = code_.input_owners[i];
            const auto first = uint8_t(physical(program_.inputs()[i]).value);
            (int32_t(owner) >= 0 ? launch.inputs[owner].first_register : launch.prefetches[~owner].first_register) =
                first;
        }
        if (context_.core.shares_hull_inputs && context_.stage() == Stage::TessControl)
            add({.op = adreno::Op::Bar, .global = true});
        if (spills_)
            add(copy_of(spill_base_, adreno::immediate_operand(spill_bias)));
    }

    // Up to four full registers that are neighbours both in the register file and in memory share an instruction. For
    // an address beyond the reach of the offset, the base register is moved there and back.
    void emit_spills(std::span<const mir::Operand> registers, std::span<const mir::Operand> slots, size_t count,
                     bool stores) {
        for (size_t i = 0; i < count;) {
            const unsigned step = registers[i].type == Half ? 1 : 2;
            uint8_t size = 1;
            while (step == 2 && size < 4 && i + size < count && registers[i + size].type == Full &&
                   registers[i + size].reg == registers[i].reg + step * size &&
                   slots[i + size].reg == slots[i].reg + step * size)
                ++size;
            const auto address = int32_t(first_slot_byte_ + 2 * slots[i].reg);
            const int32_t page = address / (2 * spill_bias) * (2 * spill_bias);
            adreno::Instruction access{.op = stores ? adreno::Op::Stp : adreno::Op::Ldp,
                                       .a = spill_base_,
                                       .type = step == 1 ? adreno::Type::U16 : adreno::Type::U32,
                                       .size = size,
                                       .offset = address - page - spill_bias};
            (stores ? access.b : access.dst) = physical(registers[i]);
            if (page != 0)
                add(copy_of(spill_base_, adreno::immediate_operand(page + spill_bias)));
            add(access);
            if (page != 0)
                add(copy_of(spill_base_, adreno::immediate_operand(spill_bias)));
            i += size;
        }
    }

    // Only branches can read a predicate, so copying or swapping predicates takes branches. The last argument of
    // skip_if is a position within the sequence.
    void move_predicate(adreno::Operand to, adreno::Operand from, bool swap) {
        const uint32_t start = listing_.size();
        const auto set = [&](adreno::Operand predicate, bool value) {
            add({.op = adreno::Op::NotB, .dst = predicate, .a = adreno::immediate_operand(value ? 0 : -1)});
        };
        const auto skip_if = [&](adreno::Operand predicate, bool value, uint32_t index) {
            predicate.negate = !value;
            add({.op = adreno::Op::Br, .a = predicate, .target = int32_t(start + index - listing_.size())}, true);
        };
        if (!swap) {
            set(to, false);
            skip_if(from, false, 3);
            return set(to, true);
        }
        skip_if(to, true, 5);
        skip_if(from, false, 8);
        set(to, true);
        set(from, false);
        add({.op = adreno::Op::Jump, .target = 4});
        skip_if(from, true, 8);
        set(to, false);
        set(from, true);
    }

    void emit_pseudo(const mir::Instr& instr) {
        const std::span<const mir::Operand> defs = program_.defs(instr);
        const std::span<const mir::Operand> sources = program_.srcs(instr);
        if (instr.opcode == mir::pseudo::Entry)
            return emit_entry();
        if (instr.opcode == mir::pseudo::Spill || instr.opcode == mir::pseudo::Reload) {
            const bool stores = instr.opcode == mir::pseudo::Spill;
            return emit_spills(stores ? sources : defs, stores ? defs : sources, sources.size(), stores);
        }
        const adreno::Operand from = physical(instr.opcode == mir::pseudo::Swap ? defs[1] : sources[0]);
        if (defs[0].type == Predicate)
            return move_predicate(physical(defs[0]), from, instr.opcode == mir::pseudo::Swap);
        adreno::Instruction move = copy_of(physical(defs[0]), from);
        if (instr.opcode == mir::pseudo::Swap) {
            move.op = adreno::Op::Swz;
            move.b = move.dst;
            move.c = move.a;
        }
        add(move);
    }

    // A ballot, or a read of one lane. The lanes for which predicate `a` is false branch ahead, while the others write
    // their mask, or the first of them its value, to shared registers. All lanes then copy those.
    void emit_exchange(const adreno::Instruction& instruction, bool ballot) {
        const unsigned words = ballot ? context_.lanes() / 32 : 1;
        adreno::Instruction skip{.op = adreno::Op::Br, .a = instruction.a, .target = ballot ? 2 : 3};
        skip.a.negate = !skip.a.negate;
        for (unsigned i = 0; i < words; ++i)
            add(copy_of(adreno::register_operand(exchange_register + int32_t(i)), adreno::immediate_operand(0)));
        add(skip, true);
        if (ballot) {
            add({.op = adreno::Op::Movmsk,
                 .repeat = uint8_t(words - 1),
                 .dst = adreno::register_operand(exchange_register)});
        } else {
            add({.op = adreno::Op::Getone, .target = 2}, true);
            add(copy_of(adreno::register_operand(exchange_register), instruction.b));
        }
        for (int32_t i = 0; i < int32_t(words); ++i)
            add(copy_of(adreno::register_operand(instruction.dst.value + i),
                        adreno::register_operand(exchange_register + i)));
    }

    // The lanes take turns. Each combines its value with the total so far, which a shared register holds. No path of a
    // single lane leads from a write of that register to the next lane's read, so the wait for it is set here.
    void emit_scan(adreno::Instruction step, Kind kind, uint32_t identity) {
        const adreno::Operand total = adreno::register_operand(exchange_register);
        const adreno::Operand result = step.dst;
        const int32_t length = kind == ExclusiveScan ? 5 : 4;
        add(copy_of(total, adreno::immediate_operand(int32_t(identity))));
        add({.op = adreno::Op::Getone, .ss = true, .target = length}, true);
        if (kind == ExclusiveScan) {
            add(copy_of(result, total));
            ++step.dst.value;
        }
        step.b = total;
        add(step);
        add(copy_of(total, step.dst));
        add({.op = adreno::Op::Jump, .target = 2});
        add({.op = adreno::Op::Jump, .target = -length});
        if (kind == Reduce)
            add(copy_of(result, total));
    }

    void emit_end(const mir::Instr& instr) {
        std::vector<RegisterBinding>& outputs = context_.launch.outputs;
        for (size_t i = 0; i < outputs.size(); ++i)
            outputs[i].first_register = uint8_t(physical(program_.srcs(instr)[code_.output_sources[i]]).value);
        if (instr.opcode == Chain)
            add({.op = adreno::Op::Chmask});
        if (context_.core.generation >= 7 && context_.stage() == Stage::Compute) {
            add({.op = adreno::Op::Lock, .sy = true, .ss = true, .jp = true});
            add({.op = adreno::Op::Unlock});
        }
        add({.op = instr.opcode == Chain ? adreno::Op::Chsh : adreno::Op::End});
        ended_ = true;
    }

    void emit(const mir::Instr& instr, const mir::Exit& exit) {
        line_ = std::bit_cast<SourceLine>(instr.location);
        if (instr.is_pseudo())
            return emit_pseudo(instr);
        Note note{line_};
        adreno::Instruction instruction = complete(instr, note);
        if (instruction.op == adreno::Op::End)
            return emit_end(instr);
        switch (Kind(instr.opcode)) {
        case Latch: return;
        case Branch:
            if (exit.taken != mir::no_block)
                branch_to(exit.inverted ? opposite_branch(instruction) : instruction, exit.taken,
                          code_.templates[instr.payload].divergent);
            return;
        // shps lets only the first wave in, and getone only one of its lanes.
        case PreambleStart:
            TEPUI_CHECK(exit.taken != mir::no_block && !exit.inverted);
            branch_to({.op = adreno::Op::Shps}, exit.taken, false);
            return branch_to({.op = adreno::Op::Getone}, exit.taken, true);
        case KillAndExit:
            add(instruction);
            return branch_to({.op = adreno::Op::Br, .a = instruction.a}, mir::BlockId(program_.blocks.size()), true);
        case GradientQuad:
            for (const adreno::Op op : adreno::one_lane_gradient_ops) {
                instruction.op = op;
                add(instruction);
            }
            return;
        case FineDerivative:
            add(instruction);
            instruction.project = true;
            return add(instruction);
        case Elect:
            add(copy_of(instruction.dst, adreno::immediate_operand(0)));
            add({.op = adreno::Op::Getone, .target = 2}, true);
            return add(copy_of(instruction.dst, adreno::immediate_operand(1)));
        case Vote:
            add(copy_of(instruction.dst, adreno::immediate_operand(1)));
            add({.op = instruction.op, .a = instruction.a, .target = 2});
            return add(copy_of(instruction.dst, adreno::immediate_operand(0)));
        case Reduce:
        case InclusiveScan:
        case ExclusiveScan: return emit_scan(instruction, Kind(instr.opcode), code_.templates[instr.payload].identity);
        case Ballot:
        case ReadLane: return emit_exchange(instruction, instr.opcode == Ballot);
        default:
            // A move whose source and result got the same register is dropped.
            if (instruction.op != adreno::Op::Mov || instruction.dst != instruction.a ||
                instruction.type != instruction.source_type)
                listing_.add(instruction, note);
        }
    }

    Context& context_;
    const MachineCode& code_;
    const mir::Program& program_;
    bool spills_;
    adreno::Operand spill_base_;
    uint32_t first_slot_byte_;
    Listing listing_;
    std::vector<uint32_t> branches_; // whose target is still a block
    SourceLine line_;
    bool ended_ = false;
};

} // namespace

std::vector<uint32_t> Listing::count_arrivals() const {
    std::vector<uint32_t> arrivals(size() + 1);
    for (uint32_t index = 0; index < size(); ++index)
        if (adreno::info(code[index].op).is_branch)
            ++arrivals[index + code[index].target];
    return arrivals;
}

void Listing::add_from(const Listing& from, uint32_t index) {
    add(from.code[index], from.notes[index]);
    if (adreno::info(code.back().op).is_branch)
        code.back().target += int32_t(index);
}

void Listing::resolve_targets(std::span<const uint32_t> new_indices) {
    for (uint32_t index = 0; index < size(); ++index)
        if (adreno::info(code[index].op).is_branch)
            code[index].target = int32_t(new_indices[code[index].target] - index);
}

Listing emit_code(Context& context, const MachineCode& code, const mir::Allocation& allocation) {
    return Emitter(context, code, allocation).run();
}

void encode_shader(Context& context, const Listing& listing, CompiledShader& result) {
    if (const auto hazard = context.options.validate ? adreno::find_hazard(listing.code, context.core) : std::nullopt)
        fail(ErrorKind::Internal, "{}", hazard->describe(listing.code));
    // Instruction fetch runs ahead, so the code ends in nops up to a multiple of 16 instructions.
    const uint32_t padded = std::max(align_up(listing.size(), 16), listing.size() + 4);
    result.code = adreno::encode_program(listing.code);
    result.code.resize(8 * size_t{padded});
    for (const Note& note : listing.notes)
        result.source_lines.push_back(note.line);
    result.source_lines.resize(padded);

    ShaderLaunch& launch = context.launch;
    // Mesa never gives a vertex shader fewer than 8.
    launch.const_vec4s =
        std::max(align_up(divide_up(context.consts.used_words(), 4), 4), context.stage() == Stage::Vertex ? 8U : 0U);
    // Each entry holds at least one lane, so single waves never need more than the chip has.
    const uint32_t depth = adreno::branch_stack_depth(listing.code);
    launch.branch_stack = std::min(depth, context.core.branch_stack_entries);
    if (depth > context.core.branch_stack_entries && context.stage() == Stage::Fragment)
        launch.wave_lanes = adreno::single_wave_lanes;
    result.launch = to_archive(launch);
}

} // namespace tepui::ir3
