// The state of instruction selection. Its methods are in the select_*.cpp files, one for each family.
//
// It is one walk in program order. Every instruction gets its plain code at once; a later one that can absorb it looks
// through to its sources instead, and mir drops what is then unused.
#pragma once

#include "amd/compiler/exec_mask.h"
#include "amd/compiler/scalar_data.h"
#include "amd/compiler/select.h"
#include "amd/isa/pixel_inputs.h"
#include "compiler/nir/analysis/analysis.h"

namespace tepui::rdna {

// `swap` is the first of a family of atomics.
Op atomic_opcode(Op swap, nir::AtomicOp op);

class Selector {
public:
    Selector(const VariantKey& key, mir::Program& program, ShaderLaunch& launch);
    Selection run(std::span<const nir::Shader> parts);

private:
    using Value = nir::Value;
    using NirInstr = nir::Instr;
    using NirOp = nir::Op;
    using Kind = TableEntry::Kind;
    using Channels = std::array<std::optional<Operand>, 4>;

    // select.cpp: the walk, and values. Booleans are lane masks; those of Home::Scalar are all ones or all zeros.
    void select_shader(const nir::Shader& shader);
    void select_instr(const NirInstr& instr);
    Value source(const NirInstr& instr, unsigned i) const { return shader_->source(instr, i); }
    const NirInstr& def(Value value) const { return shader_->def(value); }
    Operand get(Value value, unsigned component = 0);
    Operand get_source(const NirInstr& instr, unsigned i) { return get(source(instr, i)); }
    Operand get_vgprs(Value value);
    // A uniform value as an SGPR or a constant; 0 if it is absent.
    Operand get_scalar(Value value) { return value ? e_.to_scalar(get(value)) : imm(0); }
    void set(Operand value, unsigned component = 0) { values_[first_value_[index_] + component] = value; }
    void set_all(Operand tuple, unsigned first, unsigned count);
    bool is_scalar(Value value) const { return homes_[shader_->scalar(value).index()] == Home::Scalar; }
    bool is_uniform(Value value) const { return homes_[shader_->scalar(value).index()] != Home::Vector; }
    bool wants_scalar() const { return homes_[index_] == Home::Scalar; }
    std::optional<uint32_t> constant(Value value, unsigned component = 0) const;
    // The value's instruction, if it has that opcode, stands in this block and has no other use.
    const NirInstr* absorbable(Value value, NirOp op) const;
    nir::KnownBits known_bits(Value value);
    uint32_t upper_bound(Value value) { return known_bits(value).maximum; }
    [[noreturn]] void unsupported(const NirInstr& instr) const;

    // select_flow.cpp
    struct Totals {
        uint32_t cost = 0, stops = 0;
    };
    void analyze_flow();
    bool stops_lanes(uint32_t index) const;
    bool leaves_loop(uint32_t first, uint32_t end) const { return first_break_[first] < end; }
    void select_control(const NirInstr& instr);
    void select_if(const NirInstr& instr);
    void branch_unless(Value condition);
    void make_phi_variables(uint32_t marker);
    Operand phi_source(uint32_t phi, Value value);
    void assign_phis(uint32_t marker, const NirInstr& edge, bool merge_masks);
    void hoist_else_values(uint32_t endif);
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
    Operand get_mixed(Value value);
    Operand select_pack_half(const NirInstr& instr);
    std::optional<Operand> get_packed(Value low, Value high);
    std::optional<Operand> select_packed(const NirInstr& instr);
    bool reads_only_low_half(uint32_t index) const;
    Operand select_fma(const NirInstr& instr);
    Operand select_sine(const NirInstr& instr);
    Operand select_derivative(const NirInstr& instr);
    Operand get_part(Value value);
    Operand select_integer(const NirInstr& instr);
    std::optional<Operand> fold_three_operands(const NirInstr& instr);
    std::optional<Operand> fold_bit_select(const NirInstr& instr);
    Operand select_bit_field(const NirInstr& instr);

