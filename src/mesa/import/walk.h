// The inside of the importer. Its methods are grouped by the file that holds them.
#pragma once

#include <unordered_map>
#include <utility>

#include "compiler/nir/form/idioms.h"
#include "mesa/import/importer.h"

namespace tepui::mesa {

using nir::Op;
using nir::Value;
using nir::Values;

// The components of one of Mesa's values, which may be more than a Value holds, or the words of a 64-bit one.
class Scalars {
public:
    void push_back(Value scalar) { items_.at(size_++) = scalar; }
    void append(Value vector) {
        for (unsigned i = 0; i < vector.components(); ++i)
            push_back(vector.channel(i));
    }
    unsigned size() const { return size_; }
    Value operator[](unsigned i) const { return items_[i]; }
    operator Values() const { return {items_.data(), size_}; } // NOLINT(google-explicit-constructor)

private:
    std::array<Value, NIR_MAX_VEC_COMPONENTS> items_;
    unsigned size_ = 0;
};

// Calls visit(first, count) for each run of neighbouring bits in a write mask, cut into pieces that a Value can hold.
template <typename Visit>
void for_each_run(uint32_t mask, Visit visit) {
    while (mask != 0) {
        const auto first = unsigned(std::countr_zero(mask));
        const unsigned count = std::min(unsigned(std::countr_one(mask >> first)), 4U);
        mask &= ~0U << (first + count);
        visit(first, count);
    }
}

template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<const Arguments&...> what, const Arguments&... arguments) {
    fail(ErrorKind::Unsupported, "tepui does not take {}", fmt::vformat(what, fmt::make_format_args(arguments...)));
}

BaseType base_type_of(nir_alu_type type);

class Importer::Walk {
public:
    explicit Walk(Importer& importer);

    // importer.cpp
    void import_info();
    void import_storage();
    void run();
    void import_code();
    Value value(const nir_def& def) const;
    Value channel(const nir_def& def, unsigned component) const;
    void define(const nir_def& def, Value value);
    void define(const nir_def& def, Values scalars);
    // The same bits in components of another size, lowest first.
    Scalars reinterpret(Values scalars, unsigned bit_size);
    const nir_instr* current = nullptr;

    // memory.cpp
    uint8_t access_flags(const nir_intrinsic_instr& intrinsic, Op op);
    nir::AtomicOp atomic_of(const nir_intrinsic_instr& intrinsic) const;

    // intrinsics.cpp
    void import_intrinsic(const nir_intrinsic_instr& intrinsic);

    // textures.cpp
    void import_texture(const nir_tex_instr& tex);

private:
    // importer.cpp
    void import_instr(const nir_instr& instr);
    Value operand(const nir_intrinsic_instr& intrinsic, unsigned source) const {
        return value(*intrinsic.src[source].ssa);
    }
    // Converts to another size. A wide boolean is all ones.
    Value resize(Value value, BaseType type, unsigned bit_size);

    // control_flow.cpp
    // What each block passes to the phis of one other block.
    using Edges = std::unordered_map<const nir_block*, std::vector<const nir_def*>>;
    struct OpenLoop {
        Edges header;
        Edges exit;
        // With `continue`, the body is a block, and the header's next values wait for its end in variables.
        std::optional<uint32_t> body_label;
        std::vector<nir::VariableId> next_values;
    };
    void import_body(const nir_function_impl& function);
    const nir_cf_node* enter(const nir_cf_node& node);
    const nir_cf_node* leave_list(const nir_block& last);
    void begin_loop(const nir_loop& loop);
    void end_loop(const nir_loop& loop);
    void import_jump(const nir_jump_instr& jump);
    void store_next_values(const nir_block& from);
    Values values_from(const nir_block& from, const nir_block& join);
    Values values_from(const nir_block& from, const Edges& edges);
    void define_phis(const nir_block& block, Values phis);

    // alu.cpp
    void import_alu(const nir_alu_instr& alu);
    Value expand_alu(const nir_alu_instr& alu, const std::array<Value, 4>& sources);
    Value expand_float_alu(const nir_alu_instr& alu, const std::array<Value, 4>& sources);
    Value expand_integer_alu(nir_op op, const std::array<Value, 4>& sources);
    Value convert(const nir_alu_instr& alu, Value source);

