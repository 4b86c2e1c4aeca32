#include "freedreno/device/draw/fragment_stage.h"

#include <algorithm>
#include <cmath>

#include "freedreno/device/draw/linkage.h"
#include "freedreno/device/draw/wave_registers.h"
#include "freedreno/device/registers.h"
#include "freedreno/simulator/chain.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

using runtime::PixelPlace;

constexpr uint32_t max_prefetches = 4;

bool draws_points(const runtime::FragmentWave& quads) {
    return quads.quads[0].primitive->corners == 1;
}

void set_row(Wave& wave, uint32_t number, const Row& row, const runtime::FragmentWave& quads) {
    if (number < no_register)
        wave.set_input({uint8_t(number), false, 0}, {row.data(), 4 * quads.quads.size()});
}

} // namespace

FragmentStage::FragmentStage(Gpu& gpu, runtime::DrawState& state, uint32_t id_location,
                             std::function<Tools(unsigned)> tools_of)
    : registers_(gpu.registers), state_(state), tools_of_(std::move(tools_of)),
      shader_(gpu.load_shader(Stage::Fragment)) {
    shader_.set_sample_positions(decode_sample_pattern(registers_, shader_.core));
    decode_varyings(id_location);
    decode_prefetches();
    decode_outputs(state);

    // The driver, and not the hardware, decides that early tests are safe.
    const bool tests_early = registers_.get(reg::RB_DEPTH_PLANE_CNTL_Z_MODE) == reg::A6XX_EARLY_Z;
    const unsigned samples = std::max(state.samples, state.setup.rules.samples.count);
    state.alpha_to_coverage &= has_alpha_;
    state.shader = {.wave_quads = shader_.wave_lanes / 4,
                    .invocations_per_pixel = registers_.is_set(reg::RB_SAMPLE_CNTL_PER_SAMP_MODE) ? samples : 1,
                    .forces_early_tests = tests_early,
                    .may_discard = !tests_early,
                    .has_side_effects = shader_.program->writes_memory,
                    .writes_depth = registers_.is_set(reg::RB_FS_OUTPUT_CNTL0_FRAG_WRITES_Z),
                    .writes_stencil = registers_.is_set(reg::RB_FS_OUTPUT_CNTL0_FRAG_WRITES_STENCILREF),
                    .writes_sample_mask = registers_.is_set(reg::RB_FS_OUTPUT_CNTL0_FRAG_WRITES_SAMPMASK) &&
                                          registers_.get(reg::SP_FS_OUTPUT_CNTL0_SAMPMASK_REGID) != no_register};
}

void FragmentStage::decode_varyings(uint32_t id_location) {
    const uint32_t count = registers_.get(reg::VPC_CNTL_0_NUMNONPOSVAR);
    if (count > max_varyings)
        fail(ErrorKind::Fault, "VPC_CNTL_0 asks for {} varyings, and the most is {}", count, max_varyings);
    const bool inverts = registers_.is_set(reg::VPC_POINT_COORD_INVERT_INVERT);
    for (uint32_t location = 0; location < count; ++location) {
        const Source usual =
            location == id_location ? Source::PrimitiveId : Source(interpolation_mode(registers_, location));
        const std::array replacements{usual, Source::PointS, inverts ? Source::PointOneMinusT : Source::PointT,
                                      inverts ? Source::PointT : Source::PointOneMinusT};
        varyings_.push_back({usual, replacements[replacement_mode(registers_, location)]});
    }
}

void FragmentStage::decode_prefetches() {
    const uint32_t count = registers_.get(reg::SP_FS_PREFETCH_CNTL_COUNT);
    if (count > max_prefetches)
        fail(ErrorKind::Fault, "SP_FS_PREFETCH_CNTL asks for {} prefetches, and the most is {}", count, max_prefetches);
    for (unsigned index = 0; index < count; ++index) {
        const auto get = [&](Field field) { return registers_.get(field, index); };
        if (get(reg::SP_FS_PREFETCH_CMD_CMD) != reg::TEX_PREFETCH_SAM ||
            registers_.is_set(reg::SP_FS_PREFETCH_CNTL_WRITE_COLOR_TO_OUTPUT))
            fail(ErrorKind::Fault, "the simulator models only a prefetch of the kind TEX_PREFETCH_SAM to registers");
        // A bindless prefetch has its sets where the other kind has its descriptors. In the seventh generation both
        // kinds have their descriptors in the second register.
        const auto descriptor = [&](Field number, Field bindless_number) {
            return get(reg::SP_FS_PREFETCH_CMD_BINDLESS) != 0
                       ? DescriptorId{get(bindless_number), true, uint8_t(get(number))}
                       : DescriptorId{get(registers_.generation() >= 7 ? bindless_number : number)};
        };
        prefetches_.push_back({get(reg::SP_FS_PREFETCH_CMD_SRC),
                               descriptor(reg::SP_FS_PREFETCH_CMD_TEX_ID, reg::SP_FS_BINDLESS_PREFETCH_CMD_TEX_ID),
                               descriptor(reg::SP_FS_PREFETCH_CMD_SAMP_ID, reg::SP_FS_BINDLESS_PREFETCH_CMD_SAMP_ID),
                               {uint8_t(get(reg::SP_FS_PREFETCH_CMD_DST)), get(reg::SP_FS_PREFETCH_CMD_HALF) != 0, 0},
                               uint8_t(get(reg::SP_FS_PREFETCH_CMD_WRMASK))});
    }
}

