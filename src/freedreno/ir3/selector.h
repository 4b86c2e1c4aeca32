// Instruction selection: one walk over scalar, lowered nir that builds mir. An instruction looks through its sources
// for modifiers, constants and patterns, and mir removes whatever that leaves unused.
//
// The selector sees only what the hardware has; lower_bindings.cpp lists the form that it needs. Besides the code, it
// leaves in the launch the inputs, outputs and texture prefetches, and the literals that it put in the constant file.
#pragma once

#include <map>
#include <set>

#include "compiler/codegen/phi_variables.h"
#include "compiler/mir/form/flow.h"
#include "compiler/nir/analysis/analysis.h"
#include "freedreno/ir3/image_shape.h"
#include "freedreno/ir3/machine.h"

namespace tepui::ir3 {

void select_instructions(Context& context, MachineCode& code);
// The instruction of category 2 or 4 that an operation is, if it is just one.
std::optional<adreno::Op> direct_op(nir::Op op, bool half);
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

    // Flags for what an operand may be besides a plain register.
    static constexpr unsigned Consts = 1;
    static constexpr unsigned Immediates = 2; // ten bits with a sign, or the table of floats
    static constexpr unsigned ShortImmediates = 4; // twelve bits without
    static constexpr unsigned AnyImmediate = 8;
    static constexpr unsigned Negation = 16;
    static constexpr unsigned Magnitude = 32;
    static constexpr unsigned Floats = 64; // it is read as a float

    // What has become of one nir instruction.
    struct Selected {
        mir::Operand value; // no register if the instruction is folded into its users
        mir::InstrId producer = mir::no_instr; // set if that instruction can still take a modifier for its result
        mir::Operand cached; // a copy of a folded value in a register, for the users in block `cached_in`
        mir::BlockId cached_in = mir::no_block;
        mir::Operand narrowed; // likewise, its low half
        mir::BlockId narrowed_in = mir::no_block;
        bool is_output = false; // its register is already that of an output
    };

    // A descriptor source of nir, taken apart.
    struct DescriptorNumber {
        Value value; // absent for the sampler of an instruction that needs none, which then counts as number 0
        uint64_t constant; // too large for any instruction if `value` is not constant
        bool bindless;
        bool per_lane;
        uint8_t set;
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
    mir::Operand a1_register(uint32_t bits);
    Class class_of(Value value) const { return shader_.bit_size(value) == 16 ? Half : Full; }
    // The instruction that computes `value`, if it has this opcode, is in this block and has no other user.
    const nir::Instr* sole_def(Value value, nir::Op op) const;
    void define(nir::InstrId index, mir::Operand value) { selected_[index].value = value; }
    [[noreturn]] void refuse(const nir::Instr& instr) const;

    // select_flow.cpp
    void find_wide_reads();
    void select(nir::InstrId index, const nir::Instr& instr);
    void select_control(nir::InstrId index, const nir::Instr& instr);
    nir::InstrId early_edge(nir::InstrId branch) const;
    void begin_if(nir::InstrId index, const nir::Instr& instr);
    void end_loop(nir::InstrId index);
    void declare_phis(nir::InstrId join);
    void pass_edge(nir::InstrId edge);
    bool is_divergent(nir::InstrId index);
    mir::Operand test_bits(const nir::Instr& test);
    Source predicate(Value condition);
    nir::InstrId if_at_start(nir::InstrId marker) const;
    bool prepare_predicate(nir::InstrId branch, nir::InstrId here);
    void prepare_predicates(nir::InstrId index);
    void select_kill(nir::InstrId index, const nir::Instr& instr);

    // select_subgroup.cpp
    void select_subgroup(nir::InstrId index, const nir::Instr& instr);
    mir::Operand scan(const nir::Instr& instr);

    // select_alu.cpp
    void select_alu(nir::InstrId index, const nir::Instr& instr);
    mir::Operand arithmetic(const nir::Instr& instr, Class type);
    mir::Operand binary(Instruction instruction, Class type, Value a, Value b = {});
    mir::Operand binary(adreno::Op op, Class type, const Source& a, int32_t b);
    mir::Operand shift_half(adreno::Op op, Value value, Value count);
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

    // select_extensions.cpp
    mir::Operand add_three(const nir::Instr& sum);
    mir::Operand dot_bytes(const nir::Instr& instr);
    void select_byte(nir::InstrId index, const nir::Instr& instr);
    mir::Operand shared_literal(uint32_t bits, Class type);
    void alias_constant_colors(uint32_t target, std::array<Value, 4>& values, bool half);

