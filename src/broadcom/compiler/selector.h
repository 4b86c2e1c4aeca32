// The state of selection, whose methods lie in a file for each instruction family.
//
// Every instruction writes all 16 lanes unless the flags mask it. nir's values never leave their region but through
// phis, so the code in a divergent branch runs unmasked, and only phis and side effects need the mask.
#pragma once

#include "broadcom/compiler/select.h"
#include "compiler/mir/form/flow.h"

namespace tepui::v3d {

// One component of a nir value. Modifiers wait here for a user that takes them for free.
struct Scalar {
    uint32_t id = no_uniform; // a mir value, or a uniform
    bool is_uniform = true;
    bool negated = false;
    qpu::Unpack unpack = qpu::Unpack::None;

    bool is_plain() const { return !negated && unpack == qpu::Unpack::None; }
    bool operator==(const Scalar&) const = default;
};

class Selector {
public:
    Selector(const SelectionInput& input, unsigned threads, UniformTable& uniforms, Launch& launch, Selection& result);

    void run(const nir::Schedule& schedule);

private:
    // One operation with legal operands, not yet given a destination.
    struct Operation {
        qpu::Op op = qpu::Op::Nop;
        Scalar a, b;
        bool negated = false; // the result is the negation of what is wanted
    };

    // A condition that one operation finds out.
    enum class Flag : uint8_t { Zero, Negative, Carry };
    struct Test {
        Operation operation;
        Flag flag = Flag::Zero;
        bool holds_if_set = true;
    };

    // A factor of the lane mask: a nir condition, or else a register that is zero in the active lanes.
    struct MaskTerm {
        nir::Value condition;
        bool wanted = true;
        mir::Operand parked;
    };

    struct If {
        uint32_t index = 0;
        bool masked = false;
        bool skippable = false; // a branch leads past the present arm
        bool holds_default = false; // the results already hold what the other arm gives them
        bool then_comes_last = false; // the first arm hands on only older values, which are written after the second
        size_t outer_first_term = 0, outer_term_count = 0;
        std::vector<mir::Operand> results;
        struct Home {
            bool is_outer = false; // the register is a result of the enclosing if, so only the whole mask may write it
            bool is_written_inside = false; // an if in the first arm has written it already
        };
        std::vector<Home> homes; // for each result
    };

    struct Loop {
        uint32_t index = 0;
        bool masked = false;
        size_t outer_first_term = 0;
        size_t if_depth = 0;
        uint32_t last_break = 0;
        bool checked_after_last_break = false;
        mir::Operand left; // not zero in the lanes that have left
        std::vector<mir::Operand> carried, exits;
        std::vector<uint8_t> held; // for each carried value: lanes that have left keep it, as an exit value
        std::vector<uint8_t> exit_is_carried;
    };

    struct Address {
        Scalar base, offset;
    };

    // select.cpp
    void select(uint32_t index);
    void name_results(uint32_t index);
    [[noreturn]] void refuse(const nir::Instr& instr, const char* what) const;
    Scalar& result(uint32_t index, unsigned component = 0) { return scalars_[first_scalar_[index] + component]; }
    Scalar scalar(nir::Value value, unsigned component = 0);
    Scalar source(const nir::Instr& instr, unsigned i) { return scalar(shader_.source(instr, i)); }
    Scalar uniform(const Uniform& word) { return {uniforms_.add(word)}; }
    Scalar constant(uint32_t bits) { return {uniforms_.constant(bits)}; }
    static Scalar value_of(const mir::Operand& operand) { return {operand.value, false}; }
    std::optional<uint32_t> constant_bits(Scalar value) const;
    Scalar negate(Scalar value);
    Operation move_of(Scalar value);
    Scalar plain(Scalar value);
    mir::Operand in_register(Scalar value);
    mir::Operand operand_of(Scalar value, SourceBits bits = {}) const;
    Scalar payload(unsigned entry);
    mir::Instr& emit(Operation operation, Payload payload, const mir::Operand* dest,
                     const mir::Operand* last = nullptr);
    Scalar compute(const Operation& operation);
    Scalar compute(qpu::Op op, Scalar a = {}, Scalar b = {}) { return compute({op, plain(a), plain(b)}); }
    Scalar compute_masked(const Operation& operation, qpu::Cond cond, const mir::Operand& old);
    void write_masked(const mir::Operand& variable, const Operation& operation, qpu::Cond cond);
    void write_magic(qpu::Magic name, Scalar value, std::optional<uint32_t> config = std::nullopt);

    // select_alu.cpp
    void select_alu(uint32_t index, const nir::Instr& instr);
    std::optional<Operation> single_operation(const nir::Instr& instr);
    Operation exact_operation(nir::Value value);
    Operation float_sum(const nir::Instr& instr);
    Operation float_bound(const nir::Instr& instr);
    Scalar float_source(Scalar value, bool takes_abs);
    Scalar with_unpack(Scalar value, qpu::Unpack unpack);
    Scalar multiply(Scalar a, Scalar b, bool are_small);
    Scalar sine(Scalar angle);
    Scalar cosine(Scalar angle);

    // select_conditions.cpp
    Test test_of(nir::Value condition);
    Test comparison(const nir::Instr& instr);
    qpu::Cond push(const Test& test);
    qpu::Cond update(qpu::Cond so_far, const Test& test);
    qpu::Cond evaluate(nir::Value condition);
    qpu::Cond evaluate_logic(const nir::Instr& instr);
    qpu::Cond flags_for(nir::Value condition);
    qpu::Cond flags_for_mask(nir::Value also = {});
    qpu::Cond flags_for_running();
    bool is_masked() const { return terms_.size() > first_term_ || (!loops_.empty() && loops_.back().masked); }
    void forget_flags() { flags_hold_ = {}, flags_hold_mask_ = false; }
    Scalar choose(qpu::Cond cond, Scalar if_true, Scalar if_false);
    Scalar select_boolean(uint32_t index, const nir::Instr& instr);
    Scalar select_choice(uint32_t index, const nir::Instr& instr);
    bool make_available(nir::Value value);
    void select_sibling_choices(uint32_t index);
    static qpu::Cond opposite(qpu::Cond cond) { return cond == qpu::Cond::IfA ? qpu::Cond::IfNotA : qpu::Cond::IfA; }

