// A nir builder that forwards stores to private variables to the loads that follow them.
//
// glslang loads and stores a variable around nearly every operation. Here a load whose value is known builds nothing,
// and a store is held back until control flow or a dynamic index needs it. So straight-line code leaves no variables,
// and the optimiser has far less to promote to SSA. Each access takes constant time.
//
// A remembered value may be used only where its definition dominates. A *region* is one arm of an if, or the body of a
// loop or block, and a value is valid while the region that stored it is open. Entering a loop hides all older values,
// since a later store in the loop may have replaced them, and so does a store at a dynamic index for its variable.
#pragma once

#include "compiler/nir/form/builder.h"
#include "compiler/spirv/merge_arrays.h"

namespace tepui::spirv {

// An array with more elements is copied by a loop, which merge_arrays() can often remove.
inline constexpr uint32_t longest_copied_by_value = 64;

class ForwardingBuilder : public nir::Builder {
public:
    using Builder::Builder;

    nir::VariableId add_variable(const nir::Variable& variable);
    nir::Value load_element(nir::VariableId variable, uint32_t element);
    void store_element(nir::VariableId variable, uint32_t element, nir::Value value, unsigned write_mask = 0xf);
    // The two have the same shape.
    void copy_variable(nir::VariableId target, nir::VariableId source);

    // These hide the builder's own, which must not be called past them.
    nir::Value load_var(nir::VariableId variable, nir::Value index);
    void store_var(nir::VariableId variable, nir::Value index, nir::Value value, unsigned write_mask = 0xf);
    void begin_if(nir::Value condition, nir::Hint hint = nir::Hint::None);
    void begin_else();
    void end_if();
    void begin_loop(nir::Hint hint);
    void emit_break();
    void end_loop();
    uint32_t begin_block();
    void leave(uint32_t label);
    void end_block();

    // Removes the stores to variables that were never loaded, and merges large arrays.
    void finish();

private:
    static constexpr uint32_t longest_tracked = 4096;

    // Time counts the loops entered and the stores at run-time indices.
    struct Element {
        nir::Value value; // absent while nothing has been stored
        uint32_t region = 0; // the one that the value is visible in
        uint32_t time = 0;
        bool pending = false;
    };
    struct Tracked {
        uint32_t first_element = 0;
        uint32_t valid_from = 0;
        bool is_loaded = false;
    };
    struct Pending {
        nir::VariableId variable;
        uint32_t element;
    };
    struct Region {
        uint32_t id = 0;
        uint32_t loop_time = 0; // what is older may be overwritten further down the innermost loop
    };

    bool is_known(nir::VariableId variable, const Element& element) const;
    void remember(Element& element, nir::Value value);
    void flush();
    void open_region(bool is_loop);
    void close_region();

    PoolVector<Tracked> variables_;
    PoolVector<Element> elements_;
    PoolVector<Pending> pending_;
    std::vector<LargeArray> large_arrays_;
    std::vector<ArrayCopy> copies_;
    PoolVector<Region> regions_{Region{}};
    PoolVector<uint8_t> is_open_{1};
    uint32_t time_ = 0;
};

} // namespace tepui::spirv
