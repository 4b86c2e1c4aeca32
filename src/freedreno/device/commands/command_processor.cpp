// Splits a stream into packets, and hands each to its handler. A packet of type 4 writes a run of registers, and one of
// type 7 has an opcode.
#include "freedreno/device/commands/command_processor.h"

#include "util/error.h"

namespace tepui::adreno {
namespace {

constexpr uint32_t register_packet_type = 4, opcode_packet_type = 7;
// The submit's own buffer, one that it calls, and a draw state or a third level of calls.
constexpr unsigned max_stream_depth = 3;

// Each field of a header has a bit beside it that makes its parity odd.
uint32_t header_field(uint32_t header, unsigned lowest, unsigned width) {
    if (std::popcount(get_field(header, lowest, width + 1)) % 2 == 0)
        fail(ErrorKind::Fault, "its parity is wrong");
    return get_field(header, lowest, width);
}

std::string describe_packet(uint32_t header, uint32_t generation) {
    if (header >> 28 == register_packet_type)
        return "a write to " + find_name(register_names(generation), get_field(header, 8, 19));
    if (header >> 28 == opcode_packet_type)
        return "packet " + reg::name_of(reg::adreno_pm4_type3_packets(get_field(header, 16, 7)));
    return fmt::format("the header {:#010x}", header);
}

} // namespace

const Packet& Packet::need(size_t words) const {
    if (size() < words)
        fail(ErrorKind::Fault, "it has {} words, and needs {}", size(), words);
    return *this;
}

void CommandProcessor::run(const CommandStream& stream) {
    if (stream.words == 0)
        return;
    if (stream.address % 4 != 0)
        fail(ErrorKind::Fault, "a command stream starts at {:#x}, which is not a multiple of 4", stream.address);
    const uint8_t* bytes = gpu_.memory.view(stream.address, uint64_t{stream.words} * 4).data();
    const std::span words(reinterpret_cast<const uint32_t*>(bytes), stream.words);
    for (size_t next = 0; next < words.size();) {
        const size_t at = next++;
        const uint32_t header = words[at], type = header >> 28;
        try {
            if (type != register_packet_type && type != opcode_packet_type)
                fail(ErrorKind::Fault, "there are no packets of type {}", type);
            const uint32_t count = header_field(header, 0, type == register_packet_type ? 7 : 15);
            if (count > words.size() - next)
                fail(ErrorKind::Fault, "its {} words run past the end of the stream", count);
            const Packet packet(words.subspan(next, count));
            next += count;
            if (type == opcode_packet_type) {
                const uint32_t skipped = execute(header_field(header, 16, 7), packet);
                if (skipped > words.size() - next)
                    fail(ErrorKind::Fault, "it skips {} words, past the end of the stream", skipped);
                next += skipped;
                continue;
            }
            const uint32_t first = header_field(header, 8, 19);
            for (uint32_t i = 0; i < count; ++i)
                write_register(first + i, packet[i]);
        } catch (const Error& error) {
            fail(error.kind(), "{} at {:#x}: {}", describe_packet(header, gpu_.registers.generation()),
                 stream.address + 4 * at, error.what());
        }
    }
}

void CommandProcessor::call(const CommandStream& stream) {
    if (depth_ + 1 >= max_stream_depth)
        fail(ErrorKind::Fault, "indirect buffers nest more than {} deep", max_stream_depth);
    ++depth_;
    run(stream);
    --depth_;
}

// VPC_SO_PROG is a window onto the streamout program, which moves on with each write.
void CommandProcessor::write_register(uint32_t number, uint32_t value) {
    RegisterFile& registers = gpu_.registers;
    registers.write(number, value);
    auto& program = gpu_.streamout.program;
    if (number == reg::VPC_SO_CNTL.word) {
        streamout_program_address_ = registers.get(reg::VPC_SO_CNTL_ADDR);
        if (registers.is_set(reg::VPC_SO_CNTL_RESET))
            program.fill(0);
    } else if (number == reg::VPC_SO_PROG.word) {
        if (streamout_program_address_ >= program.size())
            fail(ErrorKind::Fault, "the streamout program has only {} words", program.size());
        program[streamout_program_address_++] = value;
    }
}

uint32_t CommandProcessor::read_register(uint32_t number) {
    if (number >= reg::RBBM_PERFCTR_CP.word && number < reg::RBBM_PERFCTR_CNTL.word)
        fail(ErrorKind::Unsupported, "the performance counters are not simulated");
    // Reading the clock's low word latches the high one.
    if (number == reg::CP_ALWAYS_ON_COUNTER.word)
        gpu_.registers.set(reg::CP_ALWAYS_ON_COUNTER, always_on_ticks());
    return gpu_.registers.read(number);
}

void CommandProcessor::set_marker(const Packet& packet) const {
    if (gpu_.registers.generation() >= 7) {
        if (packet.is_set(reg::CP_SET_MARKER_0_SHADER_USES_RT))
            fail(ErrorKind::Unsupported, "ray queries are not simulated");
        // What lies between these two only resets the unit for rays.
        if (packet.is_set(reg::CP_SET_MARKER_0_RT_WA_START) || packet.is_set(reg::CP_SET_MARKER_0_RT_WA_END))
            return;
    }
    // The other kind of marker only steers power saving.
    if (packet.get(reg::CP_SET_MARKER_0_MARKER_MODE) != reg::SET_RENDER_MODE)
        return;
    const auto mode = reg::a6xx_marker(packet.get(reg::CP_SET_MARKER_0_MODE));
    if (mode != reg::RM6_DIRECT_RENDER && mode != reg::RM6_COMPUTE && mode != reg::RM6_BLIT2DSCALE)
        fail(ErrorKind::Unsupported,
             "mode {} is not simulated: only direct rendering is, which `sysmem` in TU_DEBUG and FD_MESA_DEBUG selects",
             reg::name_of(mode));
}

// A second thread of the command processor can bin ahead of the one that renders. The drivers turn it off.
void CommandProcessor::control_threads(const Packet& packet) const {
    require_generation(7);
    if (packet.get(reg::CP_THREAD_CONTROL_0_THREAD) != reg::CP_SET_THREAD_BR ||
        !packet.is_set(reg::CP_THREAD_CONTROL_0_CONCURRENT_BIN_DISABLE))
        fail(ErrorKind::Unsupported, "concurrent binning is not simulated");
}

void CommandProcessor::require_generation(uint32_t generation) const {
    if (gpu_.registers.generation() != generation)
        fail(ErrorKind::Fault, "only a{}xx has this packet", generation);
}

uint32_t CommandProcessor::execute(uint32_t opcode, const Packet& packet) {
    switch (opcode) {
    // Everything before these has finished.
    case reg::CP_NOP:
    case reg::CP_WAIT_FOR_IDLE:
    case reg::CP_WAIT_FOR_ME:
    case reg::CP_WAIT_MEM_WRITES:
    // These matter only in bins, and when a submit is preempted.
    case reg::CP_SKIP_IB2_ENABLE_GLOBAL:
    case reg::CP_SKIP_IB2_ENABLE_LOCAL:
    case reg::CP_SET_VISIBILITY_OVERRIDE:
    case reg::CP_SET_AMBLE: break;

    case reg::CP_INDIRECT_BUFFER: call({packet.need(3).pair(0), get_field(packet[2], 0, 20)}); break;
    case reg::CP_COND_EXEC: return skip_unless_memory(packet.need(6));
    case reg::CP_COND_REG_EXEC: return skip_unless_mode(packet.need(2));
    case reg::CP_REG_TEST: test_register(packet.need(1)); break;
    case reg::CP_SET_MARKER: set_marker(packet.need(1)); break;
    case reg::CP_EVENT_WRITE: write_event(gpu_, packet.need(1)); break;
    case reg::CP_THREAD_CONTROL: control_threads(packet.need(1)); break;
    case reg::CP_CCHE_INVALIDATE: require_generation(7); break;

    // The tracker lets the firmware change the value in a binning pass.
    case reg::CP_REG_WRITE:
        require_generation(6);
        write_register(packet.need(3)[1], packet[2]);
        break;
    case reg::CP_CONTEXT_REG_BUNCH:
        for (size_t i = 0; i < packet.size(); i += 2)
            write_register(packet.need(i + 2)[i], packet[i + 1]);
        break;
    case reg::CP_REG_RMW: modify_register(packet.need(3)); break;
    case reg::CP_MEM_TO_REG: load_registers(packet.need(3)); break;
    case reg::CP_REG_TO_MEM: store_registers(packet.need(3)); break;
    case reg::CP_SCRATCH_WRITE:
    case reg::CP_REG_TO_SCRATCH:
    case reg::CP_SCRATCH_TO_REG: move_scratch(opcode, packet.need(1)); break;
    case reg::CP_MEM_WRITE: store_words(packet.need(3).pair(0), packet.from(2)); break;
    case reg::CP_MEM_TO_MEM: add_memory(packet.need(5)); break;
    case reg::CP_MEMCPY: copy_memory(packet.need(5)); break;
    case reg::CP_COND_WRITE5: write_if(packet.need(8)); break;
    case reg::CP_WAIT_REG_MEM: wait_for(packet.need(6)); break;

    case reg::CP_LOAD_STATE6:
    case reg::CP_LOAD_STATE6_GEOM:
    case reg::CP_LOAD_STATE6_FRAG: load_state(gpu_, packet.need(3)); break;
    case reg::CP_SET_DRAW_STATE: set_draw_states(packet); break;
    case reg::CP_SET_MODE: runs_draw_states_at_once_ = packet.need(1)[0] != 0; break;
    case reg::CP_SET_SUBDRAW_SIZE: subdraw_size_ = packet.need(1)[0]; break;
    case reg::CP_DRAW_PRED_ENABLE_GLOBAL:
        predicates_globally_ = packet.need(1).is_set(reg::CP_DRAW_PRED_ENABLE_GLOBAL_0_ENABLE);
        predicates_locally_ = predicate_passes_ = true;
        break;
    case reg::CP_DRAW_PRED_ENABLE_LOCAL:
        predicates_locally_ = packet.need(1).is_set(reg::CP_DRAW_PRED_ENABLE_LOCAL_0_ENABLE);
        break;
    case reg::CP_DRAW_PRED_SET: set_predicate(packet.need(3)); break;

    case reg::CP_DRAW_INDX_OFFSET: draw_direct(packet.need(3)); break;
    case reg::CP_DRAW_INDIRECT_MULTI: draw_indirect(packet.need(6)); break;
    case reg::CP_DRAW_AUTO: draw_streamed_out(packet.need(6)); break;
    case reg::CP_EXEC_CS:
    case reg::CP_EXEC_CS_INDIRECT: dispatch(packet.need(4), opcode == reg::CP_EXEC_CS_INDIRECT); break;
    case reg::CP_BLIT:
        if (const auto op = reg::cp_blit_cmd(packet.need(1).get(reg::CP_BLIT_0_OP)); op != reg::BLIT_OP_SCALE)
            fail(ErrorKind::Unsupported, "{} is not simulated", reg::name_of(op));
        run_blit(gpu_);
        break;
    default: fail(ErrorKind::Unsupported, "it is unknown, or Mesa's drivers do not use it in direct rendering");
    }
    return 0;
}

} // namespace tepui::adreno