    // select_control.cpp
    void select_control(uint32_t index, const nir::Instr& instr);
    void begin_if(uint32_t index, const nir::Instr& instr);
    bool share_outer_result(uint32_t result);
    void narrow_mask(nir::Value condition);
    void begin_arm(uint32_t marker);
    void end_arm(const nir::Instr& edge);
    void end_if(uint32_t index);
    void begin_loop(uint32_t index, const nir::Instr& instr);
    void find_held_values(Loop& loop);
    void hold(uint32_t index);
    void select_break(const nir::Instr& instr);
    void leave_if_all_have_left();
    void end_loop(uint32_t index, const nir::Instr& instr);
    void jump_if(qpu::Cond cond, uint8_t detail);
    void skip_begin(qpu::Cond cond, uint8_t detail);
    void skip_end();
    std::vector<mir::Operand> new_variables(uint32_t count);
    void read_phis(uint32_t marker, const std::vector<mir::Operand>& variables);

    // select_memory.cpp
    void prepare_memory();
    void select_memory(uint32_t index, const nir::Instr& instr);
    Address address_of(const nir::Instr& instr, uint32_t displacement);
    bool load_through_unifa(uint32_t index, const nir::Instr& instr);
    Address safe_for_quads(const nir::Instr& instr, const Address& address);
    void select_barrier(const nir::Instr& instr);
    void add_write(qpu::Magic target, Scalar value);
    void add_word(SourceRole role, const Uniform& word);
    uint32_t add_atomic_data(const nir::Instr& instr);
    void add_address(const Address& address, uint32_t config);
    std::array<Scalar, 4> send_request(unsigned results, bool needs_mask, uint8_t detail);
    uint16_t element_of(nir::Value index) const;

    // select_texture.cpp
    void select_texture(uint32_t index, const nir::Instr& instr);
    std::array<Scalar, 4> look_up(const nir::Instr& instr, uint32_t read, bool is_wide);
    void add_named_lookup(const nir::Instr& instr, uint32_t words, bool is_wide);
    void add_ordered_lookup(const nir::Instr& instr, uint32_t words, bool is_wide);
    void add_coordinates(const Resource& resource, nir::Value coord, bool is_image);
    std::optional<uint32_t> constant_offsets(nir::Value offset) const;
    void select_image(uint32_t index, const nir::Instr& instr);

    // select_subgroup.cpp
    bool select_subgroup(uint32_t index, const nir::Instr& instr);
    Scalar in_active_lanes(Scalar value, Scalar otherwise);
    Scalar select_reduction(const nir::Instr& instr);

    // select_io.cpp
    void prepare_inputs();
    void prepare_attributes();
    void prepare_varyings();
    bool select_io(uint32_t index, const nir::Instr& instr);
    bool select_system_value(uint32_t index, const nir::Instr& instr);
    Scalar interpolate(VaryingMode mode, bool centroid);
    Scalar varying(const nir::Instr& instr);
    void read_varyings_in(uint32_t construct);
    uint32_t input_row(const nir::Instr& instr) const;
    Scalar read_vpm(uint32_t row);
    void store_vpm(Scalar row, Scalar value, bool is_uniform_row);
    void finish_vpm_stream();
    Scalar covered_samples();
    void finish_fragment();

    const qpu::Device& device_;
    const nir::Shader& shader_;
    const ShaderFacts& facts_;
    const VariantKey& key_;
    const unsigned threads_;
    UniformTable& uniforms_;
    Launch& launch_;
    Selection& result_;
    mir::Builder b_;
    mir::Flow flow_;

    std::vector<uint32_t> first_scalar_;
    std::vector<uint8_t> selected_;
    std::vector<Scalar> scalars_;
    std::array<std::optional<Scalar>, 4> payload_;
    // What has lately been worked out in this block: plain forms of modified values, and sums of addresses.
    struct Recent {
        Scalar a, b, result;
        mir::BlockId block = mir::kNone;
    };
    std::array<Recent, 64> recent_{};

    nir::Value flags_hold_;
    bool flags_hold_mask_ = false;
    qpu::Cond flags_cond_ = qpu::Cond::IfA;
    std::vector<MaskTerm> terms_;
    size_t first_term_ = 0; // those before it are already part of a later term, or of the loop's `left`
    std::vector<If> ifs_;
    std::vector<Loop> loops_;
    std::vector<uint32_t> held_in_; // for an instruction: the loop phi whose register it writes under the mask

    std::vector<mir::Operand> request_;
    bool last_request_is_outside_flow_ = false;
    // Not zero in terminated lanes, where helpers take part in loads or loops: the samples cannot tell the two apart.
    std::optional<mir::Operand> terminated_;
    Scalar shared_base_, scratch_base_;

    std::vector<Slot> input_slots_;
    uint32_t first_input_row_ = 0;
    std::vector<Scalar> inputs_; // varyings by slot, or the rows of a VPM stream; id 0 and uniform until read
    std::array<Scalar, 2> point_coord_;
    Scalar primitive_id_;
    std::vector<std::vector<Scalar>> outputs_; // by location, where they wait for the end
    bool reads_depth_ = false;
};

} // namespace tepui::v3d