// Only the components that something uses are read, since the registers of the others may hold anything.
void FragmentStage::decode_outputs(const runtime::DrawState& state) {
    has_alpha_ = (registers_.get(reg::SP_FS_RENDER_COMPONENTS_RT0) & 8) != 0;
    tests_alpha_ = has_alpha_ && registers_.is_set(reg::RB_ALPHA_CONTROL_ALPHA_TEST);
    const bool has_aliases =
        shader_.core.has_target_aliases && registers_.is_set(reg::SP_PS_ALIASED_COMPONENTS_CONTROL_ENABLED);
    const uint32_t aliased = has_aliases ? registers_.get(reg::SP_PS_ALIASED_COMPONENTS) : 0;
    const bool has_second_source = state.colors[0] && registers_.is_set(reg::RB_BLEND_CNTL_DUAL_COLOR_IN_ENABLE);
    for (unsigned target = 0; target < runtime::max_color_targets; ++target) {
        unsigned components = target == 1 && has_second_source ? 15 : 0;
        if (const std::optional<runtime::ColorTarget>& color = state.colors[target]) {
            for (unsigned i = 0; i < 4; ++i)
                components |= unsigned{color->attachment.texture.format.info().bits[i] != 0} << i;
            components = (components & color->write_mask) | (color->blend ? 8 : 0);
        }
        if (target == 0 && has_alpha_ && (tests_alpha_ || state.alpha_to_coverage))
            components |= 8;
        if (components == 0)
            continue;
        const bool has_own_format = state.colors[target].has_value();
        const Widen widen = has_own_format && registers_.is_set(reg::SP_FS_MRT_REG_COLOR_SINT, target)   ? Widen::Sign
                            : has_own_format && registers_.is_set(reg::SP_FS_MRT_REG_COLOR_UINT, target) ? Widen::Zero
                                                                                                         : Widen::Float;
        colors_.push_back({target, registers_.get(reg::SP_FS_OUTPUT_REG_REGID, target), components,
                           aliased >> 4 * target & 15, registers_.is_set(reg::SP_FS_OUTPUT_REG_HALF_PRECISION, target),
                           widen});
    }
}

void FragmentStage::shade(unsigned worker, const runtime::FragmentWave& quads, runtime::FragmentOutputs& outputs) {
    const Tools tools = tools_of_(worker);
    Wave& wave = tools.wave;
    const size_t count = quads.quads.size();
    LaneMask covered = 0;
    for (size_t quad = 0; quad < count; ++quad)
        covered |= LaneMask{outputs.alive[quad]} << 4 * quad;
    wave.start(shader_, launched_lanes(covered));
    wave.has_quads = true;
    wave.alive = covered;

    set_varyings(tools, quads);
    Row i, j;
    set_weights(wave, quads, i, j);
    set_coordinates(wave, quads);
    set_quad_values(wave, quads);
    for (const Prefetch& prefetch : prefetches_)
        wave.prefetch(prefetch, i.data(), j.data());
    run_stage(wave);

    collect(wave, 4 * count, outputs);
    const LaneMask alive = tests_alpha_ ? pass_alpha_test(outputs, wave.alive) : wave.alive;
    for (size_t quad = 0; quad < count; ++quad)
        outputs.alive[quad] = uint8_t(alive >> 4 * quad & 15);
}

// Helper lanes run only on request, and may be ended as soon as the prefetches have been made.
LaneMask FragmentStage::launched_lanes(LaneMask covered) const {
    const bool has_helpers =
        registers_.is_set(reg::SP_FS_CTRL_REG0_LODPIXMASK) || registers_.is_set(reg::SP_FS_CTRL_REG0_PIXLODENABLE);
    return has_helpers && !registers_.is_set(reg::SP_FS_PREFETCH_CNTL_ENDOFQUAD) ? whole_quads(covered) : covered;
}

