// The packer: compaction in the manner of microcode (Landskov et al., "Local microcode compaction techniques"). Steps
// are taken in order, and each goes into the earliest instruction, within a bounded look back, that has room for it.
//
// Deciding late is what makes the code dense. A uniform is loaded only once its user has a place, by whichever earlier
// instruction has its signal free. A value moves to an accumulator only once a read port is short, and only for the
// span that is then known. And a value that stays inside the block may leave the register that the allocator gave it,
// so false dependencies do not bind. Its own register is always free at the end, so packing cannot fail.
// The cost is linear in the steps.
#pragma once

#include "broadcom/compiler/pack.h"

namespace tepui::v3d {

class Packer {
public:
    explicit Packer(const Machine& machine);

    PackedBlock pack(const StepBlock& block, bool ends_program);

private:
    using ValueId = uint32_t; // 0 is none
    using Time = int32_t; // an instruction's position in the block
    static constexpr Time never = -1;
    static constexpr uint32_t no_step = ~0U;

    // Register-file entries, then the *fleeting* places, which a thread switch loses.
    using Place = uint8_t;
    static constexpr Place first_fleeting = qpu::rf_count;
    static constexpr Place implicit_place = first_fleeting + 5; // r5, or the entry that stands in for it
    static constexpr Place rtop_place = first_fleeting + 6;
    static constexpr Place place_count = rtop_place + 1;
    static constexpr Place nowhere = 0xff;
    static constexpr uint8_t switch_bit = 0x80;
    static constexpr uint8_t bit_of(Place place) { return uint8_t(1 << (place - first_fleeting)); }

    // What a register holds from a whole write to its last use. It takes its place from the end of instruction
    // first_write to the start of instruction end().
    struct Value {
        uint32_t last_step = 0; // no_step if it outlives the block
        uint32_t next_in_home = no_step; // the next step that starts a value in the register that this one was given
        Time first_write = never, last_write = never, last_read = never;
        Time free_before = 0; // since when its register-file entry had been free
        Place place = nowhere;
        bool pinned = false;
        bool needs_rf = false;
        bool is_rewritten = false; // by a masked write
        bool is_open = false; // steps that use it are still to come
        uint8_t delay = 1; // instructions from the write to the first read

        Time end() const { return std::max(last_read, last_write + 1); }
    };

    struct Operands {
        std::array<ValueId, 2> sources{}; // 0 for a small immediate
        ValueId dest = 0;
        ValueId side_result = 0; // a varying's constant term, rtop or a special function's r4
        ValueId side_source = 0; // rtop
        bool starts_dest = false;
    };

    struct Word {
        std::array<uint32_t, 2> steps{no_step, no_step}; // by qpu::Unit
        std::array<ValueId, 4> reads{};
        ValueId signal_dest = 0;
        UniformId uniform = no_uniform;
        UniformId immediate = no_uniform;
        uint32_t uses = 0;
        uint32_t location = 0;
        uint16_t signals = 0;
        uint8_t read_count = 0;
        uint8_t busy = 0; // the fleeting places in use after it, and switch_bit if the switch happens there
        int8_t switch_slot = -1;
    };

    // What placing a step at one time would take.
    struct Plan {
        Time time = 0;
        std::array<uint32_t, 2> steps{};
        UniformId immediate = no_uniform;
        UniformId loaded = no_uniform;
        ValueId holder = 0; // of `loaded`
        bool is_new_load = false;
        Place holder_place = nowhere;
        Place dest_place = nowhere;
        std::array<std::pair<ValueId, Place>, 4> promotions{};
        unsigned promotion_count = 0;
        uint8_t taken = 0; // fleeting places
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
    void start_block(const StepBlock& block);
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
    void place_end();
    bool try_to_end_at(Time time, Time first_slot);

    // pack.cpp
    void place_step();
    bool adopt_loaded_uniform();
    void remember_holder(UniformId uniform, ValueId holder);
    bool plan_step(Plan& plan);
    bool plan_units(Plan& plan) const;
    bool plan_operands(Plan& plan);
    bool plan_with(Plan& plan, UniformId immediate, UniformId loaded);
    bool plan_reuse(Plan& plan) const;
    bool plan_load(Plan& plan);
    bool plan_ports(Plan& plan) const;
    void commit(const Plan& plan);
    void commit_uniform(const Plan& plan);
    bool accepts_signals(const Word& word, uint16_t signals, bool with_immediate) const;
    bool accepts_uses(const Word& word, uint32_t uses) const;
    bool has_spare_port(const Word& word) const;
    uint8_t units_for(const Step& step) const;

    // pack_words.cpp
    qpu::Instruction instruction_at(Time time) const;
    qpu::Alu alu_for(uint32_t step, qpu::Unit unit) const;
    PackedBlock finish_block() const;

    Time size() const { return Time(words_.size()); }
    Word& word(Time time) {
        while (time >= size())
            words_.emplace_back().busy = open_fleeting_;
        return words_[size_t(time)];
    }
    const Word& at(Time time) const { return words_[size_t(time)]; }
    const Step& step() const { return steps_[now_]; }
    const Operands& operands() const { return operands_[now_]; }
    bool dies_now(ValueId id) const { return values_[id].last_step == now_; }

    const Machine& machine_;
    const qpu::Device& device_;
    const Place first_rf_, end_rf_;

    std::vector<Step> steps_;
    std::vector<Operands> operands_;
    std::vector<Value> values_;
    std::vector<Word> words_;
    std::vector<ValueId> holders_; // by UniformId: the value that it was last loaded into
    std::vector<UniformId> held_;
    std::vector<uint32_t> uses_to_come_; // by UniformId, in this block
    uint32_t now_ = 0;
    uint32_t now_uses_ = 0;
    uint8_t now_units_ = 0;
    uint32_t next_switch_ = 0;

    std::array<Time, place_count> free_from_{};
    std::array<ValueId, qpu::rf_count> occupants_{};
    std::array<uint32_t, qpu::rf_count> next_start_{}; // the next step that starts a value which was given this entry
    uint64_t open_rf_ = 0;
    uint64_t holding_rf_ = 0; // entries with a uniform that might be wanted again
    uint8_t open_fleeting_ = 0;

    Latest latest_;
    std::vector<Time> result_times_;
    uint32_t results_requested_ = 0;
};

} // namespace tepui::v3d
