// Declares the registers that selection names, and the shader's properties.
//
// A register is declared when it is first named, so inputs and outputs are numbered in order of use, and the stages
// meet by their semantics. The tessellation stages index theirs, so those are declared beforehand, in order of
// location. A driver that has numbered the registers itself gets neither declarations nor properties.
#include <algorithm>
#include <set>

#include "gallium/auxiliary/ntt/selector.h"
#include "util/text.h"

namespace tepui::ntt {
namespace {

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
    case location::stencil: return "STENCIL";
    case location::tess_level_outer: return "TESSOUTER";
    case location::tess_level_inner: return "TESSINNER";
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

std::string Selector::semantic(uint32_t place, tgsi::File file) const {
    const Stage stage = shader_.stage();
    const bool is_output = file == tgsi::File::Output;
    // The special semantics are those of varyings, and a colour target may have the number of one.
    if (is_output && stage == Stage::Fragment)
        return semantic_of_location(place, "COLOR");
    if (const auto special = semantics_.find(place); special != semantics_.end())
        return special->second;
    const bool has_patches = stage == (is_output ? Stage::TessControl : Stage::TessEvaluation);
    if (has_patches && place >= location::first_patch && place < location::first_builtin)
        return fmt::format("PATCH[{}]", place - location::first_patch);
    return semantic_of_location(place, "GENERIC");
}

// Where in the pixel a fragment shader's input is declared to be interpolated. If the varyings that share its location
// disagree, that is the centre, and the others take an INTERP instruction.
SamplePoint Selector::declared_point(uint32_t place) const {
    std::optional<SamplePoint> point;
    for (const Varying& input : shader_.interface.inputs)
        if (input.location == place)
            point = !point || point == input.sample_point ? input.sample_point : SamplePoint::Center;
    return point.value_or(SamplePoint::Center);
}

// Each channel of a geometry shader's output belongs to a stream.
tgsi::Register Selector::output_register(uint32_t place) {
    std::vector<std::string> words{semantic(place, tgsi::File::Output)};
    std::array<unsigned, 4> streams{};
    if (shader_.interface.geometry.streams > 1)
        for (const Varying& output : shader_.interface.outputs)
            if (output.location == place)
                std::fill_n(streams.begin() + output.component, output.components, output.stream);
    if (streams != std::array<unsigned, 4>{})
        words.push_back(fmt::format("STREAM({}, {}, {}, {})", streams[0], streams[1], streams[2], streams[3]));
    tgsi::Register reg = declare(tgsi::File::Output, std::move(words), place);
    reg.addressable = addressable_outputs_;
    return reg;
}

// Every location that an index can reach has a row in the interface, so its register follows that of the one before.
void Selector::declare_patch_varyings() {
    const auto locations = [](const std::vector<Varying>& rows) {
        std::set<uint32_t> places;
        for (const Varying& row : rows)
            places.insert(row.location);
        return places;
    };
    for (const uint32_t place : locations(shader_.interface.inputs))
        declare(tgsi::File::Input, {semantic(place, tgsi::File::Input)}, place);
    if (shader_.stage() == Stage::TessControl)
        for (const uint32_t place : locations(shader_.interface.outputs))
            output_register(place);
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
    if (interface.stage == Stage::TessControl)
        add("TCS_VERTICES_OUT", interface.tessellation.output_vertices);
    if (interface.stage == Stage::TessEvaluation) {
        // Gallium's numbers for lines, triangles and quads, and for equal, odd and even spacing.
        const TessMode& mode = interface.tessellation.mode;
        add("TES_PRIM_MODE", std::array{1, 4, 7}[unsigned(mode.domain)]);
        add("TES_SPACING", std::array{2, 0, 1}[unsigned(mode.spacing)]);
        add("TES_VERTEX_ORDER_CW", int{mode.clockwise});
        add("TES_POINT_MODE", int{mode.point_mode});
    }
    if (shader_.ops.has(nir::Op::load_frag_coord)) {
        const FragmentInfo numbering = limits_.interpolators ? FragmentInfo() : interface.fragment;
        add("FS_COORD_ORIGIN", numbering.origin_upper_left ? "UPPER_LEFT" : "LOWER_LEFT");
        add("FS_COORD_PIXEL_CENTER", numbering.pixel_center_integer ? "INTEGER" : "HALF_INTEGER");
    }
    if (interface.stage == Stage::Fragment && interface.fragment.early_fragment_tests)
        add("FS_EARLY_DEPTH_STENCIL", "1");
    if (interface.stage == Stage::Fragment && interface.fragment.post_depth_coverage)
        add("FS_POST_DEPTH_COVERAGE", "1");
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
