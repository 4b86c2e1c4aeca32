// Inputs and outputs, as variables or as Mesa's I/O intrinsics. Both become an IoAccess, which is then cut into 32-bit
// words that cross no location.
#include "mesa/import/walk.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

constexpr std::pair<gl_varying_slot, uint32_t> built_in_varyings[] = {
    {VARYING_SLOT_POS, location::position},
    {VARYING_SLOT_PSIZ, location::point_size},
    {VARYING_SLOT_CLIP_DIST0, location::clip_distance},
    {VARYING_SLOT_CLIP_DIST1, location::clip_distance + 1},
    {VARYING_SLOT_CULL_DIST0, location::cull_distance},
    {VARYING_SLOT_CULL_DIST1, location::cull_distance + 1},
    {VARYING_SLOT_LAYER, location::layer},
    {VARYING_SLOT_VIEWPORT, location::viewport_index},
    {VARYING_SLOT_PRIMITIVE_ID, location::primitive_id},
    {VARYING_SLOT_CLIP_VERTEX, location::clip_vertex},
};
static_assert(NUM_TOTAL_VARYING_SLOTS <= location::first_builtin);

Interpolation interpolation_of(unsigned mode) {
    if (mode == INTERP_MODE_EXPLICIT)
        refuse("explicit interpolation");
    return mode == INTERP_MODE_FLAT            ? Interpolation::Flat
           : mode == INTERP_MODE_NOPERSPECTIVE ? Interpolation::NoPerspective
                                               : Interpolation::Smooth;
}

// For each component of each slot, the input variable that covers it.
std::vector<const nir_variable*> map_input_variables(const nir_shader& shader) {
    std::vector<const nir_variable*> table(size_t{4} * location::first_builtin);
    nir_foreach_shader_in_variable(variable, &shader) {
        const glsl_type* element = glsl_without_array_or_matrix(variable->type);
        const unsigned first = 4 * unsigned(variable->data.location), fraction = variable->data.location_frac;
        // Only scalars and vectors can share a slot with another variable.
        const unsigned width = glsl_type_is_vector_or_scalar(element) ? glsl_get_component_slots(element) : 4;
        const bool fills_slots = variable->data.compact || width > 4;
        const unsigned words = variable->data.compact ? fraction + glsl_get_length(variable->type)
                                                      : 4 * glsl_count_attribute_slots(variable->type, false);
        for (unsigned word = fraction; word < words && size_t{first} + word < table.size(); ++word)
            if (fills_slots || word % 4 - fraction < width)
                table[first + word] = variable;
    }
    return table;
}

} // namespace

gl_varying_slot varying_slot_of(uint32_t location) {
    for (const auto& [slot, ours] : built_in_varyings)
        if (ours == location)
            return slot;
    return gl_varying_slot(location);
}

uint32_t Importer::location_of(const IoSlot& io) {
    if (shader_.stage() == Stage::Vertex && !io.is_output)
        return io.driver_location;
    if (shader_.stage() == Stage::Fragment && io.is_output) {
        switch (io.slot) {
        case FRAG_RESULT_DEPTH: return location::depth;
        case FRAG_RESULT_STENCIL: return location::stencil;
        case FRAG_RESULT_SAMPLE_MASK: return location::sample_mask;
        default:
            return (io.slot == FRAG_RESULT_COLOR ? 0 : io.slot - FRAG_RESULT_DATA0) + (io.is_second_source ? 1 : 0);
        }
    }
    for (const auto& [slot, ours] : built_in_varyings)
        if (slot == io.slot)
            return ours;
    return io.slot;
}

Value Importer::load_io(const IoSlot& io, const nir::Instr& model, Values sources) {
    if (shader_.stage() != Stage::Fragment || io.is_output ||
        (io.slot != VARYING_SLOT_POS && io.slot != VARYING_SLOT_PNTC))
        return b.copy(model, sources);
    const Value whole =
        io.slot == VARYING_SLOT_POS ? b.load_frag_coord() : b.vec({b.load_point_coord(), b.f32(0), b.f32(1)});
    return whole.channels(model.component(), model.components);
}

