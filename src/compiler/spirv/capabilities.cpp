// What a module declares that it needs, and the record of what it really uses.
#include "compiler/spirv/capabilities.h"

#include "compiler/spirv/names.h"
#include "compiler/spirv/newer_enums.h"
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

constexpr CapabilityRow capability_rows[] = {
    {SpvCapabilityMatrix},
    {SpvCapabilityShader},
    {SpvCapabilityGeometry},
    {SpvCapabilityAtomicStorage},
    {SpvCapabilityGeometryPointSize},
    {SpvCapabilityImageGatherExtended},
    {SpvCapabilityUniformBufferArrayDynamicIndexing},
    {SpvCapabilitySampledImageArrayDynamicIndexing},
    {SpvCapabilityStorageBufferArrayDynamicIndexing},
    {SpvCapabilityStorageImageArrayDynamicIndexing},
    {SpvCapabilityClipDistance},
    {SpvCapabilityCullDistance},
    {SpvCapabilityImageCubeArray},
    {SpvCapabilityImageRect},
    {SpvCapabilitySampledRect},
    {SpvCapabilityInputAttachment},
    {SpvCapabilitySampled1D},
    {SpvCapabilityImage1D},
    {SpvCapabilitySampledCubeArray},
    {SpvCapabilitySampledBuffer},
    {SpvCapabilityImageBuffer},
    {SpvCapabilityImageMSArray},
    {SpvCapabilityStorageImageExtendedFormats},
    {SpvCapabilityImageQuery},
    {SpvCapabilityDerivativeControl},
    {SpvCapabilityInterpolationFunction},
    {SpvCapabilityStorageImageReadWithoutFormat},
    {SpvCapabilityStorageImageWriteWithoutFormat},
    {SpvCapabilityGroupNonUniform},
    {SpvCapabilityDeviceGroup},
    {SpvCapabilityLongConstantCompositeINTEL},
    {SpvCapabilitySignedZeroInfNanPreserve},
    {SpvCapabilityRoundingModeRTE},
    {SpvCapabilityShaderNonUniform},
    {SpvCapabilityRuntimeDescriptorArray},
    {SpvCapabilityInputAttachmentArrayDynamicIndexing},
    {SpvCapabilityUniformTexelBufferArrayDynamicIndexing},
    {SpvCapabilityStorageTexelBufferArrayDynamicIndexing},
    {SpvCapabilityUniformBufferArrayNonUniformIndexing},
    {SpvCapabilitySampledImageArrayNonUniformIndexing},
    {SpvCapabilityStorageBufferArrayNonUniformIndexing},
    {SpvCapabilityStorageImageArrayNonUniformIndexing},
    {SpvCapabilityVulkanMemoryModel},
    {SpvCapabilityVulkanMemoryModelDeviceScope},
    {SpvCapabilityDemoteToHelperInvocation},
    {SpvCapabilityTessellation},
    {SpvCapabilityTessellationPointSize},
    {SpvCapabilityAtomicStorageOps},
    {SpvCapabilityDenormPreserve},
    {SpvCapabilityDenormFlushToZero},
    {SpvCapabilityInputAttachmentArrayNonUniformIndexing},
    {SpvCapabilityUniformTexelBufferArrayNonUniformIndexing},
    {SpvCapabilityStorageTexelBufferArrayNonUniformIndexing},
    {SpvCapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR},
    {SpvCapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR},
    {SpvCapabilityDotProductInputAll},
    {SpvCapabilityDotProductInput4x8Bit},
    {SpvCapabilityDotProductInput4x8BitPacked},
    {SpvCapabilityExpectAssumeKHR},
    {SpvCapabilityIntegerFunctions2INTEL},
    {SpvCapabilityFragmentMaskAMD},
    {SpvCapabilityFloat16ImageAMD},
    {newer::capability_replicated_composites},
    {newer::capability_float_controls2},
    {newer::capability_quad_control, ShaderFeature::SubgroupQuad, true},
    {SpvCapabilityInt8, ShaderFeature::Int8},
    {SpvCapabilityInt16, ShaderFeature::Int16},
    {SpvCapabilityInt64, ShaderFeature::Int64},
    {SpvCapabilityFloat16, ShaderFeature::Float16},
    {SpvCapabilityFloat64, ShaderFeature::Float64, true},
    {SpvCapabilityStorageBuffer8BitAccess, ShaderFeature::Storage8},
    {SpvCapabilityUniformAndStorageBuffer8BitAccess, ShaderFeature::Storage8},
    {SpvCapabilityStoragePushConstant8, ShaderFeature::Storage8},
    {SpvCapabilityStorageBuffer16BitAccess, ShaderFeature::Storage16},
    {SpvCapabilityUniformAndStorageBuffer16BitAccess, ShaderFeature::Storage16},
    {SpvCapabilityStoragePushConstant16, ShaderFeature::Storage16},
    {SpvCapabilityStorageInputOutput16, ShaderFeature::InputOutput16},
    {SpvCapabilityDotProduct, ShaderFeature::DotProduct},
    {SpvCapabilityPhysicalStorageBufferAddresses, ShaderFeature::BufferAddresses},
    {SpvCapabilityVariablePointersStorageBuffer, ShaderFeature::VariablePointers},
    {SpvCapabilityVariablePointers, ShaderFeature::SharedVariablePointers},
    {SpvCapabilityWorkgroupMemoryExplicitLayoutKHR, ShaderFeature::ExplicitSharedLayout},
    {SpvCapabilityInt64Atomics, ShaderFeature::BufferInt64Atomics},
    {SpvCapabilityAtomicFloat32AddEXT, ShaderFeature::Float32Atomics},
    {SpvCapabilityAtomicFloat32MinMaxEXT, ShaderFeature::Float32Atomics},
    {SpvCapabilityAtomicFloat64AddEXT, ShaderFeature::Float64Atomics},
    {SpvCapabilityAtomicFloat64MinMaxEXT, ShaderFeature::Float64Atomics},
    {SpvCapabilityStorageImageMultisample, ShaderFeature::MultisampledImages},
    {SpvCapabilityInt64ImageEXT, ShaderFeature::Int64Images},
    {SpvCapabilityImageReadWriteLodAMD, ShaderFeature::ImageLevels},
    {SpvCapabilityImageGatherBiasLodAMD, ShaderFeature::GatherLevels},
    {SpvCapabilityMinLod, ShaderFeature::MinLod},
    {SpvCapabilitySparseResidency, ShaderFeature::SparseResidency},
    {SpvCapabilityGroupNonUniformVote, ShaderFeature::SubgroupVote},
    {SpvCapabilitySubgroupVoteKHR, ShaderFeature::SubgroupVote},
    {SpvCapabilityGroupNonUniformBallot, ShaderFeature::SubgroupBallot},
    {SpvCapabilitySubgroupBallotKHR, ShaderFeature::SubgroupBallot},
    {SpvCapabilityGroupNonUniformShuffle, ShaderFeature::SubgroupShuffle},
    {SpvCapabilityGroupNonUniformShuffleRelative, ShaderFeature::SubgroupShuffle},
    {SpvCapabilityGroupNonUniformQuad, ShaderFeature::SubgroupQuad},
    {SpvCapabilityGroupNonUniformArithmetic, ShaderFeature::SubgroupArithmetic},
    {SpvCapabilityGroupNonUniformClustered, ShaderFeature::SubgroupArithmetic},
    {SpvCapabilityGroups, ShaderFeature::SubgroupArithmetic},
    {SpvCapabilityGroupNonUniformRotateKHR, ShaderFeature::SubgroupRotate},
    {SpvCapabilityComputeDerivativeGroupLinearNV, ShaderFeature::ComputeDerivatives},
    {SpvCapabilityComputeDerivativeGroupQuadsNV, ShaderFeature::ComputeDerivatives},
    {SpvCapabilityShaderClockKHR, ShaderFeature::Clock},
    {SpvCapabilityRoundingModeRTZ, ShaderFeature::RoundTowardsZero},
    {SpvCapabilityDrawParameters, ShaderFeature::DrawParameters},
    {SpvCapabilitySampleRateShading, ShaderFeature::SampleShading},
    {SpvCapabilityMultiViewport, ShaderFeature::MultiViewport},
    {SpvCapabilityShaderLayer, ShaderFeature::VertexLayer},
    {SpvCapabilityShaderViewportIndex, ShaderFeature::VertexLayer},
    {SpvCapabilityShaderViewportIndexLayerEXT, ShaderFeature::VertexLayer},
    {SpvCapabilityTransformFeedback, ShaderFeature::TransformFeedback, true},
    {SpvCapabilityGeometryStreams, ShaderFeature::GeometryStreams, true},
    {SpvCapabilityMultiView, ShaderFeature::Multiview, true},
    {SpvCapabilityStencilExportEXT, ShaderFeature::StencilExport, true},
    {SpvCapabilitySampleMaskPostDepthCoverage, ShaderFeature::PostDepthCoverage, true},
    {SpvCapabilityFragmentShaderPixelInterlockEXT, ShaderFeature::FragmentInterlock, true},
    {SpvCapabilityFragmentShaderSampleInterlockEXT, ShaderFeature::FragmentInterlock, true},
    {SpvCapabilityFragmentBarycentricKHR, ShaderFeature::Barycentrics, true},
    {SpvCapabilityFragmentShadingRateKHR, ShaderFeature::ShadingRate, true},
    {SpvCapabilityFragmentFullyCoveredEXT, ShaderFeature::FullyCovered, true},
    {SpvCapabilityFragmentDensityEXT, ShaderFeature::FragmentDensity, true},
};

} // namespace

