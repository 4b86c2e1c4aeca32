// System values, and those that follow from them.
#include "compiler/spirv/names.h"
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

struct SystemValue {
    uint32_t built_in;
    Op op;
    uint8_t components;
    std::optional<Stage> stage;
};

constexpr SystemValue system_values[] = {
    {SpvBuiltInVertexId, Op::load_vertex_id, 1, Stage::Vertex},
    {SpvBuiltInVertexIndex, Op::load_vertex_id, 1, Stage::Vertex},
    {SpvBuiltInInstanceIndex, Op::load_instance_id, 1, Stage::Vertex},
    {SpvBuiltInBaseVertex, Op::load_base_vertex, 1, Stage::Vertex},
    {SpvBuiltInBaseInstance, Op::load_base_instance, 1, Stage::Vertex},
    {SpvBuiltInDrawIndex, Op::load_draw_id, 1, Stage::Vertex},
    {SpvBuiltInPrimitiveId, Op::load_primitive_id, 1, Stage::Geometry},
    {SpvBuiltInInvocationId, Op::load_invocation_id, 1, Stage::Geometry},
    {SpvBuiltInFragCoord, Op::load_frag_coord, 4, Stage::Fragment},
    {SpvBuiltInPointCoord, Op::load_point_coord, 2, Stage::Fragment},
    {SpvBuiltInSampleId, Op::load_sample_id, 1, Stage::Fragment},
    {SpvBuiltInSampleMask, Op::load_sample_mask_in, 1, Stage::Fragment},
    {SpvBuiltInWorkgroupId, Op::load_workgroup_id, 3, Stage::Compute},
    {SpvBuiltInNumWorkgroups, Op::load_num_workgroups, 3, Stage::Compute},
    {SpvBuiltInLocalInvocationIndex, Op::load_local_invocation_index, 1, Stage::Compute},
    {SpvBuiltInSubgroupId, Op::load_subgroup_id, 1, Stage::Compute},
    {SpvBuiltInNumSubgroups, Op::load_num_subgroups, 1, Stage::Compute},
    {SpvBuiltInSubgroupSize, Op::load_subgroup_size, 1, std::nullopt},
    {SpvBuiltInSubgroupLocalInvocationId, Op::load_subgroup_invocation, 1, std::nullopt},
};

} // namespace

Value Reader::load_built_in(uint32_t built_in) {
    if (built_in == SpvBuiltInSampleId || built_in == SpvBuiltInSamplePosition)
        interface_.key_uses.shades_samples = true;
    for (const SystemValue& value : system_values) {
        if (value.built_in == built_in) {
            require_stage(value.stage.value_or(entry_.stage));
            return b.intrinsic(value.op, value.components, 32, {});
        }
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
    case SpvBuiltInLocalInvocationId: return local_invocation_id();
    case SpvBuiltInGlobalInvocationId: {
        const Value local = local_invocation_id(), group = b.load_workgroup_id();
        return b.iadd(b.imul(group, workgroup_size()), local);
    }
    // OpenGL's gl_InstanceID counts from zero, and Vulkan's index from the base instance.
    case SpvBuiltInInstanceId: require_stage(Stage::Vertex); return b.load_instance_id(1);
    case SpvBuiltInFrontFacing: require_stage(Stage::Fragment); return b.load_front_facing();
    case SpvBuiltInHelperInvocation: require_stage(Stage::Fragment); return b.is_helper();
    case SpvBuiltInSamplePosition: require_stage(Stage::Fragment); return b.f32(0.5F).splat(2);
    case SpvBuiltInDeviceIndex: return b.u32(0);
    case SpvBuiltInSubgroupLtMask: return lanes_before(0);
    case SpvBuiltInSubgroupLeMask: return lanes_before(1);
    case SpvBuiltInSubgroupGeMask: return lanes_from(0);
    case SpvBuiltInSubgroupGtMask: return lanes_from(1);
    case SpvBuiltInSubgroupEqMask: {
        const Value before = lanes_before(0);
        return b.ixor(lanes_before(1), before);
    }
    default: unsupported("built-in {} is not supported here", name_of(NameKind::BuiltIn, built_in));
    }
}

Value Reader::local_invocation_id() {
    require_stage(Stage::Compute);
    return for_each_component(b, b.load_local_invocation_id(), [&](Value id, unsigned axis) {
        return interface_.workgroup_size[axis] == 1 ? b.u32(0) : id;
    });
}

} // namespace tepui::spirv
