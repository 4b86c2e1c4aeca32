// Varyings are evaluated on the primitive's own planes, so they are exact at any offset and need no neighbouring lane.
#include "driver/nir/fragment_stage.h"

namespace tepui::driver::interpreter {

using runtime::PixelPlace;

uint32_t FragmentIo::load(const nir::Instr& instr, unsigned lane, unsigned c, const IoSources& sources) {
    const runtime::DrawnPrimitive& primitive = fragments_.primitive();
    switch (instr.op) {
    case nir::Op::load_varying:
    case nir::Op::load_varying_centroid:
    case nir::Op::load_varying_sample:
    case nir::Op::load_varying_at_sample:
    case nir::Op::load_varying_at_offset: return varying(instr, lane, c, sources);
    case nir::Op::load_vertex_input:
        return primitive.varyings[std::min(*sources.first, 2U)][layout_.word(instr.location(), instr.component() + c)];
    case nir::Op::load_barycentrics: {
        const runtime::Barycentric at = weights(instr, lane, sources);
        return as_bits(c == 0 ? at.i : at.j);
    }
    case nir::Op::load_output:
        return fragments_.stored_color(lane, instr.location(), fragments_.sample_id(lane))[instr.component() + c];
    case nir::Op::load_frag_coord: return as_bits(fragments_.frag_coord(lane)[c]);
    case nir::Op::load_point_coord: return as_bits(fragments_.point_coord(lane)[c]);
    case nir::Op::load_front_facing: return primitive.front_facing ? 1 : 0;
    case nir::Op::load_primitive_id: return primitive.id;
    case nir::Op::load_sample_id: return fragments_.sample_id(lane);
    case nir::Op::load_sample_pos: return as_bits(float(fragments_.place_in_pixel(lane, PixelPlace::Sample)[c]));
    case nir::Op::load_sample_mask_in: return fragments_.sample_mask_in(lane);
    case nir::Op::load_shading_rate: return 0; // one pixel: no draw state combines it with a primitive's rate
    case nir::Op::load_fully_covered: return is_fully_covered(lane) ? 1 : 0;
    default: refuse(instr.info().name);
    }
}

void FragmentIo::store_output(unsigned lane, uint32_t location, uint32_t component, uint32_t bits) {
    if (location < runtime::max_color_targets)
        outputs_.colors[location][component][lane] = bits;
    else if (location == location::depth)
        outputs_.depth[lane] = bits;
    else if (location == location::stencil)
        outputs_.stencil[lane] = bits;
    else if (location == location::sample_mask && component == 0)
        outputs_.sample_mask[lane] = bits;
}

uint32_t FragmentIo::varying(const nir::Instr& instr, unsigned lane, unsigned c, const IoSources& sources) const {
    if (instr.location() == location::primitive_id && launch_.stage(Stage::Geometry).interface == nullptr)
        return fragments_.primitive().id;
    const uint32_t word = layout_.word(instr.location(), instr.component() + c);
    if (instr.interpolation() == Interpolation::Flat)
        return fragments_.flat(word);
    return as_bits(fragments_.interpolate(word, weights(instr, lane, sources)));
}

runtime::Barycentric FragmentIo::weights(const nir::Instr& instr, unsigned lane, const IoSources& sources) const {
    return fragments_.weights(lane, place(instr, lane, sources), instr.interpolation() == Interpolation::Smooth);
}

runtime::WindowPoint FragmentIo::place(const nir::Instr& instr, unsigned lane, const IoSources& sources) const {
    const runtime::SamplePattern& pattern = fragments_.pattern;
    switch (instr.op) {
    case nir::Op::load_varying: return {0.5, 0.5};
    case nir::Op::load_varying_centroid: return fragments_.place_in_pixel(lane, PixelPlace::Centroid);
    case nir::Op::load_varying_sample: return fragments_.place_in_pixel(lane, PixelPlace::Sample);
    case nir::Op::load_varying_at_sample: return pattern.positions[*sources.first % pattern.count];
    default: break;
    }
    if (sources.first)
        return {0.5 + as_float(*sources.first), 0.5 + as_float(sources.first_y)};
    if (sources.second)
        return pattern.positions[*sources.second % pattern.count];
    constexpr PixelPlace by_sample_point[] = {PixelPlace::Centre, PixelPlace::Centroid, PixelPlace::Sample};
    return fragments_.place_in_pixel(lane, by_sample_point[instr.kind()]);
}

// A triangle is convex, so it covers the pixel if it covers the pixel's corners.
bool FragmentIo::is_fully_covered(unsigned lane) const {
    bool covered = fragments_.primitive().corners == 3;
    for (const runtime::WindowPoint corner : {runtime::WindowPoint{0, 0}, {0, 1}, {1, 0}, {1, 1}}) {
        const runtime::Barycentric at = fragments_.weights(lane, corner, true);
        covered &= at.i >= 0 && at.j >= 0 && at.i + at.j <= 1;
    }
    return covered;
}

} // namespace tepui::driver::interpreter
