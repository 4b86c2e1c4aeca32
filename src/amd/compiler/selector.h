// The state of instruction selection. Its methods are in the select_*.cpp files, one for each family of instructions.
//
// Selection is one walk in program order. Every instruction gets its plain code at once. A later one that can absorb
// it, as an addition absorbs a shift, looks through it to its sources, and mir then drops the code that nothing uses.
// So no pattern needs to look ahead. The input is as arguments.h describes, and the output is mir as in target.h.
#pragma once

#include <unordered_map>

#include "amd/compiler/exec_mask.h"
#include "amd/compiler/scalar_loads.h"
#include "amd/compiler/select.h"
#include "compiler/codegen/phi_variables.h"
#include "compiler/nir/analysis/analysis.h"
#include "util/pool_vector.h"

namespace tepui::rdna {

// The one vector instruction for a nir opcode, or Op::none. A shift takes its count first.
Op vector_integer_opcode(nir::Op op);
Op vector_float_opcode(nir::Op op);
unsigned access_bytes(const nir::Shader& shader, const nir::Instr& instr);
// The load or the store of the right size. The two given are those of one word.
Op sized_access(const nir::Shader& shader, const nir::Instr& instr, Op load, Op store);
// The heads are as for with_atomic(), for 32 and for 64 bits.
Op atomic_opcode(const nir::Instr& instr, Op head, Op wide_head);

class Selector {
public:
    Selector(const nir::Shader& shader, const Chip& chip, const Arguments& arguments, mir::Program& program);
    Selection run();

private:
    using Value = nir::Value;
    using NirInstr = nir::Instr;
    using NirOp = nir::Op;
    using Channels = std::array<std::optional<Operand>, 4>;

    // select.cpp: the walk, and values. A boolean is a lane mask, which for File::Scalar is all ones or all zeros.
    void select_code();
    void select_instr(const NirInstr& instr);
    Value source(const NirInstr& instr, unsigned i) const { return shader_->source(instr, i); }
    const NirInstr& def(Value value) const { return shader_->def(value); }
    Operand get(Value value, unsigned component = 0);
    Operand get_source(const NirInstr& instr, unsigned i) { return get(source(instr, i)); }
    // One half of a 64-bit value, whose whole is a pair of registers or an inline constant.
    Operand get_word(Value value, unsigned half);
    Operand gather(Value value, mir::ClassId type);
    // A vector in consecutive VGPRs, and an address or a descriptor in consecutive SGPRs.
    Operand get_vgprs(Value value) { return gather(value, Vgpr); }
    Operand get_sgprs(Value value);
    // A uniform value as an SGPR or a constant; 0 if it is absent.
    Operand get_scalar(Value value) { return value ? e_.to_scalar(get(value)) : imm(0); }
    void set(Operand value, unsigned component = 0) { values_[first_value_[index_] + component] = value; }
    // Takes the result from the first words of a tuple.
    void set_loaded(Operand tuple);
    bool is_scalar(Value value) const { return files_[shader_->scalar(value).index()] == File::Scalar; }
    bool is_uniform(Value value) const { return files_[shader_->scalar(value).index()] != File::Vector; }
    bool wants_scalar() const { return files_[index_] == File::Scalar; }
    std::optional<uint32_t> constant(Value value, unsigned component = 0) const;
    // The value's instruction, if it has that opcode, stands in this block and has no other use.
    const NirInstr* absorbable(Value value, NirOp op) const;
    nir::KnownBits known_bits(Value value);
    uint32_t upper_bound(Value value) { return known_bits(value).maximum; }
    const GenerationTraits& traits() const { return rdna::traits(arguments_.generation); }
    bool has_sdwa() const { return info(Op::v_mov_b32).has_form(Encoding::Vop1Sdwa, arguments_.generation); }
    [[noreturn]] void unsupported(const NirInstr& instr) const;

    // select_flow.cpp
    // Prefix sums, from which the cost of any range and its number of lane-stopping discards follow.
    struct Totals {
        uint32_t cost = 0, stops = 0;
    };
    void analyze_flow();
    bool reads_helper_lanes(const NirInstr& instr) const;
    ExecMask::Stop stopped_lanes(nir::InstrId index) const;
    bool leaves_loop(nir::InstrId first, nir::InstrId end) const { return first_break_[first] < end; }
    void select_control(const NirInstr& instr);
    void select_if(const NirInstr& instr);
    bool is_fresh_mask(Value condition) const;
    void branch_unless(Value condition);
    void make_phi_variables(nir::InstrId marker);
    Operand phi_source(nir::InstrId phi, Value value);
    void assign_phis(bool merge_masks);
    void hoist_else_values(nir::InstrId endif);
    void select_discard(const NirInstr& instr);