bool Importer::Walk::import_io(const nir_intrinsic_instr& intrinsic) {
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_load_input:
    case nir_intrinsic_load_per_vertex_input:
    case nir_intrinsic_load_interpolated_input:
    case nir_intrinsic_load_output:
    case nir_intrinsic_load_per_vertex_output:
        define(intrinsic.def, load_io(access_of(intrinsic), intrinsic.def.num_components, intrinsic.def.bit_size));
        return true;
    case nir_intrinsic_store_output:
    case nir_intrinsic_store_per_vertex_output:
        store_io(access_of(intrinsic), operand(intrinsic, 0), nir_intrinsic_write_mask(&intrinsic));
        return true;
    // load_interpolated_input looks at these for itself.
    case nir_intrinsic_load_barycentric_pixel:
    case nir_intrinsic_load_barycentric_centroid:
    case nir_intrinsic_load_barycentric_sample:
    case nir_intrinsic_load_barycentric_at_offset:
    case nir_intrinsic_load_barycentric_at_sample: return true;
    default: return false;
    }
}

Importer::Walk::IoAccess Importer::Walk::access_of(const nir_intrinsic_instr& intrinsic) {
    const nir_intrinsic_op op = intrinsic.intrinsic;
    const nir_io_semantics semantics = nir_intrinsic_io_semantics(&intrinsic);
    if (semantics.high_16bits)
        refuse("two 16-bit varyings in one component");
    const bool stores = !nir_intrinsic_infos[op].has_dest;
    IoAccess access;
    access.io = {stores || op == nir_intrinsic_load_output || op == nir_intrinsic_load_per_vertex_output,
                 semantics.location, unsigned(nir_intrinsic_base(&intrinsic)), semantics.dual_source_blend_index != 0};
    access.offset = operand(intrinsic, nir_get_io_offset_src_number(&intrinsic));
    access.extent = semantics.num_slots;
    // Mesa counts the slots of these arrays as if they began at component 0.
    const bool is_attribute = shader_.stage() == Stage::Vertex && !access.io.is_output;
    if (!is_attribute &&
        (semantics.location == VARYING_SLOT_CLIP_DIST0 || semantics.location == VARYING_SLOT_CULL_DIST0))
        access.extent = 2;
    access.component = nir_intrinsic_component(&intrinsic);
    if (const int vertex = nir_get_io_arrayed_index_src_number(&intrinsic); vertex >= 0)
        access.vertex = operand(intrinsic, vertex);
    access.type = base_type_of(stores ? nir_intrinsic_src_type(&intrinsic) : nir_intrinsic_dest_type(&intrinsic));
    access.is_relaxed = semantics.medium_precision;
    if (shader_.stage() != Stage::Fragment || access.io.is_output)
        return access;

    if (input_variables_.empty())
        input_variables_ = map_input_variables(source_);
    access.io.variable = input_variables_[4 * semantics.location + access.component];
    interpolate_as_declared(access);
    if (op == nir_intrinsic_load_interpolated_input) {
        const nir_intrinsic_instr* place = nir_src_as_intrinsic(intrinsic.src[0]);
        if (place == nullptr || !nir_intrinsic_has_interp_mode(place))
            refuse("barycentric coordinates that the shader computes");
        access.interpolation = interpolation_of(nir_intrinsic_interp_mode(place));
        access.op = Op::load_varying;
        interpolate_at(access, *place);
    }
    return access;
}

Importer::Walk::IoAccess Importer::Walk::access_of(const Pointer& pointer) {
    const nir_variable& variable = *pointer.variable;
    const bool is_output = variable.data.mode == nir_var_shader_out;
    const glsl_type* whole = pointer.vertex ? glsl_get_array_element(variable.type) : variable.type;
    IoAccess access;
    access.io = {is_output, unsigned(variable.data.location), variable.data.driver_location,
                 is_output && variable.data.index != 0, &variable};
    access.offset = pointer.index;
    access.extent = glsl_count_attribute_slots(whole, false);
    access.is_compact = variable.data.compact;
    access.component = variable.data.location_frac;
    access.vertex = pointer.vertex;
    access.type = base_type_of(nir_get_nir_type_for_glsl_type(pointer.type));
    access.is_relaxed = variable.data.precision >= GLSL_PRECISION_MEDIUM;
    if (shader_.stage() == Stage::Fragment && !is_output)
        interpolate_as_declared(access);
    return access;
}

