// The importer's entry, the shader's properties, and the table from Mesa's values to ours.
#include "mesa/import/importer.h"

#include <algorithm>
#include <cstring>

#include "compiler/nir/analysis/aliasing.h"
#include "mesa/import/walk.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

Stage stage_of(gl_shader_stage stage) {
    switch (stage) {
    case MESA_SHADER_VERTEX: return Stage::Vertex;
    case MESA_SHADER_TESS_CTRL: return Stage::TessControl;
    case MESA_SHADER_TESS_EVAL: return Stage::TessEvaluation;
    case MESA_SHADER_GEOMETRY: return Stage::Geometry;
    case MESA_SHADER_FRAGMENT: return Stage::Fragment;
    case MESA_SHADER_COMPUTE: return Stage::Compute;
    default: refuse("the stage {}", gl_shader_stage_name(stage));
    }
}

Primitive primitive_of(mesa_prim primitive) {
    switch (primitive) {
    case MESA_PRIM_POINTS: return Primitive::Points;
    case MESA_PRIM_LINES:
    case MESA_PRIM_LINE_STRIP: return Primitive::Lines;
    case MESA_PRIM_LINES_ADJACENCY:
    case MESA_PRIM_LINE_STRIP_ADJACENCY: return Primitive::LinesAdjacency;
    case MESA_PRIM_TRIANGLES:
    case MESA_PRIM_TRIANGLE_STRIP: return Primitive::Triangles;
    case MESA_PRIM_TRIANGLES_ADJACENCY:
    case MESA_PRIM_TRIANGLE_STRIP_ADJACENCY: return Primitive::TrianglesAdjacency;
    default: refuse("a geometry shader with the primitive {}", unsigned(primitive));
    }
}

const nir_function_impl& entry_point(const nir_shader& source) {
    const nir_function_impl* function = nir_shader_get_entrypoint(&source);
    if (function == nullptr || !function->structured)
        refuse("a shader without a structured entry point");
    return *function;
}

nir::Shader empty_shader(const nir_shader& source, const nir::Tuning& tuning) {
    nir::Shader shader;
    shader.interface.stage = stage_of(source.info.stage);
    shader.form.scalar = tuning.scalar;
    shader.form.keeps_denormals = nir_is_denorm_preserve(source.info.float_controls_execution_mode, 32);
    // The builder sizes its value table by this.
    const size_t expected = std::min(entry_point(source).ssa_alloc, 1U << 14);
    shader.instrs.reserve(expected);
    shader.source_pool.reserve(2 * expected);
    return shader;
}

} // namespace

BaseType base_type_of(nir_alu_type type) {
    switch (nir_alu_type_get_base_type(type)) {
    case nir_type_int: return BaseType::Int;
    case nir_type_uint: return BaseType::Uint;
    case nir_type_bool: return BaseType::Bool;
    default: return BaseType::Float;
    }
}

Importer::Importer(const nir_shader& source, const nir::Tuning& tuning, const ImportOptions& options)
    : source_(&source), options_(options), shader_(empty_shader(source, tuning)), b(shader_),
      walk_(std::make_unique<Walk>(*this)) {
    walk_->import_info();
}

Importer::~Importer() = default;

nir::Shader Importer::run() {
    walk_->run();
    nir::settle_read_only_loads(shader_, first_aliasing_write_);
    return std::move(shader_);
}

const nir_instr& Importer::current() const {
    TEPUI_CHECK(walk_->current != nullptr);
    return *walk_->current;
}

Value Importer::value(const nir_src& src) {
    return walk_->value(*src.ssa);
}

Value Importer::value(const nir_alu_instr& alu, unsigned source) {
    const nir_alu_src& read = alu.src[source];
    const unsigned fixed = nir_op_infos[alu.op].input_sizes[source];
    const unsigned components = fixed != 0 ? fixed : alu.def.num_components;
    if (components == 1)
        return channel(*read.src.ssa, read.swizzle[0]);
    if (components > 4)
        refuse("{} on {} components", nir_op_infos[alu.op].name, components);
    Scalars parts;
    for (unsigned i = 0; i < components; ++i)
        parts.push_back(channel(*read.src.ssa, read.swizzle[i]));
    if (read.src.ssa->num_components > 4)
        return b.vec(parts);
    Value swizzled = parts[0];
    for (unsigned i = 1; i < components; ++i)
        swizzled = swizzled.append(parts[i].swizzle());
    return swizzled;
}

Value Importer::channel(const nir_def& def, unsigned component) {
    return walk_->channel(def, component);
}

void Importer::define(const nir_def& def, Value value) {
    walk_->define(def, value);
}