    // select_condition.cpp
    struct Comparison {
        Op op;
        Operand x, y;
    };
    Comparison scalar_test(Value condition);
    Operand select_by_test(Value condition, mir::ClassId type, Operand yes, Operand no);
    void emit_test(const Comparison& test);
    Operand compare(const NirInstr& instr, bool inverted);
    bool has_room_to_hold(const NirInstr& comparison);
    void find_alternatives(Value condition, std::vector<Value>& found) const;
    std::optional<Operand> compare_extremes(const NirInstr& instr);
    Operand select_logic(const NirInstr& instr);
    Operand select_boolean(const NirInstr& instr);
    Operand select_choice(const NirInstr& instr);

    // select_scalar.cpp, select_float.cpp, select_half.cpp and select_integer.cpp
    struct BitField {
        Value base;
        uint32_t offset = 0, width = 0;
        bool is_signed = false;
    };
    std::optional<BitField> match_bit_field(const NirInstr& instr) const;
    Operand select_scalar_alu(const NirInstr& instr);
    Operand get_float(Value value);
    std::optional<Operand> select_float(const NirInstr& instr);
    std::optional<Operand> select_conversion(const NirInstr& instr);
    std::optional<Operand> fold_output_modifier(Value value, unsigned omod, bool clamp);
    // Whether the value's source now holds the value itself, and so can no longer be read in its place.
    bool is_output_modifier(Value value) const;
    std::optional<Operand> fold_min_max(const NirInstr& instr);
    Operand get_mixed(Value value, nir::InstrId earliest);
    Operand get_mixed(Value value) { return get_mixed(value, block_start_); }
    std::optional<Operand> get_half(Value value);
    std::optional<Operand> select_half_operation(Value value, bool clears_high_half);
    Operand select_short_integer(const NirInstr& instr);
    Operand select_pack_half(const NirInstr& instr);
    std::optional<Operand> get_packed(Value low, Value high);
    std::optional<Operand> select_packed(const NirInstr& instr);
    bool reads_only_low_half(nir::InstrId index) const;
    Operand select_fma(const NirInstr& instr);
    Operand select_sine(const NirInstr& instr);
    Operand select_derivative(const NirInstr& instr);
    Operand get_part(Value value);
    Operand select_integer(const NirInstr& instr);
    std::optional<Operand> fold_three_operands(const NirInstr& instr);
    std::optional<Operand> fold_bit_select(const NirInstr& instr);
    std::optional<Operand> shorten_product(Value value, Value factor);
    Operand select_bit_field(const NirInstr& instr);

    Operand select_target_alu(const NirInstr& instr);

    // select_wide.cpp
    bool is_wide(const NirInstr& instr) const;
    Operand select_wide(const NirInstr& instr);
    Operand select_double(const NirInstr& instr);
    Operand add_wide(bool subtracts, bool is_scalar, std::array<Operand, 2> x, std::array<Operand, 2> y);

    // select_memory.cpp and select_shared.cpp
    struct Address {
        Operand vector = special(first_vgpr), scalar = imm(0);
        int32_t offset = 0;
    };
    using Sources = PoolVector<Operand>;
    bool select_memory(const NirInstr& instr);
    Address split_address(Value offset, uint32_t limit, bool has_scalar, bool vector_wraps = true);
    Operand add_in_vgpr(Value base, uint32_t number);
    Operand atomic_data(const NirInstr& instr);
    void count_load(Operand result);
    Operand status_result(unsigned words, Sources& srcs);
    void emit_access(Op op, Sources srcs, Fields fields, std::optional<unsigned> tied_source = {});
    Address split_global_address(Value address, int32_t lowest, int32_t limit);
    void select_ring_access(const NirInstr& instr);
    void select_scalar_global_load(const NirInstr& instr);
    nir::InstrId find_shared_partner(const NirInstr& instr);
    void select_scalar_load(const NirInstr& instr);
    void select_buffer_access(const NirInstr& instr);
    void select_global_access(const NirInstr& instr);
    void select_scratch_access(const NirInstr& instr);
    void select_shared_pair(nir::InstrId first, nir::InstrId second);
    void select_unaligned_pair(const NirInstr& instr);
    void select_shared_access(const NirInstr& instr);
    void select_barrier(const NirInstr& instr);

