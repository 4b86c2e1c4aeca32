// What promote_variables() needs to know in advance: which variables become values, and which phis they need.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

// An element of a promoted variable, or a value that is used outside its region.
struct PromotedSlot {
    InstrId first_write; // if it precedes every read in its own region; constructs around it then need no phi
    InstrId last_read; // or the end of a loop that may read it again
    InstrId escaping_value;
    uint32_t name = 0;
    uint8_t components = 1;
    uint8_t bit_size = 32;
};

class PromotionPlan {
public:
    static constexpr uint32_t no_slot = ~0U;

    explicit PromotionPlan(const Shader& shader);

    bool has_work() const { return has_work_; }
    bool has_escaping_values() const { return !escape_slots_.empty(); }
    bool is_read(VariableId variable) const { return variables_[variable].last_read != 0; }
    bool is_promoted(VariableId variable) const { return !variables_[variable].indexed; }
    // The slot that a load or store of a promoted variable names; no_slot if it is out of bounds.
    uint32_t slot_of(const Code& code, const Instr& access) const;
    uint32_t slot_of_value(InstrId index) const { return escape_slots_.empty() ? no_slot : escape_slots_[index]; }

    const PoolVector<PromotedSlot>& slots() const { return slots_; }
    // The slots that the if or loop at `start` writes, and that something in or after it may read.
    std::span<const uint32_t> written_in(InstrId start) const;

private:
    struct VariableUse {
        uint32_t first_slot = 0;
        uint32_t length = 0;
        InstrId first_access;
        InstrId scope_end; // of a first access that writes all of the variable
        InstrId last_read;
        InstrId last_read_in_scope;
        bool indexed = false;
    };

    void scan(const Shader& shader);
    void note_access(const Shader& shader, InstrId index, InstrId region_end, const PoolVector<InstrId>& loops);
    void note_escape(const Shader& shader, InstrId value, InstrId read_until);
    void make_variable_slots(const Shader& shader);
    void list_writes(const Shader& shader);

    PoolVector<VariableUse> variables_;
    PoolVector<PromotedSlot> slots_;
    PoolVector<uint32_t> escape_slots_;
    PoolVector<uint32_t> list_starts_; // into lists_, where a length precedes each list
    PoolVector<uint32_t> lists_;
    bool has_work_ = false;
};

} // namespace tepui::nir
