// The execution modes of the graphics stages, and the instructions that only one of those stages has.
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

std::optional<Primitive> input_primitive(uint32_t mode) {
    switch (mode) {
    case SpvExecutionModeInputPoints: return Primitive::Points;
    case SpvExecutionModeInputLines: return Primitive::Lines;
    case SpvExecutionModeInputLinesAdjacency: return Primitive::LinesAdjacency;
    case SpvExecutionModeTriangles: return Primitive::Triangles;
    case SpvExecutionModeInputTrianglesAdjacency: return Primitive::TrianglesAdjacency;
    default: return std::nullopt;
    }
}

} // namespace

// The mode's number is word 2, and its operand word 3.
bool Reader::read_graphics_mode() {
    if (word(2) == SpvExecutionModeXfb) {
        captures_ = true;
        return true;
    }
    // Triangles and OutputVertices mean one thing in a tessellation stage and another in a geometry shader.
    return (is_tessellation(entry_.stage) && read_tessellation_mode()) || read_geometry_mode() || read_fragment_mode();
}

uint32_t Reader::bounded_mode_operand(const char* what, uint32_t limit) const {
    if (word(3) > limit)
        over_limit(what, word(3), limit);
    return word(3);
}

bool Reader::read_tessellation_mode() {
    TessellationInfo& info = interface_.tessellation;
    const auto state = [](auto& part, bool& is_stated, auto value) {
        part = value;
        is_stated = true;
    };
    switch (word(2)) {
    case SpvExecutionModeIsolines: state(info.mode.domain, info.has_domain, TessDomain::Isolines); break;
    case SpvExecutionModeTriangles: state(info.mode.domain, info.has_domain, TessDomain::Triangles); break;
    case SpvExecutionModeQuads: state(info.mode.domain, info.has_domain, TessDomain::Quads); break;
    case SpvExecutionModeSpacingEqual: state(info.mode.spacing, info.has_spacing, TessSpacing::Equal); break;
    case SpvExecutionModeSpacingFractionalOdd:
        state(info.mode.spacing, info.has_spacing, TessSpacing::FractionalOdd);
        break;
    case SpvExecutionModeSpacingFractionalEven:
        state(info.mode.spacing, info.has_spacing, TessSpacing::FractionalEven);
        break;
    case SpvExecutionModeVertexOrderCw: state(info.mode.clockwise, info.has_order, true); break;
    case SpvExecutionModeVertexOrderCcw: state(info.mode.clockwise, info.has_order, false); break;
    case SpvExecutionModePointMode: info.mode.point_mode = true; break;
    case SpvExecutionModeOutputVertices:
        info.output_vertices = bounded_mode_operand("the number of vertices in a patch", max_patch_vertices);
        break;
    default: return false;
    }
    return true;
}

bool Reader::read_geometry_mode() {
    GeometryInfo& geometry = interface_.geometry;
    if (const std::optional<Primitive> primitive = input_primitive(word(2))) {
        geometry.input = *primitive;
        return true;
    }
    switch (word(2)) {
    case SpvExecutionModeInvocations:
        geometry.invocations = std::max(bounded_mode_operand("the invocation count", 128), 1U);
        break;
    case SpvExecutionModeOutputVertices: geometry.max_vertices = bounded_mode_operand("max_vertices", 1024); break;
    case SpvExecutionModeOutputPoints: geometry.output = Primitive::Points; break;
    case SpvExecutionModeOutputLineStrip: geometry.output = Primitive::Lines; break;
    case SpvExecutionModeOutputTriangleStrip: geometry.output = Primitive::Triangles; break;
    default: return false;
    }
    return true;
}

bool Reader::read_fragment_mode() {
    FragmentInfo& fragment = interface_.fragment;
    switch (word(2)) {
    case SpvExecutionModeOriginLowerLeft: fragment.origin_upper_left = false; break;
    case SpvExecutionModePixelCenterInteger: fragment.pixel_center_integer = true; break;
    case SpvExecutionModeEarlyFragmentTests: fragment.early_fragment_tests = true; break;
    case SpvExecutionModePostDepthCoverage: fragment.post_depth_coverage = fragment.early_fragment_tests = true; break;
    case SpvExecutionModeEarlyAndLateFragmentTestsAMD:
        need(ShaderFeature::EarlyAndLateTests);
        fragment.early_and_late_tests = true;
        break;
    case SpvExecutionModeDepthGreater: fragment.depth_layout = DepthLayout::Greater; break;
    case SpvExecutionModeDepthLess: fragment.depth_layout = DepthLayout::Less; break;
    case SpvExecutionModeDepthUnchanged: fragment.depth_layout = DepthLayout::Unchanged; break;
    // Keeping the order of the primitives is always allowed.
    case SpvExecutionModePixelInterlockOrderedEXT:
    case SpvExecutionModePixelInterlockUnorderedEXT: fragment.interlock = Interlock::Pixel; break;
    case SpvExecutionModeSampleInterlockOrderedEXT:
    case SpvExecutionModeSampleInterlockUnorderedEXT: fragment.interlock = Interlock::Sample; break;
    // These are the default, or promises that only let hardware test earlier.
    case SpvExecutionModeOriginUpperLeft:
    case SpvExecutionModeDepthReplacing:
    case SpvExecutionModeStencilRefReplacingEXT:
    case SpvExecutionModeStencilRefUnchangedFrontAMD:
    case SpvExecutionModeStencilRefGreaterFrontAMD:
    case SpvExecutionModeStencilRefLessFrontAMD:
    case SpvExecutionModeStencilRefUnchangedBackAMD:
    case SpvExecutionModeStencilRefGreaterBackAMD:
    case SpvExecutionModeStencilRefLessBackAMD: break;
    default: return false;
    }
    return true;
}

bool Reader::read_stage_instruction() {
    switch (opcode()) {
    case SpvOpEmitVertex:
    case SpvOpEmitStreamVertex: {
        const uint32_t stream = stream_operand(opcode() == SpvOpEmitStreamVertex);
        interface_.geometry.streams |= 1U << stream;
        store_outputs(stream);
        b.emit_vertex(stream);
        break;
    }
    case SpvOpEndPrimitive:
    case SpvOpEndStreamPrimitive: b.end_primitive(stream_operand(opcode() == SpvOpEndStreamPrimitive)); break;
    case SpvOpBeginInvocationInterlockEXT:
    case SpvOpEndInvocationInterlockEXT:
        require_stage(Stage::Fragment);
        require(interface_.fragment.interlock != Interlock::None, "the shader states no interlock mode");
        b.intrinsic(opcode() == SpvOpBeginInvocationInterlockEXT ? Op::begin_interlock : Op::end_interlock, 0, 0, {});
        break;
    default: return false;
    }
    return true;
}

uint32_t Reader::stream_operand(bool is_stated) {
    require_stage(Stage::Geometry);
    const uint64_t stream = is_stated ? constant_at(1) : 0;
    if (stream >= max_streams)
        over_limit("a stream's number", stream, max_streams - 1);
    if (stream != 0)
        need(ShaderFeature::GeometryStreams);
    return uint32_t(stream);
}

} // namespace tepui::spirv