    // variables.cpp
    // Where a chain of derefs leads.
    struct Pointer {
        const nir_variable* variable = nullptr;
        const glsl_type* type = nullptr;
        uint32_t leaf = 0; // private: which of the variable's nir::Variables
        Value index; // private: the element. I/O: the location's offset, or the word's in a compact array
        Value vertex;
        Value component; // if it ends inside a vector
        const glsl_type* vector = nullptr; // that vector
    };
    bool import_variable_access(const nir_intrinsic_instr& intrinsic);
    Pointer follow(const nir_deref_instr& deref);
    nir::VariableId variable_of(const Pointer& pointer);
    void declare_leaves(const glsl_type* type, uint64_t length, uint32_t name);
    Value load_through(const Pointer& pointer, const nir_intrinsic_instr& intrinsic);
    void store_through(const Pointer& pointer, Value value, unsigned write_mask);

    // io.cpp
    struct IoAccess {
        IoSlot io; // at offset 0
        Value offset;
        unsigned extent = 1; // how many offsets there are
        bool is_compact = false; // the offset counts words, not locations
        unsigned component = 0;
        Value vertex;
        BaseType type = BaseType::Float;
        bool is_relaxed = false;
        Op op = Op::nop; // a fragment input's load_varying*
        Interpolation interpolation = Interpolation::Smooth;
        Value at; // the sample or the offset to interpolate at
    };
    bool import_io(const nir_intrinsic_instr& intrinsic);
    IoAccess access_of(const nir_intrinsic_instr& intrinsic);
    IoAccess access_of(const Pointer& pointer);
    void interpolate_as_declared(IoAccess& access) const;
    void interpolate_at(IoAccess& access, const nir_intrinsic_instr& place);
    bool keeps_index(const IoAccess& access) const;
    Value load_io(const IoAccess& access, unsigned components, unsigned bit_size);
    void store_io(const IoAccess& access, Value value, unsigned write_mask);
    Scalars load_words(const IoAccess& access, unsigned offset, Value row, unsigned count);
    void store_words(const IoAccess& access, unsigned offset, Value row, Values words, unsigned mask);
    nir::Instr describe_io(const IoAccess& access, IoSlot& io, unsigned word, unsigned count, bool is_indexed);
    void declare_io(const IoAccess& access, const IoSlot& io, unsigned component, unsigned count);

    // memory.cpp
    bool import_memory_access(const nir_intrinsic_instr& intrinsic);
    void load_memory(const nir_def& result, nir::Instr model, Value index, Value offset);
    bool import_counter(const nir_intrinsic_instr& intrinsic);
    void import_barrier(const nir_intrinsic_instr& intrinsic);
    void zero_shared_memory();
    Binding bind_buffer(ResourceKind kind, Value number);
    Binding bind(Resource wanted, Value index, uint32_t table_size);

    // textures.cpp
    bool import_image_access(const nir_intrinsic_instr& intrinsic);
    nir::TexSources gather_sources(const nir_tex_instr& tex, Op op, const Resource& texture);
    uint32_t end_of_sampler_array(uint32_t unit) const;

    // intrinsics.cpp
    Value system_value(const nir_intrinsic_instr& intrinsic);
    Value subgroup_operation(const nir_intrinsic_instr& intrinsic);
    Value ballot_operation(const nir_intrinsic_instr& intrinsic);
    Value workgroup_size();

    Importer& importer_;
    const nir_shader& source_;
    nir::Shader& shader_;
    nir::Builder& b;

    std::vector<Value> values_; // by nir_def::index
    std::unordered_map<unsigned, Scalars> wide_values_;
    std::unordered_map<const void*, nir::VariableId> variables_; // for a nir_variable, its first; or for a register
    std::vector<const nir_variable*> input_variables_; // of a fragment shader, by 4 * slot + component

    std::vector<OpenLoop> loops_;
    std::optional<uint32_t> return_label_;
    std::vector<Value> edge_values_;
    uint32_t first_constant_byte_ = 0; // of this shader's, in Interface::constant_data
};

// The opcode that does just what one of Mesa's does, or nop.
Op equivalent_of(nir_op op);

} // namespace tepui::mesa
