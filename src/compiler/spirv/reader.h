// The SPIR-V reader, whose job Mesa's spirv_to_nir does there.
//
// It walks the declarations once, indexes the functions, and then follows the entry point's control flow, building nir
// as it goes. A call is inlined by reading the function again. Composites, pointers and image handles exist only in the
// reader's tables (tables.h), so the nir has nothing but scalars and vectors.
//
// The module is not trusted and need not have been validated: every id, type and operand is checked where it is used.
// The work is linear in the inlined size, and spend() bounds that, since a few nested calls can make it exponential.
//
// Each section of the class is implemented in the file of its name. A `bool read_x()` reads the current instruction if
// it belongs to that group, and otherwise returns false. The templates are in walks.h.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "compiler/nir/form/idioms.h"
#include "compiler/spirv/binary.h"
#include "compiler/spirv/forwarding_builder.h"
#include "compiler/spirv/read.h"
#include "compiler/spirv/tables.h"

namespace tepui::spirv {

using nir::Values;

class Reader final : Binary {
public:
    Reader(const Module& module, nir::Shader& shader, const nir::Tuning& tuning);
    void run();

private:
    // reader.cpp. An `operand` is the position of a word in the current instruction.
    Place place() const override;
    void read_declaration();
    void read_instruction();
    std::string_view text_at(uint32_t word_offset) const;
    uint32_t add_name(const Id& id);
    [[noreturn]] void wrong_id(uint32_t operand, const char* expected) const;
    // Counts work against max_steps. A step is about the cost of reading one instruction.
    void spend(uint64_t steps) {
        if ((steps_ += steps) > max_steps)
            over_limit("the shader's size with its calls inlined", steps_, max_steps);
    }
    Id& id_at(uint32_t operand) {
        if (word(operand) >= ids_.size())
            wrong_id(operand, "below the id bound");
        return ids_[current_[operand]];
    }
    Id& id_at(uint32_t operand, IdKind kind, const char* expected) {
        Id& id = id_at(operand);
        if (id.kind != kind)
            wrong_id(operand, expected);
        return id;
    }
    TypeRow type_row(uint32_t operand) { return TypeRow(id_at(operand, IdKind::Type, "a type").data); }
    const Type& result_type() { return types_[type_row(1)]; }
    const Type& number_result_type();
    const Id& value_id(uint32_t operand) {
        const Id& id = id_at(operand);
        return id.kind == IdKind::Value ? id : pointer_id(operand);
    }
    const Id& pointer_id(uint32_t operand);
    const Type& type_of(uint32_t operand) { return types_[value_id(operand).type]; }
    Value number(uint32_t operand) {
        const Id& id = value_id(operand);
        if (types_[id.type].kind != TypeKind::Number)
            wrong_id(operand, "a scalar or vector");
        return id.value;
    }
    Value number(uint32_t operand, unsigned components, unsigned bit_size);
    Value float_number(uint32_t operand);
    // Converted to 32 bits. `components` is the least that it must have, and the rest are dropped.
    Value number32(uint32_t operand, unsigned components = 1);
    Value to_32_bits(Value value, BaseType base);
    Value to_result_size(Value integer);
    uint64_t constant_at(uint32_t operand);
    // The spans last until the next composite value is defined.
    Values parts_of(const Id& id) const;
    Values parts_like(uint32_t operand, const Type& type);
    Id& define(uint32_t operand, IdKind kind);
    void set_number(Value value);
    void set_parts(uint32_t operand, TypeRow type, Values parts);
    void set_result(Values parts) { set_parts(2, type_row(1), parts); }
    void set_pointer(uint32_t operand, TypeRow type, const Pointer& pointer);

    // debug_info.cpp
    void note_instruction_set();
    void set_line(Id& file, uint32_t line);
    void trace_call(uint32_t function_id);
    void trace_return();
    void read_line();
    void read_non_semantic();
    void read_lines_of(const Block& block);

    // capabilities.cpp
    void read_capability();
    // Notes that the current instruction uses a feature, so that a chip without it refuses the shader at this line.
    void need(ShaderFeature feature) {
        if (!placed_features_.has(feature))
            note_feature(feature);
    }
    void note_feature(ShaderFeature feature);
    void need_arithmetic_on(const Type& type);

