// The instruction selector. Its methods lie in one file for each family of instructions.
//
// The QPU has no execution mask: an instruction writes all 16 lanes unless it is made conditional on a flag. nir's
// values leave their region only through phis, so the code in a divergent branch can run in all lanes, and the
// *inactive* ones just compute garbage. Only the writes of phis and side effects need the mask, which is rebuilt in
// flag A where they are. Mesa's compiler instead keeps an execute register and tests it for every write to a register
// that outlives the branch.
//
// The selector knows the hardware, and nothing of the binding ABI: see bindings.h for what it is given.
#pragma once

#include "broadcom/compiler/select.h"
#include "compiler/codegen/phi_variables.h"
#include "compiler/mir/form/flow.h"

namespace tepui::v3d {

// One component of a nir value, as the selector holds it. Modifiers are kept here and not applied, in the hope of a
// user that takes them for free. The default Scalar stands for no value.
struct Scalar {
    uint32_t id = 0; // a UniformId or a mir::ValueId
    bool is_uniform = true;
    bool negated = false;
    qpu::Unpack unpack = qpu::Unpack::None;

    UniformId uniform() const { return UniformId(id); }
    mir::ValueId value() const { return mir::ValueId(id); }
    bool is_plain() const { return !negated && unpack == qpu::Unpack::None; }
    bool operator==(const Scalar&) const = default;
};

// The source modifiers that an operation has at least: none, or the unpacking of either 16-bit float.
enum class Takes : uint8_t { Bits, Halves };

struct DirectOperation {
    qpu::Op op = qpu::Op::Nop;
    Takes takes = Takes::Bits;
};
// The QPU operation that computes a nir operation from the same sources, or Nop if there is none.
DirectOperation direct_operation(nir::Op op);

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

    // A condition that one operation can put into a flag.
    struct Test {
        Operation operation;
        qpu::FlagTest flag = qpu::FlagTest::Zero;
        bool holds_if_set = true;
    };

    // The active lanes are those in which all terms of the mask hold. A term is a nir condition that must equal
    // `wanted`, or, if that is absent, a register that must be zero.
    struct MaskTerm {
        nir::Value condition;
        bool wanted = true;
        mir::Operand inactive;
    };

    // An `if` that is being selected.
    struct If {
        nir::InstrId index, end;
        bool masked = false; // both arms run, under the mask; otherwise it is a real branch
        bool skippable = false; // a branch leads past the present arm
        bool holds_default = false; // the results already hold what the other arm gives them
        bool then_comes_last = false; // the first arm hands on only older values, which are written after the second
        size_t outer_first_term = 0, outer_term_count = 0; // the mask to go back to
        // How a result shares its register with a result of a neighbour in the nest: see share_outer_result().
        struct Sharing {
            bool is_outer = false; // the register is a result of the enclosing if, so only the whole mask may write it
            bool is_written_inside = false; // an if in the first arm has written it already
        };
        std::vector<Sharing> sharing; // for each result
    };

    // A loop that is being selected.
    struct Loop {
        nir::InstrId index, end;
        bool masked = false; // lanes leave one by one, and the thread goes round until none is left
        size_t outer_first_term = 0;
        size_t if_depth = 0;
        nir::InstrId last_break;
        bool checked_after_last_break = false; // the exit branch has been emitted already
        mir::Operand exited; // not zero in the lanes that have left
        // The phis at its head are its *carried* values, and those after its end its exit values.
        // A carried value is *held* if only active lanes write it, so that it is also the exit value of the others.
        std::vector<uint8_t> held;
        std::vector<uint8_t> exit_is_carried;
    };

    // The sum of the two. The offset may be absent.
    struct Address {
        Scalar base, offset;
    };

    // select.cpp
    void select(nir::InstrId index);
    void name_results(nir::InstrId index);
    [[noreturn]] void refuse(const nir::Instr& instr, const char* what) const;
    Scalar& result(nir::InstrId index, unsigned component = 0) { return scalars_[first_scalar_[index] + component]; }
    Scalar scalar(nir::Value value, unsigned component = 0);
    Scalar source(const nir::Instr& instr, unsigned i) { return scalar(shader_.source(instr, i)); }
    StreamWord stream_word(nir::Value load) const;
    Scalar uniform(StreamWord word) { return {uniforms_.add(word)}; }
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
    void move_under_mask(const mir::Operand& variable, Scalar value) {
        const Operation move = move_of(value);
        write_masked(variable, move, flags_for_mask());
    }
    void write_magic(qpu::Magic name, Scalar value, std::optional<uint32_t> config = std::nullopt);

    // select_alu.cpp
    void select_alu(nir::InstrId index, const nir::Instr& instr);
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
    Scalar select_boolean(nir::InstrId index, const nir::Instr& instr);
    Scalar select_bcsel(nir::InstrId index, const nir::Instr& instr);
    bool make_available(nir::Value value);
    void select_sibling_bcsels(nir::InstrId index);
    static qpu::Cond opposite(qpu::Cond cond) { return cond == qpu::Cond::IfA ? qpu::Cond::IfNotA : qpu::Cond::IfA; }

    // select_control.cpp
    void select_control(nir::InstrId index, const nir::Instr& instr);
    void begin_if(nir::InstrId index, const nir::Instr& instr);
    bool share_outer_result(uint32_t result);
    void narrow_mask(nir::Value condition);
    void begin_arm(nir::InstrId marker);
    void end_arm(const nir::Instr& edge);
    void end_if(nir::InstrId index);
    void begin_loop(nir::InstrId index, const nir::Instr& instr);
    void find_held_values(Loop& loop);
    void hold(nir::InstrId index);
    void select_break(const nir::Instr& instr);
    void leave_if_all_exited();
    void end_loop(nir::InstrId index, const nir::Instr& instr);
    void jump_if(qpu::Cond cond, uint8_t detail);
    void skip_begin(qpu::Cond cond, uint8_t detail);
    void skip_end();
    void declare_phis(nir::InstrId marker);
    mir::Operand& phi_variable(nir::InstrId marker, uint32_t position) { return phis_[marker + 1 + position]; }
    void read_phis(nir::InstrId marker);