    // select_memory.cpp
    struct Address {
        Operand vector = special(first_vgpr), scalar = imm(0);
        int32_t offset = 0;
    };
    bool select_memory(const NirInstr& instr);
    Operand buffer_descriptor(const NirInstr& instr);
    Address split_address(Value offset, uint32_t limit, bool has_scalar, bool vector_wraps = true);
    Operand atomic_data(const NirInstr& instr);
    void emit_access(Op op, Emitter::List srcs, Fields fields, std::optional<unsigned> tied_source = {});
    void select_scalar_load(const NirInstr& instr);
    void select_buffer_access(const NirInstr& instr);
    void select_global_access(const NirInstr& instr);
    void select_scratch_access(const NirInstr& instr);
    void select_shared_pair(const NirInstr& instr);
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
    void add_cube_coordinates(const NirInstr& instr, Addresses& addresses);
    void add_sample_addresses(const NirInstr& instr, Addresses& addresses);
    void emit_image(Op op, Operand image, std::optional<Operand> second, const Addresses& addresses, Fields fields);
    void load_texel(const NirInstr& instr, Operand image, Value coordinate, Value last, Op op);

    // select_subgroup.cpp
    bool select_subgroup(const NirInstr& instr);
    Operand lane_id();
    Operand mask_word(Operand mask, unsigned word);
    Operand select_vote(const NirInstr& instr);
    Operand select_shuffle(const NirInstr& instr);
    Operand select_reduction(const NirInstr& instr);

    // select_io.cpp
    bool select_io(const NirInstr& instr);
    Operand system_input(std::optional<Operand>& slot, mir::ClassId type, unsigned count = 1);
    Operand pixel_input(PixelInput input);
    Operand hardware_vgpr(unsigned index);
    Operand wave_index();
    Operand thread_index();
    void select_attribute(const NirInstr& instr);
    void interpolate(const NirInstr& instr, Attribute attribute, unsigned first, PixelInput weights);
    Operand sample_id();
    Operand vertex_or_instance_index(bool instance);
    void move_primitive_id_last();
    void place_inputs(Stage stage);

    // select_stage.cpp
    enum class Exports : uint8_t { Nothing, Primitive, Vertex };
    void select_fragment_shader(const nir::Shader& shader);
    void select_vertex_shader(const nir::Shader& shader);
    void select_geometry_shader(std::span<const nir::Shader> parts);
    void select_for_lanes(const nir::Shader& part, Operand lanes, Exports exports = Exports::Nothing);
    void request_export_space(Operand vertices, Operand primitives);
    Operand lanes_in_wave_info(unsigned shift);
    Operand lowest_lanes(Operand count);
    void emit_export(unsigned target, const Channels& channels, Fields fields);
    void export_vertex();
    void export_positions();
    void export_fragment();
    void finish_stores();

    const VariantKey& key_;
    ShaderLaunch& launch_;
    Emitter e_;
    ExecMask masks_;
    ScalarData data_;
    Selection result_;
    bool has_stored_ = false; // to a buffer or an image, since the last finish_stores()

    // Of the shader or part at hand. All but `values_` are indexed by instruction.
    const nir::Shader* shader_ = nullptr;
    uint32_t index_ = 0, block_start_ = 0;
    uint32_t first_name_ = 0; // the names of the parts are numbered on from one to the next
    uint32_t last_quad_use_ = 0, last_loop_end_ = 0; // the latter before the former
    uint32_t depth_ = 0;
    nir::Uses uses_;
    std::vector<uint8_t> divergent_;
    std::vector<Home> homes_;
    std::vector<nir::KnownBits> known_bits_; // found when first needed
    std::vector<uint32_t> first_value_;
    std::vector<Operand> values_; // a phi has its variable after its value
    std::vector<mir::InstrId> producers_; // of a float result, or of an integer one that has absorbed another
    std::vector<uint32_t> held_until_; // the last uses of the comparisons that wait in SGPRs
    std::vector<bool> repeated_; // a comparison that each select makes again
    Operand last_repeat_;
    std::vector<Totals> totals_; // of the instructions before
    std::vector<uint32_t> first_break_; // from here on, that leaves the loop which this stands in
    std::vector<std::pair<uint32_t, Channels>> outputs_; // by location

    // Inputs are made when first read, and given their registers at the end.
    std::array<std::optional<Operand>, pixel_input_count> vgpr_inputs_;
    std::array<std::optional<Operand>, 4> sgpr_inputs_;
};

} // namespace tepui::rdna