void FragmentStage::set_varyings(const Tools& tools, const runtime::FragmentWave& quads) const {
    tools.varyings.resize(std::max(tools.varyings.size(), quads.quads.size() * varyings_.size()));
    std::span<Varying> table(tools.varyings.data(), 0);
    for (size_t quad = 0; quad < quads.quads.size(); ++quad) {
        if (quad == 0 || quads.quads[quad].primitive != quads.quads[quad - 1].primitive) {
            table = {table.data() + table.size(), varyings_.size()};
            set_up_varyings(*quads.quads[quad].primitive, table);
        }
        tools.wave.varyings[quad] = table;
    }
}

// A point's weights are its coordinates, so its ordinary varyings must have no slope.
void FragmentStage::set_up_varyings(const runtime::DrawnPrimitive& primitive, std::span<Varying> table) const {
    const bool is_point = primitive.corners == 1;
    std::array<std::span<const uint32_t>, 3> corners = primitive.varyings;
    if (is_point)
        corners.fill(primitive.varyings[primitive.vertex_of_point()]);
    for (size_t location = 0; location < table.size(); ++location) {
        const auto word = [&](std::span<const uint32_t> words) {
            return location < words.size() ? words[location] : 0;
        };
        Varying& varying = table[location];
        switch (is_point ? varyings_[location].in_points : varyings_[location].usual) {
        case Source::Smooth: varying = Varying::through(word(corners[0]), word(corners[1]), word(corners[2])); break;
        case Source::Flat: varying = {word(primitive.varyings[primitive.provoking])}; break;
        case Source::Zero: varying = {}; break;
        case Source::One: varying = {as_bits(1)}; break;
        case Source::PrimitiveId: varying = {primitive.id}; break;
        case Source::PointS: varying = {0, 1, 0}; break;
        case Source::PointT: varying = {0, 0, 1}; break;
        case Source::PointOneMinusT: varying = {as_bits(1), 0, -1}; break;
        }
    }
}

// Prefetches take the perspective weights at the centre, even if no register does.
void FragmentStage::set_weights(Wave& wave, const runtime::FragmentWave& quads, Row& centre_i, Row& centre_j) const {
    const auto set = [&](Field field, PixelPlace place, bool is_linear, Row& i, Row& j, bool is_needed = false) {
        const uint32_t number = registers_.get(field);
        if (number == no_register && !is_needed)
            return;
        if (draws_points(quads))
            quads.point_coordinates(place, i.data(), j.data());
        else if (is_linear)
            quads.linear_weights(place, i.data(), j.data());
        else
            quads.perspective_weights(place, i.data(), j.data());
        set_row(wave, number, i, quads);
        set_row(wave, number + 1, j, quads);
    };
    const PixelPlace sample = state_.shader.invocations_per_pixel > 1 ? PixelPlace::Sample : PixelPlace::Centre;
    // An invocation for one sample has that sample as its centroid.
    const PixelPlace centroid = sample == PixelPlace::Sample ? sample : PixelPlace::Centroid;
    Row i, j;
    set(reg::HLSQ_CONTROL_3_REG_IJ_PERSP_PIXEL, PixelPlace::Centre, false, centre_i, centre_j, !prefetches_.empty());
    set(reg::HLSQ_CONTROL_3_REG_IJ_LINEAR_PIXEL, PixelPlace::Centre, true, i, j);
    set(reg::HLSQ_CONTROL_3_REG_IJ_PERSP_CENTROID, centroid, false, i, j);
    set(reg::HLSQ_CONTROL_3_REG_IJ_LINEAR_CENTROID, centroid, true, i, j);
    set(reg::HLSQ_CONTROL_4_REG_IJ_PERSP_SAMPLE, sample, false, i, j);
    set(reg::HLSQ_CONTROL_4_REG_IJ_LINEAR_SAMPLE, sample, true, i, j);
    if (const uint32_t number = registers_.get(reg::HLSQ_CONTROL_2_REG_CENTERRHW); number != no_register) {
        quads.inverse_w(PixelPlace::Centre, i.data());
        set_row(wave, number, i, quads);
    }
}

// gl_FragCoord, whose x and y are integers that count sixteenths of a pixel.
void FragmentStage::set_coordinates(Wave& wave, const runtime::FragmentWave& quads) const {
    const uint32_t mask = registers_.get(reg::RB_RENDER_CONTROL0_COORD_MASK);
    const bool at_sample = registers_.get(reg::RB_RENDER_CONTROL1_FRAGCOORDSAMPLEMODE) == reg::FRAGCOORD_SAMPLE;
    const PixelPlace place = at_sample ? PixelPlace::Sample : PixelPlace::Centre;
    std::array<Row, 4> values;
    if ((mask & 3) != 0) {
        quads.position(place, values[0].data(), values[1].data());
        for (unsigned axis = 0; axis < 2; ++axis)
            for (size_t lane = 0; lane < 4 * quads.quads.size(); ++lane)
                values[axis][lane] = int32_t(16 * as_float(values[axis][lane]));
    }
    if ((mask & 4) != 0)
        quads.depth(place, values[2].data());
    if ((mask & 8) != 0)
        quads.inverse_w(place, values[3].data());
    for_each_bit(mask, [&](unsigned i) {
        const Field pair = i < 2 ? reg::HLSQ_CONTROL_4_REG_XYCOORDREGID : reg::HLSQ_CONTROL_4_REG_ZWCOORDREGID;
        set_row(wave, registers_.get(pair) + i % 2, values[i], quads);
    });
}

