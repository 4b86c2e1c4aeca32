// The oldest generation is given in full, and each later one by what changed.
#include "broadcom/qpu/device.h"

#include "broadcom/qpu/tables.h"

namespace tepui::qpu {

constexpr Device v3d33 = {
    .name = "v3d33",
    .tables = &v3d33_tables,
    .has_accumulators = true,
    .signals_have_address = false,
    .has_sfu_ops = false,
    .has_vpm_ops = false,
    .has_named_tmu_registers = false,
    .filters_32_bit_lookups = false,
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
    .always_gives_implicit_varyings = true,
    .gives_primitive_id = false,
    .has_interpolation_flags = false,
    .needs_vpm_wait = false,
    .per_pixel_depth_bit = 2,
    .can_branch_after_setmsf = false,
    .free_peripherals = 0,
    .peripheral_pairs = {},
    .subpixels_per_pixel = 256,
    .rounds_positions_again = true,
    .tile_buffer_names_integers = true,
    .color_targets = 4,
    .always_needs_tile_write = true,
    .payload = {.w = 0, .centroid_w = 1, .z = 2, .workgroup_xy = 0, .workgroup_z_and_index = 2},
};

constexpr Device v3d42 = [] {
    Device device = v3d33;
    device.name = "v3d42";
    device.tables = &v3d42_tables;
    device.signals_have_address = true;
    device.has_sfu_ops = true;
    device.has_vpm_ops = true;
    device.has_named_tmu_registers = true;
    device.filters_32_bit_lookups = true;
    device.has_unifa = true;
    device.min_threads = 2;
    device.flags_survive_switch = true;
    device.switch_needs_lookup = false;
    device.can_start_in_last_segment = true;
    device.can_set_msf_at_end = true;
    device.always_gives_implicit_varyings = false;
    device.gives_primitive_id = true;
    device.has_interpolation_flags = true;
    device.needs_vpm_wait = true;
    device.per_pixel_depth_bit = 3;
    device.peripheral_pairs = {use::TmuConfig | use::TmuWrite, use::TmuRead | use::VpmRead,
                               use::TmuRead | use::VpmWrite};
    device.tile_buffer_names_integers = false;
    device.always_needs_tile_write = false;
    return device;
}();

constexpr Device v3d71 = [] {
    Device device = v3d42;
    device.name = "v3d71";
    device.tables = &v3d71_tables;
    device.has_accumulators = false;
    device.implicit_dest = rf(0);
    device.switch_slots_without_ldvary = 0b100;
    device.switch_slots_without_sfu_op = 0b110;
    device.rf_lost_at_end = 0b1100;
    device.can_write_rf_at_end = true;
    device.can_wait_at_end = true;
    device.needs_vpm_wait = false;
    device.can_branch_after_setmsf = true;
    device.free_peripherals = use::TmuRead | use::TmuWait | use::VpmWait | use::TlbWrite;
    device.peripheral_pairs = {use::TmuConfig | use::TmuWrite};
    device.subpixels_per_pixel = 64;
    device.rounds_positions_again = false;
    device.color_targets = 8;
    device.payload = {.w = 3, .centroid_w = 1, .z = 2, .workgroup_xy = 3, .workgroup_z_and_index = 2};
    return device;
}();

} // namespace tepui::qpu
