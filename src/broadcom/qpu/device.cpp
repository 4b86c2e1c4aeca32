#include "broadcom/qpu/device.h"

#include "broadcom/qpu/tables.h"

namespace tepui::qpu {

const Device v3d33 = {
    .name = "v3d33",
    .tables = &v3d33_tables,
    .has_accumulators = true,
    .signals_have_address = false,
    .has_sfu_ops = false,
    .has_vpm_ops = false,
    .has_named_tmu_registers = false,
    .has_unifa = false,
    .implicit_dest = acc(5),
    .min_threads = 1,
    .flags_survive_switch = false,
    .switch_needs_lookup = true,
    .can_start_in_last_segment = false,
    .switch_slots_without_ldvary = 0b110,
    .switch_slots_without_sfu_op = 0,
    .rf_lost_at_end = 0b0111,
    .can_write_rf_at_end = false,
    .can_wait_at_end = false,
    .can_set_msf_at_end = false,
    .always_gives_point_coord = true,
    .needs_vpm_wait = false,
    .per_pixel_depth_bit = 2,
    .can_branch_after_setmsf = false,
    .free_peripherals = 0,
    .peripheral_pairs = {},
    .subpixels_per_pixel = 256,
    .rounds_positions_again = true,
    .tile_buffer_names_integers = true,
    .payload = {.w = 0, .centroid_w = 1, .z = 2, .workgroup_xy = 0, .workgroup_z_and_index = 2},
};

const Device v3d42 = {
    .name = "v3d42",
    .tables = &v3d42_tables,
    .has_accumulators = true,
    .signals_have_address = true,
    .has_sfu_ops = true,
    .has_vpm_ops = true,
    .has_named_tmu_registers = true,
    .has_unifa = true,
    .implicit_dest = acc(5),
    .min_threads = 2,
    .flags_survive_switch = true,
    .switch_needs_lookup = false,
    .can_start_in_last_segment = true,
    .switch_slots_without_ldvary = 0b110,
    .switch_slots_without_sfu_op = 0,
    .rf_lost_at_end = 0b0111,
    .can_write_rf_at_end = false,
    .can_wait_at_end = false,
    .can_set_msf_at_end = true,
    .always_gives_point_coord = false,
    .needs_vpm_wait = true,
    .per_pixel_depth_bit = 3,
    .can_branch_after_setmsf = false,
    .free_peripherals = 0,
    .peripheral_pairs = {use::TmuConfig | use::TmuWrite, use::TmuRead | use::VpmRead, use::TmuRead | use::VpmWrite},
    .subpixels_per_pixel = 256,
    .rounds_positions_again = true,
    .tile_buffer_names_integers = false,
    .payload = {.w = 0, .centroid_w = 1, .z = 2, .workgroup_xy = 0, .workgroup_z_and_index = 2},
};

const Device v3d71 = {
    .name = "v3d71",
    .tables = &v3d71_tables,
    .has_accumulators = false,
    .signals_have_address = true,
    .has_sfu_ops = true,
    .has_vpm_ops = true,
    .has_named_tmu_registers = true,
    .has_unifa = true,
    .implicit_dest = rf(0),
    .min_threads = 2,
    .flags_survive_switch = true,
    .switch_needs_lookup = false,
    .can_start_in_last_segment = true,
    .switch_slots_without_ldvary = 0b100,
    .switch_slots_without_sfu_op = 0b110,
    .rf_lost_at_end = 0b1100,
    .can_write_rf_at_end = true,
    .can_wait_at_end = true,
    .can_set_msf_at_end = true,
    .always_gives_point_coord = false,
    .needs_vpm_wait = false,
    .per_pixel_depth_bit = 3,
    .can_branch_after_setmsf = true,
    .free_peripherals = use::TmuRead | use::TmuWait | use::VpmWait | use::TlbWrite,
    .peripheral_pairs = {use::TmuConfig | use::TmuWrite},
    .subpixels_per_pixel = 64,
    .rounds_positions_again = false,
    .tile_buffer_names_integers = false,
    .payload = {.w = 3, .centroid_w = 1, .z = 2, .workgroup_xy = 3, .workgroup_z_and_index = 2},
};

const Device* find_device(std::string_view name) {
    for (const Device* device : {&v3d33, &v3d42, &v3d71})
        if (name == device->name)
            return device;
    return nullptr;
}

} // namespace tepui::qpu
