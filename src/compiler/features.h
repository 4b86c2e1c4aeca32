// The optional parts of the shading languages: those that some chip or driver lacks.
//
// The reader notes which of them a shader uses, each chip's description says which it compiles and which Mesa's drivers
// offer on it, and link::check_limits() refuses the rest. Stages are not features; see Chip::stages.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "util/error.h"

namespace tepui {

enum class ShaderFeature : uint8_t {
    Int8,
    Int16,
    Int64,
    Float16,
    Float64,
    Storage8,
    Storage16,
    InputOutput16,
    DotProduct,

    BufferAddresses,
    VariablePointers, // into storage buffers
    SharedVariablePointers,
    ExplicitSharedLayout,
    BufferInt64Atomics,
    SharedInt64Atomics,
    Float32Atomics,
    Float64Atomics,

    MultisampledImages, // storage images
    Int64Images,
    ImageLevels, // loads and stores of a storage image at a level of detail
    GatherLevels, // gathers with a level of detail or a bias
    MinLod,
    SparseResidency,

    SubgroupVote,
    SubgroupBallot,
    SubgroupShuffle,
    SubgroupQuad,
    SubgroupArithmetic,
    SubgroupRotate,
    FragmentSubgroups,
    VertexSubgroups, // in every stage before the rasteriser
    ComputeDerivatives,
    Clock,

    PreserveDenormals16,
    PreserveDenormals32,
    FlushDenormals, // of 16 and 32 bits
    FlushDenormals64,
    RoundTowardsZero,

    DrawParameters,
    SampleShading,
    TransformFeedback,
    GeometryStreams,
    FramebufferFetch,
    Multiview,
    MultiViewport,
    VertexLayer, // the layer and the viewport as outputs of a vertex or tessellation shader
    StencilExport,
    PostDepthCoverage,
    EarlyAndLateTests,
    FragmentInterlock,
    Barycentrics, // also inputs that are read for each vertex
    ShadingRate,
    FullyCovered,
    FragmentDensity,
    Count
};
inline constexpr unsigned feature_count = unsigned(ShaderFeature::Count);
static_assert(feature_count < 64);

// As messages, JSON and the manual have it.
constexpr const char* feature_name(ShaderFeature feature) {
    switch (feature) {
    case ShaderFeature::Int8: return "int8";
    case ShaderFeature::Int16: return "int16";
    case ShaderFeature::Int64: return "int64";
    case ShaderFeature::Float16: return "float16";
    case ShaderFeature::Float64: return "64-bit floats";
    case ShaderFeature::Storage8: return "8-bit storage";
    case ShaderFeature::Storage16: return "16-bit storage";
    case ShaderFeature::InputOutput16: return "16-bit inputs and outputs";
    case ShaderFeature::DotProduct: return "integer dot products";
    case ShaderFeature::BufferAddresses: return "buffer addresses";
    case ShaderFeature::VariablePointers: return "variable pointers into buffers";
    case ShaderFeature::SharedVariablePointers: return "variable pointers into shared memory";
    case ShaderFeature::ExplicitSharedLayout: return "explicit layout of shared memory";
    case ShaderFeature::BufferInt64Atomics: return "64-bit atomics on buffers";
    case ShaderFeature::SharedInt64Atomics: return "64-bit atomics on shared memory";
    case ShaderFeature::Float32Atomics: return "atomics on 32-bit floats";
    case ShaderFeature::Float64Atomics: return "atomics on 64-bit floats";
    case ShaderFeature::MultisampledImages: return "multisampled storage images";
    case ShaderFeature::Int64Images: return "64-bit images";
    case ShaderFeature::ImageLevels: return "levels of storage images";
    case ShaderFeature::GatherLevels: return "gathers with a level or bias";
    case ShaderFeature::MinLod: return "lookups with MinLod";
    case ShaderFeature::SparseResidency: return "sparse residency";
    case ShaderFeature::SubgroupVote: return "subgroup vote";
    case ShaderFeature::SubgroupBallot: return "subgroup ballot";
    case ShaderFeature::SubgroupShuffle: return "subgroup shuffle";
    case ShaderFeature::SubgroupQuad: return "subgroup quad";
    case ShaderFeature::SubgroupArithmetic: return "subgroup arithmetic";
    case ShaderFeature::SubgroupRotate: return "subgroup rotate";
    case ShaderFeature::FragmentSubgroups: return "subgroups in fragment shaders";
    case ShaderFeature::VertexSubgroups: return "subgroups before the rasteriser";
    case ShaderFeature::ComputeDerivatives: return "derivatives in compute shaders";
    case ShaderFeature::Clock: return "shader clock";
    case ShaderFeature::PreserveDenormals16: return "preserving 16-bit denormals";
    case ShaderFeature::PreserveDenormals32: return "preserving 32-bit denormals";
    case ShaderFeature::FlushDenormals: return "flushing 16- and 32-bit denormals";
    case ShaderFeature::FlushDenormals64: return "flushing 64-bit denormals";
    case ShaderFeature::RoundTowardsZero: return "rounding towards zero";
    case ShaderFeature::DrawParameters: return "draw parameters";
    case ShaderFeature::SampleShading: return "sample shading";
    case ShaderFeature::TransformFeedback: return "transform feedback";
    case ShaderFeature::GeometryStreams: return "geometry streams";
    case ShaderFeature::FramebufferFetch: return "framebuffer fetch";
    case ShaderFeature::Multiview: return "multiview";
    case ShaderFeature::MultiViewport: return "several viewports";
    case ShaderFeature::VertexLayer: return "layer and viewport from a vertex shader";
    case ShaderFeature::StencilExport: return "stencil export";
    case ShaderFeature::PostDepthCoverage: return "post-depth coverage";
    case ShaderFeature::EarlyAndLateTests: return "early and late fragment tests";
    case ShaderFeature::FragmentInterlock: return "fragment shader interlock";
    case ShaderFeature::Barycentrics: return "barycentric coordinates";
    case ShaderFeature::ShadingRate: return "fragment shading rate";
    case ShaderFeature::FullyCovered: return "fully covered fragments";
    case ShaderFeature::FragmentDensity: return "fragment density";
    case ShaderFeature::Count: break;
    }
    return "";
}

class FeatureSet {
public:
    constexpr FeatureSet() = default;
    constexpr FeatureSet(std::initializer_list<ShaderFeature> features) {
        for (const ShaderFeature feature : features)
            bits_ |= uint64_t{1} << unsigned(feature);
    }
    static constexpr FeatureSet all() { return from_bits((uint64_t{1} << feature_count) - 1); }

