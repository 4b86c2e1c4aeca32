// A simulated Adreno as one open file of the kernel driver sees it: an address space, and a command processor that
// runs streams of packets in it. A stream runs to its end inside the call. A fault is an Error that names the packet or
// instruction; the GPU stays usable after it.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "compiler/stage.h"
#include "freedreno/device/fields.h"
#include "freedreno/simulator/state.h"
#include "runtime/compressed.h"
#include "runtime/counters.h"
#include "runtime/memory.h"

namespace tepui::runtime {
class WorkerPool;
}

namespace tepui::adreno {

class Graphics;
class Programs;

// One chip, as the kernel describes it to Mesa.
struct Model {
    const char* name;
    const Core& core;
    uint32_t gpu_id;
    uint64_t chip_id;
    uint32_t gmem_bytes;
    uint32_t gmem_base;
    uint32_t max_hertz;
    std::span<const uint32_t> unlisted_registers; // Mesa sets them at the start, but its XML does not have them
};

inline constexpr uint32_t a750_unlisted_registers[] = {0x930a, 0x960a};

// Newer chips have only a chip id.
inline constexpr Model models[] = {
    {"a630", a630_core, 630, 0x06030001, 1 << 20, 1 << 20, 710'000'000},
    {"a660", a660_core, 660, 0x06060001, 3 << 19, 0, 840'000'000},
    {"a750", a750_core, 0, 0x43051401, 3 << 20, 0, 903'000'000, a750_unlisted_registers},
};

// The clock of timestamps, which runs at 19.2 MHz. It follows the host's, so it measures the simulation.
uint64_t always_on_ticks();

// An indirect buffer.
struct CommandStream {
    uint64_t address = 0;
    uint32_t words = 0;
};

// The counters RBBM_PRIMCTR_0 to 10.
enum class Statistic : uint8_t {
    InputVertices,
    InputPrimitives,
    VertexInvocations,
    TessControlPatches,
    TessEvaluationInvocations,
    GeometryInvocations,
    GeometryPrimitives,
    ClipperInvocations,
    ClipperPrimitives,
    FragmentInvocations,
    ComputeInvocations,
};

// What CP_LOAD_STATE6 has put into the shader cores for one stage. Other descriptors stay in memory.
struct LoadedState {
    std::array<uint32_t, const_words> consts{};
    std::vector<uint64_t> uniform_buffers;
};

// Streamout state that lies in no register.
struct Streamout {
    // The words written to VPC_SO_PROG, from the address that VPC_SO_CNTL gave. Each stream has 64.
    std::array<uint32_t, 256> program{};
    // For each stream, as the event WRITE_PRIMITIVE_COUNTS stores them.
    struct Counts {
        uint64_t written = 0, generated = 0;
    };
    std::array<Counts, 4> counts{};
};

// One draw, whichever packet asked for it. The first vertex and instance are in VFD_INDEX_OFFSET and
// VFD_INSTANCE_START_OFFSET.
struct DrawCall {
    std::array<uint32_t, 1> initiator{}; // has the fields of CP_DRAW_INDX_OFFSET_0
    uint32_t instances = 0;
    uint32_t count = 0; // of vertices or indices
    // Only for a draw whose source is DI_SRC_SEL_DMA.
    uint32_t first_index = 0;
    uint64_t index_address = 0;
    uint32_t max_indices = 0; // so many lie at that address
    // The most vertices whose patches fit in the buffers of tessellation at once.
    uint32_t subdraw_size = 0;

    uint32_t get(Field field) const { return Words(initiator).get(field); }
};

class Gpu {
public:
    Gpu(const Model& model, runtime::WorkerPool& workers);
    ~Gpu();

    // The streams of one submit.
    void run(std::span<const CommandStream> streams);

    // The stage's code, constants, descriptors and sizes, as the registers now describe them. The code is decoded
    // once, but its bytes are compared in each call.
    ShaderState load_shader(Stage stage);
    // Does nothing while the counter is stopped.
    void count(Statistic statistic, uint64_t amount);

    const Model& model;
    runtime::WorkerPool& workers;
    // Each buffer object is a region. None comes or goes during a submit.
    runtime::Memory memory;
    // Totals over all submits. Workers count apart, and the thread that submits adds their counts here.
    runtime::Counters counters;
    // Without one, a lookup in a BC or ASTC texture is an error.
    runtime::BlockDecoder block_decoder = nullptr;

    RegisterFile registers;
    std::array<LoadedState, stage_count> loaded;
    // The last constants of every stage, if HLSQ_SHARED_CONSTS says so. Graphics has the first set and compute the
    // second.
    std::array<std::array<uint32_t, 32>, 2> shared_consts{};
    Streamout streamout;
    // What the event ZPASS_DONE stores.
    uint64_t samples_passed = 0;
    uint32_t running_statistics = 0; // a bit for each
    // What draws keep from one to the next. The first makes it.
    std::shared_ptr<Graphics> graphics;
    // For the mutation check: sees each stage that is loaded, and may change it.
    std::function<void(Stage, ShaderState&)> on_load;

private:
    std::unique_ptr<Programs> programs_;
};

// The units behind the command processor. Each has written all its results to memory when it returns.
void run_draw(Gpu& gpu, const DrawCall& draw);
void run_blit(Gpu& gpu);
void run_event_clear(Gpu& gpu);
void run_compute(Gpu& gpu, const std::array<uint32_t, 3>& workgroups);

} // namespace tepui::adreno
