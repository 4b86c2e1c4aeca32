// Evaluates the planes of a wave's primitives. A shader asks only for what it reads.
#include "runtime/draw/fragments.h"

#include <cstring>

#include "runtime/host_vectors.h"

namespace tepui::runtime {
namespace {

using QuadFloats = std::array<float, 4>;

// Calls evaluate(primitive, x, y) for each lane, which returns a value for each of the outputs.
template <size_t Count, typename Evaluate>
void evaluate_lanes(const FragmentWave& wave, PixelPlace place, std::array<uint32_t*, Count> outputs,
                    Evaluate evaluate) {
    vectorized([&] {
        for (size_t q = 0; q < wave.quads.size(); ++q) {
            const QuadPlaces at = wave.places(wave.quads[q], place);
            std::array<QuadFloats, Count> values;
            for (unsigned lane = 0; lane < 4; ++lane) {
                const std::array<double, Count> result = evaluate(*wave.quads[q].primitive, at.x[lane], at.y[lane]);
                for (size_t i = 0; i < Count; ++i)
                    values[i][lane] = float(result[i]);
            }
            for (size_t i = 0; i < Count; ++i)
                std::memcpy(outputs[i] + 4 * q, values[i].data(), sizeof(QuadFloats));
        }
    });
}

} // namespace

QuadPlaces FragmentWave::places(const FragmentQuad& quad, PixelPlace place) const {
    if (place == PixelPlace::Centre || pattern.count == 1)
        return QuadPlaces::at(quad.x, quad.y, {0.5, 0.5});
    if (place == PixelPlace::Sample)
        return QuadPlaces::at(quad.x, quad.y, pattern.positions[quad.sample]);
    QuadPlaces result = QuadPlaces::at(quad.x, quad.y, {0, 0});
    for (unsigned lane = 0; lane < 4; ++lane) {
        const WindowPoint centroid = pattern.centroid(covered_samples(quad.covered, lane));
        result.x[lane] += centroid[0];
        result.y[lane] += centroid[1];
    }
    return result;
}

void FragmentWave::perspective_weights(PixelPlace place, uint32_t* i, uint32_t* j) const {
    evaluate_lanes<2>(*this, place, {i, j}, [](const DrawnPrimitive& primitive, double x, double y) {
        const PrimitivePlanes& planes = primitive.planes;
        const double w = 1 / planes.inverse_w.at(x, y);
        return std::array{planes.weights[0].at(x, y) * w, planes.weights[1].at(x, y) * w};
    });
}

void FragmentWave::linear_weights(PixelPlace place, uint32_t* i, uint32_t* j) const {
    evaluate_lanes<2>(*this, place, {i, j}, [](const DrawnPrimitive& primitive, double x, double y) {
        const PrimitivePlanes& planes = primitive.planes;
        return std::array{planes.weights[0].at(x, y) * planes.w[0], planes.weights[1].at(x, y) * planes.w[1]};
    });
}

void FragmentWave::weights_over_w(PixelPlace place, uint32_t* i, uint32_t* j) const {
    evaluate_lanes<2>(*this, place, {i, j}, [](const DrawnPrimitive& primitive, double x, double y) {
        return std::array{primitive.planes.weights[0].at(x, y), primitive.planes.weights[1].at(x, y)};
    });
}

void FragmentWave::inverse_w(PixelPlace place, uint32_t* values) const {
    evaluate_lanes<1>(*this, place, {values}, [](const DrawnPrimitive& primitive, double x, double y) {
        return std::array{primitive.planes.inverse_w.at(x, y)};
    });
}

void FragmentWave::depth(PixelPlace place, uint32_t* values) const {
    evaluate_lanes<1>(*this, place, {values}, [](const DrawnPrimitive& primitive, double x, double y) {
        return std::array{float(primitive.planes.z.at(x, y)) + primitive.depth_offset};
    });
}

void FragmentWave::position(PixelPlace place, uint32_t* x, uint32_t* y) const {
    evaluate_lanes<2>(*this, place, {x, y}, [](const DrawnPrimitive&, double column, double row) {
        return std::array{column, row};
    });
}

void FragmentWave::point_coordinates(PixelPlace place, uint32_t* s, uint32_t* t) const {
    evaluate_lanes<2>(*this, place, {s, t}, [](const DrawnPrimitive& primitive, double x, double y) {
        return std::array{primitive.planes.coordinates[0].at(x, y), 1 - primitive.planes.coordinates[1].at(x, y)};
    });
}

} // namespace tepui::runtime
