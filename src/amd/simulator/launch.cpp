// What all launches share, and the dispatch of compute workgroups.
#include "amd/simulator/launch.h"

#include <utility>

#include "util/error.h"

namespace tepui::rdna {

Launcher::Launcher(const Executable& executable, runtime::Memory& memory, runtime::Counters& counters,
                   runtime::Region* scratch)
    : executable_(executable), environment_{memory, counters},
      lds_("LDS", 0, executable.config().lds_bytes,
           counters.trap_undefined ? runtime::Fill::Undefined : runtime::Fill::Zero),
      scratch_(scratch) {
    scratch_ring = scratch != nullptr ? scratch->address() : 0;
    environment_.lds = &lds_;
    environment_.sink = this;
}

void Launcher::receive(const Wave&, const Instr&, const std::array<const Lanes*, 4>&) {
    fail(ErrorKind::Fault, "this stage cannot export");
}

void Launcher::allocate(const Wave&, uint32_t, uint32_t) {
    fail(ErrorKind::Fault, "only a primitive shader can ask for export space");
}

std::span<Wave> Launcher::start_waves(uint32_t threads) {
    const ProgramConfig& config = executable_.config();
    const uint32_t count = divide_up(threads, config.wave_size);
    while (waves_.size() < count)
        waves_.emplace_back(executable_, environment_);
    for (uint32_t i = 0; i < count; ++i)
        waves_[i].start(i);
    const bool undefined = environment_.counters.trap_undefined;
    lds_.reuse(undefined);
    if (const uint64_t bytes = uint64_t{count} * config.scratch_bytes_per_wave; scratch_ != nullptr) {
        if (scratch_->size() < bytes)
            fail(ErrorKind::Fault, "there is too little scratch memory for a workgroup's waves");
        scratch_->set_defined(scratch_->address(), bytes, !undefined);
    }
    return std::span(waves_).first(count);
}

Reg Launcher::load_user_sgprs(Wave& wave, Reg first, size_t skipped) const {
    if (user_sgprs.size() > skipped + 32)
        fail(ErrorKind::Fault, "there are more user SGPRs than the hardware loads");
    for (size_t i = skipped; i < user_sgprs.size(); ++i, first = first + 1)
        if (const std::optional<uint32_t> value = user_sgprs[i])
            wave.set_sgpr(first, *value);
    return first;
}

void Launcher::load_scratch_offset(Wave& wave, Reg reg) const {
    const uint32_t bytes = wave.config().scratch_bytes_per_wave, slot = first_scratch_slot + wave.index();
    if (bytes != 0 && traits().sets_scratch_base)
        wave.set_flat_scratch(scratch_ring + uint64_t{slot} * bytes);
    else if (bytes != 0)
        wave.set_sgpr(reg, slot * bytes);
}

uint32_t Launcher::share_of(const Wave& wave, size_t total) {
    return std::min<size_t>(total - std::min<size_t>(total, wave.index() * wave.size()), wave.size());
}

void ComputeLauncher::dispatch(const ComputeState& state, const std::array<uint32_t, 3>& count,
                               const std::array<uint32_t, 3>& base) {
    for (uint32_t z = 0; z < count[2]; ++z)
        for (uint32_t y = 0; y < count[1]; ++y)
            for (uint32_t x = 0; x < count[0]; ++x) {
                environment_.counters.workgroup = {x, y, z};
                run_workgroup_at(state, {base[0] + x, base[1] + y, base[2] + z});
            }
}

void ComputeLauncher::run_workgroup_at(const ComputeState& state, const std::array<uint32_t, 3>& id) {
    const auto& size = state.workgroup_size;
    const uint32_t threads = size[0] * size[1] * size[2];
    if (std::max({size[0], size[1], size[2]}) > 1024 || threads - 1 >= 1024 || user_sgprs.size() > 16)
        fail(ErrorKind::Fault, "a workgroup has 1 to 1024 threads, and at most 16 user SGPRs");
    const std::span<Wave> waves = start_waves(threads);
    for (Wave& wave : waves) {
        Reg next = load_user_sgprs(wave, sgpr(0));
        const auto load = [&](uint32_t value) { wave.set_sgpr(std::exchange(next, next + 1), value); };
        for (unsigned axis = 0; axis < 3; ++axis)
            if (state.has_workgroup_id[axis])
                load(id[axis]);
        if (state.has_group_info)
            load(waves.size() | wave.index() << 6 | wave.index() << 20 | uint32_t{wave.index() == 0} << 31);
        load_scratch_offset(wave, next);
        const uint32_t lanes = share_of(wave, threads), first = wave.index() * wave.size();
        wave.set_exec(low_mask(lanes));
        const std::array<uint32_t, 3> strides{1, size[0], size[0] * size[1]};
        const auto local_id = [&](unsigned axis, unsigned lane) {
            return axis < state.local_id_components ? (first + lane) / strides[axis] % size[axis] : 0;
        };
        if (traits().packs_local_ids)
            load_vgpr(wave, 0, lanes,
                      [&](unsigned i) { return local_id(0, i) | local_id(1, i) << 10 | local_id(2, i) << 20; });
        for (unsigned axis = 0; axis < state.local_id_components && !traits().packs_local_ids; ++axis)
            load_vgpr(wave, axis, lanes, [&](unsigned lane) { return local_id(axis, lane); });
    }
    run_workgroup(waves);
}

} // namespace tepui::rdna
