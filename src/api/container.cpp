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

// FNV-1a.
uint64_t checksum(std::span<const uint8_t> bytes) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const uint8_t byte : bytes)
        hash = (hash ^ byte) * 0x100000001b3;
    return hash;
}

} // namespace

std::vector<uint8_t> to_container(const CompiledPipeline& pipeline) {
    const std::vector<uint8_t> payload = to_archive(pipeline);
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
        fail_at({path}, ErrorKind::Unsupported, "the container has version %u, and this release reads up to %u",
                header.version, container_version);
    if (bytes.size() != sizeof header + header.payload_bytes)
        fail_at({path}, ErrorKind::InvalidInput, "the container is damaged: it has %zu bytes instead of %zu",
                bytes.size(), sizeof header + header.payload_bytes);
    const std::span<const uint8_t> payload = bytes.subspan(sizeof header);
    if (header.version == 0 || checksum(payload) != header.checksum)
        fail_at({path}, ErrorKind::InvalidInput, "the container is damaged: its checksum does not match");
    try {
        return from_archive<CompiledPipeline>(payload);
    } catch (const Error& error) {
        throw error.in_file(path);
    }
}

} // namespace tepui
