// Draws a tile's primitives into its tile buffer: one of these for each host thread.
//
//     primitive -> coverage -> quads -> early tests -> a thread of four quads -> late tests -> blending
//
// As on the hardware, a thread takes its quads from as many primitives of a draw as it needs. Two of them never share
// a sample, so the thread can read, test and blend all four at once and give what drawing in turn would.
#pragma once

#include <optional>

#include "broadcom/device/binning/bins.h"
#include "broadcom/device/rendering/fragment_state.h"
#include "broadcom/device/rendering/tile_buffer.h"
#include "broadcom/simulator/thread.h"
#include "runtime/planes.h"

namespace tepui::v3d_device {

class FragmentStage {
public:
    // The worker's number is the thread index, by which a shader finds its scratch memory.
    FragmentStage(const qpu::Device& device, const qpu::Machine& machine, unsigned worker);
    FragmentStage(const FragmentStage&) = delete;
    FragmentStage& operator=(const FragmentStage&) = delete;

    // The tile buffer must live until the next call.
    void begin_tile(const TileBuffer& tile);
    void draw(const FragmentState& state, const TileRun& run);

private:
    static constexpr unsigned quads_per_thread = qpu::lane_count / 4;

    struct SetUpPrimitive {
        const ScreenPrimitive* source = nullptr;
        runtime::PrimitivePlanes planes;
        double depth_offset = 0;
    };
    struct QueuedQuad {
        const SetUpPrimitive* primitive = nullptr;
        int32_t x = 0, y = 0;
        uint32_t index = 0; // in the tile buffer's planes
        // What the primitive covers, which places the centroid, and what is left of it to shade.
        runtime::QuadCoverage covered = 0, coverage = 0;
        uint8_t sample = 0; // if each is shaded apart
    };
    // For vertices 1 and 2 of each lane's primitive.
    using WeightLanes = std::array<std::array<float, qpu::lane_count>, 2>;

    // fragment_stage.cpp
    void rasterize(const ScreenPrimitive& primitive);
    bool cover(const ScreenPrimitive& primitive);
    const SetUpPrimitive& set_up(const ScreenPrimitive& primitive);
    runtime::WindowVertex vertex(const ScreenPrimitive& primitive, unsigned corner) const;
    bool has_diamond_lines() const;
    void add_quad(QueuedQuad quad);
    void queue(const QueuedQuad& quad);
    runtime::QuadCoverage test(const runtime::DepthStencilState& tests, const QueuedQuad& quad,
                               const uint32_t* shader_depths) const;
    void count_samples(runtime::QuadCoverage passed);
    void flush();
    void write_outputs();
    void write_color(unsigned target, const runtime::ColorWrite& write);
    void gather(unsigned target, unsigned sample, runtime::ColorLanes& words) const;
    qpu::ColorLanes read_color(unsigned target, unsigned sample) const;

    // fragment_thread.cpp
    void run_thread();
    void set_coordinates_and_flags();
    runtime::QuadPlaces shaded_places(const QueuedQuad& quad) const;
    runtime::QuadPlaces centroid_places(const QueuedQuad& quad) const;
    template <typename Places>
    void interpolate(Places places, WeightLanes& weights, qpu::Lanes& w) const;
    void set_implicit_varyings(const qpu::Lanes& w);
    template <unsigned Quads>
    void set_varyings(unsigned first, const WeightLanes& weights, const WeightLanes& centroid_weights);

    const qpu::Device& device_;
    qpu::Machine machine_;
    unsigned worker_;
    qpu::Pixels pixels_;
    std::optional<qpu::Thread> thread_;
    const qpu::Program* thread_program_ = nullptr;
    // By a bit for each covered sample.
    std::array<runtime::WindowPoint, 1U << four_samples.count> centroids_;

    const TileBuffer* tile_ = nullptr;
    const FragmentState* state_ = nullptr;
    const ScreenVertices* vertices_ = nullptr;
    runtime::Coverage coverage_;
    // One for each queued quad at most, and the one that is being rasterised.
    std::array<SetUpPrimitive, quads_per_thread + 1> primitives_;
    std::array<QueuedQuad, quads_per_thread> quads_;
    unsigned quad_count_ = 0;
    uint32_t samples_passed_ = 0;
};

} // namespace tepui::v3d_device
