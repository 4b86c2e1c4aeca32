// The geometry of cube maps: from a direction to a face and a place on it, and back.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

namespace tepui::runtime {

using Vec3 = std::array<float, 3>;

// For each face: the axis and sign of s, of t, and of the major axis.
struct CubeFace {
    std::array<uint8_t, 3> axis;
    Vec3 sign;
};
inline constexpr CubeFace cube_faces[6] = {
    {{2, 1, 0}, {-1, -1, 1}}, {{2, 1, 0}, {1, -1, -1}}, {{0, 2, 1}, {1, 1, 1}},
    {{0, 2, 1}, {1, -1, -1}}, {{0, 1, 2}, {1, -1, 1}},  {{0, 1, 2}, {-1, -1, -1}},
};

inline unsigned major_face(const Vec3& direction) {
    const float x = std::fabs(direction[0]), y = std::fabs(direction[1]), z = std::fabs(direction[2]);
    const unsigned axis = z >= x && z >= y ? 2 : y >= x ? 1 : 0;
    return axis * 2 + (direction[axis] < 0 ? 1 : 0);
}

inline Vec3 in_face_axes(unsigned face, const Vec3& vector) {
    const CubeFace& info = cube_faces[face];
    return {vector[info.axis[0]] * info.sign[0], vector[info.axis[1]] * info.sign[1],
            vector[info.axis[2]] * info.sign[2]};
}

inline Vec3 face_coordinates(unsigned face, const Vec3& direction) {
    const Vec3 v = in_face_axes(face, direction);
    return {0.5F * v[0] / v[2] + 0.5F, 0.5F * v[1] / v[2] + 0.5F, 0};
}

inline Vec3 face_gradient(const Vec3& direction, const Vec3& gradient) {
    const unsigned face = major_face(direction);
    const Vec3 v = in_face_axes(face, direction);
    const Vec3 d = in_face_axes(face, gradient);
    const float scale = 0.5F / (v[2] * v[2]);
    return {(d[0] * v[2] - v[0] * d[2]) * scale, (d[1] * v[2] - v[1] * d[2]) * scale, 0};
}

} // namespace tepui::runtime