// Once the variables are gone, only flat inputs are loaded without barycentric coordinates.
void Importer::Walk::interpolate_as_declared(IoAccess& access) const {
    const nir_variable* variable = access.io.variable;
    const bool is_flat = variable == nullptr || access.type != BaseType::Float;
    access.interpolation = is_flat ? Interpolation::Flat : interpolation_of(variable->data.interpolation);
    access.op = Op::load_varying;
    if (access.interpolation != Interpolation::Flat && (variable->data.sample || variable->data.centroid))
        access.op = variable->data.sample ? Op::load_varying_sample : Op::load_varying_centroid;
}

void Importer::Walk::interpolate_at(IoAccess& access, const nir_intrinsic_instr& place) {
    if (access.interpolation == Interpolation::Flat)
        return;
    const unsigned last_source = nir_intrinsic_infos[place.intrinsic].num_srcs - 1;
    switch (place.intrinsic) {
    case nir_intrinsic_load_barycentric_centroid:
    case nir_intrinsic_interp_deref_at_centroid: access.op = Op::load_varying_centroid; break;
    case nir_intrinsic_load_barycentric_sample: access.op = Op::load_varying_sample; break;
    case nir_intrinsic_load_barycentric_at_offset:
    case nir_intrinsic_interp_deref_at_offset:
        access.op = Op::load_varying_at_offset;
        access.at = resize(operand(place, last_source), BaseType::Float, 32);
        break;
    case nir_intrinsic_load_barycentric_at_sample:
    case nir_intrinsic_interp_deref_at_sample:
        access.op = Op::load_varying_at_sample;
        access.at = resize(operand(place, last_source), BaseType::Uint, 32);
        break;
    default: break;
    }
}

bool Importer::Walk::keeps_index(const IoAccess& access) const {
    return importer_.options().keeps_indexed_io && !access.is_compact && access.op == Op::nop;
}

Value Importer::Walk::load_io(const IoAccess& access, unsigned components, unsigned bit_size) {
    const unsigned words = bit_size == 64 ? 2 * components : components;
    const auto load_at = [&](unsigned offset, Value row) {
        const Scalars loaded = load_words(access, offset, row, words);
        return bit_size == 64 ? b.vec(reinterpret(loaded, 64)) : resize(b.vec(loaded), access.type, bit_size);
    };
    if (const std::optional<uint64_t> offset = shader_.constant(access.offset))
        return *offset < std::max(access.extent, 1U) ? load_at(unsigned(*offset), {}) : b.undef(components, bit_size);
    if (keeps_index(access))
        return load_at(0, access.offset);
    Value result = load_at(0, {});
    for (unsigned offset = 1; offset + (words - 1) / 4 < access.extent; ++offset) {
        const Value candidate = load_at(offset, {});
        result = b.bcsel(b.ieq(access.offset, b.u32(offset)), candidate, result);
    }
    return result;
}

void Importer::Walk::store_io(const IoAccess& access, Value value, unsigned write_mask) {
    Scalars words;
    write_mask &= low_mask(value.components());
    if (b.bit_size(value) == 64) {
        words.append(value);
        words = reinterpret(words, 32);
        for_each_bit(std::exchange(write_mask, 0), [&](unsigned i) { write_mask |= 3U << 2 * i; });
    } else {
        words.append(resize(value, access.type, 32));
    }
    if (const std::optional<uint64_t> offset = shader_.constant(access.offset)) {
        if (*offset < std::max(access.extent, 1U))
            store_words(access, unsigned(*offset), {}, words, write_mask);
        return;
    }
    if (keeps_index(access))
        return store_words(access, 0, access.offset, words, write_mask);
    for (unsigned offset = 0; offset + (words.size() - 1) / 4 < access.extent; ++offset) {
        b.begin_if(b.ieq(access.offset, b.u32(offset)));
        store_words(access, offset, {}, words, write_mask);
        b.end_if();
    }
}

