// The commands of a [test] section, parsed before any of them runs. docs/running.md lists them.
#pragma once

#include <string>
#include <vector>

#include "runtime/format.h"
#include "tools/shader_test/file.h"
#include "tools/shader_test/values.h"
#include "util/error.h"

namespace tepui::shader_test {

enum class Verb : uint8_t {
    // Uniforms and fixed-function state.
    Uniform,
    UniformHandle,
    Subuniform,
    Parameter,
    ActiveProgram,
    ProgramBinary,
    Block,
    Ortho,
    Frustum,
    ClipPlane,
    Light,
    Color,
    TexCoord,
    AttributeHandle,
    Enable,
    Disable,
    ShadeModel,
    DepthFunc,
    ProvokingVertex,
    PolygonMode,
    Viewport,
    PatchVertices,
    OuterLevels,
    InnerLevels,
    // Buffers.
    Ssbo,
    SsboSubdata,
    SsboRange,
    AtomicCounters,
    AtomicCounterBuffer,
    AtomicCounter,
    XfbBuffer,
    // Textures.
    TextureRgbw,
    TextureStripes,
    TextureMiptree,
    TextureCheckerboard,
    TextureQuads,
    TextureInteger,
    TextureJunk,
    TextureStorage,
    TextureFill,
    TextureShadow,
    TexParameter,
    TexParameterNumbers,
    ImageTexture,
    ResidentTexture,
    // Framebuffers and work.
    FbTextures,
    FbSlice,
    FbLayered,
    FbMultisampled,
    FbWindow,
    Blit,
    ClearColor,
    ClearDepth,
    Clear,
    DrawRect,
    DrawArrays,
    Compute,
    LinkSuccess,
    LinkError,
    Nothing,
    // Display lists, which parse_commands() expands.
    NewList,
    EndList,
    CallList,
    DeleteList,
    // Probes.
    Tolerance,
    ProbePixel,
    ProbeRect,
    ProbeAll,
    ProbeDepth,
    ProbeSsbo,
    ProbeAtomicCounter,
    ProbeXfb,
    VerifyQuery,
    VerifyProgram,
    VerifyResource,
    ActiveUniform,
};

// Words of a command that choose among the forms of its verb.
namespace form {
inline constexpr uint16_t rgb = 1 << 0; // a probe that ignores alpha
inline constexpr uint16_t relative = 1 << 1;
inline constexpr uint16_t integer = 1 << 2;
inline constexpr uint16_t ortho = 1 << 3;
inline constexpr uint16_t instanced = 1 << 4;
inline constexpr uint16_t textured = 1 << 5;
inline constexpr uint16_t read = 1 << 6;
inline constexpr uint16_t draw = 1 << 7;
inline constexpr uint16_t buffer = 1 << 8; // an atomic counter probe that names its buffer
inline constexpr uint16_t warn = 1 << 9; // a probe of something that is only desirable
inline constexpr uint16_t patch = 1 << 10; // a rectangle as one patch of four vertices
inline constexpr uint16_t feedback = 1 << 11; // a draw that is captured, and not rasterised
} // namespace form

struct Command {
    Verb verb = Verb::Nothing;
    uint16_t forms = 0;
    uint32_t line = 0;
    // The arguments of each sort, in the order written.
    std::vector<double> numbers;
    std::vector<std::string> words;
    ValueType type; // of `values`
    std::vector<uint32_t> values;
    size_t values_given = 0; // how many of those the line had; the rest are zero

    bool has(uint16_t form) const { return (forms & form) != 0; }
    uint32_t whole(size_t index) const { return uint32_t(int64_t(numbers[index])); }
    // Four numbers as floats. Those that the command lacks are 0.
    runtime::Texel floats(size_t first) const;
};

// An unknown command, or a known one with wrong arguments, is an error at its line. One that piglit has
// and tepui lacks is ErrorKind::Unsupported.
std::vector<Command> parse_commands(const File& file);

bool same_letters(std::string_view a, std::string_view b);
// The stage that a name such as GL_TESS_CONTROL_SHADER stands for.
Stage parse_shader_type(std::string_view name);

// The value that `name` has in a table, in any letter case. Throws an Error that lists the names.
template <typename T>
struct Choice {
    std::string_view name;
    T value;
};
size_t find_choice(std::string_view name, const std::vector<std::string_view>& names, const char* what);

template <typename T, size_t count>
T choose(std::string_view name, const Choice<T> (&choices)[count], const char* what) {
    std::vector<std::string_view> names;
    for (const Choice<T>& choice : choices)
        names.push_back(choice.name);
    return choices[find_choice(name, names, what)].value;
}

} // namespace tepui::shader_test
