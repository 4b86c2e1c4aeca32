// Selects reads of inputs, system values and constants, and writes of outputs. A register is declared when it is first
// named, so inputs and outputs are numbered in order of use, and the stages meet by their semantics. The shader's
// properties are made here too. A driver that has numbered the registers itself gets neither declarations nor
// properties.
#include <algorithm>

#include "gallium/auxiliary/ntt/selector.h"
#include "util/text.h"

namespace tepui::ntt {
namespace {

// declare() knows a register by a key. That is its location, or for a built-in without one a number past them all.
constexpr uint32_t key_of_op(nir::Op op) {
    return location::count + uint32_t(op);
}

const char* system_value_name(nir::Op op) {
    using enum nir::Op;
    switch (op) {
    case load_vertex_id: return "VERTEXID";
    case load_instance_id: return "INSTANCEID";
    case load_base_vertex: return "BASEVERTEX";
    case load_base_instance: return "BASEINSTANCE";
    case load_draw_id: return "DRAWID";
    case load_invocation_id: return "INVOCATIONID";
    case load_sample_id: return "SAMPLEID";
    case load_sample_mask_in: return "SAMPLEMASK";
    case load_local_invocation_id: return "THREAD_ID";
    case load_workgroup_id: return "BLOCK_ID";
    case load_num_workgroups: return "GRID_SIZE";
    case is_helper: return "HELPER_INVOCATION";
    default: return nullptr;
    }
}

std::string semantic_of_location(uint32_t place, const char* generic) {
    switch (place) {
    case location::position:
    case location::depth: return "POSITION";
    case location::point_size: return "PSIZE";
    case location::clip_distance: return "CLIPDIST[0]";
    case location::clip_distance + 1: return "CLIPDIST[1]";
    case location::layer: return "LAYER";
    case location::viewport_index: return "VIEWPORT_INDEX";
    case location::primitive_id: return "PRIM_ID";
    case location::clip_vertex: return "CLIPVERTEX";
    case location::sample_mask: return "SAMPLEMASK";
    default: return fmt::format("{}[{}]", generic, place);
    }
}

uint32_t distances_written(const Interface& interface, uint32_t first_location) {
    uint32_t count = 0;
    for (const Varying& output : interface.outputs)
        if (output.location - first_location < 2)
            count = std::max(count, (output.location - first_location) * 4 + output.component + output.components);
    return count;
}

bool is_centroid(const Interface& interface, uint32_t place) {
    return std::any_of(interface.inputs.begin(), interface.inputs.end(), [&](const Varying& input) {
        return input.location == place && input.sample_point == SamplePoint::Centroid;
    });
}

} // namespace

// The register with this key, which is declared with `words` the first time.
tgsi::Register Selector::declare(tgsi::File file, std::vector<std::string> words, uint32_t key) {
    if (bindings_.by_driver) {
        file_sizes_[unsigned(file)] = std::max(file_sizes_[unsigned(file)], key + 1);
        return tgsi::direct_register(file, key);
    }
    const auto [entry, fresh] = declared_.try_emplace({file, key}, file_sizes_[unsigned(file)]);
    if (fresh) {
        program_.declarations.push_back(
            {.file = file, .first = entry->second, .last = entry->second, .words = std::move(words)});
        ++file_sizes_[unsigned(file)];
    }
    return tgsi::direct_register(file, entry->second);
}

std::string Selector::semantic(uint32_t place) const {
    const auto special = semantics_.find(place);
    return special != semantics_.end() ? special->second : semantic_of_location(place, "GENERIC");
}

tgsi::Register Selector::input_register(const nir::Instr& instr) {
    using enum nir::Op;
    constexpr tgsi::File input = tgsi::File::Input;
    switch (instr.op) {
    case load_frag_coord: return declare(input, {"POSITION", "LINEAR"}, key_of_op(instr.op));
    case load_point_coord: return declare(input, {"PCOORD", "LINEAR"}, key_of_op(instr.op));
    case load_front_facing: return declare(input, {"FACE", "CONSTANT"}, key_of_op(instr.op));
    case load_primitive_id:
        if (shader_.stage() == Stage::Fragment)
            return declare(input, {"PRIM_ID", "CONSTANT"}, location::primitive_id);
        // As in Mesa, a geometry shader has it as an input too: virglrenderer takes the system value for the output.
        return {input, true, 0, declare(input, {"PRIM_ID"}, location::primitive_id).index};
    default: break;
    }
    const uint32_t place = instr.location();
    if (bindings_.by_driver)
        return tgsi::direct_register(input, place);
    if (const auto known = declared_.find({input, place}); known != declared_.end())
        return tgsi::direct_register(input, known->second);
    if (instr.op == load_input) {
        bindings_.launch.attributes.push_back(place);
        return declare(input, {}, place);
    }
    std::vector<std::string> words{semantic(place)};
    if (instr.op != load_vertex_input)
        words.emplace_back(std::array{"PERSPECTIVE", "CONSTANT", "LINEAR"}[unsigned(instr.interpolation())]);
    if (instr.op != load_vertex_input && is_centroid(shader_.interface, place))
        words.emplace_back("CENTROID");
    return declare(input, words, place);
}

// The register that a load names. If its index is indirect, the user loads ADDR[0] with the offset source.
tgsi::Register Selector::load_register(const nir::Instr& instr) {
    using enum nir::Op;
    if (instr.op == load_uniform || instr.op == load_ubo) {
        const Value slots = shader_.source(instr, instr.info().offset_source);
        tgsi::Register reg{tgsi::File::Constant, true, 0, {int32_t(instr.slot()), int8_t(slots ? 0 : -1)}};
        if (instr.op == load_ubo)
            reg.dimension = indexed(first_slot(instr), shader_.source(instr, 0), 1);
        return reg;
    }
    const char* name = system_value_name(instr.op);
    if (name != nullptr)
        return declare(tgsi::File::SystemValue, {name}, key_of_op(instr.op));
    if (instr.op == load_vector_argument && bindings_.by_driver)
        return tgsi::direct_register(tgsi::File::SystemValue, instr.argument());
    const tgsi::Register reg = input_register(instr);
    return instr.op == load_vertex_input || instr.op == load_indexed_input ? tgsi::Register(indexed_varying(reg, instr))
                                                                           : reg;
}

tgsi::Register Selector::output_register(uint32_t place) {
    const std::string name =
        shader_.stage() == Stage::Fragment ? semantic_of_location(place, "COLOR") : semantic(place);
    tgsi::Register reg = declare(tgsi::File::Output, {name}, place);
    reg.addressable = addressable_outputs_;
    return reg;
}

// The input or output that the access's vertex and row pick, from `first` on.
Selector::Operand Selector::indexed_varying(tgsi::Register first, const nir::Instr& access) {
    constexpr uint32_t most_patch_vertices = 32;
    Operand varying = operand_of(first);
    if (const Value vertex = shader_.source(access, 0)) {
        varying.has_dimension = true;
        varying.dimension = indexed(0, vertex, 1);
        // An unrolled loop may name a vertex that the primitive lacks. Its value is undefined, but the text must be
        // valid.
        const uint32_t vertices =
            shader_.stage() == Stage::Geometry ? vertex_count(shader_.interface.geometry.input) : most_patch_vertices;
        varying.dimension.base = int32_t(std::min(uint32_t(varying.dimension.base), vertices - 1));
    }
    const Value row = access.source_count > 1 ? shader_.source(access, 1) : Value();
    varying.index = indexed(first.index.base, row, 0);
    varying.address = varying.index.indirect() ? row : Value();
    return varying;
}

// softpipe ignores the input's swizzle, and virglrenderer the holes in the write mask, so there are neither.
void Selector::select_interpolation(nir::InstrId index, Opcode opcode, const Operand& where) {
    tgsi::Destination to = result(index, true);
    to.mask = low_mask(std::bit_width(to.mask));
    emit(opcode, to, {operand_of(input_register(shader_[index])), where});
}

void Selector::select_load(nir::InstrId index) {
    using enum nir::Op;
    const nir::Instr& instr = shader_[index];
    switch (instr.op) {
    case load_varying_centroid:
        if (!is_centroid(shader_.interface, instr.location()))
            select_interpolation(index, Opcode::INTERP_CENTROID);
        return;
    case load_varying_at_offset:
        return select_interpolation(index, Opcode::INTERP_OFFSET, operand(shader_.source(instr, 0), 3));
    case load_varying_at_sample:
        return select_interpolation(index, Opcode::INTERP_SAMPLE,
                                    scalar_operand(shader_.source(instr, 0), tgsi::Type::Uint));
    case load_output: {
        const Operand output = indexed_varying(output_register(instr.location()), instr);
        emit(shader_.stage() == Stage::Fragment ? Opcode::FBFETCH : Opcode::MOV, result(index, true), {output});
        return;
    }
    case load_vertex_input:
    case load_indexed_input:
        if (!is_direct_load(shader_, instr)) {
            const Operand input = indexed_varying(input_register(instr), instr);
            emit(Opcode::MOV, result(index), {input});
        }
        return;
    case load_vector_argument:
        // virglrenderer converts a system value to the operand's type only for some opcodes.
        if (limits_.becomes_glsl) {
            const Operand argument = operand_of(load_register(instr));
            emit(Opcode::MOV, result(index), {argument});
        }
        return;
    case load_front_facing: {
        // A back face is -1 in softpipe, and 0 on r500.
        const Operand face = operand_of(input_register(instr));
        const tgsi::Destination to = result(index);
        if (integers_)
            emit(Opcode::FSLT, to, {immediate(0), face});
        else
            emit(Opcode::CMP, to, {negated(face), immediate(as_bits(1)), immediate(0)});
        return;
    }
    case is_helper:
        if (shader_.ops.has(demote_if) || bindings_.by_driver)
            emit(Opcode::READ_HELPER, result(index));
        return;
    case load_uniform:
    case load_ubo: break;
    default:
        if (!is_direct_load(shader_, instr))
            refuse(instr.info().name);
    }
    if (is_direct_load(shader_, instr))
        return;
    // A constant at a computed index is read in place too, unless the index is itself such a load.
    const Value slots = shader_.source(instr, instr.info().offset_source);
    const bool fixed_buffer =
        instr.op == load_uniform || !shader_.source(instr, 0) || shader_.constant(shader_.source(instr, 0));
    if (slots && fixed_buffer && uses_[index] <= 2 && !locate(slots).address)
        return;
    Operand from = operand_of(load_register(instr));
    from.address = slots;
    emit(Opcode::MOV, result(index), {from});
}

// For `output = vec4(x)` where x has no other use: x's own instruction computes it in all those channels. The copy then
// needs no swizzle, and can be coalesced away.
void Selector::widen_result(Scalars& scalars, uint8_t mask) {
    const nir::InstrId origin = scalars[std::countr_zero(mask)].origin;
    if (uses_[origin] != 1 || scalar_writer_[origin] == 0)
        return;
    tgsi::Instruction& writer = program_.instructions[scalar_writer_[origin] - 1];
    writer.destination.mask = mask;
    if (writer.is_channelwise())
        for (tgsi::Source& source : writer.sources)
            source.swizzle.fill(source.swizzle[0]);
    for_each_bit(mask, [&](unsigned i) { scalars[i].swizzle.fill(i); });
}

// TGSI keeps the cull distances behind the clip distances in one array, so a store may cross into the next register. It
// takes the depth from z.
void Selector::select_store_output(const nir::Instr& instr) {
    const Value value = shader_.source(instr, 0);
    const bool cull = instr.location() - location::cull_distance < 2;
    uint32_t word = instr.location() * 4 + (instr.location() == location::depth ? 2 : instr.component());
    if (cull)
        word += distances_[0] - 4 * (location::cull_distance - location::clip_distance);
    for (unsigned i = 0; i < value.components();) {
        const uint32_t place = word / 4;
        tgsi::Destination to{output_register(place)};
        Scalars scalars;
        for (; i < value.components() && word / 4 == place; ++i, ++word) {
            scalars[word % 4] = locate(value.channel(i));
            to.mask |= 1U << word % 4;
        }
        const nir::InstrId origin = scalars[std::countr_zero(to.mask)].origin;
        if (value == Value(origin).splat(value.components()) && value.components() == unsigned(std::popcount(to.mask)))
            widen_result(scalars, to.mask);
        write_output(operand_of(to), to.mask, scalars);
    }
}

void Selector::select_store_indexed_output(const nir::Instr& instr) {
    const Value value = shader_.source(instr, 2);
    Scalars scalars;
    for (unsigned i = 0; i < value.components(); ++i)
        scalars[instr.component() + i] = locate(value.channel(i));
    write_output(indexed_varying(output_register(instr.location()), instr),
                 low_mask(value.components()) << instr.component(), scalars);
}

// virglrenderer converts a value to an output's type only in a MOV, and takes some outputs only whole.
void Selector::write_output(const Operand& output, uint8_t mask, const Scalars& scalars) {
    if (limits_.becomes_glsl)
        emit(Opcode::MOV, {output, mask}, {gather(scalars, mask, tgsi::Type::Uint)}, output.address);
    else
        copy({output, mask}, scalars, output.address);
}

void Selector::add_properties() {
    constexpr const char* inputs[] = {"POINTS", "LINES", "LINES_ADJACENCY", "TRIANGLES", "TRIANGLES_ADJACENCY"};
    constexpr const char* outputs[] = {"POINTS", "LINE_STRIP", "LINE_STRIP", "TRIANGLE_STRIP", "TRIANGLE_STRIP"};
    const Interface& interface = shader_.interface;
    const auto add = [&](const char* name, const auto& value) {
        program_.properties.push_back({name, fmt::format("{}", value)});
    };
    if (interface.stage == Stage::Geometry) {
        add("GS_INPUT_PRIMITIVE", inputs[unsigned(interface.geometry.input)]);
        add("GS_OUTPUT_PRIMITIVE", outputs[unsigned(interface.geometry.output)]);
        add("GS_MAX_OUTPUT_VERTICES", interface.geometry.max_vertices);
        add("GS_INVOCATIONS", interface.geometry.invocations);
    }
    if (shader_.ops.has(nir::Op::load_frag_coord)) {
        const FragmentInfo numbering = limits_.interpolators ? FragmentInfo() : interface.fragment;
        add("FS_COORD_ORIGIN", numbering.origin_upper_left ? "UPPER_LEFT" : "LOWER_LEFT");
        add("FS_COORD_PIXEL_CENTER", numbering.pixel_center_integer ? "INTEGER" : "HALF_INTEGER");
    }
    if (interface.stage == Stage::Fragment && interface.fragment.early_fragment_tests)
        add("FS_EARLY_DEPTH_STENCIL", "1");
    for (unsigned axis = 0; axis < 3 && interface.stage == Stage::Compute; ++axis)
        add(std::array{"CS_FIXED_BLOCK_WIDTH", "CS_FIXED_BLOCK_HEIGHT", "CS_FIXED_BLOCK_DEPTH"}[axis],
            interface.workgroup_size[axis]);
    distances_ = {distances_written(interface, location::clip_distance),
                  distances_written(interface, location::cull_distance)};
    if (distances_[0] + distances_[1] > 8)
        refuse("more than 8 clip and cull distances");
    for (unsigned kind = 0; kind < 2; ++kind)
        if (distances_[kind] != 0)
            add(kind == 0 ? "NUM_CLIPDIST_ENABLED" : "NUM_CULLDIST_ENABLED", distances_[kind]);
}

// The default constant buffer, as far as it can be read, and the address registers.
void Selector::declare_files() {
    const uint32_t all_slots = bindings_.indexable_constants;
    uint32_t slots = 0;
    for (const tgsi::Instruction& instruction : program_.instructions)
        for (const tgsi::Source& source : instruction.sources)
            if (source.file == tgsi::File::Constant && source.dimension == tgsi::Index{})
                slots = std::max(slots, source.index.indirect() ? std::max(all_slots, 1U) : source.index.base + 1);
    if (slots != 0)
        program_.declarations.push_back({tgsi::File::Constant, 0, slots - 1});
    if (const uint32_t addresses = file_sizes_[unsigned(tgsi::File::Address)])
        program_.declarations.push_back({tgsi::File::Address, 0, addresses - 1});
}

} // namespace tepui::ntt
