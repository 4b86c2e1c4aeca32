// System values, and those that follow from them.
#include "compiler/spirv/names.h"
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

constexpr unsigned stage_bit(Stage stage) {
    return 1U << unsigned(stage);
}

constexpr unsigned any_stage = ~0U;

struct SystemValue {
    uint32_t built_in;
    Op op;
    uint8_t components;
    unsigned stages;
};

constexpr SystemValue system_values[] = {
    {SpvBuiltInVertexId, Op::load_vertex_id, 1, stage_bit(Stage::Vertex)},
    {SpvBuiltInVertexIndex, Op::load_vertex_id, 1, stage_bit(Stage::Vertex)},
    {SpvBuiltInInstanceIndex, Op::load_instance_id, 1, stage_bit(Stage::Vertex)},
    {SpvBuiltInBaseVertex, Op::load_base_vertex, 1, stage_bit(Stage::Vertex)},
    {SpvBuiltInBaseInstance, Op::load_base_instance, 1, stage_bit(Stage::Vertex)},
    {SpvBuiltInDrawIndex, Op::load_draw_id, 1, stage_bit(Stage::Vertex)},
    {SpvBuiltInPrimitiveId, Op::load_primitive_id, 1,
     stage_bit(Stage::TessControl) | stage_bit(Stage::TessEvaluation) | stage_bit(Stage::Geometry)},
    {SpvBuiltInInvocationId, Op::load_invocation_id, 1, stage_bit(Stage::TessControl) | stage_bit(Stage::Geometry)},
    {SpvBuiltInFragCoord, Op::load_frag_coord, 4, stage_bit(Stage::Fragment)},
    {SpvBuiltInPointCoord, Op::load_point_coord, 2, stage_bit(Stage::Fragment)},
    {SpvBuiltInSampleId, Op::load_sample_id, 1, stage_bit(Stage::Fragment)},
    {SpvBuiltInSamplePosition, Op::load_sample_pos, 2, stage_bit(Stage::Fragment)},
    {SpvBuiltInSampleMask, Op::load_sample_mask_in, 1, stage_bit(Stage::Fragment)},
    {SpvBuiltInShadingRateKHR, Op::load_shading_rate, 1, stage_bit(Stage::Fragment)},
    {SpvBuiltInWorkgroupId, Op::load_workgroup_id, 3, stage_bit(Stage::Compute)},
    {SpvBuiltInNumWorkgroups, Op::load_num_workgroups, 3, stage_bit(Stage::Compute)},
    {SpvBuiltInSubgroupId, Op::load_subgroup_id, 1, stage_bit(Stage::Compute)},
    {SpvBuiltInNumSubgroups, Op::load_num_subgroups, 1, stage_bit(Stage::Compute)},
    {SpvBuiltInSubgroupSize, Op::load_subgroup_size, 1, any_stage},
    {SpvBuiltInSubgroupLocalInvocationId, Op::load_subgroup_invocation, 1, any_stage},
};

// SPV_KHR_fragment_shader_barycentric gives three weights, at the point that the variable's qualifiers name. AMD's
// older extension gives those of the second and third vertex, and has a built-in for each point.
struct BarycentricValue {
    uint32_t built_in;
    Interpolation interpolation;
    std::optional<SamplePoint> amd_point;
};

constexpr BarycentricValue barycentric_values[] = {
    {SpvBuiltInBaryCoordKHR, Interpolation::Smooth},
    {SpvBuiltInBaryCoordNoPerspKHR, Interpolation::NoPerspective},
    {SpvBuiltInBaryCoordSmoothAMD, Interpolation::Smooth, SamplePoint::Center},
    {SpvBuiltInBaryCoordSmoothCentroidAMD, Interpolation::Smooth, SamplePoint::Centroid},
    {SpvBuiltInBaryCoordSmoothSampleAMD, Interpolation::Smooth, SamplePoint::Sample},
    {SpvBuiltInBaryCoordNoPerspAMD, Interpolation::NoPerspective, SamplePoint::Center},
    {SpvBuiltInBaryCoordNoPerspCentroidAMD, Interpolation::NoPerspective, SamplePoint::Centroid},
    {SpvBuiltInBaryCoordNoPerspSampleAMD, Interpolation::NoPerspective, SamplePoint::Sample},
    {SpvBuiltInBaryCoordPullModelAMD, Interpolation::Smooth, SamplePoint::Center},
};

Value remaining_weight(nir::Builder& b, Value weights) {
    const Value rest = b.fsub(b.f32(1), weights.channel(0));
    return b.fsub(rest, weights.channel(1));
}

} // namespace

