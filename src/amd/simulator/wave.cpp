// Starts and runs a wave. Cycles are estimated with the model of isa/timing.h, as if the wave ran alone.
#include "amd/simulator/wave.h"

#include <algorithm>

#include "runtime/host_vectors.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

// What a register holds before its first write. What the last wave left would often be the right value by luck.
constexpr uint32_t unwritten_pattern = 0xcdcdcdcd;
constexpr uint64_t steps_between_pauses = 8192;

} // namespace

Wave::Wave(const Executable& executable, Environment& environment)
    : executable_(executable), environment_(environment), size_(executable.config().wave_size),
      values_(config().vgpr_count + config().shared_vgpr_count), vgprs_(values_.size()) {}

void Wave::start(unsigned index) {
    const bool trapping = environment_.counters.trap_undefined;
    runtime::vectorized([&] {
        sgprs_.fill(unwritten_pattern);
        undefined_sgpr_bits_.fill(trapping ? ~0U : 0);
        loading_sgprs_.fill(false);
        std::fill(vgprs_.begin(), vgprs_.end(), trapping ? Vgpr{} : Vgpr{.undefined = 0});
        for (Lanes& values : values_)
            fill_lanes(values, size_, [](size_t) { return unwritten_pattern; });
    });
    for_each_bit(used_queues_, [&](unsigned queue) { queues_[queue].clear(); });
    used_queues_ = 0;
    shares_marks_ = false;
    scalar_loads_finish_ = lds_issued_ = stores_issued_ = stores_finished_ = 0;
    scratch_stores_ = attribute_stores_ = visible_stores_ = 0;
    accesses_.clear();

    write(exec, size_ / 32, {0, ~LaneMask{0}});
    condition_code = {0, trapping};
    float_mode_ = config().float_mode;
    flat_scratch_ = {};
    enter(executable_);
    state_ = State::Paused;
    index_ = index;
    steps_ = cycle_ = part_started_ = 0;
    started_ = environment_.counters.estimated_cycles;
}

void Wave::enter(const Executable& part) {
    part_ = &part;
    next_ = part.steps().data();
    environment_.may_write_memory |= part.writes_memory();
}

Wave::State Wave::run() {
    state_ = State::Running;
    pause_after_ = steps_ + steps_between_pauses;
    const Step* step = next_;
    try {
        while (state_ == State::Running) {
            step = next_++;
            ++steps_;
            step->run(*this, *step);
            cycle_ += step->cycles;
        }
    } catch (const Error& error) {
        part_->fault(*step, error.what());
    }
    return state_;
}

Scalar Wave::read(Reg reg, unsigned size, const Instr& instr, Type type) const {
    if (is_scalar_register(reg))
        return read_sgprs(reg, size);
    if (reg == scc)
        return condition_code;
    return {constant_value(reg, instr.literal, size == 2 && !is_64_bit(type) ? Type::B64 : type)};
}

void Wave::update_active() {
    if (used_queues_ >> GdsSources != 0)
        fail(ErrorKind::Fault, "EXEC is written while {} is outstanding: it needs an s_waitcnt first",
             used_queues_ >> FirstExportQueue != 0 ? "an export" : "a GDS access");
    active_ = read_sgprs(exec, size_ / 32);
}

void Wave::restore(Reg reg, const SharedState& state) {
    values_[reg - first_vgpr] = state.values;
    vgprs_[reg - first_vgpr].undefined = state.undefined;
}

void Wave::share_halves(Reg reg, const SharedState& before) {
    Lanes& values = values_[reg - first_vgpr];
    for (unsigned lane = 0; lane < 32; ++lane)
        values[lane] = values[lane + 32] = values[lane + 32] != before.values[lane] ? values[lane + 32] : values[lane];
    LaneMask& undefined = vgprs_[reg - first_vgpr].undefined;
    const LaneMask changed = undefined ^ before.undefined;
    undefined = uint32_t(before.undefined ^ (changed | changed >> 32)) * LaneMask{0x100000001};
}

uint64_t Wave::flat_scratch() const {
    const auto& [low, high] = flat_scratch_;
    if (!low || !high)
        fail(ErrorKind::Fault, "FLAT_SCRATCH has not been set");
    return *low | uint64_t{*high} << 32;
}

void Wave::fail_wait(Reg reg, const char* access) {
    fail(ErrorKind::Fault, "{:c}{} is {} before an s_waitcnt covers the instruction that last used it",
         is_vgpr(reg) ? 'v' : 's', reg % first_vgpr, access);
}

void Wave::fail_undefined(const char* what) {
    fail(ErrorKind::Fault, "{} is undefined", what);
}

void Wave::fail_undefined(Reg reg, LaneMask lanes, const char* what) const {
    fail(ErrorKind::Fault, "{} in v{} is undefined in lane {}", what, reg - first_vgpr,
         std::countr_zero(undefined_lanes(reg) & lanes));
}

} // namespace tepui::rdna