    // float_controls.cpp
    static bool allows_fast_math(uint64_t mode);
    bool read_arithmetic_mode();
    void read_float_control();
    void finish_arithmetic_modes();
    Value convert_float();

    // preamble.cpp
    bool read_preamble();
    void read_execution_mode();
    void add_decoration(uint32_t target, Decoration decoration);
    void read_decoration(uint32_t member, uint32_t operand);
    void read_group_decoration(uint32_t step);
    void decode(const Decoration& decoration, Decorations& into) const;
    Decorations decorations_of(const Id& id);
    void finish_workgroup_size();

    // types.cpp
    bool read_type();
    Type number_type(BaseType base, uint32_t bit_size, uint32_t components) const;
    Type sequence_type(TypeKind kind, TypeRow element, uint32_t length);
    Type struct_type();
    void lay_out_struct(Type& type, Layout layout);
    Type pointer_type(uint32_t storage_class) const;
    Type handle_type(TypeKind kind) const;
    uint32_t checked_size(uint64_t bytes) const;
    uint32_t explicit_size(const Member& member) const;
    const Type& innermost(const Type& type) const;
    void require_sized(const Type& type) const;

    // constants.cpp
    bool read_constant();
    uint64_t specialize(const Type& type, uint64_t default_bits);
    void read_spec_constant_op();
    void read_null_or_undef(bool null);

    // constant_tables.cpp
    PoolVector<uint32_t> find_large_variables();
    PoolVector<uint32_t> find_only_values();
    void share_constant_tables();
    const Pointer* shared_table(uint32_t operand) const;

    // pointers.cpp
    const Pointer& pointer_at(uint32_t operand);
    void step_into(Pointer& pointer, uint32_t index, Value dynamic = {});
    void step_into_member(Pointer& pointer, const Type& type, uint32_t index);
    void step_into_component(Pointer& pointer, const Type& type, uint32_t index, Value dynamic);
    void add_offset(Pointer& pointer, uint32_t stride, uint32_t index, Value dynamic);
    void read_access_chain(bool has_element);
    Value index_value(const ElementIndex& index);
    Value offset_value(const Pointer& pointer, uint32_t extra = 0);
    // Calls visit(pointer) on a pointer and, where that returns true, on its columns, elements or members in order.
    // `path_` holds the composites above the one visited. The pointers share the root's space.
    template <typename Visit>
    void walk(const Pointer& root, Visit visit);
    template <typename Visit>
    void for_each_part(const Pointer& root, Visit visit);
    std::string path_name(std::string_view root, bool with_indices);
    uint32_t path_length() const;
    // From within a walk: the array above is left after the element that is being visited.
    void skip_other_elements();

    // variable_pointers.cpp
    Value pointer_as_value(const Pointer& pointer, const Type& type);
    void note_pointed_buffer(const Pointer& pointer);
    Pointer value_as_pointer(Value value, const Type& type);
    Value buffer_index(const Pointer& pointer);
    void settle_buffer_choices();
    uint32_t pointer_stride(const Type& type) const;
    void step_sideways(Pointer& pointer, const Type& pointer_type, Value count);
    void read_pointer_comparison();

    // variables.cpp
    void read_variable();
    Pointer add_private_variable(TypeRow type, uint32_t name);
    Pointer private_pointer(TypeRow type, uint32_t variable) const;
    void bind_variable(Id& id);
    Pointer add_buffer(const Id& id, TypeRow type, uint32_t storage_class);
    Pointer add_atomic_counter(const Id& id, TypeRow type);
    Pointer add_default_block_variable(const Id& id, TypeRow type, uint32_t storage_class);

    // shared_memory.cpp
    Pointer add_shared_variable(TypeRow type);
    Layout shared_layout() const;
    void zero_shared_variables();

    // reflection.cpp
    Resource describe_resource(const Id& id, ResourceKind kind);
    uint32_t add_resource(Resource resource);
    TypeRow with_descriptor_count(const Id& id, TypeRow pointer_type);
    uint32_t descriptor_count(const Id& id, const Type& type);
    void add_handle_slots(const Id& id, const Pointer& root);
    void describe_image(Resource& resource, const Type& type);
    void reflect(const Pointer& root, std::string_view name, Values initial, std::vector<Uniform>& out);