    // select_memory.cpp
    void select_memory(nir::InstrId index, const nir::Instr& instr);
    void select_by_address(nir::InstrId index, const nir::Instr& instr);
    void select_by_base_address(nir::InstrId index, const nir::Instr& instr);
    void select_by_descriptor(nir::InstrId index, const nir::Instr& instr);
    void select_variable(nir::InstrId index, const nir::Instr& instr);
    void select_indexed_const(nir::InstrId index, const nir::Instr& instr);
    void select_barrier(nir::InstrId index, const nir::Instr& instr);
    void select_uniform_row(nir::InstrId index, const nir::Instr& instr);
    void store_to_const_file(const nir::Instr& instr);
    void copy_to_const_file(const nir::Instr& instr);
    Source byte_or_register(Value value);
    DescriptorNumber descriptor_number(Value descriptor);
    Source descriptor(Instruction& instruction, const nir::Instr& instr);

    // select_texture.cpp
    void select_texture(nir::InstrId index, const nir::Instr& instr);
    void select_texture_query(nir::InstrId index, const nir::Instr& instr);
    void select_derivative(nir::InstrId index, const nir::Instr& instr);
    Instruction lookup_for(nir::InstrId index, const nir::Instr& instr) const;
    std::array<Source, 2> texture_descriptor(Instruction& instruction, Value texture_number, Value sampler_number);
    bool suits_texture_unit(const nir::Instr& load);
    void load_through_texture_unit(nir::InstrId index, const nir::Instr& load);
    mir::Operand own_tuple(std::span<mir::Operand> parts);
    mir::Operand coordinates(const nir::Instr& instr, const Instruction& lookup);
    mir::Operand lookup_extras(const nir::Instr& instr, const Instruction& lookup);
    bool prefetch(nir::InstrId index, const nir::Instr& instr, const Instruction& lookup);

    // select_io.cpp
    void declare_inputs();
    mir::Register fixed_place(Semantic semantic, uint32_t location) const;
    void select_input(nir::InstrId index, const nir::Instr& instr);
    mir::Operand input(Semantic semantic, unsigned count, uint32_t location = 0);
    mir::Operand read_varyings(nir::InstrId index, const nir::Instr& load);
    mir::Operand system_value(Semantic semantic, unsigned count, unsigned mask);
    mir::Operand output_register(Value value);
    mir::Operand output_tuple(std::span<const Value> values, unsigned mask, bool half);
    void hoist_varyings(nir::InstrId from);
    void end_program();

    Context& context_;
    const nir::Shader& shader_;
    MachineCode& code_;
    mir::Builder b_;
    mir::Flow flow_;
    codegen::PhiVariables phis_;
    nir::Uses uses_;
    std::vector<uint8_t> divergent_; // both are computed when first needed
    std::vector<nir::KnownBits> known_;
    std::vector<Selected> selected_;
    std::vector<uint8_t> read_wide_; // zero if only conversions and colour outputs read it, so that it may be a half

    nir::InstrId block_start_; // the last marker
    nir::InstrId last_loop_end_;
    bool in_preamble_ = false;
    bool in_first_block_ = true;
    bool varyings_hoisted_ = false;

    mir::Operand zero_; // the base of constant addresses in block zero_in_
    mir::BlockId zero_in_ = mir::no_block;
    Value addressed_; // the index that a0.x holds in block addressed_in_
    mir::BlockId addressed_in_ = mir::no_block;
    mir::Operand address_;
    // For an indexed load of the constant file, the next one in its block with the same index.
    std::vector<nir::InstrId> next_indexed_load_;
    std::pair<mir::BlockId, uint32_t> a1_bits_{mir::no_block, 0}; // what a1_ holds, in which block
    mir::Operand a1_;
    std::pair<mir::BlockId, uint32_t> cacheable_words_{mir::no_block, 0}; // that the loads of a block read

    std::map<std::array<uint32_t, 3>, mir::Operand> literals_; // by block, bits and class
    std::unordered_map<uint32_t, Source> early_predicates_; // by the nir index of their `if`
    std::map<std::array<uint32_t, 7>, mir::Operand> lookup_tuples_; // by block, sources and shape
    std::set<std::pair<mir::BlockId, mir::ValueId>>
        in_lookup_tuple_; // the values that a lookup of each block already reads
    std::vector<std::array<mir::Operand, 4>> arrays_; // a tuple for each component of each variable
    std::map<std::pair<Semantic, uint32_t>, mir::Operand> inputs_;
    std::map<uint32_t, std::array<Value, 4>> outputs_; // by location
    std::array<uint8_t, location::first_builtin> attribute_masks_{}; // the components that are read
};

} // namespace tepui::ir3