    // select_memory.cpp
    void prepare_memory();
    void select_memory(nir::InstrId index, const nir::Instr& instr);
    Address displaced(Scalar base, Scalar varying, uint32_t fixed);
    Address address_of(const nir::Instr& instr, uint32_t displacement);
    bool load_through_unifa(nir::InstrId index, const nir::Instr& instr);
    Address safe_for_quads(const nir::Instr& instr, const Address& address);
    void select_barrier(const nir::Instr& instr);
    void add_write(qpu::Magic target, Scalar value);
    void add_word(SourceRole role, StreamWord word);
    uint32_t add_atomic_data(const nir::Instr& instr);
    void add_address(const Address& address, uint32_t config);
    std::array<Scalar, 4> send_request(unsigned results, bool needs_mask, uint8_t detail);

    // select_texture.cpp
    void select_texture(nir::InstrId index, const nir::Instr& instr);
    void add_named_lookup(const nir::Instr& instr, StreamWord state);
    void add_ordered_lookup(const nir::Instr& instr, StreamWord state);
    std::array<Scalar, 4> look_up(const nir::Instr& instr, uint32_t read, nir::Value state, ResultWords format);
    Scalar half_of(Scalar word, bool is_high, ResultWords format);
    void add_coordinates(nir::Value coord, unsigned axes);
    std::optional<uint32_t> constant_offsets(nir::Value offset) const;
    void select_image(nir::InstrId index, const nir::Instr& instr);

    // select_subgroup.cpp
    bool select_subgroup(nir::InstrId index, const nir::Instr& instr);
    Scalar in_active_lanes(Scalar value, Scalar otherwise);
    Scalar elect();
    Scalar select_reduction(const nir::Instr& instr);

    // select_io.cpp
    void prepare_inputs();
    void prepare_attributes();
    void prepare_varyings();
    bool select_io(nir::InstrId index, const nir::Instr& instr);
    bool select_system_value(nir::InstrId index, const nir::Instr& instr);
    Scalar interpolate(VaryingMode mode, bool centroid);
    Scalar varying(const nir::Instr& instr);
    void read_inputs_in(nir::InstrId construct);
    uint32_t input_row(const nir::Instr& instr) const;
    Scalar read_vpm(uint32_t row);
    void store_vpm(Scalar row, Scalar value, bool is_uniform_row);
    void finish_vpm_stream();

    // select_tile.cpp
    Scalar covered_samples();
    const std::vector<Scalar>& read_target(const nir::Instr& load);
    void finish_fragment();

    const Chip& chip_;
    const qpu::Device& device_;
    const nir::Shader& shader_;
    const SelectionAnalysis& analysis_;
    const BindingAbi& abi_;
    const VariantKey& key_;
    const unsigned threads_;
    UniformTable& uniforms_;
    Launch& launch_;
    Selection& result_;
    mir::Builder b_;
    mir::Flow flow_;
    codegen::PhiVariables phis_;

    // The components of instruction i's result start at scalars_[first_scalar_[i]].
    std::vector<uint32_t> first_scalar_;
    std::vector<Scalar> scalars_;
    std::vector<uint8_t> selected_; // a few instructions are selected ahead of their turn
    std::array<std::optional<Scalar>, 4> payload_; // the registers that the hardware fills at launch
    // A small direct-mapped cache of what has been worked out in this block: the plain forms of modified values, and
    // sums of a base and an offset.
    struct Recent {
        Scalar a, b, result;
        mir::BlockId block = mir::no_block;
    };
    std::array<Recent, 64> recent_{};

    // What flag A holds, a condition or the mask or neither, and which of its states means true.
    nir::Value flags_hold_;
    bool flags_hold_mask_ = false;
    qpu::Cond flags_cond_ = qpu::Cond::IfA;
    std::vector<MaskTerm> terms_;
    size_t first_term_ = 0; // those before it are already part of a later term, or of the loop's `exited`
    std::vector<If> ifs_;
    std::vector<Loop> loops_;
    std::vector<nir::InstrId> held_in_; // for an instruction: the loop phi whose register it writes under the mask

    std::vector<mir::Operand> request_; // the sources of the TMU request that is being built
    // Why the latest request could not carry the last thread switch, or null if it could.
    const char* no_last_switch_ = "having no lookup at which to switch threads";
    // Not zero in terminated lanes. The multisample flags are clear in these and in helper lanes alike, so this is kept
    // where helpers must go on loading memory or looping and terminated lanes must not.
    std::optional<mir::Operand> terminated_;
    Scalar shared_base_, scratch_base_;

    std::vector<Slot> input_slots_;
    uint32_t first_input_row_ = 0;
    std::vector<Scalar> inputs_; // varyings by slot, or the rows of a VPM stream; id 0 and uniform until read
    std::array<Scalar, 2> point_coord_;
    Scalar line_coord_, primitive_id_;
    std::vector<std::vector<Scalar>> outputs_; // by location, where they wait for the end
    std::array<SourceLine, location::count> output_lines_; // of their stores
    uint32_t per_sample_targets_ = 0; // a bit for each whose outputs_ are the words of one sample after another
    std::array<std::vector<Scalar>, 8> old_colours_; // what each target held, in the same form
    bool reads_depth_ = false;
};

} // namespace tepui::v3d