// `row` is a further offset, known only at run time.
Scalars Importer::Walk::load_words(const IoAccess& access, unsigned offset, Value row, unsigned count) {
    Scalars words;
    for (unsigned word = access.component + offset * (access.is_compact ? 1 : 4); words.size() < count;) {
        const unsigned length = std::min(count - words.size(), 4 - word % 4);
        IoSlot io;
        nir::Instr model = describe_io(access, io, word, length, bool(row));
        model.components = uint8_t(length);
        model.bit_size = 32;
        std::array sources{access.vertex, row};
        if (access.op != Op::nop) {
            model.op = access.op;
            model.imm[2] = uint32_t(access.interpolation);
            sources[0] = access.at;
        } else if (io.is_output || row) {
            model.op = io.is_output ? Op::load_output : Op::load_indexed_input;
        } else {
            model.op = access.vertex ? Op::load_vertex_input : Op::load_input;
        }
        words.append(importer_.load_io(io, model, Values(sources).first(model.info().source_count)));
        word += length;
    }
    return words;
}

void Importer::Walk::store_words(const IoAccess& access, unsigned offset, Value row, Values words, unsigned mask) {
    const unsigned start = access.component + offset * (access.is_compact ? 1 : 4);
    for_each_run(mask, [&](unsigned first, unsigned count) {
        for (const unsigned end = first + count; first < end;) {
            const unsigned length = std::min(end - first, 4 - (start + first) % 4);
            IoSlot io;
            nir::Instr model = describe_io(access, io, start + first, length, bool(row));
            model.op = access.vertex || row ? Op::store_indexed_output : Op::store_output;
            const std::array sources{access.vertex, row, b.vec(words.subspan(first, length))};
            importer_.store_io(io, model, Values(sources).last(model.info().source_count));
            first += length;
        }
    });
}

// Declares `count` words, which start `word` words into the access's first location. Gives their slot, and an
// instruction with their location and component.
nir::Instr Importer::Walk::describe_io(const IoAccess& access, IoSlot& io, unsigned word, unsigned count,
                                       bool is_indexed) {
    const auto slot_at = [&](unsigned offset) {
        IoSlot moved = access.io;
        moved.slot += offset;
        moved.driver_location += offset;
        return moved;
    };
    io = slot_at(word / 4);
    const unsigned end = std::max(word / 4 + 1, is_indexed ? access.extent : 0);
    for (unsigned offset = word / 4; offset < end && b.reachable(); ++offset)
        declare_io(access, slot_at(offset), word % 4, count);
    nir::Instr model;
    model.imm[0] = importer_.location_of(io);
    model.imm[1] = word % 4;
    if (model.location() >= location::count)
        refuse("an input or output in slot {}", io.slot);
    return model;
}

// Neighbouring components of one kind share a row of the interface.
void Importer::Walk::declare_io(const IoAccess& access, const IoSlot& io, unsigned component, unsigned count) {
    const SamplePoint point = access.op == Op::load_varying_centroid ? SamplePoint::Centroid
                              : access.op == Op::load_varying_sample ? SamplePoint::Sample
                                                                     : SamplePoint::Center;
    const uint32_t location = importer_.location_of(io);
    std::vector<Varying>& rows = io.is_output ? shader_.interface.outputs : shader_.interface.inputs;
    for (Varying& row : rows) {
        const unsigned row_end = row.component + row.components;
        if (row.location != location || row.type != access.type || row.interpolation != access.interpolation ||
            row.sample_point != point || component > row_end || component + count < row.component)
            continue;
        row.component = uint8_t(std::min<unsigned>(row.component, component));
        row.components = uint8_t(std::max(row_end, component + count) - row.component);
        return;
    }
    const char* name = io.variable != nullptr && io.variable->name != nullptr ? io.variable->name : "";
    rows.push_back({name, location, uint8_t(component), uint8_t(count), access.type, access.interpolation, point,
                    access.is_relaxed});
}

} // namespace tepui::mesa
