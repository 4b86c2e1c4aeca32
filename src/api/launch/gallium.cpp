// Gives out ntt::Launch under the public names of docs/embedding.md.
#include <tepui/launch.h>

#include "api/launch/describers.h"
#include "gallium/auxiliary/ntt/launch.h"

namespace tepui {

static_assert(TEPUI_TGSI_STATE_SHADOW_COMPARISON == int(ntt::StateKind::ShadowComparison));
static_assert(TEPUI_TGSI_STATE_WINDOW_TRANSFORM == int(ntt::StateKind::WindowTransform));

LaunchDescription describe_tgsi_launch(const CompiledShader& shader) {
    const auto launch = from_archive<ntt::Launch>(shader.launch);
    LaunchDescription out;
    out.add("constant_data_slot", launch.constant_data_slot);
    out.add("integers_as_floats", launch.integers_as_floats);
    out.add("instance_id_has_base", launch.instance_id_has_base);
    out.add_table("attributes", "location", launch.attributes, launch_row<uint32_t>);
    out.add_table("constant_slots", "slot", launch.constant_slots, launch_row<uint32_t>);
    out.add_table("resources", "resource first_slot sampler_resource sampler_element", launch.resources,
                  [](const ntt::ResourceSlots& slots) {
                      return launch_row(slots.row, slots.first, slots.sampler_row, slots.sampler_element);
                  });
    out.add_table(
        "state_constants", "slot kind resource element", launch.state_constants,
        [](const ntt::StateConstant& state) { return launch_row(state.slot, state.kind, state.row, state.element); });
    return out;
}

} // namespace tepui
