// The packets that launch draws and dispatches, and the draw states and the predicate that come before them.
//
// A draw state is a stream that is only noted when it is set. The next launch runs those that were set since the last
// one, so that a tiler can skip the state of draws that a bin does not show.
#include "freedreno/device/commands/command_processor.h"

#include <utility>

#include "util/error.h"

namespace tepui::adreno {
namespace {

// As Vulkan and OpenGL lay them out. Only an indexed draw has a first index.
struct IndirectDraw {
    uint32_t count, instances, first_index, first_vertex, first_instance;
};

IndirectDraw read_indirect_draw(runtime::Memory& memory, uint64_t address, bool is_indexed) {
    if (is_indexed)
        return memory.load<IndirectDraw>(address);
    const auto words = memory.load<std::array<uint32_t, 4>>(address);
    return {words[0], words[1], 0, words[2], words[3]};
}

} // namespace

void CommandProcessor::set_draw_states(const Packet& packet) {
    for (unsigned entry = 0; 3 * entry < packet.size(); ++entry) {
        packet.need(3 * entry + 3);
        if (packet.is_set(reg::CP_SET_DRAW_STATE_0_DISABLE_ALL_GROUPS, entry)) {
            due_draw_states_ = 0;
            continue;
        }
        const uint32_t group = packet.get(reg::CP_SET_DRAW_STATE_0_GROUP_ID, entry);
        due_draw_states_ &= ~(1U << group);
        if (packet.is_set(reg::CP_SET_DRAW_STATE_0_DISABLE, entry) ||
            !packet.is_set(reg::CP_SET_DRAW_STATE_0_SYSMEM, entry))
            continue;
        draw_states_[group] = {packet.pair(3 * entry + 1), packet.get(reg::CP_SET_DRAW_STATE_0_COUNT, entry)};
        if (runs_draw_states_at_once_ || packet.is_set(reg::CP_SET_DRAW_STATE_0_LOAD_IMMED, entry))
            call(draw_states_[group]);
        else
            due_draw_states_ |= 1U << group;
    }
}

// The drivers count on the order: the lowest group configures the stages, which the later ones load.
void CommandProcessor::run_draw_states() {
    for_each_bit(std::exchange(due_draw_states_, 0), [&](unsigned group) { call(draw_states_[group]); });
}

void CommandProcessor::set_predicate(const Packet& packet) {
    if (const auto source = reg::cp_draw_pred_src(packet.get(reg::CP_DRAW_PRED_SET_0_SRC)); source != reg::PRED_SRC_MEM)
        fail(ErrorKind::Unsupported, "the predicate's source {} is not simulated", reg::name_of(source));
    const bool is_zero = gpu_.memory.load<uint64_t>(packet.address(reg::CP_DRAW_PRED_SET_MEM_ADDR)) == 0;
    predicate_passes_ = is_zero == (packet.get(reg::CP_DRAW_PRED_SET_0_TEST) == reg::EQ_0_PASS);
}

bool CommandProcessor::prepare_launch() {
    if (predicates_globally_ && predicates_locally_ && !predicate_passes_)
        return false;
    run_draw_states();
    return true;
}

DrawCall CommandProcessor::draw_call_of(const Packet& packet) const {
    return {.initiator = {packet[0]}, .subdraw_size = subdraw_size_};
}

void CommandProcessor::draw_direct(const Packet& packet) {
    DrawCall draw = draw_call_of(packet);
    draw.instances = packet.get(reg::CP_DRAW_INDX_OFFSET_1_NUM_INSTANCES);
    draw.count = packet.get(reg::CP_DRAW_INDX_OFFSET_2_NUM_INDICES);
    if (draw.get(reg::CP_DRAW_INDX_OFFSET_0_SOURCE_SELECT) == reg::DI_SRC_SEL_DMA) {
        draw.first_index = packet.need(7).get(reg::CP_DRAW_INDX_OFFSET_3_FIRST_INDX);
        draw.index_address = packet.address(reg::CP_DRAW_INDX_OFFSET_INDX_BASE);
        draw.max_indices = packet.get(reg::CP_DRAW_INDX_OFFSET_6_MAX_INDICES);
    }
    if (prepare_launch())
        run_draw(gpu_, draw);
}

// After the count come the index buffer if there is one, the draws, the address of a further count if there is one,
// and the stride.
void CommandProcessor::draw_indirect(const Packet& packet) {
    const auto kind = reg::a6xx_draw_indirect_opcode(packet.get(reg::CP_DRAW_INDIRECT_MULTI_1_OPCODE));
    const bool is_indexed = kind == reg::INDIRECT_OP_INDEXED || kind == reg::INDIRECT_OP_INDIRECT_COUNT_INDEXED;
    const bool has_count = kind == reg::INDIRECT_OP_INDIRECT_COUNT || kind == reg::INDIRECT_OP_INDIRECT_COUNT_INDEXED;
    if (!is_indexed && !has_count && kind != reg::INDIRECT_OP_NORMAL)
        fail(ErrorKind::Fault, "there is no indirect draw of kind {}", reg::name_of(kind));
    const size_t draws_word = is_indexed ? 6 : 3, stride_word = draws_word + (has_count ? 4 : 2);
    packet.need(stride_word + 1);
    if (!prepare_launch())
        return;

    DrawCall draw = draw_call_of(packet);
    if (is_indexed) {
        draw.index_address = packet.pair(3);
        draw.max_indices = packet[5];
    }
    uint32_t draws = packet.get(reg::CP_DRAW_INDIRECT_MULTI_DRAW_COUNT);
    if (has_count)
        draws = std::min(draws, gpu_.memory.load(packet.pair(draws_word + 2)));
    const uint32_t first_const = 4 * packet.get(reg::CP_DRAW_INDIRECT_MULTI_1_DST_OFF);
    if (first_const >= const_words)
        fail(ErrorKind::Fault, "the draw's parameters go to constant {}, outside the constant file", first_const);

    RegisterFile& registers = gpu_.registers;
    const uint32_t first_vertex = registers.get(reg::VFD_INDEX_OFFSET);
    const uint32_t first_instance = registers.get(reg::VFD_INSTANCE_START_OFFSET);
    for (uint32_t id = 0; id < draws; ++id) {
        const IndirectDraw given =
            read_indirect_draw(gpu_.memory, packet.pair(draws_word) + uint64_t{id} * packet[stride_word], is_indexed);
        draw.count = given.count;
        draw.instances = given.instances;
        draw.first_index = given.first_index;
        registers.set(reg::VFD_INDEX_OFFSET, given.first_vertex);
        registers.set(reg::VFD_INSTANCE_START_OFFSET, given.first_instance);
        // An offset of 0 means that the vertex shader reads none of them.
        if (first_const != 0)
            std::ranges::copy(std::array{id, given.first_vertex, given.first_instance},
                              &gpu_.loaded[unsigned(Stage::Vertex)].consts[first_const]);
        run_draw(gpu_, draw);
    }
    // freedreno takes these to hold what it wrote last.
    registers.set(reg::VFD_INDEX_OFFSET, first_vertex);
    registers.set(reg::VFD_INSTANCE_START_OFFSET, first_instance);
}

// The counter, its offset and the stride share one unit: bytes for turnip, and words for freedreno. In the
// seventh generation the first two are always bytes, and the stride is words.
void CommandProcessor::draw_streamed_out(const Packet& packet) {
    if (!prepare_launch())
        return;
    const uint32_t filled = gpu_.memory.load(packet.address(reg::CP_DRAW_AUTO_NUM_VERTICES_BASE));
    const uint32_t skipped = packet.get(reg::CP_DRAW_AUTO_4_NUM_VERTICES_OFFSET);
    const uint32_t stride = packet.get(reg::CP_DRAW_AUTO_5_STRIDE) * (gpu_.registers.generation() >= 7 ? 4 : 1);
    DrawCall draw = draw_call_of(packet);
    draw.instances = packet.get(reg::CP_DRAW_AUTO_1_NUM_INSTANCES);
    draw.count = stride == 0 || filled < skipped ? 0 : (filled - skipped) / stride;
    run_draw(gpu_, draw);
}

void CommandProcessor::dispatch(const Packet& packet, bool is_indirect) {
    using Grid = std::array<uint32_t, 3>;
    if (prepare_launch())
        run_compute(gpu_, is_indirect ? gpu_.memory.load<Grid>(packet.pair(1)) : Grid{packet[1], packet[2], packet[3]});
}

} // namespace tepui::adreno
