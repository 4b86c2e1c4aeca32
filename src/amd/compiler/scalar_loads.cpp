#include "amd/compiler/scalar_loads.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tepui::rdna {
namespace {

// The SGPRs for user data and windows together. The rest are for lane masks and scalar arithmetic.
constexpr uint32_t data_sgprs = 78;
constexpr uint32_t widest_load = 16; // in words

} // namespace

ScalarLoads::ScalarLoads(Emitter& emitter, const nir::Shader& shader, const Arguments& arguments)
    : e_(emitter), shader_(shader), arguments_(arguments), budget_(data_sgprs - arguments.user_sgprs) {
    std::vector<Slice> always_used;
    unsigned nesting = 0;
    for (const nir::Instr& instr : shader.instrs) {
        nesting += (instr.op == nir::Op::if_ || instr.op == nir::Op::loop) -
                   (instr.op == nir::Op::endif || instr.op == nir::Op::endloop);
        if (!is_batched(shader, instr))
            continue;
        for (unsigned i = 0; i < (instr.bit_size == 64 ? 1U : instr.components); ++i)
            slices_.push_back(slice_of(instr, i));
        if (nesting == 0 && slices_.back().base.indirect)
            always_used.push_back(slices_.back().descriptor());
    }
    std::sort(slices_.begin(), slices_.end());
    slices_.erase(std::unique(slices_.begin(), slices_.end()), slices_.end());
    states_.resize(slices_.size());
    for (const Slice& descriptor : always_used)
        states_[find(descriptor)].is_always_used = true;
}

bool ScalarLoads::is_batched(const nir::Shader& shader, const nir::Instr& instr) {
    const bool from_buffer = instr.op == nir::Op::load_ubo;
    if ((!from_buffer && instr.op != nir::Op::load_global_constant) ||
        shader.constant(shader.source(instr, 1)).value_or(~0U) >= scalar_offset_limit)
        return false;
    const nir::Value through = shader.source(instr, 0);
    const nir::Instr& base = shader.def(through);
    return through == shader.result(through.index()) &&
           (base.op == nir::Op::load_scalar_argument ||
            (from_buffer && base.op != instr.op && is_batched(shader, base)));
}

ScalarLoads::Slice ScalarLoads::slice_of(const nir::Instr& load, unsigned component) const {
    const nir::Instr& through = shader_.def(shader_.source(load, 0));
    Base base{false, 0, through.argument(), through.components * through.bit_size / 32U};
    if (through.op != nir::Op::load_scalar_argument) {
        const Slice descriptor = slice_of(through, 0);
        base = {true, descriptor.word, descriptor.base.argument, descriptor.base.argument_size};
    }
    const auto word = uint32_t(shader_.constant(shader_.source(load, 1)).value_or(0) / 4);
    return load.bit_size == 64 ? Slice{base, word, 2U * load.components} : Slice{base, word + component};
}

ScalarLoads::SliceId ScalarLoads::find(const Slice& slice) const {
    return SliceId(std::lower_bound(slices_.begin(), slices_.end(), slice) - slices_.begin());
}

// Visits what an instruction reads, with each buffer's descriptor before its data.
template <typename Visit>
void ScalarLoads::for_each_slice(const nir::Instr& instr, Visit visit) const {
    if (instr.op == nir::Op::vec || is_batched(shader_, instr))
        return;
    for (const nir::Value source : shader_.sources(instr)) {
        for (unsigned i = 0; source && i < source.components(); ++i) {
            const nir::Value part = shader_.scalar(source, i);
            if (is_batched(shader_, shader_.def(part)))
                visit(slice_of(shader_.def(part), part.swizzle()));
        }
    }
}

// Whether a load may leave the branch that it stands in. A descriptor that the shader never comes to use may be
// anything, and a load through it could fault. One that is used anyway has a range, so any offset is harmless.
bool ScalarLoads::may_load_early(const Slice& slice) const {
    if (!slice.base.indirect || arguments_.has_whole_table || states_[find(slice.descriptor())].is_always_used)
        return true;
    const auto first = std::lower_bound(slices_.begin(), slices_.end(), Slice{slice.base, 0, 0});
    for (auto other = first; other != slices_.end() && other->base == slice.base; ++other)
        if (const State& state = states_[other - slices_.begin()]; state.resident || state.window == window_)
            return true;
    return false;
}

// Returns where the window ends. It does not leave its region, and ends before a loop that it cannot hold whole.
nir::InstrId ScalarLoads::scan_window(nir::InstrId first, std::vector<SliceId>& wanted) {
    uint32_t words = 0, nesting = 0;
    nir::InstrId loop_start, loop_end;
    size_t wanted_before_loop = 0;
    bool is_reached = true; // a loop's first turn runs up to its first branch
    const auto want = [&](const Slice& slice) {
        const SliceId id = find(slice);
        if (std::exchange(states_[id].window, window_) == window_)
            return;
        wanted.push_back(id);
        words += slice.size;
    };
    for (nir::InstrId at = first; at < shader_.size() && !slices_.empty(); ++at) {
        const nir::Instr& instr = shader_[at];
        if (instr.op == nir::Op::loop && at > loop_end) {
            loop_start = at;
            loop_end = instr.partner();
            wanted_before_loop = wanted.size();
        }
        const size_t wanted_before = wanted.size();
        bool must_wait = false;
        for_each_slice(instr, [&](const Slice& slice) {
            if (slice.base.indirect)
                want(slice.descriptor());
            if (nesting == 0 || is_reached || may_load_early(slice))
                want(slice);
            else
                must_wait = true;
        });
        if (must_wait && words <= budget_)
            return at;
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
        is_reached = nesting == 0 || (is_reached && instr.op != nir::Op::if_);
    }
    return shader_.end_id();
}

void ScalarLoads::open_window(nir::InstrId first) {
    ++window_;
    std::vector<SliceId> wanted;
    const nir::InstrId end = scan_window(first, wanted);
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

// `ids` ascend. Each load takes as many of them as lie within 16 words, and keeps descriptors aligned. Its size is a
// power of two. Where the words after the last slice may not be mapped, it starts earlier, or leaves slices to the
// next.
void ScalarLoads::load(std::span<const SliceId> ids) {
    while (!ids.empty()) {
        const Slice first = slices_[ids[0]];
        const bool may_overrun = arguments_.has_whole_table || first.base.indirect;
        size_t count = 0;
        uint32_t start = first.word, words = 0, reach = 0;
        bool has_descriptor = false;
        for (size_t next = 0; next < ids.size(); ++next) {
            const Slice& slice = slices_[ids[next]];
            const uint32_t distance = slice.word - first.word;
            if (slice.base != first.base || distance + slice.size > widest_load ||
                (slice.size > 1 && distance % 4 != 0))
                break;
            reach = std::max(reach, distance + slice.size);
            has_descriptor |= slice.size > 1;
            const uint32_t excess = may_overrun ? 0 : std::bit_ceil(reach) - reach;
            if (excess <= first.word && (!has_descriptor || excess % 4 == 0))
                std::tie(count, start, words) = std::tuple(next + 1, first.word - excess, reach + excess);
        }
        const Operand base = first.base.indirect ? fetch(first.descriptor())
                                                 : e_.argument(sgpr(first.base.argument), first.base.argument_size);
        const Operand loaded =
            e_.scalar_load(base, words, special(null_reg), {.imm = int32_t(4 * start), .reorderable = 1});
        for (const SliceId id : ids.first(count)) {
            states_[id].value = e_.b.split(loaded, slices_[id].word - start, slices_[id].size);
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