const CapabilityRow* find_capability(uint32_t capability) {
    const auto* row = std::ranges::find(capability_rows, capability, &CapabilityRow::capability);
    return row != std::end(capability_rows) ? row : nullptr;
}

void Reader::read_capability() {
    const uint32_t capability = word(1);
    if (capability == SpvCapabilityCooperativeMatrixNV || capability == newer::capability_cooperative_matrix)
        unsupported("cooperative matrices are not supported");
    const CapabilityRow* row = find_capability(capability);
    if (row == nullptr)
        unsupported("capability {} is not supported", name_of(NameKind::Capability, capability));
    if (!row->feature)
        return;
    declared_features_ += {*row->feature};
    if (row->counts_if_declared)
        need(*row->feature);
}

// For a type that has neither 1 nor 32 bits.
void Reader::need_arithmetic_on(const Type& type) {
    if (type.is_address())
        need(ShaderFeature::BufferAddresses);
    else if (type.base == BaseType::Float)
        need(type.bit_size == 16 ? ShaderFeature::Float16 : ShaderFeature::Float64);
    else
        need(type.bit_size == 8    ? ShaderFeature::Int8
             : type.bit_size == 16 ? ShaderFeature::Int16
                                   : ShaderFeature::Int64);
}

// A declaration has no line, so the first use that has one takes its place.
void Reader::note_feature(ShaderFeature feature) {
    if (!b.reachable())
        return;
    const auto use = std::ranges::find(shader_.features, feature, &FeatureUse::feature);
    if (use == shader_.features.end())
        shader_.features.push_back({feature, place()});
    else if (b.line.known())
        use->place = place();
    if (b.line.known())
        placed_features_ += {feature};
}

} // namespace tepui::spirv
