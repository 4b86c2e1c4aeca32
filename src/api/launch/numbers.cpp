// The numbers in <tepui/launch.h> are those of the back ends' own enumerators. Add a line here with each new one.
#include <tepui/launch.h>

#include "compiler/interface.h"
#include "tepui_config.h"

#if TEPUI_HAS_AMD
#include "amd/compiler/launch.h"
#endif
#if TEPUI_HAS_BROADCOM
#include "broadcom/compiler/launch.h"
#endif
#if TEPUI_HAS_FREEDRENO
#include "freedreno/ir3/launch.h"
#endif

namespace tepui {

static_assert(TEPUI_LOCATION_POSITION == int(location::position));
static_assert(TEPUI_LOCATION_POINT_SIZE == int(location::point_size));
static_assert(TEPUI_LOCATION_CLIP_DISTANCE == int(location::clip_distance));
static_assert(TEPUI_LOCATION_CULL_DISTANCE == int(location::cull_distance));
static_assert(TEPUI_LOCATION_LAYER == int(location::layer));
static_assert(TEPUI_LOCATION_VIEWPORT_INDEX == int(location::viewport_index));
static_assert(TEPUI_LOCATION_PRIMITIVE_ID == int(location::primitive_id));
static_assert(TEPUI_LOCATION_CLIP_VERTEX == int(location::clip_vertex));
static_assert(TEPUI_LOCATION_DEPTH == int(location::depth));
static_assert(TEPUI_LOCATION_SAMPLE_MASK == int(location::sample_mask));

#if TEPUI_HAS_BROADCOM
static_assert(TEPUI_V3D_UNIFORM_CONSTANT == int(v3d::UniformKind::Constant));
static_assert(TEPUI_V3D_UNIFORM_BUFFER_WORD == int(v3d::UniformKind::BufferWord));
static_assert(TEPUI_V3D_UNIFORM_BUFFER_ADDRESS == int(v3d::UniformKind::BufferAddress));
static_assert(TEPUI_V3D_UNIFORM_BUFFER_SIZE == int(v3d::UniformKind::BufferSize));
static_assert(TEPUI_V3D_UNIFORM_TEXTURE_STATE == int(v3d::UniformKind::TextureState));
static_assert(TEPUI_V3D_UNIFORM_SAMPLER_STATE == int(v3d::UniformKind::SamplerState));
static_assert(TEPUI_V3D_UNIFORM_TEXTURE_SIZE == int(v3d::UniformKind::TextureSize));
static_assert(TEPUI_V3D_UNIFORM_TEXTURE_LEVELS == int(v3d::UniformKind::TextureLevels));
static_assert(TEPUI_V3D_UNIFORM_TEXTURE_SAMPLES == int(v3d::UniformKind::TextureSamples));
static_assert(TEPUI_V3D_UNIFORM_VIEWPORT_SCALE == int(v3d::UniformKind::ViewportScale));
static_assert(TEPUI_V3D_UNIFORM_VIEWPORT_DEPTH_OFFSET == int(v3d::UniformKind::ViewportDepthOffset));
static_assert(TEPUI_V3D_UNIFORM_WORKGROUP_COUNT == int(v3d::UniformKind::WorkgroupCount));
static_assert(TEPUI_V3D_UNIFORM_SHARED_ADDRESS == int(v3d::UniformKind::SharedAddress));
static_assert(TEPUI_V3D_UNIFORM_SPILL_ADDRESS == int(v3d::UniformKind::SpillAddress));
static_assert(TEPUI_V3D_UNIFORM_FRAMEBUFFER_LAYERS == int(v3d::UniformKind::FramebufferLayers));
static_assert(TEPUI_V3D_UNIFORM_DRAW_PARAMETER == int(v3d::UniformKind::DrawParameter));
static_assert(TEPUI_V3D_UNIFORM_TEXTURE_WRAP_MODES == int(v3d::UniformKind::TextureWrapModes));
static_assert(TEPUI_V3D_UNIFORM_TEXTURE_INVERSE_SIZE == int(v3d::UniformKind::TextureInverseSize));
static_assert(TEPUI_V3D_UNIFORM_CONSTANT_DATA_ADDRESS == int(v3d::UniformKind::ConstantDataAddress));
static_assert(TEPUI_V3D_UNIFORM_DEFAULT_BLOCK_ADDRESS == int(v3d::UniformKind::DefaultBlockAddress));
static_assert(TEPUI_V3D_UNIFORM_TEXEL_FORMAT == int(v3d::UniformKind::TexelFormat));
static_assert(TEPUI_V3D_UNIFORM_HALF_TEXTURE_STATE == int(v3d::UniformKind::HalfTextureState));
static_assert(TEPUI_V3D_UNIFORM_ALL_SAMPLES == int(v3d::UniformKind::AllSamples));
static_assert(TEPUI_V3D_UNIFORM_WORKGROUP_BASE == int(v3d::UniformKind::WorkgroupBase));
static_assert(TEPUI_V3D_UNIFORM_TEXTURE_IS_WIDE == int(v3d::UniformKind::TextureIsWide));
static_assert(TEPUI_V3D_UNIFORM_TEXTURE_BASE_LEVEL == int(v3d::UniformKind::TextureBaseLevel));
static_assert(TEPUI_V3D_UNIFORM_TEXTURE_BASE_LEVEL + 1 == int(v3d::UniformKind::Count));

static_assert(TEPUI_V3D_TEXEL_FLOAT == int(v3d::TexelEncoding::Float));
static_assert(TEPUI_V3D_TEXEL_UNORM == int(v3d::TexelEncoding::Unorm));
static_assert(TEPUI_V3D_TEXEL_SNORM == int(v3d::TexelEncoding::Snorm));
static_assert(TEPUI_V3D_TEXEL_INT == int(v3d::TexelEncoding::Int));
static_assert(TEPUI_V3D_TEXEL_UINT == int(v3d::TexelEncoding::Uint));

static_assert(TEPUI_V3D_VARYING_PERSPECTIVE == int(v3d::VaryingMode::Perspective));
static_assert(TEPUI_V3D_VARYING_LINEAR == int(v3d::VaryingMode::Linear));
static_assert(TEPUI_V3D_VARYING_FLAT == int(v3d::VaryingMode::Flat));
#endif

#if TEPUI_HAS_FREEDRENO
static_assert(TEPUI_ADRENO_CONST_IMMEDIATE == int(ir3::ConstKind::Immediate));
static_assert(TEPUI_ADRENO_CONST_NUM_WORKGROUPS == int(ir3::ConstKind::NumWorkgroups));
static_assert(TEPUI_ADRENO_CONST_BASE_WORKGROUP == int(ir3::ConstKind::BaseWorkgroup));
static_assert(TEPUI_ADRENO_CONST_BASE_VERTEX == int(ir3::ConstKind::BaseVertex));
static_assert(TEPUI_ADRENO_CONST_BASE_INSTANCE == int(ir3::ConstKind::BaseInstance));
static_assert(TEPUI_ADRENO_CONST_DRAW_ID == int(ir3::ConstKind::DrawId));
static_assert(TEPUI_ADRENO_CONST_TESS_FACTORS == int(ir3::ConstKind::TessFactors));
static_assert(TEPUI_ADRENO_CONST_TESS_PARAMETERS == int(ir3::ConstKind::TessParameters));

static_assert(TEPUI_ADRENO_SEMANTIC_LOCATION == int(ir3::Semantic::Location));
static_assert(TEPUI_ADRENO_SEMANTIC_VERTEX_ID == int(ir3::Semantic::VertexId));
static_assert(TEPUI_ADRENO_SEMANTIC_INSTANCE_ID == int(ir3::Semantic::InstanceId));
static_assert(TEPUI_ADRENO_SEMANTIC_PRIMITIVE_ID == int(ir3::Semantic::PrimitiveId));
static_assert(TEPUI_ADRENO_SEMANTIC_GEOMETRY_HEADER == int(ir3::Semantic::GeometryHeader));
static_assert(TEPUI_ADRENO_SEMANTIC_VERTEX_FLAGS == int(ir3::Semantic::VertexFlags));
static_assert(TEPUI_ADRENO_SEMANTIC_PERSPECTIVE_WEIGHTS == int(ir3::Semantic::PerspectiveWeights));
static_assert(TEPUI_ADRENO_SEMANTIC_LINEAR_WEIGHTS == int(ir3::Semantic::LinearWeights));
static_assert(TEPUI_ADRENO_SEMANTIC_FRAG_COORD == int(ir3::Semantic::FragCoord));
static_assert(TEPUI_ADRENO_SEMANTIC_FRONT_FACING == int(ir3::Semantic::FrontFacing));
static_assert(TEPUI_ADRENO_SEMANTIC_SAMPLE_ID == int(ir3::Semantic::SampleId));
static_assert(TEPUI_ADRENO_SEMANTIC_SAMPLE_MASK == int(ir3::Semantic::SampleMask));
static_assert(TEPUI_ADRENO_SEMANTIC_LOCAL_ID == int(ir3::Semantic::LocalId));
static_assert(TEPUI_ADRENO_SEMANTIC_PERSPECTIVE_CENTROID_WEIGHTS == int(ir3::Semantic::PerspectiveCentroidWeights));
static_assert(TEPUI_ADRENO_SEMANTIC_LINEAR_CENTROID_WEIGHTS == int(ir3::Semantic::LinearCentroidWeights));
static_assert(TEPUI_ADRENO_SEMANTIC_PERSPECTIVE_SAMPLE_WEIGHTS == int(ir3::Semantic::PerspectiveSampleWeights));
static_assert(TEPUI_ADRENO_SEMANTIC_LINEAR_SAMPLE_WEIGHTS == int(ir3::Semantic::LinearSampleWeights));
static_assert(TEPUI_ADRENO_SEMANTIC_INSTANCE_IN_DRAW == int(ir3::Semantic::InstanceInDraw));
static_assert(TEPUI_ADRENO_SEMANTIC_CONTROL_HEADER == int(ir3::Semantic::ControlHeader));
static_assert(TEPUI_ADRENO_SEMANTIC_PATCH_IN_BATCH == int(ir3::Semantic::PatchInBatch));
static_assert(TEPUI_ADRENO_SEMANTIC_TESS_COORD == int(ir3::Semantic::TessCoord));
#endif

#if TEPUI_HAS_AMD
static_assert(TEPUI_RDNA_TABLE_SCRATCH_ADDRESS == int(rdna::TableEntry::Kind::ScratchAddress));
static_assert(TEPUI_RDNA_TABLE_UNIFORMS == int(rdna::TableEntry::Kind::Uniforms));
static_assert(TEPUI_RDNA_TABLE_UNIFORMS_BUFFER == int(rdna::TableEntry::Kind::UniformsBuffer));
static_assert(TEPUI_RDNA_TABLE_CONSTANTS_BUFFER == int(rdna::TableEntry::Kind::ConstantsBuffer));
static_assert(TEPUI_RDNA_TABLE_BUFFERS == int(rdna::TableEntry::Kind::Buffers));
static_assert(TEPUI_RDNA_TABLE_IMAGES == int(rdna::TableEntry::Kind::Images));
static_assert(TEPUI_RDNA_TABLE_SAMPLERS == int(rdna::TableEntry::Kind::Samplers));
static_assert(TEPUI_RDNA_TABLE_VERTEX_BUFFER == int(rdna::TableEntry::Kind::VertexBuffer));
static_assert(TEPUI_RDNA_TABLE_WORKGROUPS == int(rdna::TableEntry::Kind::Workgroups));
static_assert(TEPUI_RDNA_TABLE_DRAW_PARAMETERS == int(rdna::TableEntry::Kind::DrawParameters));

static_assert(TEPUI_RDNA_TABLE_OFFCHIP_RING == int(rdna::TableEntry::Kind::OffchipRing));
static_assert(TEPUI_RDNA_TABLE_FACTOR_RING == int(rdna::TableEntry::Kind::FactorRing));
static_assert(TEPUI_RDNA_TABLE_GEOMETRY_RING == int(rdna::TableEntry::Kind::GeometryRing));
static_assert(TEPUI_RDNA_TABLE_COPY_RING == int(rdna::TableEntry::Kind::CopyRing));
static_assert(TEPUI_RDNA_TABLE_FEEDBACK_BUFFER == int(rdna::TableEntry::Kind::FeedbackBuffer));
static_assert(TEPUI_RDNA_TABLE_SAMPLE_POSITIONS == int(rdna::TableEntry::Kind::SamplePositions));
static_assert(TEPUI_RDNA_TABLE_COLOR_TARGET == int(rdna::TableEntry::Kind::ColorTarget));
static_assert(TEPUI_RDNA_TABLE_ATTRIBUTE_RING == int(rdna::TableEntry::Kind::AttributeRing));
static_assert(TEPUI_RDNA_ATTRIBUTE_SMOOTH == int(rdna::Attribute::Kind::Smooth));
static_assert(TEPUI_RDNA_ATTRIBUTE_FLAT == int(rdna::Attribute::Kind::Flat));
static_assert(TEPUI_RDNA_ATTRIBUTE_POINT_COORD == int(rdna::Attribute::Kind::PointCoord));
static_assert(TEPUI_RDNA_ATTRIBUTE_PRIMITIVE_ID == int(rdna::Attribute::Kind::PrimitiveId));
static_assert(TEPUI_RDNA_ATTRIBUTE_PER_VERTEX == int(rdna::Attribute::Kind::PerVertex));
static_assert(TEPUI_RDNA_STAGE_PRIMITIVE == int(rdna::HardwareStage::Primitive));
static_assert(TEPUI_RDNA_STAGE_HULL == int(rdna::HardwareStage::Hull));
static_assert(TEPUI_RDNA_STAGE_LEGACY_GEOMETRY == int(rdna::HardwareStage::LegacyGeometry));
static_assert(TEPUI_RDNA_STAGE_LEGACY_VERTEX == int(rdna::HardwareStage::LegacyVertex));
#endif

} // namespace tepui
