// Batches the scalar loads whose addresses are known at compile time: uniforms and descriptors.
//
// Scalar loads return out of order, so a wait for one is a wait for all. Such a load is therefore not made where it
// stands in nir. The shader is cut into windows, each needing no more words than a budget of SGPRs, and a window's
// words are fetched at its start by as few wide loads as cover them. One wait then serves many uses. A window runs on
// through branches and whole loops. The cost is a sort of the loads, and a walk ahead of selection's own.
#pragma once

#include "amd/compiler/arguments.h"
#include "amd/compiler/emitter.h"
#include "compiler/nir/form/shader.h"

namespace tepui::rdna {

class ScalarLoads {
public:
    // The user SGPRs are in use all through the shader, and count against the budget.
    ScalarLoads(Emitter& emitter, const nir::Shader& shader, const Arguments& arguments);

    // Whether the instruction is such a load, which has no code of its own. get() gives its result.
    static bool is_batched(const nir::Shader& shader, const nir::Instr& instr);
    // One component: a word of data, or two of a descriptor.
    Operand get(const nir::Instr& load, unsigned component) {
        const Operand whole = fetch(slice_of(load, component));
        return load.bit_size == 64 ? e_.b.split(whole, 2 * component, 2) : whole;
    }

    // Must come before the selection of each instruction.
    void prefetch(nir::InstrId index) {
        if (index >= window_end_)
            open_window(index);
    }
    // What is loaded in a branch or a loop is not visible after it.
    void begin_region() { ++depth_; }
    void end_region();

private:
    using SliceId = Index<struct SliceIndex>; // in slices_

    // The address or the buffer descriptor that a load goes through. It is in the argument SGPRs from `argument` on,
    // unless it is `indirect`: then it is a descriptor at `word` of the memory that those point to.
    struct Base {
        bool indirect = false;
        uint32_t word = 0;
        uint32_t argument = 0;
        uint32_t argument_size = 0;

        auto operator<=>(const Base&) const = default; // NOLINT(modernize-use-nullptr): a false alarm on <=>
    };
    // Words that are loaded together: one of data, or a descriptor.
    struct Slice {
        Base base;
        uint32_t word = 0;
        uint32_t size = 1;

        auto operator<=>(const Slice&) const = default; // NOLINT(modernize-use-nullptr): a false alarm on <=>
        Slice descriptor() const { return {{false, 0, base.argument, base.argument_size}, base.word, 4}; }
    };
    struct State {
        Operand value; // if it is resident
        bool resident = false;
        uint32_t depth = 0; // of the region in which it was loaded
        uint32_t window = 0; // the last that wanted it
        bool is_always_used = false; // a buffer descriptor that is loaded through outside all control flow
    };

    Slice slice_of(const nir::Instr& load, unsigned component) const;
    SliceId find(const Slice& slice) const;
    Operand fetch(const Slice& slice);
    template <typename Visit>
    void for_each_slice(const nir::Instr& instr, Visit visit) const;
    bool may_load_early(const Slice& slice) const;
    nir::InstrId scan_window(nir::InstrId first, std::vector<SliceId>& wanted);
    void open_window(nir::InstrId first);
    void evict(uint32_t room, bool everything);
    void load(std::span<const SliceId> ids);

    Emitter& e_;
    const nir::Shader& shader_;
    const Arguments& arguments_;
    std::vector<Slice> slices_; // sorted
    std::vector<State> states_;
    std::vector<SliceId> resident_; // oldest first
    uint32_t budget_, depth_ = 0, window_ = 0;
    nir::InstrId window_end_;
};

} // namespace tepui::rdna