void Importer::define(const nir_def& def, Values scalars) {
    walk_->define(def, scalars);
}

Value Importer::texture_source(const nir_tex_instr& tex, nir_tex_src_type type) {
    const int position = nir_tex_instr_src_index(&tex, type);
    return position < 0 ? Value() : value(tex.src[position].src);
}

void Importer::import_standard(const nir_intrinsic_instr& intrinsic) {
    walk_->import_intrinsic(intrinsic);
}

void Importer::import_standard(const nir_tex_instr& tex) {
    walk_->import_texture(tex);
}

uint8_t Importer::access_flags(const nir_intrinsic_instr& intrinsic, Op op) {
    return walk_->access_flags(intrinsic, op);
}

nir::AtomicOp Importer::atomic_of(const nir_intrinsic_instr& intrinsic) const {
    return walk_->atomic_of(intrinsic);
}

std::vector<Value> Importer::reinterpret(Values scalars, unsigned bit_size) {
    // A walk's list holds 16 components, so the bits go through it in pieces of 128.
    std::vector<Value> result;
    const size_t piece = 128 / b.bit_size(scalars[0]);
    for (size_t first = 0; first < scalars.size(); first += piece) {
        const Scalars parts =
            walk_->reinterpret(scalars.subspan(first, std::min(piece, scalars.size() - first)), bit_size);
        result.insert(result.end(), Values(parts).begin(), Values(parts).end());
    }
    return result;
}

void Importer::import_code_of(const nir_shader& next) {
    source_ = &next;
    // The first walk is still running, and has called the adapter.
    std::unique_ptr<Walk> outer = std::exchange(walk_, std::make_unique<Walk>(*this));
    walk_->import_storage();
    walk_->import_code();
    walk_ = std::move(outer);
}

Binding Importer::bind(const Resource& wanted, Value index) {
    return {row_for(wanted), index};
}

uint32_t Importer::row_for(const Resource& wanted) {
    const auto identity = [](const Resource& r) {
        return std::tie(r.binding, r.kind, r.set, r.array_size, r.dim, r.arrayed, r.shadow, r.multisampled,
                        r.texel_type, r.format, r.size);
    };
    std::vector<Resource>& rows = shader_.interface.resources;
    for (uint32_t row = 0; row < rows.size(); ++row)
        if (identity(rows[row]) == identity(wanted))
            return row;
    rows.push_back(wanted);
    return uint32_t(rows.size() - 1);
}

Importer::Walk::Walk(Importer& importer)
    : importer_(importer), source_(importer.source()), shader_(importer.shader_), b(importer.b),
      values_(entry_point(source_).ssa_alloc) {}

void Importer::Walk::import_info() {
    const shader_info& info = source_.info;
    Interface& interface = shader_.interface;
    if (interface.stage == Stage::Compute) {
        for (unsigned axis = 0; axis < 3 && !info.workgroup_size_variable; ++axis)
            interface.workgroup_size[axis] = std::max<uint32_t>(info.workgroup_size[axis], 1);
        interface.shared_bytes = align_up(info.shared_size, 4);
    } else if (interface.stage == Stage::Geometry) {
        interface.geometry = {primitive_of(info.gs.input_primitive), primitive_of(info.gs.output_primitive),
                              info.gs.vertices_out, std::max<uint32_t>(info.gs.invocations, 1)};
    } else if (interface.stage == Stage::Fragment) {
        interface.fragment.origin_upper_left = info.fs.origin_upper_left;
        interface.fragment.pixel_center_integer = info.fs.pixel_center_integer;
        interface.fragment.early_fragment_tests = info.fs.early_fragment_tests;
    }
    import_storage();
}

void Importer::Walk::import_storage() {
    shader_.scratch_bytes = std::max<uint32_t>(shader_.scratch_bytes, align_up(source_.scratch_size, 4));
    if (source_.constant_data_size == 0)
        return;
    std::vector<uint32_t>& data = shader_.interface.constant_data;
    first_constant_byte_ = align_up(4 * data.size(), 16);
    data.resize(divide_up(first_constant_byte_ + source_.constant_data_size, 4));
    std::memcpy(&data[first_constant_byte_ / 4], source_.constant_data, source_.constant_data_size);
}

void Importer::Walk::run() {
    if (shader_.interface.shared_bytes != 0 && source_.info.zero_initialize_shared_memory &&
        importer_.options().zeroes_shared_memory)
        zero_shared_memory();
    importer_.emit_prologue();
    import_code();
    importer_.emit_epilogue();
}

void Importer::Walk::import_code() {
    import_body(entry_point(source_));
    current = nullptr;
    b.alu_flags = 0;
}

