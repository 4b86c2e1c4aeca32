// CP_LOAD_STATE6 fills the shader cores' own memories. Constants and the table of uniform buffers exist only there.
// Code and the other descriptors are only fetched ahead into caches, and a miss reads them where the registers point.
#include "freedreno/device/commands/command_processor.h"

#include "util/error.h"

namespace tepui::adreno {
namespace {

// In the order of the state blocks.
constexpr Stage stage_of_block[] = {Stage::Vertex,   Stage::TessControl, Stage::TessEvaluation,
                                    Stage::Geometry, Stage::Fragment,    Stage::Compute};
constexpr size_t max_uniform_buffers = 256;

// Copies the packet's units to their place in `table`, whose own elements may be smaller.
template <typename Element>
void load_units(Gpu& gpu, const Packet& packet, std::span<Element> table, size_t unit_bytes) {
    const size_t first = packet.get(reg::CP_LOAD_STATE6_0_DST_OFF), count = packet.get(reg::CP_LOAD_STATE6_0_NUM_UNIT);
    if ((first + count) * unit_bytes > table.size_bytes())
        fail(ErrorKind::Fault, "it loads units {} to {} of a table that has {}", first, first + count - 1,
             table.size_bytes() / unit_bytes);
    const std::span<std::byte> to = std::as_writable_bytes(table).subspan(first * unit_bytes, count * unit_bytes);
    const auto source = reg::a6xx_state_src(packet.get(reg::CP_LOAD_STATE6_0_STATE_SRC));
    if (source == reg::SS6_DIRECT)
        std::memcpy(to.data(), packet.need(3 + to.size() / 4).from(3).data(), to.size());
    else if (source != reg::SS6_INDIRECT)
        fail(ErrorKind::Unsupported, "a load of constants from {} is not simulated", reg::name_of(source));
    else if (count != 0)
        gpu.memory.read(packet.address(reg::CP_LOAD_STATE6_EXT_SRC_ADDR), to.data(), to.size());
}

} // namespace

void load_state(Gpu& gpu, const Packet& packet) {
    const auto block = reg::a6xx_state_block(packet.get(reg::CP_LOAD_STATE6_0_STATE_BLOCK));
    const uint32_t type = packet.get(reg::CP_LOAD_STATE6_0_STATE_TYPE);
    const uint32_t source = packet.get(reg::CP_LOAD_STATE6_0_STATE_SRC);
    const bool is_of_stage = block >= reg::SB6_VS_SHADER && block <= reg::SB6_CS_SHADER;
    const bool is_table = type == reg::ST6_CONSTANTS || (type == reg::ST6_UBO && source != reg::SS6_BINDLESS);

    if (is_of_stage && is_table) {
        LoadedState& loaded = gpu.loaded[unsigned(stage_of_block[block - reg::SB6_VS_SHADER])];
        if (type == reg::ST6_CONSTANTS)
            return load_units<uint32_t>(gpu, packet, loaded.consts, 16);
        const size_t end = packet.get(reg::CP_LOAD_STATE6_0_DST_OFF) + packet.get(reg::CP_LOAD_STATE6_0_NUM_UNIT);
        loaded.uniform_buffers.resize(std::clamp(end, loaded.uniform_buffers.size(), max_uniform_buffers));
        return load_units<uint64_t>(gpu, packet, loaded.uniform_buffers, 8);
    }
    // This block has no constants or uniform buffers, so those two types name the constants that the stages share.
    if (block == reg::SB6_IBO && is_table)
        return load_units<uint32_t>(gpu, packet, gpu.shared_consts[type == reg::ST6_UBO ? 1 : 0], 4);

    if (block > reg::SB6_CS_TEX && block < reg::SB6_VS_SHADER)
        fail(ErrorKind::Fault, "there is no state block {}", reg::name_of(block));
    if (source != reg::SS6_INDIRECT && source != reg::SS6_BINDLESS)
        fail(ErrorKind::Unsupported, "code and descriptors for {} are simulated only where they lie in memory",
             reg::name_of(block));
}

} // namespace tepui::adreno
