// The rows of the reader's tables.
//
// An id is SPIR-V's own number, and finds an Id. What the id stands for is a row of another table: a type, a pointer, a
// block or a function. Rows name one another by position, so a table can grow while the module is read. A word offset
// is the place of an instruction or a string in the module, to which the reader goes back instead of copying it.
#pragma once

#include <array>
#include <string_view>

#include "compiler/nir/form/builder.h"
#include "util/index.h"

namespace tepui::spirv {

using nir::Op;
using nir::Value;

inline constexpr uint32_t none = ~0U;

using TypeRow = Index<struct Type>; // row 0 is void, and also stands for no type
using BlockRow = Index<struct Block>;
using ConstructRow = Index<struct Construct>; // in the stack of open constructs
inline constexpr nir::VariableId no_variable{none};
inline constexpr BlockRow no_block{none};
inline constexpr ConstructRow no_construct{none};

enum class IdKind : uint8_t {
    Undefined,
    Type, // data: the type's row
    Value, // `value` if the type has one part, else data: the first of its parts
    Pointer, // data: the pointer's row
    Resource, // a variable that nothing has used yet; data: its word offset
    String, // data: its source file plus one, or 0 until a line names it
    Block, // data: the block's row
    Function, // data: the function's row
    GlslInstructions,
    AmdInstructions, // data: which of the sets
    IgnoredInstructions,
    DebugName, // a source file or a variable of the debug information; data: the id of its string
};

// What the reader knows of one id.
struct Id {
    IdKind kind = IdKind::Undefined;
    uint8_t flags = 0; // nir::flag::exact, relaxed and non_uniform
    TypeRow type;
    uint32_t data = 0;
    Value value;
    uint32_t first_decoration = 0;
    uint32_t name = 0; // the word offset of its string
};

// One decoration in an id's linked list, not yet decoded. A member's name is kept as a decoration too.
struct Decoration {
    static constexpr uint32_t member_name = none;

    uint32_t next = 0;
    uint32_t member = none;
    uint32_t kind = 0;
    uint32_t operand = 0; // the first, or the word offset of a string
};

// The decorations that take no operand, as bits.
namespace qualifier {
enum : uint16_t {
    flat = 1 << 0,
    no_perspective = 1 << 1,
    centroid = 1 << 2,
    sample = 1 << 3,
    smooth = 1 << 4,
    invariant = 1 << 5,
    relaxed = 1 << 6,
    row_major = 1 << 7,
    read_only = 1 << 8,
    coherent = 1 << 9,
    restricted = 1 << 10,
    block = 1 << 11,
    buffer_block = 1 << 12,
    vector_shadow = 1 << 13,
    non_uniform = 1 << 14,
    second_source = 1 << 15,
};
}

// The decorations of an id or a member, decoded.
struct Decorations {
    uint16_t qualifiers = 0;
    uint32_t name = 0; // members only
    uint32_t built_in = none;
    uint32_t location = none;
    uint32_t component = 0;
    uint32_t offset = none;
    uint32_t stride = 0; // of an array or a matrix
    uint32_t rounding = none;
    uint32_t set = 0;
    uint32_t binding = none;
    uint32_t spec_id = none;
    uint32_t stream = 0;
    uint32_t feedback_buffer = none;
    uint32_t feedback_stride = 0;
    bool per_patch = false;
    bool per_vertex = false; // a fragment shader's input that is an array of the triangle's vertices
    bool explicit_interpolation = false; // AMD's form of that, without the array
    bool fetches = false; // see fetch_mark
};

// Where a type's parts lie in memory. Each type has its size and offsets ready in all of these.
enum class Layout : uint8_t {
    Std140, // OpenGL's uniform blocks without offsets
    Std140RowMajor, // their row-major members
    Std430, // its storage blocks without offsets, and shared memory
    Std430RowMajor,
    Slots, // loose uniforms, with a vec4 for each scalar, vector and column
    Packed, // loose uniforms and atomic counters, without gaps
    Explicit, // as decorated
};
inline constexpr unsigned layout_count = 7;
using PerLayout = std::array<uint32_t, layout_count>;

// The layout within a struct's member.
constexpr Layout member_layout(Layout outer, uint16_t qualifiers) {
    if (outer > Layout::Std430RowMajor)
        return outer;
    return Layout((unsigned(outer) & ~1U) | ((qualifiers & qualifier::row_major) != 0 ? 1 : 0));
}

enum class TypeKind : uint8_t { Void, Number, Matrix, Array, Struct, Pointer, Image, Sampler, SampledImage, Function };

// nir has no composites, so the reader flattens them in two ways.
//
// A value becomes a list of *parts*: its scalars, vectors, matrix columns and image handles, in order. A variable
// becomes a list of *slots*, one for each path through struct members, and a slot is one flat array over all the arrays
// and columns on that path. So `struct { float a; mat2 b; } s[3]` has nine parts, and two slots of 3 and 6 elements.
struct Type {
    TypeKind kind = TypeKind::Void;
    BaseType base = BaseType::Uint;
    uint8_t components = 0; // of a Number, a column or a pointer that can be a value
    uint8_t bit_size = 0;
    uint8_t depth = 0;
    bool has_handles = false;
    bool has_numbers = false;
    uint16_t qualifiers = 0;
    uint32_t id = 0;
    TypeRow element; // the type of a component, column, element, pointee or image
    uint32_t length = 0; // components, columns, elements or members; 0 for a run-time array
    uint32_t detail = 0; // Struct: its first member. Pointer: its storage class. Image: its word offset
    uint32_t parts = 0; // stops growing just past max_value_parts, like `slots`
    uint32_t slots = 0;
    uint64_t shape = 0; // a hash of the parts' sizes, equal for types whose values can stand for one another
    PerLayout size{};
    PerLayout stride{};
    std::array<uint8_t, layout_count> alignment{};

