#include "compiler/glsl/offered_extensions.h"

#include "util/text.h"

namespace tepui::glsl {
namespace {

struct FeatureExtensions {
    ShaderFeature feature;
    std::string_view names; // without "GL_"
};

constexpr FeatureExtensions feature_extensions[] = {
    {ShaderFeature::Int8, "EXT_shader_explicit_arithmetic_types_int8"},
    {ShaderFeature::Int16, "EXT_shader_explicit_arithmetic_types_int16 AMD_gpu_shader_int16"},
    {ShaderFeature::Int64, "EXT_shader_explicit_arithmetic_types_int64 ARB_gpu_shader_int64"},
    {ShaderFeature::Float16, "EXT_shader_explicit_arithmetic_types_float16 AMD_gpu_shader_half_float"},
    {ShaderFeature::Float64,
     "EXT_shader_explicit_arithmetic_types_float64 ARB_gpu_shader_fp64 ARB_vertex_attrib_64bit"},
    {ShaderFeature::Storage8, "EXT_shader_8bit_storage"},
    {ShaderFeature::Storage16, "EXT_shader_16bit_storage"},
    {ShaderFeature::BufferAddresses, "EXT_buffer_reference EXT_buffer_reference2 EXT_buffer_reference_uvec2"},
    {ShaderFeature::ExplicitSharedLayout, "EXT_shared_memory_block"},
    {ShaderFeature::BufferInt64Atomics, "EXT_shader_atomic_int64 NV_shader_atomic_int64"},
    {ShaderFeature::Float32Atomics, "EXT_shader_atomic_float EXT_shader_atomic_float2 NV_shader_atomic_float"},
    {ShaderFeature::Int64Images, "EXT_shader_image_int64"},
    {ShaderFeature::ImageLevels, "AMD_shader_image_load_store_lod"},
    {ShaderFeature::GatherLevels, "AMD_texture_gather_bias_lod"},
    {ShaderFeature::MinLod, "ARB_sparse_texture_clamp"},
    {ShaderFeature::SparseResidency, "ARB_sparse_texture2"},
    {ShaderFeature::SubgroupVote, "KHR_shader_subgroup_vote ARB_shader_group_vote"},
    {ShaderFeature::SubgroupBallot, "KHR_shader_subgroup_ballot ARB_shader_ballot"},
    {ShaderFeature::SubgroupShuffle, "KHR_shader_subgroup_shuffle KHR_shader_subgroup_shuffle_relative"},
    {ShaderFeature::SubgroupQuad, "KHR_shader_subgroup_quad"},
    {ShaderFeature::SubgroupArithmetic,
     "KHR_shader_subgroup_arithmetic KHR_shader_subgroup_clustered AMD_shader_ballot"},
    {ShaderFeature::ComputeDerivatives, "NV_compute_shader_derivatives"},
    {ShaderFeature::Clock, "ARB_shader_clock EXT_shader_realtime_clock"},
    {ShaderFeature::DrawParameters, "ARB_shader_draw_parameters"},
    {ShaderFeature::SampleShading, "ARB_sample_shading OES_sample_variables"},
    {ShaderFeature::FramebufferFetch, "EXT_shader_framebuffer_fetch EXT_shader_framebuffer_fetch_non_coherent"},
    {ShaderFeature::Multiview, "EXT_multiview OVR_multiview OVR_multiview2"},
    {ShaderFeature::MultiViewport, "ARB_viewport_array OES_viewport_array"},
    {ShaderFeature::VertexLayer,
     "ARB_shader_viewport_layer_array AMD_vertex_shader_layer AMD_vertex_shader_viewport_index"},
    {ShaderFeature::StencilExport, "ARB_shader_stencil_export"},
    {ShaderFeature::PostDepthCoverage, "ARB_post_depth_coverage EXT_post_depth_coverage"},
    {ShaderFeature::FragmentInterlock, "ARB_fragment_shader_interlock"},
    {ShaderFeature::Barycentrics, "EXT_fragment_shader_barycentric NV_fragment_shader_barycentric"},
    {ShaderFeature::ShadingRate, "EXT_fragment_shading_rate"},
    {ShaderFeature::FragmentDensity, "EXT_fragment_invocation_density"},
};

} // namespace

std::vector<std::string> extensions_beyond(FeatureSet features) {
    std::vector<std::string> extensions;
    for (const auto& [feature, names] : feature_extensions)
        if (!features.has(feature))
            for (const std::string_view name : split_words(names))
                extensions.push_back("GL_" + std::string(name));
    return extensions;
}

} // namespace tepui::glsl