// Absent if the part is some other built-in.
Value Reader::load_barycentrics(const IoPart& part, const IoAccess& access) {
    const auto* kind = std::ranges::find(barycentric_values, part.built_in, &BarycentricValue::built_in);
    if (kind == std::end(barycentric_values))
        return {};
    require_stage(Stage::Fragment);
    need(ShaderFeature::Barycentrics);
    const SamplePoint point = access.interpolate == Op::load_varying_centroid
                                  ? SamplePoint::Centroid
                                  : kind->amd_point.value_or(part.sample_point);
    if (point == SamplePoint::Sample)
        shade_samples();
    const Value weights = b.load_barycentrics(access.interpolate == Op::load_varying_at_offset ? access.at : Value(),
                                              access.interpolate == Op::load_varying_at_sample ? access.at : Value(),
                                              uint32_t(point), kind->interpolation);
    if (part.built_in == SpvBuiltInBaryCoordPullModelAMD) {
        const Value inverse_w = b.load_frag_coord().channel(3);
        return b.vec({b.fmul(weights, inverse_w), inverse_w});
    }
    return kind->amd_point ? weights : b.vec({remaining_weight(b, weights), weights});
}

Value Reader::load_graphics_built_in(uint32_t built_in) {
    const auto state = [&](PipelineState which) { return b.load_pipeline_state(uint32_t(which)); };
    switch (built_in) {
    // OpenGL's gl_InstanceID counts from zero, and Vulkan's index from the base instance.
    case SpvBuiltInInstanceId: require_stage(Stage::Vertex); return b.load_instance_id(1);
    case SpvBuiltInViewIndex: return state(PipelineState::ViewIndex);
    case SpvBuiltInPatchVertices:
        require(is_tessellation(entry_.stage), "only the tessellation stages have a patch");
        return state(PipelineState::PatchVertices);
    case SpvBuiltInTessCoord: {
        require_stage(Stage::TessEvaluation);
        // The domain may be stated in the other stage.
        const Value point = b.load_tess_coord(), third = remaining_weight(b, point);
        const Value domain = state(PipelineState::DomainIsTriangles), has_third = b.ine(domain, b.u32(0));
        return b.vec({point, b.bcsel(has_third, third, b.f32(0))});
    }
    case SpvBuiltInFrontFacing: require_stage(Stage::Fragment); return b.load_front_facing();
    case SpvBuiltInHelperInvocation: require_stage(Stage::Fragment); return b.is_helper();
    case SpvBuiltInFullyCoveredEXT: require_stage(Stage::Fragment); return b.load_fully_covered();
    // No key has a fragment density map, so a fragment is one pixel.
    case SpvBuiltInFragSizeEXT: require_stage(Stage::Fragment); return b.u32(1).splat(2);
    case SpvBuiltInFragInvocationCountEXT: require_stage(Stage::Fragment); return b.u32(1);
    default: unsupported("built-in {} is not supported here", name_of(NameKind::BuiltIn, built_in));
    }
}

Value Reader::load_built_in(uint32_t built_in) {
    if (built_in == SpvBuiltInSampleId || built_in == SpvBuiltInSamplePosition)
        shade_samples();
    if (built_in == SpvBuiltInBaseVertex || built_in == SpvBuiltInBaseInstance || built_in == SpvBuiltInDrawIndex)
        need(ShaderFeature::DrawParameters);
    for (const SystemValue& value : system_values) {
        if (value.built_in != built_in)
            continue;
        if ((value.stages & stage_bit(entry_.stage)) == 0)
            invalid("a {} shader has no built-in {}", stage_name(entry_.stage), name_of(NameKind::BuiltIn, built_in));
        return b.intrinsic(value.op, value.components, 32, {});
    }
    const std::array<uint32_t, 3>& size = interface_.workgroup_size;
    auto workgroup_size = [&] { return b.vec({b.u32(size[0]), b.u32(size[1]), b.u32(size[2])}); };
    auto lanes_before = [&](uint32_t more) {
        return lanes_below(b, b.iadd(b.load_subgroup_invocation(), b.u32(more)));
    };
    auto lanes_from = [&](uint32_t more) {
        const Value before = lanes_before(more);
        return b.ixor(lanes_below(b, b.load_subgroup_size()), before);
    };
    switch (built_in) {
    case SpvBuiltInWorkgroupSize: return workgroup_size();
    case SpvBuiltInLocalInvocationIndex: return local_invocation_index();
    case SpvBuiltInLocalInvocationId: return local_invocation_id();
    case SpvBuiltInGlobalInvocationId: {
        const Value local = local_invocation_id(), group = b.load_workgroup_id();
        return b.iadd(b.imul(group, workgroup_size()), local);
    }
    case SpvBuiltInDeviceIndex: return b.u32(0);
    case SpvBuiltInSubgroupLtMask: return lanes_before(0);
    case SpvBuiltInSubgroupLeMask: return lanes_before(1);
    case SpvBuiltInSubgroupGeMask: return lanes_from(0);
    case SpvBuiltInSubgroupGtMask: return lanes_from(1);
    case SpvBuiltInSubgroupEqMask: {
        const Value before = lanes_before(0);
        return b.ixor(lanes_before(1), before);
    }
    default: return load_graphics_built_in(built_in);
    }
}

} // namespace tepui::spirv
