// The packer, which is V3D's post-allocation scheduler. It works like microcode compaction (Landskov et al., "Local
// microcode compaction techniques"): a block's micro-ops are taken in order, and each goes into the earliest
// instruction, within a bounded look-back, that comes after its dependencies and has room for it. An instruction that
// is still being filled is called a *bundle*.
//
// Deciding late is what makes the code dense:
//   - A uniform is loaded only once its user has a bundle, by whichever earlier bundle has its signal free.
//   - A value moves to an accumulator only once a read port is short, and only for the span that is then known.
//   - A value that stays inside the block may leave the register that the allocator gave it, so that reusing a register
//     does not order unrelated work.
//
// The allocator's register is always free in a new bundle at the end, so packing cannot fail. It needs the blocks' live
// registers. The cost is linear in the micro-ops, and check_packing() verifies the result.
#pragma once

#include "broadcom/compiler/pack.h"

namespace tepui::v3d {

class Packer {
public:
    explicit Packer(const MachineContext& machine);

    PackedBlock pack(const MicroBlock& block, bool ends_program);

private:
    using ValueId = uint32_t; // in values_; 0 is none
    using Time = int32_t; // an instruction's position in the block
    static constexpr Time never = -1;
    static constexpr uint32_t no_uop = ~0U;

    // Where a value can be: the register-file entries, and then the *transient* places, which a thread switch loses.
    // Those are the accumulators and rtop. A set of transient places is a byte, made with bit_of().
    using Place = uint8_t;
    static constexpr Place first_transient = qpu::rf_count;
    static constexpr Place implicit_place = first_transient + 5; // r5, or the entry that stands in for it
    static constexpr Place rtop_place = first_transient + 6;
    static constexpr Place place_count = rtop_place + 1;
    static constexpr Place nowhere = 0xff;
    static constexpr uint8_t switch_bit = 0x80;
    static constexpr uint8_t bit_of(Place place) { return uint8_t(1 << (place - first_transient)); }

    // What a register holds from a whole write to its last use. It takes its place from the end of instruction
    // first_write to the start of instruction end().
    struct Value {
        uint32_t last_uop = 0; // no_step if it outlives the block
        uint32_t next_in_register =
            no_uop; // the next micro-op that starts a value in the register that this one was given
        Time first_write = never, last_write = never, last_read = never;
        Time free_before = 0; // since when its register-file entry had been free
        Place place = nowhere;
        bool pinned = false; // it may not change its place
        bool needs_rf = false; // the operation that makes it cannot write an accumulator
        bool is_rewritten = false; // by a masked write
        bool is_open = false; // micro-ops that use it are still to come
        uint8_t delay = 1; // instructions from the write to the first read

        Time end() const { return std::max(last_read, last_write + 1); }
    };

    // The values that a micro-op reads and writes.
    struct Operands {
        std::array<ValueId, 2> sources{}; // 0 for a small immediate
        ValueId dest = 0;
        ValueId side_result = 0; // a varying's constant term, rtop or a special function's r4
        ValueId side_source = 0; // rtop
        bool starts_dest = false; // false for a masked write, which continues the old value
    };

    struct Bundle {
        std::array<uint32_t, 2> uops{no_uop, no_uop}; // by qpu::Unit
        std::array<ValueId, 4> reads{};
        ValueId signal_dest = 0;
        UniformId uniform = no_uniform;
        UniformId immediate = no_uniform;
        uint32_t uses = 0;
        uint32_t location = 0;
        uint16_t signals = 0;
        uint8_t read_count = 0;
        uint8_t busy = 0; // the transient places in use after it, and switch_bit if the switch happens there
        int8_t switch_slot = -1; // 0 if it holds a thrsw, 1 or 2 if it is a delay slot of one
    };

    // What it would take to put the current micro-op into one bundle. The plan_ functions fill it in, or return false
    // if there is no way; only commit() changes the block.
    struct Plan {
        Time time = 0;
        std::array<uint32_t, 2> uops{}; // the bundle's two ALUs afterwards
        UniformId immediate = no_uniform; // the operand that becomes a small immediate
        UniformId loaded = no_uniform; // the operand that comes from the uniform stream
        ValueId holder = 0; // the value that `loaded` is loaded into
        bool is_new_load = false;
        Place holder_place = nowhere;
        Place dest_place = nowhere;
        std::array<std::pair<ValueId, Place>, 4> promotions{}; // values that move to accumulators
        unsigned promotion_count = 0;
        uint8_t taken = 0; // the transient places that this plan needs
    };

