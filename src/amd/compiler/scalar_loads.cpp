#include "amd/compiler/scalar_loads.h"

#include <algorithm>
#include <utility>

namespace tepui::rdna {
namespace {

// The SGPRs for user data and windows together. The rest are for lane masks and scalar arithmetic.
constexpr uint32_t data_sgprs = 78;
constexpr uint32_t widest_load = 16; // in words

} // namespace

ScalarLoads::ScalarLoads(Emitter& emitter, std::span<const nir::Shader> parts, uint32_t user_sgprs)
    : e_(emitter), budget_(data_sgprs - user_sgprs) {
    for (const nir::Shader& shader : parts)
        for (const nir::Instr& instr : shader.instrs)
            for (unsigned i = 0; i < instr.components && is_batched(shader, instr); ++i)
                slices_.push_back(slice_of(shader, instr, i));
    std::sort(slices_.begin(), slices_.end());
    slices_.erase(std::unique(slices_.begin(), slices_.end()), slices_.end());
    states_.resize(slices_.size());
}

bool ScalarLoads::is_batched(const nir::Shader& shader, const nir::Instr& instr) {
    const bool from_buffer = instr.op == nir::Op::load_ubo;
    if ((!from_buffer && instr.op != nir::Op::load_global_constant) ||
        shader.constant(shader.source(instr, 1)).value_or(~0U) >= scalar_offset_limit)
        return false;
    const nir::Instr& base = shader.def(shader.source(instr, 0));
    return base.op == nir::Op::load_scalar_argument || (from_buffer && is_batched(shader, base));
}

ScalarLoads::Slice ScalarLoads::slice_of(const nir::Shader& shader, const nir::Instr& load, unsigned component) {
    const nir::Instr& through = shader.def(shader.source(load, 0));
    Base base{false, 0, through.argument(), 2U * through.components};
    if (through.op != nir::Op::load_scalar_argument) {
        const Slice descriptor = slice_of(shader, through, 0);
        base = {true, descriptor.word, descriptor.base.argument, descriptor.base.argument_size};
    }
    const auto word = uint32_t(shader.constant(shader.source(load, 1)).value_or(0) / 4);
    return load.bit_size == 64 ? Slice{base, word, 2U * load.components} : Slice{base, word + component};
}

ScalarLoads::SliceId ScalarLoads::find(const Slice& slice) const {
    return SliceId(std::lower_bound(slices_.begin(), slices_.end(), slice) - slices_.begin());
}

// Adds what an instruction reads to the open window, and returns by how many words that grows.
uint32_t ScalarLoads::want_sources(const nir::Shader& shader, const nir::Instr& instr, std::vector<SliceId>& wanted) {
    if (instr.op == nir::Op::vec || is_batched(shader, instr))
        return 0;
    uint32_t words = 0;
    const auto want = [&](const Slice& slice) {
        const SliceId id = find(slice);
        if (std::exchange(states_[id].window, window_) == window_)
            return;
        wanted.push_back(id);
        words += slice.size;
    };
    for (const nir::Value source : shader.sources(instr)) {
        for (unsigned i = 0; source && i < source.components(); ++i) {
            const nir::Value part = shader.scalar(source, i);
            if (!is_batched(shader, shader.def(part)))
                continue;
            const Slice slice = slice_of(shader, shader.def(part), part.swizzle());
            if (slice.base.indirect)
                want(slice.descriptor());
            want(slice);
        }
    }
    return words;
}

// Returns where the window ends. It does not leave its region, and ends before a loop that it cannot hold whole.
nir::InstrId ScalarLoads::scan_window(const nir::Shader& shader, nir::InstrId first, std::vector<SliceId>& wanted) {
    uint32_t words = 0, nesting = 0;
    nir::InstrId loop_start, loop_end;
    size_t wanted_before_loop = 0;
    for (nir::InstrId at = first; at < shader.size() && !slices_.empty(); ++at) {
        const nir::Instr& instr = shader[at];
        if (instr.op == nir::Op::loop && at > loop_end) {
            loop_start = at;
            loop_end = instr.partner();
            wanted_before_loop = wanted.size();
        }
        const size_t wanted_before = wanted.size();
        words += want_sources(shader, instr, wanted);
        if (words > budget_) {
            const bool in_loop = at <= loop_end;
            for (const size_t keep = in_loop ? wanted_before_loop : wanted_before; wanted.size() > keep;
                 wanted.pop_back())
                states_[wanted.back()].window = 0;
            return in_loop ? loop_start : at;
        }
        const bool closes = instr.op == nir::Op::endif || instr.op == nir::Op::endloop;
        if (nesting == 0 && (closes || instr.op == nir::Op::else_))
            return at + 1;
        nesting += (instr.op == nir::Op::if_ || instr.op == nir::Op::loop) - closes;
    }
    return nir::InstrId(shader.size());
}

void ScalarLoads::open_window(const nir::Shader& shader, nir::InstrId first) {
    ++window_;
    std::vector<SliceId> wanted;
    const nir::InstrId end = scan_window(shader, first, wanted);
    window_end_ = std::max(end, first + 1);
    std::erase_if(wanted, [&](SliceId id) { return states_[id].resident; });
    uint32_t words = 0;
    for (const SliceId id : wanted)
        words += slices_[id].size;
    // What a loop takes from outside stays live all through it, so a loop with windows of its own takes nothing.
    evict(words, end == first);
    std::sort(wanted.begin(), wanted.end());
    load(wanted);
}

// Forgets the oldest slices that the open window does not want, until `room` more words fit the budget.
void ScalarLoads::evict(uint32_t room, bool everything) {
    uint32_t total = room;
    for (const SliceId id : resident_)
        total += slices_[id].size;
    std::erase_if(resident_, [&](SliceId id) {
        if (!everything && (total <= budget_ || states_[id].window == window_))
            return false;
        total -= slices_[id].size;
        states_[id].resident = false;
        return true;
    });
}

void ScalarLoads::end_region() {
    --depth_;
    for (; !resident_.empty() && states_[resident_.back()].depth > depth_; resident_.pop_back())
        states_[resident_.back()].resident = false;
}

// `ids` ascend. Each load takes as many of them as lie within 16 words, and keeps descriptors aligned.
void ScalarLoads::load(std::span<const SliceId> ids) {
    while (!ids.empty()) {
        const Slice first = slices_[ids[0]];
        size_t count = 0;
        uint32_t words = 0;
        for (; count < ids.size(); ++count) {
            const Slice& slice = slices_[ids[count]];
            const uint32_t start = slice.word - first.word;
            if (slice.base != first.base || start + slice.size > widest_load || (slice.size > 1 && start % 4 != 0))
                break;
            words = start + slice.size;
        }
        const Operand base = first.base.indirect ? fetch(first.descriptor())
                                                 : e_.argument(sgpr(first.base.argument), first.base.argument_size);
        const Operand loaded =
            e_.scalar_load(base, words, special(null_reg), {.imm = int32_t(4 * first.word), .reorderable = 1});
        for (const SliceId id : ids.first(count)) {
            states_[id].value = e_.b.split(loaded, slices_[id].word - first.word, slices_[id].size);
            states_[id].resident = true;
            states_[id].depth = depth_;
            resident_.push_back(id);
        }
        ids = ids.subspan(count);
    }
}

// An instruction that absorbs another can ask for a word that its window did not foresee.
Operand ScalarLoads::fetch(const Slice& slice) {
    const SliceId id = find(slice);
    if (!states_[id].resident)
        load({&id, 1});
    return states_[id].value;
}

} // namespace tepui::rdna