    bool is_composite() const { return kind >= TypeKind::Matrix && kind <= TypeKind::Struct; }
    bool is_address() const { return kind == TypeKind::Pointer && bit_size == 64; }
    bool is_logical_pointer() const { return kind == TypeKind::Pointer && !is_address(); }
    bool is_handle() const { return kind >= TypeKind::Image && kind <= TypeKind::SampledImage; }
};

struct Member {
    TypeRow type;
    uint32_t first_part = 0;
    uint32_t first_slot = 0;
    PerLayout offset{};
    Decorations decorations;
};

// Which element of a slot a pointer means: constant + dynamic * scale, where dynamic is below `range`.
struct ElementIndex {
    uint32_t constant = 0;
    Value dynamic;
    uint32_t scale = 1;
    uint32_t range = 0;
};

// Where a pointer leads. Handles are private variables that hold images or samplers, Uniform is the default block, and
// Texel is the target of an image atomic. Input also has the outputs of a tessellation control shader.
enum class Space : uint8_t { Private, Handles, Input, Shared, Uniform, UniformBuffer, StorageBuffer, Global, Texel };

// Pointers exist only while reading: an access chain computes one, and a load or store turns it into instructions.
struct Pointer {
    Space space = Space::Private;
    Layout layout = Layout::Explicit;
    bool before_outer_index = false; // the array that comes next picks a descriptor or a vertex
    uint8_t vector_size = 0; // if it points to a component
    uint16_t qualifiers = 0;
    TypeRow type; // what it points to
    uint32_t slot = 0; // a nir variable, an input slot, a handle slot or a resource; `none` if `outer` picks that
    ElementIndex element; // within the slot; for buffers, the descriptor
    uint32_t offset = 0;
    Value dynamic_offset; // for Global the address, and for Texel the coordinate
    uint32_t matrix_stride = 0;
    uint32_t component_stride = 0; // not zero in a column of a row-major matrix
    Value component;
    Value outer; // the vertex of an input or output, or a texel's sample

