// Instruction selection: one walk over scalar nir that builds mir. An instruction looks through its sources for
// modifiers, constants and patterns, and mir removes whatever that leaves unused.
#pragma once

#include <map>
#include <set>

#include "compiler/mir/form/flow.h"
#include "compiler/nir/analysis/analysis.h"
#include "freedreno/ir3/machine.h"

namespace tepui::ir3 {

void select_instructions(Context& context, MachineCode& code);
// A prefetch can only write low registers. If a budget of `units` has others, fixes where each one's result starts.
void pin_prefetches(MachineCode& code, uint32_t units);

// A machine operand, with the mir value that will give it a register: its own, or a0.x if it is relative.
struct Source {
    adreno::Operand operand;
    mir::Operand value;

    Source() = default;
    Source(adreno::Operand plain) : operand(plain) {}
    Source(mir::Operand held) : operand{.kind = adreno::Operand::Register, .half = held.type == Half}, value(held) {}
    // An instruction has one port for the constant file and the shared registers.
    bool uses_const_port() const {
        return operand.is_const() || (operand.kind == adreno::Operand::Register && !value.is_register());
    }
    bool is_immediate() const {
        return operand.kind == adreno::Operand::Immediate || operand.kind == adreno::Operand::TableFloat;
    }
};

class Selector {
public:
    Selector(Context& context, MachineCode& code);
    void run();

private:
    using Instruction = adreno::Instruction;
    using Value = nir::Value;
    using Sources = std::initializer_list<Source>;

    // What an operand may be besides a register.
    static constexpr unsigned Consts = 1;
    static constexpr unsigned Immediates = 2; // ten bits with a sign, or the table of floats
    static constexpr unsigned ShortImmediates = 4; // twelve bits without
    static constexpr unsigned AnyImmediate = 8;
    static constexpr unsigned Negation = 16;
    static constexpr unsigned Magnitude = 32;
    static constexpr unsigned Floats = 64; // it is read as a float

    struct Selected {
        mir::Operand value; // no register if the instruction is folded into its users
        mir::InstrId producer = mir::kNone; // set if that instruction can still take a modifier for its result
        mir::Operand cached; // a copy in a register, or at the other width
        mir::BlockId cached_in = mir::kNone;
    };

    // select_operands.cpp
    mir::Instr& emit(Instruction instruction, mir::Operand def, Sources sources, Kind kind = Plain);
    mir::Operand compute(const Instruction& instruction, Class type, Sources sources);
    mir::Operand convert(adreno::Type from, adreno::Type to, const Source& source, adreno::Rounding rounding = {});
    mir::Operand immediate(uint32_t bits, Class type = Full);
    Source source(Value value, unsigned accept);
    Source constant_source(uint32_t bits, Class type, unsigned accept);
    std::optional<adreno::Operand> fixed_operand(Value value);
    mir::Operand in_register(Value value);
    mir::Operand fresh_register(Value value);
    mir::Operand to_register(const Source& source);
    mir::Operand tuple(Value value);
    mir::Operand address_register(Value index);
    Class class_of(Value value) const { return shader_.bit_size(value) == 16 ? Half : Full; }
    // The instruction that computes `value`, if it has this opcode, is in this block and has no other user.
    const nir::Instr* sole_def(Value value, nir::Op op) const;
    void define(uint32_t index, mir::Operand value) { selected_[index].value = value; }
    [[noreturn]] void refuse(const nir::Instr& instr) const;

    // select_flow.cpp
    void find_wide_reads();
    void select(uint32_t index, const nir::Instr& instr);
    void select_control(uint32_t index, const nir::Instr& instr);
    uint32_t early_edge(uint32_t branch) const;
    void begin_if(uint32_t index, const nir::Instr& instr);
    void end_loop(uint32_t index, const nir::Instr& instr);
    void make_phis(uint32_t marker);
    void pass_edge(uint32_t marker, const nir::Instr& edge);
    mir::Operand test_bits(const nir::Instr& test);
    Source predicate(Value condition);
    uint32_t if_at_start(uint32_t marker) const;
    bool prepare_predicate(uint32_t branch, uint32_t here);
    void prepare_predicates(uint32_t index);
    void select_kill(uint32_t index, const nir::Instr& instr);
    void select_subgroup(uint32_t index, const nir::Instr& instr);