    // memory.cpp
    bool read_memory();
    void read_load();
    void read_store();
    void read_copy_memory();
    bool is_large_private(const Pointer& pointer) const;
    bool read_load_as_copy(const Pointer& source);
    unsigned mentions_of(uint32_t id);
    void copy_private(const Pointer& target, const Pointer& source);
    void read_array_length();
    // Appends to `scratch_`.
    void load(const Pointer& pointer);
    void store(const Pointer& pointer, Values parts);
    Value load_part(const Pointer& pointer);
    void store_part(const Pointer& pointer, Value value);
    Value load_memory(const Pointer& pointer, unsigned components, unsigned bit_size, uint32_t extra);
    void store_memory(const Pointer& pointer, Value value, uint32_t extra);
    uint8_t access_flags(uint16_t qualifiers) const;
    uint8_t write_flags(uint16_t qualifiers);

    // graphics_stages.cpp
    bool read_graphics_mode();
    bool read_tessellation_mode();
    bool read_geometry_mode();
    bool read_fragment_mode();
    uint32_t bounded_mode_operand(const char* what, uint32_t limit) const;
    bool read_stage_instruction();
    uint32_t stream_operand(bool is_stated);

    // io_declarations.cpp
    void declare_io();
    Decorations io_decorations_of(const Id& id, const Type& inner);
    bool has_vertex_array(const Type& type, const Decorations& decorations, bool is_output) const;
    void declare_io_variable(Id& id, bool is_output);
    Decorations part_decorations(const Pointer& part, Decorations current, uint32_t& next_location) const;
    bool has_wide_attributes() const;
    void declare_io_part(const Pointer& part, std::string_view name, const Decorations& current, bool is_output);
    Varying describe_io(const IoPart& part, std::string name, const Decorations& current, bool is_output);
    uint32_t stated_location(const Decorations& current, bool is_output) const;
    void add_io_rows(Varying row, const Type& type, bool is_output);
    void place_built_in(Varying& row, const Type& type, uint32_t built_in, bool is_output);
    void assign_locations(std::vector<Varying>& rows) const;

    // feedback.cpp
    bool holds_64_bits(const Type& type);
    void note_feedback(const Pointer& part, std::string_view name, const Decorations& variable, uint32_t& next_offset,
                       uint32_t first_row);
    std::optional<uint32_t> find_feedback_place(const Pointer& part, const Decorations& variable,
                                                uint32_t& next_offset);
    void locate_feedback();

    // io.cpp
    const Varying& row_of(const IoPart& part, const IoAccess& access, unsigned half) const;
    bool index_locations(const Pointer& pointer, IoAccess& access);
    Value load_input(const Pointer& pointer, IoAccess access = {});
    Value load_input_part(const IoPart& part, const IoAccess& access);
    Value load_row(const Varying& row, const IoAccess& access);
    Value interpolate(const Varying& row, const IoAccess& access);
    Value load_interpolant(const Pointer& pointer, const IoAccess& access);
    Value interpolate_at_vertex(const Pointer& pointer, Value vertex) {
        return load_interpolant(pointer, {.vertex = vertex});
    }
    void store_output_part(const IoPart& part, const IoAccess& access, Value value, unsigned first);
    void store_control_output(const Pointer& pointer, Value value);
    void store_outputs(uint32_t stream = 0);
    void fetch_color(nir::VariableId variable, uint32_t element, const Type& type, const Varying& row);
    void fetch_if_marked(const Id& id, const Pointer& pointer);
    void shade_samples();

    // built_ins.cpp
    Value load_built_in(uint32_t built_in);
    Value load_graphics_built_in(uint32_t built_in);
    Value load_barycentrics(const IoPart& part, const IoAccess& access);

    // composite.cpp
    bool read_composite();
    void read_construct(bool replicates = false);
    void read_extract();
    void read_insert();
    void read_shuffle();
    void read_select();
    void read_copy();
    Position find_position(TypeRow type, uint32_t first_operand);