    nir::VariableId variable() const { return nir::VariableId(slot); } // in Space::Private
};

// A storage buffer into which a variable pointer may point.
struct PointedBuffer {
    uint32_t row = 0;
    bool is_coherent = false;
};

// How the invocations of a compute shader form quads.
enum class DerivativeGroup : uint8_t { None, Linear, Quads };

// An image, a sampler or both. As a part of a value it is a Value whose index is the handle's row.
struct Handle {
    uint32_t image = none;
    uint32_t sampler = none;
    Value image_index;
    Value sampler_index;
    uint16_t qualifiers = 0;
};

// One scalar, vector or column of an input or an output.
struct IoPart {
    uint32_t built_in = none; // only for inputs that are system values
    uint32_t row = none; // its first in Interface::inputs or outputs
    nir::VariableId variable; // outputs: the nir variable that stands in for it, and the element
    uint32_t element = 0;
    TypeRow type;
    SamplePoint sample_point = SamplePoint::Center;
    bool fetches = false;
};

// How an IoPart is reached.
struct IoAccess {
    bool is_output = false;
    Op interpolate = Op::nop; // the load that overrides a fragment input's qualifiers
    Value at; // and its offset or sample
    Value vertex;
    Value row; // is added to the location, and is less than `rows`
    uint32_t rows = 0;
};

using Columns = std::array<Value, 4>;

struct Matrix {
    Columns column;
    unsigned columns = 0;
    unsigned rows() const { return column[0].components(); }
};

struct Product {
    Matrix left, right;
    uint32_t left_product = 0;
};

// A part of a composite value, and a component of that.
struct Position {
    TypeRow type;
    uint32_t part, component;
};

struct ImageOperands {
    Value bias, lod, ddx, ddy, offset, sample, min_lod;
    std::array<Value, 4> gather_offsets;
    uint16_t qualifiers = 0;
};

// A composite that Reader::walk() is inside, and its place there.
struct PathStep {
    Pointer pointer;
    uint32_t index;
};

struct InputSlot {
    uint32_t first_part = 0, length = 0;
    bool is_output = false; // of a control shader
};

struct Block {
    // What a branch to the block means while `construct` is open.
    enum class Role : uint8_t { None, Merge, Continue, Case };

    uint32_t id = 0;
    uint32_t start = 0; // word offsets
    uint32_t merge = 0;
    uint32_t terminator = 0;
    uint32_t predecessors = 0; // edges, so a block can count twice
    bool has_phis = false;

    // The rest is set anew each time that the function is inlined.
    Role role = Role::None;
    ConstructRow construct;
    uint32_t visited_in = 0; // the Construct::instance of the last call that read the block
    uint32_t phis_in = 0; // and of the last one that made variables for its phis
    uint32_t phis_end = 0; // the word offset after them
    uint32_t first_phi_variable = 0;
    uint32_t searched_in = 0; // the last search of find_fall() that reached it
    BlockRow falls_into = no_block; // for a case
    nir::VariableId fall_variable = no_variable; // for a case that another falls into
    uint32_t rank = 0; // a case's place in its switch
};

struct Function {
    uint32_t start = 0; // a word offset
    BlockRow first_block;
    BlockRow end_block;
    uint32_t returns = 0;
    bool active = false; // it is being inlined, so a call to it would be recursion
};

// An open call, loop, selection or switch.
struct Construct {
    enum class Kind : uint8_t { Call, Then, Else, LoopBody, LoopContinue, Switch };

    Kind kind = Kind::Call;
    bool merged = false; // some path has reached the merge block
    bool continued = false; // some path has reached the continue target, or from there the header
    bool has_label = false;
    uint32_t label = 0; // of the nir block around the function, the loop body or the case
    ConstructRow tail_of; // the construct that ends when this one's current path does; itself if it has a merge block
    ConstructRow innermost_loop = no_construct;
    BlockRow header; // for a call, the caller's
    BlockRow merge = no_block;
    BlockRow other = no_block; // the else-branch or the continue target
    uint32_t function = 0; // that is called
    Block::Role outer_role = Block::Role::None; // what the merge block meant before
    ConstructRow outer_construct;
    uint32_t next = 0; // a switch's next case, or the word offset of a call
    uint32_t first = 0; // a switch's first case, or the variable for a call's result
    Value selector;
    bool falls_through = false; // some case of the switch may, so its cases are not an else-if chain
    uint32_t open_ifs = 0;
    ConstructRow outer_call;
    uint32_t instance = 0; // tells a call from the other calls of its function
    SourceLine line;
};

struct SwitchCase {
    BlockRow block;
    bool is_default = false;
    uint64_t literal = 0;
};

} // namespace tepui::spirv
