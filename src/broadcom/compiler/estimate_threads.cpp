// Estimates from nir, before any schedule is made, what a shader costs at each thread count.
//
// More threads hide more of the TMU's latency, but they also split its queue of results, so that the same requests take
// more batches, each with a wait of its own. The rule is that of qpu/estimate.cpp, with a block's instructions spread
// evenly over its batches. A request's round is the longest chain of requests that leads to it in its block, and only
// those of one round can share a batch.
#include <algorithm>

#include "broadcom/compiler/choose_threads.h"
#include "broadcom/qpu/estimate.h"
#include "util/bits.h"
#include "util/loop_nest.h"

namespace tepui::v3d {
namespace {

struct BlockWork {
    uint64_t operations = 0;
    std::vector<uint32_t> words; // that the requests of each round return

    uint64_t cycles(unsigned threads) const {
        // Some operations are modifiers, and some share an instruction.
        const uint64_t instructions = operations * 3 / 4;
        uint64_t batches = 0;
        for (const uint32_t round : words)
            batches += divide_up(round, qpu::tmu_output_entries / threads);
        return instructions + std::max(batches * qpu::tmu_latency, instructions * (threads - 1)) -
               instructions * (threads - 1);
    }
};

} // namespace

bool is_faster_on_two_threads(const nir::Shader& shader) {
    // The lookups of graphics shaders are often far slower than the estimate has it, and then need every thread.
    if (shader.stage() != Stage::Compute || shader.interface.resources.empty())
        return false;
    const ScheduleCallbacks callbacks;
    std::vector<uint32_t> rounds(shader.size());
    uint64_t on_two = 0, on_four = 0;
    unsigned loops = 0;
    BlockWork block;
    nir::InstrId block_start;
    const auto end_block = [&] {
        uint64_t turns = 1;
        for (unsigned depth = 0; depth < std::min(loops, LoopNest::estimated_depth); ++depth)
            turns *= LoopNest::estimated_turns;
        on_two += turns * block.cycles(2);
        on_four += turns * block.cycles(4);
        block.operations = 0;
        block.words.clear();
    };
    for (const nir::InstrId index : shader.ids()) {
        const nir::Instr& instr = shader[index];
        if (instr.has(nir::trait::control)) {
            end_block();
            block_start = index;
            loops += instr.op == nir::Op::loop ? 1 : instr.op == nir::Op::endloop ? -1 : 0;
        }
        block.operations += instr.is_constant_or_undef() || instr.op == nir::Op::vec ? 0 : 1;
        for (const nir::Value source : shader.sources(instr))
            if (source.index() > block_start)
                rounds[index] = std::max(rounds[index], rounds[source.index()]);
        if (ScheduleCallbacks::is_request(shader, index)) {
            block.words.resize(std::max<size_t>(block.words.size(), ++rounds[index]));
            block.words[rounds[index] - 1] +=
                divide_up(instr.components * callbacks.weight(shader, index), ScheduleCallbacks::register_weight);
        }
    }
    end_block();
    // Memory is often slower than the estimate has it, which favours threads, so a small gain is not taken.
    return on_two * 100 < on_four * 85;
}

} // namespace tepui::v3d