    // select_image.cpp
    struct Addresses {
        std::array<Operand, max_image_addresses> list;
        unsigned count = 0;
        void add(Operand operand) { list[count++] = operand; }
    };
    void select_texture(const NirInstr& instr);
    void select_image(const NirInstr& instr);
    void select_size(const NirInstr& instr, Operand image, Operand level);
    Operand sample_count(Operand image);
    void add_addresses(Value value, Addresses& addresses);
    void emit_image(Op op, Operand image, std::optional<Operand> second, const Addresses& addresses, Fields fields);
    void access_texel(const NirInstr& instr, Operand image, Value coordinate, Value last, Op op);

    // select_subgroup.cpp
    bool select_subgroup(const NirInstr& instr);
    Operand lane_id();
    Operand mask_word(Operand mask, unsigned word);
    std::optional<Operand> whole_ballot(Value low, Value high);
    Operand lowest_lanes(const NirInstr& instr);
    Operand select_inverse_ballot(const NirInstr& instr);
    Operand select_target_shuffle(const NirInstr& instr);
    Operand select_vote(const NirInstr& instr);
    Operand select_shuffle(const NirInstr& instr);
    Operand select_uniform_sum(const NirInstr& instr);
    Operand select_reduction(const NirInstr& instr);

    // select_io.cpp
    struct Export {
        unsigned target;
        Channels channels;
        uint32_t flags = 0; // a mask of ExportFlag
        SourceLine line;
    };
    bool select_io(const NirInstr& instr);
    void interpolate(const NirInstr& instr);
    Operand interpolate_in_registers(const NirInstr& instr, Fields fields);
    void select_export(const NirInstr& instr);
    void emit_export(const Export& entry);
    void emit_dual_source(const Export& first, const Export& second);
    void select_effect(const NirInstr& instr);
    void select_state(const NirInstr& instr);

    // select_stage.cpp
    void begin_program();
    void end_program();
    void release_quad_values();

    const Chip& chip_;
    const Arguments& arguments_;
    const nir::Shader* const shader_;
    Emitter e_;
    ExecMask masks_;
    ScalarLoads loads_;
    Selection result_;

    // A vector is indexed by instruction unless it says otherwise.
    nir::InstrId index_, block_start_;
    nir::InstrId last_quad_use_; // the last that needs helper lanes, or the end of the outermost construct around it
    nir::InstrId last_loop_end_;
    uint32_t depth_ = 0; // of nested control flow
    nir::Uses uses_;
    std::vector<uint8_t> divergent_;
    std::vector<File> files_;
    std::vector<nir::KnownBits> known_bits_; // found when first needed
    std::vector<uint32_t> first_value_;
    std::vector<Operand> values_; // each component of each result, from first_value_ on
    std::optional<codegen::PhiVariables> phis_;
    // The mir instruction that made a float result, or an integer one that has absorbed another instruction.
    std::vector<mir::InstrId> producers_;
    std::vector<nir::InstrId> held_until_; // a list: the last use of each comparison that waits in SGPRs
    std::vector<bool> repeated_; // a comparison that each select makes again
    Operand last_repeat_;
    Operand gds_result_; // of the last of streamout's instructions
    std::vector<Totals> totals_; // of the instructions before
    std::vector<nir::InstrId> first_break_; // the next break that leaves the innermost loop around here
    std::vector<nir::InstrId> partners_; // of an LDS access, the earlier one that it shares an instruction with
    std::unordered_map<uint32_t, Operand> statuses_; // by instruction, what it gives besides its result
    std::unordered_map<uint32_t, Operand> built_tuples_; // by Value::bits(), the descriptors made in this block
    // Lists of what waits for the end of the program, or of the outermost construct.
    std::vector<Export> exports_;
    std::vector<std::pair<Reg, Value>> passed_;
    Value next_part_;
    std::vector<std::pair<nir::InstrId, Operand>> quad_values_; // each with its last use
};

} // namespace tepui::rdna