void Importer::Walk::import_instr(const nir_instr& instr) {
    current = &instr;
    b.alu_flags = 0;
    switch (instr.type) {
    case nir_instr_type_alu: return import_alu(*nir_instr_as_alu(&instr));
    case nir_instr_type_intrinsic:
        if (const nir_intrinsic_instr& intrinsic = *nir_instr_as_intrinsic(&instr);
            !importer_.import_intrinsic(intrinsic))
            import_intrinsic(intrinsic);
        return;
    case nir_instr_type_tex:
        if (const nir_tex_instr& tex = *nir_instr_as_tex(&instr); !importer_.import_texture(tex))
            import_texture(tex);
        return;
    case nir_instr_type_load_const: {
        const nir_load_const_instr& constant = *nir_instr_as_load_const(&instr);
        const unsigned bits = constant.def.bit_size;
        Scalars parts;
        for (unsigned i = 0; i < constant.def.num_components; ++i)
            parts.push_back(b.constant(nir_const_value_as_uint(constant.value[i], bits), bits));
        return define(constant.def, parts);
    }
    case nir_instr_type_undef: {
        const nir_def& def = nir_instr_as_undef(&instr)->def;
        return define(def, std::vector(def.num_components, b.undef(1, def.bit_size)));
    }
    case nir_instr_type_jump: return import_jump(*nir_instr_as_jump(&instr));
    // A deref is followed from the access that uses it, and a phi is defined by the control flow before it.
    case nir_instr_type_deref:
    case nir_instr_type_phi:
    case nir_instr_type_debug_info: return;
    case nir_instr_type_call: refuse("a call that has not been inlined");
    default: refuse("instructions of type {}", unsigned(instr.type));
    }
}

Value Importer::Walk::value(const nir_def& def) const {
    const Value found = values_[def.index];
    if (found)
        return found;
    if (def.num_components > 4)
        refuse("this use of a vector of {} components", def.num_components);
    refuse("a pointer that is used as a value");
}

Value Importer::Walk::channel(const nir_def& def, unsigned component) const {
    return def.num_components > 4 ? wide_values_.at(def.index)[component] : value(def).channel(component);
}

void Importer::Walk::define(const nir_def& def, Value value) {
    TEPUI_CHECK(value && value.components() >= def.num_components && b.bit_size(value) == def.bit_size);
    values_[def.index] = value.channels(0, def.num_components);
}

void Importer::Walk::define(const nir_def& def, Values scalars) {
    TEPUI_CHECK(scalars.size() >= def.num_components);
    if (def.num_components <= 4)
        return define(def, def.num_components == 1 ? scalars[0] : b.vec(scalars.first(def.num_components)));
    Scalars& wide = wide_values_[def.index] = {};
    for (const Value scalar : scalars.first(def.num_components))
        wide.push_back(scalar);
}

Value Importer::Walk::resize(Value value, BaseType type, unsigned bit_size) {
    const unsigned from = b.bit_size(value);
    if (from == bit_size)
        return value;
    if (from == 1)
        return b.ineg(b.b2i(value, bit_size));
    if (bit_size == 1)
        return b.ine(value, b.constant(0, from));
    return b.convert(type == BaseType::Float ? Op::f2f : type == BaseType::Uint ? Op::u2u : Op::i2i, value, bit_size);
}

Scalars Importer::Walk::reinterpret(Values scalars, unsigned bit_size) {
    const unsigned from = b.bit_size(scalars[0]);
    Scalars result;
    if (from == 64 && bit_size < 64) {
        for (const Value scalar : scalars) {
            result.push_back(b.unpack_64_low(scalar));
            result.push_back(b.unpack_64_high(scalar));
        }
        return reinterpret(result, bit_size);
    }
    if (from < 64 && bit_size == 64) {
        const Scalars words = reinterpret(scalars, 32);
        for (unsigned i = 0; i + 1 < words.size(); i += 2)
            result.push_back(b.pack_64(words[i], words[i + 1]));
        return result;
    }
    if (from >= bit_size) {
        for (const Value scalar : scalars)
            for (unsigned shift = 0; shift < from; shift += bit_size)
                result.push_back(from == bit_size ? scalar : b.u2u(b.ushr(scalar, b.u32(shift)), bit_size));
        return result;
    }
    const unsigned parts = bit_size / from;
    for (size_t first = 0; first + parts <= scalars.size(); first += parts) {
        Value whole = b.u2u(scalars[first], bit_size);
        for (unsigned i = 1; i < parts; ++i) {
            const Value part = b.u2u(scalars[first + i], bit_size);
            whole = b.ior(whole, b.ishl(part, b.u32(i * from)));
        }
        result.push_back(whole);
    }
    return result;
}

} // namespace tepui::mesa