    // alu.cpp
    bool read_alu();
    bool read_other_alu();
    Value alu_on_operands(Op op, uint32_t first_operand, bool swap = false);
    Value alu_operand(Op op, unsigned source, uint32_t operand, unsigned bit_size);
    Value clock(nir::Scope scope);
    void set_pair(const std::array<Value, 2>& pair);
    void read_wide_arithmetic(Op low, Op high);
    void read_bitcast();
    Value repack(Value value, unsigned bit_size);
    Value constant_like(Value model, double value) { return b.float_constant(value, b.bit_size(model)); }

    // derivatives.cpp
    bool has_derivatives() const;
    void require_derivatives();
    Value derivative(Op op, Value value);
    void add_gradients(nir::TexSources& sources, unsigned axes);
    Value position_by_quads();
    Value local_invocation_index();
    Value local_invocation_id();

    // integer_functions.cpp
    bool read_integer_function();
    Value integer_dot_product();
    Value intel_function();

    // amd_instructions.cpp
    bool import_amd_set();
    Value amd_instruction();
    Value amd_min_max(uint32_t function);
    Value amd_ballot(uint32_t function);

    // matrix.cpp
    bool read_matrix();
    void read_matrix_product();
    void read_matrix_times_vector();
    Matrix matrix_at(uint32_t operand);
    void set_matrix(const Matrix& matrix);
    Matrix transpose(const Matrix& matrix);
    Value matrix_times_vector(const Matrix& matrix, Value vector);
    Value minor(const Matrix& matrix, unsigned columns, unsigned rows);
    Value determinant(const Matrix& matrix);
    Matrix inverse(const Matrix& matrix);

    // glsl_std_450.cpp
    void read_extended();
    Value glsl_ldexp();
    Value glsl_function(uint32_t function);
    Value glsl_angle_function(uint32_t function);
    Value glsl_geometry(uint32_t function);
    Value glsl_packing(uint32_t function);
    void read_two_results(uint32_t function);
    Value read_interpolation(uint32_t function);
    Value glsl_operand(unsigned i);

    // image.cpp
    bool read_image();
    void read_sampled_image();
    void read_texel_pointer();
    Value add_texel_offset(Value coordinate, Value offset);
    Handle handle_at(uint32_t operand);
    Handle image_at(uint32_t operand);
    Value add_handle(const Handle& handle);
    void set_handle(const Handle& handle);
    ImageOperands read_image_operands(uint32_t operand, const Resource& image);
    void read_gather_offsets(uint32_t operand, ImageOperands& operands);
    void read_sample(bool projective, bool compares, bool gathers);
    void read_gather(nir::TexSources sources, const Handle& handle, const ImageOperands& operands, uint32_t channel);
    Value sample_or_level(const Resource& image, const ImageOperands& operands);
    Value sample(Op op, unsigned components, nir::TexSources sources, const Handle& handle, uint32_t channel = 0);
    void note_depth_mode(const Handle& handle, Value comparison);
    void read_fetch();
    void read_image_write();
    void read_image_query();
    Value fit_texel(Value texel, const Type& type);
    void set_texel(Value texel);

    // atomics.cpp
    bool read_atomics();
    Value atomic_operand(unsigned bit_size);
    void read_atomic(nir::AtomicOp op);
    Value emit_atomic(const Pointer& pointer, nir::AtomicOp op, Value value, Value compare);

    // synchronization.cpp
    bool read_synchronization();
    void emit_memory_barrier(uint64_t scope, uint64_t semantics);
    void read_control_barrier();
    void require_stage(Stage stage) const;

    // subgroup.cpp
    bool read_subgroup();
    void begin_subgroup_operation(ShaderFeature feature);
    Value subgroup_operation(uint32_t operation, uint32_t first);
    uint32_t cluster_size(uint32_t operand);
    Value rotate_lanes();
    Value ballot_operation();
    Value reduction(Op op);