    // The latest instruction of each kind whose order matters.
    struct Latest {
        Time flags_read = never, flags_write = never;
        Time tmu_write = never, tmu_data = never, request = never, config = never, result = never;
        Time switch_done = never;
        Time vpm_read = never, vpm_write = never;
        Time tile = never, msf_read = never, msf_write = never, varying = never;
        Time unifa_write = -100, unifa_read = never;
    };

    // pack_values.cpp
    void start_block(const MicroBlock& block);
    void find_values(uint64_t live_in, uint64_t live_out);
    Place place_of(qpu::Reg reg) const;
    qpu::Reg register_of(ValueId id) const;
    uint8_t busy_between(Time first, Time end) const;
    void mark(Place place, Time first, Time end, bool busy);
    void open_value(ValueId id, Place place, Time time);
    void close_value(ValueId id);
    Time free_since(Place place) const;
    Place find_dest_register(Time time) const;
    Place find_spare_register(Time since) const;
    Place find_accumulator(ValueId id, const Plan& plan) const;
    void promote(ValueId id, Place place);

    // pack_order.cpp
    Time earliest_time() const;
    Time earliest_for_tmu() const;
    void note_time(Time time);
    void place_switch();
    bool can_switch_at(Time time, bool is_last) const;
    bool make_way_for_switch(Time time, bool is_last);
    void place_end();
    bool try_to_end_at(Time time, Time first_slot);

    // pack.cpp
    void place_uop();
    bool adopt_loaded_uniform();
    void remember_holder(UniformId uniform, ValueId holder);
    bool plan_uop(Plan& plan);
    bool plan_units(Plan& plan) const;
    bool plan_operands(Plan& plan);
    bool plan_with(Plan& plan, UniformId immediate, UniformId loaded);
    bool plan_reuse(Plan& plan) const;
    bool plan_load(Plan& plan);
    bool plan_ports(Plan& plan) const;
    void commit(const Plan& plan);
    void commit_uniform(const Plan& plan);
    bool load_immediate(Time time);
    bool accepts_signals(const Bundle& bundle, uint16_t signals, bool with_immediate) const;
    bool accepts_uses(const Bundle& bundle, uint32_t uses) const;
    bool has_spare_port(const Bundle& bundle) const;
    uint8_t units_for(const MicroOp& uop) const;

    // pack_bundles.cpp
    qpu::Instruction instruction_at(Time time) const;
    qpu::Alu alu_for(uint32_t uop, qpu::Unit unit) const;
    PackedBlock finish_block() const;

    Time size() const { return Time(bundles_.size()); }
    // Adds empty bundles up to `time` if need be.
    Bundle& bundle(Time time) {
        while (time >= size())
            bundles_.emplace_back().busy = open_transient_;
        return bundles_[size_t(time)];
    }
    const Bundle& at(Time time) const { return bundles_[size_t(time)]; }
    const MicroOp& uop() const { return uops_[current_]; }
    const Operands& operands() const { return operands_[current_]; }
    bool dies_now(ValueId id) const { return values_[id].last_uop == current_; }

    const MachineContext& machine_;
    const qpu::Device& device_;
    const Place first_rf_, end_rf_;

    PoolVector<MicroOp> uops_;
    PoolVector<Operands> operands_;
    PoolVector<Value> values_;
    PoolVector<Bundle> bundles_;
    PoolVector<ValueId> holders_; // by UniformId: the value that it was last loaded into
    PoolVector<UniformId> held_; // the entries of holders_ that are set
    PoolVector<uint32_t> uses_to_come_; // by UniformId, in this block
    // The micro-op that is being placed, its qpu::use bits, and the ALUs that can run it.
    uint32_t current_ = 0;
    uint32_t current_uses_ = 0;
    uint8_t current_units_ = 0;
    uint32_t next_switch_ = 0; // the next micro-op that is a thrsw

    std::array<Time, place_count> free_from_{};
    std::array<ValueId, qpu::rf_count> occupants_{};
    std::array<uint32_t, qpu::rf_count>
        next_start_{}; // the next micro-op that starts a value which was given this entry
    uint64_t open_rf_ = 0;
    uint64_t holding_rf_ = 0; // entries with a uniform that might be wanted again
    uint8_t open_transient_ = 0;

    Latest latest_;
    PoolVector<Time> result_times_; // of each ldtmu so far
    uint32_t results_requested_ = 0;
};

} // namespace tepui::v3d