void FragmentStage::set_quad_values(Wave& wave, const runtime::FragmentWave& quads) const {
    const auto set = [&](Field number, bool half, auto value_of) {
        set_input(
            wave, registers_.get(number), first_lanes(4 * unsigned(quads.quads.size())),
            [&](unsigned lane) -> uint32_t { return value_of(quads.quads[lane / 4], lane % 4); }, half);
    };
    using Quad = runtime::FragmentQuad;
    set(reg::HLSQ_CONTROL_2_REG_FACEREGID, true,
        [](const Quad& quad, unsigned) { return quad.primitive->front_facing ? 0 : 0xffff; });
    // Every fragment is one pixel.
    if (registers_.generation() >= 7)
        set(reg::HLSQ_CONTROL_5_REG_FOVEATIONQUALITYREGID, false, [](const Quad&, unsigned) { return 0; });
    // Mesa knows a helper by the lack of this sample in the mask, so a whole pixel's invocation has one that it covers.
    set(reg::HLSQ_CONTROL_2_REG_SAMPLEID, true, [](const Quad& quad, unsigned lane) -> uint32_t {
        const unsigned left = runtime::covered_samples(quad.coverage, lane);
        return left != 0 ? std::countr_zero(left) : quad.sample;
    });
    // Samples that have failed the early tests stay in the mask, unless the shader asks otherwise. A lane that has
    // none left is a helper, and its mask is empty.
    const bool hides_tests =
        !registers_.is_set(reg::RB_RENDER_CONTROL1_POSTDEPTHCOVERAGE) && state_.shader.invocations_per_pixel == 1;
    set(reg::HLSQ_CONTROL_2_REG_SAMPLEMASK, false, [&](const Quad& quad, unsigned lane) {
        const unsigned left = runtime::covered_samples(quad.coverage, lane);
        return hides_tests && left != 0 ? runtime::covered_samples(quad.covered, lane) & state_.sample_mask : left;
    });
}

void FragmentStage::collect(const Wave& wave, size_t lanes, runtime::FragmentOutputs& outputs) const {
    Row buffer;
    const auto copy = [&](uint32_t number, runtime::WaveWords& to, bool half = false, Widen widen = Widen::Zero) {
        std::copy_n(read_output(wave, shader_, number, wave.alive, buffer, half, widen), lanes, to.begin());
    };
    for (const ColorOutput& color : colors_)
        for_each_bit(color.components, [&](unsigned i) {
            runtime::WaveWords& to = outputs.colors[color.target][i];
            if ((color.aliased >> i & 1) != 0)
                std::fill_n(to.begin(), lanes, shader_.aliased_output(color.target, i, color.widen));
            else
                copy(color.first_register + i, to, color.half, color.widen);
        });
    if (state_.alpha_to_coverage)
        outputs.coverage_alpha = outputs.colors[0][3];
    if (state_.shader.writes_depth)
        copy(registers_.get(reg::SP_FS_OUTPUT_CNTL0_DEPTH_REGID), outputs.depth);
    if (state_.shader.writes_stencil)
        copy(registers_.get(reg::SP_FS_OUTPUT_CNTL0_STENCILREF_REGID), outputs.stencil);
    if (state_.shader.writes_sample_mask)
        copy(registers_.get(reg::SP_FS_OUTPUT_CNTL0_SAMPMASK_REGID), outputs.sample_mask);
}

// The reference has 8 bits, and the driver rounds it down. The alpha goes the same way, so that equal ones stay equal.
LaneMask FragmentStage::pass_alpha_test(const runtime::FragmentOutputs& outputs, LaneMask lanes) const {
    const auto compare = runtime::Compare(registers_.get(reg::RB_ALPHA_CONTROL_ALPHA_TEST_FUNC));
    const auto reference = float(registers_.get(reg::RB_ALPHA_CONTROL_ALPHA_REF));
    // Keeps an alpha that came from 8 bits on its own step, whichever way it has been rounded since.
    constexpr float slack = 0x1p-10F;
    LaneMask passed = 0;
    for_each_lane(lanes, [&](unsigned lane) {
        const float alpha = std::fmin(std::fmax(as_float(outputs.colors[0][3][lane]), 0.0F), 1.0F);
        passed |= LaneMask{runtime::passes(compare, std::floor(alpha * 255 + slack), reference)} << lane;
    });
    return passed;
}

} // namespace tepui::adreno
