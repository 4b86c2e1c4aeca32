// How the instruction sets and the shader cores of the V3D generations differ. Code asks for a property here, never for
// a version number. The compiler's chips.cpp builds each Chip from one of these.
#pragma once

#include <cstdint>

#include "broadcom/qpu/instruction.h"

namespace tepui::qpu {

struct CodingTables;

struct Device {
    const char* name;
    const CodingTables* tables;

    // r0 to r5 exist, and the four sources share two register-file ports. Otherwise each source has its own.
    bool has_accumulators;
    // ldtmu, ldvary and ldtlb name their destination, and ldunifrf exists. Otherwise they write r4 (ldtmu) or r3.
    bool signals_have_address;
    // Special functions are operations of the add ALU. Otherwise they are only magic registers with a result in r4.
    bool has_sfu_ops;
    // The VPM is addressed by ldvpm* and stvpm*. Otherwise it is a stream set up by vpmsetup.
    bool has_vpm_ops;
    // Lookups write named registers, configured through wrtmuc. Otherwise they write tmu in order, then tmul.
    bool has_named_tmu_registers;
    // A lookup with 32-bit results can filter and compare.
    bool filters_32_bit_lookups;
    // A second uniform stream, which the shader can point at any address.
    bool has_unifa;
    // Where ldunif and ldunifa write, and ldvary's constant term one instruction later.
    Reg implicit_dest;

    // Each QPU runs from this many threads up to max_threads. With the fewest, a thread has all rf_count registers.
    uint8_t min_threads;
    // The condition flags keep their values over a thread switch.
    bool flags_survive_switch;
    // A switch, other than the program's end, needs a lookup outstanding.
    bool switch_needs_lookup;
    // A threaded vertex, geometry or compute program with no switch may start in its last segment.
    bool can_start_in_last_segment;
    // A bit for each delay slot of a switch, 1 and 2, that may not hold an ldvary, or a special-function operation.
    uint8_t switch_slots_without_ldvary;
    uint8_t switch_slots_without_sfu_op;
    // The register-file entries that the next thread's set-up overwrites during the last three instructions.
    uint8_t rf_lost_at_end;
    // Any other entry may be written in the end's two delay slots.
    bool can_write_rf_at_end;
    // tmuwt may be the last instruction, and vpmwt one of the last three.
    bool can_wait_at_end;
    // setmsf may be one of the last three instructions.
    bool can_set_msf_at_end;
    // A point's two coordinates, or a line's one, come before its varyings whether or not the shader wants them.
    bool always_gives_implicit_varyings;
    // The primitive ID can come before those.
    bool gives_primitive_id;
    // A varying can be interpolated without perspective, or at the centroid.
    bool has_interpolation_flags;
    // VPM writes must be followed by vpmwt before the end.
    bool needs_vpm_wait;
    // The bit of a depth write's tile-buffer configuration that selects the shader's value.
    uint8_t per_pixel_depth_bit;
    // A branch that leaves out dead lanes may directly follow setmsf.
    bool can_branch_after_setmsf;
    // Sets of use:: bits. Those in `free_peripherals` pair with anything; a pair of others must be listed.
    uint32_t free_peripherals;
    std::array<uint32_t, 3> peripheral_pairs;

    // The unit of the screen coordinates that vertex shaders write.
    uint16_t subpixels_per_pixel;
    // The hardware rounds those again, to fewer bits, so the shader must round down.
    bool rounds_positions_again;
    // A 32-bit colour's configuration tells integers from floats.
    bool tile_buffer_names_integers;
    uint8_t color_targets;
    // A fragment thread must write the tile buffer even if its depth test is over before it starts.
    bool always_needs_tile_write;

    // What a thread finds in the register file when it starts.
    struct Payload {
        uint8_t w, centroid_w, z;
        uint8_t workgroup_xy, workgroup_z_and_index;
    } payload;

    // Register-file entries of each thread.
    unsigned rf_per_thread(unsigned threads) const { return rf_count * min_threads / threads; }
};

inline constexpr unsigned max_threads = 4;
// tidx gives QPU * 4 + thread, and is below this on every chip.
inline constexpr unsigned max_thread_indices = 64;
// Entries of each of a QPU's TMU queues, which its threads share equally.
inline constexpr unsigned tmu_input_entries = 16;
inline constexpr unsigned tmu_output_entries = 16;
// What a shader record can describe. A geometry shader's inputs are a vertex shader's outputs: 15 sectors of 8 rows.
inline constexpr unsigned max_attributes = 16;
inline constexpr unsigned max_geometry_inputs = 15 * 8;
inline constexpr unsigned max_varyings = 64;

extern const Device v3d33;
extern const Device v3d42;
extern const Device v3d71;
} // namespace tepui::qpu
