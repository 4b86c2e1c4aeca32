// A container is a fixed header and then the CompiledPipeline as util/archive.h writes it. It may come from a disk
// cache or from another release, so its size, checksum and enumerators are all checked before any of it is used.
#include "api/container.h"

#include <algorithm>
#include <cstring>

#include "util/archive.h"

namespace tepui {
namespace {

static_assert(std::endian::native == std::endian::little, "containers, SPIR-V and machine code are read as host words");

constexpr char magic[8] = {'T', 'E', 'P', 'U', 'I', 'S', 'H', 'D'};

struct ContainerHeader {
    char magic[8];
    uint32_t version;
    uint32_t payload_bytes;
    uint64_t checksum;
};
static_assert(sizeof(ContainerHeader) == container_header_bytes);

// FNV-1a.
uint64_t checksum(std::span<const uint8_t> bytes) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const uint8_t byte : bytes)
        hash = (hash ^ byte) * 0x100000001b3;
    return hash;
}

bool has_known_enumerators(const Interface& interface) {
    const auto known_uniform = [](const Uniform& row) { return row.type <= BaseType::Bool; };
    const auto known_resource = [&](const Resource& row) {
        return row.kind <= ResourceKind::InputAttachment && row.dim <= ImageDim::Buffer &&
               row.texel_type <= BaseType::Bool && std::all_of(row.members.begin(), row.members.end(), known_uniform);
    };
    const auto known_varying = [](const Varying& row) {
        return row.type <= BaseType::Bool && row.interpolation <= Interpolation::PerVertex &&
               row.sample_point <= SamplePoint::Sample;
    };
    return unsigned(interface.stage) < stage_count && interface.tessellation.mode.domain <= TessDomain::Quads &&
           interface.tessellation.mode.spacing <= TessSpacing::FractionalEven &&
           interface.fragment.depth_layout <= DepthLayout::Unchanged &&
           interface.fragment.interlock <= Interlock::Sample &&
           std::ranges::all_of(interface.feedback.outputs,
                               [](const FeedbackOutput& output) {
                                   return output.buffer < max_feedback_buffers && output.stream < max_streams;
                               }) &&
           std::max(interface.geometry.input, interface.geometry.output) <= Primitive::TrianglesAdjacency &&
           std::all_of(interface.uniforms.begin(), interface.uniforms.end(), known_uniform) &&
           std::all_of(interface.resources.begin(), interface.resources.end(), known_resource) &&
           std::all_of(interface.inputs.begin(), interface.inputs.end(), known_varying) &&
           std::all_of(interface.outputs.begin(), interface.outputs.end(), known_varying);
}

// They index tables, and a later release may have appended some.
void check_enumerators(const CompiledPipeline& pipeline) {
    bool known = true;
    for (const CompiledStage& stage : pipeline.stages)
        known = known && has_known_enumerators(stage.interface);
    for (const CompiledShader& shader : pipeline.shaders)
        known =
            known && unsigned(shader.stage) < stage_count && shader.statistics.schedule_mode <= ScheduleMode::Fallback;
    if (!known)
        fail(ErrorKind::Unsupported, "the container has a stage, type or mode that this release does not know");
}

} // namespace

std::vector<uint8_t> to_container(const CompiledPipeline& pipeline) {
    return wrap_in_container(to_archive(pipeline));
}

std::vector<uint8_t> wrap_in_container(std::span<const uint8_t> payload) {
    ContainerHeader header{{}, container_version, uint32_t(payload.size()), checksum(payload)};
    std::memcpy(header.magic, magic, sizeof magic);
    std::vector<uint8_t> bytes(sizeof header + payload.size());
    std::memcpy(bytes.data(), &header, sizeof header);
    std::copy(payload.begin(), payload.end(), bytes.begin() + sizeof header);
    return bytes;
}

bool is_container(std::span<const uint8_t> bytes) {
    return bytes.size() >= sizeof magic && std::memcmp(bytes.data(), magic, sizeof magic) == 0;
}

CompiledPipeline from_container(std::span<const uint8_t> bytes, const std::string& path) {
    if (!is_container(bytes))
        fail_at({path}, ErrorKind::InvalidInput, "this is not a compiled shader container");
    ContainerHeader header{};
    std::memcpy(&header, bytes.data(), std::min(sizeof header, bytes.size()));
    if (header.version > container_version)
        fail_at({path}, ErrorKind::Unsupported, "the container has version {}, and this release reads up to {}",
                header.version, container_version);
    if (bytes.size() != sizeof header + header.payload_bytes)
        fail_at({path}, ErrorKind::InvalidInput, "the container is damaged: it has {} bytes instead of {}",
                bytes.size(), sizeof header + header.payload_bytes);
    const std::span<const uint8_t> payload = bytes.subspan(sizeof header);
    if (header.version == 0 || checksum(payload) != header.checksum)
        fail_at({path}, ErrorKind::InvalidInput, "the container is damaged: its checksum does not match");
    try {
        auto pipeline = from_archive<CompiledPipeline>(payload);
        check_enumerators(pipeline);
        return pipeline;
    } catch (const Error& error) {
        throw error.in_file(path);
    }
}

} // namespace tepui
