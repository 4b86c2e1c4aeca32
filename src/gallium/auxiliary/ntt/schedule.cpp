// Orders nir for the fewest live temporaries, with the shared scheduler. Latency does not count: whoever consumes the
// TGSI schedules it again or interprets it. This file tells the scheduler what a value costs, which is a channel of a
// temporary for each component, and nothing for a value that is read in place or written straight to an output.
#include "compiler/nir/scheduling/schedule.h"

#include <algorithm>

#include "gallium/auxiliary/ntt/nir_passes.h"

namespace tepui::ntt {
namespace {

class ChannelWeights final : public nir::ScheduleCallbacks {
public:
    explicit ChannelWeights(const nir::Shader& shader) : in_temporary_(shader.size()) {
        for (const nir::Instr& instr : shader.instrs)
            for (const nir::Value source : shader.sources(instr))
                for (unsigned i = 0; source && i < source.components(); ++i)
                    if (instr.op != nir::Op::store_output && instr.op != nir::Op::vec)
                        in_temporary_[shader.scalar(source, i).index()] = true;
    }

    uint32_t latency(const nir::Shader&, nir::InstrId) const override { return 0; }
    uint32_t weight(const nir::Shader& shader, nir::InstrId index) const override {
        const nir::Instr& holder = shader.def(peel_modifiers(shader, nir::Value(index)).value);
        const bool modified = &holder != &shader[index];
        return (in_temporary_[index] || modified) && !is_direct_load(shader, holder) ? 1 : 0;
    }
    bool is_modifier(const nir::Shader& shader, nir::InstrId index) const override {
        return shader[index].op == nir::Op::fneg || shader[index].op == nir::Op::fabs;
    }

private:
    std::vector<bool> in_temporary_;
};

} // namespace

void schedule_for_temporaries(nir::Shader& shader, ScheduleMode mode) {
    // Many shaders only pass values on, or compute one. No order is better than another for them.
    const auto computes = [&](const nir::Instr& instr) {
        return instr.components != 0 && !instr.is_constant_or_undef() && instr.op != nir::Op::vec &&
               !is_direct_load(shader, instr);
    };
    if (std::ranges::count_if(shader.instrs, computes) <= 1)
        return;
    const ChannelWeights weights(shader);
    const nir::Schedule schedule = nir::Scheduler(shader, weights).run(mode);
    nir::apply_schedule(shader, schedule);
}

} // namespace tepui::ntt
