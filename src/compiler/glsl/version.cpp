// The table of features that glslang accepts only at a later version than their extension allows. A row says: with this
// extension enabled, a complaint that contains one of these texts goes away at this version.
#include "compiler/glsl/version.h"

#include <algorithm>

#include "util/text.h"

namespace tepui::glsl {
namespace {

struct LateFeature {
    std::string_view extension; // without "GL_"; empty if every desktop shader from `since` on has the feature
    unsigned version;
    std::string_view complaints; // parts of glslang's messages, between '|'
    unsigned since = 110;
};

constexpr std::string_view any_complaint = " ";
constexpr std::string_view integer_functions =
    "no matching overloaded|ambiguous|cannot convert|not convertible|wrong operand types";
constexpr std::string_view depth_layouts = "'layout'|'depth_|'gl_FragDepth'|for stage outputs";
constexpr std::string_view stage_variables = "for stage inputs|for stage outputs|'layout'";

// In the order of versions.
constexpr LateFeature late_features[] = {
    // Mesa has the integer forms of these at every version, and shaders rely on it.
    {"", 130, "'min' : no matching|'max' : no matching|'clamp' : no matching|from ' global float' to ' temp int'"},
    {"EXT_gpu_shader4", 130, any_complaint},
    {"EXT_texture_array", 130, "'sampler1DArray|'sampler2DArray|'texture'|'textureLod'"},
    {"ARB_explicit_attrib_location", 130, stage_variables},
    {"ARB_fragment_coord_conventions", 130, stage_variables},
    {"ARB_separate_shader_objects", 130, stage_variables},
    // GL_ARB_texture_rectangle is enabled from the start.
    {"", 140, "'sampler2DRect|'texture2DRect|'shadow2DRect"},
    {"ARB_draw_instanced", 140, "'gl_InstanceID'"},
    {"EXT_gpu_shader4", 140, any_complaint},
    {"ARB_uniform_buffer_object", 140, "'layout'|'uniform block'"},
    {"ARB_separate_shader_objects", 140, "'layout'"},
    {"ARB_fragment_coord_conventions", 140, "'layout'"},
    {"", 150, "'inverse'|'determinant'", 140},
    {"ARB_fragment_coord_conventions", 150, "'gl_FragCoord'|origin_upper_left|pixel_center_integer"},
    {"EXT_gpu_shader4", 150, "'gl_PrimitiveID'"},
    {"ARB_compatibility", 330, "'gl_|'ftransform'", 140},
    {"ARB_explicit_attrib_location", 330, "index layout qualifier|location qualifier"},
    {"ARB_blend_func_extended", 330, "index layout qualifier"},
    {"ARB_shader_bit_encoding", 330, "BitsTo"},
    {"AMD_texture_texture4", 400, "'textureGather'"},
    {"ARB_compatibility", 400, "'gl_Front|'gl_Back|'gl_TexCoord'|'gl_FogFragCoord'|'gl_ClipVertex'", 140},
    {"ARB_gpu_shader5", 400, integer_functions},
    {"ARB_gpu_shader5", 400,
     "'textureGather|'precise'|'sample'|'invocations'|stream|'gl_InvocationID'|'gl_SampleMaskIn'|variable indexing"},
    {"MESA_shader_integer_functions", 400, integer_functions},
    {"ARB_gpu_shader_fp64", 400, "double|'dvec|'dmat"},
    {"ARB_gpu_shader_fp64", 400, integer_functions},
    {"ARB_sample_shading", 400, "'gl_Sample|'gl_NumSamples'"},
    {"ARB_shader_image_load_store", 400, "variable indexing sampler array"},
    {"ARB_texture_cube_map_array", 400, "samplerCubeArray"},
    {"ARB_texture_gather", 400, "'textureGather"},
    {"ARB_texture_query_lod", 400, "'textureQueryL"},
    {"", 410, "built-in block redeclaration|'gl_TexCoord' : identifiers starting", 150},
    {"ARB_separate_shader_objects", 410, "location qualifier"},
    {"ARB_vertex_attrib_64bit", 410, "double|'dvec|'dmat"},
    {"ARB_viewport_array", 410, "'gl_ViewportIndex'|'gl_MaxViewports'"},
    {"EXT_gpu_shader4", 420, "qualifiers must appear before"},
    {"AMD_conservative_depth", 420, depth_layouts},
    {"ARB_conservative_depth", 420, depth_layouts},
    {"ARB_shader_atomic_counters", 420, "'binding'|'offset'|'layout'|atomic_uint|'atomicCounter|AtomicCounter"},
    {"ARB_shader_image_load_store", 420,
     "'layout'|image|Image|'early_fragment_tests'|'memoryBarrier'|'coherent'|'volatile'|'restrict'|only'"},
    {"ARB_shading_language_420pack", 420, "'layout'|'binding'|TexelOffset'"},
    {"ARB_shading_language_packing", 420, "'pack|'unpack"},
    {"ARB_arrays_of_arrays", 430, "arrays of arrays|array of array"},
    {"ARB_compute_shader", 430, "'atomic|'gl_MaxCompute|arrier"},
    {"ARB_explicit_uniform_location", 430, "location qualifier"},
    {"ARB_fragment_layer_viewport", 430, "'gl_Layer'|'gl_ViewportIndex'"},
    {"ARB_shader_image_size", 430, "'imageSize'"},
    {"ARB_shader_storage_buffer_object", 430,
     "buffer|'layout'|'binding'|'std430'|'atomic|'coherent'|'volatile'|'restrict'|only'|'length'|ShaderOutputRes"},
    {"ARB_texture_query_levels", 430, "'textureQueryLevels'"},
    {"", 440, "location qualifier on in/out block", 410},
    {"ARB_separate_shader_objects", 440, "location qualifier on in/out block"},
    {"ARB_enhanced_layouts", 440,
     "layout-id value|offset|align|'component'|location|transform feedback|TransformFeedback|'std430'"},
    {"AMD_shader_trinary_minmax", 450, "'min3'|'max3'|'mid3'"},
    {"AMD_vertex_shader_layer", 450, "'gl_Layer'"},
    {"AMD_vertex_shader_viewport_index", 450, "'gl_ViewportIndex'"},
    {"ARB_cull_distance", 450, "CullDistance"},
    {"ARB_derivative_control", 450, "Fine'|Coarse'"},
    {"ARB_ES3_1_compatibility", 450, "'mix'|'gl_HelperInvocation'|'gl_MaxSamples'|'memoryBarrierByRegion'"},
    {"ARB_gpu_shader_int64", 450, "64-bit|int64_t|64vec|nt2x32'"},
    {"ARB_gpu_shader_int64", 450, integer_functions},
    {"ARB_shader_ballot", 450, "ARB'"},
    {"ARB_shader_clock", 450, "'clock"},
    {"ARB_shader_draw_parameters", 450, "'gl_Base|'gl_DrawID"},
    {"ARB_shader_group_vote", 450, "Invocation"},
    {"ARB_shader_texture_image_samples", 450, "Samples'"},
    {"ARB_shader_viewport_layer_array", 450, "'gl_Layer'|'gl_ViewportIndex'"},
    {"EXT_shader_integer_mix", 450, "'mix'|cannot convert|not convertible"},
    {"NV_shader_atomic_float", 450, "'atomic|'imageAtomic"},
    {"NV_shader_atomic_int64", 450, "'atomic"},
    {"NV_viewport_array2", 450, "'gl_Layer'|'gl_Viewport"},
    {"ARB_shader_atomic_counter_ops", 460, "'atomicCounter"},
};

} // namespace

std::optional<Version> declared_version(std::string_view text) {
    const auto skip_past = [&](std::string_view end) {
        text.remove_prefix(std::min(text.find(end, 2), text.size() - end.size()) + end.size());
    };
    for (text = trim(text); text.starts_with("//") || text.starts_with("/*"); text = trim(text))
        skip_past(text[1] == '/' ? "\n" : "*/");
    if (!text.starts_with('#'))
        return std::nullopt;
    const std::vector<std::string_view> words = split_words(text.substr(1, text.find_first_of("\n/") - 1));
    const std::optional<int64_t> number = words.size() > 1 ? parse_integer(words[1]) : std::nullopt;
    if (!number || words[0] != "version")
        return std::nullopt;
    return Version{unsigned(*number), std::string(words.size() > 2 ? words[2] : "")};
}

Version raised_to(unsigned number) {
    return {number, number >= 150 ? "compatibility" : ""};
}

unsigned version_with_overloads(const Version& own, const Extensions& enabled) {
    const bool adds_some = enabled.contains("GL_ARB_gpu_shader_int64") || enabled.contains("GL_EXT_shader_integer_mix");
    return adds_some && !own.is_es() ? 450 : 0;
}

unsigned version_with_feature(std::string_view complaint, const Version& own, const Extensions& enabled,
                              unsigned tried) {
    const auto mentions = [&](std::string_view part) { return complaint.find(part) != std::string_view::npos; };
    if (own.is_es()) {
        const bool is_format = enabled.contains("GL_NV_image_formats") && mentions("image load-store format");
        const bool is_viewport = enabled.contains("GL_OES_viewport_array") && mentions("Viewport");
        return is_format || is_viewport ? 460 : 0;
    }
    const auto is_enabled = [&](std::string_view name) {
        return name.empty() || enabled.contains("GL_" + std::string(name)) ||
               (name == "ARB_compatibility" && own.profile == "compatibility");
    };
    unsigned version = 0;
    for (const LateFeature& feature : late_features) {
        if (version > tried || own.number < feature.since || !is_enabled(feature.extension))
            continue;
        if (const auto parts = split(feature.complaints, '|'); std::any_of(parts.begin(), parts.end(), mentions))
            version = feature.version;
    }
    return version;
}

} // namespace tepui::glsl