    // select_alu.cpp
    void select_alu(uint32_t index, const nir::Instr& instr);
    mir::Operand arithmetic(const nir::Instr& instr, Class type);
    mir::Operand binary(Instruction instruction, Class type, Value a, Value b = {});
    mir::Operand binary(adreno::Op op, Class type, const Source& a, int32_t b);
    mir::Operand multiply_add(adreno::Op op, Class type, Value a, Value b, Value c);
    mir::Operand compare(const nir::Instr& instr, Class type);
    mir::Operand choose(const nir::Instr& instr, Class type);
    mir::Operand multiply(const nir::Instr& instr, Class type);
    mir::Operand add(const nir::Instr& instr, Class type);
    mir::Operand combine_bits(const nir::Instr& instr, Class type);
    mir::Operand count_bits(const nir::Instr& instr);
    mir::Operand conversion(const nir::Instr& instr, Class type);
    Instruction* adjustable(Value value);
    mir::Operand with_width(Value value, Class type);
    mir::Operand retype(Value value, Class type);
    bool fold_into_producer(const nir::Instr& instr);
    bool fits_bits(Value value, unsigned bits);

    // select_memory.cpp
    void select_memory(uint32_t index, const nir::Instr& instr);
    void select_by_address(uint32_t index, const nir::Instr& instr);
    void select_by_descriptor(uint32_t index, const nir::Instr& instr);
    void select_variable(uint32_t index, const nir::Instr& instr);
    void select_indexed_const(uint32_t index, const nir::Instr& instr);
    void select_barrier(const nir::Instr& instr);
    Source descriptor(Instruction& instruction, const nir::Instr& instr);
    mir::Operand descriptor_number(Value index, uint32_t first, Class type);

    // select_texture.cpp
    void select_texture(uint32_t index, const nir::Instr& instr);
    void select_texture_query(uint32_t index, const nir::Instr& instr);
    void select_derivative(uint32_t index, const nir::Instr& instr);
    Instruction lookup_for(uint32_t index, const nir::Instr& instr) const;
    Source texture_descriptor(Instruction& instruction, const nir::Instr& instr);
    mir::Operand own_tuple(std::span<mir::Operand> parts);
    mir::Operand coordinates(const nir::Instr& instr, const Instruction& lookup);
    mir::Operand lookup_extras(const nir::Instr& instr, const Instruction& lookup);
    bool prefetch(uint32_t index, const nir::Instr& instr, const Instruction& lookup);

    // select_io.cpp
    void select_input(uint32_t index, const nir::Instr& instr);
    mir::Operand input(Semantic semantic, unsigned count, uint32_t location = 0);
    mir::Operand read_varyings(uint32_t word, unsigned mask, Semantic weights, Class type = Full);
    mir::Operand frag_coord(unsigned mask);
    void hoist_varyings(uint32_t from);
    void end_program();

    Context& context_;
    const nir::Shader& shader_;
    MachineCode& code_;
    mir::Builder b_;
    mir::Flow flow_;
    nir::Uses uses_;
    std::vector<uint8_t> divergent_;
    std::vector<nir::KnownBits> known_;
    std::vector<Selected> selected_;
    std::vector<uint8_t> read_wide_; // not zero if something reads it besides conversions and colour outputs

    uint32_t block_start_ = 0; // the last marker
    uint32_t last_loop_end_ = 0;
    bool in_preamble_ = false;
    bool in_first_block_ = true;
    bool varyings_hoisted_ = false;

    mir::Operand zero_; // the base of constant addresses in block zero_in_
    mir::BlockId zero_in_ = mir::kNone;
    Value addressed_; // the index that a0.x holds in block addressed_in_
    mir::BlockId addressed_in_ = mir::kNone;
    mir::Operand address_;
    std::vector<uint32_t> next_indexed_load_; // of the constant file, with the same index in the same block
    std::pair<uint32_t, mir::Operand> const_page_; // in a1.x

    std::unordered_map<uint32_t, Source> early_predicates_; // by `if`
    std::map<std::array<uint32_t, 7>, mir::Operand> lookup_tuples_; // by block, sources and shape
    std::set<std::pair<mir::BlockId, mir::ValueId>> in_lookup_tuple_;
    std::vector<std::array<mir::Operand, 4>> arrays_; // a tuple for each component of each variable
    std::map<std::pair<Semantic, uint32_t>, mir::Operand> inputs_;
    std::map<uint32_t, std::array<Value, 4>> outputs_;
    std::array<uint8_t, location::first_builtin> attribute_masks_{};
};

} // namespace tepui::ir3