    // functions.cpp
    void index_functions();
    void index_block(Function& function);
    void count_predecessors(const Block& block);
    uint32_t switch_literal_words();
    // Seeks to the block's terminator, and calls visit(operand) for each target.
    template <typename Visit>
    void for_each_successor(const Block& block, Visit visit);
    BlockRow block_at(uint32_t operand);
    BlockRow last_top_level_block(BlockRow block, BlockRow stop, BlockRow loop_merge);
    void read_call();
    void enter_function(uint32_t function, uint32_t call_offset);
    void read_return();
    void finish_call();
    void store_phis(BlockRow from, BlockRow to);
    void read_phi();

    // control_flow.cpp
    void read_body();
    bool read_control_flow();
    Construct& open_construct(Construct::Kind kind, BlockRow merge);
    void close_construct();
    void follow(BlockRow from, BlockRow to);
    void go_to(BlockRow block);
    bool is_jump(BlockRow block) const;
    void exit_construct(ConstructRow construct);
    void begin_loop(BlockRow header);
    void read_conditional_branch();
    void end_path();

    // switch.cpp
    void read_switch();
    BlockRow find_fall(BlockRow first_block);
    void order_cases(Construct& construct);
    Value case_condition(Construct& construct);
    void next_case();
    void end_case();

    nir::Shader& shader_;
    Interface& interface_;
    ForwardingBuilder b;
    std::span<const DescriptorCount> descriptor_counts_;
    const Layout loose_layout_;
    const bool has_byte_dot_products_;
    EntryPoint entry_;
    bool opengl_;
    bool has_shared_blocks_ = false; // the module lays out its shared memory itself
    uint32_t debug_set_ = 0; // the id of NonSemantic.Shader.DebugInfo.100
    uint64_t steps_ = 0;
    FeatureSet declared_features_;
    FeatureSet placed_features_; // those whose use is noted with its line
    uint8_t forced_flags_ = 0; // for all arithmetic: `exact`, if an output is invariant
    uint32_t first_aliasing_write_ = none; // where the first write to a buffer or image that is not `restrict` is built
    uint32_t workgroup_size_mode_ = 0; // the word offset of a LocalSizeId
    Value workgroup_size_;
    PoolVector<uint32_t> fast_math_modes_; // the word offsets of each FPFastMathDefault
    DerivativeGroup derivative_group_ = DerivativeGroup::None;

    PoolVector<Id> ids_;
    PoolVector<uint8_t> mentions_; // for each id; empty until mentions_of() needs it
    PoolVector<Decoration> decorations_{Decoration{}};
    PoolVector<Type> types_{Type{}};
    PoolVector<Member> members_;
    PoolVector<Value> parts_; // of all composite values, end to end
    PoolVector<Value> scratch_; // the parts of the value that is being put together
    PoolVector<Pointer> pointers_;
    PoolVector<uint32_t> shared_tables_; // for each variable's id, a row of pointers_ plus one; usually empty
    PoolVector<PointedBuffer> pointed_buffers_;
    bool has_open_buffer_choices_ = false;
    PoolVector<Product> products_{Product{}}; // a matrix that is a product has its row as the index of Id::value
    PoolVector<Handle> handles_{Handle{}};
    PoolVector<Handle> handle_slots_;
    PoolVector<uint32_t> initialized_uniforms_;
    PoolVector<uint32_t> zeroed_shared_variables_;
    PoolVector<PathStep> path_;

    PoolVector<InputSlot> input_slots_;
    PoolVector<IoPart> inputs_;
    PoolVector<IoPart> outputs_;
    std::vector<std::optional<SourceLine>> stored_; // for each output variable, the line of its last store
    uint32_t first_output_variable_ = 0;
    bool captures_ = false; // the entry point has the Xfb mode
    uint32_t vector_shadow_id_ = 0; // the last comparison that follows a depth mode, and its vector
    Value vector_shadow_;

    PoolVector<Function> functions_;
    PoolVector<Block> blocks_;
    PoolVector<Construct> constructs_;
    PoolVector<SwitchCase> cases_;
    BlockRow block_;
    ConstructRow call_; // the innermost call's construct
    uint32_t instances_ = 0;
    uint32_t traced_call_ = 0; // in SourceTrace::calls
    uint32_t searches_ = 0;
    uint32_t next_phi_variable_ = none;
    bool path_ended_ = false;
};

} // namespace tepui::spirv