    constexpr bool has(ShaderFeature feature) const { return (bits_ >> unsigned(feature) & 1) != 0; }
    constexpr FeatureSet operator+(FeatureSet other) const { return from_bits(bits_ | other.bits_); }
    constexpr FeatureSet operator-(FeatureSet other) const { return from_bits(bits_ & ~other.bits_); }
    constexpr FeatureSet& operator+=(FeatureSet other) { return *this = *this + other; }

private:
    static constexpr FeatureSet from_bits(uint64_t bits) {
        FeatureSet set;
        set.bits_ = bits;
        return set;
    }

    uint64_t bits_ = 0;
};

// What the reader and the shared lowering build from plain operations, so that any chip with compute shaders has it.
inline constexpr FeatureSet lowered_features{
    ShaderFeature::DotProduct,           ShaderFeature::VariablePointers, ShaderFeature::SharedVariablePointers,
    ShaderFeature::ExplicitSharedLayout, ShaderFeature::Float32Atomics,   ShaderFeature::SubgroupVote,
    ShaderFeature::SubgroupBallot,       ShaderFeature::SubgroupShuffle,  ShaderFeature::SubgroupQuad,
    ShaderFeature::SubgroupArithmetic,   ShaderFeature::SubgroupRotate};
// The same for a chip whose back end runs nir::lower_to_words().
inline constexpr FeatureSet small_and_wide_types{
    ShaderFeature::Int8,     ShaderFeature::Int16,     ShaderFeature::Int64,        ShaderFeature::Float16,
    ShaderFeature::Storage8, ShaderFeature::Storage16, ShaderFeature::InputOutput16};

// Where a shader first needs a feature.
struct FeatureUse {
    ShaderFeature feature;
    Place place;
};

} // namespace tepui
