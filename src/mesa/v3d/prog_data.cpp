#include "mesa/v3d/prog_data.h"

#include <algorithm>
#include <new>

#include "broadcom/compiler/emit.h"
#include "mesa/v3d/import_shader.h"
#include "util/bits.h"

#include "util/ralloc.h"

namespace tepui::mesa {
namespace {

// The VPM is given out in sectors of eight rows.
constexpr uint32_t sector_rows = 8;
constexpr uint32_t sector_bytes = sector_rows * qpu::lane_count * 4;

bool writes_point_size(const V3dRequest& request) {
    return (request.source.info.outputs_written & VARYING_BIT_PSIZ) != 0;
}

void describe_vertex(const V3dRequest& request, const v3d::Launch& launch, v3d_vs_prog_data& data) {
    const v3d::VertexInputs& inputs = launch.vertex_inputs;
    data.uses_iid = inputs.instance_id;
    data.uses_biid = inputs.base_instance;
    data.uses_vid = inputs.vertex_id;
    for (const v3d::Slot row : inputs.attributes)
        ++data.vattr_sizes[row.location];
    std::ranges::fill(data.driver_location_map, -1);
    nir_foreach_shader_in_variable(variable, &request.source) data.driver_location_map[variable->data.location] =
        int32_t(variable->data.driver_location);
    data.writes_psiz = writes_point_size(request);

    // The outputs overwrite the inputs, so there is one segment, which the driver knows as that of the outputs.
    const auto input_rows = uint32_t(data.uses_iid + data.uses_biid + data.uses_vid + inputs.attributes.size());
    data.vpm_output_size = divide_up(std::max({input_rows, launch.outputs.rows(), 1U}), sector_rows);
    // Binning and rendering have half of the VPM each. What the batch that is being shaded leaves of that caches
    // earlier ones, of which the hardware allows two to four.
    const uint32_t batches = request.compiler.devinfo->vpm_size / 2 / sector_bytes / data.vpm_output_size;
    data.vcm_cache_size = uint8_t(std::clamp(batches, 3U, 5U) - 1);
}

void describe_geometry(const V3dRequest& request, const v3d::Launch& launch, v3d_gs_prog_data& data) {
    const auto& info = request.source.info.gs;
    data.uses_pid = launch.geometry.reads_primitive_id;
    for (const v3d::Slot input : launch.geometry.inputs)
        data.input_slots[data.num_inputs++] = to_varying_slot(input);
    data.out_prim_type = info.output_primitive;
    data.num_invocations = info.invocations;
    data.writes_psiz = writes_point_size(request);

    // The output may take 16 sectors. With fewer lanes at work, a sector has room for more of each lane's rows.
    const uint32_t rows = launch.geometry.header_rows + info.vertices_out * launch.outputs.rows();
    for (const uint32_t lanes : {16, 8, 4, 1}) {
        data.simd_width = uint8_t(lanes);
        data.vpm_output_size = divide_up(rows, sector_rows * qpu::lane_count / lanes);
        if (data.vpm_output_size <= 16)
            break;
    }
}

void describe_fragment(const V3dRequest& request, const V3dProgram& program, v3d_fs_prog_data& data) {
    const v3d::FragmentLaunch& launch = program.launch.fragment;
    for (const v3d::Varying& varying : launch.varyings) {
        // A packet of flags covers 24 varyings.
        const unsigned packet = data.num_inputs / 24, bit = 1U << data.num_inputs % 24;
        data.flat_shade_flags[packet] |= varying.mode == v3d::VaryingMode::Flat ? bit : 0;
        data.noperspective_flags[packet] |= varying.mode == v3d::VaryingMode::Linear ? bit : 0;
        data.centroid_flags[packet] |= varying.centroid ? bit : 0;
        data.input_slots[data.num_inputs++] = to_varying_slot(varying.slot);
    }
    data.uses_pid = launch.implicit_primitive_id;
    data.uses_implicit_point_line_varyings = launch.implicit_point_coord || launch.implicit_line_coord;
    data.uses_center_w = true;
    data.writes_z = launch.writes_z;
    data.writes_z_from_fep = launch.writes_z && !program.stores_depth;
    data.disable_ez = !launch.allows_early_z;
    data.lock_scoreboard_on_first_thrsw = launch.locks_on_first_switch;
    data.force_per_sample_msaa = request.source.info.fs.uses_sample_shading;
}

void describe_compute(const V3dRequest& request, const V3dProgram& program, v3d_compute_prog_data& data) {
    data.shared_size = program.launch.compute.shared_bytes;
    std::ranges::copy(request.source.info.workgroup_size, data.local_size);
    // This is what makes the driver put one workgroup into each supergroup.
    data.has_subgroups = !program.mixes_workgroups;
}

} // namespace

v3d_prog_data* make_empty_prog_data(const V3dRequest& request) {
    return static_cast<v3d_prog_data*>(rzalloc_size(nullptr, v3d_prog_data_size(request.stage())));
}

v3d_prog_data* make_prog_data(const V3dRequest& request, const V3dProgram& program) {
    const std::vector<v3d::StreamWord>& stream = program.variant.stream;
    v3d_prog_data* const data = make_empty_prog_data(request);
    if (data != nullptr)
        data->uniforms = {ralloc_array(data, quniform_contents, stream.size()),
                          ralloc_array(data, uint32_t, stream.size())};
    if (data == nullptr || data->uniforms.contents == nullptr || data->uniforms.data == nullptr) {
        ralloc_free(data);
        throw std::bad_alloc();
    }
    for (const v3d::StreamWord word : stream) {
        data->uniforms.contents[data->uniforms.count] = quniform_contents(word.kind);
        data->uniforms.data[data->uniforms.count++] = word.slot + word.addend;
    }

    const v3d::Launch& launch = program.launch;
    const Statistics& statistics = program.variant.shader.statistics;
    data->threads = launch.threads;
    data->single_seg = launch.single_segment;
    data->spill_size = launch.spill_bytes_per_thread;
    data->tmu_dirty_rcl = program.variant.writes_memory;
    data->has_control_barrier = launch.compute.uses_barrier;
    data->has_global_address = program.has_global_addresses;
    data->tmu_spills = statistics.spills;
    data->tmu_fills = statistics.fills;
    data->tmu_count =
        program.variant.requests - std::min(program.variant.requests, statistics.spills + statistics.fills);
    data->qpu_read_stalls = v3d::counter(statistics, "sfu_stalls");

    // Each stage's structure starts with the common one.
    switch (request.stage()) {
    case MESA_SHADER_VERTEX: describe_vertex(request, launch, *reinterpret_cast<v3d_vs_prog_data*>(data)); break;
    case MESA_SHADER_GEOMETRY: describe_geometry(request, launch, *reinterpret_cast<v3d_gs_prog_data*>(data)); break;
    case MESA_SHADER_FRAGMENT: describe_fragment(request, program, *reinterpret_cast<v3d_fs_prog_data*>(data)); break;
    default: describe_compute(request, program, *reinterpret_cast<v3d_compute_prog_data*>(data)); break;
    }
    return data;
}

} // namespace tepui::mesa
